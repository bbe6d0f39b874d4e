package bisect

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

func (p presenter) check(answer search.Answer) *Result {
	c := answer.Check
	checked := &Checked{Status: Clean, Locked: c.Locked.Providers, Newest: c.Newest.Providers, Regressions: []Regressor{}}
	checked.Modules.Locked, checked.Modules.Newest = c.Locked.Modules, c.Newest.Modules
	for _, s := range answer.Searches {
		checked.Regressions = append(checked.Regressions, Regressor{Together: s.Together, Result: p.search(s)})
	}
	r := newResult(p.plan, p.module, trial.Axis{}, c.Locked)
	r.Subject, r.Outcome = "", NotReproduced
	switch {
	case len(checked.Regressions) > 0:
		r, checked.Status = new(*checked.Regressions[0].Result), Regressed
		for _, further := range checked.Regressions[1:] {
			r.Culprits = slices.Concat(r.Culprits, further.Culprits)
		}
		if checked.Unfinished = c.Unknown; c.Unknown != "" {
			r.Notes = append(slices.Clip(r.Notes), checked.Unfinished)
		}
	case c.Broken:
		checked.Status, r.Outcome, r.Reason = Broken, AlwaysBad, "the module fails at its locked versions"
		r.Failure = new(publicFailure(*c.Baseline.Failure, p.plan.Scenario.Failure.Kind))
		r.Failure.Version, r.Failure.Versions = "", nil
		if unlocked := slices.DeleteFunc(c.Locked.Sorted(), func(q release.Provider) bool {
			return p.plan.Lock.Of(q) != "" || p.plan.LastGood.Of(q) != "" || p.plan.Scenario.Pins[q] != ""
		}); len(unlocked) > 0 {
			r.Reason = fmt.Sprintf("the module fails, and neither a lock file nor the history says which release of %s worked", unlocked[0].Short(r.Core))
			r.Advice = []Advice{{Text: "Search for one:", Command: []string{"tfbisect", "bisect", p.module, "--provider", unlocked[0].Short(r.Core)}}}
		}
	case c.Unknown != "":
		checked.Status, r.Outcome, r.Reason = Unknown, Inconclusive, c.Unknown
	case c.Baseline.Failure != nil:
		r.Notes = append(r.Notes, "the plan has changes at the locked versions too, which are taken for drift")
		r.OtherFailures = append(r.OtherFailures, explained(c.Baseline.Failure.Finding, scenario.Auto))
	}
	if c.Working != nil {
		checked.Working, checked.Modules.Working = c.Working.Providers, c.Working.Modules
	}
	for _, tried := range c.Tried {
		t := publicTrial(tried.Trial)
		t.Version, t.Releases = "", tried.Releases.Providers
		if !maps.Equal(tried.Releases.Modules, c.Locked.Modules) {
			t.Selection = p.differences(tried.Releases)
		}
		if checked.Status == Regressed {
			r.ExtraTrials = append(slices.Clip(r.ExtraTrials), t)
		} else {
			r.Trials = append(r.Trials, t)
		}
	}
	r.Check = checked
	return r
}
