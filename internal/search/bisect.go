package search

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// The directions away from the bad end.
const older, newer = -1, 1

func (a *assessment) sides() []int {
	return map[job.Side][]int{job.Regression: {older}, job.Fix: {newer}, job.Both: {older, newer}}[a.Find]
}

// badEnds lists the releases to take for the bad end, in turn.
func (a *assessment) badEnds() []int {
	if a.bad != none {
		return []int{a.bad}
	}
	ends := slices.DeleteFunc(a.indexes(a.BadDefaults), func(i int) bool {
		return i == a.good || a.good != none && a.Find == job.Regression && i < a.good
	})
	switch {
	case len(ends) > 0:
		return slices.Compact(ends)
	case a.good == a.newest():
		return []int{max(0, a.good-1)}
	}
	return []int{a.newest()}
}

func (a *assessment) bisect() conclusion {
	var kept conclusion
	ends := a.badEnds()
	for n, end := range ends {
		last := n == len(ends)-1
		c, untestable := a.from(end, last)
		// An end that was not given, and cannot be tested, gives way to its neighbour.
		for first := c; untestable && last && a.bad == none; {
			if end--; end < 0 || end == a.good {
				c = first
				break
			}
			c, untestable = a.from(end, last)
		}
		if !c.done && !last {
			a.explore(c.view, ends[n+1], trial.End)
		}
		if !c.done || c.found() {
			kept = c
			break
		}
		// What one end shows in every release is worth more than another end's showing nothing.
		if kept.outcome != AlwaysBad && (kept.outcome != Inconclusive || !kept.failing()) {
			kept = c
		}
	}
	if a.anySide && kept.outcome == AlwaysBad {
		kept = a.seekFix(kept)
	}
	if a.all && !a.flaky && kept.found() {
		a.attributeOthers(kept)
	}
	if a.TryNewest || a.Find != job.Regression {
		if kept.outcome != NotReproduced && kept.outcome != Inconclusive && !a.tryNewest(kept.view) {
			kept.done = false
		}
	}
	return kept
}

// tryNewest reports whether the newest release has its verdict. A good one is advised, and so must be tried whole,
// and often enough if the failure is flaky.
func (a *assessment) tryNewest(v view) bool {
	if t := v.tally(a.newest()); a.flaky && a.newest() != a.good && v.verdict(a.newest()) == judge.Good && t.good+t.untestable < maxSilent {
		a.want(v, a.newest(), trial.Newest)
		return false
	}
	return a.explore(v, a.newest(), trial.Newest) && (v.verdict(a.newest()) != judge.Good || a.triedWhole(v, a.newest()))
}

// seekFix goes on from a failure that no older release lacks. If a newer one does, the answer is the fix.
func (a *assessment) seekFix(c conclusion) conclusion {
	b := c.view.bracket(c.badEnd, newer)
	if b.good == none {
		c.done = a.explore(c.view, a.newest(), trial.Newest)
		return c
	}
	c.boundaries, c.outcome, c.why, c.untried = []boundary{b}, "", "", 0
	c.done = a.narrow(c.view, b)
	if c.done {
		c.outcome = outcomeOf(c.boundaries)
	}
	return c
}

// failing reports whether the bad end showed the failure.
func (c conclusion) failing() bool {
	return c.view.Failure != nil && c.view.verdict(c.badEnd) == judge.Bad
}

// maxSilent is how often a bad end may pass before a flaky failure is taken not to be there.
// One that shows 30% of the time stays hidden that long once in a thousand searches.
const maxSilent = 20

// witnesses are the trials of a release that the failure is learnt from. With ownTrouble, they show trouble that
// stayed with this release while a control worked.
func (l *line) witnesses(index int) (trials []*trial.Trial, ownTrouble bool) {
	for _, t := range l.byIndex[index] {
		whole := t.Focus == nil && (len(t.Request.Steps) == l.question.Steps || t.Observation.Stopped)
		if whole && !judge.Troubled(t) && (len(trials) == 0 || l.flaky && len(trials) < maxSilent) {
			trials = append(trials, t)
		}
	}
	if spoilt := l.blank().tally(index).streak(); len(trials) == 0 && spoilt.ownTrouble() {
		return []*trial.Trial{spoilt.last}, true
	}
	return trials, false
}

