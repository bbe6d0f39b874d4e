package plan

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

// Upgraded is the base after all the plan's moves.
func (p *Plan) Upgraded() trial.Selection {
	s := p.Base
	for _, m := range p.Moves {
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

// NamesNoSubject reports whether the plan is for a bisect in which nothing names an axis, or a version of one.
func (p *Plan) NamesNoSubject() bool {
	sc := p.Scenario
	named := sc.Provider != "" || sc.Module != "" || sc.SearchCore || len(sc.Lockstep) > 0
	oneLine := sc.Good != "" || sc.Bad != "" || p.Build != "" || p.Versions != "" || p.Find != "" || p.Flaky
	return (p.Command == Bisect || p.ChecksChange()) && !named && !oneLine && !p.HasVersionsOfAxis()
}

// ChecksChange reports whether the plan is for a check of what a pull request moves, and not of newer releases.
func (p *Plan) ChecksChange() bool { return p.Command == Check && p.Since != "" }

// HasVersionsOfAxis reports whether a step or an overlay names a version of whatever is searched.
func (p *Plan) HasVersionsOfAxis() bool {
	return slices.ContainsFunc(p.Scenario.Overlays, func(o scenario.Overlay) bool { return o.Subject.IsZero() }) ||
		slices.ContainsFunc(p.Scenario.Steps, func(s scenario.Step) bool { return s.Version != "" && s.Subject.IsZero() })
}

// estimateComparison is about how many trials it takes to find one culprit among what moved.
func (p *Plan) estimateComparison() int {
	moves := p.Moves
	if thens := p.Comparison.Thens; len(thens) > 0 {
		moves = p.Comparison.Between(thens[0].Selection, p.Base)
	}
	longest := 0
	for _, m := range moves {
		longest = max(longest, len(m.Candidates))
	}
	if len(p.Comparison.Thens) == 0 {
		for _, l := range p.Comparison.Lines {
			longest = max(longest, len(l.Range.Candidates))
		}
	}
	// One more trial shows that the rest of what moved is not to blame.
	return endsAndConfirmations + Halvings(len(moves)) + Halvings(longest) + 1
}
