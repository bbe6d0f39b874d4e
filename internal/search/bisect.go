package search

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/finding"
)

// The directions away from the bad end.
const older, newer = -1, 1

func (a *assessment) sides() []int {
	return map[Find][]int{Regression: {older}, Fix: {newer}, Both: {older, newer}}[a.cfg.Find]
}

func (a *assessment) newest() int { return len(a.cfg.Candidates) - 1 }

// badEnds lists the releases to take for the bad end, in turn.
func (a *assessment) badEnds() []int {
	if a.bad != none {
		return []int{a.bad}
	}
	ends := slices.DeleteFunc(a.indexes(a.cfg.BadDefaults...), func(i int) bool {
		return i == a.good || a.good != none && a.cfg.Find == Regression && i < a.good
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
			a.explore(c.view, ends[n+1], End)
		}
		// What one end shows in every release is worth more than another end's showing nothing.
		if !c.done || c.outcome == Found || c.outcome == Ambiguous || kept.outcome != AlwaysBad && (kept.outcome != Inconclusive || !kept.failing()) {
			kept = c
		}
		if !c.done || c.outcome == Found || c.outcome == Ambiguous {
			break
		}
	}
	if a.cfg.TryNewest || a.cfg.Find != Regression {
		if kept.outcome != NotReproduced && kept.outcome != Inconclusive && !a.explore(kept.view, a.newest(), Newest) {
			kept.done = false
		}
	}
	return kept
}

// failing reports whether the bad end showed the failure.
func (c conclusion) failing() bool { return c.view.criterion != nil && c.view.verdict(c.badEnd) == Bad }

// explore reports whether a release has a verdict, and asks for one if not.
func (a *assessment) explore(v view, index int, purpose Purpose) bool {
	if v.verdict(index) != unknown {
		return true
	}
	a.want(v, index, purpose)
	return false
}

// maxSilent is how often a bad end may pass before a flaky failure is taken not to be there.
// One that shows 30% of the time stays hidden that long once in a thousand searches.
const maxSilent = 20

// witnesses are the runs of the bad end that the failure is learnt from. With environment, they show trouble that
// stayed with this release while the good end worked.
func (a *assessment) witnesses(end int) (runs []*run, environment bool) {
	for _, r := range a.byIndex[end] {
		if !Troubled(r.obs) && (r.Steps == a.cfg.Steps || r.obs.Stopped) && (len(runs) == 0 || a.cfg.Flaky && len(runs) < maxSilent) {
			runs = append(runs, r)
		}
	}
	if t := a.under(a.nothing()).tally(end); len(runs) == 0 && t.voids > maxVoids {
		return []*run{t.last}, true
	}
	return runs, false
}

// from searches from one bad end. It also reports whether that end cannot be tested.
func (a *assessment) from(end int, last bool) (c conclusion, untestable bool) {
	blank := a.under(a.nothing())
	c = conclusion{view: blank, badEnd: end}
	runs, environment := a.witnesses(end)
	if len(runs) == 0 {
		a.want(blank, end, End)
	}
	endsKnown := (a.good == none || a.explore(blank, a.good, End)) && len(runs) > 0
	if len(runs) == 0 {
		a.speculate(blank, end)
		return c, false
	}
	var views []view
	for _, suspect := range a.suspects(runs, environment) {
		if v := a.under(suspect); v.verdict(end) == Bad {
			views = append(views, v)
		}
	}
	if !endsKnown {
		if len(views) > 0 && !views[0].tentative {
			c.view = views[0]
		}
		a.speculate(c.view, end)
		return c, false
	}
	// The gravest failure for which some release is good. Among equals, a whole replacement, and then one that is
	// already known to have such a release.
	slices.SortStableFunc(views, func(x, y view) int {
		if x.sample == nil || gravity(*x.sample) != gravity(*y.sample) {
			return 0
		}
		parts := func(v view) int { return min(max(len(v.sample.Attributes), 1), 2) }
		return cmp.Or(parts(y)-parts(x), a.distanceToGood(x, end)-a.distanceToGood(y, end))
	})
	var fallback *conclusion
	for _, v := range views {
		next := a.pursue(v, end, last)
		for _, other := range views {
			if other.criterion != v.criterion && !other.tentative {
				next.passedOver = append(next.passedOver, other.criterion)
			}
		}
		switch {
		case !next.done || next.outcome == Found || next.outcome == Ambiguous:
			return next, false
		case v.tentative && (next.outcome != Inconclusive || a.good == none):
		case fallback == nil:
			fallback = &next
		}
	}
	if fallback != nil {
		return *fallback, false
	}
	return a.clean(c, runs)
}

