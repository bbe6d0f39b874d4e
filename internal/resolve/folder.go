// Package resolve completes a job: first from the module's folder alone, and then with the releases that its
// sources have. On a fleet the client does the first, and a worker the second.
package resolve

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/run/snapshot"
	"github.com/tfbisect/tfbisect/internal/sys/environ"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/root"
	"github.com/tfbisect/tfbisect/internal/tf/terragrunt"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// Given is a state that the user handed in.
type Given struct {
	Name string
	Data []byte
}

// folderReader settles the part of a job that needs nothing but the user's files.
type folderReader struct {
	*job.Job
	// configDir holds the root module, and stateDir is where the user runs the core. Both are the job's folder, unless that is a unit.
	configDir, stateDir string
}

// ReadFolder settles what trials will do in the module. It returns the state that they plan against, if that is at hand.
// Rendered is nil unless the folder is a Terragrunt unit.
func ReadFolder(j *job.Job, rendered *terragrunt.Rendered, given *Given, env []string, survey *root.Survey) (state []byte, err error) {
	if j.Scenario, err = j.Scenario.Normalize(); err != nil {
		return nil, err
	}
	o := newFolderReader(j, rendered)
	if err := o.normalize(); err != nil {
		return nil, err
	}
	// A remote source is not there yet.
	if rendered == nil || rendered.Unit.Remote.Source == "" {
		if err := o.checkFolder(); err != nil {
			return nil, err
		}
	}
	home, err := o.readSurroundings(rendered, env)
	if err != nil {
		return nil, err
	}
	if j.Lock, err = module.ReadLock(j.Dir); err != nil {
		return nil, err
	}
	if goal := j.Goal(); goal.Planner == job.Culprits && goal.Ends && j.Scenario.Good == "" {
		j.Earlier = root.EarlierLocks(j.Dir, env)
	}
	// The survey reads the whole repository, which is only worth it where something may be applied.
	if j.Live == "" && given == nil && !j.PlanOnly && j.Goal().Planner != job.NoTrials {
		j.Live = survey.Sign(j.Dir)
	}
	if state, err = o.choose(home, given); err != nil {
		return nil, err
	}
	j.Present = o.presentState(home, given, survey)
	if j.StateFrom != "" {
		j.Workspace = home.Workspace
	}
	j.Workspace = cmp.Or(j.Workspace, "default")
	for i := range j.Scenario.Steps {
		step := &j.Scenario.Steps[i]
		if step.RunsTests() {
			continue
		}
		step.NoRefresh = step.NoRefresh || j.NoRefresh
		if len(j.Target) > 0 {
			step.Target = j.Target
		}
	}
	return state, nil
}

func newFolderReader(j *job.Job, rendered *terragrunt.Rendered) folderReader {
	if rendered == nil {
		return folderReader{j, j.Dir, j.Dir}
	}
	return folderReader{j, rendered.ConfigDir, rendered.Unit.StateDir()}
}

// readSurroundings takes in what the user's own plan gets from outside the module, and finds its state.
func (o folderReader) readSurroundings(rendered *terragrunt.Rendered, env []string) (root.State, error) {
	o.CoreWish = root.CoreWish(o.Dir, o.Scenario.Core, env)
	o.CoreFile, o.Variables = o.CoreWish.Exact(), environ.Variables(env)
	if rendered != nil {
		env = o.takeEnv(rendered, env)
	}
	arguments, err := root.ReadArguments(o.Dir, env, snapshot.RunsTests(o.Scenario))
	if err != nil {
		return root.State{}, err
	}
	if rendered != nil {
		arguments.Add(o.Dir, "the unit's extra_arguments", rendered.Arguments)
	}
	o.underlay(arguments)
	home, err := root.FindState(o.stateDir, o.configDir, o.Scenario, o.Workspace, env)
	o.Live, o.FromInit, o.BackendHost, o.StateWriter = home.Live, home.FromInit, home.Host, home.InitialisedBy
	if rendered != nil {
		o.Live, o.FromInit = cmp.Or(o.Live, "it is a Terragrunt unit"), nil
	}
	return home, err
}

// underlay gives the job the arguments that the user's own plan gets. What the scenario says wins over them.
func (o folderReader) underlay(a root.Arguments) {
	sc := &o.Scenario
	a.YieldTo(o.Dir, sc.VarFiles...)
	sc.VarFiles, sc.BackendConfig = slices.Concat(a.VarFiles, sc.VarFiles), slices.Concat(a.BackendConfig, sc.BackendConfig)
	if len(a.Variables) > 0 {
		maps.Copy(a.Variables, sc.Variables)
		sc.Variables = a.Variables
	}
	o.NoRefresh, o.Dropped = o.NoRefresh || a.NoRefresh, append(o.Dropped, a.Dropped...)
}

func (o folderReader) normalize() (err error) {
	for _, v := range []*release.Version{&o.UpgradeFrom, &o.Version, &o.From, &o.To} {
		if *v != "" {
			if *v, err = release.ParseVersion(string(*v)); err != nil {
				return err
			}
		}
	}
	switch {
	case !slices.Contains([]job.Side{"", job.Regression, job.Fix, job.Both}, o.Find):
		return fmt.Errorf("--find %q is not known: use regression, fix or both", o.Find)
	case o.Parallel < 0 || o.Timeout < 0:
		return errors.New("--parallel and --timeout cannot be negative")
	case o.Workspace != "" && !root.ValidWorkspace(o.Workspace):
		return fmt.Errorf("%q is not the name of a workspace", o.Workspace)
	case o.Build != "" && o.ToCommit:
		return errors.New("--to-commit searches the commits between two releases, and an executable does not say which commit it was built from: " +
			"leave out --build, or leave out --to-commit and have `git bisect run` build each commit and call `tfbisect check --build`")
	case o.To != "" && o.From.Compare(o.To) >= 0:
		return fmt.Errorf("--to %s is not newer than --from %s", o.To, o.From)
	}
	return o.Versions.Validate()
}

// Folder resolves the path of a module's folder.
func Folder(dir string) (string, error) {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	real, err := filepath.EvalSymlinks(abs)
	if err != nil {
		return "", fmt.Errorf("there is no folder %s: pass the module's folder, as in `tfbisect bisect ./infra`", dir)
	}
	if info, err := os.Stat(real); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%s is not a folder: pass the module's folder, %s", dir, filepath.Dir(dir))
	}
	return real, nil
}

func (o folderReader) checkFolder() error {
	has := func(l scenario.Layer) bool {
		return module.HasConfig(filepath.Join(o.configDir, l.Dir), o.Scenario.Core)
	}
	switch {
	case has(scenario.Layer{}) || slices.ContainsFunc(o.Scenario.Layers(), has):
		return nil
	case module.HasConfig(o.configDir, release.OpenTofu):
		return fmt.Errorf("%s has only .tofu files: pass --core opentofu", o.Dir)
	case o.Goal().Routine:
		return fmt.Errorf("%s has no .tf files: pass a module's folder, or --recursive to look below it", o.Dir)
	}
	return fmt.Errorf("%s has no .tf files: run tfbisect in a module's folder, or pass one, as in `tfbisect %s ./infra`", o.Dir, o.Command)
}
