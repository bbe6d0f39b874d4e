package fleet

import (
	"log/slog"
	"slices"
	"testing"
	"time"

	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/run/remote"
)

func TestModulesWithFixedNamesTakeTurns(t *testing.T) {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	env := suite.NewTestWorkflowEnvironment()
	began := map[string]time.Time{}
	env.RegisterWorkflowWithOptions(func(ctx workflow.Context, m remote.Submitted) error {
		began[m.Job.Dir] = workflow.Now(ctx)
		return workflow.Sleep(ctx, time.Hour)
	}, workflow.RegisterOptions{Name: moduleWorkflow})
	var modules []remote.Submitted
	for _, dir := range []string{"fixed 1", "own", "fixed 2", "fixed 3"} {
		j := &job.Job{}
		j.Dir, j.RealNames = dir, dir != "own"
		modules = append(modules, remote.Submitted{Job: j})
	}
	env.ExecuteWorkflow(runModules, modules)
	if err := env.GetWorkflowError(); err != nil {
		t.Fatal(err)
	}
	var hours []int
	for _, m := range modules {
		hours = append(hours, int(began[m.Job.Dir].Sub(began["fixed 1"]).Round(time.Hour).Hours()))
	}
	if want := []int{0, 0, 1, 2}; !slices.Equal(hours, want) {
		t.Errorf("the modules began after %v hours, want %v", hours, want)
	}
}
