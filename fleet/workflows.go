package fleet

import (
	"errors"
	"fmt"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/tfbisect/tfbisect/internal/run/remote"
	"github.com/tfbisect/tfbisect/internal/search"
)

const (
	// heartbeatInterval is how often a worker shows that it lives, and so how soon it hears of a cancellation.
	heartbeatInterval = 3 * time.Second
	// heartbeatTimeout is the silence after which a worker is taken for dead.
	heartbeatTimeout = 15 * time.Second
	// taskTimeout limits one decision of a workflow.
	taskTimeout = 20 * time.Second
	// unlimited stands for no limit on an activity. Each step has its own timeout, and heartbeats show life.
	unlimited = 30 * 24 * time.Hour
	// maxModules is how many modules of a run are under way at once.
	maxModules = 100
	// maxAnswer keeps an activity's result under the server's limit of 2 MB.
	maxAnswer = 3 << 19
	// maxHistory keeps a module's history under 50 MB, at which the server ends a workflow with no clean-up.
	maxHistory = 36 << 20
)

var (
	errEmpty    = errors.New("refusing a workflow with no encrypted input")
	errTooLarge = errors.New("the trials find more than a fleet can carry: narrow them with --target, leave out --include-logs, or run without --temporal")
)

func (c *Client) registerWorkflows(r worker.WorkflowRegistry) {
	r.RegisterWorkflowWithOptions(holdPart, workflow.RegisterOptions{Name: partWorkflow})
	r.RegisterWorkflowWithOptions(resolveJob, workflow.RegisterOptions{Name: resolveWorkflow})
	r.RegisterWorkflowWithOptions(runModules, workflow.RegisterOptions{Name: runWorkflow})
	r.RegisterWorkflowWithOptions(c.runModule, workflow.RegisterOptions{Name: moduleWorkflow})
}

// harmless sets an activity up to be tried again by the server, which is only right for one that creates nothing.
func harmless(ctx workflow.Context) workflow.Context {
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: unlimited, HeartbeatTimeout: heartbeatTimeout, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: maxAttempts},
	})
}

func resolveJob(ctx workflow.Context, s shipment) (answer remote.Submitted, err error) {
	if len(s.Parts) == 0 {
		return answer, errEmpty
	}
	err = workflow.ExecuteActivity(harmless(ctx), resolveActivity, s).Get(ctx, &answer)
	return answer, err
}

func moduleID(run string, i int) string { return fmt.Sprintf("%s/%d", run, i) }

// runModules has a child workflow for each module, and waits for them, also when it is cancelled.
func runModules(ctx workflow.Context, modules []remote.Submitted) (status runStatus, err error) {
	if len(modules) == 0 {
		return status, errEmpty
	}
	for _, m := range modules {
		status.Command, status.Dirs = m.Job.Command, append(status.Dirs, m.Job.Dir)
	}
	if err := workflow.SetQueryHandler(ctx, statusQuery, func() (runStatus, error) { return status, nil }); err != nil {
		return status, err
	}
	var board search.Board
	events := workflow.NewSelector(ctx)
	hearPostings(ctx, events, &board)
	// Two modules may use the same fixed names, so only one that creates objects with such names runs at a time.
	fixedNamesInUse := false
	for {
		for ; status.Started < len(modules) && status.Started-len(status.Done) < maxModules && ctx.Err() == nil; status.Started++ {
			i := status.Started
			fixedNames := modules[i].Job.RealNames
			if fixedNames && fixedNamesInUse {
				break
			}
			fixedNamesInUse = fixedNamesInUse || fixedNames
			id := moduleID(workflow.GetInfo(ctx).WorkflowExecution.ID, i)
			child := workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
				WorkflowID: id, WorkflowTaskTimeout: taskTimeout,
				WaitForCancellation: true, ParentClosePolicy: enumspb.PARENT_CLOSE_POLICY_REQUEST_CANCEL,
			})
			events.AddFuture(workflow.ExecuteChildWorkflow(child, moduleWorkflow, modules[i]), func(workflow.Future) {
				// One that was terminated has not said so itself.
				board.Share(id, nil)
				status.Done = append(status.Done, i)
				fixedNamesInUse = fixedNamesInUse && !fixedNames
			})
		}
		if len(status.Done) == status.Started {
			return status, nil
		}
		events.Select(ctx)
	}
}

// runModule drives the planners. It completes even when it is cancelled, so that its leftovers can be read.
func (c *Client) runModule(ctx workflow.Context, submitted remote.Submitted) (parcel, error) {
	var output moduleOutput
	if submitted.Job == nil {
		return parcel{}, errEmpty
	}
	if err := workflow.SetQueryHandler(ctx, eventsQuery, func(from int) ([]search.Event, error) {
		return output.Events[min(max(from, 0), len(output.Events)):], nil
	}); err != nil {
		return parcel{}, err
	}
	outcome := remote.Outcome{Job: submitted.Job, Error: submitted.Error}
	if err := c.refuse(submitted.Version); err != nil && outcome.Error == "" {
		if workflow.IsReplaying(ctx) {
			// The run began elsewhere and may have created objects, so it must not end here. A panic hands it back to the server.
			panic(err)
		}
		outcome.Error = err.Error()
	}
	if outcome.Error != "" {
		return wrap(ctx, moduleOutput{Outcome: outcome})
	}
	trials := newDispatcher(ctx, submitted)
	session := search.Session{Job: submitted.Job, Runner: trials, OnEvent: func(e search.Event) { output.Events = append(output.Events, e) }}
	if submitted.Job.Goal().Routine {
		session.Peers = &siblings{ctx: ctx}
	}
	answer, err := session.Run()
	if trials.overfull(ctx) {
		trials.texts, answer, err = nil, search.Answer{}, errTooLarge
	}
	outcome.Answer = answer
	if err != nil {
		outcome.Answer, outcome.Error, outcome.Interrupted = search.Answer{Secrets: answer.Secrets}, err.Error(), ctx.Err() != nil
	}
	left := trials.close()
	outcome.Leftovers, outcome.Unaccounted, outcome.Notes = left.Leftovers, left.Unaccounted, left.Notes
	outcome.Answer.Secrets = append(outcome.Answer.Secrets, trials.secrets...)
	output.Outcome = outcome
	return wrap(ctx, output)
}
