package sandbox

import (
	"context"
	"errors"
	"fmt"

	"github.com/tfbisect/tfbisect/internal/run/ledger"
)

const (
	// maxCleaning limits the clean-ups that run beside later trials.
	maxCleaning = 4
	// maxLeftovers is how many trials with names of their own may be left over before no more are started.
	maxLeftovers = 3
)

// Destroying is how far the clean-up of one trial has got.
type Destroying struct {
	TrialID string
	// Gone counts the objects that have been deleted, of Total.
	Gone, Total int
	// Done is set on the last report, whether or not all is gone.
	Done bool
}

// finish cleans up after a trial: in the background, unless the next trial would meet its objects.
func (s *Sandbox) finish(t *workdir) {
	ownNames := s.cfg.Scenario.UsesTrialID()
	// The answer lists what is unaccounted for, and of that a destroy may yet take something back.
	if !t.onRecord || s.cfg.CleanFirst || t.hiddenByEncryption || !ownNames && !s.cfg.AnswerFirst {
		s.settle(t)
		return
	}
	settled := make(chan struct{})
	if !ownNames {
		s.mu.Lock()
		s.inTheWay = append(s.inTheWay, settled)
		s.mu.Unlock()
	}
	s.cleaning.Go(func() error {
		defer close(settled)
		s.settle(t)
		return nil
	})
}

// awaitCleanup waits for the oldest clean-up of objects with fixed names, and reports whether there was one.
// A trial takes the place of one that has ended, so no more sets of objects exist than trials may run at once.
func (s *Sandbox) awaitCleanup() bool {
	s.mu.Lock()
	if len(s.inTheWay) == 0 {
		s.mu.Unlock()
		return false
	}
	oldest := s.inTheWay[0]
	s.inTheWay = s.inTheWay[1:]
	s.mu.Unlock()
	<-oldest
	return true
}

// settle destroys what a trial created and deletes its files, or else leaves it on record.
func (s *Sandbox) settle(t *workdir) {
	if t.onRecord {
		left := t.destroyAndRecord()
		// What is only unaccounted for must not stop the search, which may be for the very crash that lost it.
		if !t.entry.Destroyed || len(left.Addresses) > 0 || s.aborted() && len(left.Uncertain) > 0 {
			s.addLeftover(left)
		}
		if !t.entry.Destroyed || len(left.Addresses)+len(left.Uncertain) > 0 {
			return
		}
	}
	if !s.cfg.Keep {
		t.discard()
	}
}

func (s *Sandbox) addLeftover(left Leftover) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.leftovers = append(s.leftovers, left)
}

// destroyAndRecord destroys all that it can, brings the ledger up to date, and returns what is left.
func (t *workdir) destroyAndRecord() Leftover {
	var err error
	if !t.s.aborted() {
		err = t.destroyAll(context.WithoutCancel(t.s.lifetime))
	} else if err = t.accountAfterKill(); err == nil && len(t.describe().Addresses) > 0 {
		err = errors.New("the clean-up was skipped")
	}
	// Only what acts on the world starts processes that may stay.
	if len(t.entry.Acting) > 0 {
		t.mark.Kill()
	}
	t.entry.Destroyed = err == nil
	switch {
	case err != nil:
		err = errors.Join(err, t.entry.Save(t.dir))
	case len(t.entry.Unaccounted)+len(t.entry.Abandoned) == 0:
		err = ledger.Settle(t.dir)
	default:
		err = t.saveForTheUser()
	}
	t.entry.Destroyed = err == nil
	left := t.describe()
	if err != nil {
		left.Reason = t.s.Redact(err.Error())
	}
	return left
}

// saveForTheUser keeps the entry of a trial that has only objects left which no command can destroy. The files that
// tell what is secret are about to go, so it is masked now.
func (t *workdir) saveForTheUser() error {
	for _, objects := range [][]ledger.Object{t.entry.Unaccounted, t.entry.Abandoned} {
		for i, o := range objects {
			objects[i].Address, objects[i].ID = t.s.shownAddress(o.Address), t.s.Redact(o.ID)
		}
	}
	return t.entry.Save(t.dir)
}

// halt says why nothing more should be created, if that is so.
func (s *Sandbox) halt() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch n := len(s.leftovers); {
	case n >= maxLeftovers:
		return fmt.Sprintf("%d trials could not be cleaned up, so no more are started", n)
	case n > 0 && !s.cfg.Scenario.UsesTrialID():
		return "a trial could not be cleaned up, and the next would meet what it left"
	}
	return ""
}
