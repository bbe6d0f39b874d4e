package fleet

import (
	"log/slog"
	"strings"
	"testing"

	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

// replay runs a history through the workflows, as a worker of the given version would on taking the run over.
func replay(t *testing.T, history *historypb.History, version string) error {
	t.Helper()
	codec, err := newCodec("a secret text")
	if err != nil {
		t.Fatal(err)
	}
	replayer, _ := worker.NewWorkflowReplayerWithOptions(worker.WorkflowReplayerOptions{DataConverter: codec.converter(), DisableDeadlockDetection: true})
	(&Client{version: version}).registerWorkflows(replayer)
	id := history.Events[0].GetWorkflowExecutionStartedEventAttributes().GetWorkflowId()
	return replayer.ReplayWorkflowHistoryWithOptions(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), history,
		worker.ReplayWorkflowHistoryOptions{OriginalExecution: workflow.Execution{ID: id}})
}

// Workers of one protocol take runs over from each other. If this fails, raise [protocol] and write the histories anew:
//
//	make test-slow SLOW_PKGS=./fleet ARGS='-run TestSlowAFreshRunReplays -update'
func TestCommittedHistoriesReplay(t *testing.T) {
	for _, name := range []string{"run", "module"} {
		history := readHistory(t, "testdata", name+".history.json")
		// Ranging over a map would show only now and then.
		for range 10 {
			if err := replay(t, history, protocol); err != nil {
				t.Fatalf("%s: %v", name, err)
			}
		}
	}
}

func TestAHistoryOfOtherDecisionsDoesNotReplay(t *testing.T) {
	history := readHistory(t, "testdata", "module.history.json")
	for _, e := range history.Events {
		if scheduled := e.GetActivityTaskScheduledEventAttributes(); scheduled != nil {
			scheduled.ActivityType.Name = closeActivity
		}
	}
	if err := replay(t, history, protocol); err == nil || !strings.Contains(err.Error(), "nondeterministic") {
		t.Errorf("got %v", err)
	}
}

func TestAWorkerOfAnotherVersionTakesNoRunOver(t *testing.T) {
	if err := replay(t, readHistory(t, "testdata", "module.history.json"), "protocol 99"); err == nil || !strings.Contains(err.Error(), "run the same version") {
		t.Errorf("got %v", err)
	}
}

func TestCompatibleVersions(t *testing.T) {
	const released = protocol + ", v1.2.0"
	for other, want := range map[string]bool{released: true, protocol: true, protocol + ", v1.3.0": false, "protocol 99, v1.2.0": false, "": false} {
		if compatible(released, other) != want || compatible(other, released) != want {
			t.Errorf("with %q: want %t", other, want)
		}
	}
}
