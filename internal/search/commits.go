package search

import (
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// untilItStands repeats a search for as long as a commit that it blames may have been mended since, and the failure
// brought back by another. A search keeps only the table, so one that has nothing new to go by runs no trial.
func (c *comparer) untilItStands(search func() ([]Search, error)) error {
	for {
		searches, err := search()
		if err != nil {
			return err
		}
		var tasks []task
		for _, s := range searches {
			tasks = append(tasks, c.possibleMends(s)...)
		}
		rows := len(c.Table.Rows)
		if _, err := c.gather(tasks...); err != nil || len(c.Table.Rows) == rows {
			return err
		}
	}
}

// maxMends is how many later commits are tried to see that a commit's break still stands.
const maxMends = 8

// possibleMends asks for the latest commits after a culprit that change one of the files that it changed.
func (c *comparer) possibleMends(s Search) (tasks []task) {
	b, regressed := Regression(s.Boundaries)
	if !regressed || !s.Axis.Own() {
		return nil
	}
	broken := c.changedBy(b.After)
	// The last candidate is the bad end.
	between := s.Candidates[min(slices.Index(s.Candidates, b.After)+1, len(s.Candidates)-1) : len(s.Candidates)-1]
	related := slices.DeleteFunc(slices.Clone(between), func(commit release.Version) bool {
		return !slices.ContainsFunc(c.changedBy(commit), func(name string) bool { return slices.Contains(broken, name) })
	})
	for _, commit := range related[max(0, len(related)-maxMends):] {
		wanted := c.taskAt(s.At(commit), trial.Narrow, c.Job.Label(s.Axis, commit))
		if len(c.Table.Of(wanted.key)) == 0 && s.Verdicts[slices.Index(s.Candidates, commit)] == judge.Unknown {
			tasks = append(tasks, wanted)
		}
	}
	return tasks
}

func (c *comparer) changedBy(commit release.Version) []string {
	for _, point := range c.Job.History.Points {
		if point.ID == commit {
			return point.Changed
		}
	}
	return nil
}

// doubtCommits withdraws the blame from a commit whose failure may come from a module at a branch. Trials have the
// branch as it is now, and the commit may have worked with the branch of its time.
func (c *comparer) doubtCommits() {
	c.found = slices.DeleteFunc(c.found, func(s Search) bool {
		first := s.Boundaries[0].After
		i := slices.IndexFunc(c.Job.Gaps.Branches, func(call string) bool { return c.Job.MayFeed(call, s.Failure.Finding) })
		if !s.Axis.Own() || first == trial.WorkingTree || i < 0 {
			return false
		}
		c.without = nil
		c.Unknown = fmt.Sprintf("the failure (%s) shows from commit %s on, but that commit may have worked when it was made: %s follows a branch, which trials have only as it is now",
			s.Failure.Summary(), s.Axis.Short(first), c.Job.Gaps.Branches[i])
		return true
	})
}
