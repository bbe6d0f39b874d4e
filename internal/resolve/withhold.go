package resolve

import (
	"context"
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/scenario"
)

// withholdApply has trials only plan, if an apply may meet an existing object and nobody has allowed that. It refuses a
// question that a plan cannot answer.
func (r *resolver) withholdApply(ctx context.Context) (err error) {
	foreign := r.Inventory.Foreign()
	if !r.OnlyOwn || len(foreign) == 0 {
		return nil
	}
	if !r.planMayAnswer() {
		return fmt.Errorf("these trials must apply %s, which %s. It may take over an existing object, and the clean-up would then delete that, "+
			"so --auto-approve alone does not cover it. Name it for the trial, as with --var 'name=x-${trial.id}', or pass --allow-live-apply "+
			"if there is no such object in this account. --dry-run without --auto-approve lists all that would be applied", foreign[0].Address, foreign[0].Foreign)
	}
	r.Withheld, r.Scenario.Steps = foreign, r.Scenario.Steps[1:]
	files := r.box.Files()
	files.OnlyPlan(r.Scenario.Steps)
	r.Inventory, err = files.Inspect(ctx, r.Base.Core)
	return err
}

// planMayAnswer reports whether trials are the usual apply and plan, in search of a failure that a plan may show.
func (r *resolver) planMayAnswer() bool {
	steps := r.Scenario.Steps
	isUsual := func(step scenario.Step, kind scenario.StepKind) bool {
		return step.Kind == kind && step.Version == "" && step.Empty() && len(step.Variables) == 0
	}
	needsObjects := []scenario.FailureKind{scenario.Permadiff, scenario.Diff, scenario.Replace, scenario.Output, scenario.Exec}
	if r.Goal().Planner == job.Upgrades || r.Verify != nil || slices.Contains(needsObjects, r.Scenario.Failure.Kind) {
		return false
	}
	return len(steps) == 2 && isUsual(steps[0], scenario.Apply) && isUsual(steps[1], scenario.Plan)
}
