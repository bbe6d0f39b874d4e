package resolve

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/root"
	"github.com/tfbisect/tfbisect/internal/tf/tfstate"
	"github.com/tfbisect/tfbisect/scenario"
)

// choose picks the steps and the state, and guards a live module against applies.
func (o folderReader) choose(home root.State, given *Given) (state []byte, err error) {
	applyStep, planStep := scenario.Step{Kind: scenario.Apply}, scenario.Step{Kind: scenario.Plan}
	steps := slices.Clone(o.Scenario.Steps)
	ownSteps := len(steps) > 0
	fromEmpty := o.PlanOnly || o.AllowLiveApply || o.Live == ""
	switch {
	case o.Goal().Planner == job.NoTrials:
		o.Scenario.Steps = append(steps[:scenario.Pinned(steps):scenario.Pinned(steps)], scenario.Step{Kind: scenario.Validate})
		for i := range o.Scenario.Steps {
			o.Scenario.Steps[i].Kind = scenario.Validate
		}
		o.Scenario.Variables = nil
		return nil, nil
	case given != nil && (o.PlanOnly || o.UpgradeFrom != ""), o.PlanOnly && (o.UpgradeFrom != "" || o.Goal().Planner == job.Upgrades):
		return nil, errors.New("--state, --plan-only and --upgrade-from each say what a trial starts from: keep one")
	case o.Scenario.Failure.Kind == scenario.FailedTest && !ownSteps:
		if given != nil || o.UpgradeFrom != "" {
			return nil, errors.New("a test starts from a state of its own: leave out --state and --upgrade-from, or --fail-on test")
		}
		steps = []scenario.Step{{Kind: scenario.Test}}
	case o.PlanOnly:
		steps = []scenario.Step{planStep}
	case o.UpgradeFrom != "":
		applyStep.Version = o.UpgradeFrom
		steps = []scenario.Step{applyStep, planStep}
	case ownSteps:
	case given != nil || !fromEmpty:
		steps = []scenario.Step{planStep}
	default:
		steps = []scenario.Step{applyStep, planStep}
	}
	o.Scenario.Steps = steps
	if err := o.readTests(); err != nil {
		return nil, err
	}
	imports := slices.ContainsFunc(steps, scenario.Step.Imports)
	switch applies := scenario.Applies(steps); {
	case applies && given != nil:
		return nil, fmt.Errorf("nothing is ever applied or destroyed with existing state: leave out --state, or the steps of %s that apply", scenario.FileName)
	case applies && !o.AllowLiveApply && o.Live != "":
		return nil, fmt.Errorf("this module is live (%s), and the scenario applies it. Applying it from empty state can take over "+
			"your real objects, and the clean-up would then delete them. Pass --allow-live-apply if that cannot happen here, "+
			"say with other names or another account; or use --plan-only, or --state FILE", o.Live)
	// A release that cannot read what a later one wrote says nothing about a lower bound.
	case o.Goal().FromEmpty && (given != nil || !fromEmpty && !home.Absent):
		o.Notes = append(o.Notes, "the module's state was not used, since later releases wrote it: lower bounds are tried from empty state, and nothing is applied")
	case given != nil:
		o.StateFrom, state = given.Name, given.Data
	case fromEmpty || imports || !slices.ContainsFunc(steps, scenario.Step.ReadsState):
	case home.Absent && (o.Goal().Routine || ownSteps):
		o.NoState = true
	case home.Absent:
		return nil, fmt.Errorf("this module is live (%s), but it has no state in its usual place to plan against. Pass --state FILE, or "+
			"--plan-only to plan from empty state. Applying it from empty state can take over your real objects, and the clean-up would "+
			"then delete them: pass --allow-live-apply if that cannot happen here, say with other names or another account", o.Live)
	case len(home.Populated) > 0 && !slices.Contains(home.Populated, home.Workspace):
		return nil, root.EmptyWorkspace(home.Workspace, home.Populated)
	case home.Path == "":
		o.StateFrom, o.Pull = "the "+home.Backend+" backend", true
	default:
		o.StateFrom = module.Relative(o.Dir, home.Path)
		if state, err = textfile.Read(home.Path, textfile.MaxState); err != nil {
			return nil, fmt.Errorf("this module is live (%s), but the state of workspace %q cannot be read (%w): pass --workspace NAME, "+
				"--state FILE, or --plan-only", o.Live, home.Workspace, err)
		}
	}
	if o.StateFrom != "" && !o.Pull {
		parsed, err := tfstate.Parse(state, o.StateFrom)
		if err != nil {
			return nil, err
		}
		o.StateWriter = parsed.Writer
	}
	return state, o.checkFailure()
}

// readTests tells the test steps whether they only plan.
func (o folderReader) readTests() error {
	if !slices.ContainsFunc(o.Scenario.Steps, scenario.Step.RunsTests) {
		return nil
	}
	var all module.Tests
	for _, layer := range append([]scenario.Layer{{}}, o.Scenario.Layers()...) {
		config, err := module.Load(filepath.Join(o.configDir, layer.Dir), o.Scenario.Core)
		if err == nil {
			err = config.AddTests()
		}
		// The files of an overlay or a commit are checked in the trials that have them.
		if err == nil && layer.Dir == "" {
			err = config.CheckTests()
		}
		if err != nil {
			return err
		}
		all.Runs, all.Applies = all.Runs+config.Tests.Runs, all.Applies || config.Tests.Applies
	}
	switch {
	case all.Runs == 0:
		return fmt.Errorf("%s has no test to run: add a .tftest.hcl file with a run block, there or in tests/", o.Dir)
	case all.Applies && o.PlanOnly:
		return errors.New("a run of the module's tests applies: give each `command = plan`, or leave out --plan-only")
	}
	for i, step := range o.Scenario.Steps {
		o.Scenario.Steps[i].OnlyPlans = step.RunsTests() && !all.Applies
	}
	return nil
}

// checkFailure refuses a failure that these steps can never show, which would make every release good.
func (o folderReader) checkFailure() error {
	steps, kind := o.Scenario.Steps, o.Scenario.Failure.Kind
	isPlan := func(s scenario.Step) bool { return s.Kind == scenario.Plan }
	applied := slices.IndexFunc(steps, func(s scenario.Step) bool { return s.Kind == scenario.Apply && s.Version == "" })
	switch {
	case o.Verify != nil && o.StateFrom == "" && !slices.ContainsFunc(steps, scenario.Step.WritesState):
		return errors.New("these trials leave no resources for Verify to look at: let them apply, or give them a state")
	case kind == scenario.Permadiff && (applied < 0 || !slices.ContainsFunc(steps[applied:], isPlan)):
		return errors.New("a permadiff shows in a plan straight after an apply with the same release, and these trials have none: use --fail-on diff")
	case kind == scenario.FailedTest && !slices.ContainsFunc(steps, scenario.Step.RunsTests):
		return fmt.Errorf(`failure "test" shows only when the tests are run: add step "test" {} to %s`, scenario.FileName)
	case (kind == scenario.Diff || kind == scenario.Replace) && !slices.ContainsFunc(steps, isPlan):
		return fmt.Errorf(`failure %q shows only in a plan: add step "plan" {} to %s`, kind, scenario.FileName)
	}
	return nil
}
