package bisect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/explain"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/run/local"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/sys/disk"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// emptyResult is a job's result with no answer yet.
func emptyResult(j *job.Job, module string) *Result { return newResult(j, module, j.Axis, j.Base) }

// newResult has lists that are empty, not null, in JSON.
func newResult(j *job.Job, module string, axis trial.Axis, held trial.Selection) *Result {
	others := axis.Others(held)
	r := &Result{
		FormatVersion: FormatVersion, Command: string(j.Command), Module: module, Environment: j.Environment, Subject: axis.Subject(j.Scenario.Core), Lockstep: axis.Lockstep(),
		Core: j.Scenario.Core, CoreVersion: others.Core, Held: others.Providers, HeldModules: others.Modules, Steps: describeSteps(j), State: j.StateFrom, Workspace: j.Workspace,
		Live: redact.Printable(j.Live), NotApplied: publicResources(j.Withheld), Notes: slices.Concat(j.Dropped, j.Notes),
		Boundaries: []Boundary{}, Culprits: []Blame{}, OtherFailures: []Failure{}, Releases: []Release{}, Trials: []Trial{},
	}
	// A module with no provider has the core for its axis, though every trial runs the same release of it.
	if !j.Scenario.SearchCore && (!j.SearchesPast() || axis.Kind != trial.Core) {
		r.CoreVersion = held.Core
	}
	if r.CoreVersion != "" && r.CoreVersion == j.Base.Core {
		r.CoreFrom = redact.Printable(j.CoreFrom)
	}
	return r
}

// presenter is the one place that turns a command's answer into its public result.
type presenter struct {
	*session
	// forward is nil unless edits were asked for.
	forward *search.Forward
}

// present also gives the session the answer's mask.
func (s *session) present(answer search.Answer) *Result {
	s.mask = local.Mask(s.local, answer)
	shown := redact.All(s.mask, answer)
	p := presenter{session: s, forward: shown.Forward}
	r := p.answer(shown)
	p.addForward(r, shown.Searches)
	r.TrialsRun, r.Notes = answer.Ran, slices.Concat(r.Notes, redact.All(p.mask, answer.Notes))
	r.Notes = slices.DeleteFunc(r.Notes, func(note string) bool { return note == r.Reason })
	p.qualifyPlanOnly(r)
	p.mentionFullDisk(r)
	// A check lists each set of releases that it compared, also one whose trial a search went on to use.
	if !s.job.Goal().Routine || s.job.Goal().Past {
		r.ExtraTrials = unlisted(r.ExtraTrials, r.Trials)
	}
	return r
}

// mentionFullDisk puts first what to do about a full disk, if that may be why there is no answer. The core words it as
// an error of whatever resource or file it was working on.
func (p presenter) mentionFullDisk(r *Result) {
	tellsOfIt := func(f finding.Finding) bool { return disk.IsFull(f.Text()) }
	metIt := func(t Trial) bool { return disk.IsFull(t.Reason) || slices.ContainsFunc(t.Findings, tellsOfIt) }
	if r.Outcome == Found || !disk.IsFull(r.Reason) && !slices.ContainsFunc(slices.Concat(r.Trials, r.ExtraTrials), metIt) {
		return
	}
	folder := p.survey.CacheDir
	if p.spec.Fleet != nil {
		folder = "a worker's cache"
	}
	r.Advice = slices.Insert(r.Advice, 0, Advice{Text: "It seems that " + disk.CacheIsFull(folder) + "."})
}

// unlisted leaves out of some trials those that are listed already, since one planner uses the trials of another.
func unlisted(trials, listed []Trial) (rest []Trial) {
	for _, t := range trials {
		same := func(other Trial) bool { return t.Number != 0 && other.Number == t.Number }
		if !slices.ContainsFunc(listed, same) && !slices.ContainsFunc(rest, same) {
			rest = append(rest, t)
		}
	}
	return rest
}

