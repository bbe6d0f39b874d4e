// Package testreleases gives tests real cores, providers and tools, and builds this module's own commands.
//
// Under a plain "go test", a test that needs a missing release or tool is skipped. With TFBISECT_TEST_FETCH=1,
// which make sets, a missing release is fetched and nothing is skipped.
//
// Releases are kept in $TFBISECT_TEST_RELEASES, or else in tfbisect-releases in the user's cache folder. Any number of
// test runs can share that folder, and it is safe to delete between them. With TFBISECT set, tests run that executable
// in place of a build of cmd/tfbisect.
package testreleases

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testreleases/store"
	"github.com/tfbisect/tfbisect/release"
)

const envFetch = "TFBISECT_TEST_FETCH"

// Sources are the folders for --mirror and --core-dir.
type Sources = store.Sources

// Core returns the executable of a core's release.
func Core(t testing.TB, core release.Core, v release.Version) string {
	t.Helper()
	r := store.Release{Name: string(core), Version: v}
	return filepath.Join(need(t, r).Folder(r), store.Executable(core.Command()))
}

// Provider returns the unpacked folder of a release of hashicorp/<typ>. Tests share it, and must not write there.
func Provider(t testing.TB, typ string, v release.Version) string {
	t.Helper()
	r := store.Release{Name: typ, Version: v}
	return need(t, r).Folder(r)
}

// Offer lays out exactly these releases in a temporary folder. A key is "terraform", "opentofu" or the type of a
// hashicorp provider. When "opentofu" is a key, the providers appear under its registry's host as well.
func Offer(t testing.TB, releases map[string][]release.Version) Sources {
	t.Helper()
	all := store.List(releases)
	sources, err := need(t, all...).Offer(t.TempDir(), all)
	if err != nil {
		t.Fatal(err)
	}
	return sources
}

// Tool returns a program from PATH. Only slow tests should ask for one: "make test" installs none.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	switch {
	case err == nil:
	case fetching():
		t.Fatalf("install %s: %v", name, err)
	default:
		t.Skipf("needs %s on PATH", name)
	}
	return path
}

func fetching() bool { return os.Getenv(envFetch) == "1" }

// need returns the store once it holds the releases.
func need(t testing.TB, releases ...store.Release) store.Store {
	t.Helper()
	if startStoreErr != nil {
		t.Fatal(startStoreErr)
	}
	missing := startStore.Missing(releases...)
	if len(missing) == 0 {
		return startStore
	}
	if !fetching() {
		t.Skipf("needs real releases, such as %s %s: make test and make test-slow fetch them", missing[0].Name, missing[0].Version)
	}
	// Fetching is a command of its own because it imports package registry, whose tests import this one.
	cmd := exec.Command(Build(t, "internal/testing/testreleases/fetch"))
	for _, r := range missing {
		cmd.Args = append(cmd.Args, r.String())
	}
	cmd.Env = append(Environ(), store.EnvDir+"="+string(startStore))
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("fetching releases: %v\n%s", err, out)
	}
	return startStore
}
