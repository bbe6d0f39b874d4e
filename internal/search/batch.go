package search

import (
	"cmp"
	"slices"

	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// task is a wish for one trial that neither trouble nor chance has spoilt.
type task struct {
	wish
	// control may be nil.
	control *control
	// tries, if set, limits how often the trial is run when it meets trouble, and rules out any other repeat.
	tries int
	// describe, if set, adds to the event of each trial that ends.
	describe func(*trial.Trial, *Event)
}

// taskAt asks for the scenario's trial of a selection.
func (s *Session) taskAt(at trial.Selection, purpose trial.Purpose, label string) task {
	return task{wish: newWish(s.Job.Trial(at), "", purpose, label)}
}

// once is the task without any repeat or retry.
func (t task) once() task {
	t.tries = 1
	return t
}

// batch is the planner of tasks that do not depend on each other.
type batch struct {
	session *Session
	tasks   []task
}

// gather runs the tasks that the table has no answer to, and returns each task's trial. That is a spoilt one if the
// trouble did not pass.
func (s *Session) gather(tasks ...task) (trials []*trial.Trial, _ error) {
	if err := s.drive(batch{s, tasks}, s.Job.Slots); err != nil {
		return nil, err
	}
	for _, t := range tasks {
		trials = append(trials, s.trialOf(t))
	}
	return trials, nil
}

// one is gather for a single task, whose repeats run one after the other.
func (s *Session) one(t task) (*trial.Trial, error) {
	if err := s.drive(batch{s, []task{t}}, 1); err != nil {
		return nil, err
	}
	return s.trialOf(t), nil
}

func (s *Session) trialOf(done task) *trial.Trial {
	sound, spoilt := s.outcome(done.wish)
	return cmp.Or(sound, spoilt.last)
}

// outcome finds the trial in the table that answers a wish. If there is none, it says how many were spoilt.
func (s *Session) outcome(w wish) (sound *trial.Trial, spoilt streak) {
	trials, spoilt := s.trialsFor(w)
	sound, owed := s.weighRepeats(trials)
	// A pass counts for nothing while trouble keeps it from being repeated.
	if sound == nil || owed > 0 && spoilt.length > 0 && !sound.Observation.Stopped {
		return nil, spoilt
	}
	return sound, streak{}
}

// trialsFor lists the trials that ran all of a wish and met no trouble, and says how many were spoilt since.
func (s *Session) trialsFor(w wish) (sound []*trial.Trial, spoilt streak) {
	for _, t := range s.Table.Of(w.key) {
		switch {
		case judge.Troubled(t):
			spoilt = streak{spoilt.length + 1, t}
		case t.Observation.Stopped || len(t.Request.Steps) == len(w.request.Steps):
			sound, spoilt = append(sound, t), streak{}
		}
	}
	return sound, spoilt
}

// plan gives each task one trial, and only then the spare slots to repeats.
func (b batch) plan(r *round) {
	var repeats []wish
	for _, t := range b.tasks {
		sound, spoilt := b.session.trialsFor(t.wish)
		_, owed := b.session.weighRepeats(sound)
		outOfTries := t.tries > 0 && (len(sound) > 0 || spoilt.length >= t.tries)
		if owed == 0 || outOfTries || spoilt.ownTrouble() {
			continue
		}
		if len(sound) > 0 {
			t.purpose = trial.Confirm
		}
		r.attempt(t.wish, spoilt, t.control)
		if spoilt.length == 0 {
			repeats = append(repeats, slices.Repeat([]wish{t.wish}, max(0, owed-r.running(t.key)))...)
		}
	}
	for _, w := range repeats {
		r.add(w)
	}
}

func (batch) ahead() []trial.Selection { return nil }

func (b batch) describe(ended *trial.Trial, e *Event) {
	e.Headline = judge.Gist(ended.Observation)
	for _, t := range b.tasks {
		if len(b.session.Table.Of(t.key)) == 0 {
			e.Remaining++
		}
		if t.describe != nil && t.key == ended.Key() {
			t.describe(ended, e)
		}
	}
}
