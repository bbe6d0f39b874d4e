package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/run/ledger"
	"github.com/tfbisect/tfbisect/internal/sys/environ"
	"github.com/tfbisect/tfbisect/registry"
)

// CleanupConfig says how to destroy what earlier runs left.
type CleanupConfig struct {
	// Sources needs its CacheDir. Without a Mirror or CoreDir, each run's own is used. Credentials come from its Env.
	Sources registry.Options
	Timeout time.Duration
	Abort   <-chan struct{}
	// Owners, if set, limits the clean-up to runs whose [Config.Owner] it accepts.
	Owners func(string) bool
	// SweepOnly leaves the leftovers and kept trials alone, and only clears away runs that have none.
	SweepOnly bool
	// Forget drops from the record what only the user can look for and delete. What a state holds is never dropped.
	Forget bool
	// OnDestroy is as in [Config].
	OnDestroy func(Destroying)
}

// CleanupResult is what a clean-up did.
type CleanupResult struct {
	Destroyed []Leftover `json:"destroyed"`
	Remaining []Leftover `json:"remaining"`
	// Forgotten is what [CleanupConfig.Forget] dropped.
	Forgotten []Leftover `json:"forgotten,omitempty"`
	// Processes is how many processes of dead runs were ended.
	Processes int `json:"processes_ended"`
}

// Cleanup ends the processes of runs that have died, destroys what they left on record, and deletes their files.
// It never touches a live run. Cancelling ctx lets the destroy that is under way finish.
func Cleanup(ctx context.Context, cfg CleanupConfig) (result CleanupResult, err error) {
	result.Destroyed, result.Remaining = []Leftover{}, []Leftover{}
	for _, run := range ledger.All(cfg.Sources.CacheDir) {
		record, recordErr := run.Record()
		unreadable := recordErr != nil && !errors.Is(recordErr, fs.ErrNotExist)
		skip := cfg.SweepOnly && (record.Keep || unreadable || len(run.Open()) > 0) || cfg.Owners != nil && !cfg.Owners(record.Owner)
		if skip || run.Live() || !run.Claim(context.WithoutCancel(ctx)) {
			continue
		}
		result.Processes += run.Quiet()
		switch {
		case len(run.Open()) == 0 && !unreadable:
			err = errors.Join(err, run.Delete())
		case recordErr != nil || cfg.SweepOnly || ctx.Err() != nil:
			result.Remaining = append(result.Remaining, leftoversOf(run)...)
			err = errors.Join(err, run.Release())
		default:
			result.resume(ctx, cfg, run, record)
			err = errors.Join(err, closeRun(run, false))
		}
	}
	return result, err
}

// closeRun deletes what is no longer needed of a run, and leaves the rest to whoever cleans up.
func closeRun(run *ledger.Run, keep bool) error {
	open := run.Open()
	switch {
	case keep:
	case len(open) == 0:
		if err := run.Delete(); err != nil {
			return fmt.Errorf("removing the trials' files: %w", err)
		}
		return nil
	case !slices.ContainsFunc(open, needsDestroy):
		return errors.Join(run.Shrink(), run.Release())
	}
	return run.Release()
}

func needsDestroy(trialDir string) bool {
	entry, err := ledger.Load(trialDir)
	return err != nil || !entry.Destroyed
}

// resume settles the trials of a dead run. Whatever goes wrong becomes the reason why a trial remains.
func (r *CleanupResult) resume(ctx context.Context, cfg CleanupConfig, run *ledger.Run, record ledger.Record) {
	dirs, before := run.Open(), leftoversOf(run)
	var s *Sandbox
	var trouble error
	if slices.ContainsFunc(dirs, needsDestroy) {
		if s, trouble = reopen(ctx, cfg, run, record); trouble == nil {
			defer func() { _ = s.stop() }()
		}
	}
	for i, dir := range dirs {
		left := before[i]
		if needsDestroy(dir) {
			if err := cmp.Or(trouble, ctx.Err()); err != nil {
				left.Reason = redact.Printable(err.Error())
				r.Remaining = append(r.Remaining, left)
				continue
			}
			left = r.settle(s, dir, left, cfg.Forget)
		}
		switch {
		case ledger.Settled(dir):
		case cfg.Forget && !needsDestroy(dir) && ledger.Settle(dir) == nil:
			r.Forgotten = append(r.Forgotten, left)
		default:
			r.Remaining = append(r.Remaining, left)
		}
	}
}

