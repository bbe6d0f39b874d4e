package bisect

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tfbisect/tfbisect/internal/engine"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/journal"
	"github.com/tfbisect/tfbisect/internal/root"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/textfile"
	"github.com/tfbisect/tfbisect/registry"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/sandbox"
	"github.com/tfbisect/tfbisect/scenario"
)

// call is one call of a command's function, which may cover several modules.
type call struct {
	spec   Spec
	began  time.Time
	survey *root.Survey

	mu sync.Mutex
	// registries are shared between modules, so that each provider is listed once.
	registries map[string]*registry.Client
}

func newCall(spec Spec) *call {
	if spec.Env == nil {
		spec.Env = os.Environ()
	}
	// A cache that cannot be found is reported when it is opened.
	cacheDir, _ := spec.cacheDir()
	return &call{spec: spec, began: time.Now(), survey: &root.Survey{CacheDir: cacheDir, Env: spec.Env}, registries: map[string]*registry.Client{}}
}

func (c *call) emit(e Event) {
	if c.spec.OnEvent != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.spec.OnEvent(e)
	}
}

func (c *call) onDestroy(module string) func(sandbox.Destroying) {
	return func(d sandbox.Destroying) {
		c.emit(Event{Kind: Destroying, Module: module, Name: d.TrialID, Gone: d.Gone, Objects: d.Total, Done: d.Done})
	}
}

func (c *call) sources() registry.Options {
	return registry.Options{
		CacheDir: c.spec.CacheDir, Mirror: c.spec.Mirror, CoreDir: c.spec.CoreDir, Env: c.spec.Env,
		Progress: func(d registry.Download) {
			c.emit(Event{Kind: Downloading, Name: d.Name, Version: d.Version, Bytes: d.Bytes, Total: d.Total, Done: d.Done})
		},
	}
}

