package search

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/plan"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/scenario"
)

// Checked is what a check found beyond its searches.
type Checked struct {
	Locked trial.Selection `json:"locked"`
	Newest trial.Selection `json:"newest"`
	// Working is the newest selection that was tried and works. It is nil if there is none.
	Working *trial.Selection `json:"working,omitempty"`
	// Baseline judges the locked selection by itself.
	Baseline Search `json:"baseline"`
	// Broken is set when the module fails at its locked versions, and Unknown says why the check could not finish.
	Broken  bool       `json:"broken,omitempty"`
	Unknown string     `json:"unknown,omitempty"`
	Tried   []TriedSet `json:"tried"`
}

// TriedSet is a trial that may differ from the locked selection on several axes.
type TriedSet struct {
	Releases trial.Selection `json:"releases"`
	Trial    Judged          `json:"trial"`
}

type checker struct {
	*Session
	Checked
	// locked is the trial that all others are compared with.
	locked *trial.Trial
}

// check compares the locked releases with the newest.
func (s *Session) check() (Answer, error) {
	c := &checker{Session: s, Checked: Checked{Locked: s.Plan.Base, Newest: s.Plan.Base}}
	for _, m := range s.Plan.Moves {
		c.Newest = m.Axis.Move(c.Newest, m.Newest())
	}
	answer := Answer{Check: &c.Checked}
	err := c.judgeBaseline()
	if err == nil && !c.Broken && c.Unknown == "" {
		answer.Searches, err = c.findRegressions()
	}
	for i := 0; err == nil && i < len(answer.Searches); i++ {
		found := &answer.Searches[i]
		// A pin must also avoid the other regressions on its axis.
		if works := found.Axis.Point(*c.Working); c.Unknown == "" && works != found.Boundaries[0].Before {
			found.LastSound = works
		}
		err = s.explain(found)
	}
	return answer, err
}

func (c *checker) task(selection trial.Selection) task {
	t := task{wish: newWish(c.Plan.Request(selection), "", trial.Compare, c.label(selection))}
	if len(c.moved(selection)) > 0 {
		works := func(t *trial.Trial) bool { return !t.Observation.Stopped }
		t.control = &control{newWish(c.Plan.Request(c.Locked), "", trial.Control, c.label(c.Locked)), works}
	}
	return t
}

func (c *checker) judgeBaseline() error {
	tasks := []task{c.task(c.Locked)}
	// The newest selection is needed only if the locked one works, so it gets a spare slot and no retry yet.
	if c.Plan.Slots > 1 {
		tasks = append(tasks, c.task(c.Newest))
		tasks[1].tries = 1
	}
	trials, err := c.gather(c.Plan.Slots, tasks...)
	if err != nil {
		return err
	}
	c.locked = trials[0]
	c.Baseline = alone(c.Plan.Question(), c.Plan.Axis, c.locked)
	tried := c.Baseline.Trials[0]
	// Real state nearly always has some drift, which is no fault of the releases.
	drift := c.Plan.StateFrom != "" && !tried.Observation.Stopped && c.Plan.Scenario.Failure.Kind == scenario.Auto
	switch {
	case tried.Verdict == judge.Untestable:
		c.Unknown = "the locked versions cannot be tested: " + tried.Reason
	case tried.Verdict == judge.Bad && drift:
		tried.Verdict = judge.Good
	case tried.Verdict == judge.Bad:
		c.Broken = true
	}
	c.note(c.Locked, tried)
	return nil
}

// findRegressions starts from the newest selection. While that fails, it finds the axis to blame, searches it, and
// holds it at its last good release.
func (c *checker) findRegressions() (regressions []Search, _ error) {
	c.Working = &c.Locked
	for ceiling := c.Newest; ; {
		q := c.Plan.Question()
		verdict, failure, t, err := c.compare(q, ceiling)
		switch {
		case err != nil:
			return nil, err
		case verdict == judge.Good:
			c.Working = &ceiling
			return regressions, nil
		case verdict != judge.Bad:
			c.Unknown = fmt.Sprintf("%s cannot be tested: %s", c.label(ceiling), judged(failure, t, "").Reason)
			return regressions, nil
		}
		q.Only = failure.Sample
		searches, err := c.pursue(q, ceiling)
		if err != nil {
			return nil, err
		}
		if len(searches[0].Boundaries) == 0 {
			c.Unknown = fmt.Sprintf("%s fails (%s), but no release can be blamed: %s", c.label(ceiling), failure.In(t).Line(), searches[0].Why)
			return regressions, nil
		}
		for _, found := range searches {
			found.Culprits, found.LastSound = nil, ""
			regressions = append(regressions, found)
			if before := found.Boundaries[0].Before; before.Compare(found.Axis.Point(ceiling)) < 0 {
				ceiling = found.Axis.Move(ceiling, before)
			}
		}
	}
}

