package testreleases

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testreleases/store"
)

// These are read as the process starts, since tests go on to change HOME, PATH and the working directory.
var (
	startEnv                  = os.Environ()
	startDir, startDirErr     = os.Getwd()
	startGo, startGoErr       = exec.LookPath("go")
	startStore, startStoreErr = store.Default()
)

// Environ is the environment that the test process started with.
func Environ() []string { return slices.Clone(startEnv) }

// Root is the folder that holds this module's go.mod.
func Root(t testing.TB) string {
	t.Helper()
	if startDirErr != nil {
		t.Fatal(startDirErr)
	}
	for dir := startDir; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			t.Fatalf("no go.mod in or above %s", startDir)
		}
	}
}