// from searches from one bad end. It also reports whether that end cannot be tested.
func (a *assessment) from(end int, last bool) (c conclusion, untestable bool) {
	blank := a.blank()
	c = conclusion{view: blank, badEnd: end}
	trials, ownTrouble := a.witnesses(end)
	if len(trials) == 0 {
		a.want(blank, end, trial.End)
	}
	if len(trials) == 0 {
		if a.good != none {
			a.explore(blank, a.good, trial.End)
		}
		a.speculate(blank, end)
		return c, false
	}
	var views []view
	for _, suspect := range a.suspects(trials, ownTrouble) {
		if v := a.under(suspect); v.verdict(end) == judge.Bad {
			views = append(views, v)
		}
	}
	// Without credentials the good end never runs to its end, and yet gets past an error that validation shows.
	passes := func(v view) bool {
		return v.In(trials[0]) != nil && v.In(trials[0]).Validating && v.verdict(a.good) == judge.Good
	}
	if a.good != none && !slices.ContainsFunc(views, passes) && !a.explore(blank, a.good, trial.End) {
		if len(views) > 0 && !views[0].Tentative {
			c.view = views[0]
		}
		a.speculate(c.view, end)
		return c, false
	}
	// The gravest failure for which some release is good. Among equals, a whole replacement, and then one that is
	// already known to have such a release.
	slices.SortStableFunc(views, func(x, y view) int {
		if x.Sample == nil || judge.Gravity(*x.Sample) != judge.Gravity(*y.Sample) {
			return 0
		}
		return cmp.Or(judge.WholeFirst(x.Failure, y.Failure), a.distanceToGood(x, end)-a.distanceToGood(y, end))
	})
	var chosen *conclusion
	for _, v := range views {
		next := a.pursue(v, end, last)
		if !next.done || next.found() {
			chosen = &next
			break
		}
		if mayBeNoFailure := v.Tentative && (next.outcome != Inconclusive || a.good == none); chosen == nil && !mayBeNoFailure {
			chosen = &next
		}
	}
	if chosen != nil {
		for _, other := range views {
			if other.Failure != chosen.view.Failure && !other.Tentative {
				chosen.passedOver = append(chosen.passedOver, other.Failure)
			}
		}
		return *chosen, false
	}
	return a.clean(c, trials)
}

// clean concludes from a bad end that shows no failure.
func (a *assessment) clean(c conclusion, trials []*trial.Trial) (_ conclusion, untestable bool) {
	version := a.Candidates[c.badEnd]
	// What is looked for may show at the good end, if the two were mixed up.
	if a.good != none && !a.question.ComparesOutput() {
		if others, _ := a.witnesses(a.good); len(others) > 0 {
			for _, suspect := range a.suspects(others, false) {
				if v := a.under(suspect); !v.Tentative && v.verdict(a.good) == judge.Bad && v.verdict(c.badEnd) == judge.Good && !trials[0].Observation.Stopped {
					c.view = v
					c.done, c.outcome = true, NotReproduced
					c.why = fmt.Sprintf("%s does not fail, but %s, given as good, does: are --good and --bad swapped?", version, a.Good)
					return c, false
				}
			}
		}
	}
	switch t := c.view.tally(c.badEnd); {
	case t.good == 0:
		c.done, c.outcome, untestable = true, Inconclusive, true
		c.why = fmt.Sprintf("the bad end, %s, cannot be tested: %s", version, c.view.Reason(trials[0]))
	case a.flaky && t.good+t.untestable < maxSilent:
		a.want(c.view, c.badEnd, trial.End)
	default:
		c.done, c.outcome, c.why = true, NotReproduced, fmt.Sprintf("%s does not fail", version)
		// Releases that were tried meanwhile may fail all the same, and must not pass for good.
		c.view, _, _ = a.sweepView()
	}
	return c, untestable
}

// speculate fills spare slots while the ends are being tried.
func (a *assessment) speculate(v view, end int) {
	// The good end is the control for other releases' trouble, so its own comes first.
	if a.good != none && v.tally(a.good).spoilt > 0 {
		return
	}
	for _, side := range a.sides() {
		if a.onSide(a.good, end, side) {
			a.split(v, a.good, end, trial.Narrow)
			continue
		}
		for _, rung := range a.ladder(end, side) {
			a.explore(v, rung, trial.End)
		}
	}
}

func (a *assessment) onSide(index, end, side int) bool { return index != none && (index-end)*side > 0 }

func (a *assessment) farEnd(side int) int { return max(0, side*a.newest()) }

// ladder lists where to look for a good end: the hints, then growing steps away from the bad end.
func (a *assessment) ladder(end, side int) []int {
	rungs := a.hints(end, side)
	far := a.farEnd(side)
	if side == newer && far != end {
		rungs = append(rungs, far)
	}
	for step := 1; far != end; step *= 2 {
		rungs = append(rungs, end+side*min(step, (far-end)*side))
		if step >= (far-end)*side {
			break
		}
	}
	return rungs
}

