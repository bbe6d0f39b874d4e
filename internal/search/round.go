package search

import (
	"time"

	"github.com/tfbisect/tfbisect/internal/sys/backoff"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// wish is a trial that a planner wants.
type wish struct {
	request trial.Request
	variant string
	focus   []string
	key     trial.Key
	purpose trial.Purpose
	// standsIn is set for a plain trial that is to save the scenario's trial of its selection.
	standsIn bool
	// label names the trial in the progress.
	label string
	// pause is how long to back off before it starts.
	pause time.Duration
}

func newWish(request trial.Request, variant string, purpose trial.Purpose, label string) wish {
	return wish{request: request, variant: variant, key: trial.KeyOf(request.Releases, variant), purpose: purpose, label: label}
}

// round collects the trials that a planner wants to start now.
type round struct {
	table   *trial.Table
	flights []*flight
	// free is how many it may start.
	free   int
	wishes []wish
	// obsolete, if the planner sets it, reports whether the answer of a trial under way no longer matters.
	obsolete func(*flight) bool
}

func (s *Session) newRound(free int) *round {
	return &round{table: &s.Table, flights: s.flights, free: free}
}

// busy reports whether a trial with this key is under way, or about to be.
func (r *round) busy(key trial.Key) bool { return r.running(key) > 0 }

// running counts those trials.
func (r *round) running(key trial.Key) (n int) {
	for _, f := range r.flights {
		if f.key == key {
			n++
		}
	}
	for _, w := range r.wishes {
		if w.key == key {
			n++
		}
	}
	return n
}

// fill asks for a trial until n of it are under way, as far as there is room.
func (r *round) fill(w wish, n int) {
	for range n - r.running(w.key) {
		r.add(w)
	}
}

func (r *round) room() int { return r.free - len(r.wishes) }

func (r *round) add(w wish) {
	if r.room() > 0 {
		r.wishes = append(r.wishes, w)
	}
}

// maxSpoilt is how often in a row a trial may meet trouble before a control is asked whether the world has changed.
const maxSpoilt = 3

// streak is the trials of one key that trouble has spoilt since the last that it did not.
type streak struct {
	length int
	last   *trial.Trial
}

// ownTrouble reports whether the trouble has outlasted the retries and a control that worked. It is then the
// selection's own, however much it reads like the environment's.
func (s streak) ownTrouble() bool { return s.length > maxSpoilt }

// control is a trial that is expected to work.
type control struct {
	wish
	works func(*trial.Trial) bool
}

// impasse is why a spoilt trial is not tried again.
type impasse int

const (
	noImpasse impasse = iota
	noControl
	controlFails
)

// attempt asks for a trial unless one is under way. It is the one policy for trouble that may pass: try again after
// ever longer pauses, then run the control, and if that works try a last time. The control may be nil.
func (r *round) attempt(w wish, spoilt streak, c *control) impasse {
	if r.busy(w.key) {
		return noImpasse
	}
	if spoilt.length > 0 {
		w.purpose = trial.Retry
	}
	switch {
	case spoilt.length == 0:
	case spoilt.length < maxSpoilt:
		w.pause = backoff.After(spoilt.length)
	case c == nil:
		return noControl
	case r.table.Since(c.key, spoilt.last) == nil:
		if !r.busy(c.key) {
			r.add(c.wish)
		}
		return noImpasse
	case !c.works(r.table.Since(c.key, spoilt.last)):
		return controlFails
	}
	r.add(w)
	return noImpasse
}