func (c *call) registry(core release.Core, dir string) (*registry.Client, error) {
	options, key := c.sources(), string(core)
	options.Core, options.ModuleDir = core, dir
	// A module may bring providers of its own, or have a version manager pick its core.
	for _, name := range []string{"terraform.d", ".tool-versions"} {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			key += dir
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.registries[key] == nil {
		client, err := registry.Open(options)
		if err != nil {
			return nil, err
		}
		c.registries[key] = client
	}
	return c.registries[key], nil
}

// sweep clears away runs that were killed with nothing to destroy: they may have left copies of state, and processes.
func (c *call) sweep() {
	if dir, err := c.spec.cacheDir(); err == nil {
		_, _ = sandbox.Cleanup(context.Background(), sandbox.CleanupConfig{Sources: registry.Options{CacheDir: dir}, SweepOnly: true})
	}
}

func (c *call) close() {
	for _, client := range c.registries {
		_ = client.Close()
	}
}

// session is the work on one module.
type session struct {
	*call
	// module is the folder as it was given.
	module string
	box    *sandbox.Sandbox
	job    *job.Job
	// submitted is set when a fleet has the module.
	submitted engine.Submitted
	// stop ends what the sandbox's trials share.
	stop context.CancelFunc
}

// open reads a module and settles its job. Nothing is applied, and no backend read.
// The options need only what is particular to the command.
func (c *call) open(ctx context.Context, dir string, o job.Options) (*session, error) {
	spec := c.spec
	s := &session{call: c, module: cmp.Or(dir, ".")}
	file := scenario.Scenario{}
	real, err := job.Folder(s.module)
	if err == nil && !spec.NoFile {
		file, err = scenario.Load(s.module)
	}
	if err != nil {
		return nil, err
	}
	o.Dir, o.Scenario = real, merge(file, spec.Scenario)
	if sc := &o.Scenario; sc.Core == "" && sc.CoreVersion == "" && !sc.SearchCore && root.UsesOpenTofu(real) {
		spec.Scenario.Core = release.OpenTofu
		o.Scenario = merge(file, spec.Scenario)
	}
	o.PlanOnly, o.UpgradeFrom, o.AllowLiveApply, o.Workspace = spec.PlanOnly, spec.UpgradeFrom, spec.AllowLiveApply, spec.Workspace
	o.Target, o.NoRefresh, o.Find, o.Versions, o.Prereleases = spec.Target, spec.NoRefresh, search.Find(spec.Find), spec.Versions, spec.Prereleases
	o.Flaky, o.Build, o.Parallel, o.Timeout, o.Logs = spec.Flaky, spec.Build, spec.Parallel, spec.Timeout, spec.Logs || o.Command == job.Run
	if spec.Predicate != nil || o.Command == job.UpgradePath {
		o.Scenario.Failure = scenario.Failure{}
	}
	given, err := spec.givenState()
	if err != nil {
		return nil, err
	}
	order, state, err := job.Read(o, given, spec.Env, c.survey)
	if err != nil {
		return nil, err
	}
	if spec.Fleet != nil {
		if err := spec.fitsFleet(order); err != nil {
			return nil, err
		}
	}
	client, err := c.registry(order.Scenario.Core, real)
	if err != nil {
		return nil, err
	}
	config := order.Sandbox(c.sources())
	config.State.Data, config.Registry, config.Keep, config.Abort = state, client, spec.Keep, spec.Abort
	config.AnswerFirst, config.OnDestroy = true, c.onDestroy(s.module)
	var lifetime context.Context
	lifetime, s.stop = context.WithCancel(ctx)
	if s.box, err = sandbox.Open(lifetime, config); err != nil {
		s.stop()
		return nil, err
	}
	order.ShowsArguments = spec.Excerpt || o.Command == job.Reduce || s.repeatsArguments()
	if spec.Fleet != nil {
		s.submitted, err = spec.remote().Submit(ctx, order, s.box.Pack)
		s.job = s.submitted.Job
	} else {
		s.job, err = job.Resolve(ctx, order, s.box)
	}
	if err != nil {
		_, closeErr := s.close()
		return nil, errors.Join(err, closeErr)
	}
	s.job.Search.Predicate = spec.Predicate
	return s, nil
}

func (spec Spec) givenState() (*job.Given, error) {
	switch {
	case spec.State != nil:
		data, err := textfile.ReadAll(spec.State, "the given state", textfile.MaxState)
		return &job.Given{Name: "the given state", Data: data}, err
	case spec.StateFile != "":
		data, err := textfile.Read(spec.StateFile, textfile.MaxState)
		if err != nil {
			err = fmt.Errorf("the state cannot be read (%w): pass --state a file made with `terraform state pull > state.json`", err)
		}
		return &job.Given{Name: spec.StateFile, Data: data}, err
	}
	return nil, nil
}

func (s *session) close() ([]sandbox.Leftover, error) {
	defer s.stop()
	return s.box.Close()
}

// answer carries out the job in this process. The result is never nil, and the last trials may not be destroyed yet.
func (s *session) answer(ctx context.Context, slots *semaphore.Weighted) (*Result, error) {
	report, resumable, err := s.drive(ctx, slots)
	result := newResult(s.job, s.module, s.job.Subject, s.job.Base)
	if err == nil {
		result = s.present(report)
	}
	result.Unaccounted, result.Resumable, result.Seconds = s.box.Unaccounted(), resumable, seconds(time.Since(s.began))
	return result, err
}

// finish closes the session, and adds to its result what could not be destroyed.
func (s *session) finish(result *Result) (err error) {
	result.Leftovers, err = s.close()
	result.Unaccounted, result.Seconds = s.box.Unaccounted(), seconds(time.Since(s.began))
	return err
}

// drive runs the engine with a journal, and reports whether that is left for a later call.
func (s *session) drive(ctx context.Context, slots *semaphore.Weighted) (report engine.Report, resumable bool, err error) {
	hooks := engine.Hooks{Event: func(e engine.Event) { s.emit(trialEvent(s.module, e)) }}
	var log *journal.Journal
	if s.job.Command == job.Bisect || s.job.Command == job.Sweep {
		if log, hooks.Restored, err = s.openJournal(); err != nil {
			return report, false, err
		}
		resumable = len(hooks.Restored) > 0
		hooks.Record = func(r engine.Record) {
			if !search.Troubled(r.Observation) {
				log.Add(r)
				resumable = true
			}
		}
	}
	trials := newPool(ctx, s.box, slots)
	if report, err = engine.Run(s.job, trials, hooks); err != nil {
		s.stop()
		err = s.newMask(report).error(err)
	}
	trials.close()
	if err == nil && log != nil {
		// Whatever halted the search may also be why some trials could not be judged.
		var sound []engine.Record
		for _, t := range report.Searches[0].Trials {
			if t.Verdict != search.Untestable {
				sound = append(sound, engine.Record{Probe: t.Probe, Observation: t.Observation})
			}
		}
		if resumable = report.Searches[0].Halted; resumable {
			log.Replace(sound)
		}
	}
	resumable = resumable && log != nil
	log.Close(resumable)
	return report, resumable, err
}

func (s *session) openJournal() (*journal.Journal, []engine.Record, error) {
	files, err := s.box.Fingerprint(s.job.At(s.job.Search.Candidates[len(s.job.Search.Candidates)-1]))
	if err != nil {
		return nil, nil, err
	}
	// What does not change a verdict may differ between the two runs.
	same := *s.job
	same.Parallel, same.Slots, same.Timeout, same.Search.Cached, same.Notes, same.Repositories = 0, 0, 0, nil, nil, nil
	same.Variables, same.Logs, same.ShowsArguments, same.LeftOut, same.StateFrom = slices.Sorted(slices.Values(same.Variables)), false, false, nil, ""
	same.Inventory.PlanRuns = false
	sum := sha256.New()
	if err := json.NewEncoder(sum).Encode(same); err != nil {
		return nil, nil, err
	}
	sum.Write([]byte(files))
	log, restored, err := journal.Open(s.box.Registry().CacheDir(), hex.EncodeToString(sum.Sum(nil)[:16]), s.spec.Resume)
	switch {
	case !s.spec.Resume || err != nil:
	case len(restored) > 0:
		s.emit(Event{Kind: Note, Module: s.module, Text: fmt.Sprintf("resuming after %d finished trials", len(restored))})
	default:
		s.emit(Event{Kind: Note, Module: s.module, Text: "no search was interrupted with the same module, scenario and versions: starting afresh"})
	}
	return log, restored, err
}

func seconds(d time.Duration) float64 { return d.Round(10 * time.Millisecond).Seconds() }
