// Package search holds the planners: each reads the table of finished trials, asks for more, and in the end gives an
// [Answer]. A [Session] stands between them and a runner.
//
// It has no I/O, goroutines or clock, and ranges over no map, so the same code runs in a process and, replayed, in a
// workflow. A planner keeps no conclusion from one round to the next. So a trial that changes the picture, say by
// showing that the failure first learnt is in every release, simply leads to other conclusions.
package search

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/scenario"
)

// Event is a trial starting or ending. It quotes no message or value, since not all secrets are known yet.
type Event struct {
	ID      int           `json:"id"`
	Label   string        `json:"label"`
	Purpose trial.Purpose `json:"purpose"`
	// Focused is set for a trial of only the resources that fail.
	Focused bool `json:"focused,omitempty"`
	// Done is set when it has ended. Then Verdict is empty if it was dropped, or there is no failure to judge by yet.
	Done     bool          `json:"done,omitempty"`
	Dropped  bool          `json:"dropped,omitempty"`
	Verdict  judge.Verdict `json:"verdict,omitempty"`
	Headline string        `json:"headline,omitempty"`
	Duration time.Duration `json:"duration,omitempty"`
	// Ranges are where the boundaries are known to lie, and Left how many candidates in them are untried.
	Ranges []Boundary `json:"ranges,omitempty"`
	Left   int        `json:"left,omitempty"`
	// Remaining is about how many trials are still to come.
	Remaining int `json:"remaining,omitempty"`
	// Schemas, if set, makes it no trial's event: it counts the schemas that the answer still waits for.
	Schemas int `json:"schemas,omitempty"`
}

// Session carries out one job. It is not safe for concurrent use.
type Session struct {
	Job    *job.Job
	Runner trial.Runner
	// Upstream, Peers and, unless the job goes forward, Files may be nil.
	Upstream trial.Upstream
	Files    Files
	Peers    Peers
	// Table may start with the trials of an interrupted search.
	Table trial.Table
	// OnEvent hears of progress, and OnTrial of each trial that is added to the table. Either may be nil.
	OnEvent func(Event)
	OnTrial func(*trial.Trial)

	lastID  int
	flights []*flight
	schemas schemas

	constraints constraints
	// shared is what the peers have found.
	shared []job.Guess
}

// flight is a trial under way.
type flight struct {
	*trial.Trial
	key       trial.Key
	label     string
	cancelled bool
}

// Run finds the answer to the job's command. With an error, the answer has only the secrets to mask in it.
func (s *Session) Run() (Answer, error) {
	answer, err := s.answer()
	if err == nil {
		err = s.furtherRounds(&answer)
	}
	for i := 0; err == nil && i < len(answer.Searches); i++ {
		err = s.lookInside(&answer.Searches[i])
	}
	if err == nil {
		err = s.vet(&answer)
	}
	if err == nil && s.Job.Patch && s.Job.Forward {
		err = s.goForward(&answer)
	} else if err == nil && s.Job.Patch {
		answer.Remedy, err = s.remedy(answer.Searches)
	}
	// A provider's message needs masking in an error as in a result.
	if _, quotes := errors.AsType[setupError](err); err != nil && !quotes {
		return Answer{}, err
	}
	answer.Ran, answer.Notes = len(s.Table.Rows), append(answer.Notes, s.chanceNotes()...)
	if unlike := s.unlikeOwnRun(); unlike != "" {
		answer.Notes = append(answer.Notes, unlike)
	}
	if maskErr := s.learnSecrets(&answer); maskErr != nil {
		return Answer{}, maskErr
	}
	return answer, err
}

func (s *Session) answer() (answer Answer, err error) {
	goal := s.Job.Goal()
	switch goal.Planner {
	case job.NoTrials:
		answer.Searches = []Search{untried(&s.Job.Space)}
	case job.OneTrial:
		answer, err = s.single()
	case job.Upgrades:
		answer, err = s.upgradePath()
	case job.OnePatch:
		answer, err = s.recheck()
	default:
		answer, err = s.findCulprits()
	}
	for i := 0; err == nil && goal.Explains && i < len(answer.Searches); i++ {
		err = s.explain(&answer.Searches[i])
	}
	return answer, err
}

// planner decides which trials to run.
type planner interface {
	// plan reads the table, and puts into the round the trials that it wants now. When it wants none and none is
	// under way, it has its answer.
	plan(*round)
	// ahead lists the selections that it is likely to want soon and that need downloading, each only once.
	ahead() []trial.Selection
	// describe says what a trial that has just ended means.
	describe(*trial.Trial, *Event)
}

