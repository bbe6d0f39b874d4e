package fleet

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/run/remote"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

const (
	// maxAttempts is how many workers may be lost over one trial. Perhaps it is the trial that kills them.
	maxAttempts = 5
	// returnTimeout is how long a search with fixed names waits for a lost worker to come back and clean up.
	returnTimeout = 2 * time.Minute
)

// dispatcher is the runner of trials as activities. The server never repeats one by itself: whether that is safe
// depends on what the lost one may have created.
type dispatcher struct {
	// ctx ends with the search. lasting does not, and is for what must outlive a cancellation.
	ctx, lasting workflow.Context
	stop         workflow.CancelFunc
	job          *job.Job
	shipment     shipment

	cancels map[int]workflow.CancelFunc
	running int
	ended   []ended

	// holders are the workers that have, or had, a sandbox for this module, in the order in which they were met.
	holders []*holder
	// home runs all trials, once they share something that one worker holds. turn guards finding it and losing it.
	home *holder
	turn workflow.Mutex
	// halt says why nothing more may be created.
	halt string
	// texts are all that the trials said, and secrets the parts of it that a worker knows better than to show.
	texts, secrets []string
	textSize       int
}

type ended struct {
	trial.Ended
	err error
}

func newDispatcher(ctx workflow.Context, s remote.Submitted) *dispatcher {
	d := &dispatcher{job: s.Job, cancels: map[int]workflow.CancelFunc{}, turn: workflow.NewMutex(ctx)}
	d.shipment = shipment{Job: s.Job.ForWorker(), Version: s.Version, Parts: s.Module}
	d.lasting, _ = workflow.NewDisconnectedContext(ctx)
	d.ctx, d.stop = workflow.WithCancel(ctx)
	return d
}

func (d *dispatcher) Start(id int, r trial.Request, pause time.Duration) {
	ctx, cancel := workflow.WithCancel(d.ctx)
	d.cancels[id] = cancel
	d.running++
	workflow.Go(ctx, func(ctx workflow.Context) {
		e := ended{Ended: trial.Ended{ID: id}}
		if e.err = workflow.Sleep(ctx, pause); e.err == nil {
			e.Observation, e.err = d.try(ctx, r)
		}
		if ctx.Err() != nil {
			e.Cancelled, e.err = true, nil
		}
		d.running--
		d.ended = append(d.ended, e)
	})
}

func (d *dispatcher) Cancel(id int) { d.cancels[id]() }

// Prefetch does nothing, since it is not known which worker will get the trial.
func (d *dispatcher) Prefetch(release.Set) {}

func (d *dispatcher) Wait() (trial.Ended, error) {
	if err := workflow.Await(d.ctx, func() bool { return len(d.ended) > 0 }); err != nil || d.ctx.Err() != nil {
		return trial.Ended{}, d.ctx.Err()
	}
	e := d.ended[0]
	d.ended = d.ended[1:]
	return e.Ended, e.err
}

// on sets an activity up to run once: on one worker if p is set, which must take it within wait.
func on(ctx workflow.Context, p *holder, wait time.Duration) workflow.Context {
	options := workflow.ActivityOptions{
		StartToCloseTimeout: unlimited, HeartbeatTimeout: heartbeatTimeout, WaitForCancellation: true, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1},
	}
	options.TaskQueue = workflow.GetInfo(ctx).TaskQueueName
	if p != nil {
		options.TaskQueue, options.ScheduleToStartTimeout = ownQueue(options.TaskQueue, p.Worker), wait
	}
	return workflow.WithActivityOptions(ctx, options)
}

// createsReal reports whether steps of this job can leave anything outside a worker's own disk.
func (d *dispatcher) createsReal(steps []scenario.Step) bool {
	return scenario.Applies(steps) && d.job.HasRealResources()
}

// try runs a trial to its end, afresh on another worker whenever one is lost.
func (d *dispatcher) try(ctx workflow.Context, r trial.Request) (finding.Observation, error) {
	for range maxAttempts {
		target, err := d.place(ctx, r)
		if err != nil {
			return finding.Observation{}, err
		}
		if d.overfull(ctx) {
			return finding.Observation{}, errTooLarge
		}
		if d.halt != "" && scenario.Applies(r.Steps) {
			return finding.Observation{Stopped: true, Obstacle: d.halt, Halt: d.halt}, nil
		}
		var out trialOutput
		since := target.epoch()
		err = workflow.ExecuteActivity(on(ctx, target, heartbeatTimeout), trialActivity, trialInput{d.shipment, r}).Get(ctx, &out)
		timeout, lost := errors.AsType[*temporal.TimeoutError](err)
		switch {
		case lost:
			d.lose(ctx, target, since, timeout, r)
		case err != nil:
			return out.Observation, err
		default:
			p := d.holder(out.Worker)
			p.open = true
			d.take(p, out.holding)
			d.hear(ctx)
			if out.Error != "" {
				return out.Observation, fmt.Errorf("on worker %s: %s", out.Worker, out.Error)
			}
			if !out.Stopped {
				d.keepTexts(out.Observation)
				return out.Observation, nil
			}
		}
		if ctx.Err() != nil {
			return finding.Observation{}, ctx.Err()
		}
	}
	return finding.Observation{}, fmt.Errorf("%d workers in a row were lost or stopped during one trial: see their logs", maxAttempts)
}

// place returns the worker that must run a trial, or nil if any may.
func (d *dispatcher) place(ctx workflow.Context, r trial.Request) (*holder, error) {
	if err := d.turn.Lock(ctx); err != nil {
		return nil, err
	}
	defer d.turn.Unlock()
	d.hear(ctx)
	if d.home == nil && d.halt == "" && (d.job.Pull || r.Shared() > 0) {
		var id workerID
		if err := workflow.ExecuteActivity(harmless(ctx), locateActivity).Get(ctx, &id); err != nil {
			return nil, err
		}
		d.home = d.holder(id)
	}
	if d.home != nil {
		d.home.open = true
		if d.createsReal(r.Steps[:r.Shared()]) && !slices.Contains(d.home.doubtful, sharedSetUp) {
			d.home.doubtful = append(d.home.doubtful, sharedSetUp)
		}
	}
	return d.home, nil
}
