package bisect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/run/local"
	"github.com/tfbisect/tfbisect/internal/run/remote"
	"github.com/tfbisect/tfbisect/internal/search"
)

// fitsFleet refuses what cannot leave this machine.
func (spec Spec) fitsFleet(j *job.Job) error {
	switch {
	case j.StateFrom != "" && !j.Pull:
		return fmt.Errorf("state never travels to a fleet, and %s is only on this machine: run without --temporal, "+
			"or use a module whose backend the workers can read", j.StateFrom)
	case j.Pull && len(j.FromInit) > 0:
		return fmt.Errorf("the backend's %s came from -backend-config, so a worker would read another state: give it with --backend-config, "+
			"or run without --temporal", strings.Join(j.FromInit, " and "))
	case spec.Predicate != nil || spec.Build != "":
		return errors.New("a Go predicate or a local build works only on this machine: run without the fleet")
	case spec.Source != "" || spec.ToCommit:
		return errors.New("a provider's repository is read only on this machine: leave out --source and --to-commit, or run without the fleet")
	case spec.DebugLogs != "":
		return errors.New("a debug log never leaves the machine that ran its trial: leave out --debug-logs, or run without the fleet")
	case spec.Resume || spec.Keep:
		return errors.New("a run on a fleet keeps no trials here, and needs no resuming: find it again with `tfbisect attach ID`")
	}
	return nil
}

// runRemotely has the fleet carry out the sessions' jobs, and closes the sessions.
func (c *call) runRemotely(ctx context.Context, sessions []*session, unopened ...remote.Submitted) ([]*session, error) {
	var modules []remote.Submitted
	for _, s := range sessions {
		modules = append(modules, s.submitted)
		defer s.local.Close()
	}
	id, err := c.spec.Fleet.Start(ctx, append(modules, unopened...))
	if err != nil {
		return nil, err
	}
	c.emit(Event{Kind: RunStarted, Text: id})
	return c.follow(ctx, id, sessions)
}

// trialsOf passes on the trials of a run, under the names that its modules were given.
func (c *call) trialsOf(sessions []*session) func(dir string, e search.Event) {
	names := map[string]string{}
	for _, s := range sessions {
		names[s.job.Dir] = s.module
	}
	return func(dir string, e search.Event) { c.emit(trialEvent(cmp.Or(names[dir], dir), e)) }
}

// follow sets how each module of a run ended. It returns the sessions, and one more for each further module of the run.
func (c *call) follow(ctx context.Context, id string, sessions []*session) ([]*session, error) {
	ended := func(i int, o remote.Outcome) *session {
		s := &session{call: c, module: o.Job.Dir, job: o.Job}
		if i < len(sessions) {
			s = sessions[i]
		}
		s.result, s.err = s.presentOutcome(o)
		return s
	}
	outcomes, err := c.spec.Fleet.Follow(ctx, id, c.spec.Abort, remote.Listener{
		Trial: c.trialsOf(sessions),
		Ended: func(i int, o remote.Outcome) {
			// A module that could not be sent was never under way.
			if i < len(sessions) || sessions == nil {
				s := ended(i, o)
				c.emitChecked(*s.result, s.err)
			}
		},
	})
	if err != nil {
		return nil, err
	}
	var all []*session
	for i, o := range outcomes {
		s := ended(i, o)
		if s.err == nil {
			s.addPatch(ctx, o.Answer)
		}
		s.result.Notes = append(s.result.Notes, o.Notes...)
		s.result.addLeft(o.Leftovers, o.Unaccounted)
		s.result.Seconds = secondsSince(c.began)
		all = append(all, s)
	}
	return all, nil
}

func (s *session) presentOutcome(o remote.Outcome) (*Result, error) {
	switch {
	case o.Interrupted:
		return emptyResult(s.job, s.module), context.Canceled
	case o.Error != "":
		return emptyResult(s.job, s.module), local.Mask(s.local, o.Answer).Err(errors.New(o.Error))
	case o.Job.Patched != nil:
		return emptyResult(s.job, s.module), errors.New("this run only tried another's patch: attach to the one whose id was printed")
	}
	return s.present(o.Answer), nil
}

// AttachOptions are what is particular to [Attach].
type AttachOptions struct {
	// History is as in [CheckOptions]. The client that sees a check end is the one that updates it.
	History string `flag:"history" help:"keep results from run to run in this *file*, so that only new regressions exit 2"`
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
	for _, s := range all {
		if s.err != nil && s.result.Command == string(job.Check) && !errors.Is(s.err, context.Canceled) {
			s.result.failCheck(s.err)
		} else {
			err = cmp.Or(err, s.err)
		}
		results = append(results, s.result)
	}
	if err == nil && results[0].Check != nil {
		err = past.update(results)
	}
	return results, err
}
