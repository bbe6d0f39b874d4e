package job

import (
	"slices"

	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// Space is what can move: the axes, and their points.
type Space struct {
	// Base holds every release that is not searched. Unless one axis is all that is searched, it is the present.
	Base trial.Selection `json:"base"`
	// CoreFrom says what decided on the base's core.
	CoreFrom string `json:"core_from,omitempty"`
	// Axis is the one that has ends, and Range the part of it that is searched.
	Axis    trial.Axis `json:"subject,omitzero"`
	Range   Range      `json:"search"`
	LeftOut []LeftOut  `json:"left_out,omitempty"`
	// Local is the version that stands for a local build.
	Local release.Version `json:"local,omitempty"`
	// Comparison is set when whatever moved is searched.
	Comparison *Comparison `json:"comparison,omitempty"`
	// Moves lead from the base to what init -upgrade would give, or down to the lowest releases allowed.
	Moves []Move `json:"moves,omitempty"`
	// KeptOut has the newest release of each subject that the constraints keep init -upgrade from.
	KeptOut map[string]release.Version `json:"kept_out,omitempty"`
	// LowerBounds are those that are tried, whether or not it takes a move to reach them.
	LowerBounds []LowerBound `json:"lower_bounds,omitempty"`
	// Room has the points to which a move may take each axis along, so that the constraints of remote modules are met. It
	// is empty unless such a module moves.
	Room []Move `json:"room,omitempty"`
	// Further are the axes to go on to, in turn, with a failure that nothing else explains.
	Further []Line `json:"further,omitempty"`
	// Feeds has, for a call of a remote module, the blocks outside it that get a value from it.
	Feeds map[string][]string `json:"feeds,omitempty"`
	Gaps  Gaps                `json:"gaps,omitzero"`
	// Repositories has the source of providers, for links, and that of the core under the empty address.
	Repositories map[release.Provider]string `json:"repositories,omitempty"`
	// Sources has the repositories of providers that may be read: the one that the user names, and those that a public registry does.
	Sources map[release.Provider]string `json:"-"`
}

// LowerBound is an axis, with what the user's own files ask of it.
type LowerBound struct {
	Axis       trial.Axis         `json:"axis,omitzero"`
	Constraint release.Constraint `json:"constraint,omitempty"`
}

// Gaps are the ways in which dependencies may have moved that are no axis. They keep trials from clearing those.
type Gaps struct {
	// Untried says, of each dependency that trials have only as it is now, why.
	Untried []string `json:"untried,omitempty"`
	// Replaced are the module calls and providers that have taken another's place, and so move only with the user's commits.
	Replaced []string `json:"replaced,omitempty"`
	// Branches are the calls of modules at a git branch, which no commit says the earlier content of.
	Branches []string `json:"branches,omitempty"`
	// Unmet says which constraints no release meets, so that init fails whatever trials show.
	Unmet string `json:"unmet,omitempty"`
}

// Any reports whether there is a gap.
func (g Gaps) Any() bool { return len(g.Untried)+len(g.Replaced)+len(g.Branches) > 0 || g.Unmet != "" }

// LeftOut is a release that is no candidate.
type LeftOut struct {
	Version string `json:"version"`
	Reason  string `json:"reason"`
}

// At is the base with the axis at one point.
func (s *Space) At(point release.Version) trial.Selection { return s.Axis.Move(s.Base, point) }

// OnAxis reports whether a selection has every other axis where the base has it.
func (s *Space) OnAxis(at trial.Selection) bool {
	return s.At(s.Axis.Point(at)).String() == at.String()
}

// Upgraded is the base after all the moves.
func (s *Space) Upgraded() trial.Selection {
	at := s.Base
	for _, m := range s.Moves {
		at = m.Axis.Move(at, m.To())
	}
	return at
}

// Thens are the earlier states that the present is compared with, the latest first.
func (s *Space) Thens() []Then {
	if s.Comparison == nil {
		return nil
	}
	return s.Comparison.Thens
}

// Lines are the axes that a comparison with the past may search.
func (s *Space) Lines() []Line {
	if s.Comparison == nil {
		return nil
	}
	return s.Comparison.Lines
}

// SearchesPast reports whether whatever has moved up to the present is searched.
func (s *Space) SearchesPast() bool { return s.Comparison != nil }

// MovedSince lists the moves from an earlier state to the present.
func (s *Space) MovedSince(then Then) []Move { return s.Comparison.Between(then.Selection, s.Base) }

// AllMoves lists the moves from the present, and then those to it from each earlier state.
func (s *Space) AllMoves() []Move {
	moves := slices.Clone(s.Moves)
	for _, then := range s.Thens() {
		moves = append(moves, s.MovedSince(then)...)
	}
	return moves
}

// Side says on which side of the bad end to search.
type Side string

// The sides. The empty one is a fix when the bad end is older than the good one, and else a regression.
const (
	Regression Side = "regression"
	Fix        Side = "fix"
	Both       Side = "both"
)

// Range is the part of an axis that is searched. Every version in it must be a candidate, or it is ignored.
type Range struct {
	// Candidates are in the order of the axis.
	Candidates []release.Version `json:"candidates"`
	// Cached are the candidates that need no download.
	Cached []release.Version `json:"cached,omitempty"`

	Good release.Version `json:"good,omitempty"`
	Bad  release.Version `json:"bad,omitempty"`
	// BadDefaults are tried in turn when no bad end is given. Without any, it is the newest candidate.
	BadDefaults []release.Version `json:"bad_defaults,omitempty"`
	// GoodHints are tried first when no good end is given.
	GoodHints []release.Version `json:"good_hints,omitempty"`

	Find Side `json:"find,omitempty"`
	// TryNewest also tries the newest candidate, to see whether it has a fix.
	TryNewest bool `json:"try_newest,omitempty"`
}

// Newest is the last candidate.
func (r Range) Newest() release.Version { return r.Candidates[len(r.Candidates)-1] }

// Move is a way along one axis.
type Move struct {
	Axis trial.Axis `json:"providers"`
	// Candidates run from where it starts to where it ends.
	Candidates []release.Version `json:"candidates"`
	// Down is set if it leads to a lower bound. What is sought along it is the floor at which a failure ends.
	Down bool `json:"down,omitempty"`
}

// From is the point that the move starts from.
func (m Move) From() release.Version { return m.Candidates[0] }

// To is the point that it ends at.
func (m Move) To() release.Version { return m.Candidates[len(m.Candidates)-1] }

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
			moves = append(moves, Move{Axis: l.Axis, Candidates: []release.Version{start, end}})
		default:
			points := slices.Clone(l.Range.Candidates[min(i, j) : max(i, j)+1])
			if i > j {
				slices.Reverse(points)
			}
			moves = append(moves, Move{Axis: l.Axis, Candidates: points})
		}
	}
	return moves
}
