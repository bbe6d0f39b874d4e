package search

import (
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// searchFurther takes the failures that nothing has explained to each further axis that can be their cause, until one is.
func (c *comparer) searchFurther() error {
	if len(c.found) > 0 || c.Unknown != "" || c.without != nil && !failsThroughout(*c.without) {
		return nil
	}
	if c.now == nil {
		if err := c.tryPresent(); err != nil {
			return err
		}
	}
	failures, _, err := c.remaining()
	if err != nil {
		return err
	}
	without := c.without
	for _, further := range c.Job.Further {
		suspect := func(f finding.Finding) bool { return c.mayCause(further.Axis, f) }
		if !slices.ContainsFunc(failures, suspect) {
			continue
		}
		q := c.question().Ignoring(func(f finding.Finding) bool { return judge.Expected(f) || !suspect(f) })
		if err := c.searchAxis(further, q); err != nil || len(c.found) > 0 || c.halted() {
			return err
		}
		// That an axis which was only a guess fails throughout says less than the search before it did.
		c.without = without
		if without != nil {
			without.Notes = append(without.Notes, fmt.Sprintf("a search of %s found no culprit either", c.nameOf(further.Axis)))
		}
	}
	return nil
}

func (c *comparer) nameOf(a trial.Axis) string {
	if a.Own() {
		return "your commits"
	}
	return a.Subject(c.Job.Scenario.Core)
}

// failsThroughout reports whether a search saw its failure in every release that could take on the module.
func failsThroughout(s Search) bool {
	return s.Outcome == AlwaysBad || s.Outcome == Inconclusive && slices.ContainsFunc(s.Trials, func(t Judged) bool {
		_, tooNew := t.Observation.WithClass(finding.StateTooNew)
		return tooNew
	})
}

// mayCause reports whether a failure is worth a search along an axis that is not known to have moved.
func (c *comparer) mayCause(a trial.Axis, f finding.Finding) bool {
	switch {
	// What a provider reads back comes from neither the files nor the core.
	case slices.ContainsFunc(f.Telling(), func(changed finding.Attribute) bool { return changed.Drifted }):
		return false
	case a.Kind == trial.Module:
		searched := a.Covers(f) && slices.ContainsFunc(c.searched, a.Equal)
		return !searched && c.Job.MayFeed(a.Call, f)
	// Real state nearly always has some update pending, and each release of the core is a download.
	case a.Kind == trial.Core:
		return judge.Grave(f) || c.Job.StateFrom == ""
	}
	return true
}
