package search

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// Inside is what is known of the changes between the two releases of a boundary.
type Inside struct {
	trial.Changes
	// Commit is set once trials of builds have found it.
	Commit *Guilty `json:"commit,omitempty"`
}

// Guilty is the commit at which a failure starts or ends.
type Guilty struct {
	Before   string       `json:"before"`
	After    trial.Commit `json:"after"`
	Untested []string     `json:"untested,omitempty"`
}

// lookInside adds to a search's boundaries what the repository behind its axis says.
func (s *Session) lookInside(found *Search) error {
	if s.Upstream == nil || len(found.Boundaries) == 0 {
		return nil
	}
	for _, c := range found.Blamed() {
		for i := range c.Boundaries {
			b := &c.Boundaries[i]
			if b.After == s.Job.Local {
				continue
			}
			b.Inside = &Inside{Changes: s.Upstream.Changes(found.Axis, b.Before, b.After, c.Failure.Sample())}
			if b.Inside.Problem != "" {
				found.Notes = append(found.Notes, b.Inside.Problem)
			}
			if err := s.findCommit(found, *b, c.Failure.Sample()); err != nil {
				return err
			}
			// The search's own boundaries are copies of its culprits'.
			for j, own := range found.Boundaries {
				if own.Inside == nil && own.Before == b.Before && own.After == b.After {
					found.Boundaries[j].Inside = b.Inside
				}
			}
		}
	}
	return s.tryNotedFixes(found)
}

// maxNotedFixes is how many of the releases whose notes name a fix are tried or mentioned.
const maxNotedFixes = 3

// tryNotedFixes looks among the releases whose notes name a fix for the first that has it.
func (s *Session) tryNotedFixes(found *Search) error {
	regression, regressed := Regression(found.Boundaries)
	if !regressed || regression.Inside == nil || s.Job.Flaky || slices.ContainsFunc(found.Boundaries, func(b Boundary) bool { return b.Kind == job.Fix }) {
		return nil
	}
	for _, fix := range likelyFixes(*found, regression.Inside.Fixes) {
		i, request := slices.Index(found.Candidates, fix.Release), s.Job.Trial(found.At(fix.Release))
		if createsObjects := request.Creates() && s.Job.HasRealResources(); i < 0 || createsObjects && s.wholeTrial(request.Releases) == nil {
			why := "that would create real resources"
			if i < 0 {
				why = "it is no candidate"
			}
			if !fix.Unrelated {
				found.Notes = append(found.Notes, fmt.Sprintf("the notes of %s name a fix, which was not tried, since %s: %s", fix.Release, why, fix.Text))
			}
			continue
		}
		t, err := s.one(task{wish: newWish(request, "", trial.Fix, string(fix.Release))})
		if err != nil {
			return err
		}
		tried := judged(s.failureOf(*found), t, fix.Release)
		if !slices.ContainsFunc(found.Trials, func(j Judged) bool { return j.Number == tried.Number }) {
			found.Trials = append(found.Trials, tried)
		}
		found.Verdicts[i] = tried.Verdict
		if tried.Verdict == judge.Good {
			found.NotedFix = fix.Release
			return nil
		}
	}
	return nil
}

// likelyFixes picks one entry each for a few releases that are not known to be bad, the oldest first. An entry that
// seems to be about another failure only fills a spare place: notes may be misread, and a trial is proof.
func likelyFixes(found Search, all []trial.NotedFix) (picked []trial.NotedFix) {
	for _, unrelated := range []bool{false, true} {
		for _, fix := range all {
			i := slices.Index(found.Candidates, fix.Release)
			isBad := i >= 0 && found.Verdicts[i] == judge.Bad
			isPicked := slices.ContainsFunc(picked, func(other trial.NotedFix) bool { return other.Release == fix.Release })
			if fix.Unrelated == unrelated && !isBad && !isPicked && len(picked) < maxNotedFixes {
				picked = append(picked, fix)
			}
		}
	}
	slices.SortFunc(picked, func(a, b trial.NotedFix) int { return a.Release.Compare(b.Release) })
	return picked
}

