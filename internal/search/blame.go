package search

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// TriedSet is a trial that may differ from another on several axes.
type TriedSet struct {
	Releases trial.Selection `json:"releases"`
	Trial    Judged          `json:"trial"`
}

// blamer is the planner that finds which of several moves are behind the failures at their end.
type blamer struct {
	*Session
	question judge.Question
	// start is where the moves start from, and startName what the progress calls it.
	start     trial.Selection
	startName string
	moves     []job.Move
	// all is set when every failure gets its culprit, and not only the gravest.
	all bool

	// found has, for each axis that was searched with success, the gravest failure's search and then the others'.
	found [][]Search
	tried []TriedSet
	// ceiling is the end of the moves, with each culprit held before its failures start.
	ceiling trial.Selection
	// tookBack is set once constraints have taken another axis back with a culprit.
	tookBack bool
	// working is the ceiling, once a trial has shown that it has no failure which the start lacks.
	working *trial.Selection
	// unknown says why there is none, and stuck is then the search that gave no boundary, if that is why.
	unknown string
	stuck   *Search
}

func (s *Session) newBlamer(start trial.Selection, name string, moves []job.Move) *blamer {
	return &blamer{Session: s, question: s.Job.Question(), start: start, startName: name, moves: moves, all: s.Job.AttributesAll()}
}

// blameUpTo finds the culprits of the failures at the end of the moves, and the nearest selection to it that works.
func (b *blamer) blameUpTo(end trial.Selection) error {
	b.ceiling = end
	if b.leadsDown() {
		return b.findFloors(end)
	}
	defer b.share(nil)
	if err := b.consultPeers(end); err != nil {
		return err
	}
	verdict, err := b.clearCeiling(b.pursue)
	switch {
	case err != nil || verdict == judge.Bad:
		return err
	case verdict != judge.Good:
		return b.findRestAt(end)
	}
	working := b.ceiling
	// What had to go back with a culprit may have a failure of its own.
	if b.tookBack {
		err = b.findRestAt(end)
	}
	b.working, b.ceiling = &working, working
	b.pinAtCeiling()
	return err
}

// clearCeiling has pursue move the ceiling away from each failure which the start lacks. It returns the last verdict on
// the ceiling, and unless that is good sets unknown.
func (b *blamer) clearCeiling(pursue func(*judge.Failure, *trial.Trial) error) (judge.Verdict, error) {
	for {
		verdict, failure, t, err := b.weigh(b.ceiling)
		switch {
		case err != nil || verdict == judge.Good:
			return verdict, err
		case verdict != judge.Bad:
			return verdict, b.untestable(failure, t)
		case len(b.found) > 0 && !b.all:
			b.unknown = fmt.Sprintf("there is another failure (%s). To find where it starts, which creates resources again, pass --all", failure.In(t).Line())
			return verdict, nil
		}
		if err := pursue(failure, t); err != nil || b.unknown != "" {
			return verdict, err
		}
	}
}

// findRestAt goes on when the culprits cannot be held back, as when the module uses what their new releases added.
// The failures that the end of the moves shows by itself can still be attributed, one by one.
func (b *blamer) findRestAt(end trial.Selection) error {
	if len(b.found) == 0 || !b.all || !b.question.Open() {
		return nil
	}
	held, unknown := b.ceiling, b.unknown
	defer func() { b.ceiling, b.unknown = held, unknown }()
	b.question = b.question.Ignoring(b.explains)
	for {
		b.ceiling, b.unknown = end, ""
		verdict, failure, t, err := b.compare(b.question, end)
		if err != nil || verdict != judge.Bad {
			return err
		}
		if err := b.pursue(failure, t); err != nil || b.unknown != "" {
			return err
		}
		held = heldBefore(held, b.found[len(b.found)-1])
	}
}

// explains reports whether a finding starts at a boundary that has been found.
func (b *blamer) explains(f finding.Finding) bool {
	like := b.question.Like(f)
	for _, s := range slices.Concat(b.found...) {
		is := func(want judge.Verdict, point release.Version) bool {
			trials := b.Table.Of(trial.KeyOf(s.At(point), ""))
			like.Study(trials...)
			return slices.ContainsFunc(trials, func(t *trial.Trial) bool { return like.Verdict(t) == want })
		}
		if finding.Same(s.Failure.Sample(), f) || is(judge.Bad, s.Boundaries[0].After) && is(judge.Good, s.Boundaries[0].Before) {
			return true
		}
	}
	return false
}

// untestable says which of the two ends kept them from being compared.
func (b *blamer) untestable(failure *judge.Failure, end *trial.Trial) error {
	selection, t := b.ceiling, end
	if judged(failure, end, "").Verdict == judge.Bad {
		start, err := b.one(b.task(b.start))
		if err != nil {
			return err
		}
		selection, t = b.start, start
	}
	b.unknown = fmt.Sprintf("%s cannot be tested: %s", b.label(selection), judged(failure, t, "").Reason)
	return nil
}

// pinAtCeiling makes each culprit's pin also avoid the other failures on its axis.
func (b *blamer) pinAtCeiling() {
	for _, searches := range b.found {
		for i, s := range searches {
			if works := s.Axis.Point(b.ceiling); works != s.Boundaries[0].Before {
				searches[i].LastSound = works
			}
		}
	}
}