func (a *assessment) hints(end, side int) []int {
	return slices.DeleteFunc(a.indexes(a.GoodHints), func(i int) bool { return !a.onSide(i, end, side) })
}

func (a *assessment) distanceToGood(v view, end int) int {
	// A release that is good on a side not searched still shows that the failure is no old drift.
	best := 3 * len(a.Candidates)
	for _, side := range []int{older, newer} {
		if b := v.bracket(end, side); b.good != none && slices.Contains(a.sides(), side) {
			best = min(best, (b.good-end)*side)
		} else if b.good != none {
			best = min(best, 2*len(a.Candidates))
		}
	}
	return best
}

// pursue searches for the boundaries of one failure.
func (a *assessment) pursue(v view, end int, last bool) conclusion {
	c := conclusion{view: v, badEnd: end, done: true}
	if !a.steady(v) || !a.knowsNames(v, end) {
		c.done = false
		return c
	}
	if a.good != none {
		switch v.verdict(a.good) {
		case judge.Unknown:
			// Its only trial may be a focused one that does not count for this failure.
			a.want(v, a.good, trial.End)
			c.done = false
			return c
		case judge.Bad:
			c.done = a.triedWhole(v, a.good)
			c.outcome, c.why = AlwaysBad, fmt.Sprintf("%s, given as good, fails too", a.Good)
			return c
		case judge.Untestable:
			c.outcome, c.why = Inconclusive, fmt.Sprintf("the good end, %s, cannot be tested: %s", a.Good, v.lastReason(a.good))
			if v.stateTooNew(a.good) {
				c.why += olderState
			}
			return c
		}
	}
	for _, side := range a.sides() {
		b := v.bracket(end, side)
		switch {
		case a.flaky && !v.Tentative:
			a.weigh(&c, side)
		case b.good == none:
			a.seekGood(&c, b, side, last)
		default:
			c.boundaries = append(c.boundaries, b)
			c.done = a.narrow(v, b) && c.done
		}
	}
	switch {
	case !c.done:
		c.outcome = ""
	case len(c.boundaries) > 0:
		c.outcome, c.why, c.untried = outcomeOf(c.boundaries), "", 0
	case c.outcome == "":
		c.outcome = AlwaysBad
	}
	return c
}

const olderState = ". State names no provider version, and releases refuse one that a later release wrote: pass a state from before the upgrade with --state"

func outcomeOf(boundaries []boundary) Outcome {
	if slices.ContainsFunc(boundaries, func(b boundary) bool { return max(b.good, b.bad)-min(b.good, b.bad) > 1 }) {
		return Ambiguous
	}
	return Found
}

// maxBeyond is how many untestable releases past the last bad one are tried before the rest are taken for untestable too.
const maxBeyond = 12

// seekGood looks for a good release on one side, where b.bad is the farthest bad one so far.
func (a *assessment) seekGood(c *conclusion, b boundary, side int, last bool) {
	v, far := c.view, a.farEnd(side)
	rungs := a.ladder(c.badEnd, side)
	// What may be no failure at all is only worth a long look when nothing else can say what to expect.
	if hints := a.hints(c.badEnd, side); v.Tentative && (len(hints) > 0 || a.good != none || !last || v.Sample.Action == finding.Create) {
		rungs, far = hints, b.bad
	}
	climbed := true
	for _, rung := range rungs {
		climbed = a.explore(v, rung, trial.End) && climbed
	}
	if !climbed {
		a.keepOpen(c.badEnd, far)
		c.done = false
		return
	}
	// That no release is good is an answer too, which rests on the farthest bad one.
	if b.bad == far {
		c.done = a.triedWhole(v, b.bad) && c.done
		return
	}
	// The far end is untestable. Find where that begins, then make sure that it is not just a patch.
	wall, tried := far, 0
	for i := far; i != b.bad; i -= side {
		if v.verdict(i) == judge.Untestable {
			wall, tried = i, tried+1
		}
	}
	left := a.split(v, b.bad, wall, trial.Narrow)
	if left == 0 && tried < maxBeyond {
		left = a.split(v, wall, far, trial.Narrow)
	}
	if left > 0 || !a.triedWhole(v, b.bad) {
		c.done = false
		return
	}
	for i := wall; i != far; i += side {
		if v.verdict(i) == judge.Unknown {
			c.untried++
		}
	}
	if v.stateTooNew(wall) && side == older {
		c.outcome = Inconclusive
		c.why = fmt.Sprintf("%s fails, and %s cannot read the state%s", a.Candidates[b.bad], a.Candidates[wall], olderState)
	}
}
