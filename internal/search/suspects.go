package search

import (
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// search finds the axis behind a failure that the ceiling shows, and searches it. If that gives no boundary, it returns
// no search and sets unknown.
func (b *blamer) search(q judge.Question, shown finding.Finding) ([]Search, error) {
	l, err := b.followGuess(q, shown)
	var partners []job.Move
	if l == nil && err == nil {
		l, partners, err = b.findLine(q, shown)
	}
	if l == nil {
		return nil, err
	}
	searches, err := b.follow(l, between(b.moves, l.held, b.ceiling))
	if err != nil {
		return nil, err
	}
	if len(searches[0].Boundaries) == 0 {
		b.unknown, b.stuck = fmt.Sprintf("%s fails (%s), but no release can be blamed: %s", b.label(b.ceiling), shown.Line(), searches[0].Why), &searches[0]
		return nil, nil
	}
	for _, m := range partners {
		searches[0].addPartner(m.Axis)
	}
	return searches, nil
}

// findLine finds the axis behind a failure, and the moves that must be made beside it. If the moves cannot be told
// apart, it returns no line and sets unknown.
func (b *blamer) findLine(q judge.Question, shown finding.Finding) (l *line, partners []job.Move, _ error) {
	g := groupTest{blamer: b, question: q}
	blamed, err := g.blame(b.likelyFirst(shown))
	if err != nil {
		return nil, nil, err
	}
	if blamed.inseparable != "" {
		b.unknown = fmt.Sprintf("%s fails (%s), but %s", b.label(b.ceiling), shown.Line(), blamed.inseparable)
		return nil, nil, nil
	}
	held, err := b.withTodaysFiles(q, blamed.culprit, blamed.beside)
	if err != nil {
		return nil, nil, err
	}
	// What is held beside the culprit may have taken it part of the way.
	rest := blamed.culprit
	rest.Candidates = rest.Candidates[max(0, slices.Index(rest.Candidates, rest.Axis.Point(held))):]
	l = b.lineAlong(rest, held, q)
	// A further failure might not need what is held beside this one, and would then be blamed on that too.
	l.all = b.all && len(blamed.beside) == 0
	if blamed.needed {
		partners = blamed.beside
	}
	return l, partners, nil
}

// withTodaysFiles is the selection in which a culprit is searched: the start, with what must move beside the culprit.
// It has the ceiling's files if those work without the culprit, since evidence and advice are for the files that the user has.
func (b *blamer) withTodaysFiles(q judge.Question, culprit job.Move, beside []job.Move) (trial.Selection, error) {
	held, err := b.only(beside...)
	if err != nil {
		return held, err
	}
	files := trial.Axis{Kind: trial.Git}
	todays := files.Move(held, b.ceiling.Commit)
	if culprit.Axis.Own() || held.Commit == todays.Commit {
		return held, nil
	}
	moved, err := b.completeToward(culprit.Axis.Move(todays, culprit.Axis.Point(b.ceiling)), b.ceiling)
	if err != nil {
		return held, err
	}
	ends, err := b.gather(b.task(todays), b.task(moved))
	if err != nil {
		return held, err
	}
	if b.separates(q, ends[0], ends[1]) {
		return todays, nil
	}
	return held, nil
}

// separates reports whether one trial lacks the question's failure, and another shows it.
func (b *blamer) separates(q judge.Question, good, bad *trial.Trial) bool {
	failure := q.Gravest(bad)
	if q.Only != nil {
		failure = b.sought(q)
	}
	failure.Study(bad)
	return judged(failure, good, "").Verdict == judge.Good && judged(failure, bad, "").Verdict == judge.Bad
}

func (b *blamer) lineAlong(m job.Move, held trial.Selection, q judge.Question) *line {
	l := b.newLine(m.Axis, held, b.rangeOf(m), q)
	l.named, l.toFloor = true, m.Down
	return l
}

// rangeOf runs from where a move starts to the ceiling. Where it is cheap it goes on to the newest release, which may have a fix.
func (b *blamer) rangeOf(m job.Move) job.Range {
	bad := m.Axis.Point(b.ceiling)
	r := job.Range{Candidates: slices.Clone(m.Candidates[:slices.Index(m.Candidates, bad)+1]), Good: m.From(), Bad: bad}
	// In the order of its versions, the boundary of a move down is the fix that the module needs.
	if m.Down {
		slices.Reverse(r.Candidates)
	}
	for _, l := range b.Job.Lines() {
		if !l.Axis.Equal(m.Axis) {
			continue
		}
		r.Cached = l.Range.Cached
		from, to := slices.Index(l.Range.Candidates, r.Good), slices.Index(l.Range.Candidates, bad)
		upward := 0 <= from && from < to
		if upward && !m.Axis.Own() && m.Axis.Kind != trial.Core && bad == m.To() {
			r.Candidates, r.TryNewest = l.Range.Candidates[from:], !b.Job.Trial(b.start).Creates()
		}
	}
	return r
}

// suspects are moves in the order in which they are tried. The first few are the likely ones.
type suspects struct {
	moves  []job.Move
	likely int
}

// likelyFirst lists what has moved at the ceiling, starting with the provider and the module calls that a finding is
// about. Providers come before modules, since a newer module may need a newer provider, and seldom the reverse.
func (b *blamer) likelyFirst(f finding.Finding) (s suspects) {
	var rest []job.Move
	for _, m := range b.moved(b.ceiling) {
		if m.Axis.Covers(f) {
			s.moves = append(s.moves, m)
		} else {
			rest = append(rest, m)
		}
	}
	return suspects{append(s.moves, rest...), len(s.moves)}
}