func (c *checker) label(selection trial.Selection) string {
	var moved []string
	for _, m := range c.moved(selection) {
		moved = append(moved, m.Axis.Lead().Type()+" "+string(m.Axis.Point(selection)))
	}
	if len(moved) == 0 {
		return "locked"
	}
	return strings.Join(moved, " + ")
}

func (c *checker) moved(selection trial.Selection) []plan.Move {
	return slices.DeleteFunc(slices.Clone(c.Plan.Moves), func(m plan.Move) bool { return m.Axis.Point(selection) == m.Locked() })
}

// only is the locked selection with some axes moved to where ceiling has them.
func (c *checker) only(ceiling trial.Selection, moves ...plan.Move) trial.Selection {
	selection := c.Locked
	for _, m := range moves {
		selection = m.Axis.Move(selection, m.Axis.Point(ceiling))
	}
	return selection
}

// note lists a selection among those that were compared, once.
func (c *checker) note(selection trial.Selection, tried Judged) {
	if !slices.ContainsFunc(c.Tried, func(t TriedSet) bool { return t.Releases.String() == selection.String() }) {
		tried.Purpose = trial.Compare
		c.Tried = append(c.Tried, TriedSet{selection, tried})
	}
}

// compare judges a selection against the locked one, as [judge.Question.Compare] does, and also returns its trial.
func (c *checker) compare(q judge.Question, selection trial.Selection) (judge.Verdict, *judge.Failure, *trial.Trial, error) {
	wanted := c.task(selection)
	t, err := c.one(wanted)
	if err != nil {
		return "", nil, nil, err
	}
	_, spoilt := c.outcome(wanted.wish)
	verdict, failure := q.Compare(c.locked, t, spoilt.ownTrouble())
	tried := judged(failure, t, "")
	if verdict == judge.Good && tried.Verdict == judge.Bad {
		tried.Verdict, tried.Reason = judge.Good, "nothing that the locked versions do not show"
	}
	c.note(selection, tried)
	return verdict, failure, t, nil
}

// blame finds the fewest moved axes that make the failure show.
func (c *checker) blame(q judge.Question, ceiling trial.Selection) ([]plan.Move, error) {
	fails := func(moves ...plan.Move) (bool, error) {
		verdict, _, _, err := c.compare(q, c.only(ceiling, moves...))
		return verdict == judge.Bad, err
	}
	suspects := c.moved(ceiling)
	// The provider that the failure is about is the likeliest.
	if q.Only != nil {
		if i := slices.IndexFunc(suspects, func(m plan.Move) bool { return m.Axis.Has(q.Only.Provider) }); i > 0 {
			suspects[0], suspects[i] = suspects[i], suspects[0]
		}
	}
	for _, m := range suspects {
		if byItself, err := fails(m); byItself || err != nil {
			return []plan.Move{m}, err
		}
	}
	for i := len(suspects) - 1; i >= 0 && len(suspects) > 2; i-- {
		without := slices.Delete(slices.Clone(suspects), i, i+1)
		still, err := fails(without...)
		if err != nil {
			return nil, err
		}
		if still {
			suspects = without
		}
	}
	return suspects, nil
}

// pursue searches the axis that is to blame, with any that it needs held where they fail together.
func (c *checker) pursue(q judge.Question, ceiling trial.Selection) ([]Search, error) {
	guilty, err := c.blame(q, ceiling)
	if err != nil {
		return nil, err
	}
	culprit, partners := guilty[0], guilty[1:]
	bad := culprit.Axis.Point(ceiling)
	between := plan.Range{Candidates: culprit.Candidates[:slices.Index(culprit.Candidates, bad)+1], Good: culprit.Locked(), Bad: bad}
	l := c.newLine(culprit.Axis, c.only(ceiling, partners...), between, q)
	// A further failure might not need the partners, and would then be blamed on them too.
	l.all = len(partners) == 0
	if err := c.drive(l, c.Plan.Slots); err != nil {
		return nil, err
	}
	searches := l.searches()
	for _, m := range partners {
		searches[0].Together = append(searches[0].Together, m.Axis.Providers...)
	}
	return searches, nil
}
