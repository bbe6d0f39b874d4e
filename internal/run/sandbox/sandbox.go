// Package sandbox runs a scenario on one set of releases at a time, each trial in a private copy of the module,
// reports what it saw, and destroys what it created. It observes and never judges: a failing plan is a value,
// and an error means trouble in the harness.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/run/ledger"
	"github.com/tfbisect/tfbisect/internal/run/snapshot"
	"github.com/tfbisect/tfbisect/internal/sys/environ"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/unit"
	"github.com/tfbisect/tfbisect/registry"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// DefaultTimeout limits each command of a trial, unless [Config] says otherwise.
const DefaultTimeout = time.Hour

// Config says what a sandbox runs.
type Config struct {
	// Dir is the module's folder: absolute, with symlinks resolved. It is only ever read.
	Dir string
	// Unit, if set, is run in place of the folder's own files.
	Unit *unit.Unit
	// Files, if set, makes the module's files, which are then not read from Dir.
	Files snapshot.Edit
	// Scenario must be normalised. Its steps say which files trials may need; a [trial.Request] says which steps to run.
	Scenario scenario.Scenario
	// State is existing state to plan against. With it, no step may apply or destroy.
	State     State
	Workspace string
	// Sources says where releases come from. Its Env is also the environment of trials and services.
	Sources registry.Options
	// Credentials go over that environment, as NAME=value. Whatever their names, they are masked and never stored.
	Credentials []string
	// Registry, if set, is used in place of one opened from Sources, and is left open. Sandboxes may share one.
	Registry *registry.Client
	// Timeout limits each command.
	Timeout time.Duration
	// Verify, if set, is given the outputs after the last step of each whole trial, and fails it with an error.
	Verify finding.Verifier
	// Logs puts each trial's log in its observation.
	Logs bool
	// DebugLogs keeps each trial's debug log until the sandbox is closed, for [Sandbox.CopyDebugLog].
	DebugLogs bool
	// Except lists folders that the snapshot leaves out.
	Except []string
	// Keep leaves the trials' folders in place. What they created is still destroyed.
	Keep bool
	// Abort, once closed, kills every command and skips the clean-up. What is left stays in the ledger.
	Abort <-chan struct{}
	// CleanFirst makes each trial wait for its own clean-up, which may otherwise run beside the next trial.
	CleanFirst bool
	// AnswerFirst makes [Sandbox.Try] return before its clean-up even when names are fixed. The next trial then waits for that.
	AnswerFirst bool
	// OnDestroy hears how each clean-up is getting on, possibly from several goroutines.
	OnDestroy func(Destroying)
	// Locked are the releases for providers that only the existing state needs. Others get their newest.
	Locked map[release.Provider]release.Version
	// Owner labels the run's leftovers, so that a long-lived process can find its own again.
	Owner string
}

// State is where existing state comes from. The zero value is none.
type State struct {
	// Data is the state itself.
	Data []byte
	// Pull reads it from the module's backend, once, before the first trial.
	Pull bool
}

func (s State) exists() bool { return s.Pull || len(s.Data) > 0 }

// Sandbox runs trials of one module. It is safe for concurrent use.
type Sandbox struct {
	cfg      Config
	files    *snapshot.Snapshot
	registry *registry.Client
	run      *ledger.Run
	// temp is the run's short temporary folder.
	temp    string
	env     map[string]string
	secrets redact.Redactor
	// copies matches the folder of any copy in this run.
	copies *regexp.Regexp
	// match is the failure's, if it has one.
	match *regexp.Regexp
	// otherCredentials is set for a dead run that is cleaned up with other credentials than it had.
	otherCredentials bool
	// lifetime ends the work that trials share.
	lifetime context.Context

	services  services
	state     existingState
	baselines baselines
	cleaning  errgroup.Group
	// validating has, for each error that validate was asked about, whether it gives that too.
	validating sync.Map

	mu        sync.Mutex
	leftovers []Leftover
	orphans   []orphan
	// logged has the values in the states of the trials whose debug logs are kept.
	logged map[finding.Quote]bool
	// inTheWay has a channel for each clean-up that a later trial must wait for, the oldest first.
	inTheWay []chan struct{}
}

// Open takes a snapshot of the module, so that all trials see the same files. Nothing runs until the first trial.
// Cancelling ctx stops what trials share, such as a baseline being created; [Sandbox.Close] must still be called.
func Open(ctx context.Context, cfg Config) (*Sandbox, error) {
	s, err := assemble(ctx, cfg)
	if err != nil {
		return nil, err
	}
	if s.run, err = ledger.Begin(s.registry.CacheDir()); err != nil {
		return nil, errors.Join(err, s.closeRegistry())
	}
	s.temp = tempDir(s.run)
	err = s.run.Save(s.record())
	if err == nil {
		err = s.attach()
	}
	if err == nil {
		err = s.takeSnapshot()
	}
	if err != nil {
		_, closeErr := s.Close()
		return nil, errors.Join(s.safe(err), closeErr)
	}
	return s, nil
}