// settle cleans up after one trial of a dead run, and returns what is left. It notes what was destroyed, if all that
// could be was.
func (r *CleanupResult) settle(s *Sandbox, dir string, before Leftover, forget bool) Leftover {
	t, err := s.trialAt(dir)
	t.onRecord, t.forget = true, forget
	if err == nil {
		t.entry, err = ledger.Load(dir)
	}
	if err != nil {
		before.Reason = err.Error()
		return before
	}
	if state, _, err := t.stateFile().Read(); err == nil {
		t.marks.AddState(state)
		s.secrets.Add(t.marks.Secrets...)
		s.secrets.AddScripts(t.marks.Scripts...)
	}
	left := t.destroyAndRecord()
	left.Owner = before.Owner
	if !t.entry.Destroyed {
		return left
	}
	before.State = ""
	before.Addresses = slices.DeleteFunc(before.Addresses, func(a string) bool { return slices.Contains(left.Addresses, a) })
	if t.foundGone {
		before.Reason = "these were already gone. If your credentials now are for another account than the run's, they still exist there"
	}
	r.Destroyed = append(r.Destroyed, before)
	return left
}

// reopen opens a dead run as a sandbox again, with the run's own variables and sources.
func reopen(ctx context.Context, cfg CleanupConfig, run *ledger.Run, record ledger.Record) (*Sandbox, error) {
	sources := cfg.Sources
	if sources.Env == nil {
		sources.Env = os.Environ()
	}
	// Today's variables could aim the destroy elsewhere, also where the run took a default.
	today := slices.DeleteFunc(slices.Clone(sources.Env), func(pair string) bool { return environ.Selects(pair) || strings.HasPrefix(pair, "TF_VAR_") })
	sources.Env = slices.Concat(today, record.Selectors, record.Variables, record.SourceEnv)
	sources.Mirror, sources.CoreDir = cmp.Or(sources.Mirror, record.Mirror), cmp.Or(sources.CoreDir, record.CoreDir)
	s, err := assemble(context.WithoutCancel(ctx), Config{
		Dir: record.Dir, Scenario: record.Scenario, Workspace: record.Workspace, Sources: sources,
		Timeout: cfg.Timeout, Abort: cfg.Abort, Owner: record.Owner, OnDestroy: cfg.OnDestroy,
	})
	if err != nil {
		return nil, fmt.Errorf("the run's sources cannot be opened: %w", err)
	}
	s.run = run
	s.otherCredentials = record.Credentials != "" && record.Credentials != credentialsDigest(run.ID, sources.Env)
	providers, core := s.registry.Sources()
	switch {
	case sources.Mirror == "" && record.ProviderSources != nil && !slices.Equal(providers, record.ProviderSources):
		err = fmt.Errorf("the run took its providers from %s, and now they would come from %s: restore its CLI configuration, or pass --mirror",
			strings.Join(record.ProviderSources, " and "), strings.Join(providers, " and "))
	case sources.CoreDir == "" && record.CoreSource != "" && core != record.CoreSource:
		err = fmt.Errorf("the run took its core from %s, and now it would come from %s: set the same releases URL, or pass --core-dir", record.CoreSource, core)
	default:
		// The temporary folder will hold variables, and TMPDIR may have changed since the run.
		s.temp = tempDir(run)
		if record.Temp != s.temp {
			record.Temp = s.temp
			err = run.Save(record)
		}
		if err == nil {
			err = s.attach()
		}
	}
	if err != nil {
		return nil, errors.Join(err, s.closeRegistry())
	}
	return s, nil
}
