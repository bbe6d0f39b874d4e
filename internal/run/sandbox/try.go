package sandbox

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"syscall"
	"time"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/run/ledger"
	"github.com/tfbisect/tfbisect/internal/sys/disk"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/scenario"
)

// writer says how step i is run.
func (s *Sandbox) writer(r trial.Request, i int) ledger.Writer {
	releases := r.ReleasesAt(i)
	overlays := trial.Overlays(s.cfg.Scenario.Overlays, trial.Searched(r.Subject, r.Module), releases)
	return ledger.Writer{Releases: releases, Layers: append(overlays, stepLayers(r.Steps[:i+1])...), Variables: r.Steps[i].Variables}
}

func stepLayers(steps []scenario.Step) []scenario.Layer {
	return scenario.Scenario{Steps: steps}.Layers()
}

// Try runs one trial, and destroys what it created. Cancelling ctx stops a plan at once, and an apply gracefully.
func (s *Sandbox) Try(ctx context.Context, r trial.Request) (finding.Observation, error) {
	if r.Creates() {
		s.awaitCleanup()
	}
	began := time.Now()
	obs, err := s.try(ctx, r, began)
	// A trial whose service died under it says nothing about the release.
	if err == nil {
		_, err = s.serve(s.lifetime, false)
	}
	if stopped, ok := errors.AsType[obstacle](err); ok {
		obs.Stopped, obs.Obstacle, obs.Passing, obs.Planned, err = true, stopped.Error(), stopped.transient, stopped.planned, nil
		obs.Gist = stopped.reason
	} else if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		obs.Stopped, obs.Obstacle, obs.Passing, err = true, disk.Blame(err, s.registry.CacheDir()).Error(), true, nil
		obs.Gist = "the disk is full"
	}
	s.secrets.Add(s.registry.Tokens()...)
	obs.Duration, obs.Halt = time.Since(began), s.halt()
	return obs.Rewrite(s.Redact), s.safe(err)
}

func (s *Sandbox) try(ctx context.Context, r trial.Request, began time.Time) (obs finding.Observation, err error) {
	if len(r.Steps) == 0 {
		return obs, errors.New("a trial needs at least one step")
	}
	if r.Plain != nil {
		r = r.AsPlain(*r.Plain)
	}
	if s.cfg.State.exists() {
		if scenario.Applies(r.Steps) {
			return obs, errors.New("refusing to apply or destroy with a copy of existing state")
		}
		if err := s.loadState(r.Releases); err != nil {
			return obs, err
		}
	}
	r, unmet, err := s.admit(ctx, r)
	defer func() { obs.Unmet = unmet }()
	if err != nil || r.UnmetOnly {
		return obs, err
	}
	if r.Creates() {
		// With fixed names, a baseline's objects would stand in this trial's way.
		if !s.cfg.Scenario.UsesTrialID() {
			s.dropBaseline()
		}
		if reason := s.halt(); reason != "" {
			return obs, obstacle{detail: reason}
		}
	}
	t, err := s.trialAt(s.run.TrialDir(filepath.Base(cmp.Or(r.TrialID, ledger.NewID()))))
	if err != nil {
		return obs, err
	}
	t.entry.Subject, t.entry.Module, t.borrowed = r.Subject, r.Module, s.cfg.State.exists()
	t.plain, t.wantsValues = r.Plain, r.Values
	defer func() {
		if t.plain != nil && t.loaded != "" {
			obs.Installed = new(t.installed(r.Releases))
		}
		obs = t.report(obs)
		t.endLog(&obs)
		s.finish(t)
	}()
	first := 0
	if !r.MarksOnly && r.Shared() > 0 {
		base := s.borrowBaseline(r, began)
		defer s.returnBaseline()
		if obs, err = base.lend(t); err != nil || obs.Stopped {
			return obs, err
		}
		first = r.Shared()
	}
	if err := t.connect(s.lifetime, false); err != nil {
		return obs, err
	}
	if r.MarksOnly {
		return obs, t.askMarks(ctx, s.writer(r, len(r.Steps)-1))
	}
	t.startLog(r)
	if err := t.runSteps(ctx, r, first, &obs); err != nil || obs.Stopped || r.Partial {
		return obs, err
	}
	return obs, t.afterSteps(ctx, len(r.Steps), &obs)
}
