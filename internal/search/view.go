package search

import (
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// view is a line's trials as one failure judges them.
type view struct {
	*line
	*judge.Failure
	// minSteps is how many steps a trial runs even if this failure shows sooner.
	minSteps int
	trust    trust
	// inStream is set when focused trials need not read the attributes of changes.
	inStream bool
	// tallies holds those worked out so far.
	tallies map[int]tally
}

func (l *line) under(f *judge.Failure) view {
	f.Study(l.trials...)
	f.TakeForGood(l.goodEndTrials())
	v := view{line: l, Failure: f, inStream: l.showsInStream(f), tallies: map[int]tally{}}
	v.trust = v.trustInFocus()
	// A release above a floor may have a failure of its own at any step.
	if l.toFloor {
		v.minSteps = l.question.Steps
	}
	return v
}

// goodEndTrials are the whole trials of the good end, unless they have met trouble that may yet pass.
func (l *line) goodEndTrials() []*trial.Trial {
	if l.good == none {
		return nil
	}
	whole := slices.DeleteFunc(slices.Clone(l.byIndex[l.good]), func(t *trial.Trial) bool { return t.Focus != nil })
	if len(whole) > maxSpoilt {
		return whole
	}
	return slices.DeleteFunc(whole, judge.Troubled)
}

// tally sums up one release's trials.
type tally struct {
	good, bad, untestable int
	// spoilt and lapses count the spoilt and the untestable trials since the last one that was good or bad.
	spoilt, lapses int
	last           *trial.Trial
}

func (t tally) streak() streak { return streak{t.spoilt, t.last} }

// confirmed reports whether the release has shown its verdict twice.
func (t tally) confirmed() bool { return t.good+t.bad >= 2 }

func (v view) tally(index int) (t tally) {
	if len(v.byIndex[index]) == 0 {
		return t
	}
	if known, ok := v.tallies[index]; ok {
		return known
	}
	for _, tried := range v.byIndex[index] {
		switch v.Verdict(tried) {
		case judge.Good:
			t.good, t.spoilt, t.lapses = t.good+1, 0, 0
		case judge.Bad:
			t.bad, t.spoilt, t.lapses = t.bad+1, 0, 0
		case judge.Untestable:
			t.untestable, t.lapses = t.untestable+1, t.lapses+1
		case judge.Spoilt:
			t.spoilt++
		case judge.Unknown:
			continue
		}
		t.last = tried
	}
	v.tallies[index] = t
	return t
}

// verdict is what all of a release's trials say.
func (v view) verdict(index int) judge.Verdict {
	switch t := v.tally(index); {
	case t.bad > 0:
		return judge.Bad
	case t.good > 0:
		return judge.Good
	case t.untestable > 0 || t.streak().ownTrouble():
		return judge.Untestable
	}
	return judge.Unknown
}

// lastReason says why a release's last trial has its verdict.
func (v view) lastReason(index int) string { return v.Reason(v.tally(index).last) }

// stateTooNew reports whether a release's last trial could not read the state.
func (v view) stateTooNew(index int) bool {
	_, tooNew := v.tally(index).last.Observation.WithClass(finding.StateTooNew)
	return tooNew
}

// boundary has the indexes of a good and a bad release with no other verdict between them.
type boundary struct{ good, bad int }

// bracket finds the good release nearest the bad end on one side, and the bad one nearest to that.
// Without a good one, bad is the farthest.
func (v view) bracket(end, side int) boundary {
	b := boundary{good: none, bad: end}
	for i := end + side; i >= 0 && i < len(v.Candidates) && b.good == none; i += side {
		switch v.verdict(i) {
		case judge.Good:
			b.good = i
		case judge.Bad:
			b.bad = i
		}
	}
	return b
}

// changes lists every place at which the verdict changes, in order.
func (v view) changes() (all []boundary) {
	previous := none
	for i := range v.Candidates {
		verdict := v.verdict(i)
		switch {
		case verdict != judge.Good && verdict != judge.Bad:
			continue
		case previous == none || v.verdict(previous) == verdict:
		case verdict == judge.Good:
			all = append(all, boundary{good: i, bad: previous})
		default:
			all = append(all, boundary{good: previous, bad: i})
		}
		previous = i
	}
	return all
}
