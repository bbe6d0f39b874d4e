package bisect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/internal/engine"
	"github.com/tfbisect/tfbisect/internal/job"
)

// fitsFleet refuses what cannot leave this machine.
func (spec Spec) fitsFleet(order job.Order) error {
	switch {
	case order.StateFrom != "" && !order.Pull:
		return fmt.Errorf("state never travels to a fleet, and %s is only on this machine: run without --temporal, "+
			"or use a module whose backend the workers can read", order.StateFrom)
	case order.Pull && len(order.FromInit) > 0:
		return fmt.Errorf("the backend's %s came from -backend-config, so a worker would read another state: write that in the backend block, "+
			"or run without --temporal", strings.Join(order.FromInit, " and "))
	case spec.Predicate != nil || spec.Build != "":
		return errors.New("a Go predicate or a local build works only on this machine: run without the fleet")
	case spec.Resume || spec.Keep:
		return errors.New("a run on a fleet keeps no trials here, and needs no resuming: find it again with `tfbisect attach ID`")
	}
	return nil
}

// finished is how the work on one module ended.
type finished struct {
	result *Result
	err    error
}

// runRemotely has the fleet carry out the sessions' jobs, and closes the sessions.
func (c *call) runRemotely(ctx context.Context, sessions []*session, unopened ...engine.Submitted) ([]finished, error) {
	var jobs []engine.Submitted
	for _, s := range sessions {
		jobs = append(jobs, s.submitted)
		defer s.close()
	}
	id, err := c.spec.remote().Start(ctx, append(jobs, unopened...))
	if err != nil {
		return nil, err
	}
	c.emit(Event{Kind: RunStarted, Text: id})
	return c.follow(ctx, id, sessions)
}

func (c *call) follow(ctx context.Context, id string, sessions []*session) ([]finished, error) {
	names := map[string]string{}
	for _, s := range sessions {
		names[s.job.Dir] = s.module
	}
	name := func(dir string) string {
		if given, ok := names[dir]; ok {
			return given
		}
		return dir
	}
	outcomes, err := c.spec.remote().Follow(ctx, id, c.spec.Abort, func(dir string, e engine.Event) { c.emit(trialEvent(name(dir), e)) })
	if err != nil {
		return nil, err
	}
	all := make([]finished, len(outcomes))
	for i, o := range outcomes {
		s := &session{call: c, module: o.Job.Dir, job: o.Job}
		if i < len(sessions) {
			s = sessions[i]
		}
		f := &all[i]
		switch f.result = newResult(s.job, s.module, s.job.Subject, s.job.Base); {
		case o.Interrupted:
			f.err = context.Canceled
		case o.Error != "":
			f.err = s.newMask(o.Report).error(errors.New(o.Error))
		default:
			f.result = s.present(o.Report)
		}
		f.result.Notes = append(f.result.Notes, o.Notes...)
		f.result.Leftovers, f.result.Unaccounted, f.result.Seconds = o.Leftovers, o.Unaccounted, seconds(time.Since(c.began))
	}
	return all, nil
}

// AttachOptions are what is particular to [Attach].
type AttachOptions struct {
	// History is as in [CheckOptions]. The client that sees a check end is the one that updates it.
	History string
}

// Attach follows a run on the spec's Fleet from its start, and returns what the call that began it would have:
// one result for a bisect or a sweep, and one for each module of a check.
func Attach(ctx context.Context, spec Spec, id string, options AttachOptions) ([]*Result, error) {
	if spec.Fleet == nil {
		return nil, errors.New("attaching needs a fleet: pass --temporal HOST:PORT")
	}
	past, err := readHistory(options.History)
	if err != nil {
		return nil, err
	}
	all, err := newCall(spec).follow(ctx, id, nil)
	var results []*Result
	for _, f := range all {
		if f.err != nil && f.result.Command == string(job.Check) && !errors.Is(f.err, context.Canceled) {
			f.result.failCheck(f.err)
		} else {
			err = cmp.Or(err, f.err)
		}
		results = append(results, f.result)
	}
	if err == nil && results[0].Check != nil {
		err = past.update(results)
	}
	return results, err
}
