package module

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfbisect/tfbisect/release"
)

// providerConfig is the provider block that a resource uses, with its overrides. It may have no arguments.
type providerConfig struct {
	// address tells it from the tree's others.
	address   string
	node      *Node
	arguments []Argument
}

func (n *Node) configAddress(p release.Provider, alias string) string {
	return n.key + " " + string(p) + "." + alias
}

// providerReference reads aws.west, also in quotes, and with the instance key that OpenTofu allows.
func providerReference(expr hcl.Expression) (name, alias string) {
	if index, isIndex := expr.(*hclsyntax.IndexExpr); isIndex {
		expr = index.Collection
	}
	text, _ := literal(expr)
	if traversal, diags := hcl.AbsTraversalForExpr(expr); !diags.HasErrors() {
		text = strings.Join(names(traversal), ".")
	}
	name, alias, _ = strings.Cut(text, ".")
	return name, alias
}

// configOf follows a resource's provider up through the calls, to the module that configures it.
func (t *Tree) configOf(n *Node, r *Resource) providerConfig {
	provider, alias := t.ProviderOf(n, r), r.alias
	for {
		config := providerConfig{address: n.configAddress(provider, alias), node: n}
		for _, block := range n.providers {
			if t.ProviderNamed(n.Module, block.name) == provider && literalOf(block.body, "alias") == alias {
				config.arguments = append(config.arguments, arguments(block.body, "")...)
			}
		}
		// A block with nothing but an alias only stands for one that the caller passes.
		configures := slices.ContainsFunc(config.arguments, func(a Argument) bool { return a.Path != "alias" && a.Path != "version" })
		if configures || n.parent == nil {
			return config
		}
		var passed []hcl.KeyValuePair
		if a := lastAttribute(n.via.bodies, "providers"); a != nil {
			passed, _ = hcl.ExprMap(a.Expr)
		}
		for _, pair := range passed {
			if name, inner := providerReference(pair.Key); t.ProviderNamed(n.Module, name) == provider && inner == alias {
				_, alias = providerReference(pair.Value)
				break
			}
		}
		n = n.parent
	}
}

// goesToService reports whether a resource's API is one of the scenario's services.
func (o *ownership) goesToService(n *Node, r *Resource) bool {
	config := o.tree.configOf(n, r)
	// What the provider block says wins over the environment.
	endpoints := slices.DeleteFunc(config.arguments, func(a Argument) bool { return !isEndpointFor(a.Path, r.Type) })
	if len(endpoints) > 0 {
		return !slices.ContainsFunc(endpoints, func(a Argument) bool { return !allHold(o.values(config.node, nil, a.Expr), ServiceMark) })
	}
	found := false
	for name, value := range o.env {
		prefix, rest, _ := strings.Cut(strings.ToLower(name), "_")
		providers := cmp.Or(providersOfPrefix[prefix], prefix)
		if !slices.Contains(strings.Fields(providers), o.tree.ProviderOf(n, r).Type()) || !isEndpointFor(rest, r.Type) {
			continue
		}
		if !strings.Contains(value, ServiceMark) {
			return false
		}
		found = true
	}
	return found
}

// providersOfPrefix has the providers whose variables do not start with their own name.
var providersOfPrefix = map[string]string{"kube": "kubernetes helm", "google": "google google-beta"}

var (
	endpointWord = regexp.MustCompile(`^(endpoints?|url|uri|host|hostname|address|addr|server)$`)
	fillerWord   = regexp.MustCompile(`^(custom|base|api|http|kubernetes)$`)
)

// isEndpointFor reports whether a setting says where a resource type's API is. Its other words may narrow it to one API
// of many, as in endpoints.s3, or show that it is about something else, as in proxy_url.
func isEndpointFor(setting, resourceType string) bool {
	words := strings.FieldsFunc(setting, func(r rune) bool { return r == '_' || r == '.' })
	isOther := func(word string) bool {
		return !endpointWord.MatchString(word) && !fillerWord.MatchString(word) && !slices.Contains(strings.Split(resourceType, "_"), word)
	}
	return slices.ContainsFunc(words, endpointWord.MatchString) && !slices.ContainsFunc(words, isOther)
}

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
			if t.ProviderNamed(n.Module, block.name) != p {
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
