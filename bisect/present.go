package bisect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/engine"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// newResult is a result with no answer yet. Its lists are empty, not null, in JSON.
func newResult(j *job.Job, module string, subject []release.Provider, held release.Set) *Result {
	r := &Result{
		FormatVersion: FormatVersion, Command: string(j.Command), Module: module, Subject: string(j.Scenario.Core), Core: j.Scenario.Core,
		Held: held.With("").Providers, Steps: describeSteps(j), State: j.StateFrom, Workspace: j.Workspace, Notes: slices.Clone(j.Notes),
		Live: redact.Printable(j.Live), Boundaries: []Boundary{}, OtherFailures: []Failure{}, Releases: []Release{}, Trials: []Trial{},
	}
	if len(subject) > 0 {
		r.Subject, r.Lockstep = string(subject[0]), subject[1:]
		maps.DeleteFunc(r.Held, func(p release.Provider, _ release.Version) bool { return slices.Contains(subject, p) })
	}
	if len(subject) > 0 || !j.Scenario.SearchCore {
		r.CoreVersion = held.Core
	}
	return r
}

// presenter turns an engine's report into a result.
type presenter struct {
	*session
	mask *mask
}

func (s *session) present(report engine.Report) *Result {
	p := presenter{s, s.newMask(report)}
	if report.Check != nil {
		return p.check(report)
	}
	searched := report.Searches[0]
	r := p.search(searched)
	for _, left := range s.job.LeftOut {
		r.LeftOut = append(r.LeftOut, LeftOut{p.mask.text(left.Version), p.mask.text(left.Reason)})
	}
	switch s.job.Command {
	case job.UpgradePath:
		p.path(r, *report.Path)
	case job.Explain:
		for _, f := range r.Trials[0].Findings {
			if f.Kind == finding.Change {
				r.Changes = append(r.Changes, explained(f, s.job.Scenario.Failure.Kind))
			}
		}
		fallthrough
	case job.Run:
		r.Reason, r.Newest = r.Trials[0].Reason, nil
		r.Failure = withoutHistory(r.Failure)
	}
	return r
}

// withoutHistory takes back what one trial cannot know.
func withoutHistory(f *Failure) *Failure {
	if f != nil {
		f.Since, f.PointsTo = "", ""
	}
	return f
}

func (p presenter) search(s engine.Searched) *Result {
	r := newResult(p.job, p.module, s.Subject, s.Held)
	r.Outcome, r.Reason = Outcome(s.Outcome), p.mask.text(s.Why)
	for i, v := range s.Candidates {
		r.Releases = append(r.Releases, Release{v, Verdict(s.Verdicts[i])})
	}
	if last := r.Releases[len(r.Releases)-1]; last.Verdict != "" {
		r.Newest = &last
	}
	for _, b := range s.Boundaries {
		r.Boundaries = append(r.Boundaries, p.boundary(b, s.Subject))
	}
	for _, t := range s.Trials {
		r.Trials = append(r.Trials, p.trial(t))
		r.Notes = append(r.Notes, t.Observation.Limits...)
	}
	if s.Extra != nil {
		r.ExtraTrials = append(r.ExtraTrials, p.trial(*s.Extra))
	}
	if s.Confidence > 0 && s.Outcome != search.Inconclusive {
		r.Flaky = &Flaky{s.Confidence, s.Rate}
	}
	if s.Untried > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("%d releases among the untestable ones were not tried: `tfbisect sweep` tries them all", s.Untried))
	}
	if s.Failure != nil {
		r.Failure = new(p.failure(*s.Failure, p.job.Scenario.Failure.Kind))
		p.explain(r, s)
		if p.box != nil && p.spec.Excerpt {
			addresses := []string{finding.StripKeys(s.Failure.Finding.Address)}
			r.Configuration = p.mask.text(p.box.Excerpt(slices.DeleteFunc(addresses, func(a string) bool { return a == "" })))
		}
	}
	for _, g := range s.Others {
		r.OtherFailures = append(r.OtherFailures, p.failure(g, scenario.Auto))
	}
	for i, note := range r.Notes {
		r.Notes[i] = p.mask.text(note)
	}
	slices.Sort(r.Notes)
	r.Notes = slices.Compact(r.Notes)
	if c := p.job.Command; c == job.Bisect || c == job.Sweep || c == job.Check || c == job.Reduce {
		r.Advice, r.Repeat = p.advise(r, s), p.repeat(r)
	}
	return r
}

func (p presenter) boundary(b search.Boundary, subject []release.Provider) Boundary {
	out := Boundary{Kind: Side(b.Kind), Before: b.Before, After: b.After, Untested: append([]release.Version{}, b.Untested...)}
	if repository := p.job.Repositories[cmp.Or(subject...)]; repository != "" && b.After != p.job.Local {
		out.Compare = fmt.Sprintf("%s/compare/v%s...v%s", strings.TrimSuffix(p.mask.text(repository), "/"), b.Before, b.After)
	}
	out.ConfigurationChanged = slices.Equal(subject, p.job.Subject) && slices.ContainsFunc(p.job.Scenario.Overlays, func(o scenario.Overlay) bool {
		return o.Versions.Allows(b.Before) != o.Versions.Allows(b.After)
	})
	return out
}

func (p presenter) trial(t search.Trial) Trial {
	out := Trial{
		Version: t.Version, Verdict: Verdict(t.Verdict), Reason: p.mask.text(t.Reason), Purpose: string(t.Purpose),
		Seconds: seconds(t.Observation.Duration), Log: p.mask.text(t.Observation.Log), Dir: t.Observation.Dir,
	}
	for _, f := range t.Observation.Findings {
		out.Findings = append(out.Findings, p.mask.finding(f))
	}
	return out
}

func (p presenter) failure(g search.Group, stated scenario.FailureKind) Failure {
	f := explained(p.mask.finding(g.Finding), stated)
	f.Version, f.Versions, f.SetAside = g.At, g.Versions, g.SetAside
	if g.Focus != nil && len(g.Focus.Attributes) == 1 {
		f.Summary = p.mask.finding(*g.Focus).Line()
	}
	return f
}

func (p presenter) path(r *Result, path engine.Path) {
	for i, from := range path.From {
		r.Trials[i].From = from
	}
	for i, updates := range path.Updates {
		hop := Hop{From: path.Versions[i], To: path.Versions[i+1]}
		for _, f := range updates {
			hop.Updates = append(hop.Updates, p.mask.finding(f))
		}
		r.Hops = append(r.Hops, hop)
	}
	r.Newest, r.Failure = nil, withoutHistory(r.Failure)
	if len(path.Versions) == 0 {
		return
	}
	if path.Unsure != "" {
		r.Notes = append(r.Notes, "there may be a better way, since "+p.mask.text(path.Unsure))
	}
	last := path.Versions[len(path.Versions)-1]
	if p.job.StateFrom != "" {
		r.NextHop = last
	}
	if last == p.job.To {
		r.UpgradePath = path.Versions
		return
	}
	r.Advice = []Advice{{Text: fmt.Sprintf("Upgrade to %s and apply, then ask again with --from %[1]s: only a plan was run, so the hops after it are not known.", last)}}
}
