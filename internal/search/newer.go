package search

import (
	"slices"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/scenario"
)

// compareWithUpgrade takes the present for the selection that should work, if nothing else has given a culprit.
func (c *comparer) compareWithUpgrade() error {
	j, unexplained := c.Job, c.Job.Goal().Past && c.Now.Outcome == AlwaysBad
	if !j.Goal().Past && !c.lockedWorks() {
		if c.Broken && j.BeforeBuild() != "" {
			return c.compareWithBroken()
		}
		return nil
	}
	// An only provider's own search has tried its newest release.
	moves := slices.DeleteFunc(slices.Clone(c.start.Moves), func(m job.Move) bool { return len(j.Range.Candidates) > 0 && m.Axis.Equal(j.Axis) })
	if len(c.found) > 0 || c.now.Observation.Stopped || len(moves) == 0 {
		return nil
	}
	b := c.upgradeBlamer()
	if err := b.blameUpTo(j.Upgraded()); err != nil {
		return err
	}
	// The answer is then about the failure of the present.
	if len(b.found) == 0 && unexplained {
		c.Tried = append(c.Tried, b.tried...)
		return nil
	}
	c.Upgraded, c.Since, c.Unknown, c.without = true, "", b.unknown, nil
	// That the present works says nothing of the lowest selection that does.
	if b.working != nil || b.leadsDown() {
		c.Working = b.working
	}
	c.list(b.moves)
	c.take(b)
	return nil
}

func (c *comparer) upgradeBlamer() *blamer {
	return c.newBlamer(c.start.At, c.start.Label, c.start.Moves)
}

// lockedWorks judges a present that has no past to explain its failures.
func (c *comparer) lockedWorks() bool {
	j, tried := c.Job, c.Now.Trials[0]
	// Real state nearly always has some drift, which is no fault of the releases.
	drift := j.StateFrom != "" && !tried.Observation.Stopped && j.Scenario.Failure.Kind == scenario.Auto
	switch {
	case tried.Verdict == judge.Untestable:
		c.Unknown = c.start.Name + " cannot be tested: " + tried.Reason
	case tried.Verdict == judge.Bad && !drift:
		c.Broken = true
	default:
		tried.Verdict, c.Working = judge.Good, &c.start.At
	}
	tried.Purpose = trial.Compare
	c.Tried = []TriedSet{{c.start.At, tried}}
	return c.Working != nil
}
