package bisect

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync"
	"time"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/resolve"
	"github.com/tfbisect/tfbisect/internal/run/local"
	"github.com/tfbisect/tfbisect/internal/run/remote"
	"github.com/tfbisect/tfbisect/internal/run/sandbox"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/sys/disk"
	"github.com/tfbisect/tfbisect/internal/sys/memo"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/patch"
	"github.com/tfbisect/tfbisect/internal/tf/root"
	"github.com/tfbisect/tfbisect/internal/tf/terragrunt"
	"github.com/tfbisect/tfbisect/internal/tf/unit"
	"github.com/tfbisect/tfbisect/registry"
)

// call is one call of a command's function, which may cover several modules.
type call struct {
	spec   Spec
	began  time.Time
	survey *root.Survey
	host   local.Host
	units  units
	// hasHistory is set when tonight's files are to be told from another night's.
	hasHistory bool
	// roots has the folder of each module that the call has opened.
	roots sync.Map
	// schemas has the schema of each release of a provider that has been asked for one.
	schemas memo.Once[string, *tfjson.ProviderSchema]
	// mu makes events arrive one at a time.
	mu sync.Mutex
}

func newCall(spec Spec) *call {
	if spec.Env == nil {
		spec.Env = os.Environ()
	}
	// A cache that cannot be found is reported when it is opened.
	cacheDir, _ := spec.cacheDir()
	c := &call{spec: spec, began: time.Now(), survey: &root.Survey{CacheDir: cacheDir, Env: spec.Env}}
	c.host.Keep, c.host.Abort = spec.Keep, spec.Abort
	c.host.Sources = registry.Options{CacheDir: spec.CacheDir, Mirror: spec.Mirror, CoreDir: spec.CoreDir, Env: spec.Env, Progress: c.onDownload}
	return c
}

func (c *call) close() {
	c.units.renderer.Close()
	c.host.Close()
}

// sweep clears away runs that were killed with nothing to destroy: they may have left copies of state, and processes.
func (c *call) sweep() {
	if dir, err := c.spec.cacheDir(); err == nil {
		_, _ = sandbox.Cleanup(context.Background(), sandbox.CleanupConfig{Sources: registry.Options{CacheDir: dir}, SweepOnly: true})
	}
}

// session is the work on one module.
type session struct {
	*call
	// module is the folder as it was given.
	module string
	job    *job.Job
	// began is when the call did, unless the module has a time of its own.
	began time.Time
	// local is nil for a module that could not be opened, and for a run that another client began.
	local *local.Module
	// result and err say how the work ended.
	result *Result
	err    error
	// submitted is set when a fleet has the module.
	submitted remote.Submitted
	// patch is the last that was made.
	patch patch.Patch
	// remedy is what it gives, and mask hides the secrets that the search has met.
	remedy search.Remedy
	mask   *redact.Mask
	// unit and state are as [local.Host.Open] takes them.
	unit  *unit.Unit
	state []byte
}

// openOne is open for a call that has no other module.
func (c *call) openOne(ctx context.Context, dir string, r job.Request) (*session, error) {
	if err := c.surveyUnits(r.Command, dir); err != nil {
		return nil, err
	}
	return c.open(ctx, dir, r)
}

// open reads a module, and completes the job of a request. Nothing is applied, and no backend read.
func (c *call) open(ctx context.Context, dir string, r job.Request) (_ *session, err error) {
	defer func() { err = disk.Suspect(err, c.survey.CacheDir) }()
	spec, j := c.spec, &job.Job{Request: r}
	s := &session{call: c, module: cmp.Or(dir, "."), job: j, began: c.began, mask: &redact.Mask{}}
	given, err := spec.givenState()
	if err != nil {
		return nil, err
	}
	rendered, err := c.render(ctx, j)
	if err != nil {
		return nil, err
	}
	s.state, err = resolve.ReadFolder(j, rendered, given, spec.Env, c.survey)
	if err == nil && spec.Fleet != nil {
		err = spec.fitsFleet(j)
	}
	if err != nil {
		return nil, err
	}
	s.unit = cmp.Or(rendered, &terragrunt.Rendered{}).Unit
	if err := s.openSandbox(ctx); err != nil {
		return nil, err
	}
	if err := resolve.ReadHistory(ctx, j, s.local.Box); err != nil {
		return nil, s.abandon(err)
	}
	if c.hasHistory {
		if j.FilesDigest, err = tree.Fingerprint(s.local.Box.Files().FilesDir(), func(string) bool { return false }); err != nil {
			return nil, s.abandon(err)
		}
	}
	j.ShowsArguments = j.ShowsArguments || spec.Excerpt || spec.DebugLogs != "" || s.local.HasArgumentFrom(spec.givenValues())
	if spec.Fleet != nil {
		s.submitted, err = spec.Fleet.Submit(ctx, j, s.local.Box.Files().Pack)
		s.job = s.submitted.Job
	} else {
		err = resolve.Releases(ctx, j, s.local.Box)
	}
	if err != nil {
		return nil, s.abandon(err)
	}
	c.roots.Store(j.Dir, true)
	return s, nil
}

func (s *session) openSandbox(ctx context.Context) (err error) {
	s.local, err = s.host.Open(ctx, s.job, s.unit, s.state, s.listener(place(s.module, s.job.Environment)))
	return err
}

// abandon closes a session that has run no trial, because of an error.
func (s *session) abandon(err error) error {
	_, closeErr := s.local.Close()
	return errors.Join(err, closeErr)
}

// run carries out the job in this process, and sets how it ended. The last trials may not be destroyed yet.
func (s *session) run(ctx context.Context, o local.RunOptions) search.Answer {
	o.Resume, o.Files = s.spec.Resume, userFiles{ctx, s}
	answer, resumable, err := s.local.Run(ctx, o)
	s.result, s.err = emptyResult(s.job, s.module), err
	if err == nil {
		s.result = s.present(answer)
		s.addPatch(ctx, answer)
	}
	s.result.addLeft(nil, s.local.Box.Unaccounted())
	s.result.Resumable, s.result.Seconds = resumable, secondsSince(s.began)
	return answer
}

// finish closes a session that has run, and returns how that ended.
func (s *session) finish() (*Result, error) {
	leftovers, err := s.local.Close()
	s.closed(leftovers)
	return s.result, errors.Join(s.err, err)
}

// closed adds to the result what the clean-up could not destroy, and the time that it took.
func (s *session) closed(leftovers []sandbox.Leftover) {
	s.result.Unaccounted, s.result.Seconds = nil, secondsSince(s.began)
	s.result.addLeft(leftovers, s.local.Box.Unaccounted())
}

func secondsSince(began time.Time) float64 { return seconds(time.Since(began)) }

func seconds(d time.Duration) float64 { return d.Round(10 * time.Millisecond).Seconds() }
