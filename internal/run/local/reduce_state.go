package local

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/tf/reduce"
	"github.com/tfbisect/tfbisect/internal/tf/tfstate"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// upgrade is what came of making a state by an apply, in place of the user's.
type upgrade struct {
	// refusal says why that was not allowed.
	refusal error
	// failed is set when the failure did not show after it.
	failed bool
	// foreign is set when it showed, in a module whose objects may exist already.
	foreign bool
}

// dropState goes on without the user's state if the failure shows without it, since no state is handed over.
func (r *Reduction) dropState(ctx context.Context, m reduce.Module) (reduce.Module, error) {
	state, stateless := r.state, m
	r.state = nil
	shown, err := r.planner.StillShows(m)
	for _, writer := range r.writers() {
		if shown || err != nil || r.upgrade.refusal != nil {
			break
		}
		stateless.Scenario.Steps = slices.Concat(applyingWith(writer, m.Scenario.Steps), m.Scenario.Steps)
		shown, err = r.tryUpgrade(ctx, stateless)
	}
	if !shown {
		r.state = state
		return m, err
	}
	// The providers and the arguments that only the state needed can now go.
	return r.planner.Minimize(stateless, reduce.Options{})
}

// writers lists the releases whose state may do in place of the user's: the good one, and an older one that is locked.
func (r *Reduction) writers() []release.Version {
	j, good := r.module.session.Job, r.planner.Good
	if len(j.Axis.Providers) > 0 {
		if locked := j.Lock.Of(j.Axis.Lead()); slices.Contains(j.Range.Candidates, locked) && locked.Compare(good) < 0 && locked != r.planner.Bad {
			return []release.Version{good, locked}
		}
	}
	return []release.Version{good}
}

// applyingWith is the set-up that makes a state for some steps.
func applyingWith(writer release.Version, steps []scenario.Step) []scenario.Step {
	return []scenario.Step{{Kind: scenario.Apply, Version: writer, Target: steps[0].Target}}
}

// tryUpgrade reports whether a module that begins with an apply is allowed to run, and shows the boundary.
func (r *Reduction) tryUpgrade(ctx context.Context, m reduce.Module) (bool, error) {
	if err := r.stage(ctx, m); err != nil {
		return false, err
	}
	applying := *r.module.session.Job
	applying.Scenario, applying.StateFrom, applying.Pull = m.Scenario, "", false
	var err error
	if applying.Inventory, err = r.staged.box.Files().Inspect(ctx, applying.At(r.planner.Good).Core); err == nil {
		err = r.allow(&applying)
	}
	if err != nil {
		r.upgrade = upgrade{refusal: r.mask.Err(err)}
		return false, ctx.Err()
	}
	shown, err := r.planner.StillShows(m)
	r.upgrade = upgrade{failed: !shown && err == nil, foreign: shown && len(applying.Inventory.Foreign()) > 0}
	return shown, err
}

// allow says why a job may not apply. A module that has a state is live, whatever its folder says, so no approval
// alone covers an object that may be the user's own.
func (r *Reduction) allow(j *job.Job) error {
	switch foreign := j.Inventory.Foreign(); {
	case !j.HasRealResources():
		return nil
	case len(foreign) > 0 && !j.AllowLiveApply:
		return fmt.Errorf("it applies %s, which %s, and that takes --allow-live-apply", foreign[0].Address, foreign[0].Foreign)
	}
	if err := r.Approve(j, r.MaxTrials-r.planner.Trials); err != nil {
		return errUnapproved
	}
	return nil
}

var errUnapproved = errors.New("it creates real objects, which was not approved")

func (r *Reduction) stateOptions() reduce.Options {
	options := reduce.Options{State: r.state != nil}
	state, err := tfstate.Parse(r.state, "the state")
	if err != nil || state.Encrypted {
		return options
	}
	for _, p := range r.module.session.Job.Base.Sorted() {
		// An old state does not always say which provider an object has.
		if !slices.ContainsFunc(state.Instances, func(i tfstate.Instance) bool { return i.Provider == "" || i.Provider.Type() == p.Type() }) {
			options.NotInState = append(options.NotInState, p.Type())
		}
	}
	return options
}
