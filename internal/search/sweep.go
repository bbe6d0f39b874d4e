package search

import (
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// sweepAll tries every candidate, and finds every boundary.
func (a *assessment) sweepAll() conclusion {
	v, parts, passedOver := a.sweepView()
	c := conclusion{view: v, badEnd: a.bad, passedOver: passedOver}
	if !a.steady(v) {
		return c
	}
	c.done = true
	// Any step may show a failure that is not known yet.
	v.minSteps = a.question.Steps
	counts := map[judge.Verdict]int{}
	for i := range a.Candidates {
		c.done = a.explore(v, i, trial.Narrow) && c.done
		counts[v.verdict(i)]++
	}
	if !c.done {
		return c
	}
	c.boundaries = v.changes()
	for _, b := range c.boundaries {
		c.done = a.confirmed(v, b) && c.done
	}
	switch {
	case len(c.boundaries) > 0:
		c.outcome = outcomeOf(c.boundaries)
	case counts[judge.Bad] > 0:
		c.outcome = AlwaysBad
	case counts[judge.Good] > 0 && counts[judge.Untestable] > 0:
		c.outcome, c.why = NotReproduced, fmt.Sprintf("no release that can be tested fails, but %d cannot be", counts[judge.Untestable])
	case counts[judge.Good] > 0:
		c.outcome, c.why = NotReproduced, "no release fails"
	default:
		c.outcome, c.why = Inconclusive, fmt.Sprintf("no release can be tested. In %s: %s", a.Newest(), v.lastReason(a.newest()))
	}
	if c.done && c.found() && len(parts) > 1 {
		a.attributeWindows(parts)
	}
	return c
}

// sweepView settles on the failure: the one stated, the one at the bad end, or else any that some release lacks.
// It also lists each distinct failure that comes and goes, and those that were not taken.
func (l *line) sweepView() (v view, parts, passedOver []*judge.Failure) {
	q := l.question
	if q.ComparesOutput() {
		return l.outputView(), nil, nil
	}
	samples, learntAtEnd := l.sweepSamples()
	var everywhere []*judge.Failure
	var accepted []finding.Finding
	for _, sample := range samples {
		f := l.rememberOne(fmt.Sprint(sample.Step, sample.Address, sample.Action, sample.Attributes, sample.Text()), func() *judge.Failure { return q.Like(sample) })
		// That old releases lack an argument is no failure. That a new one drops it is.
		onlyIfNew := f.Tentative || judge.Unfit(sample)
		switch someGood, goodFirst := l.under(f).history(); {
		case goodFirst || someGood && !onlyIfNew:
			parts, accepted = append(parts, f), append(accepted, sample)
		case !onlyIfNew:
			everywhere = append(everywhere, f)
		}
	}
	if !q.Open() {
		stated := q.AsStated(accepted)
		return l.under(stated), slices.DeleteFunc(parts, func(f *judge.Failure) bool { return !stated.Fits(*f.Sample) }), nil
	}
	if len(parts) == 0 {
		parts, everywhere = everywhere, nil
	}
	if learntAtEnd && len(parts) > 0 {
		return l.under(parts[0]), parts, slices.Concat(parts[1:], everywhere)
	}
	return l.under(q.AnyOf(parts)), parts, everywhere
}

// outputView compares an output with the good end's, or else with the oldest release's that has it.
func (l *line) outputView() view {
	trials := slices.Concat(l.byIndex...)
	if l.good != none {
		trials = slices.Concat(l.byIndex[l.good], trials)
	}
	reference := l.question.Output(trials)
	if reference == nil {
		return l.blank()
	}
	return l.under(l.rememberOne(reference.Digest, func() *judge.Failure { return l.question.DiffersFrom(*reference) }))
}

// sweepSamples lists the findings that the failure may be: the bad end's if that plainly fails, and else any release's.
func (l *line) sweepSamples() (samples []finding.Finding, learntAtEnd bool) {
	q := l.question
	if l.bad != none && q.Open() {
		samples = q.Distinct(l.witnesses(l.bad))
	}
	if slices.ContainsFunc(samples, func(f finding.Finding) bool { return !q.Like(f).Tentative }) {
		return samples, true
	}
	// Trouble that stays with one release counts only where the user has said that the failure is there, or reads like that.
	var troubled []*trial.Trial
	for i := range l.Candidates {
		if i != l.bad && q.Stated.Match == "" {
			continue
		}
		if trials, ownTrouble := l.witnesses(i); ownTrouble {
			troubled = append(troubled, trials...)
		}
	}
	var readable []*trial.Trial
	for _, t := range l.trials {
		readable = append(readable, withoutFollowOnErrors(t))
	}
	return append(q.Distinct(readable, false), q.Distinct(troubled, true)...), false
}

// withoutFollowOnErrors leaves, of a release that does not support the configuration, only the errors that say so. Its
// other errors come from what it could not read, as an unknown each.key does from an unknown for_each.
func withoutFollowOnErrors(t *trial.Trial) *trial.Trial {
	if _, unsupported := t.Observation.WithClass(finding.Unsupported); !unsupported {
		return t
	}
	return t.Edited(func(f finding.Finding) (finding.Finding, bool) { return f, f.Kind != finding.Error || judge.Unfit(f) })
}

// history reports whether some release is good, and whether the oldest testable one is.
func (v view) history() (someGood, goodFirst bool) {
	seenBad := false
	for i := range v.Candidates {
		switch v.verdict(i) {
		case judge.Good:
			return true, !seenBad
		case judge.Bad:
			seenBad = true
		}
	}
	return false, false
}
