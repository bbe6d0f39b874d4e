package sandbox

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/ledger"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/tfstate"
	"github.com/tfbisect/tfbisect/registry"
	"github.com/tfbisect/tfbisect/release"
)

// Leftover is what one trial created and could not destroy.
type Leftover struct {
	// Module is the folder of the module that was tried.
	Module string `json:"module"`
	// TrialID is the trial.id that its objects may be named after.
	TrialID string `json:"trial_id"`
	// Addresses are the objects that still exist.
	Addresses []string `json:"addresses"`
	// Uncertain are the objects that were being created when the core was killed. No state knows whether they exist.
	Uncertain []string `json:"uncertain,omitempty"`
	// State is the path of the state that is kept. It is empty when only uncertain objects are left.
	State  string `json:"state,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Worker is the machine that holds it, if not this one.
	Worker string `json:"worker,omitempty"`
	// Owner is its run's [Config.Owner], if it was read from the ledger.
	Owner string `json:"-"`
}

// unknownObjects stands for the addresses in a state that is encrypted, or damaged.
const unknownObjects = "whatever its state holds, which tfbisect cannot read"

func (s *Sandbox) describeLeftover(trialDir string, entry ledger.Entry) Leftover {
	left := Leftover{Module: s.cfg.Dir, TrialID: entry.TrialID, State: filepath.Join(trialDir, "fs", s.root, stateName(s.cfg.Workspace)), Addresses: []string{}}
	add := func(path string, imported []string) {
		state, err := tfstate.Read(path)
		if err != nil || state.Encrypted {
			left.Addresses = append(left.Addresses, unknownObjects)
		}
		left.Addresses = append(left.Addresses, slices.DeleteFunc(state.Managed(), func(a string) bool { return slices.Contains(imported, a) })...)
	}
	add(left.State, entry.Imported)
	for _, c := range entry.Checkpoints {
		add(filepath.Join(trialDir, c.File), c.Imported)
	}
	notes := ledger.LastNotes(trialDir)
	for _, address := range slices.Sorted(maps.Keys(notes)) {
		switch stage := notes[address].Stage; {
		case stage == "apply_complete":
			left.Addresses = append(left.Addresses, address)
		case stage == "apply_start" && !slices.Contains(left.Addresses, address):
			left.Uncertain = append(left.Uncertain, address)
		}
	}
	slices.Sort(left.Addresses)
	left.Addresses = slices.Compact(left.Addresses)
	for _, addresses := range [][]string{left.Addresses, left.Uncertain} {
		for i, address := range addresses {
			addresses[i] = finding.RewriteKeys(redact.Printable(address), s.Redact)
		}
	}
	return left
}

func leftoversOf(run *ledger.Run) (all []Leftover) {
	record, recordErr := run.Record()
	// Just enough of the run's sandbox to know its paths and its secrets.
	config := Config{Dir: record.Dir, Scenario: record.Scenario, Workspace: record.Workspace, Sources: registry.Options{Env: record.Variables}}
	s := &Sandbox{cfg: config, run: run, root: record.Root}
	if s.env, _ = baseEnv(config); recordErr == nil {
		_, _ = s.readSnapshot()
	}
	for _, dir := range run.Open() {
		entry, err := ledger.Load(dir)
		left := s.describeLeftover(dir, entry)
		left.Owner = record.Owner
		if err = errors.Join(recordErr, err); err != nil {
			left.Reason = err.Error()
		}
		all = append(all, left)
	}
	return all
}

// Leftovers lists what runs that have ended left on record in a cache.
func Leftovers(cacheDir string) []Leftover {
	return OwnedLeftovers(cacheDir, func(string) bool { return true })
}

// OwnedLeftovers is [Leftovers] for the runs whose [Config.Owner] is accepted.
func OwnedLeftovers(cacheDir string, accept func(owner string) bool) (all []Leftover) {
	for _, run := range ledger.All(cacheDir) {
		if record, _ := run.Record(); accept(record.Owner) && len(run.Open()) > 0 && !run.Live() {
			all = append(all, leftoversOf(run)...)
		}
	}
	return all
}

// Needed returns a test for whether a clean-up may need a release, which is named as in a [registry.Entry].
func Needed(cacheDir string) func(name string, v release.Version) bool {
	needed, unknown := map[[2]string]bool{}, false
	for _, run := range ledger.All(cacheDir) {
		record, recordErr := run.Record()
		for _, dir := range run.Open() {
			entry, err := ledger.Load(dir)
			unknown = unknown || err != nil || recordErr != nil
			for _, w := range entry.Writers {
				needed[[2]string{string(record.Scenario.Core), string(w.Releases.Core)}] = true
				for p, v := range w.Releases.Providers {
					needed[[2]string{string(p), string(v)}] = true
				}
			}
		}
	}
	return func(name string, v release.Version) bool { return unknown || needed[[2]string{name, string(v)}] }
}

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
}

// CleanupResult is what a clean-up did.
type CleanupResult struct {
	Destroyed []Leftover `json:"destroyed"`
	Remaining []Leftover `json:"remaining"`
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
			err = errors.Join(err, resume(ctx, cfg, run, record, &result))
		}
	}
	return result, err
}

// resume opens a dead run as a sandbox again, and settles its trials.
func resume(ctx context.Context, cfg CleanupConfig, run *ledger.Run, record ledger.Record, result *CleanupResult) error {
	sources := cfg.Sources
	if sources.Env == nil {
		sources.Env = os.Environ()
	}
	// Today's variables could aim the destroy elsewhere, also where the run took a default.
	today := slices.DeleteFunc(slices.Clone(sources.Env), func(pair string) bool { return selects(pair) || strings.HasPrefix(pair, "TF_VAR_") })
	sources.Env = slices.Concat(today, record.Selectors, record.Variables)
	if sources.Mirror == "" && stillThere(record.Mirror) {
		sources.Mirror = record.Mirror
	}
	if sources.CoreDir == "" && stillThere(record.CoreDir) {
		sources.CoreDir = record.CoreDir
	}
	config := Config{
		Dir: record.Dir, Scenario: record.Scenario, Workspace: record.Workspace, Sources: sources, Timeout: cfg.Timeout, Abort: cfg.Abort, Owner: record.Owner,
	}
	before := leftoversOf(run)
	s, err := assemble(context.WithoutCancel(ctx), config)
	if err == nil {
		s.run, s.root = run, record.Root
		err = s.attach()
	}
	if err != nil {
		result.Remaining = append(result.Remaining, before...)
		return errors.Join(err, run.Release())
	}
	for i, dir := range run.Open() {
		t, err := s.trialAt(dir)
		if t.onRecord = true; err == nil {
			t.entry, err = ledger.Load(dir)
		}
		if err != nil || ctx.Err() != nil {
			result.Remaining = append(result.Remaining, before[i])
			continue
		}
		if state, err := tfstate.Read(t.statePath()); err == nil {
			t.marks.AddState(state)
			s.secrets.Add(t.marks.Secrets...)
		}
		known := len(s.leftovers)
		if s.settle(t); len(s.leftovers) > known && s.leftovers[known].Reason != "" {
			result.Remaining = append(result.Remaining, s.leftovers[known])
		} else {
			if before[i].State = ""; t.foundGone {
				before[i].Reason = "these were already gone. If your credentials now are for another account than the run's, they still exist there"
			}
			result.Destroyed = append(result.Destroyed, before[i])
		}
	}
	_, err = s.Close()
	return err
}

func stillThere(pathOrURL string) bool {
	_, err := os.Stat(pathOrURL)
	return err == nil || !filepath.IsAbs(pathOrURL)
}
