package search

import (
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// constraints is what is known of the demands that remote modules make on providers and the core.
type constraints struct {
	// unmet has the runner's answers, by selection.
	unmet map[string][]finding.Unmet
	// bind is set once they have made one move take another along.
	bind bool
}

// complete makes a selection obey the constraints between its parts, by moving the axes that are not kept as little as
// it must. If that cannot be done, the selection stays as it is. No trial may be under way.
func (s *Session) complete(at trial.Selection, keep ...trial.Axis) (trial.Selection, error) {
	return s.completeWithin(at, except(s.Job.Room, keep...))
}

// completeWithin is [Session.complete] for axes that may take only some points.
func (s *Session) completeWithin(wanted trial.Selection, room []job.Move) (trial.Selection, error) {
	room = slices.Clone(room)
	for at := wanted; len(room) > 0; {
		unmet, err := s.unmetBy(at)
		if err != nil || len(unmet) == 0 {
			return at, err
		}
		i, way := wayToMeet(unmet[0], at, room)
		if len(way) == 0 {
			i, way, err = s.wayAround(unmet[0], at, room)
		}
		if err != nil || len(way) == 0 {
			return wanted, err
		}
		// No axis turns back, so this ends.
		at, room[i].Candidates = room[i].Axis.Move(at, way[0]), way
		s.constraints.bind = true
	}
	return wanted, nil
}

// wayToMeet finds in the room the provider or the core that a constraint is on, and its points from the nearest that meets it.
func wayToMeet(u finding.Unmet, at trial.Selection, room []job.Move) (index int, way []release.Version) {
	for i, m := range room {
		constrained := m.Axis.Has(u.Provider) || m.Axis.Kind == trial.Core && u.Provider == ""
		// The constraint of a step that pins another version is no reason to move a release that meets it.
		if !constrained || u.Constraint.Allows(m.Axis.Point(at)) {
			continue
		}
		for _, way := range waysFrom(at, m) {
			if first := slices.IndexFunc(way, u.Constraint.Allows); first >= 0 {
				return i, way[first:]
			}
		}
	}
	return none, nil
}

// wayAround finds in the room the module that a constraint comes from, and its points from the nearest that drops the demand.
func (s *Session) wayAround(u finding.Unmet, at trial.Selection, room []job.Move) (index int, way []release.Version, err error) {
	axis := trial.ModuleAxis(u.Call)
	i := slices.IndexFunc(room, func(m job.Move) bool { return m.Axis.Equal(axis) })
	if i < 0 {
		return none, nil, nil
	}
	drops := func(v release.Version) (bool, error) {
		unmet, err := s.unmetBy(axis.Move(at, v))
		sameDemand := func(other finding.Unmet) bool {
			return other.Call == u.Call && other.Provider == u.Provider && wantsNewer(other, at) == wantsNewer(u, at)
		}
		return !slices.ContainsFunc(unmet, sameDemand), err
	}
	for _, points := range waysFrom(at, room[i]) {
		way, err = fromFirst(points, drops)
		if err != nil || len(way) > 0 {
			break
		}
	}
	return i, way, err
}

// wantsNewer reports whether a later release than the selection's could meet a constraint.
func wantsNewer(u finding.Unmet, at trial.Selection) bool {
	held := at.Core
	if u.Provider != "" {
		held = at.Providers[u.Provider]
	}
	return module.Satisfiable(u.Constraint.And(release.Constraint("> " + held)))
}

// waysFrom lists a move's points after a selection's, and those before it, each with the nearest first.
func waysFrom(at trial.Selection, m job.Move) (ways [2][]release.Version) {
	if i := slices.Index(m.Candidates, m.Axis.Point(at)); i >= 0 {
		ways[0], ways[1] = slices.Clone(m.Candidates[i+1:]), slices.Clone(m.Candidates[:i])
		slices.Reverse(ways[1])
	}
	return ways
}

// fromFirst halves its way to the first point that fits, given that all later ones then do, and returns the points from there on.
func fromFirst(points []release.Version, fits func(release.Version) (bool, error)) ([]release.Version, error) {
	low, high := 0, len(points)
	// If the last does not fit, none does.
	for next := high - 1; low < high; next = (low + high) / 2 {
		ok, err := fits(points[next])
		switch {
		case err != nil:
			return nil, err
		case ok:
			high = next
		default:
			low = next + 1
		}
	}
	return points[low:], nil
}

// farthest makes as much of each move as the constraints allow.
func (s *Session) farthest(at trial.Selection, moves []job.Move) (trial.Selection, error) {
	for i, m := range moves {
		from, ahead := at, waysFrom(at, m)[0]
		slices.Reverse(ahead)
		// The last point to fit is the farthest.
		_, err := fromFirst(ahead, func(v release.Version) (bool, error) {
			moved, err := s.completeWithin(m.Axis.Move(from, v), moves[i+1:])
			if err != nil {
				return false, err
			}
			unmet, err := s.unmetBy(moved)
			if len(unmet) == 0 {
				at = moved
			}
			return len(unmet) == 0, err
		})
		if err != nil {
			return at, err
		}
	}
	return at, nil
}

// unmetBy lists the constraints that a selection does not meet. Asking is no trial: the runner only fetches modules,
// which a trial of the selection then need not. No trial may be under way.
func (s *Session) unmetBy(at trial.Selection) ([]finding.Unmet, error) {
	if unmet, known := s.constraints.unmet[at.String()]; known || len(s.Job.Room) == 0 {
		return unmet, nil
	}
	request := s.Job.Trial(at)
	request.MarksOnly, request.UnmetOnly = true, true
	s.lastID++
	s.Runner.Start(s.lastID, request, 0)
	ended, err := s.Runner.Wait()
	for err == nil && s.takeSchema(ended) {
		ended, err = s.Runner.Wait()
	}
	if s.constraints.unmet == nil {
		s.constraints.unmet = map[string][]finding.Unmet{}
	}
	s.constraints.unmet[at.String()] = ended.Observation.Unmet
	return ended.Observation.Unmet, err
}

// between lists the parts of some moves that lead from one selection to another.
func between(moves []job.Move, from, to trial.Selection) []job.Move {
	var c job.Comparison
	for _, m := range moves {
		c.Lines = append(c.Lines, job.Line{Axis: m.Axis, Range: job.Range{Candidates: m.Candidates}})
	}
	return c.Between(from, to)
}

func except(moves []job.Move, axes ...trial.Axis) []job.Move {
	return slices.DeleteFunc(slices.Clone(moves), func(m job.Move) bool { return slices.ContainsFunc(axes, m.Axis.Equal) })
}
