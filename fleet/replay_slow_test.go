//go:build slow

package fleet

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/run/remote"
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

var update = flag.Bool("update", false, "write the histories in testdata anew")

// A run of today's code must replay as the committed one does.
func TestSlowAFreshRunReplays(t *testing.T) {
	t.Parallel()
	sources := testreleases.Offer(t, map[string][]release.Version{"terraform": {"1.8.5"}, "tls": {"4.0.4", "4.0.6", "4.1.0", "4.2.0", "4.2.1"}})
	c := serve(t, sources)
	var id string
	spec := bisect.Spec{Dir: t.TempDir(), CacheDir: t.TempDir(), Fleet: c, AutoApprove: true, Parallel: 3, Find: bisect.Both, Env: []string{}}
	if err := os.CopyFS(spec.Dir, os.DirFS("../fixtures/tls-max-path-length-upgrade")); err != nil {
		t.Fatal(err)
	}
	spec.Scenario.Bad, spec.OnEvent = "4.2.0", func(e bisect.Event) {
		if e.Kind == bisect.RunStarted {
			id = e.Text
		}
	}
	result, err := bisect.Bisect(t.Context(), spec)
	if err != nil || len(result.Boundaries) != 2 {
		t.Fatalf("%v, %+v", err, result)
	}
	for name, id := range map[string]string{"run": id, "module": moduleID(id, 0)} {
		history := &historypb.History{}
		for events := c.temporal.GetWorkflowHistory(t.Context(), id, "", false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
			event, err := events.Next()
			if err != nil {
				t.Fatal(err)
			}
			history.Events = append(history.Events, event)
		}
		if err := replay(t, history, ownVersion()); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		if *update {
			text, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(history)
			if err := errors.Join(err, os.WriteFile(filepath.Join("testdata", name+".history.json"), text, 0o644)); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestSlowAWorkerOfAnotherVersionRefusesARun(t *testing.T) {
	t.Parallel()
	worker := serve(t, testreleases.Offer(t, map[string][]release.Version{"terraform": {"1.8.5"}}))
	client := *worker
	client.version = "protocol 99"
	const want = "the client's tfbisect (protocol 99) and a worker's (" + protocol + ") differ"
	spec := bisect.Spec{Dir: "../fixtures/random-long-password", CacheDir: t.TempDir(), Fleet: &client, AutoApprove: true}
	if _, err := bisect.Bisect(t.Context(), spec); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("when it is asked to settle the plan: %v", err)
	}
	// In a mixed pool, another worker may have done that.
	fleet := client
	id, err := fleet.Start(t.Context(), []remote.Submitted{{Job: &job.Job{Request: job.Request{Command: job.Bisect}}, Version: client.version}})
	if err != nil {
		t.Fatal(err)
	}
	if outcomes, err := fleet.Follow(t.Context(), id, nil, remote.Listener{}); err != nil || !strings.Contains(outcomes[0].Error, want) {
		t.Errorf("when it is given the run: %v, %+v", err, outcomes)
	}
}
