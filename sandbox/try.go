package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/ledger"
	"github.com/tfbisect/tfbisect/internal/tfstate"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// Request is one trial.
type Request struct {
	// Releases are what the steps run with, unless they are pinned.
	Releases release.Set `json:"releases"`
	// Subject is what a step's version and an overlay's versions refer to: these providers, or if none the core.
	Subject []release.Provider `json:"subject,omitempty"`
	// Steps are run in order, until one fails.
	Steps []scenario.Step `json:"steps"`
	// Partial says that the steps are only the first of the scenario's, so that outputs are not judged.
	Partial bool `json:"partial,omitempty"`
	// Brief leaves the attributes out of changes, which saves a command.
	Brief bool `json:"brief,omitempty"`
	// TrialID, if set, is the trial's id: a letter, then letters and digits, and never the same twice.
	TrialID string `json:"trial_id,omitempty"`
	// MarksOnly runs no step, and only asks the providers what they mark sensitive.
	MarksOnly bool `json:"marks_only,omitempty"`
}

// Shared counts the first steps that are run once for all requests that begin with them: pinned steps that create
// something, after which the candidate only plans.
func (r Request) Shared() int {
	if n := scenario.Pinned(r.Steps); scenario.Applies(r.Steps[:n]) && n < len(r.Steps) && !scenario.Applies(r.Steps[n:]) {
		return n
	}
	return 0
}

// Creates reports whether the trial itself, apart from what it shares, may change real objects.
func (r Request) Creates() bool { return !r.MarksOnly && scenario.Applies(r.Steps[r.Shared():]) }

// ReleasesAt returns what step i runs with.
func (r Request) ReleasesAt(i int) release.Set {
	return withVersion(r.Releases, r.Subject, r.Steps[i].Version)
}

// writer says how step i is run.
func (s *Sandbox) writer(r Request, i int) ledger.Writer {
	step, releases := r.Steps[i], r.ReleasesAt(i)
	return ledger.Writer{Releases: releases, Layers: s.layersAt(r.Steps[:i+1], versionOf(releases, r.Subject)), Variables: step.Variables}
}

func versionOf(releases release.Set, subject []release.Provider) release.Version {
	if len(subject) == 0 {
		return releases.Core
	}
	return releases.Providers[subject[0]]
}

func withVersion(releases release.Set, subject []release.Provider, v release.Version) release.Set {
	if v == "" {
		return releases
	}
	if releases = releases.With(v, subject...); len(subject) == 0 {
		releases.Core = v
	}
	return releases
}

// Try runs one trial, and destroys what it created. Cancelling ctx stops a plan at once, and an apply gracefully.
func (s *Sandbox) Try(ctx context.Context, r Request) (finding.Observation, error) {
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
		obs.Stopped, obs.Obstacle, obs.Passing, obs.Planned, err = true, stopped.reason, stopped.passing, stopped.planned, nil
	} else if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		obs.Stopped, obs.Obstacle, obs.Passing, err = true, err.Error(), true, nil
	}
	s.secrets.Add(s.registry.Tokens()...)
	obs.Duration, obs.Halt = time.Since(began), s.halt()
	return obs.Rewrite(s.Redact), s.safe(err)
}

func (s *Sandbox) try(ctx context.Context, r Request, began time.Time) (obs finding.Observation, err error) {
	if len(r.Steps) == 0 {
		return obs, errors.New("a trial needs at least one step")
	}
	if s.cfg.State.exists() {
		if scenario.Applies(r.Steps) {
			return obs, errors.New("refusing to apply or destroy with a copy of existing state")
		}
		if err := s.loadState(r.Releases); err != nil {
			return obs, err
		}
	}
	if r.Creates() {
		// With fixed names, a baseline's objects would stand in this trial's way.
		if !s.cfg.Scenario.UsesTrialID() {
			s.dropBaseline()
		}
		if reason := s.halt(); reason != "" {
			return obs, obstacle{reason: reason}
		}
	}
	t, err := s.trialAt(s.run.TrialDir(filepath.Base(cmp.Or(r.TrialID, ledger.NewID()))))
	if err != nil {
		return obs, err
	}
	t.entry.Subject, t.borrowed = r.Subject, s.cfg.State.exists()
	defer func() {
		obs = t.report(obs)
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
	if err := t.runSteps(ctx, r, first, &obs); err != nil || obs.Stopped || r.Partial {
		return obs, err
	}
	return obs, t.judgeable(ctx, len(r.Steps), &obs)
}

const (
	// minQuote is the length from which a value in a message is taken for a quote, not for chance.
	minQuote = 6
	maxValue = 2000
	maxText  = 20_000
	maxLog   = 256 << 10
)

// report learns the trial's secrets, and takes out of the observation what differs from trial to trial.
func (t *trial) report(obs finding.Observation) finding.Observation {
	s := t.s
	if !s.cfg.State.exists() {
		if state, err := tfstate.Read(t.statePath()); err == nil {
			t.marks.AddState(state)
		}
	}
	s.secrets.Add(t.marks.Secrets...)
	obs.Sensitive, obs.Marked = slices.Concat(obs.Sensitive, slices.Sorted(maps.Keys(t.marks.Keys))), t.marks.Complete
	if s.cfg.Logs {
		obs.Log += t.log.String()
	}
	if t.session != nil {
		obs.Limits = t.session.Core.Limits()
	}
	if s.cfg.Keep {
		obs.Dir = t.workDir()
	}
	obs = obs.Rewrite(func(text string) string { return t.anonymous(s.Redact(text)) })
	said := []string{obs.Log}
	for i := range obs.Findings {
		f := &obs.Findings[i]
		f.Summary, f.Detail = shorten(f.Summary, maxText), shorten(f.Detail, maxText)
		for j := range f.Attributes {
			a := &f.Attributes[j]
			a.Path, a.Before, a.After = t.anonymous(a.Path), shorten(a.Before, maxValue), shorten(a.After, maxValue)
			said = append(said, a.Before, a.After)
		}
		said = append(said, f.Summary, f.Detail, f.Value)
	}
	obs.Log = shorten(obs.Log, maxLog)
	if text := strings.Join(said, "\n"); strings.TrimSpace(text) != "" && t.variant != nil {
		obs.Quotes = quotes(text, t.variant.quotable, t.marks.Plain, s.state.marks.Plain)
	}
	return obs
}

func (t *trial) anonymous(text string) string {
	return strings.ReplaceAll(text, t.entry.TrialID, "${"+scenario.TrialID+"}")
}

func quotes(text string, sources ...[]finding.Quote) (found []finding.Quote) {
	seen := map[finding.Quote]bool{}
	for _, q := range slices.Concat(sources...) {
		// The core's own resources have no schema that a release could change.
		if len(q.Value) >= minQuote && !seen[q] && !strings.HasPrefix(q.Key, "terraform_") && strings.Contains(text, q.Value) {
			seen[q], found = true, append(found, q)
		}
	}
	return found
}

func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(fmt.Sprintf("%s … (%d bytes left out) … %s", text[:limit/2], len(text)-limit, text[len(text)-limit/2:]), "")
}
