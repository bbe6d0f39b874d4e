package bisect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/explain"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/option"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

func newChecked(locked, newest trial.Selection) *Checked {
	return &Checked{
		Status: Clean, Locked: locked.Providers, Newest: newest.Providers, Modules: ModuleVersions{Locked: locked.Modules, Newest: newest.Modules}, Regressions: []Regressor{},
	}
}

// check is the result of a check of newer releases, of the lowest, or of a build.
func (p presenter) check(answer search.Answer) *Result {
	c, locked := answer.Compared, p.job.Base
	checked := newChecked(locked, p.job.Upgraded())
	for _, s := range answer.Searches {
		checked.Regressions = append(checked.Regressions, Regressor{Together: s.Together, Result: p.regression(s)})
	}
	r := newResult(p.job, p.module, trial.Axis{}, locked)
	r.Subject, r.Outcome = "", NotReproduced
	unknown := cmp.Or(c.Unknown, p.job.Gaps.Unmet, c.Unproven, strings.Join(p.job.Gaps.Untried, "; "))
	switch {
	case len(checked.Regressions) > 0:
		r, checked.Status = new(*checked.Regressions[0].Result), Regressed
		for _, further := range checked.Regressions[1:] {
			r.Culprits = slices.Concat(r.Culprits, further.Culprits)
			r.Notes = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Notes, further.Notes))))
		}
		checked.Unfinished = c.Unknown
		if c.Unknown != "" {
			r.Notes = append(slices.Clip(r.Notes), checked.Unfinished)
		} else if !c.LockedUntried {
			checked.night = p.job.Tonight()
		}
	case c.Broken:
		checked.Status, r.Outcome, r.Reason = Broken, AlwaysBad, "the module fails at its locked versions"
		r.Failure = new(publicFailure(*c.Now.Failure, p.job.Scenario.Failure.Kind))
		r.Failure.Version, r.Failure.Versions = "", nil
		if unlocked := slices.DeleteFunc(locked.Sorted(), func(q release.Provider) bool {
			return p.job.Lock.Of(q) != "" || p.job.LastGood.Of(q) != "" || p.job.Scenario.Pins[q] != ""
		}); len(unlocked) > 0 {
			r.Reason = fmt.Sprintf("the module fails, and neither a lock file nor the history says which release of %s worked", unlocked[0].Short(r.Core))
			r.Advice = []Advice{{Text: "Search for one:", Command: []string{"tfbisect", "bisect", p.module, "--provider", unlocked[0].Short(r.Core)}}}
		}
	case unknown != "":
		checked.Status, r.Outcome, r.Reason = Unknown, Inconclusive, unknown
	case c.Now.Failure != nil && !c.Mended:
		base := "at the locked versions"
		if p.job.Goal().Build {
			base = "with the newest release"
		}
		r.Notes = append(r.Notes, "the plan has changes "+base+" too, which are taken for drift")
		r.OtherFailures = append(r.OtherFailures, explained(c.Now.Failure.Finding, scenario.Auto))
	}
	if c.Working != nil {
		checked.Working, checked.Modules.Working = c.Working.Providers, c.Working.Modules
	}
	if len(p.job.KeptOut) > 0 {
		checked.KeptOut, checked.TryKeptOut = p.job.KeptOut, p.checkCommand(CheckOptions{IgnoreConstraints: true})
	}
	if p.job.Goal().Oldest {
		p.addOldest(checked, c.Working)
	}
	for _, tried := range c.Tried {
		t := publicTrial(tried.Trial)
		t.Version, t.Releases = "", tried.Releases.Providers
		if !maps.Equal(tried.Releases.Modules, locked.Modules) || tried.Releases.Core != locked.Core {
			t.Selection = p.differences(tried.Releases)
		}
		if checked.Status == Regressed {
			r.ExtraTrials = append(slices.Clip(r.ExtraTrials), t)
		} else {
			r.Trials = append(r.Trials, t)
		}
	}
	r.Check = checked
	if p.job.Goal().Build {
		p.addBuild(r, *c)
	}
	return r
}

// regression is the result of one search of a check.
func (p presenter) regression(s search.Search) *Result {
	r := p.search(s)
	if s.Axis.Kind == trial.Core {
		r.CoreVersion, r.CoreFrom = "", ""
	}
	// A search between the two releases would not count every failure that makes a bound false.
	if s.Floor != nil && r.Repeat != nil {
		r.Repeat = p.checkCommand(CheckOptions{Oldest: true})
	}
	// Nor would one search have both a fresh apply and an upgrade.
	if p.job.Goal().Build && r.Repeat != nil {
		r.Repeat = p.checkCommand(CheckOptions{})
	}
	return r
}

