package bisect

import (
	"reflect"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/explain"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// culprits needs the result's subject, boundaries and failure.
func (p presenter) culprits(s search.Search, r *Result) []Blame {
	all, source := []Blame{}, ""
	if s.Axis.Kind == trial.Module {
		source = p.mask.Text(p.job.Origin(s.Axis))
	}
	for _, c := range s.Blamed() {
		f := publicFailure(c.Failure, p.job.Scenario.Failure.Kind)
		f.Explanation = append(f.Explanation, explain.Overlays(p.job, s, c.Boundaries)...)
		if f.Version == r.Failure.Version && f.Summary == r.Failure.Summary {
			f = *r.Failure
		}
		all = append(all, Blame{
			Subject: r.Subject, Source: source, Boundaries: p.boundaries(s, c.Boundaries), Failure: f, Together: p.together(s),
			Releases: publicReleases(s.Candidates, c.Verdicts), Brings: publicEffects(c.Effects.Brings), Deprecations: publicEffects(c.Effects.Deprecations),
		})
	}
	return all
}

func (p presenter) together(s search.Search) (subjects []string) {
	for _, provider := range s.Together {
		subjects = append(subjects, string(provider))
	}
	for _, partner := range s.Partners {
		if partner.Kind != trial.Provider {
			subjects = append(subjects, partner.Subject(p.job.Scenario.Core))
		}
	}
	return subjects
}

func publicEffects(groups []search.Alike) (all []Effect) {
	for _, g := range groups {
		all = append(all, Effect{Summary: g.Finding.LineOf(len(g.Addresses)), Addresses: plain(g.Addresses), Evidence: g.Finding})
	}
	return all
}

// comparison is the result of a bisect that names no subject. It is that of the gravest culprit, with what the
// searches of the other axes add.
func (p presenter) comparison(answer search.Answer) *Result {
	c, core := answer.Compared, p.job.Scenario.Core
	var r *Result
	if len(answer.Searches) == 0 {
		r = p.withoutSearch(c)
	}
	var searched []*Result
	for _, s := range answer.Searches {
		one := p.search(s)
		if s.Axis.Kind == trial.Core {
			one.CoreVersion, one.CoreFrom = "", ""
		}
		searched = append(searched, one)
		if r == nil {
			r = one
			continue
		}
		r.add(one)
	}
	if len(searched) > 1 {
		r.Advice = joinedAdvice(searched)
	}
	r.Since = c.Since
	for _, m := range c.Moves {
		r.Moved = append(r.Moved, Move{Subject: m.Axis.Subject(core), From: m.From, To: m.To, Cleared: m.Cleared})
	}
	for _, tried := range c.Tried {
		t := publicTrial(tried.Trial)
		t.Releases, t.Selection = tried.Releases.Providers, p.differences(tried.Releases)
		r.ExtraTrials = append(r.ExtraTrials, t)
	}
	r.Notes = append(r.Notes, explain.LeftOpen(p.job, *c, len(r.Culprits) > 0)...)
	r.Notes = slices.Compact(slices.Sorted(slices.Values(r.Notes)))
	if r.Failure != nil && !p.spec.judgesInGo() {
		r.Repeat = p.command(job.Bisect, p.asked())
	}
	return r
}

// withoutRepeats drops the notes that the result's reason quotes, once that reason is final.
func (r *Result) withoutRepeats() *Result {
	r.Notes = slices.DeleteFunc(r.Notes, func(note string) bool { return strings.Contains(r.Reason, note) })
	return r
}

// joinedAdvice is that of several axes. Each piece starts with those that it is for, so that what they have alike stands once.
func joinedAdvice(results []*Result) (all []Advice) {
	names := map[int][]string{}
	for _, r := range results {
		for _, a := range r.Advice {
			i := slices.IndexFunc(all, func(other Advice) bool { return a.HCL != "" && other.HCL == a.HCL || reflect.DeepEqual(other, a) })
			if i < 0 {
				i, all = len(all), append(all, a)
			}
			names[i] = append(names[i], r.Name())
		}
	}
	for i := range all {
		all[i].Text = strings.Join(slices.Compact(names[i]), ", ") + ": " + all[i].Text
	}
	return all
}

// add takes in the result of another axis, but for its advice.
func (r *Result) add(other *Result) {
	if other.Outcome == Ambiguous {
		r.Outcome = Ambiguous
	}
	r.Culprits, r.Notes = append(r.Culprits, other.Culprits...), append(r.Notes, other.Notes...)
	for _, t := range slices.Concat(other.Trials, other.ExtraTrials) {
		t.Selection = map[string]release.Version{other.Subject: t.Version}
		r.ExtraTrials = append(r.ExtraTrials, t)
	}
}

// withoutSearch is the result when no axis was searched, and the present is all that there is to show.
func (p presenter) withoutSearch(c *search.Compared) *Result {
	r := newResult(p.job, p.module, trial.Axis{Kind: trial.Git}, p.job.Base)
	now := publicTrial(c.Now.Trials[0])
	now.Version, now.Releases = "", p.job.Base.Providers
	r.Subject, r.Trials = "", []Trial{now}
	outcome, reason, advice := explain.NoCulprit(p.job, *c)
	r.Outcome, r.Reason = Outcome(outcome), reason
	r.Advice = p.advice(r, advice)
	for _, g := range c.Now.Others {
		g.At, g.Versions = "", nil
		r.OtherFailures = append(r.OtherFailures, publicFailure(g, scenario.Auto))
	}
	if g := c.Now.Failure; g != nil {
		r.Failure = new(explained(g.Finding, p.job.Scenario.Failure.Kind))
	}
	return r
}

// differences names the points of a selection that are not the base's.
func (p presenter) differences(s trial.Selection) map[string]release.Version {
	axes := []trial.Axis{{Kind: trial.Core}, {Kind: trial.Git}}
	for provider := range s.Providers {
		axes = append(axes, trial.AxisOf(provider))
	}
	for call := range s.Modules {
		axes = append(axes, trial.ModuleAxis(call))
	}
	all := map[string]release.Version{}
	for _, a := range axes {
		if a.Point(s) != a.Point(p.job.Base) {
			all[a.Subject(p.job.Scenario.Core)] = a.Point(s)
		}
	}
	return all
}
