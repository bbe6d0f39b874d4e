package resolve

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/tfbisect/tfbisect/internal/job"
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
// The unit's credentials reach trials through the sandbox, since the scenario is stored and travels.
func (o folderReader) takeEnv(rendered *terragrunt.Rendered, env []string) []string {
	trials := map[string]scenario.Template{}
	env = slices.Concat(env, rendered.Unit.Credentials)
	for _, name := range slices.Sorted(maps.Keys(rendered.Env)) {
		env = append(env, name+"="+rendered.Env[name])
		if !environ.SteersCore(name) {
			trials[name] = scenario.Template(rendered.Env[name])
		}
	}
	maps.Copy(trials, o.Scenario.Env)
	o.Scenario.Env = trials
	return env
}

// CoreForRendering is the core that a unit would be run with, as far as that is known before it is rendered.
func CoreForRendering(ctx context.Context, j *job.Job, client *registry.Client, env []string) (release.Version, error) {
	sc, err := j.Scenario.Normalize()
	if err != nil {
		return "", err
	}
	early := &job.Job{Request: job.Request{Dir: j.Dir, Scenario: scenario.Scenario{Core: sc.Core, CoreVersion: sc.CoreVersion}}}
	early.CoreWish = root.CoreWish(j.Dir, sc.Core, env)
	early.CoreFile = early.CoreWish.Exact()
	r := resolver{Job: early, catalog: axis.Catalog{Registry: client, Job: early}}
	if err := r.chooseCore(ctx); err != nil {
		return "", err
	}
	return early.Base.Core, r.installCore(ctx)
}

// Dependency is the job of reading the state of a unit that another depends on. Unless the job pulls it, the state is
// the one returned, which is nil if there is none.
func Dependency(rendered *terragrunt.Rendered, core release.Core, env []string) (*job.Job, []byte, error) {
	j := &job.Job{Request: job.Request{Dir: rendered.Unit.Dir, Scenario: scenario.Scenario{Core: core}}}
	home, err := newFolderReader(j, rendered).readSurroundings(rendered, env)
	j.Workspace, j.Pull = home.Workspace, home.Path == ""
	if err != nil || j.Pull {
		return j, nil, err
	}
	state, err := textfile.Read(home.Path, textfile.MaxState)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return j, state, err
}
