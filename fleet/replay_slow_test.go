//go:build slow

package fleet

import (
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"

	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
	"github.com/tfbisect/tfbisect/internal/testing/testtemporal"
	"github.com/tfbisect/tfbisect/release"
)

// serve starts a server and a worker, which has env on top of the test's own, and returns their client.
func serve(t *testing.T, sources testreleases.Sources, env ...string) *Client {
	c, err := Dial(t.Context(), Options{Address: testtemporal.Start(t).Address, Env: slices.Concat(os.Environ(), env, []string{KeyVariable + "=a secret text"})})
	if err != nil {
		t.Fatal(err)
	}
	options := WorkerOptions{CacheDir: t.TempDir(), Mirror: sources.Mirror, CoreDir: sources.CoreDir, Parallel: 3}
	served := make(chan error)
	go func() {
		_, err := c.Serve(t.Context(), options)
		served <- err
	}()
	t.Cleanup(func() {
		if err := <-served; err != nil {
			t.Error(err)
		}
		c.Close()
	})
	return c
}

func TestSlowWorkflowsReplay(t *testing.T) {
	t.Parallel()
	sources := testreleases.Offer(t, map[string][]release.Version{"terraform": {"1.8.5"}, "tls": {"4.0.4", "4.0.6", "4.1.0", "4.2.0", "4.2.1"}})
	c := serve(t, sources)
	var id string
	spec := bisect.Spec{Dir: "../fixtures/tls-max-path-length-upgrade", CacheDir: t.TempDir(), Fleet: c, AutoApprove: true, Parallel: 3, Find: bisect.Both}
	spec.Scenario.Bad, spec.OnEvent = "4.2.0", func(e bisect.Event) {
		if e.Kind == bisect.RunStarted {
			id = e.Text
		}
	}
	result, err := bisect.Bisect(t.Context(), spec)
	if err != nil || len(result.Boundaries) != 2 {
		t.Fatalf("%v, %+v", err, result)
	}

	replay := func(id string, edit func(*historypb.HistoryEvent)) error {
		history := &historypb.History{}
		for events := c.temporal.GetWorkflowHistory(t.Context(), id, "", false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
			event, err := events.Next()
			if err != nil {
				t.Fatal(err)
			}
			edit(event)
			history.Events = append(history.Events, event)
		}
		replayer, _ := worker.NewWorkflowReplayerWithOptions(worker.WorkflowReplayerOptions{DataConverter: c.codec.converter(), DisableDeadlockDetection: true})
		registerWorkflows(replayer)
		return replayer.ReplayWorkflowHistoryWithOptions(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), history,
			worker.ReplayWorkflowHistoryOptions{OriginalExecution: workflow.Execution{ID: id}})
	}
	// Ranging over a map would show only now and then.
	for range 10 {
		for _, id := range []string{id, moduleID(id, 0)} {
			if err := replay(id, func(*historypb.HistoryEvent) {}); err != nil {
				t.Fatalf("%s: %v", id, err)
			}
		}
	}
	err = replay(moduleID(id, 0), func(e *historypb.HistoryEvent) {
		if scheduled := e.GetActivityTaskScheduledEventAttributes(); scheduled != nil {
			scheduled.ActivityType.Name = closeActivity
		}
	})
	if err == nil || !strings.Contains(err.Error(), "nondeterministic") {
		t.Errorf("a history of other decisions replays: %v", err)
	}
}
