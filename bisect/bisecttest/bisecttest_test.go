package bisecttest_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/bisect/bisecttest"
	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
	"github.com/tfbisect/tfbisect/release"
)

func setUp(t *testing.T) (*testcloud.Cloud, testreleases.Sources) {
	t.Parallel()
	cloud, sources := testcloud.New(t), testreleases.Offer(t, map[string][]release.Version{"terraform": {"1.8.5"}})
	cloud.Offer(t, sources, "acme", testcloud.Versions(3)...)
	return cloud, sources
}

// The module in testdata/consumer is what a provider's author would write. It sees only our exported API.
func TestFromASeparateModule(t *testing.T) {
	cloud, sources := setUp(t)
	cloud.OnCall(func(c testcloud.Call) testcloud.Fault {
		return testcloud.Fault{Error: map[bool]string{true: "Not in this build"}[c.Op == testcloud.OpCreate && c.Version.Compare("1.2.0") > 0]}
	})
	dir, root := t.TempDir(), testreleases.Root(t)
	if err := os.CopyFS(dir, os.DirFS("testdata/consumer")); err != nil {
		t.Fatal(err)
	}
	// A workspace joins the suite, its provider and the library, whose sums let it build from the module cache alone.
	provider := filepath.Join(root, "internal/testing/testcloud/provider")
	for name, text := range map[string]string{
		"go.mod":  "module example.com/consumer\n\ngo 1.26.0\n",
		"go.work": fmt.Sprintf("go 1.26.0\n\nuse (\n.\n%q\n%q\n)\n", root, provider),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	run := func(args ...string) string {
		cmd := exec.Command("go", args...)
		cmd.Dir = dir
		cmd.Env = append(append(testreleases.Environ(), cloud.Env()...), "MIRROR="+sources.Mirror, "CORES="+sources.CoreDir, "TFBISECT_CACHE_DIR="+t.TempDir())
		out, _ := cmd.CombinedOutput()
		return string(out)
	}
	out := run("test", "-v", "-count=1", "-vet=off", ".")
	for _, want := range []string{"--- PASS: TestReleases", "--- FAIL: TestThisBuild", "example/acme 1.2.1-local broke it", "last good   1.2.0", "Not in this build", "✓ 1.2.0 good"} {
		if !strings.Contains(out, want) {
			t.Errorf("%q is missing from:\n%s", want, out)
		}
	}
	if things := cloud.Things(); len(things) > 0 {
		t.Errorf("left in the cloud: %v", things)
	}
	heavy := regexp.MustCompile(`temporal|gitleaks|terraform-plugin-`)
	if linked := run("list", "-test", "-deps", "."); !strings.Contains(linked, "tfbisect/sandbox") || heavy.MatchString(linked) {
		t.Errorf("it links:\n%s", linked)
	}
}

// hurried is a test with a deadline of its own, which keeps its errors.
type hurried struct {
	*testing.T
	deadline time.Time
	errors   []string
}

func (h *hurried) Deadline() (time.Time, bool) { return h.deadline, true }

func (h *hurried) Errorf(format string, args ...any) {
	h.errors = append(h.errors, fmt.Sprintf(format, args...))
}

func TestCleansUpBeforeTheDeadline(t *testing.T) {
	cloud, sources := setUp(t)
	cloud.OnCall(func(c testcloud.Call) testcloud.Fault {
		return testcloud.Fault{Hang: c.Op == testcloud.OpCreate, AfterCreate: true}
	})
	h := &hurried{T: t, deadline: time.Now().Add(40 * time.Second)}
	bisecttest.Guard(h, bisect.Spec{Dir: "testdata/consumer/module", Mirror: sources.Mirror, CoreDir: sources.CoreDir, CacheDir: t.TempDir(), Env: cloud.Env()})
	if len(h.errors) != 1 || !strings.Contains(h.errors[0], "-timeout") || len(cloud.Things()) > 0 {
		t.Errorf("errors %q, left in the cloud %v", h.errors, cloud.Things())
	}
	if calls := cloud.Calls(); len(calls) == 0 || !strings.Contains(fmt.Sprint(calls), string(testcloud.OpDelete)) {
		t.Errorf("nothing was destroyed: %v", calls)
	}
}

func TestLostObjectFailsTheGuard(t *testing.T) {
	cloud, sources := setUp(t)
	cloud.OnCall(func(c testcloud.Call) testcloud.Fault {
		return testcloud.Fault{Panic: c.Op == testcloud.OpCreate}
	})
	h := &hurried{T: t, deadline: time.Now().Add(time.Hour)}
	bisecttest.Guard(h, bisect.Spec{Dir: "testdata/consumer/module", Mirror: sources.Mirror, CoreDir: sources.CoreDir, CacheDir: t.TempDir(), Env: cloud.Env()})
	if !strings.Contains(strings.Join(h.errors, "\n"), "cleanup --forget") {
		t.Errorf("errors: %q", h.errors)
	}
}

func TestBuildThatDoesNotLoadFailsTheGuard(t *testing.T) {
	cloud, sources := setUp(t)
	build := filepath.Join(t.TempDir(), "provider")
	if err := os.WriteFile(build, []byte("#!/bin/sh\nexit 1\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	h := &hurried{T: t, deadline: time.Now().Add(time.Hour)}
	bisecttest.Guard(h, bisect.Spec{Dir: "testdata/consumer/module", Build: build, Mirror: sources.Mirror, CoreDir: sources.CoreDir, CacheDir: t.TempDir(), Env: cloud.Env()})
	if len(h.errors) != 1 || !strings.Contains(h.errors[0], "1.2.1-local broke it") {
		t.Errorf("errors: %q", h.errors)
	}
}
