package search

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/scenario"
)

// attributeOthers finds the release in which each further failure starts, once the gravest has its boundary. Those
// failures are what else the bad end shows, and what a boundary's older releases show, since a later failure may
// hide an earlier one.
func (a *assessment) attributeOthers(main conclusion) {
	i := slices.IndexFunc(main.boundaries, func(b boundary) bool { return b.good < b.bad })
	// An output, a command and a predicate each stand for one failure, whatever findings make them.
	if kind := a.question.Stated.Kind; i < 0 || a.question.Predicate != nil || kind == scenario.Output || kind == scenario.Exec {
		return
	}
	first := main.boundaries[i]
	known := []boundary{first}
	sources := append([]int{main.badEnd}, olderSide(first)...)
	for n := 0; n < len(sources); n++ {
		for _, v := range a.furtherFailures(main, first, sources[:n+1]) {
			// The instance in the focus has had the repeats for all that start with it.
			if a.focus.standsFor(v.Sample.Address) && slices.Contains(known, v.bracket(sources[n], older)) {
				continue
			}
			c, attributed := a.attribute(main, first, v, sources[n])
			if !attributed || c.done && slices.Contains(known, c.boundaries[0]) {
				continue
			}
			a.others = append(a.others, c)
			if !c.done {
				continue
			}
			known = append(known, c.boundaries[0])
			for _, index := range olderSide(c.boundaries[0]) {
				if !slices.Contains(sources, index) {
					sources = append(sources, index)
				}
			}
		}
	}
}

// olderSide lists the releases of a regression's boundary that are not its bad one, the newest first.
func olderSide(b boundary) (indexes []int) {
	for i := b.bad - 1; i >= b.good; i-- {
		indexes = append(indexes, i)
	}
	return indexes
}

// furtherFailures lists the failures that the last of the sources shows, and none of the sources before it does.
func (a *assessment) furtherFailures(main conclusion, first boundary, sources []int) (all []view) {
	source, earlier := sources[len(sources)-1], sources[:len(sources)-1]
	trials, _ := a.witnesses(source)
	if len(trials) == 0 {
		return nil
	}
	shown := a.remember(fmt.Sprint("shown by ", trials[0].Row), func() (failures []*judge.Failure) {
		for _, sample := range a.question.Distinct(trials, false) {
			failures = append(failures, a.question.Like(sample))
		}
		return failures
	})
	stated := a.question.AsStated(nil)
	mainFinding := main.view.firstIn(first.bad)
	for _, f := range shown {
		sample := *f.Sample
		switch {
		case main.view.Sample != nil && finding.Same(*main.view.Sample, sample) && len(main.view.Sample.Attributes) == len(sample.Attributes):
		// Where a plan is expected to have changes, a newer release may just show more of them.
		case f.Tentative && (main.view.Sample == nil || !judge.Expected(*main.view.Sample)):
		// What an older release does not support, or cannot be configured for, did not start anywhere.
		case sample.Class != "" && source != main.badEnd:
		// A stated failure covers every wording of it on one resource.
		case cmp.Or(a.question.Stated.Kind, scenario.Auto) != scenario.Auto && (!stated.Fits(sample) || finding.SameResource(sample, *mainFinding)):
		default:
			v := a.under(f)
			v.minSteps = main.view.Steps()
			if !slices.ContainsFunc(earlier, func(i int) bool { return v.verdict(i) == judge.Bad }) {
				all = append(all, v)
			}
		}
	}
	return all
}

// firstIn is the finding by which a bad release first showed the failure, with its attributes if any trial read them.
func (v view) firstIn(index int) (first *finding.Finding) {
	for _, t := range v.byIndex[index] {
		if f := v.In(t); f != nil && (first == nil || len(first.Attributes) == 0 && len(f.Attributes) > 0) {
			first = f
		}
	}
	return first
}