func assemble(ctx context.Context, cfg Config) (*Sandbox, error) {
	cfg.Timeout, cfg.Workspace = cmp.Or(cfg.Timeout, DefaultTimeout), cmp.Or(cfg.Workspace, "default")
	if cfg.Sources.Env == nil {
		cfg.Sources.Env = os.Environ()
	}
	cfg.Sources.Core = cfg.Scenario.Core
	if cfg.Files == nil {
		cfg.Sources.ModuleDir = cfg.Dir
	}
	s := &Sandbox{cfg: cfg, registry: cfg.Registry, lifetime: ctx, services: services{running: map[string]*service{}}}
	s.logged = map[finding.Quote]bool{}
	s.cleaning.SetLimit(maxCleaning)
	s.baselines.idle = sync.NewCond(&s.baselines.mu)
	var err error
	if s.env, err = baseEnv(cfg); err != nil {
		return nil, err
	}
	if pattern := cfg.Scenario.Failure.Match; pattern != "" {
		if s.match, err = regexp.Compile(pattern); err != nil {
			return nil, err
		}
	}
	s.secrets.AddEnv(cfg.Sources.Env)
	for _, pair := range cfg.Credentials {
		_, value, _ := strings.Cut(pair, "=")
		s.secrets.Add(value)
	}
	for name, value := range cfg.Scenario.Env {
		s.secrets.AddEnv([]string{name + "=" + string(value)})
	}
	if s.registry == nil {
		if s.registry, err = registry.Open(cfg.Sources); err != nil {
			return nil, err
		}
	}
	s.secrets.Add(s.registry.Tokens()...)
	return s, nil
}

// tempDir is short, since providers listen on a socket in it, and a socket's path has room for about a hundred bytes.
func tempDir(run *ledger.Run) string {
	// Commands run in other folders, where a relative TMPDIR would mean another place.
	base := absolute(os.TempDir())
	if len(base) > 40 && runtime.GOOS != "windows" {
		base = "/tmp"
	}
	return filepath.Join(base, run.TempName())
}

// record is what a later clean-up would need.
func (s *Sandbox) record() ledger.Record {
	record := ledger.Record{
		Started: time.Now(), Dir: s.cfg.Dir, Root: tree.Inside(s.cfg.Dir), Scenario: s.cfg.Scenario, Workspace: s.cfg.Workspace,
		Mirror: absolute(s.cfg.Sources.Mirror), CoreDir: absolute(s.cfg.Sources.CoreDir), Temp: s.temp, Keep: s.cfg.Keep, Owner: s.cfg.Owner,
		Selectors: environ.Selectors(s.cfg.Sources.Env), Variables: environ.Variables(s.cfg.Sources.Env), SourceEnv: sourceEnv(s.cfg.Sources.Env),
	}
	// A clean-up never reads the backend, whose settings may hold credentials.
	record.Scenario.BackendConfig = nil
	record.Credentials = credentialsDigest(s.run.ID, slices.Concat(s.cfg.Sources.Env, s.cfg.Credentials))
	record.ProviderSources, record.CoreSource = s.registry.Sources()
	return record
}

// attach makes the run's temporary folder, and learns the paths of its copies.
func (s *Sandbox) attach() (err error) {
	if s.run.Dir, err = filepath.EvalSymlinks(s.run.Dir); err != nil {
		return err
	}
	s.holdFiles()
	s.copies = regexp.MustCompile(regexp.QuoteMeta(filepath.ToSlash(s.run.Dir)) + `/(?:trials/\w+/fs|variant-\w+|snapshot)`)
	return os.Mkdir(s.temp, 0o700)
}

func absolute(pathOrURL string) string {
	if abs, err := filepath.Abs(pathOrURL); err == nil && pathOrURL != "" && !strings.Contains(pathOrURL, "://") {
		return abs
	}
	return pathOrURL
}

// Registry is where the sandbox gets its releases.
func (s *Sandbox) Registry() *registry.Client { return s.registry }

// Redact masks every secret that the sandbox has met so far, and removes control characters.
func (s *Sandbox) Redact(text string) string { return s.secrets.Text(s.unmirror(text)) }

// Secrets returns the parts of a text that are secrets which the sandbox has met so far.
func (s *Sandbox) Secrets(text string) []string { return s.secrets.Find(text) }

// unmirror turns paths in any copy into the user's own.
func (s *Sandbox) unmirror(text string) string {
	if s.copies == nil || !strings.Contains(text, s.run.ID) {
		return text
	}
	return s.copies.ReplaceAllString(text, "")
}

// redactedError keeps what an error is, and hides what it says.
type redactedError struct {
	text  string
	cause error
}

func (e redactedError) Error() string { return e.text }
func (e redactedError) Unwrap() error { return e.cause }

func (s *Sandbox) safe(err error) error {
	if err == nil {
		return nil
	}
	s.secrets.Add(s.registry.Tokens()...)
	return redactedError{s.Redact(err.Error()), err}
}

func (s *Sandbox) aborted() bool { return isClosed(s.cfg.Abort) }

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// Leftovers lists what trials have failed to destroy so far.
func (s *Sandbox) Leftovers() []Leftover {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.leftovers)
}

// Close finishes the clean-up, ends every process of the run and deletes its files. It returns what could not be
// destroyed, which stays on record for [Cleanup]. No trial may be running.
func (s *Sandbox) Close() ([]Leftover, error) {
	s.dropBaseline()
	_ = s.cleaning.Wait()
	err := s.stop()
	return s.leftovers, errors.Join(err, closeRun(s.run, s.cfg.Keep))
}

// stop ends every process of the run.
func (s *Sandbox) stop() error {
	s.services.stop()
	s.run.Quiet()
	_ = tree.Delete(s.temp)
	return s.closeRegistry()
}

func (s *Sandbox) closeRegistry() error {
	if s.cfg.Registry != nil {
		return nil
	}
	return s.registry.Close()
}
