package fleet

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/run/remote"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
)

func readFile(t *testing.T, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func readHistory(t *testing.T, path ...string) *historypb.History {
	t.Helper()
	history, err := client.HistoryFromJSON(bytes.NewReader(readFile(t, path...)), client.HistoryJSONOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return history
}

// endedRun is a fleet with one run, which has ended.
type endedRun struct {
	remote.Fleet
	output moduleOutput
}

func (r endedRun) Follow(context.Context, string, <-chan struct{}, remote.Listener) ([]remote.Outcome, error) {
	return []remote.Outcome{r.output.Outcome}, nil
}

// A server keeps a run's result for days, and a newer client may be the one to attach.
func TestResultsOfReleasedRunsOpen(t *testing.T) {
	const samples = "../testdata/released/fleet"
	codec, err := newCodec("a secret text")
	if err != nil {
		t.Fatal(err)
	}
	for _, command := range []string{"bisect", "sweep", "check"} {
		events := readHistory(t, samples, command+".history.json").Events
		var p parcel
		if err := codec.converter().FromPayloads(events[len(events)-1].GetWorkflowExecutionCompletedEventAttributes().Result, &p); err != nil {
			t.Fatal(err)
		}
		output, err := (&Client{codec: codec}).unwrap(t.Context(), p)
		if err != nil || len(output.Events) == 0 {
			t.Fatalf("%s: %v, %d events", command, err, len(output.Events))
		}
		results, err := bisect.Attach(t.Context(), bisect.Spec{Fleet: endedRun{output: output}, CacheDir: t.TempDir()}, "run", bisect.AttachOptions{})
		if err != nil {
			t.Fatalf("%s: %v", command, err)
		}
		then := readFile(t, samples, command+".json")
		if command == "check" {
			var all struct{ Results []json.RawMessage }
			if err := json.Unmarshal(then, &all); err != nil {
				t.Fatal(err)
			}
			then = all.Results[0]
		}
		now, _ := json.Marshal(results[0])
		var want bisect.Result
		if err := json.Unmarshal(then, &want); err != nil {
			t.Fatal(err)
		}
		for _, diff := range []string{
			cmp.Diff([]string(nil), testreleases.MissingFields(t, then, now)), cmp.Diff(want.Boundaries, results[0].Boundaries),
			cmp.Diff(want.Releases, results[0].Releases), cmp.Diff(want.Failure, results[0].Failure),
			cmp.Diff(want.Trials, results[0].Trials, cmpopts.IgnoreFields(bisect.Trial{}, "Whole")),
		} {
			if diff != "" {
				t.Errorf("%s:\n%s", command, diff)
			}
		}
	}
}