// floor is the oldest release of the range in which further failures are attributed: the good end, or a release that
// was thought to work and does. Without either, a grave failure is followed however far back it goes, since it spoils
// the pin. Any other may be old drift, and counts only if it starts after the last good release.
// It reports false with a release that must be tried before that can be said.
func (a *assessment) floor(main conclusion, first boundary, further view) (index int, settled bool) {
	if a.onSide(a.good, main.badEnd, older) {
		return a.good, true
	}
	for _, hint := range a.hints(main.badEnd, older) {
		if verdict := main.view.verdict(hint); verdict == judge.Good || verdict == judge.Unknown {
			return hint, verdict == judge.Good
		}
	}
	if judge.Grave(*further.Sample) && !further.Tentative {
		return none, true
	}
	return first.good, true
}

// attribute searches for where a failure that one release shows starts, no further back than its floor. It reports
// false if the failure has no boundary there.
func (a *assessment) attribute(main conclusion, first boundary, v view, end int) (c conclusion, attributed bool) {
	c = conclusion{view: v, badEnd: end}
	floor, settled := a.floor(main, first, v)
	if !settled {
		return c, a.aside(v, func() { a.want(main.view, floor, trial.End) })
	}
	if v.verdict(end) != judge.Bad || floor != none && (floor >= end || v.verdict(floor) == judge.Bad) {
		return c, false
	}
	rungs := []int{floor}
	if floor == none {
		rungs = a.ladder(end, older)
	}
	b := v.bracket(end, older)
	if b.good == none && !slices.ContainsFunc(rungs, func(i int) bool { return v.verdict(i) == judge.Unknown }) {
		return c, false
	}
	pursued := a.aside(v, func() {
		if b.good != none {
			c.boundaries = []boundary{b}
			c.done, c.outcome = a.narrow(v, b), outcomeOf(c.boundaries)
			return
		}
		for _, rung := range rungs {
			a.explore(v, rung, trial.End)
		}
	})
	return c, pursued
}

// aside asks for the trials of a further failure. Whatever would stop that search costs a note, and not the answer
// for the gravest failure. It reports whether the search goes on.
func (a *assessment) aside(v view, search func()) bool {
	wished, opened := len(a.wishes), len(a.open)
	if a.steady(v) {
		search()
	}
	if needsTrials := len(a.open) > opened; needsTrials && a.stop == "" {
		a.stop = a.halt
	}
	if a.stop == "" {
		return true
	}
	// The search as a whole ends with an answer, so there is nothing to resume.
	a.unsettled = append(a.unsettled, fmt.Sprintf("it is not known where another failure (%s) starts: %s", v.Sample.Headline(), a.stop))
	a.wishes, a.stop, a.advice, a.resumable = a.wishes[:wished], "", "", false
	return false
}

// attributeWindows gives each failure of a sweep its own boundaries. Unless all failures are asked for, no trial is
// spent on that, and a failure counts only if its boundaries happen to be confirmed.
func (a *assessment) attributeWindows(parts []*judge.Failure) {
	for _, f := range parts {
		v := a.under(f)
		c := conclusion{view: v, badEnd: a.bad, done: true, boundaries: v.changes()}
		unconfirmed := func(b boundary) bool {
			return !v.tally(b.good).confirmed() || !v.tally(b.bad).confirmed() || v.failuresOwed(b.bad) > 0
		}
		if !a.all && slices.ContainsFunc(c.boundaries, unconfirmed) {
			a.unsettled = append(a.unsettled, fmt.Sprintf("one failure (%s) is no culprit of its own, since confirming its boundaries creates resources again: pass --all", f.Sample.Headline()))
			continue
		}
		confirm := func() {
			for _, b := range c.boundaries {
				c.done = a.confirmed(v, b) && c.done
			}
		}
		if len(c.boundaries) == 0 || !a.aside(v, confirm) {
			continue
		}
		if !slices.ContainsFunc(a.others, func(o conclusion) bool { return o.done && c.done && slices.Equal(o.boundaries, c.boundaries) }) {
			c.outcome = outcomeOf(c.boundaries)
			a.others = append(a.others, c)
		}
	}
}