// clean concludes from a bad end that shows no failure.
func (a *assessment) clean(c conclusion, runs []*run) (_ conclusion, untestable bool) {
	version := a.cfg.Candidates[c.badEnd]
	// What is looked for may show at the good end, if the two were mixed up.
	if a.good != none && !a.comparesOutput() {
		if others, _ := a.witnesses(a.good); len(others) > 0 {
			for _, suspect := range a.suspects(others, false) {
				if v := a.under(suspect); !v.tentative && v.verdict(a.good) == Bad && v.verdict(c.badEnd) == Good && !runs[0].obs.Stopped {
					c.view = v
					c.done, c.outcome = true, NotReproduced
					c.why = fmt.Sprintf("%s does not fail, but %s, given as good, does: are --good and --bad swapped?", version, a.cfg.Good)
					return c, false
				}
			}
		}
	}
	switch t := c.view.tally(c.badEnd); {
	case t.good == 0:
		c.done, c.outcome, untestable = true, Inconclusive, true
		c.why = fmt.Sprintf("the bad end, %s, cannot be tested: %s", version, c.view.reason(runs[0], false))
	case a.cfg.Flaky && t.good+t.untestable < maxSilent:
		a.want(c.view, c.badEnd, End)
	default:
		c.done, c.outcome, c.why = true, NotReproduced, fmt.Sprintf("%s does not fail", version)
		// Releases that were tried meanwhile may fail all the same, and must not pass for good.
		c.view, _ = a.sweepView()
	}
	return c, untestable
}

// speculate fills spare slots while the ends are being tried.
func (a *assessment) speculate(v view, end int) {
	for _, side := range a.sides() {
		if a.onSide(a.good, end, side) {
			a.split(v, a.good, end, Narrow)
			continue
		}
		for _, rung := range a.ladder(end, side) {
			a.explore(v, rung, End)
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
		if rungs = append(rungs, end+side*min(step, (far-end)*side)); step >= (far-end)*side {
			break
		}
	}
	return rungs
}

func (a *assessment) hints(end, side int) []int {
	return slices.DeleteFunc(a.indexes(a.cfg.GoodHints...), func(i int) bool { return !a.onSide(i, end, side) })
}

// bracket finds the good release nearest the bad end on one side, and the bad one nearest to that.
// Without a good one, bad is the farthest.
func (v view) bracket(end, side int) boundary {
	b := boundary{good: none, bad: end}
	for i := end + side; i >= 0 && i < len(v.cfg.Candidates) && b.good == none; i += side {
		switch v.verdict(i) {
		case Good:
			b.good = i
		case Bad:
			b.bad = i
		}
	}
	return b
}

func (a *assessment) distanceToGood(v view, end int) int {
	// A release that is good on a side not searched still shows that the failure is no old drift.
	best := 3 * len(a.cfg.Candidates)
	for _, side := range []int{older, newer} {
		if b := v.bracket(end, side); b.good != none && slices.Contains(a.sides(), side) {
			best = min(best, (b.good-end)*side)
		} else if b.good != none {
			best = min(best, 2*len(a.cfg.Candidates))
		}
	}
	return best
}

// pursue searches for the boundaries of one failure.
func (a *assessment) pursue(v view, end int, last bool) conclusion {
	c := conclusion{view: v, badEnd: end, done: true}
	if !a.steady(v) {
		c.done = false
		return c
	}
	if a.good != none {
		switch v.verdict(a.good) {
		case Bad:
			c.outcome, c.why = AlwaysBad, fmt.Sprintf("%s, given as good, fails too", a.cfg.Good)
			return c
		case Untestable:
			c.outcome, c.why = Inconclusive, fmt.Sprintf("the good end, %s, cannot be tested: %s", a.cfg.Good, v.reason(v.tally(a.good).last, false))
			if _, tooNew := v.tally(a.good).last.obs.WithClass(finding.StateTooNew); tooNew {
				c.why += olderState
			}
			return c
		}
	}
	for _, side := range a.sides() {
		b := v.bracket(end, side)
		switch {
		case a.cfg.Flaky && !v.tentative:
			a.weigh(&c, side)
		case b.good == none:
			a.seekGood(&c, b, side, last)
		default:
			c.boundaries = append(c.boundaries, b)
			c.done = a.split(v, b.good, b.bad, Narrow) == 0 && a.confirmed(v, b) && c.done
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
	if hints := a.hints(c.badEnd, side); v.tentative && (len(hints) > 0 || a.good != none || !last || v.sample.Action == finding.Create) {
		rungs, far = hints, b.bad
	}
	climbed := true
	for _, rung := range rungs {
		climbed = a.explore(v, rung, End) && climbed
	}
	if !climbed {
		a.keepOpen(c.badEnd, far)
		c.done = false
		return
	}
	if b.bad == far {
		return
	}
	// The far end is untestable. Find where that begins, then make sure that it is not just a patch.
	wall, tried := far, 0
	for i := far; i != b.bad; i -= side {
		if v.verdict(i) == Untestable {
			wall, tried = i, tried+1
		}
	}
	left := a.split(v, b.bad, wall, Narrow)
	if left == 0 && tried < maxBeyond {
		left = a.split(v, wall, far, Narrow)
	}
	if left > 0 {
		c.done = false
		return
	}
	for i := wall; i != far; i += side {
		if v.verdict(i) == unknown {
			c.untried++
		}
	}
	if _, tooNew := v.tally(wall).last.obs.WithClass(finding.StateTooNew); tooNew && side == older {
		c.outcome = Inconclusive
		c.why = fmt.Sprintf("%s fails, and %s cannot read the state%s", a.cfg.Candidates[b.bad], a.cfg.Candidates[wall], olderState)
	}
}
