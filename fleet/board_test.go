package fleet

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/run/remote"
)

func TestModulesWaitOnlySoLongForTheFirstToSearch(t *testing.T) {
	type heard struct {
		After   time.Duration
		Guesses int
	}
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	env := suite.NewTestWorkflowEnvironment()
	got := map[string]heard{}
	env.RegisterWorkflowWithOptions(func(ctx workflow.Context, m remote.Submitted) error {
		origin, turn, _ := strings.Cut(m.Job.Dir, " ")
		if turn == "later" {
			_ = workflow.Sleep(ctx, time.Minute)
		}
		peers, began := &siblings{ctx: ctx}, workflow.Now(ctx)
		guesses := peers.Await(origin)
		got[m.Job.Dir] = heard{workflow.Now(ctx).Sub(began).Round(time.Minute), len(guesses)}
		err := workflow.Sleep(ctx, m.Job.Timeout)
		if origin != "lost" {
			peers.Share([]job.Guess{{Subject: origin}, {Subject: strings.Repeat("too large", maxGuesses)}})
		}
		return err
	}, workflow.RegisterOptions{Name: moduleWorkflow})
	var modules []remote.Submitted
	for origin, search := range map[string]time.Duration{"quick": 3 * time.Minute, "lost": 5 * time.Minute, "slow": time.Hour} {
		for _, turn := range []string{"first", "later"} {
			modules = append(modules, remote.Submitted{Job: &job.Job{Request: job.Request{Dir: origin + " " + turn, Timeout: search}}})
		}
	}
	env.ExecuteWorkflow(runModules, modules)
	if err := env.GetWorkflowError(); err != nil {
		t.Fatal(err)
	}
	want := map[string]heard{
		"quick first": {}, "quick later": {2 * time.Minute, 1}, "lost first": {}, "lost later": {4 * time.Minute, 1}, "slow first": {}, "slow later": {maxWait, 0},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
