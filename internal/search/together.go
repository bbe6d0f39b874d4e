package search

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// follow searches a line whose candidates take along what they must, as far as there is room. If the two sides of its
// boundary then differ on other axes too, the answer may be about one of those.
func (s *Session) follow(l *line, room []job.Move) ([]Search, error) {
	l.movable = except(room, l.axis)
	for {
		if err := s.drive(l, s.Job.Slots); err != nil {
			return nil, err
		}
		if len(l.pending) == 0 {
			break
		}
		if err := l.takeAlong(); err != nil {
			return nil, err
		}
	}
	searches := l.searches()
	if found := searches[0]; l.sweep || len(found.Boundaries) != 1 || found.Boundaries[0].Kind != job.Regression {
		return searches, nil
	}
	return s.tellApart(l, searches)
}

// incomplete lists the candidates that have not been completed, and whose trial did not meet a constraint. Once
// constraints are known to bind, it also has those that are about to be tried.
func (l *line) incomplete(wishes []wish) (indexes []int) {
	if len(l.movable) == 0 {
		return nil
	}
	for i, trials := range l.byIndex {
		unmet := slices.ContainsFunc(trials, func(t *trial.Trial) bool { return len(t.Observation.Unmet) > 0 })
		wished := slices.ContainsFunc(wishes, func(w wish) bool { return l.index[w.key] == i })
		if !l.completed[i] && (unmet || wished && l.session.constraints.bind) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// takeAlong completes the pending candidates.
func (l *line) takeAlong() error {
	for _, i := range l.pending {
		l.completed[i] = true
		// What the line starts from may be the present, which is as it is.
		if l.Candidates[i] == l.axis.Point(l.held) {
			continue
		}
		selection, err := l.session.completeWithin(l.selections[i], l.movable)
		if err != nil {
			return err
		}
		if selection.String() != l.selections[i].String() {
			// A further failure might come from what was taken along.
			l.selections[i], l.all = selection, false
			l.start()
		}
	}
	return nil
}

// tellApart finds out whether a boundary's failure comes from the line's axis, or from one that moved with it. It makes
// the other moves as far as they can go before the line's own, and as little as they must with it.
func (s *Session) tellApart(l *line, searches []Search) ([]Search, error) {
	found := searches[0]
	boundary := found.Boundaries[0]
	good, bad := found.At(boundary.Before), found.At(boundary.After)
	others := between(l.movable, good, bad)
	if len(others) == 0 {
		return searches, nil
	}
	q := l.question
	q.Only = found.Failure.Focus
	moves := append(between([]job.Move{{Axis: l.axis, Candidates: l.Candidates}}, good, bad), others...)
	b := s.newBlamer(good, s.Job.Label(l.axis, boundary.Before), moves)

	before, err := s.farthest(good, others)
	if err != nil {
		return nil, err
	}
	verdict, _, _, err := b.compare(q, before)
	switch {
	case err != nil:
		return nil, err
	case verdict == judge.Bad:
		return b.blameBetween(q, good, before, found)
	case verdict == judge.Good:
		good = before
	}

	after, err := s.completeWithin(l.axis.Move(good, boundary.After), between(others, good, bad))
	if err != nil {
		return nil, err
	}
	verdict, _, _, err = b.compare(q, after)
	switch {
	case err != nil:
		return nil, err
	case verdict == judge.Good:
		return b.blameBetween(q, after, bad, found)
	case verdict == judge.Bad:
		// The failure has now shown with and without the moves that only the good side had to make.
		for _, m := range between(others, after, bad) {
			if m.To() == m.Axis.Point(l.held) {
				searches[0].dropPartner(m.Axis)
			}
		}
		bad = after
	}

	if tied := between(moves, good, bad); len(tied) > 1 {
		return s.nameOneOf(tied, q, good, bad, searches[0])
	}
	return searches, nil
}

// blameBetween finds the culprit of a search's failure between two selections that agree on that search's axis.
func (b *blamer) blameBetween(q judge.Question, good, bad trial.Selection, found Search) ([]Search, error) {
	inner := b.newBlamer(good, b.label(good), between(b.moves, good, bad))
	inner.ceiling, inner.all = bad, false
	searches, err := inner.search(q, found.Failure.Finding)
	if err != nil || len(searches) > 0 {
		return searches, err
	}
	found.Outcome, found.Why, found.Boundaries, found.Effects = Inconclusive, inner.unknown, nil, Effects{}
	return []Search{found}, nil
}

// nameOneOf is the answer for moves that can only be made at once. It names the module that the failure is in, else the
// failure's provider, else the first move, which is the search's own.
func (s *Session) nameOneOf(tied []job.Move, q judge.Question, good, bad trial.Selection, found Search) ([]Search, error) {
	named := tied[0]
	for _, m := range tied[1:] {
		shown := found.Failure.Finding
		if m.Axis.Covers(shown) && (!named.Axis.Covers(shown) || named.Axis.Kind != trial.Module) {
			named = m
		}
	}
	if !named.Axis.Equal(found.Axis) {
		l := s.newLine(named.Axis, bad, job.Range{Candidates: named.Candidates, Good: named.From(), Bad: named.To()}, q)
		l.selections[0], l.named = good, true
		l.start()
		if err := s.drive(l, s.Job.Slots); err != nil {
			return nil, err
		}
		found = l.searches()[0]
	}
	var names []string
	for _, m := range tied {
		found.addPartner(m.Axis)
		names = append(names, s.Job.Label(m.Axis, m.To()))
	}
	found.Notes = append(found.Notes, fmt.Sprintf("%s could not be tried apart, so the cause may be in any of them", strings.Join(names, " and ")))
	return []Search{found}, nil
}

// clearCompanions withdraws the blame from a move whose error a partner brings by itself, on another resource. A module's
// release that renames a resource would else be blamed for the provider that it needs.
func (c *comparer) clearCompanions() {
	all := slices.Clone(c.found)
	c.found = slices.DeleteFunc(c.found, func(s Search) bool {
		return s.Failure.Finding.Kind != finding.Change && slices.ContainsFunc(all, func(other Search) bool {
			byItself := !other.Axis.Own() && !slices.ContainsFunc(other.Partners, s.Axis.Equal)
			return byItself && slices.ContainsFunc(s.Partners, other.Axis.Equal) && resembles(s.Failure.Finding, other.Failure.Finding)
		})
	})
}

// noteTakenAlong puts into a line's search what the trials at its first boundary ran with.
func (l *line) noteTakenAlong(s *Search, b boundary) {
	good, bad := l.selections[b.good], l.selections[b.bad]
	s.Held = l.axis.Move(bad, l.Candidates[0])
	for _, m := range l.movable {
		needed := !m.Axis.InFiles() && m.Axis.Point(bad) != m.Axis.Point(l.held)
		if needed || m.Axis.Point(good) != m.Axis.Point(bad) {
			s.addPartner(m.Axis)
		}
	}
}

// addPartner notes an axis that must move with the search's own.
func (s *Search) addPartner(a trial.Axis) {
	if !a.Equal(s.Axis) && !slices.ContainsFunc(s.Partners, a.Equal) {
		s.Together, s.Partners = append(s.Together, a.Providers...), append(s.Partners, a)
	}
}

func (s *Search) dropPartner(a trial.Axis) {
	s.Partners = slices.DeleteFunc(slices.Clone(s.Partners), a.Equal)
	s.Together = slices.DeleteFunc(slices.Clone(s.Together), a.Has)
}

// At is the selection that a point of the search's axis was tried in, or else would be.
func (s Search) At(point release.Version) trial.Selection {
	for _, selection := range s.Apart {
		if s.Axis.Point(selection) == point {
			return selection
		}
	}
	return s.Axis.Move(s.Held, point)
}
