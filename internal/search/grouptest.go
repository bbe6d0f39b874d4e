package search

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/judge"
)

// groupTest finds the moves that make one failure show. It moves ever more of the suspects, in a fixed order, and
// halves its way to the one with which the failure appears.
type groupTest struct {
	*blamer
	question judge.Question
}

// blamed is a move with which the failure appears, once some others have been made.
type blamed struct {
	culprit job.Move
	beside  []job.Move
	// needed is set when the culprit was seen not to fail without each of those.
	needed bool
	// inseparable, if set, says in place of all that why some moves cannot be told apart.
	inseparable string
}

func (g groupTest) try(moves ...[]job.Move) (judge.Verdict, error) {
	selection, err := g.only(slices.Concat(moves...)...)
	if err != nil {
		return "", err
	}
	verdict, _, _, err := g.compare(g.question, selection)
	return verdict, err
}

// blame needs the failure to show with all the suspects moved, and not with none.
func (g groupTest) blame(s suspects) (blamed, error) {
	first, err := g.tip(nil, s)
	if err != nil || first.inseparable != "" {
		return first, err
	}
	// Each round finds one more move that is needed, among those that were made before the last one found.
	needed := []job.Move{first.culprit}
	for rest := first.beside; len(rest) > 0; {
		verdict, err := g.try(needed)
		if err != nil || verdict != judge.Bad && verdict != judge.Good {
			return first, err
		}
		if verdict == judge.Bad {
			break
		}
		next, err := g.tip(needed, suspects{moves: rest})
		if err != nil || next.inseparable != "" {
			return first, err
		}
		needed, rest = append(needed, next.culprit), next.beside
	}
	// The likeliest is the culprit, unless that is the user's own commit, which cannot be pinned.
	slices.Reverse(needed)
	if needed[0].Axis.Own() && len(needed) > 1 {
		needed[0], needed[1] = needed[1], needed[0]
	}
	return blamed{culprit: needed[0], beside: needed[1:], needed: true}, nil
}

// tip finds a suspect with which the failure appears, given that the fixed moves are always made. The suspects that
// were made before it come back beside it.
func (g groupTest) tip(fixed []job.Move, s suspects) (blamed, error) {
	// A place is how many of the suspects are moved.
	h := halving{good: 0, bad: len(s.moves)}
	for h.bad-h.good > 1 {
		next := h.next(1)
		if len(next) == 0 {
			return g.oneByOne(fixed, s.moves[:h.good], s.moves[h.good:h.bad])
		}
		cut := next[0]
		if slices.Contains(h.open(), s.likely) {
			cut = s.likely
		}
		verdict, err := g.try(fixed, s.moves[:cut])
		if err != nil {
			return blamed{}, err
		}
		h.note(cut, verdict)
	}
	return blamed{culprit: s.moves[h.good], beside: s.moves[:h.good]}, nil
}

// oneByOne tells apart suspects that cannot be tested in the usual order: each by itself, and then all but each.
func (g groupTest) oneByOne(fixed, made, left []job.Move) (blamed, error) {
	for _, m := range left {
		if verdict, err := g.try(fixed, made, []job.Move{m}); err != nil || verdict == judge.Bad {
			return blamed{culprit: m, beside: made}, err
		}
	}
	var names []string
	for i, m := range left {
		others := slices.Concat(made, left[:i], left[i+1:])
		if verdict, err := g.try(fixed, others); err != nil || verdict == judge.Good {
			return blamed{culprit: m, beside: others}, err
		}
		names = append(names, g.Job.Label(m.Axis, m.Axis.Point(g.ceiling)))
	}
	selection, err := g.only(slices.Concat(fixed, made, left[:1])...)
	if err != nil {
		return blamed{}, err
	}
	_, failure, t, err := g.compare(g.question, selection)
	if err != nil {
		return blamed{}, err
	}
	return blamed{inseparable: fmt.Sprintf("%s cannot be tried apart: %s", strings.Join(names, " and "), judged(failure, t, "").Reason)}, nil
}
