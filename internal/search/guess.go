package search

import (
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// Peers are the other roots of a run, which one release may break alike.
type Peers interface {
	// Await returns what the roots have shared. The first root to name an origin searches it, and the others that name it
	// wait until that root shares.
	Await(origin string) []job.Guess
	// Share adds guesses, which may be none, and ends the waiting for this root.
	Share([]job.Guess)
}

// consultPeers takes in what other roots have found, if the end of the moves fails. It comes before that failure is
// repeated, since one that another root has confirmed is no chance.
func (b *blamer) consultPeers(end trial.Selection) error {
	if b.Peers == nil {
		return nil
	}
	trials, err := b.gather(b.task(b.start), b.judgedTask(b.question, end).once())
	if err != nil {
		return err
	}
	verdict, failure := b.question.Compare(trials[0], trials[1], false)
	if verdict != judge.Bad {
		return nil
	}
	for _, m := range b.likelyFirst(*failure.In(trials[1])).moves {
		// Nothing is shared about the user's own commits.
		if !m.Axis.Own() {
			b.shared = b.Peers.Await(b.Job.Origin(m.Axis))
			break
		}
	}
	return nil
}

// share tells the peers of the regressions that one release brings by itself.
func (s *Session) share(searches []Search) {
	if s.Peers == nil {
		return
	}
	var guesses []job.Guess
	for _, found := range searches {
		b, regressed := Regression(found.Boundaries)
		if regressed && !found.Axis.Own() && len(found.Partners) == 0 {
			guesses = append(guesses, job.Guess{Subject: s.Job.Origin(found.Axis), Before: b.Before, After: b.After, Failure: found.Failure.Sample()})
		}
	}
	s.Peers.Share(guesses)
}

func (s *Session) guesses() []job.Guess { return slices.Concat(s.Job.Guesses, s.shared) }

// confirmedElsewhere reports whether some guess would have a trial fail as it did.
func (s *Session) confirmedElsewhere(t *trial.Trial, f finding.Finding) bool {
	return slices.ContainsFunc(s.guesses(), func(g job.Guess) bool { return resembles(g.Failure, f) && s.Job.Reaches(t.Request.Releases, g) })
}

// resembles reports whether two findings would be the same, if their resources had the same name.
func resembles(a, b finding.Finding) bool {
	sameType := a.Type() == b.Type()
	if b.Address != "" {
		b = b.Rewrite(strings.NewReplacer(b.Address, a.Address).Replace)
	}
	b.Address, b.InFlight, b.Source, b.Test = a.Address, a.InFlight, a.Source, a.Test
	return sameType && finding.Same(a, b)
}

// bestGuess is the likeliest for a failure of the ceiling: one about the same failure, else one about a provider or a
// module that the failure is in. The move runs from the guess's good release.
func (b *blamer) bestGuess(shown finding.Finding) (move job.Move, guess job.Guess, found bool) {
	for _, m := range between(b.likelyFirst(shown).moves, b.start, b.ceiling) {
		for _, g := range b.guesses() {
			before, _, ok := b.Job.Along(m, g)
			rest := job.Move{Axis: m.Axis, Candidates: m.Candidates[max(before, 0):]}
			switch {
			case ok && resembles(g.Failure, shown):
				return rest, g, true
			case ok && !found && m.Axis.Covers(shown):
				move, guess, found = rest, g, true
			}
		}
	}
	return move, guess, found
}

// followGuess tries both sides of the best guess, with all else as the ceiling has it. If they show the failure to start
// there, it returns the line that they lie on, and otherwise nil.
func (b *blamer) followGuess(q judge.Question, shown finding.Finding) (*line, error) {
	move, guess, found := b.bestGuess(shown)
	if !found {
		return nil, nil
	}
	good, bad := move.Axis.Move(b.ceiling, guess.Before), move.Axis.Move(b.ceiling, guess.After)
	// Where constraints tie the axis to another, it takes the whole search to tell the two apart.
	if unmet, err := b.unmetBy(good); err != nil || len(unmet) > 0 {
		return nil, err
	}
	sides, err := b.gather(b.judgedTask(q, good), b.judgedTask(q, bad))
	if err != nil || !b.separates(q, sides[0], sides[1]) {
		return nil, err
	}
	l := b.lineAlong(move, b.ceiling, q)
	l.all = b.all
	return l, nil
}

// isLike reports whether a guess is about the view's failure. That may have one form at its boundary, and another in
// the later release from which it was learnt.
func (v view) isLike(g job.Guess, b boundary) bool {
	return resembles(g.Failure, *v.firstIn(b.bad)) || v.Sample != nil && resembles(g.Failure, *v.Sample)
}

// guessed reports whether a boundary was confirmed elsewhere for the same failure, and has a whole trial on each side here.
// It then needs no repeats.
func (a *assessment) guessed(v view, b boundary) bool {
	same := func(g job.Guess) bool {
		before, after, ok := a.session.Job.Along(job.Move{Axis: a.axis, Candidates: a.Candidates}, g)
		return ok && before == b.good && after == b.bad && v.isLike(g, b)
	}
	whole := func(index int) bool {
		witnesses, _ := a.witnesses(index)
		return len(witnesses) > 0
	}
	return !a.flaky && slices.ContainsFunc(a.session.guesses(), same) && whole(b.good) && whole(b.bad)
}

// tryGuesses asks for the sides of each guess about a failure that lie inside its boundary, and reports whether all have a verdict.
func (a *assessment) tryGuesses(v view, b boundary) (tried bool) {
	tried = true
	for _, g := range a.session.guesses() {
		before, after, ok := a.session.Job.Along(job.Move{Axis: a.axis, Candidates: a.Candidates}, g)
		if !ok || before < b.good || after > b.bad || !v.isLike(g, b) {
			continue
		}
		for _, side := range []int{before, after} {
			if v.verdict(side) == judge.Unknown {
				a.wantWhole(v, side, a.question.Steps, trial.Narrow)
				tried = false
			}
		}
	}
	return tried
}