func (b *blamer) task(selection trial.Selection) task {
	t := b.taskAt(selection, trial.Compare, b.label(selection))
	if len(b.moved(selection)) > 0 {
		works := func(t *trial.Trial) bool { return !t.Observation.Stopped }
		t.control = &control{newWish(b.Job.Trial(b.start), "", trial.Control, b.startName), works}
	}
	return t
}

// maxNamed is how many moves a label names.
const maxNamed = 3

func (b *blamer) label(selection trial.Selection) string {
	var names []string
	for _, m := range b.moved(selection) {
		names = append(names, b.Job.Label(m.Axis, m.Axis.Point(selection)))
	}
	switch {
	case len(names) == 0:
		return b.startName
	case len(names) > maxNamed:
		names = append(names[:maxNamed-1], fmt.Sprintf("%d other moves", len(names)-maxNamed+1))
	}
	return strings.Join(names, " + ")
}

func (b *blamer) moved(selection trial.Selection) []job.Move {
	return slices.DeleteFunc(slices.Clone(b.moves), func(m job.Move) bool { return m.Axis.Point(selection) == m.From() })
}

// only is the start with some axes moved to where the ceiling has them, and others as far as constraints then ask.
func (b *blamer) only(moves ...job.Move) (trial.Selection, error) {
	selection := b.start
	for _, m := range moves {
		selection = m.Axis.Move(selection, m.Axis.Point(b.ceiling))
	}
	return b.completeToward(selection, b.ceiling)
}

// completeToward completes a selection with moves that lead toward another.
func (b *blamer) completeToward(at, end trial.Selection) (trial.Selection, error) {
	return b.completeWithin(at, between(b.moves, at, end))
}

// judgedTask is a task whose progress has its verdict against the start.
func (b *blamer) judgedTask(q judge.Question, selection trial.Selection) task {
	wanted := b.task(selection)
	wanted.describe = func(t *trial.Trial, e *Event) {
		if start := b.wholeTrial(b.start); start != nil {
			e.Verdict, _ = q.Compare(start, t, false)
		}
	}
	return wanted
}

// compare judges a selection against the start, as [judge.Question.Compare] does, and also returns its trial.
func (b *blamer) compare(q judge.Question, selection trial.Selection) (judge.Verdict, *judge.Failure, *trial.Trial, error) {
	wanted := b.judgedTask(q, selection)
	trials, err := b.gather(b.task(b.start), wanted)
	if err != nil {
		return "", nil, nil, err
	}
	start, t := trials[0], trials[1]
	_, spoilt := b.outcome(wanted.wish)
	verdict, failure := q.Compare(start, t, spoilt.ownTrouble())
	// A failure that does not show here is absent only if the trial got as far as it.
	if q.Only != nil && verdict != judge.Bad {
		failure = b.sought(q)
		verdict = judged(failure, t, "").Verdict
	}
	tried := judged(failure, t, "")
	if verdict == judge.Good && tried.Verdict == judge.Bad {
		tried.Verdict, tried.Reason = judge.Good, "nothing that is new since "+b.startName
	}
	if !slices.ContainsFunc(b.tried, func(known TriedSet) bool { return known.Releases.String() == selection.String() }) && len(b.moved(selection)) > 0 {
		tried.Purpose = trial.Compare
		b.tried = append(b.tried, TriedSet{selection, tried})
	}
	return verdict, failure, t, nil
}

// sought is the question's one failure, with all that the table shows of it.
func (b *blamer) sought(q judge.Question) *judge.Failure {
	failure := q.Like(*q.Only)
	for _, t := range b.Table.Rows {
		if t.Whole() {
			failure.Study(t)
		}
	}
	return failure
}

// pursue finds the culprit of a failure of the ceiling, and lowers the ceiling.
func (b *blamer) pursue(failure *judge.Failure, t *trial.Trial) error {
	q := b.question
	q.Only = failure.Sample
	searches, err := b.search(q, *failure.In(t))
	if err != nil || len(searches) == 0 {
		return err
	}
	b.share(searches)
	b.disown(searches)
	held := heldBefore(b.ceiling, searches)
	b.found = append(b.found, searches)
	b.ceiling, err = b.completeToward(held, b.start)
	b.tookBack = b.tookBack || b.ceiling.String() != held.String()
	return err
}

// disown takes the failures that some searches have attributed out of those that the searches of other axes saw in
// passing, where they would stand against a release that is not to blame.
func (b *blamer) disown(attributed []Search) {
	isAttributed := func(other Group) bool {
		return slices.ContainsFunc(attributed, func(s Search) bool { return s.blames(other.Finding) })
	}
	for _, searches := range b.found {
		for i, s := range searches {
			if !s.Axis.Equal(attributed[0].Axis) {
				searches[i].Others = slices.DeleteFunc(slices.Clone(s.Others), isAttributed)
			}
		}
	}
}

// heldBefore moves a selection to the last point before all the regressions that one line has found, or to its fix.
func heldBefore(selection trial.Selection, searches []Search) trial.Selection {
	if b := searches[0].Boundaries[0]; b.Kind == job.Fix {
		return searches[0].Axis.Move(selection, b.After)
	}
	oldest := math.MaxInt
	for _, s := range searches {
		oldest = min(oldest, slices.Index(s.Candidates, s.Boundaries[0].Before))
	}
	return searches[0].Axis.Move(selection, searches[0].Candidates[oldest])
}
