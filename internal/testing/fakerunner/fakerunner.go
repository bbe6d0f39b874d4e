// Package fakerunner runs no command: a function says what each trial sees. It lets a test drive any planner at once.
package fakerunner

import (
	"fmt"
	"slices"
	"time"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// maxTrials is more than any planner that ends needs.
const maxTrials = 5000

// Call is a trial that was started.
type Call struct {
	ID int
	trial.Request
	Pause     time.Duration
	Cancelled bool
}

// Runner is a [trial.Runner]. Pauses take no time.
type Runner struct {
	// Observe says what a trial sees. It is called when the trial ends.
	Observe func(trial.Request) finding.Observation
	// Pick, if set, chooses which of n running trials ends next. Otherwise that is the oldest.
	Pick func(n int) int

	// Ended has the trials in the order in which they ended, but for those that only asked for a schema.
	Ended []Call
	// Prefetched has the selections that were announced.
	Prefetched []trial.Selection
	// MostAtOnce is the most trials that ran at the same time, again but for those that only asked for a schema.
	MostAtOnce int
	// MostBesideSchema is the most trials that were running when a schema was asked for.
	MostBesideSchema int

	running []Call
}

// Start notes a trial.
func (r *Runner) Start(id int, request trial.Request, pause time.Duration) {
	r.running = append(r.running, Call{ID: id, Request: request, Pause: pause})
	trials := slices.DeleteFunc(slices.Clone(r.running), func(c Call) bool { return c.MarksOnly })
	r.MostAtOnce = max(r.MostAtOnce, len(trials))
	if request.MarksOnly {
		r.MostBesideSchema = max(r.MostBesideSchema, len(trials))
	}
}

// Cancel makes a trial end without an observation.
func (r *Runner) Cancel(id int) {
	r.running[slices.IndexFunc(r.running, func(c Call) bool { return c.ID == id })].Cancelled = true
}

// Prefetch notes a selection.
func (r *Runner) Prefetch(s trial.Selection) { r.Prefetched = append(r.Prefetched, s) }

// Wait ends one trial.
func (r *Runner) Wait() (trial.Ended, error) {
	if len(r.running) == 0 || len(r.Ended) > maxTrials {
		return trial.Ended{}, fmt.Errorf("a planner waits with %d trials running, after %d", len(r.running), len(r.Ended))
	}
	i := 0
	if r.Pick != nil {
		i = r.Pick(len(r.running))
	}
	call := r.running[i]
	r.running = slices.Delete(r.running, i, i+1)
	ended := trial.Ended{ID: call.ID, Cancelled: call.Cancelled}
	if !call.Cancelled {
		ended.Observation = r.Observe(call.Request)
	}
	if !call.MarksOnly {
		r.Ended = append(r.Ended, call)
	}
	return ended, nil
}
