package e2e_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
)

// samplesDir is where the modules of the samples in testdata/released lay. Journals and histories go by that path.
const samplesDir = "/tmp/tfbisect-samples"

// releasedWorld is the world in which the released commit wrote a sample.
func releasedWorld(t *testing.T, name string) *world {
	w := newWorld(t, 5, nil)
	w.base = filepath.Join(samplesDir, name)
	w.dir = w.base
	// Another checkout may be running the same test.
	lockFile := flock.New(samplesDir + "-" + name + ".lock")
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	if _, err := lockFile.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _, _ = os.RemoveAll(w.dir), os.Remove(samplesDir), lockFile.Close() })
	w.write(files{"main.tf": requires + thing + second, ".terraform.lock.hcl": lock("example/acme", "1.0.0")})
	w.breaks(testcloud.OpPlan, "1.2.0", fault{Error: "Refused"})
	return w
}

func sample(name string) string { return filepath.Join("..", "..", "..", "testdata", "released", name) }

func (w *world) restoreCache(name string) { w.must(os.CopyFS(w.cache, os.DirFS(sample(name)))) }

func TestReleasedCacheOpens(t *testing.T) {
	w := newWorld(t, 1, nil)
	w.restoreCache("cache")
	w.run("cache", "list").exits(0).says("example/acme", "1 releases cached")
	w.run("cache", "prune").exits(0).says("1 releases removed")
}

func TestReleasedLedgerIsCleanedUp(t *testing.T) {
	w := newWorld(t, 5, nil)
	w.restoreCache("ledger")
	w.cloud.Put("x", "v")
	w.run("cleanup", "--mirror", w.sources.Mirror, "--core-dir", w.sources.CoreDir).exits(4).says("Destroyed", "- acme_thing.x", "? acme_thing.y")
	w.run("cleanup", "--forget").exits(0)
	w.holds()
}

func TestReleasedJournalIsResumed(t *testing.T) {
	w := releasedWorld(t, "journal")
	w.restoreCache("journal")
	r := w.run("bisect", "--plan-only", "--good", "1.0.0", "--bad", "1.4.0", "--parallel", "1", "--resume")
	r.exits(0).says("resuming after 2 finished trials", "1.2.0 broke it")
}

func TestReleasedHistoryAndResultsKeepTheirMeaning(t *testing.T) {
	w := releasedWorld(t, "results")
	history := filepath.Join(t.TempDir(), "history.json")
	stored, err := os.ReadFile(sample("history.json"))
	w.must(err)
	w.must(os.WriteFile(history, stored, 0o600))
	w.run("check", "--history", history).exits(0).says("Known since")

	for name, r := range map[string]ran{
		"bisect.json": w.run("bisect", "--bad", "1.4.0", "--format", "json").exits(0),
		"check.json":  w.run("check", "--format", "json").exits(2),
	} {
		then, err := os.ReadFile(sample(name))
		w.must(err)
		if missing := testreleases.MissingFields(t, then, []byte(r.stdout)); len(missing) > 0 {
			t.Errorf("%s has lost %s", name, strings.Join(missing, ", "))
		}
	}
}

func TestReleasedRegressionsStayKnownWhenTheyAreTheGuess(t *testing.T) {
	w := releasedWorld(t, "evidence")
	history := filepath.Join(t.TempDir(), "history.json")
	stored, err := os.ReadFile(sample("history-with-evidence.json"))
	w.must(err)
	w.must(os.WriteFile(history, stored, 0o600))
	for _, most := range []int{4, 3} {
		r := decode[struct{ Results []*bisect.Result }](w.run("check", "--history", history, "--format", "json").exits(0)).Results[0]
		if known := r.Check.Regressions[0].KnownSince; known != "2026-12-30" || r.TrialsRun > most {
			t.Errorf("it is known since %q, after %d trials", known, r.TrialsRun)
		}
	}
}