// drive runs the trials that a planner wants, up to slots at once, until it has its answer.
func (s *Session) drive(p planner, slots int) error {
	for {
		r := s.newRound(slots - len(s.flights))
		p.plan(r)
		for _, w := range r.wishes {
			s.start(w)
		}
		if len(s.flights) == 0 {
			return nil
		}
		s.askForSchemas()
		for _, selection := range p.ahead() {
			s.Runner.Prefetch(selection)
		}
		for _, f := range s.flights {
			// An apply is never cut short for speed.
			if r.obsolete != nil && r.obsolete(f) && !f.Request.Creates() && !f.cancelled {
				f.cancelled = true
				s.Runner.Cancel(f.ID)
			}
		}
		if err := s.land(p); err != nil {
			return err
		}
	}
}

func (s *Session) start(w wish) {
	s.lastID++
	t := &trial.Trial{ID: s.lastID, Request: w.request, Variant: w.variant, Focus: w.focus, StandsIn: w.standsIn, Purpose: w.purpose, After: len(s.Table.Rows)}
	f := &flight{Trial: t, key: w.key, label: w.label}
	s.flights = append(s.flights, f)
	s.Runner.Start(t.ID, w.request, w.pause)
	if s.OnEvent != nil {
		s.OnEvent(f.event())
	}
}

func (f *flight) event() Event {
	return Event{ID: f.ID, Label: f.label, Purpose: f.Purpose, Focused: f.Focus != nil}
}

// wait takes the next trial to end off the list of flights.
func (s *Session) wait() (f *flight, dropped bool, err error) {
	ended, err := s.Runner.Wait()
	for err == nil && s.takeSchema(ended) {
		s.askForSchemas()
		ended, err = s.Runner.Wait()
	}
	if err != nil {
		return nil, false, err
	}
	i := slices.IndexFunc(s.flights, func(f *flight) bool { return f.ID == ended.ID })
	if i < 0 {
		return nil, false, fmt.Errorf("trial %d ended, and was never started", ended.ID)
	}
	f = s.flights[i]
	s.flights = slices.Delete(s.flights, i, i+1)
	f.Observation = ended.Observation
	return f, ended.Cancelled, nil
}

// land waits for a trial, and adds it to the table.
func (s *Session) land(p planner) error {
	f, dropped, err := s.wait()
	if err != nil {
		return err
	}
	if !dropped {
		f.StandsIn = f.StandsIn && s.canStandIn(f.Trial)
		s.Table.Add(f.Trial)
		// With another axis moved, the same step may be what that axis breaks.
		if err := setupFailure(f.Trial); err != nil && f.Variant == "" && s.Job.OnAxis(f.Request.Releases) {
			return err
		}
		if s.OnTrial != nil {
			s.OnTrial(f.Trial)
		}
	}
	if s.OnEvent != nil {
		e := f.event()
		e.Done, e.Dropped, e.Duration = true, dropped, f.Observation.Duration
		if !dropped {
			p.describe(f.Trial, &e)
		}
		s.OnEvent(e)
	}
	return nil
}

// drain stops the trials that are under way, and waits for them.
func (s *Session) drain() error {
	for _, f := range s.flights {
		s.Runner.Cancel(f.ID)
	}
	for len(s.flights) > 0 {
		if _, _, err := s.wait(); err != nil {
			return err
		}
	}
	return nil
}

// setupError quotes why a set-up step failed.
type setupError struct{ error }

// setupFailure is the error for a set-up step that failed with a release of its own, as it would in every trial.
func setupFailure(t *trial.Trial) error {
	obs, steps := t.Observation, t.Request.Steps
	if !obs.Stopped || judge.Troubled(t) || obs.Completed >= len(steps) || obs.Halt != "" {
		return nil
	}
	step := steps[obs.Completed]
	setsUp := step.Setup || obs.Completed < scenario.Pinned(steps)
	// A step that pins another subject runs with the candidate all the same.
	if !setsUp || step.Version == "" || !step.Subject.IsZero() {
		return nil
	}
	why := obs.Obstacle
	if f, ok := obs.Blocker(); ok && why == "" {
		why = f.Headline() + ": " + f.Text()
	}
	return setupError{fmt.Errorf("set-up step %d (%s with %s) failed, so no release can be judged: %s", obs.Completed+1, step.Kind, step.Version, why)}
}
