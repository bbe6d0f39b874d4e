package fleet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"google.golang.org/grpc/codes"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/run/ledger"
	"github.com/tfbisect/tfbisect/internal/run/remote"
	"github.com/tfbisect/tfbisect/internal/search"
)

const (
	runPrefix = "tfbisect-run-"
	// pollInterval is how often a client asks for progress. The end of a run is heard at once.
	pollInterval = 3 * time.Second
)

// persist repeats a call for as long as the server is away.
func persist(ctx context.Context, call func() error) error {
	for {
		err := call()
		away := []codes.Code{codes.Unavailable, codes.DeadlineExceeded, codes.ResourceExhausted, codes.Canceled}
		if err == nil || ctx.Err() != nil || !slices.Contains(away, serviceerror.ToStatus(err).Code()) && !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		if !pause(ctx, time.Second) {
			return ctx.Err()
		}
	}
}

// pause waits, and reports whether ctx is still alive.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

func (c *Client) start(ctx context.Context, id, workflow string, input any) error {
	options := client.StartWorkflowOptions{ID: id, TaskQueue: c.options.TaskQueue, WorkflowTaskTimeout: taskTimeout}
	return persist(ctx, func() error {
		_, err := c.temporal.ExecuteWorkflow(ctx, options, workflow, input)
		return err
	})
}

// await waits for a workflow's result.
func await[T any](ctx context.Context, c *Client, id string) (result T, err error) {
	err = persist(ctx, func() error { return c.temporal.GetWorkflow(ctx, id, "").Get(ctx, &result) })
	// A failure that we cannot decrypt is one that a worker with another key wrote.
	failure, failed := errors.AsType[*temporal.ApplicationError](err)
	if failed && failure.Message() == "Encoded failure" || err != nil && strings.Contains(err.Error(), errForeign.Error()) {
		err = fmt.Errorf("the workers on task queue %q have another key: give all of them and the client the same %s", c.options.TaskQueue, KeyVariable)
	}
	return result, err
}

// Submit sends a module, and has a worker settle its releases. Like Start and Follow, it is for package bisect.
func (c *Client) Submit(ctx context.Context, j *job.Job, pack func(io.Writer) error) (remote.Submitted, error) {
	parts, err := c.upload(ctx, pack)
	id := "tfbisect-resolve-" + ledger.NewID()
	if err == nil {
		err = c.start(ctx, id, resolveWorkflow, shipment{Job: j, Version: c.version, Parts: parts})
	}
	if err != nil {
		return remote.Submitted{}, err
	}
	defer time.AfterFunc(3*time.Second, func() {
		if queue, err := c.temporal.DescribeTaskQueue(ctx, c.options.TaskQueue, enumspb.TASK_QUEUE_TYPE_WORKFLOW); err == nil && len(queue.GetPollers()) == 0 {
			c.note("waiting for a worker on task queue %q: start one with `tfbisect worker`", c.options.TaskQueue)
		}
	}).Stop()
	answer, err := await[remote.Submitted](ctx, c, id)
	if ctx.Err() != nil {
		soon, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		_ = c.temporal.CancelWorkflow(soon, id, "")
		return remote.Submitted{}, ctx.Err()
	}
	switch {
	case err != nil:
	case answer.Error != "":
		err = errors.New(answer.Error)
	case !compatible(c.version, answer.Version):
		err = mismatch(c.version, answer.Version)
	}
	return remote.Submitted{Job: answer.Job, Module: parts, Version: c.version}, err
}

// Start begins a run, and returns its id.
func (c *Client) Start(ctx context.Context, modules []remote.Submitted) (string, error) {
	id := runPrefix + ledger.NewID()
	// Were this cut short, a run might begin that nobody knows of.
	whole, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	return id, c.start(whole, id, runWorkflow, modules)
}

// follower reports a run's events once each.
type follower struct {
	*Client
	id   string
	hear remote.Listener
	// told counts each module's events so far, and outcomes holds those of the modules that have ended.
	told     map[int]int
	outcomes map[int]remote.Outcome
}

