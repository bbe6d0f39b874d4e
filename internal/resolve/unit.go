package resolve

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/plan"
	"github.com/tfbisect/tfbisect/internal/source/axis"
	"github.com/tfbisect/tfbisect/internal/sys/environ"
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/tf/root"
	"github.com/tfbisect/tfbisect/internal/tf/terragrunt"
	"github.com/tfbisect/tfbisect/registry"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// takeEnv gives trials the variables that Terragrunt would give the core, and returns the user's environment with them.
func (o folderReader) takeEnv(rendered *terragrunt.Rendered, env []string) []string {
	trials := map[string]scenario.Template{}
	env = slices.Clone(env)
	for _, name := range slices.Sorted(maps.Keys(rendered.Env)) {
		// A variable of the user's wins over an input.
		if strings.HasPrefix(name, "TF_VAR_") && environ.Get(env, name) != "" {
			continue
		}
		if env = append(env, name+"="+rendered.Env[name]); !environ.SteersCore(name) {
			trials[name] = scenario.Template(rendered.Env[name])
		}
	}
	maps.Copy(trials, o.Scenario.Env)
	o.Scenario.Env = trials
	return env
}

// CoreForRendering is the core that a unit would be run with, as far as that is known before it is rendered.
func CoreForRendering(ctx context.Context, p *plan.Plan, client *registry.Client, env []string) (release.Version, error) {
	sc, err := p.Scenario.Normalize()
	if err != nil {
		return "", err
	}
	early := &plan.Plan{Dir: p.Dir, Scenario: scenario.Scenario{Core: sc.Core, CoreVersion: sc.CoreVersion}, CoreWish: root.CoreWish(p.Dir, sc.Core, env)}
	early.CoreFile = early.CoreWish.Exact()
	r := resolver{Plan: early, catalog: axis.Catalog{Registry: client, Plan: early}}
	err = r.chooseCore(ctx)
	return early.Base.Core, err
}

// Dependency plans the reading of the state of a unit that another depends on. Unless the plan pulls it, the state is
// the one returned, which is nil if there is none.
func Dependency(rendered *terragrunt.Rendered, core release.Core, env []string) (*plan.Plan, []byte, error) {
	p := &plan.Plan{Dir: rendered.Unit.Dir, Scenario: scenario.Scenario{Core: core}}
	home, err := newFolderReader(p, rendered).readSurroundings(rendered, env)
	if p.Workspace, p.Pull = home.Workspace, home.Path == ""; err != nil || p.Pull {
		return p, nil, err
	}
	state, err := textfile.Read(home.Path, textfile.MaxState)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return p, state, err
}
