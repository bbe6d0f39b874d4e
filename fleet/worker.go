package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"
	"golang.org/x/sync/semaphore"

	"github.com/tfbisect/tfbisect/internal/resolve"
	"github.com/tfbisect/tfbisect/internal/run/ledger"
	"github.com/tfbisect/tfbisect/internal/run/sandbox"
	"github.com/tfbisect/tfbisect/internal/sys/atomicfile"
	"github.com/tfbisect/tfbisect/registry"
	public "github.com/tfbisect/tfbisect/sandbox"
)

// WorkerOptions are a worker's own. Its credentials are those in the client's Env.
type WorkerOptions struct {
	// CacheDir, Mirror and CoreDir are as in a bisect.Spec. The cache holds the ledger, so it must outlive the worker.
	CacheDir, Mirror, CoreDir string
	// Parallel is how many trials it runs at once. The default suits the machine's processors and memory.
	Parallel int
	// Abort, once closed, kills every command and skips the clean-up.
	Abort <-chan struct{}
}

// server is one worker.
type server struct {
	*Client
	WorkerOptions
	id      workerID
	sources registry.Options
	// serving ends when the worker is told to stop.
	serving context.Context
	// ready is closed once it has destroyed what it could of its earlier leftovers.
	ready chan struct{}
	slots *semaphore.Weighted

	mu sync.Mutex
	// sessions are by the id of the module's workflow.
	sessions map[string]*session
	// uncertain holds, by owner, notes on what was being created when this worker was killed.
	uncertain map[string][]string
}

// owner marks a run in the ledger as this pool's, for one module's workflow. Another pool's worker on the same
// cache has other credentials, and must leave it alone.
func (s *server) owner(id string) string { return "fleet:" + s.pool + ":" + id }

func (s *server) owns(owner string) bool { return strings.HasPrefix(owner, s.owner("")) }

// Serve runs trials until ctx is cancelled. First it destroys what its ledger holds from before. When it stops it
// cleans up, and its trials go to other workers. It returns what is left over.
func (c *Client) Serve(ctx context.Context, options WorkerOptions) (leftovers []public.Leftover, _ error) {
	options.Parallel = cmp.Or(options.Parallel, resolve.DefaultSlots())
	s := &server{
		Client: c, WorkerOptions: options, ready: make(chan struct{}), slots: semaphore.NewWeighted(int64(options.Parallel)), sessions: map[string]*session{},
		sources: registry.Options{CacheDir: options.CacheDir, Mirror: options.Mirror, CoreDir: options.CoreDir}, uncertain: map[string][]string{},
	}
	// Trials get the worker's environment, but not what lets it in to the server.
	s.sources.Env = slices.DeleteFunc(slices.Clone(c.options.Env), func(pair string) bool {
		return slices.ContainsFunc([]string{"API_KEY", "TLS_", "GRPC_META_", "CODEC_"}, func(name string) bool { return strings.HasPrefix(pair, "TEMPORAL_"+name) })
	})
	check, err := registry.Open(s.sources)
	if err != nil {
		return nil, err
	}
	s.sources.CacheDir = check.CacheDir()
	_ = check.Close()
	id, lock, err := identify(filepath.Join(s.sources.CacheDir, "workers", c.pool))
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	var stop context.CancelCauseFunc
	s.id = id
	s.serving, stop = context.WithCancelCause(ctx)
	defer stop(nil)

	// Its own queue must answer at once, since silence there is taken for death. Trials wait for a slot inside.
	own, pool := s.poller(ownQueue(c.options.TaskQueue, id), 1000, stop), s.poller(c.options.TaskQueue, options.Parallel, stop)
	c.registerWorkflows(pool)
	if err := own.Start(); err != nil {
		return nil, fmt.Errorf("the worker cannot start (%w): check TEMPORAL_NAMESPACE", err)
	}
	s.recover()
	close(s.ready)
	if err := pool.Start(); err != nil {
		stop(err)
	} else {
		c.note("worker %s serves task queue %q, %d at a time", id, c.options.TaskQueue, options.Parallel)
	}
	for tick := 1; pause(s.serving, time.Minute); tick++ {
		s.closeAbandoned()
		if tick%15 == 0 {
			s.recover()
		}
	}
	var stopping sync.WaitGroup
	stopping.Go(pool.Stop)
	for _, id := range s.sessionIDs() {
		stopping.Go(func() { s.closeSession(id, true) })
	}
	stopping.Wait()
	own.Stop()
	for _, left := range sandbox.OwnedLeftovers(s.sources.CacheDir, s.owns) {
		leftovers = append(leftovers, public.Leftover(left))
	}
	if ctx.Err() == nil {
		return leftovers, context.Cause(s.serving)
	}
	return leftovers, nil
}

