package search

import (
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// assessment is one pass over a line's trials: the trials that they call for, and the answer so far.
type assessment struct {
	*line
	*round
	// open lists the ranges of candidates, ends included, whose trials still matter.
	open [][2]int
	// stop is set, to the reason, when the search cannot go on.
	stop string
	// resumable is set when that reason lies outside the releases, and what was learnt so far still holds.
	resumable bool
	// advice follows the reason, if the search as a whole stops for it.
	advice string
	conclusion
	// others are the further failures that have, or are about to get, a boundary of their own.
	others []conclusion
	// unsettled says why some failures have none.
	unsettled []string
}

// conclusion is an answer for one failure. It is final only when done is set.
type conclusion struct {
	done       bool
	outcome    Outcome
	why        string
	view       view
	badEnd     int
	boundaries []boundary
	// passedOver are the suspects that were not taken.
	passedOver []*judge.Failure
	// untried counts the candidates that an always_bad does not cover.
	untried          int
	confidence, rate float64
}

func (c conclusion) found() bool { return c.outcome == Found || c.outcome == Ambiguous }

func (l *line) assess(r *round) *assessment {
	l.catchUp()
	a := &assessment{line: l, round: r}
	if l.sweep {
		a.conclusion = a.sweepAll()
	} else {
		a.seekFocus()
		a.conclusion = a.bisect()
	}
	if !a.done && a.stop == "" {
		a.stop = l.halt
		a.resumable = a.stop != ""
	}
	if a.stop != "" {
		a.wishes, a.open, a.others = nil, nil, nil
		a.done, a.outcome, a.why, a.boundaries = true, Inconclusive, a.stop+a.advice, nil
	}
	return a
}

func (a *assessment) matters(index int) bool {
	return slices.ContainsFunc(a.open, func(span [2]int) bool { return span[0] <= index && index <= span[1] })
}

func (a *assessment) keepOpen(i, j int) { a.open = append(a.open, [2]int{min(i, j), max(i, j)}) }

func (a *assessment) underWay(index int) bool {
	return a.busy(a.keys[index]) || a.focus != nil && a.busy(a.focusedKey(index))
}

// mendFirst is the advice for a search that can go on later.
const mendFirst = ". Mend that first"

// want asks for one more trial of a release, unless one is under way.
func (a *assessment) want(v view, index int, purpose trial.Purpose) {
	a.keepOpen(index, index)
	steps := a.question.Steps
	if purpose == trial.Narrow {
		steps = max(v.Steps(), v.minSteps)
	}
	if !a.wantFocused(v, index, steps, purpose) {
		a.wantWhole(v, index, steps, purpose)
	}
}

// wantWhole stops the search if trouble does not pass.
func (a *assessment) wantWhole(v view, index, steps int, purpose trial.Purpose) {
	a.keepOpen(index, index)
	spoilt := v.tally(index).streak()
	var c *control
	if spoilt.length >= maxSpoilt {
		c = a.controlFor(v, index)
	}
	stuck := a.attempt(a.wish(index, steps, purpose), spoilt, c)
	if stuck == noImpasse || a.scout(v, index) {
		return
	}
	a.stop = fmt.Sprintf("%s failed %d times in a row (%s)", a.Candidates[index], maxSpoilt, v.Reason(spoilt.last))
	a.resumable, a.advice = true, mendFirst
	if stuck == noControl {
		a.advice += ". If this error is itself the regression, pass --good with a release that works"
	} else if index == a.good {
		a.stop += fmt.Sprintf(", and %s now fails too", c.label)
	} else {
		a.stop += fmt.Sprintf(", and the good end, %s, now fails too", c.label)
	}
}

// scout looks for a release that works, to be the control for one that keeps meeting trouble. It reports false once it
// has tried its few, or if a release was given as good or has been good: then it is the world that has changed. With
// several slots these releases have been tried anyway, and no answer may depend on that.
func (a *assessment) scout(v view, spoilt int) (looking bool) {
	if control := a.shouldWork(v, spoilt); control != none && (control == a.good || v.verdict(control) == judge.Good) {
		return false
	}
	end := a.badEnds()[0]
	for _, rung := range slices.Concat(a.ladder(end, older), a.ladder(end, newer)) {
		if rung != spoilt && v.tally(rung).last == nil {
			looking = true
			a.keepOpen(rung, rung)
			a.attempt(a.wish(rung, a.question.Steps, trial.Control), streak{}, nil)
		}
	}
	return looking
}

func (a *assessment) controlFor(v view, spoilt int) *control {
	index := a.shouldWork(v, spoilt)
	works := func(t *trial.Trial) bool { return v.Verdict(t) == judge.Good }
	// No release may do better than the good end. A bad end that meets no trouble then shows that the world is as it was.
	if end := a.badEnds()[0]; index == none && spoilt == a.good && slices.ContainsFunc(a.byIndex[end], untroubled) {
		index, works = end, untroubled
	}
	if index == none {
		return nil
	}
	a.keepOpen(index, index)
	return &control{a.wish(index, a.question.Steps, trial.Control), works}
}

func untroubled(t *trial.Trial) bool { return !judge.Troubled(t) }

// shouldWork is a release that should be good: the good end, one that was, or one that is thought to be.
func (a *assessment) shouldWork(v view, except int) int {
	if a.good != none && a.good != except {
		return a.good
	}
	for _, t := range a.trials {
		if i := a.at[t]; i != except && v.verdict(i) == judge.Good {
			return i
		}
	}
	for _, i := range a.indexes(a.GoodHints) {
		if i != except && v.verdict(i) == judge.Unknown {
			return i
		}
	}
	return none
}

// explore reports whether a release has a verdict, and asks for one if not.
func (a *assessment) explore(v view, index int, purpose trial.Purpose) bool {
	if v.verdict(index) != judge.Unknown {
		return true
	}
	a.want(v, index, purpose)
	return false
}

// maxUnexplained is how many untestable trials in a row, for no reason that is plainly their releases' own, raise the
// suspicion that the world has changed.
const maxUnexplained = 3

// steady checks that repeated trials agree, and that the world is as it was. If not, or not yet known, it returns false.
func (a *assessment) steady(v view) bool {
	for _, tried := range a.trials {
		t := v.tally(a.at[tried])
		switch {
		case tried != t.last:
		case t.good+t.bad > 0 && (t.lapses >= 2 || t.streak().ownTrouble()):
			a.resumable, a.advice = true, mendFirst
			a.stop = fmt.Sprintf("%s could be tested earlier and no longer can (%s): something has changed", a.version(tried), v.Reason(tried))
			return false
		case t.good > 0 && t.bad > 0 && !a.flaky:
			a.disagree(v, tried)
			return false
		}
	}
	counted := slices.DeleteFunc(slices.Clone(a.trials), func(t *trial.Trial) bool { return t.Focus != nil && v.Verdict(t) == judge.Unknown })
	recent := counted[max(0, len(counted)-maxUnexplained):]
	explained := func(t *trial.Trial) bool { return v.Verdict(t) != judge.Untestable || judge.OwnFault(t.Observation) }
	if len(recent) < maxUnexplained || slices.ContainsFunc(recent, explained) {
		return true
	}
	if control := a.shouldWork(v, none); control != none && v.verdict(control) == judge.Good {
		a.want(v, control, trial.Control)
		return false
	}
	return true
}

// disagree withdraws the answer, after asking the good end whether it is the world that changed.
func (a *assessment) disagree(v view, last *trial.Trial) {
	t := v.tally(a.at[last])
	what := fmt.Sprintf("repeated trials disagree: %s was good %d and bad %d times", a.version(last), t.good, t.bad)
	const flaky = "If the failure is flaky, search with --flaky"
	control := a.shouldWork(v, a.at[last])
	if control == none || v.tally(control).good == 0 || v.Verdict(last) == judge.Good {
		a.stop = what + ". " + flaky + ". Otherwise something changed during the search"
		return
	}
	switch check := a.table.Since(a.keys[control], last); {
	case check == nil:
		a.want(v, control, trial.Control)
	case v.Verdict(check) == judge.Good:
		a.stop = fmt.Sprintf("%s, while %s stays good. %s", what, a.version(check), flaky)
	default:
		a.stop = fmt.Sprintf("%s, and %s, which was good, now fails too (%s): the world has changed, by drift or someone's apply. "+
			"Search again once it is settled", what, a.version(check), v.Reason(check))
	}
}

// confirmed reports whether both releases at a boundary have shown their verdict twice, and the failure is steady. The
// second trials go through every step, in case the failure has only moved to a later one.
func (a *assessment) confirmed(v view, b boundary) bool {
	done := true
	for _, index := range []int{b.bad, b.good} {
		if !a.triedWhole(v, index) {
			done = false
		} else if !v.tally(index).confirmed() {
			a.want(v, index, trial.Confirm)
			done = false
		}
	}
	return a.failsSteadily(v, b.bad) && done
}

// narrow reports whether a boundary is as narrow as it can get, and confirmed. If not it asks for what that takes.
func (a *assessment) narrow(v view, b boundary) bool {
	if !a.tryGuesses(v, b) {
		return false
	}
	left := a.split(v, b.good, b.bad, trial.Narrow)
	// Beside the last candidate a slot is spare, and the bad side most likely stays where it is.
	if left == 1 && a.room() > 0 {
		a.failsSteadily(v, b.bad)
	}
	return left == 0 && (a.guessed(v, b) || a.confirmed(v, b))
}
