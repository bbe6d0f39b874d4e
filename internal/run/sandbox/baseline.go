package sandbox

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// baseline is the outcome of pinned set-up steps, which trials that only plan then copy. It is created once and
// destroyed once, however many releases are tried against it.
type baseline struct {
	key   string
	trial *workdir
	obs   finding.Observation
	err   error
	// failedAt is when it failed in a way that may pass. Only trials that began before then share the failure.
	failedAt time.Time
}

// baselines holds one at a time, since two would have the same names.
type baselines struct {
	mu      sync.Mutex
	idle    *sync.Cond
	current *baseline
	users   int
}

func (s *Sandbox) borrowBaseline(r trial.Request, began time.Time) *baseline {
	r.Steps = r.Steps[:r.Shared()]
	key := ""
	for i, step := range r.Steps {
		key += fmt.Sprintf("%s %#v\n", s.writer(r, i).Releases, step)
	}
	all := &s.baselines
	all.mu.Lock()
	defer all.mu.Unlock()
	fits := func() bool {
		b := all.current
		return b != nil && b.key == key && (b.failedAt.IsZero() || began.Before(b.failedAt))
	}
	for !fits() && all.users > 0 {
		all.idle.Wait()
	}
	if !fits() {
		s.destroyBaseline()
		all.current = s.createBaseline(r, key)
	}
	all.users++
	return all.current
}

func (s *Sandbox) returnBaseline() {
	s.baselines.mu.Lock()
	defer s.baselines.mu.Unlock()
	s.baselines.users--
	s.baselines.idle.Broadcast()
}

// createBaseline does not take the context of the trial that asked first: dropping that plan must not cut an apply short.
func (s *Sandbox) createBaseline(r trial.Request, key string) *baseline {
	b := &baseline{key: key}
	for s.awaitCleanup() {
	}
	if reason := s.halt(); reason != "" {
		b.err = obstacle{detail: reason}
		return b
	}
	if b.trial, b.err = s.newTrial(); b.err != nil {
		b.trial = nil
		return b
	}
	b.trial.entry.Subject, b.trial.entry.Module = r.Subject, r.Module
	if b.err = b.trial.connect(s.lifetime, false); b.err == nil {
		b.err = b.trial.runSteps(s.lifetime, r, 0, &b.obs)
	}
	if b.err == nil && !b.obs.Stopped {
		// Each trial would copy its providers' folders only to replace them.
		b.trial.loaded, b.err = "", b.trial.session.DropPlugins()
	}
	b.obs = b.trial.report(b.obs)
	if b.err != nil || b.obs.Stopped {
		stopped, _ := errors.AsType[obstacle](b.err)
		s.settle(b.trial)
		if _, troubled := b.obs.WithClass(finding.Environment); troubled || stopped.transient {
			b.failedAt = time.Now()
		}
		b.trial = nil
	}
	return b
}

// lend gives t a copy of the baseline's files, state and id.
func (b *baseline) lend(t *workdir) (finding.Observation, error) {
	obs := b.obs
	obs.Findings = slices.Clone(obs.Findings)
	if b.trial == nil {
		return obs, b.err
	}
	t.borrowed, t.entry.TrialID, t.entry.Variant = true, b.trial.entry.TrialID, b.trial.entry.Variant
	return obs, tree.Clone(b.trial.copyDir(), t.copyDir())
}

// dropBaseline destroys the baseline once no trial uses it.
func (s *Sandbox) dropBaseline() {
	s.baselines.mu.Lock()
	defer s.baselines.mu.Unlock()
	for s.baselines.users > 0 {
		s.baselines.idle.Wait()
	}
	s.destroyBaseline()
}

func (s *Sandbox) destroyBaseline() {
	if b := s.baselines.current; b != nil && b.trial != nil {
		s.settle(b.trial)
	}
	s.baselines.current = nil
}
