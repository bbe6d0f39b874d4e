package search

import (
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/finding"
)

// sweep tries every candidate, and finds every boundary.
func (a *assessment) sweep() conclusion {
	v, passedOver := a.sweepView()
	c := conclusion{view: v, badEnd: a.bad, passedOver: passedOver}
	if !a.steady(v) {
		return c
	}
	c.done = true
	for i := range a.cfg.Candidates {
		c.done = a.explore(v, i, End) && c.done
	}
	for _, r := range a.wants {
		if r.Purpose == End {
			r.Purpose = Narrow
		}
	}
	counts, previous := map[Verdict]int{}, none
	for i := range a.cfg.Candidates {
		verdict := v.verdict(i)
		if counts[verdict]++; verdict != Good && verdict != Bad {
			continue
		}
		if previous != none && v.verdict(previous) != verdict {
			b := boundary{good: previous, bad: i}
			if verdict == Good {
				b = boundary{good: i, bad: previous}
			}
			c.boundaries = append(c.boundaries, b)
		}
		previous = i
	}
	if !c.done {
		c.boundaries = nil
		return c
	}
	for _, b := range c.boundaries {
		c.done = a.confirmed(v, b) && c.done
	}
	switch {
	case len(c.boundaries) > 0:
		c.outcome = outcomeOf(c.boundaries)
	case counts[Bad] > 0:
		c.outcome = AlwaysBad
	case counts[Good] > 0 && counts[Untestable] > 0:
		c.outcome, c.why = NotReproduced, fmt.Sprintf("no release that can be tested fails, but %d cannot be", counts[Untestable])
	case counts[Good] > 0:
		c.outcome, c.why = NotReproduced, "no release fails"
	default:
		last := v.tally(a.newest()).last
		c.outcome, c.why = Inconclusive, fmt.Sprintf("no release can be tested. In %s: %s", last.Version, v.reason(last, false))
	}
	return c
}

// sweepView settles on the failure: the one stated, the one at the bad end, or else any that some release lacks.
func (a *assessment) sweepView() (view, []*criterion) {
	if a.comparesOutput() {
		reference := a.outputOf(a.good)
		for i := 0; reference == nil && i < len(a.cfg.Candidates); i++ {
			reference = a.outputOf(i)
		}
		if reference == nil {
			return a.under(a.nothing()), nil
		}
		return a.under(a.criteria(reference.Digest, func() []*criterion { return []*criterion{differsFrom(*reference)} })[0]), nil
	}
	var atBadEnd []*run
	var environment bool
	if a.bad != none {
		atBadEnd, environment = a.witnesses(a.bad)
	}
	samples := a.atoms(atBadEnd, environment)
	learntAtEnd := slices.ContainsFunc(samples, func(f finding.Finding) bool { return !learnt(f).tentative })
	if !learntAtEnd || !a.auto() {
		samples = append(a.atoms(a.runs, false), a.atoms(a.ownTrouble(), true)...)
	}
	var comesAndGoes, everywhere []*criterion
	var accepted []finding.Finding
	for _, f := range samples {
		c := a.criteria(fmt.Sprint(f.Step, f.Address, f.Action, f.Attributes, f.Text()), func() []*criterion { return []*criterion{learnt(f)} })[0]
		// That old releases lack an argument is no failure. That a new one drops it is.
		onlyIfNew := c.tentative || f.Class == finding.Unsupported
		switch someGood, goodFirst := a.under(c).history(); {
		case goodFirst || someGood && !onlyIfNew:
			comesAndGoes, accepted = append(comesAndGoes, c), append(accepted, f)
		case !onlyIfNew:
			everywhere = append(everywhere, c)
		}
	}
	if len(comesAndGoes) == 0 {
		comesAndGoes, everywhere = everywhere, nil
	}
	combined := a.stated(accepted)
	switch {
	case !a.auto():
		everywhere = nil
	case learntAtEnd && len(comesAndGoes) > 0:
		return a.under(comesAndGoes[0]), append(comesAndGoes[1:], everywhere...)
	default:
		combined.fits = func(f finding.Finding) bool {
			return slices.ContainsFunc(comesAndGoes, func(c *criterion) bool { return c.fits(f) })
		}
	}
	combined.catchUp(a.runs)
	return a.under(combined), everywhere
}

// ownTrouble lists the runs whose trouble stayed with their release while another worked, as far as the user has said
// that the failure is there, or reads like that.
func (a *assessment) ownTrouble() (all []*run) {
	for i := range a.cfg.Candidates {
		if i == a.bad || a.cfg.Failure.Match != "" {
			if runs, environment := a.witnesses(i); environment {
				all = append(all, runs...)
			}
		}
	}
	return all
}

// history reports whether some release is good, and whether the oldest testable one is.
func (v view) history() (someGood, goodFirst bool) {
	seenBad := false
	for i := range v.cfg.Candidates {
		switch v.verdict(i) {
		case Good:
			return true, !seenBad
		case Bad:
			seenBad = true
		}
	}
	return false, false
}
