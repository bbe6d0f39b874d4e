package testreleases

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/mod/sumdb/dirhash"

	"github.com/tfbisect/tfbisect/internal/sys/memo"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases/store"
)

// keepBuilds is how long an unused build stays in the store: longer than any test run.
const keepBuilds = 2 * time.Hour

// builds has the executable of each package.
var builds memo.Once[string, string]

// Binary returns the tfbisect command: $TFBISECT, or else a build of cmd/tfbisect.
func Binary(t testing.TB) string {
	t.Helper()
	given := os.Getenv("TFBISECT")
	switch {
	case given == "":
		return Build(t, "cmd/tfbisect")
	case filepath.IsAbs(given):
		return given
	}
	return filepath.Join(Root(t), given)
}

// Build returns the executable of one of the repository's commands, such as "fixtures/standin", building it once in
// each process. It lies in the store under the hash of its content, so no later build changes it under a running test.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	root := Root(t)
	binary, err := builds.Do(pkg, func() (string, error) { return build(root, pkg) })
	if err != nil {
		t.Fatalf("building %s: %v", pkg, err)
	}
	return binary
}

func build(root, pkg string) (string, error) {
	if err := errors.Join(startStoreErr, startGoErr); err != nil {
		return "", err
	}
	watchSources(root)

	// The output path is the same each time, so that go does not link what is up to date.
	work := startStore.Path("builds", fmt.Sprintf("work-%.8x", sha256.Sum256([]byte(root+"\x00"+pkg))))
	if err := markUsed(work); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(work, "lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()

	name := store.Executable(path.Base(pkg))
	output := filepath.Join(work, name)
	cmd := exec.Command(startGo, "build", "-buildvcs=false", "-o", output, ".")
	// The command may be a module of its own.
	cmd.Dir, cmd.Env = filepath.Join(root, pkg), startEnv
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	sum, err := dirhash.Hash1([]string{output}, func(file string) (io.ReadCloser, error) { return os.Open(file) })
	if err != nil {
		return "", err
	}
	binary := startStore.Path("builds", fmt.Sprintf("%.16x", sum), name)
	if err := markUsed(filepath.Dir(binary)); err != nil {
		return "", err
	}
	// go build replaces its output and never rewrites it, so a hard link keeps this content.
	if err := os.Link(output, binary); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	prune(startStore.Path("builds"), time.Now().Add(-keepBuilds))
	return binary, nil
}

// watchSources lists the module's folders. The test cache notes what a test opens, and would otherwise
// repeat an old result after a change to a command that the test runs but does not import.
func watchSources(root string) {
	_ = filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && entry.Name() == ".git" {
			return filepath.SkipDir
		}
		return nil
	})
}

func markUsed(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	now := time.Now()
	return os.Chtimes(dir, now, now)
}

// prune removes what in dir was last used before the given time. What it cannot remove waits for the next build.
func prune(dir string, before time.Time) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.ModTime().Before(before) {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
}