func (p presenter) answer(answer search.Answer) *Result {
	goal := p.job.Goal()
	switch {
	case goal.Routine && goal.Past:
		return p.checkedChange(answer)
	case goal.Routine:
		return p.check(answer)
	case answer.Compared != nil:
		return p.comparison(answer).withoutRepeats()
	}
	r := p.search(answer.Searches[0])
	for _, left := range redact.All(p.mask, p.job.LeftOut) {
		r.LeftOut = append(r.LeftOut, LeftOut(left))
	}
	if answer.Path != nil {
		p.path(r, *answer.Path, answer.Searches[0].Doubts)
	}
	if goal.Planner == job.OneTrial {
		r.Reason, r.Newest = r.Trials[0].Reason, nil
	}
	if goal.Planner == job.OneTrial && goal.Explains {
		for _, f := range r.Trials[0].Findings {
			if f.Kind == finding.Change {
				r.Changes = append(r.Changes, explained(f, p.job.Scenario.Failure.Kind))
			}
		}
	}
	return r
}

func (p presenter) search(s search.Search) *Result {
	r := newResult(p.job, p.module, s.Axis, s.Held)
	r.Outcome, r.Reason = Outcome(s.Outcome), s.Why
	r.Releases = publicReleases(s.Candidates, s.Verdicts)
	if last := r.Releases[len(r.Releases)-1]; last.Verdict != "" {
		r.Newest = &last
	}
	r.Boundaries = p.boundaries(s, s.Boundaries)
	for _, t := range s.Trials {
		r.Trials = append(r.Trials, publicTrial(t))
	}
	if s.Extra != nil {
		r.ExtraTrials = []Trial{publicTrial(*s.Extra)}
	}
	for _, t := range s.Builds {
		r.ExtraTrials = append(r.ExtraTrials, publicTrial(t))
	}
	if s.Confidence > 0 && s.Outcome != search.Inconclusive {
		r.Flaky = &Flaky{s.Confidence, s.Rate}
	}
	if s.Failure != nil {
		r.Failure, r.Configuration = p.mainFailure(s), p.excerpt(s.Failure.Finding)
	}
	for _, g := range s.Others {
		r.OtherFailures = append(r.OtherFailures, publicFailure(g, scenario.Auto))
	}
	r.Culprits, r.Notes = p.culprits(s, r), p.notes(s)
	if p.job.Goal().Searches() {
		r.Advice, r.Repeat = p.whatToDo(r, s), p.repeat(r)
	}
	return r
}

// advice needs the result's subject, and what it held.
func (p presenter) advice(r *Result, given []explain.Advice) (all []Advice) {
	for _, a := range redact.All(p.mask, given) {
		if a.Next != nil {
			spec := p.sameSearch(r)
			spec.Scenario.Bad, spec.Versions = a.Next.Bad, a.Next.Versions
			a.Command = p.command(a.Next.Command, spec)
		}
		all = append(all, Advice{Text: a.Text, HCL: a.HCL, Command: a.Command, At: a.At, Renovate: a.Renovate, Dependabot: a.Dependabot})
	}
	return all
}

func (p presenter) notes(s search.Search) []string {
	notes := slices.Concat(p.job.Dropped, p.job.Notes, s.Notes)
	for _, t := range s.Trials {
		notes = append(notes, t.Observation.Limits...)
	}
	if s.Untried > 0 {
		notes = append(notes, fmt.Sprintf("%d releases among the untestable ones were not tried: `tfbisect sweep` tries them all", s.Untried))
	}
	return slices.Compact(slices.Sorted(slices.Values(redact.All(p.mask, notes))))
}

func (p presenter) boundaries(s search.Search, found []search.Boundary) []Boundary {
	all := []Boundary{}
	for _, b := range found {
		out := Boundary{
			Kind: Side(b.Kind), Before: b.Before, After: b.After, Untested: append([]release.Version{}, b.Untested...),
			ConfigurationChanged: explain.ConfigurationChanged(p.job, s, b), Calls: b.Calls,
		}
		if repository := p.job.Repositories[s.Axis.Lead()]; repository != "" && b.After != p.job.Local && !s.Axis.InFiles() {
			out.Compare = fmt.Sprintf("%s/compare/v%s...v%s", strings.TrimSuffix(p.mask.Text(repository), "/"), b.Before, b.After)
		}
		if b.Inside != nil {
			out.add(*b.Inside)
		}
		all = append(all, out)
	}
	return all
}

