package search

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// plainTask asks for the plain trial of the present, or of what init -upgrade gives. It reports false if there is none.
func (c *comparer) plainTask(upgrade bool) (task, bool) {
	request, possible := c.Job.Plain(upgrade)
	if !possible {
		return task{}, false
	}
	label := "after init"
	if request.Plain.Upgrade {
		label = "after init -upgrade"
	}
	return task{wish: newWish(request, request.Plain.Variant(), trial.Verify, label)}, true
}

// plainInPlaceOf asks for the plain trial that a clean check would end with, if it may save the trial of a selection.
// Most checks are clean, and a plan of real state is slow.
func (c *comparer) plainInPlaceOf(at trial.Selection) (task, bool) {
	j := c.Job
	plain, possible := c.plainTask(j.Goal().Upgrade)
	plain.tries, plain.standsIn = 1, true
	return plain, possible && j.Goal().Routine && j.PlainDoesAll() && !j.Flaky && plain.request.Releases.String() == at.String()
}

// canStandIn reports whether a plain trial may answer for its selection. One that stops may not, since the cause may be
// one that no search can meet.
func (s *Session) canStandIn(t *trial.Trial) bool {
	return !t.Observation.Stopped && s.otherRelease(t) == ""
}

// clears reports whether the answer so far is that no release makes the module fail.
func (c *comparer) clears() bool {
	goal := c.Job.Goal()
	switch {
	case c.halted() || c.Job.Unmoved():
		return false
	case goal.Ends && c.without != nil:
		return len(c.found) == 0 && c.without.Outcome == NotReproduced
	case goal.Ends:
		return len(c.found) == 0 && c.Unknown == "" && c.Now.Outcome == NotReproduced
	case goal.Upgrade:
		return len(c.found) == 0 && c.Unknown == "" && !c.Broken
	}
	failedBefore := c.now.Observation.Stopped && len(c.found) == 0 && c.Unknown == ""
	return !failedBefore && !slices.ContainsFunc(c.found, func(s Search) bool { return !s.Axis.Own() })
}

// earnAllClear withdraws an answer that clears every release, unless the user's own run would bear it out.
func (c *comparer) earnAllClear() (err error) {
	if !c.clears() {
		return nil
	}
	j, goal := c.Job, c.Job.Goal()
	c.Unproven = c.unlikeOwnRun()
	if c.Unproven == "" && j.NamesNoSubject() {
		c.Unproven, err = c.tryPlainly(false)
	}
	hasNewer := len(j.Moves) > 0 || len(j.Range.BadDefaults) > 1
	if err == nil && c.Unproven == "" && goal.Upgrade && (!goal.Past || j.NamesNoSubject() && hasNewer) {
		c.Unproven, err = c.tryPlainly(true)
	}
	if c.Unproven == "" {
		return err
	}
	c.Working = nil
	for i := range c.Moves {
		c.Moves[i].Cleared = false
	}
	if c.without != nil {
		c.without.Outcome, c.without.Why = Inconclusive, c.Unproven
	}
	return nil
}

// unlikeOwnRun says what the trials of the user's present files and core all lack of the user's own run. It may be empty.
func (s *Session) unlikeOwnRun() (why string) {
	j := s.Job
	for _, t := range s.Table.Rows {
		at, obs := t.Request.Releases, t.Observation
		present := at.Commit == j.Base.Commit && (at.Core == j.Base.Core || j.Scenario.SearchCore)
		if !present || !t.Whole() {
			continue
		}
		if obs.Unlike == "" && !obs.Stopped {
			return ""
		}
		why = cmp.Or(why, obs.Unlike)
	}
	return why
}

// tryPlainly says what a plain trial shows that the searched trials did not. It is empty if there is nothing.
func (c *comparer) tryPlainly(upgrade bool) (string, error) {
	plain, possible := c.plainTask(upgrade)
	if !possible {
		return "", nil
	}
	at := plain.request.Releases
	searched := c.wholeTrial(at)
	// The searched trials have then had the repeats that rule out chance.
	if c.Job.Flaky || searched != nil && searched.Observation.Stopped {
		plain.tries = maxSpoilt
	}
	t, err := c.one(plain)
	if err != nil || t == searched {
		return "", err
	}
	tried, shown := c.judgePlain(t, searched)
	c.Tried = append(c.Tried, TriedSet{at, tried})
	switch other := c.otherRelease(t); {
	case other != "":
		return fmt.Sprintf("%s the module has %s", plain.label, other), nil
	case shown != "":
		return fmt.Sprintf("%s the module fails in a way that the other trials did not show: %s", plain.label, shown), nil
	case tried.Verdict == judge.Untestable:
		return fmt.Sprintf("the module cannot be tested %s: %s", plain.label, tried.Reason), nil
	}
	return "", nil
}

// judgePlain holds a plain trial against the searched one of its selection, which may be nil. Shown is the failure that
// only the plain one has.
func (c *comparer) judgePlain(t, searched *trial.Trial) (tried Judged, shown string) {
	q := c.Job.Question()
	q.Steps = len(t.Request.Steps)
	tried = judged(q.Nothing(), t, "")
	blocker, blocked := t.Observation.Blocker()
	switch {
	case judge.Troubled(t):
	case blocked:
		tried.Verdict, tried.Reason = judge.Bad, blocker.Line()
		if searched == nil || !searched.Shows(blocker) {
			shown = blocker.Headline() + ": " + blocker.Text()
		}
	// After other steps, the searched trial has planned other changes.
	case searched != nil && c.Job.PlainDoesAll():
		if verdict, failure := q.Compare(searched, t, false); verdict == judge.Bad {
			tried = judged(failure, t, "")
			shown = tried.Reason
		}
	}
	return tried, shown
}

// otherRelease names a release that a plain trial's init chose in place of its selection's. It is empty if there is none.
func (s *Session) otherRelease(t *trial.Trial) string {
	installed, at := t.Observation.Installed, t.Request.Releases
	if installed == nil {
		return ""
	}
	var axes []trial.Axis
	for _, p := range at.Sorted() {
		axes = append(axes, trial.AxisOf(p))
	}
	for _, call := range s.Job.Inventory.Calls {
		// A selection has a branch by its commit, and a remote module has the say on what it calls.
		chosen := installed.Modules[call.Address]
		if version, _ := release.ParseVersion(string(chosen)); version == chosen && !call.Nested {
			axes = append(axes, trial.ModuleAxis(call.Address))
		}
	}
	for _, a := range axes {
		tried := a.Point(at)
		if other := s.installedInPlaceOf(t, a, tried); other != "" && tried != "" {
			return fmt.Sprintf("%s, where the other trials had %s", other, tried)
		}
	}
	return ""
}

// installedInPlaceOf names what a plain trial's init chose on an axis. It is empty if that is the wanted point, or is not known.
func (s *Session) installedInPlaceOf(t *trial.Trial, a trial.Axis, wanted release.Version) string {
	got := a.Point(*cmp.Or(t.Observation.Installed, &trial.Selection{}))
	if got == "" || got == wanted {
		return ""
	}
	return s.Job.Label(a, got)
}
