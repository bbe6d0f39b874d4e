package ledger

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAScratchFolderIsOnRecordAndOnlyADeadOneCanBeClaimed(t *testing.T) {
	cache := t.TempDir()
	scratch, err := NewScratch(cache)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(scratch.Dir) })
	write(t, filepath.Join(scratch.Dir, "secrets.yaml"), "made-up")
	runs := All(cache)
	if len(runs) != 1 || !runs[0].Live() {
		t.Fatalf("got %v, want one live run", runs)
	}
	// A kill lets go of the lock.
	if err := scratch.run.Release(); err != nil || !runs[0].Claim(t.Context()) {
		t.Fatalf("the run cannot be claimed: %v", err)
	}
	runs[0].Quiet()
	if _, err := os.Stat(scratch.Dir); err == nil {
		t.Error("the folder is still there")
	}
	if err := runs[0].Delete(); err != nil {
		t.Error(err)
	}
}
