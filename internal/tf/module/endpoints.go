package module

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/release"
)

// endpointSetting matches the names by which providers take the address for all of their calls. The address of a proxy,
// or of one API among many, is not among them.
var endpointSetting = regexp.MustCompile(`^(\w+\.)?(host|addr|address|endpoint|url|(api|base|server|endpoint)_url)$`)

// Endpoints names the input variables and the environment variables that hold the address of a server.
type Endpoints struct{ Variables, Env []string }

// SendsTo reports whether every configuration of a provider takes its endpoint from one of the given places.
func (t *Tree) SendsTo(p release.Provider, to Endpoints) bool {
	byEnv := slices.ContainsFunc(to.Env, func(name string) bool {
		setting, ownName := strings.CutPrefix(strings.ToLower(name), p.Type()+"_")
		return ownName && endpointSetting.MatchString(setting)
	})
	configured := false
	for _, n := range t.Nodes {
		for _, block := range n.providers {
			if provider, _ := t.provider(n.Module, block.name); provider != p {
				continue
			}
			configured = true
			endpoints := slices.DeleteFunc(arguments(block.body, ""), func(a Argument) bool { return !endpointSetting.MatchString(a.Path) })
			byVariable := slices.ContainsFunc(endpoints, func(a Argument) bool {
				return slices.ContainsFunc(n.Origins(nil, a.Expr), func(o Origin) bool { return slices.Contains(to.Variables, o.Variable) })
			})
			// An argument outranks the environment.
			if !byVariable && (len(endpoints) > 0 || !byEnv) {
				return false
			}
		}
	}
	return configured || byEnv
}
