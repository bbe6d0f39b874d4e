package fleet

import (
	"fmt"
	"slices"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/tfbisect/tfbisect/internal/run/sandbox"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// holder is a workflow's account of what one worker holds, or may hold, of its module.
type holder struct {
	holding
	// open is set until its sandbox is known to be closed.
	open bool
	// doubtful are the trials that may have left something there, and that it has not accounted for.
	doubtful []string
	// closings counts how often it has accounted for everything.
	closings int
}

// sharedSetUp stands for the id of a baseline, which only its worker knows.
const sharedSetUp = "set-up"

func (d *dispatcher) holder(id workerID) *holder {
	if i := slices.IndexFunc(d.holders, func(p *holder) bool { return p.Worker == id }); i >= 0 {
		return d.holders[i]
	}
	d.holders = append(d.holders, &holder{holding: holding{Worker: id}})
	return d.holders[len(d.holders)-1]
}

// lose notes what a trial that timed out may have left. With fixed names, nothing goes on until that is gone.
func (d *dispatcher) lose(ctx workflow.Context, p *holder, since int, timeout *temporal.TimeoutError, r trial.Request) {
	// The lock is taken even after a cancellation: the leftover must still be noted.
	ctx, cancelled := workflow.NewDisconnectedContext(ctx)
	defer cancelled()
	_ = d.turn.Lock(ctx)
	defer d.turn.Unlock()
	// Trials that were lost together need only one of them to ask the worker.
	if p.epoch() != since {
		return
	}
	var last pulse
	if timeout.HasLastHeartbeatDetails() && timeout.LastHeartbeatDetails(&last) == nil {
		p = d.holder(last.Worker)
	}
	// A worker starts no trial before the server has its first heartbeat.
	if p == nil {
		return
	}
	if last.TrialID != "" && timeout.TimeoutType() != enumspb.TIMEOUT_TYPE_SCHEDULE_TO_START {
		p.open = true
		if r.Creates() && d.createsReal(r.Steps) {
			p.doubtful = append(p.doubtful, last.TrialID)
		}
	}
	d.hear(ctx)
	if d.home == p {
		d.home = nil
	}
	if !d.job.RealNames || len(p.doubtful) == 0 || d.halt != "" || d.ctx.Err() != nil {
		return
	}
	d.settle(ctx, d.ctx, p, returnTimeout)
	if len(p.doubtful)+len(p.Leftovers) > 0 {
		d.halt = fmt.Sprintf("worker %s was lost with a trial whose names are fixed, and has not destroyed what that created. "+
			"Start it again, or run `tfbisect cleanup` there. With trial.id in the names, a search goes on without it", p.Worker)
	}
}

// hear takes in the workers that have closed their sandbox unasked, as when they stop.
func (d *dispatcher) hear(ctx workflow.Context) {
	for {
		var h holding
		if !workflow.GetSignalChannel(ctx, closedSignal).ReceiveAsync(&h) {
			return
		}
		if h.Worker != "" {
			d.closed(d.holder(h.Worker), h)
		}
	}
}

func (d *dispatcher) closed(p *holder, h holding) {
	d.take(p, h)
	if d.home == p {
		d.home = nil
	}
	p.open, p.doubtful, p.closings = false, nil, p.closings+1
}

func (p *holder) epoch() int {
	if p == nil {
		return 0
	}
	return p.closings
}

// take notes what a worker says that it holds. Another worker's sandbox knows nothing of that, so it is here that
// fixed names stop the search.
func (d *dispatcher) take(p *holder, h holding) {
	p.Unaccounted = addUnaccounted(p.Unaccounted, h.Unaccounted...)
	// A worker's ledger does not tell what a kill left in no state from what a crash did.
	for _, old := range p.Leftovers {
		if old.State == "" && !slices.ContainsFunc(h.Leftovers, func(l sandbox.Leftover) bool { return l.TrialID == old.TrialID }) {
			h.Leftovers = append(h.Leftovers, old)
		}
	}
	p.Leftovers, p.Notes = h.Leftovers, slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.Notes, h.Notes))))
	if d.job.RealNames && len(p.Leftovers) > 0 && d.halt == "" {
		d.halt = fmt.Sprintf("worker %s could not clean a trial up, and the next would meet what it left", p.Worker)
	}
}

// settle has a worker close its sandbox and say what is left, if it answers in time. Cancelling until ends the wait.
func (d *dispatcher) settle(ctx, until workflow.Context, p *holder, wait time.Duration) {
	var h holding
	if workflow.ExecuteActivity(on(until, p, wait), closeActivity).Get(ctx, &h) == nil {
		d.closed(p, h)
	}
}

// close stops the trials, has every worker clean up, and returns what is or may be left.
func (d *dispatcher) close() (all holding) {
	d.stop()
	// A baseline belongs to no one trial, so only closing its sandbox stops it from being created to the end.
	if d.home != nil && d.running > 0 {
		d.settle(d.lasting, d.lasting, d.home, heartbeatTimeout)
	}
	_ = workflow.Await(d.lasting, func() bool { return d.running == 0 })
	d.hear(d.lasting)
	closing := workflow.NewWaitGroup(d.lasting)
	for _, p := range d.holders {
		if p.open {
			closing.Go(d.lasting, func(ctx workflow.Context) {
				d.askSecrets(ctx, p)
				d.settle(ctx, ctx, p, heartbeatTimeout)
			})
		}
	}
	closing.Wait(d.lasting)
	d.hear(d.lasting)
	var addresses []string
	for _, r := range d.job.Inventory.Resources {
		if !r.StateOnly {
			addresses = append(addresses, r.Address)
		}
	}
	for _, p := range d.holders {
		all.Notes, all.Unaccounted = append(all.Notes, p.Notes...), append(all.Unaccounted, p.Unaccounted...)
		for _, id := range p.doubtful {
			p.Leftovers = append(p.Leftovers, sandbox.Leftover{
				Module: d.job.Dir, TrialID: id, Addresses: addresses,
				Reason: "the worker was lost, so any of these may exist. It destroys them when it starts again with the same cache",
			})
		}
		for _, left := range p.Leftovers {
			left.Worker = string(p.Worker)
			all.Leftovers = append(all.Leftovers, left)
		}
	}
	return all
}
