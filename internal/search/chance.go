package search

import (
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// A pass says little if the failure shows only some of the time. Repeating the pass is a slow way to find that out: a
// failure that shows in 30% of trials gives itself away in 3 of 10 repeats of a pass, but in 7 of 10 repeats of a
// failure. So the good side of a boundary earns its verdict by the bad releases' failing every time.
const (
	// steadyInOne is how often the bad side of a boundary must fail, unless the line has steadyInAll failures.
	steadyInOne = 4
	steadyInAll = 6
	// passesAfterError is how many passes it takes for one error to have been chance.
	passesAfterError = 8
)

// failures counts the trials that showed the failure, in any release.
func (v view) failures() (n int) {
	for i := range v.Candidates {
		n += v.tally(i).bad
	}
	return n
}

// failuresOwed is how many more times the bad side of a boundary must fail before the failure counts as steady.
func (v view) failuresOwed(bad int) int {
	return max(0, min(steadyInOne-v.tally(bad).bad, steadyInAll-v.failures()))
}

// failsSteadily reports whether the bad side of a boundary has failed often enough. If not, it asks for all the trials
// that are missing.
func (a *assessment) failsSteadily(v view, bad int) bool {
	owed := v.failuresOwed(bad)
	if owed > 0 {
		a.repeat(v, bad, owed)
	}
	return owed == 0
}

// repeat keeps n trials of a bad release under way, focused where that is possible.
func (a *assessment) repeat(v view, bad, n int) {
	if v.trust == unproven || v.tally(bad).spoilt > 0 {
		a.want(v, bad, trial.Confirm)
		return
	}
	a.keepOpen(bad, bad)
	again := a.wish(bad, a.question.Steps, trial.Confirm)
	saidNothing := func(t *trial.Trial) bool { return t.Focus != nil && v.Verdict(t) == judge.Unknown }
	if v.trust == trusted && !slices.ContainsFunc(v.byIndex[bad], saidNothing) {
		n -= a.running(again.key)
		again = v.focusedWish(bad, a.question.Steps, trial.Confirm)
	}
	a.fill(again, n)
}

// knowsNames reports false, and repeats the bad end, while some release's error may be the failure under another name.
// Only a second trial of one release can show that the word in which they differ changes from trial to trial.
func (a *assessment) knowsNames(v view, end int) bool {
	if t := v.tally(end); t.good+t.bad+t.untestable > 1 || !slices.ContainsFunc(a.trials, v.DiffersInOneWord) {
		return true
	}
	a.want(v, end, trial.Confirm)
	return false
}

// weighRepeats picks, of the unspoilt trials of one selection, the one that speaks for it. It also says how many more
// trials it takes to rule out chance.
func (s *Session) weighRepeats(trials []*trial.Trial) (chosen *trial.Trial, owed int) {
	switch {
	case len(trials) == 0:
		return nil, 1
	case s.Job.Flaky:
		return s.firstToFail(trials)
	// Elsewhere somebody has seen the failure already.
	case s.Job.Goal().Routine:
		return s.withoutOddError(trials)
	}
	return trials[0], 0
}

// firstToFail is for a failure that is said to be flaky. A change that every trial plans may be drift, and settles nothing.
func (s *Session) firstToFail(trials []*trial.Trial) (chosen *trial.Trial, owed int) {
	for _, t := range trials {
		if _, failed := errorIn(t); failed || t.Observation.Stopped {
			return t, 0
		}
	}
	worse := func(t, than *trial.Trial) bool {
		verdict, _ := s.Job.Question().Compare(than, t, false)
		return verdict == judge.Bad
	}
	first := trials[0]
	for _, later := range trials[1:] {
		switch {
		case worse(later, first):
			return later, 0
		case worse(first, later):
			return first, 0
		}
	}
	return first, max(0, maxSilent-len(trials))
}

// withoutOddError believes an error once it has shown in two trials, one after the other. Two that ran at the same
// time may have met the same mishap. One that another root or night has confirmed is believed at once.
func (s *Session) withoutOddError(trials []*trial.Trial) (chosen *trial.Trial, owed int) {
	first, repeats := trials[0], trials[1:]
	odd, failed := errorIn(first)
	showsIt := func(t *trial.Trial) bool { return t.Shows(odd) }
	if !failed || s.confirmedElsewhere(first, odd) || slices.ContainsFunc(s.Table.Rows[:first.After], showsIt) || slices.ContainsFunc(repeats, showsIt) {
		return first, 0
	}
	for _, t := range repeats {
		if _, failed := errorIn(t); failed {
			return t, 0
		}
		if t.Observation.Stopped {
			return first, 0
		}
	}
	switch {
	case len(repeats) == 0:
		return first, 1
	case len(repeats) < passesAfterError:
		return first, passesAfterError - len(repeats)
	}
	return repeats[0], 0
}

// errorIn finds the crash or the error that stopped a trial, or its command if that failed.
func errorIn(t *trial.Trial) (finding.Finding, bool) {
	for _, f := range t.BesideChanges() {
		if f.Kind == finding.Exec && f.Status != 0 {
			return *f, true
		}
	}
	return t.Observation.Blocker()
}

// wasChance reports whether a trial has an error that its repeats have overruled.
func (s *Session) wasChance(t *trial.Trial) bool {
	if _, failed := errorIn(t); !failed || judge.Troubled(t) {
		return false
	}
	chosen, _ := s.outcome(wish{request: t.Request, key: t.Key()})
	return chosen != nil && chosen.Row > t.Row
}

// chanceNotes tells of the errors that the answer leaves out.
func (s *Session) chanceNotes() (notes []string) {
	for _, t := range s.Table.Rows {
		if odd, _ := errorIn(t); s.wasChance(t) {
			notes = append(notes, fmt.Sprintf("one trial failed in a way that its repeats did not, which is taken for chance: %s", odd.Line()))
		}
	}
	return notes
}
