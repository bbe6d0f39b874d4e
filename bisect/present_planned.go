package bisect

import (
	"fmt"
	"slices"
)

const planCannotShow = "an error during an apply, a permadiff or a replacement"

// qualifyPlanOnly keeps a result from reading as an all-clear, if its trials were meant to apply and only planned.
func (p presenter) qualifyPlanOnly(r *Result) {
	// A check of a change that moves nothing has run no trial.
	if len(r.NotApplied) == 0 || r.TrialsRun == 0 {
		return
	}
	first := r.NotApplied[0]
	r.Notes = append(slices.Clip(r.Notes), fmt.Sprintf("trials only planned, since %s %s. A plan from empty state cannot show %s", first.Address, first.Foreign, planCannotShow))
	if r.Outcome != NotReproduced {
		return
	}
	r.Advice = slices.Insert(slices.Clone(r.Advice), 0, Advice{
		Text: "To see " + planCannotShow + ", let trials apply. Do so only where the module's objects do not exist yet, since a trial " +
			"can take one over and then delete it. If they do exist, pass their state with --state FILE instead.",
		Command: p.applying(),
	})
	for i := range r.Moved {
		r.Moved[i].Cleared = false
	}
	if c := r.Check; c != nil && c.Status == Clean {
		c.Status, c.Working, c.Modules.Working = Unknown, nil, nil
		r.Outcome, r.Reason = Inconclusive, "no failure shows in a plan, but nothing was applied, so this is no all-clear"
	}
}
