package search

import (
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// compareWithPast goes back from one earlier state to the next for as long as a failure remains.
func (c *comparer) compareWithPast() error {
	q := c.question()
	for i, then := range c.Job.Thens() {
		if c.isEverydayEdit(then) {
			return nil
		}
		failures, sure, err := c.remaining()
		// Some findings are failures only if an earlier state lacks them, which is asked of the latest alone.
		inDoubt := i == 0 && len(q.Suspects([]*trial.Trial{c.now}, nil, false)) > 0 && (q.Open() || q.ComparesOutput())
		if err != nil || c.satisfied() || sure && len(failures) == 0 && !inDoubt {
			return err
		}
		if err := c.compareWith(then); err != nil {
			return err
		}
		// What cannot read the state now could not at any earlier commit either.
		if t := c.wholeTrial(then.Selection); t != nil {
			if _, tooNew := t.Observation.WithClass(finding.StateTooNew); tooNew {
				break
			}
		}
	}
	return nil
}

// isEverydayEdit reports whether a pull request moves no dependency, and its plan of real state works and destroys
// nothing. No release can then be to blame, and the changes are what most pull requests are made for.
func (c *comparer) isEverydayEdit(base job.Then) bool {
	j, obs := c.Job, c.now.Observation
	if !j.Goal().Routine || j.StateFrom == "" || !j.Question().Open() || obs.Stopped || j.Gaps.Any() {
		return false
	}
	edited := trial.Axis{Kind: trial.Git}.Move(base.Selection, j.Base.Commit)
	isGrave := func(f finding.Finding) bool { return judge.Unwanted(f) && judge.Grave(f) }
	return edited.String() == j.Base.String() && !slices.ContainsFunc(obs.Findings, isGrave)
}

// compareWith looks for culprits between an earlier state and the ceiling. If that state cannot be tested, perhaps
// half of it can: its files with today's releases, or its releases with today's files.
func (c *comparer) compareWith(then job.Then) error {
	name := "then (" + trial.Axis{Kind: trial.Git}.Short(then.Commit) + ")"
	oldFiles, oldReleases := then.Selection, then.Selection
	for _, m := range c.Job.Comparison.Between(then.Selection, c.ceiling) {
		if m.Axis.InFiles() {
			oldReleases = m.Axis.Move(oldReleases, m.To())
		} else {
			oldFiles = m.Axis.Move(oldFiles, m.To())
		}
	}
	for _, start := range []struct {
		name  string
		at    trial.Selection
		whole bool
	}{{name, then.Selection, true}, {"the files of " + name, oldFiles, false}, {"the releases of " + name, oldReleases, false}} {
		moves := c.Job.Comparison.Between(start.at, c.ceiling)
		if len(moves) == 0 || !start.whole && start.at.String() == then.Selection.String() {
			continue
		}
		var b *blamer
		err := c.untilItStands(func() ([]Search, error) {
			b = c.newBlamer(start.at, start.name, moves)
			b.question = c.question()
			ignored := b.question.Ignore
			b.question.Ignore = func(f finding.Finding) bool { return ignored(f) && !c.onlyHidden(f, b) || c.mendedSince(f, b) }
			err := b.blameUpTo(c.ceiling)
			return slices.Concat(b.found...), err
		})
		if err != nil {
			return err
		}
		// An earlier state that adds nothing to the answer, as in going back after drift, is not what it speaks of.
		if c.Since == "" || len(b.found) > 0 || len(c.found) == 0 && b.working != nil && start.whole {
			c.Since, c.Unknown = then.Commit, b.unknown
			c.list(c.Job.MovedSince(then))
		}
		c.take(b)
		if b.working != nil && start.whole || len(b.found) > 0 || c.halted() {
			return nil
		}
		if b.working != nil {
			break
		}
	}
	return c.searchCommitsSince(then)
}

// onlyHidden reports whether what a blamer's ceiling does not support is the present's failure too, which another error
// keeps from showing there. It is not if holding a culprit back can have caused it.
func (c *comparer) onlyHidden(f finding.Finding, b *blamer) bool {
	mayCause := func(m job.Move) bool { return m.Axis.Own() || m.Axis.Kind == trial.Core || m.Axis.Covers(f) }
	if !judge.Unfit(f) || slices.ContainsFunc(c.Job.Comparison.Between(b.ceiling, c.Job.Base), mayCause) {
		return false
	}
	// Files that work with the earlier releases use nothing that a culprit has added.
	todaysFiles := trial.Axis{Kind: trial.Git}.Move(b.start, c.Job.Base.Commit)
	return !c.lacks(c.Job.Base, f) && c.lacks(todaysFiles, f)
}

// mendedSince reports whether today's releases lack a failure, with the earlier files that a blamer has gone back to.
// The present cannot show that if the user's own edit stops it.
func (c *comparer) mendedSince(f finding.Finding, b *blamer) bool {
	return c.now.Observation.Stopped && c.lacks(trial.Axis{Kind: trial.Git}.Move(c.Job.Base, b.ceiling.Commit), f)
}

// lacks reports whether the table has a trial of a selection that got as far as a failure, and does not show it.
func (c *comparer) lacks(at trial.Selection, f finding.Finding) bool {
	t := c.wholeTrial(at)
	return t != nil && judged(c.Job.Question().Like(f), t, "").Verdict == judge.Good
}

// searchCommitsSince looks for a good commit after an earlier state that cannot be tested, as when the failing resource
// was added later.
func (c *comparer) searchCommitsSince(then job.Then) error {
	moves := c.Job.Comparison.Between(then.Selection, c.ceiling)
	i := slices.IndexFunc(moves, func(m job.Move) bool { return m.Axis.Own() })
	if i < 0 || len(moves[i].Candidates) < 3 {
		return nil
	}
	commits := moves[i].Candidates[1:]
	found, without := len(c.found), c.without
	err := c.searchAxis(job.Line{Axis: moves[i].Axis, Range: job.Range{Candidates: commits, Cached: commits, Find: job.Regression}}, c.question())
	if len(c.found) > found {
		c.Unknown = ""
	} else if !c.halted() {
		// That every commit fails says less than a search of the failure's provider will.
		c.without = without
	}
	return err
}
