package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/run/ledger"
	"github.com/tfbisect/tfbisect/registry"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

func TestWhatRemainsIsListedWhenTheCacheIsBehindALink(t *testing.T) {
	t.Parallel()
	cache := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(t.TempDir(), cache); err != nil {
		t.Skip(err)
	}
	run, err := ledger.Begin(cache)
	if err != nil {
		t.Fatal(err)
	}
	dir := run.TrialDir("tabcdefg")
	err = errors.Join(
		run.Save(ledger.Record{Dir: t.TempDir(), Scenario: scenario.Scenario{Core: release.Terraform}, Workspace: "default"}),
		os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, "ledger.json"), []byte("{"), 0o600), run.Release(),
	)
	if err != nil {
		t.Fatal(err)
	}
	result, err := Cleanup(t.Context(), CleanupConfig{Sources: registry.Options{CacheDir: cache, Env: []string{"HOME=" + t.TempDir()}}})
	if err != nil || len(result.Remaining) != 1 || !strings.Contains(result.Remaining[0].Reason, "is damaged") {
		t.Errorf("got %+v, %v, want the trial with the damaged entry", result, err)
	}
}
