package terragrunt

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sys/environ"
)

// isCredential reports whether a variable that signing in has set must stay in memory. The others say what is done and
// where, which a later clean-up and a fleet have to know, as they do of the user's own environment.
func isCredential(name string) bool {
	return !strings.HasPrefix(name, "TF_VAR_") && !environ.Selects(name+"=") && !environ.SteersCore(name)
}

// grant adds the variables that signing in has set.
func (r *Rendered) grant(granted map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(granted)) {
		if isCredential(name) {
			r.Unit.Credentials = append(r.Unit.Credentials, name+"="+granted[name])
		} else {
			r.Env[name] = granted[name]
		}
	}
}

// withoutCredentials takes the credentials of all units out of the secrets that are stored with one. Those that the
// unit's own files have put into what it gives the core are stored anyway, and stay so that they are masked.
func (r *Renderer) withoutCredentials(secrets []string, rendered *Rendered) []string {
	u := rendered.Unit
	stored := fmt.Sprint(rendered.Env, rendered.Arguments, u.Generated, u.Remote, u.Warnings)
	for _, granted := range r.granted.Range {
		for name, value := range granted.(map[string]string) {
			if isCredential(name) && !strings.Contains(stored, value) {
				secrets = slices.DeleteFunc(secrets, func(secret string) bool { return secret == value })
			}
		}
	}
	return secrets
}