func (s *server) poller(queue string, size int, fail func(error)) worker.Worker {
	w := worker.New(s.temporal, queue, worker.Options{
		Identity: string(s.id), MaxConcurrentActivityExecutionSize: size, DisableWorkflowWorker: queue != s.options.TaskQueue,
		// Eager activities would keep a module's trials on the worker that happens to decide for it.
		DisableEagerActivities: true, DeadlockDetectionTimeout: taskTimeout, WorkerStopTimeout: unlimited, OnFatalError: fail,
	})
	w.RegisterActivityWithOptions(s.resolve, activity.RegisterOptions{Name: resolveActivity})
	w.RegisterActivityWithOptions(s.locate, activity.RegisterOptions{Name: locateActivity})
	w.RegisterActivityWithOptions(s.trial, activity.RegisterOptions{Name: trialActivity})
	w.RegisterActivityWithOptions(s.secrets, activity.RegisterOptions{Name: secretsActivity})
	w.RegisterActivityWithOptions(s.closeModule, activity.RegisterOptions{Name: closeActivity})
	return w
}

// identify takes the first name in dir that no running worker has, so that a worker which starts again has
// the name that it had.
func identify(dir string) (workerID, *flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", nil, err
	}
	for n := 1; ; n++ {
		path := filepath.Join(dir, fmt.Sprint(n))
		lock := flock.New(path + ".lock")
		free, err := lock.TryLock()
		if err != nil {
			return "", nil, err
		}
		if !free {
			continue
		}
		name, _ := os.ReadFile(path)
		if len(name) == 0 {
			host, _ := os.Hostname()
			name = []byte(host + "-" + ledger.NewID())
			err = atomicfile.Write(path, name, 0o600)
		}
		return workerID(name), lock, err
	}
}

// recover destroys what dead workers left in this cache.
func (s *server) recover() {
	result, err := sandbox.Cleanup(s.serving, sandbox.CleanupConfig{
		Sources: s.sources, Abort: s.Abort, Owners: s.owns,
	})
	for _, left := range result.Destroyed {
		s.note("destroyed what trial %s of %s had left: %s. %s", left.TrialID, left.Module, strings.Join(left.Addresses, ", "), left.Reason)
		if len(left.Uncertain) > 0 {
			text := fmt.Sprintf("trial %s was creating %s when worker %s was killed: look for that by hand", left.TrialID, strings.Join(left.Uncertain, ", "), s.id)
			s.note("%s", text)
			s.mu.Lock()
			s.uncertain[left.Owner] = append(s.uncertain[left.Owner], text)
			s.mu.Unlock()
		}
	}
	for _, left := range result.Remaining {
		s.note("trial %s of %s still has %s: %s", left.TrialID, left.Module, strings.Join(slices.Concat(left.Addresses, left.Uncertain), ", "),
			cmp.Or(left.Reason, "look for that by hand, and then run `tfbisect cleanup --forget`"))
	}
	if err != nil {
		s.note("cleaning up: %v", err)
	}
}

// leftovers is onRecord without the trials that have left only unaccounted objects.
func (s *server) leftovers(id string) []sandbox.Leftover {
	return slices.DeleteFunc(s.onRecord(id), func(left sandbox.Leftover) bool { return left.State == "" && len(left.Addresses) == 0 })
}

// onRecord lists what the ledger holds for one module's workflow.
func (s *server) onRecord(id string) []sandbox.Leftover {
	return sandbox.OwnedLeftovers(s.sources.CacheDir, func(owner string) bool { return owner == s.owner(id) })
}

// closeAbandoned closes the sandboxes of workflows that ended without saying so, as one that is terminated does.
func (s *server) closeAbandoned() {
	for _, id := range s.sessionIDs() {
		ctx, cancel := context.WithTimeout(s.serving, 10*time.Second)
		described, err := s.temporal.DescribeWorkflow(ctx, id, "")
		cancel()
		if _, gone := errors.AsType[*serviceerror.NotFound](err); gone || err == nil && described.Status != enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING {
			s.closeSession(id, false)
		}
	}
}
