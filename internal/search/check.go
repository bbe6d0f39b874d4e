package search

import (
	"cmp"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/judge"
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

// check compares the locked releases with the newest.
func (s *Session) check() (Answer, error) {
	j := s.Job
	c := &Checked{Locked: j.Base, Newest: j.Upgraded()}
	answer := Answer{Check: c}
	b := s.newBlamer(c.Locked, "locked", j.Moves)
	b.all = true
	tasks := []task{b.task(c.Locked)}
	// The newest selection is needed only if the locked one works, so it gets a spare slot and no retry yet.
	if j.Slots > 1 {
		tasks = append(tasks, b.task(c.Newest))
		tasks[1].tries = 1
	}
	trials, err := s.gather(j.Slots, tasks...)
	if err != nil {
		return answer, err
	}
	c.judgeBaseline(j, trials[0])
	if c.Broken || c.Unknown != "" {
		return answer, nil
	}
	err = b.findCulprits(c.Newest)
	c.Tried, c.Unknown, c.Working = append(c.Tried, b.tried...), b.unknown, cmp.Or(b.working, &c.Locked)
	for _, searches := range b.found {
		// Each failure is a regression of its own, which the history may or may not know.
		for _, found := range searches {
			found.Culprits = nil
			answer.Searches = append(answer.Searches, found)
		}
	}
	for i := 0; err == nil && i < len(answer.Searches); i++ {
		err = s.explain(&answer.Searches[i])
	}
	return answer, err
}

func (c *Checked) judgeBaseline(j *job.Job, locked *trial.Trial) {
	c.Baseline = alone(j.Question(), j.Axis, locked)
	tried := c.Baseline.Trials[0]
	// Real state nearly always has some drift, which is no fault of the releases.
	drift := j.StateFrom != "" && !tried.Observation.Stopped && j.Scenario.Failure.Kind == scenario.Auto
	switch {
	case tried.Verdict == judge.Untestable:
		c.Unknown = "the locked versions cannot be tested: " + tried.Reason
	case tried.Verdict == judge.Bad && drift:
		tried.Verdict = judge.Good
	case tried.Verdict == judge.Bad:
		c.Broken = true
	}
	c.Tried = []TriedSet{{c.Locked, tried}}
}
