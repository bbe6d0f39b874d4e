package terragrunt

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sys/environ"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/unit"
)

// A command may sign the user in to each unit, and Terragrunt may then assume a role that the command names. What comes
// of both is the environment that the core gets. So Terragrunt is first made to render a file that prints just that.

// signInVariables name the command, for releases of Terragrunt new and old.
var signInVariables = []string{"TG_AUTH_PROVIDER_CMD", "TERRAGRUNT_AUTH_PROVIDER_CMD"}

func namesSignIn(pair string) bool {
	name, value, _ := strings.Cut(pair, "=")
	return slices.Contains(signInVariables, name) && strings.TrimSpace(value) != ""
}

// signInCommands has a sentence for each such command. It leaves out the arguments, which may be secrets.
func signInCommands(env []string) (all []string) {
	for _, name := range signInVariables {
		if words := strings.Fields(environ.Get(env, name)); len(words) > 0 {
			all = append(all, fmt.Sprintf("rendering the unit runs %s (%s), in a copy of the repository, and trials get the environment that it gives", words[0], name))
		}
	}
	return all
}

// signIn returns the variables that signing in to a unit sets. The command runs once for each unit.
func (r *Renderer) signIn(ctx context.Context, dir string, tg program) (map[string]string, error) {
	if !slices.ContainsFunc(tg.env, namesSignIn) {
		return nil, nil
	}
	if granted, known := r.granted.Load(dir); known {
		return granted.(map[string]string), nil
	}
	name := filepath.Join("signing-in", unit.FileName)
	if err := tree.WriteFile(tg.scratch, name, []byte(`inputs = { env = run_cmd("--terragrunt-quiet", "env", "-0") }`)); err != nil {
		return nil, err
	}
	src, said, err := tg.render(ctx, r.inCopy(dir), tg.configFlag, filepath.Join(tg.scratch, name))
	var rendered struct{ Inputs struct{ Env string } }
	if errors.Join(err, json.Unmarshal(src, &rendered)) != nil {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("terragrunt cannot sign in to %s with %s: check that `terragrunt plan` works there without asking anything\n%s",
			dir, signInVariables[0], r.quote(said, nil)))
	}
	granted := map[string]string{}
	for pair := range strings.SplitSeq(rendered.Inputs.Env, "\x00") {
		name, value, isPair := strings.Cut(pair, "=")
		if !isPair || name == "PWD" || steersTerragrunt(pair) || slices.Contains(tg.env, pair) {
			continue
		}
		granted[name] = value
		if !environ.Selects(pair) && !environ.SteersCore(name) {
			r.heard.Store(value, true)
		}
	}
	r.granted.Store(dir, granted)
	return granted, nil
}

// signedIn is an environment with what signing in has set, in which Terragrunt does not sign in again.
func signedIn(env []string, granted map[string]string) []string {
	env = slices.DeleteFunc(slices.Clone(env), namesSignIn)
	for _, name := range slices.Sorted(maps.Keys(granted)) {
		env = append(env, name+"="+granted[name])
	}
	return env
}
