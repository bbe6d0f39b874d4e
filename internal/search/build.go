package search

import (
	"cmp"
	"fmt"

	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// BlamesBuild reports whether the search's failure starts in the local build, and so is in no release.
func (s Search) BlamesBuild(local release.Version) bool {
	regression, regressed := Regression(s.Boundaries)
	return regressed && regression.After == local
}

// compareWithBroken tries a build although the release before it fails. The build may mend that, or add a failure of its own.
func (c *comparer) compareWithBroken() error {
	j, build := c.Job, c.Job.Upgraded()
	b := c.upgradeBlamer()
	t, err := c.one(b.task(build))
	if err != nil {
		return err
	}
	if tried := alone(j.Question(), j.Axis, t).Trials[0]; tried.Verdict == judge.Good {
		c.Broken, c.Mended, c.Working = false, true, &build
		c.Tried = append(c.Tried, TriedSet{build, tried})
		return nil
	}
	if err := b.blameUpTo(build); err != nil {
		return err
	}
	c.Upgraded, c.Unknown = true, b.unknown
	c.take(b)
	return nil
}

// furtherRounds repeats the comparison of a build with each further set of steps, until one finds it to blame or cannot
// tell. The session is left with the job and the trials of that round.
func (s *Session) furtherRounds(answer *Answer) error {
	rounds, c := s.Job.Rounds(), answer.Compared
	for n := 1; n < len(rounds); n++ {
		leavesNoState := c.Now.Trials[0].Observation.Completed < scenario.Pinned(rounds[n].Scenario.Steps)
		if len(answer.Searches) > 0 || cmp.Or(c.Unknown, c.Unproven) != "" || leavesNoState {
			return nil
		}
		s.Table.SetAside(fmt.Sprint("round ", n-1))
		s.Job = rounds[n]
		next, err := s.answer()
		if err != nil {
			return err
		}
		answer.Searches, c.Round = next.Searches, n
		if n == len(rounds)-1 {
			for i := range next.Compared.Tried {
				next.Compared.Tried[i].Trial.Purpose = trial.Upgrade
			}
		}
		c.addRound(*next.Compared)
	}
	return nil
}

// addRound takes in what a further round has found. Changes that the release plans for its own state decide nothing.
func (c *Compared) addRound(next Compared) {
	c.Tried, c.Unknown, c.Unproven = append(c.Tried, next.Tried...), next.Unknown, next.Unproven
	if next.Now.Trials[0].Observation.Stopped && !c.Broken {
		c.Now, c.Broken, c.Mended = next.Now, next.Broken, next.Mended
	}
}
