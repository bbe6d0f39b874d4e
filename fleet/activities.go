package fleet

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/resolve"
	"github.com/tfbisect/tfbisect/internal/run/ledger"
	"github.com/tfbisect/tfbisect/internal/run/remote"
)

// beat sends heartbeats until stop is called, and returns once the server has the first. The context that it returns
// ends when the workflow cancels the activity or has given it up. The SDK's own would also end while the server is
// merely away, and cut an apply short for nothing.
func (s *server) beat(activityCtx context.Context, p pulse) (ctx context.Context, stop func()) {
	token := activity.GetInfo(activityCtx).TaskToken
	ctx, cancel := context.WithCancel(s.serving)
	send := func() bool {
		once, done := context.WithTimeout(context.Background(), heartbeatTimeout/3)
		defer done()
		err := s.temporal.RecordActivityHeartbeat(once, token, p)
		if _, gone := errors.AsType[*serviceerror.NotFound](err); gone || temporal.IsCanceledError(err) {
			cancel()
		}
		return err == nil
	}
	for !send() && ctx.Err() == nil {
		time.Sleep(time.Second)
	}
	beating, stopBeating := context.WithCancel(context.Background())
	go func() {
		for pause(beating, heartbeatInterval) {
			send()
		}
	}()
	return ctx, func() {
		stopBeating()
		cancel()
	}
}

func workflowID(ctx context.Context) string { return activity.GetInfo(ctx).WorkflowExecution.ID }

// resolve settles a job's releases from this worker's sources. It answers with its own version, or with an error as text,
// since that is no reason to try again.
func (s *server) resolve(activityCtx context.Context, what shipment) (remote.Submitted, error) {
	ctx, stop := s.beat(activityCtx, pulse{Worker: s.id})
	defer stop()
	if err := s.refuse(what.Version); err != nil {
		return remote.Submitted{Error: err.Error()}, nil
	}
	box, err := s.openSandbox(ctx, workflowID(activityCtx), what)
	if err == nil {
		err = resolve.Releases(ctx, what.Job, box)
		_, _ = box.Close()
	}
	if ctx.Err() != nil {
		return remote.Submitted{}, ctx.Err()
	}
	if err != nil {
		return remote.Submitted{Error: err.Error()}, nil
	}
	return remote.Submitted{Job: what.Job, Version: s.version}, nil
}

// locate says which worker had a slot free.
func (s *server) locate(context.Context) (workerID, error) { return s.id, s.serving.Err() }

// trial runs one trial. It answers even when it is cancelled, so that the workflow learns what is left.
func (s *server) trial(activityCtx context.Context, in trialInput) (trialOutput, error) {
	if err := s.refuse(in.Version); err != nil {
		return trialOutput{holding: holding{Worker: s.id}, Error: err.Error()}, nil
	}
	id := workflowID(activityCtx)
	in.Request.TrialID = ledger.NewID()
	ctx, stop := s.beat(activityCtx, pulse{Worker: s.id, TrialID: in.Request.TrialID})
	defer stop()
	<-s.ready
	out := trialOutput{holding: holding{Worker: s.id}, Stopped: true}
	if current := s.join(id); current != nil {
		out = s.try(ctx, id, current, in)
		current.users.Done()
	}
	// Another worker may take over only once what the trials shared here is gone.
	if s.serving.Err() != nil {
		s.closeSession(id, true)
		out.Leftovers = s.leftovers(id)
	}
	return out, nil
}

func (s *server) try(ctx context.Context, id string, current *session, in trialInput) trialOutput {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(current.ctx, cancel)()
	out := trialOutput{holding: holding{Worker: s.id}}
	current.opening.Do(func() { current.box, current.err = s.openSandbox(current.ctx, id, in.shipment) })
	err := current.err
	if err == nil {
		if err = s.slots.Acquire(ctx, 1); err == nil {
			s.note("trial %s of %s: %s", in.Request.TrialID, in.Job.Dir, in.Request.Releases)
			out.Observation, err = current.box.Try(ctx, in.Request)
			s.slots.Release(1)
		}
		out.Leftovers, out.Unaccounted = current.box.Leftovers(), current.box.Unaccounted()
	}
	// The server would refuse the whole answer, and with it the list of what is left.
	if payload, _ := s.codec.converter().ToPayload(out); len(payload.GetData()) > maxAnswer {
		out.Observation, err = finding.Observation{}, errTooLarge
	}
	out.Stopped = ctx.Err() != nil || current.ctx.Err() != nil
	if err != nil && !out.Stopped {
		out.Error = err.Error()
	}
	return out
}

// secrets returns the parts of some texts that this worker has met as secrets in a module's trials.
func (s *server) secrets(activityCtx context.Context, texts []string) (found []string, _ error) {
	_, stop := s.beat(activityCtx, pulse{Worker: s.id})
	defer stop()
	current := s.join(workflowID(activityCtx))
	if current == nil {
		return nil, nil
	}
	defer current.users.Done()
	current.opening.Do(func() { current.err = errors.New("the module's trials have ended") })
	if current.err != nil {
		return nil, nil
	}
	for _, text := range texts {
		found = append(found, current.box.Secrets(text)...)
	}
	return slices.Compact(slices.Sorted(slices.Values(found))), nil
}

// closeModule ends a module's trials here, and says what this worker still holds of them.
func (s *server) closeModule(activityCtx context.Context) (holding, error) {
	_, stop := s.beat(activityCtx, pulse{Worker: s.id})
	defer stop()
	<-s.ready
	return s.closeSession(workflowID(activityCtx), false), nil
}