// failureOf is a search's failure, fit to judge further trials by.
func (s *Session) failureOf(found Search) *judge.Failure {
	f := s.Job.Question().Like(found.Failure.Sample())
	if t := s.wholeTrial(found.At(found.Failure.At)); t != nil {
		f.Study(t)
	}
	return f
}

// commitSearch looks for the commit of one boundary. Each commit is a version, which the runner builds when it is tried.
type commitSearch struct {
	*Session
	found    *Search
	boundary Boundary
	sample   finding.Finding
}

func (s *Session) findCommit(found *Search, b Boundary, sample finding.Finding) error {
	if !s.Job.ToCommit || found.Axis.Kind != trial.Provider {
		return nil
	}
	c := commitSearch{s, found, b, sample}
	why, err := c.run()
	if why != "" {
		found.Notes = append(found.Notes, fmt.Sprintf("no commit is named between %s and %s, since %s", b.Before, b.After, why))
	}
	return err
}

// run sets the boundary's commit, or says why it cannot.
func (c commitSearch) run() (why string, _ error) {
	inside := c.boundary.Inside
	if why := c.obstacle(); why != "" {
		return why, nil
	}
	var all, telling []release.Version
	isSuspect := func(i int) bool {
		return i < len(inside.Commits) && slices.Contains(inside.Suspects, inside.Commits[i])
	}
	for i, commit := range inside.Commits {
		all = append(all, trial.Built(c.boundary.After, commit.ID))
		if i == 0 || i == len(inside.Commits)-1 || isSuspect(i) || isSuspect(i+1) {
			telling = append(telling, all[i])
		}
	}
	tags := []release.Version{trial.Built(c.boundary.After, inside.From), all[len(all)-1]}
	why = "the builds of their tags do not do as the releases do"
	var b Boundary
	for _, candidates := range [][]release.Version{tags, telling, all} {
		result, err := c.among(candidates)
		if err != nil {
			return "", err
		}
		if len(result.Boundaries) == 0 {
			return why + ": " + cmp.Or(result.Why, "all of them fail"), nil
		}
		b = result.Boundaries[0]
		why = "the commits that lead to the later one, from where it parts from the earlier, show no change"
	}
	at := slices.Index(all, b.After)
	inside.Commit = &Guilty{Before: inside.Commits[at-1].ID, After: inside.Commits[at]}
	for _, v := range b.Untested {
		inside.Commit.Untested = append(inside.Commit.Untested, trial.CommitOf(v))
	}
	return "", nil
}

func (c commitSearch) obstacle() string {
	overlays := func(v release.Version) string {
		return fmt.Sprint(trial.Overlays(c.Job.Scenario.Overlays, c.Job.Axis, c.found.At(v)))
	}
	switch {
	case len(c.boundary.Inside.Commits) < 2:
		return "the provider's repository gives no commits between them"
	case len(c.found.Axis.Lockstep()) > 0:
		return "several providers move in lockstep"
	case overlays(c.boundary.Before) != overlays(c.boundary.After):
		return "the two run with different overlays"
	}
	return ""
}

// among searches some builds, whose first and last stand for the boundary's two releases. It uses the trials of earlier stages.
func (c commitSearch) among(candidates []release.Version) (Search, error) {
	r := job.Range{Candidates: candidates, Cached: candidates, Good: candidates[0], Bad: candidates[len(candidates)-1], Find: c.boundary.Kind}
	if r.Find == job.Fix {
		r.Good, r.Bad = r.Bad, r.Good
	}
	q := c.Job.Question()
	q.Ignore = func(f finding.Finding) bool { return !q.Like(c.sample).Fits(f) }
	l := c.newLine(c.found.Axis, c.found.Held, r, q)
	l.sweep = false
	if err := c.drive(l, c.Job.Slots); err != nil {
		return Search{}, err
	}
	result := l.searches()[0]
	for _, t := range result.Trials {
		if !slices.ContainsFunc(c.found.Builds, func(j Judged) bool { return j.Number == t.Number }) {
			c.found.Builds = append(c.found.Builds, t)
		}
	}
	return result, nil
}