// Follow reports a run's progress until it ends.
func (c *Client) Follow(ctx context.Context, id string, leave <-chan struct{}, hear remote.Listener) ([]remote.Outcome, error) {
	unknown := fmt.Errorf("the server has no run %q: pass the id that the command printed, with the same --temporal and namespace", id)
	if !strings.HasPrefix(id, runPrefix) || strings.Contains(id, "/") {
		return nil, unknown
	}
	// Following goes on after a cancellation, until the workers have cleaned up.
	following, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	go c.relay(ctx, following, id, leave, stop)
	f := &follower{Client: c, id: id, hear: hear, told: map[int]int{}, outcomes: map[int]remote.Outcome{}}
	running, ended := context.WithCancel(following)
	var polling sync.WaitGroup
	polling.Go(func() {
		f.poll(running)
		for pause(running, pollInterval) {
			f.poll(running)
		}
	})
	final, err := await[runStatus](following, c, id)
	ended()
	polling.Wait()
	var all []remote.Outcome
	for i := 0; err == nil && i < len(final.Dirs); i++ {
		err = f.collect(following, final, i)
		all = append(all, f.outcomes[i])
	}
	if _, missing := errors.AsType[*serviceerror.NotFound](err); missing {
		return nil, unknown
	}
	if following.Err() != nil {
		return nil, remote.ErrLeft
	}
	return all, err
}

// relay turns the caller's cancellation into the run's, and its leaving into stop.
func (c *Client) relay(ctx, following context.Context, id string, leave <-chan struct{}, stop func()) {
	defer stop()
	select {
	case <-ctx.Done():
		if errors.Is(context.Cause(ctx), remote.ErrLeft) {
			return
		}
		go func() { _ = persist(following, func() error { return c.temporal.CancelWorkflow(following, id, "") }) }()
	case <-leave:
	case <-following.Done():
	}
	select {
	case <-leave:
	case <-following.Done():
	}
}

// ask queries a workflow. That needs a worker, so it may fail for a while.
func ask[T any](ctx context.Context, c *Client, id, query string, args ...any) (answer T, ok bool) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	value, err := c.temporal.QueryWorkflow(ctx, id, "", query, args...)
	ok = err == nil && value.Get(&answer) == nil
	return answer, ok
}

func (f *follower) poll(ctx context.Context) {
	status, ok := ask[runStatus](ctx, f.Client, f.id, statusQuery)
	for i := 0; ok && i < status.Started; i++ {
		if slices.Contains(status.Done, i) {
			_ = f.collect(ctx, status, i)
		} else if events, ok := ask[[]search.Event](ctx, f.Client, moduleID(f.id, i), eventsQuery, f.told[i]); ok {
			f.tell(status.Dirs[i], i, events)
		}
	}
}

func (f *follower) tell(dir string, i int, events []search.Event) {
	for _, e := range events {
		f.hear.Trial(dir, e)
	}
	f.told[i] += len(events)
}

// collect fetches the outcome of a module that has ended, or was never started.
func (f *follower) collect(ctx context.Context, status runStatus, i int) error {
	if _, have := f.outcomes[i]; have {
		return nil
	}
	var output moduleOutput
	result, err := await[parcel](ctx, f.Client, moduleID(f.id, i))
	if err == nil {
		output, err = f.unwrap(ctx, result)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		_, neverStarted := errors.AsType[*serviceerror.NotFound](err)
		output.Outcome = remote.Outcome{
			Job: &job.Job{Request: job.Request{Command: status.Command, Dir: status.Dirs[i]}}, Error: err.Error(),
			Interrupted: neverStarted || temporal.IsCanceledError(err),
		}
	}
	f.tell(status.Dirs[i], i, output.Events[min(f.told[i], len(output.Events)):])
	f.outcomes[i] = output.Outcome
	if f.hear.Ended != nil {
		f.hear.Ended(i, output.Outcome)
	}
	return nil
}
