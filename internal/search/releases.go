package search

import (
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/judge"
)

// searchReleases searches between the ends of the job's own axis, if it has any. In a comparison it goes on to the
// provider of each failure that remains, and then the remote modules that it is in.
// Once the past has given a culprit, a change that it did not explain is taken for drift.
func (c *comparer) searchReleases() error {
	j := c.Job
	if len(c.found) == 0 && len(j.Range.Candidates) > 0 {
		l := c.newLine(j.Axis, j.Base, j.Range, j.Question())
		l.all = j.AttributesAll() && j.Goal().Explains
		if err := c.search(l); err != nil || len(c.found) > 0 || j.OneLine() {
			return err
		}
		c.searched = append(c.searched, j.Axis)
	}
	explained := len(c.found) > 0
	for !c.satisfied() {
		failures, _, err := c.remaining()
		if err != nil {
			return err
		}
		if trouble, ok := c.now.Observation.WithClass(finding.Environment); ok && len(c.found) == 0 {
			failures = append(failures, trouble)
		}
		failures = slices.DeleteFunc(failures, func(f finding.Finding) bool { return explained && !judge.Grave(f) })
		suspect, ok := c.nextSuspect(failures)
		if !ok {
			return nil
		}
		c.searched = append(c.searched, suspect.Axis)
		q := c.question().Ignoring(func(f finding.Finding) bool { return !suspect.Axis.Covers(f) })
		suspect.Range.TryNewest = !j.Trial(j.Base).Creates()
		if err := c.searchAxis(suspect, q); err != nil {
			return err
		}
	}
	return nil
}

func (c *comparer) nextSuspect(failures []finding.Finding) (job.Line, bool) {
	for _, f := range failures {
		for _, l := range c.Job.Lines() {
			listed := slices.Contains(l.Range.Candidates, l.Axis.Point(c.ceiling))
			if listed && l.Axis.Covers(f) && !slices.ContainsFunc(c.searched, l.Axis.Equal) {
				return l, true
			}
		}
	}
	return job.Line{}, false
}

// searchAxis searches an axis with the ceiling for its bad end, and for all that is held.
func (c *comparer) searchAxis(along job.Line, q judge.Question) error {
	along.Range.Bad = along.Axis.Point(c.ceiling)
	l := c.newLine(along.Axis, c.ceiling, along.Range, q)
	l.all, l.named = c.Job.AttributesAll(), true
	return c.search(l)
}

func (c *comparer) search(l *line) error {
	var searches []Search
	err := c.untilItStands(func() (_ []Search, err error) {
		searches, err = c.follow(l, c.Job.Room)
		return searches, err
	})
	if err != nil {
		return err
	}
	if len(searches[0].Boundaries) > 0 {
		// The move of this axis may be innocent, but it would read as if the axis were.
		for i, m := range c.Moves {
			c.Moves[i].Cleared = m.Cleared && !m.Axis.Equal(searches[0].Axis)
		}
		c.found, c.ceiling = append(c.found, searches[0]), heldBefore(c.ceiling, searches)
	} else if c.without == nil || searches[0].Halted {
		c.without = &searches[0]
	}
	return nil
}