// checkCommand is the check of this one module with other options.
func (p presenter) checkCommand(options CheckOptions) []string {
	return append(p.command(job.Check, p.asked()), option.Args(string(job.Check), p.mask.Text, &options)...)
}

// addOldest adds what only a check of the lower bounds has. Working may be nil.
func (p presenter) addOldest(checked *Checked, working *trial.Selection) {
	checked.Oldest = map[string]release.Version{}
	for _, bound := range p.job.LowerBounds {
		subject := bound.Axis.Subject(p.job.Scenario.Core)
		checked.Oldest[subject] = bound.Axis.Point(p.job.Upgraded())
		if bound.Axis.Kind == trial.Core && working != nil {
			checked.Working = working.With(working.Core, release.Provider(subject)).Providers
		}
	}
}

// checkedChange is the result of a check since a commit: that of the comparison, in which only a dependency counts as a regression.
func (p presenter) checkedChange(answer search.Answer) *Result {
	checked := newChecked(p.job.Base, p.job.Base)
	checked.Since = redact.Printable(p.job.Since)
	if p.job.Unmoved() {
		r := newResult(p.job, p.module, trial.Axis{Kind: trial.Git}, p.job.Base)
		r.Subject, r.Outcome, r.Reason, r.Check = "", NotReproduced, "nothing has moved, so nothing was tried", checked
		return r
	}
	then := p.job.Thens()[0].Selection
	checked.Locked, checked.Modules.Locked = then.Providers, then.Modules
	// The result repeats its first search, which must be a dependency's if one is to blame.
	own := func(s search.Search) bool { return s.Axis.Own() }
	dependencies := slices.DeleteFunc(slices.Clone(answer.Searches), own)
	answer.Searches = append(dependencies, slices.DeleteFunc(slices.Clone(answer.Searches), func(s search.Search) bool { return !own(s) })...)
	r := p.comparison(answer)
	for _, s := range dependencies {
		if len(s.Boundaries) > 0 {
			one := p.search(s)
			one.Repeat = r.Repeat
			checked.Regressions = append(checked.Regressions, Regressor{Together: s.Together, Result: one})
		}
	}
	r.Check = checked
	c, gaps := answer.Compared, p.job.Gaps
	cannotTell := func(why string) { checked.Status, r.Outcome, r.Reason = Unknown, Inconclusive, why }
	bringsFailure := len(r.Culprits) > 0 || c.Unknown != ""
	notOwn := explain.NotOwn(p.job, *c, slices.DeleteFunc(answer.Searches, func(s search.Search) bool { return !own(s) || len(s.Boundaries) == 0 }))
	switch {
	case len(checked.Regressions) > 0:
		checked.Status, checked.Unfinished = Regressed, c.Unknown
	case gaps.Unmet != "":
		cannotTell(gaps.Unmet)
	case c.Unproven != "":
		cannotTell(c.Unproven)
	case c.Unknown != "" && slices.ContainsFunc(c.Moves, isOpen):
		cannotTell(c.Unknown)
	case len(gaps.Untried) > 0 && (r.Failure != nil || c.Now.Trials[0].Observation.Stopped):
		cannotTell("it is not known what brings the failure, since " + strings.Join(gaps.Untried, "; "))
	case bringsFailure && notOwn != "":
		cannotTell(notOwn)
	case bringsFailure:
		r.Outcome, r.Reason = NotReproduced, "what is new comes from your own changes, not from a dependency"
	case c.Now.Outcome == search.Inconclusive:
		checked.Status = Unknown
	case c.Now.Trials[0].Observation.Stopped:
		checked.Status, r.Outcome, r.Reason = Broken, AlwaysBad, "the module fails, as it did before this change"
	default:
		r.Outcome, r.Reason, r.Advice = NotReproduced, "the change brings no failure", nil
		if r.Failure != nil {
			r.OtherFailures, r.Failure = append(r.OtherFailures, *r.Failure), nil
			note := "the plan had changes before this change too, which are taken for drift"
			if c.Since == "" {
				note = "no dependency has moved, so the plan's changes come from your own edits or from drift"
			}
			r.Notes = append(r.Notes, note)
		}
	}
	return r.withoutRepeats()
}

// isOpen reports whether a dependency has moved that no trial has cleared.
func isOpen(m search.Moved) bool { return !m.Axis.Own() && !m.Cleared }
