package job

import (
	"slices"

	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// Move is a way along one axis.
type Move struct {
	Axis trial.Axis `json:"providers"`
	// Candidates run from where it starts to where it ends.
	Candidates []release.Version `json:"candidates"`
}

// From is the point that the move starts from.
func (m Move) From() release.Version { return m.Candidates[0] }

// To is the point that it ends at.
func (m Move) To() release.Version { return m.Candidates[len(m.Candidates)-1] }

// Upgraded is the base after all the job's moves.
func (j *Job) Upgraded() trial.Selection {
	s := j.Base
	for _, m := range j.Moves {
		s = m.Axis.Move(s, m.To())
	}
	return s
}

// Comparison is what it takes to compare the present with the past.
type Comparison struct {
	// Thens are the earlier states, the latest first.
	Thens []Then `json:"thens,omitempty"`
	// Lines has every axis that may be searched.
	Lines []Line `json:"lines"`
}

// Then is an earlier state, with the commit that it was read from.
type Then struct {
	Commit    release.Version `json:"commit"`
	Selection trial.Selection `json:"selection"`
}

// Line is an axis with its points, the oldest first. It has none if they could not be listed.
type Line struct {
	Axis  trial.Axis `json:"axis,omitzero"`
	Range Range      `json:"range"`
}

// Between lists the axes on which two selections differ, each with its points from the one to the other.
func (c *Comparison) Between(from, to trial.Selection) (moves []Move) {
	for _, l := range c.Lines {
		start, end := l.Axis.Point(from), l.Axis.Point(to)
		i, j := slices.Index(l.Range.Candidates, start), slices.Index(l.Range.Candidates, end)
		switch {
		case start == end:
		// Nothing is known to lie between a branch and a tag, say.
		case i < 0 || j < 0:
			moves = append(moves, Move{l.Axis, []release.Version{start, end}})
		default:
			points := slices.Clone(l.Range.Candidates[min(i, j) : max(i, j)+1])
			if i > j {
				slices.Reverse(points)
			}
			moves = append(moves, Move{l.Axis, points})
		}
	}
	return moves
}

// NamesNoSubject reports whether the job is for a bisect in which nothing names an axis, or a version of one.
func (j *Job) NamesNoSubject() bool {
	sc := j.Scenario
	named := sc.Provider != "" || sc.Module != "" || sc.SearchCore || len(sc.Lockstep) > 0
	oneLine := sc.Good != "" || sc.Bad != "" || j.Build != "" || j.Versions != "" || j.Find != "" || j.Flaky
	return (j.Command == Bisect || j.ChecksChange()) && !named && !oneLine && !j.HasVersionsOfAxis()
}

// ChecksChange reports whether the job is for a check of what a pull request moves, and not of newer releases.
func (j *Job) ChecksChange() bool { return j.Command == Check && j.Since != "" }

// HasVersionsOfAxis reports whether a step or an overlay names a version of whatever is searched.
func (j *Job) HasVersionsOfAxis() bool {
	return slices.ContainsFunc(j.Scenario.Overlays, func(o scenario.Overlay) bool { return o.Subject.IsZero() }) ||
		slices.ContainsFunc(j.Scenario.Steps, func(s scenario.Step) bool { return s.Version != "" && s.Subject.IsZero() })
}

// estimateComparison is about how many trials it takes to find one culprit among what moved.
func (j *Job) estimateComparison() int {
	moves := j.Moves
	if thens := j.Comparison.Thens; len(thens) > 0 {
		moves = j.Comparison.Between(thens[0].Selection, j.Base)
	}
	longest := 0
	for _, m := range moves {
		longest = max(longest, len(m.Candidates))
	}
	if len(j.Comparison.Thens) == 0 {
		for _, l := range j.Comparison.Lines {
			longest = max(longest, len(l.Range.Candidates))
		}
	}
	// One more trial shows that the rest of what moved is not to blame.
	return endsAndConfirmations + Halvings(len(moves)) + Halvings(longest) + 1
}