func (b *Boundary) add(inside search.Inside) {
	if inside.Compare != "" || inside.Tagless {
		b.Compare = inside.Compare
	}
	for _, note := range inside.Notes {
		b.Notes = append(b.Notes, ReleaseNote(note))
	}
	for _, c := range inside.Suspects {
		b.Suspects = append(b.Suspects, Suspect{Commit: c.ID, Title: c.Title, Link: c.Link})
	}
	for _, d := range inside.Dependencies {
		b.Dependencies = append(b.Dependencies, Dependency(d))
	}
	if c := inside.Commit; c != nil {
		b.Commit = &CommitBoundary{Before: c.Before, After: c.After.ID, Title: c.After.Title, Link: c.After.Link, Untested: append([]string{}, c.Untested...)}
	}
}

// mainFailure is the failure that a search's verdicts are about, with what its other trials say of it.
func (p presenter) mainFailure(s search.Search) *Failure {
	f := publicFailure(*s.Failure, p.job.Scenario.Failure.Kind)
	f.Explanation = append(f.Explanation, explain.Trials(p.job, s)...)
	if s.Outcome == search.AlwaysBad && p.job.Goal().Ends {
		f.Since, f.PointsTo = s.Candidates[slices.Index(s.Verdicts, judge.Bad)], Culprit(explain.AtFault(f.Evidence))
		f.Explanation = append(f.Explanation, explain.Everywhere(p.job, s)...)
	}
	return &f
}

func (p presenter) excerpt(f finding.Finding) string {
	if p.local == nil || !p.spec.Excerpt {
		return ""
	}
	var blocks []string
	if f.Address != "" {
		for _, at := range f.Addresses() {
			blocks = append(blocks, address.Block(at))
		}
	}
	return p.mask.Text(p.local.Box.Files().Excerpt(blocks, f.Source))
}

// explained is a failure with what its finding says by itself.
func explained(f finding.Finding, stated scenario.FailureKind) Failure {
	return Failure{Kind: explain.Kind(f, stated), Summary: f.Line(), Evidence: f, Explanation: explain.Finding(f)}
}

func publicFailure(g search.Group, stated scenario.FailureKind) Failure {
	f := explained(g.Finding, stated)
	f.Summary, f.Version, f.Versions, f.SetAside = g.Summary(), g.At, g.Versions, g.SetAside
	return f
}

func publicReleases(candidates []release.Version, verdicts []judge.Verdict) (all []Release) {
	for i, v := range candidates {
		all = append(all, Release{v, Verdict(verdicts[i])})
	}
	return all
}

func publicTrial(t search.Judged) Trial {
	obs := t.Observation
	return Trial{
		Number: t.Number, Version: t.Version, Verdict: Verdict(t.Verdict), Reason: t.Reason, Purpose: string(t.Purpose),
		Whole: len(t.Targets) == 0, Targets: plain(t.Targets), Plain: obs.Installed != nil,
		Findings: obs.Findings, Seconds: seconds(obs.Duration), Log: obs.Log, Dir: obs.Dir,
	}
}

func plain(addresses []trial.Address) (all []string) {
	for _, a := range addresses {
		all = append(all, string(a))
	}
	return all
}

func (p presenter) path(r *Result, path search.Path, doubts []search.Doubt) {
	r.Newest = nil
	for i, from := range path.From {
		r.Trials[i].From = from
	}
	for i, updates := range path.Updates {
		r.Hops = append(r.Hops, Hop{From: path.Versions[i], To: path.Versions[i+1], Updates: updates})
	}
	if len(path.Versions) == 0 {
		return
	}
	if path.Unsure != "" {
		r.Notes = append(r.Notes, "there may be a better way, since "+path.Unsure)
	}
	for _, doubt := range doubts {
		r.Advice = append(r.Advice, Advice{Text: p.mask.Text(explain.Doubt(p.job, doubt))})
		// Its hops were tried from another state, and are no way for this module to take.
		if doubt.Refused {
			r.Outcome, r.Reason = Inconclusive, fmt.Sprintf("the way from %s starts with %s, which fails against the module's present state", p.job.From, doubt.Version)
			r.Hops = nil
			return
		}
	}
	last := path.Versions[len(path.Versions)-1]
	if p.job.StateFrom != "" {
		r.NextHop = last
	}
	if last == p.job.To {
		r.UpgradePath = path.Versions
		return
	}
	r.Advice = append(r.Advice, Advice{Text: fmt.Sprintf("Upgrade to %s and apply, then ask again with --from %[1]s: only a plan was run, so the hops after it are not known.", last)})
}
