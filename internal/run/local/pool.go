package local

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/run/sandbox"
	"github.com/tfbisect/tfbisect/internal/sys/backoff"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// pool is the runner of trials in this process.
type pool struct {
	ctx  context.Context
	stop context.CancelFunc
	box  *sandbox.Sandbox
	// present runs the requests that ask for the present state.
	present *presentBox
	// build, if set, readies the commits that a request names.
	build func(context.Context, trial.Request) error
	// lenient is set for a module that may lack a file which its service needs. That makes it untestable, and is no error.
	lenient bool
	// slots, if set, is shared with the pools of other modules.
	slots   *semaphore.Weighted
	group   sync.WaitGroup
	cancels map[int]context.CancelFunc
	ended   chan ended
}

type ended struct {
	trial.Ended
	err error
}

func newPool(ctx context.Context, box *sandbox.Sandbox, slots *semaphore.Weighted) *pool {
	p := &pool{box: box, slots: slots, cancels: map[int]context.CancelFunc{}, ended: make(chan ended)}
	p.ctx, p.stop = context.WithCancel(ctx)
	return p
}

func (p *pool) Start(id int, r trial.Request, pause time.Duration) {
	ctx, cancel := context.WithCancel(p.ctx)
	p.cancels[id] = cancel
	p.group.Go(func() {
		defer cancel()
		e := ended{Ended: trial.Ended{ID: id}}
		select {
		case <-backoff.Timer(ctx, pause):
		case <-ctx.Done():
		}
		// Only a cancelled trial gets no slot.
		if p.slots != nil && p.slots.Acquire(ctx, 1) == nil {
			defer p.slots.Release(1)
		}
		if ctx.Err() == nil {
			e.Observation, e.err = p.try(ctx, r)
		}
		// What a trial that was told to stop saw on its way out is not to be judged.
		if ctx.Err() != nil {
			e.Cancelled, e.err = true, nil
		}
		select {
		case p.ended <- e:
		case <-p.ctx.Done():
		}
	})
}

func (p *pool) try(ctx context.Context, r trial.Request) (finding.Observation, error) {
	// The search has its answer by then, so whatever keeps such a trial from running is only an obstacle.
	if r.PresentState {
		return orObstacle(p.present.try(ctx, r)), nil
	}
	if p.build != nil {
		if err := p.build(ctx, r); err != nil {
			return orObstacle(finding.Observation{}, err), nil
		}
	}
	if p.lenient {
		return orObstacle(p.box.Try(ctx, r)), nil
	}
	return p.box.Try(ctx, r)
}

// orObstacle takes an error for what makes a trial untestable.
func orObstacle(obs finding.Observation, err error) finding.Observation {
	if err != nil {
		return finding.Observation{Stopped: true, Obstacle: err.Error()}
	}
	return obs
}

func (p *pool) Cancel(id int) { p.cancels[id]() }

func (p *pool) Prefetch(releases trial.Selection) {
	p.group.Go(func() { p.box.Prefetch(p.ctx, releases) })
}

func (p *pool) Wait() (trial.Ended, error) {
	select {
	case e := <-p.ended:
		delete(p.cancels, e.ID)
		if p.ctx.Err() == nil {
			return e.Ended, e.err
		}
	case <-p.ctx.Done():
	}
	return trial.Ended{}, p.ctx.Err()
}

// close stops what is still running, and waits for it to clean up.
func (p *pool) close() {
	p.stop()
	p.group.Wait()
}
