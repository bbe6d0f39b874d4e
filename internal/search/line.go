package search

import (
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// line is the planner of a search along one axis, with every other axis held unless constraints take it along. It names
// candidates by their index.
type line struct {
	session *Session
	axis    trial.Axis
	// held is a selection that has every other axis where the line holds it.
	held trial.Selection
	job.Range
	question     judge.Question
	sweep, flaky bool
	// all is set when every failure in the range gets its boundary, and not only the gravest.
	all bool
	// anySide is set when nobody has said on which side to search, so that a fix will do if there is no regression.
	anySide bool
	// named is set when the progress must say which axis a trial is on.
	named bool
	// toFloor is set along a move that leads down.
	toFloor   bool
	good, bad int

	// movable has the axes that a candidate may take along. Completed is set for the candidates that have taken what they
	// need, and pending lists those that must before the line goes on.
	movable   []job.Move
	completed []bool
	pending   []int

	selections []trial.Selection
	keys       []trial.Key
	index      map[trial.Key]int
	cached     []bool
	// trials are those of the table's first rows that lie on the line, and at holds the index of each.
	rows    int
	trials  []*trial.Trial
	at      map[*trial.Trial]int
	byIndex [][]*trial.Trial
	// focus is nil until focusSought, and then too if trials stay whole.
	focus       *focus
	focusSought bool
	// halt says why no further trial should create anything, if the last one said so.
	halt string
	// failures keeps each failure from round to round, so that it studies each trial only once.
	failures map[string][]*judge.Failure
}

// none is the index of no candidate.
const none = -1

func (s *Session) newLine(axis trial.Axis, held trial.Selection, r job.Range, q judge.Question) *line {
	n := len(r.Candidates)
	l := &line{
		session: s, axis: axis, held: held, Range: r, question: q, sweep: s.Job.Goal().Planner == job.EveryRelease, flaky: s.Job.Flaky,
		cached: make([]bool, n), completed: make([]bool, n),
	}
	for _, v := range r.Candidates {
		l.selections = append(l.selections, axis.Move(held, v))
	}
	l.start()
	for _, i := range l.indexes(r.Cached) {
		l.cached[i] = true
	}
	l.good, l.bad = slices.Index(r.Candidates, r.Good), slices.Index(r.Candidates, r.Bad)
	if l.Find == "" {
		l.Find, l.anySide = job.Regression, l.good == none && !l.flaky
		if l.bad != none && l.bad < l.good {
			l.Find = job.Fix
		}
	}
	return l
}

// start has the line read the table anew, for the selections that it has now.
func (l *line) start() {
	n := len(l.selections)
	l.keys, l.index = make([]trial.Key, n), make(map[trial.Key]int, n)
	for i, selection := range l.selections {
		l.keys[i] = trial.KeyOf(selection, "")
		l.index[l.keys[i]] = i
	}
	l.rows, l.trials, l.at, l.byIndex = 0, nil, map[*trial.Trial]int{}, make([][]*trial.Trial, n)
	l.focus, l.focusSought, l.failures = nil, false, map[string][]*judge.Failure{}
}

// indexes has the index of each version that is a candidate.
func (l *line) indexes(versions []release.Version) (all []int) {
	for _, v := range versions {
		if i := slices.Index(l.Candidates, v); i != none {
			all = append(all, i)
		}
	}
	return all
}

func (l *line) version(t *trial.Trial) release.Version { return l.Candidates[l.at[t]] }

func (l *line) newest() int { return len(l.Candidates) - 1 }

// catchUp takes in the table's new trials, whichever planner asked for them.
func (l *line) catchUp() {
	rows := l.session.Table.Rows
	for _, t := range rows[l.rows:] {
		l.take(t)
	}
	l.rows = len(rows)
}

func (l *line) take(t *trial.Trial) {
	i, onLine := l.index[t.Answers()]
	if !onLine || l.session.wasChance(t) {
		return
	}
	l.halt = t.Observation.Halt
	// A trial that the halt kept from starting says nothing about its release.
	if l.halt == "" || t.Observation.Obstacle != l.halt {
		l.trials, l.byIndex[i] = append(l.trials, t), append(l.byIndex[i], t)
		l.at[t] = i
	}
}

// remember returns the failures that build made the first time that it was given this key.
func (l *line) remember(key string, build func() []*judge.Failure) []*judge.Failure {
	if _, known := l.failures[key]; !known {
		l.failures[key] = build()
	}
	return l.failures[key]
}

func (l *line) rememberOne(key string, build func() *judge.Failure) *judge.Failure {
	return l.remember(key, func() []*judge.Failure { return []*judge.Failure{build()} })[0]
}

// blank is the view before any failure is known: what runs to the end is good.
func (l *line) blank() view {
	v := l.under(l.rememberOne("nothing", l.question.Nothing))
	if l.focus != nil {
		gravest := l.under(l.focus.gravest)
		v.trust, v.inStream = gravest.trust, gravest.inStream
	}
	return v
}

// suspects lists what the failure may be, given some trials of one release.
func (l *line) suspects(trials []*trial.Trial, ownTrouble bool) []*judge.Failure {
	var good []*trial.Trial
	if l.good != none {
		good = l.byIndex[l.good]
	}
	key := fmt.Sprint(ownTrouble, l.question.Output(good) != nil, trials[0].Row, len(trials))
	return l.remember(key, func() []*judge.Failure { return l.question.Suspects(trials, good, ownTrouble) })
}

// wish is a trial of a candidate that runs the scenario's first steps.
func (l *line) wish(index, steps int, purpose trial.Purpose) wish {
	request := l.session.Job.FirstSteps(l.selections[index], steps)
	request.Calls = l.logsCalls(l.keys[index], purpose)
	label := l.axis.Short(l.Candidates[index])
	if l.named {
		label = l.session.Job.Label(l.axis, l.Candidates[index])
	}
	return wish{request: request, key: l.keys[index], purpose: purpose, label: label}
}

func (l *line) plan(r *round) {
	a := l.assess(r)
	l.pending = l.incomplete(r.wishes)
	if len(l.pending) > 0 {
		r.wishes = nil
		return
	}
	r.obsolete = func(f *flight) bool { return !a.matters(l.index[f.key]) || a.outdated(f) }
}

func (l *line) ahead() (selections []trial.Selection) {
	if !slices.Contains(l.cached, false) {
		return nil
	}
	r := l.session.newRound(1)
	l.assess(r)
	for _, w := range r.wishes {
		// Of two equally good cuts, the search then takes the one that is being fetched.
		if i := l.index[w.key]; !l.cached[i] && len(l.byIndex[i]) == 0 {
			l.cached[i] = true
			selections = append(selections, w.request.Releases)
		}
	}
	return selections
}

// confirmations is how many trials confirm a boundary.
const confirmations = 2

func (l *line) describe(t *trial.Trial, e *Event) {
	a := l.assess(l.session.newRound(0))
	v := a.view
	if v.Placed() || a.done || judge.Troubled(t) {
		e.Verdict, e.Headline = v.Failure.Verdict(t).Public(), v.Headline(t)
	} else {
		e.Headline = judge.Gist(t.Observation)
	}
	// Once the gravest failure has its boundary, the trials are for the next.
	searching := a.conclusion
	if i := slices.IndexFunc(a.others, func(c conclusion) bool { return !c.done }); i >= 0 {
		searching = a.others[i]
	}
	for _, b := range searching.boundaries {
		left := 0
		for i := min(b.good, b.bad) + 1; i < max(b.good, b.bad); i++ {
			if searching.view.verdict(i) == judge.Unknown {
				left++
			}
		}
		shown := l.public(b)
		shown.Before, shown.After, shown.Untested = release.Version(l.axis.Short(shown.Before)), release.Version(l.axis.Short(shown.After)), nil
		e.Ranges = append(e.Ranges, shown)
		e.Left += left
		e.Remaining += job.Halvings(left+1) + confirmations
	}
	switch {
	case searching.done:
		e.Remaining = 0
	case len(searching.boundaries) == 0 || l.flaky:
		e.Remaining = max(1, l.session.Job.Estimate(l.Range)-len(l.trials))
	}
}
