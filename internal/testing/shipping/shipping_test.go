// Package shipping_test runs tfbisect the ways it reaches users: as an action, from an archive and by go install.
package shipping_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
	"github.com/tfbisect/tfbisect/release"
)

// shell runs programs in one folder, with additions to the environment.
type shell struct {
	*testing.T
	dir string
	env []string
}

// exits runs a program, and checks its exit code.
func (s shell) exits(code int, name string, args ...string) (stdout, stderr string) {
	s.Helper()
	var out, errs bytes.Buffer
	cmd := exec.CommandContext(s.Context(), name, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, &out, &errs
	// The tests may themselves run in a workflow, whose summary is not theirs to write.
	cmd.Env = append(append(testreleases.Environ(), "GITHUB_ACTIONS=", "PWD="+s.dir), s.env...)
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != code {
		s.Fatalf("%s %q: %v, want exit code %d\n%s\n%s", name, args, err, code, &out, &errs)
	}
	return out.String(), errs.String()
}

func (s shell) run(name string, args ...string) string {
	s.Helper()
	stdout, _ := s.exits(0, name, args...)
	return stdout
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(content)
}

func write(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o644))
}

func contains(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is missing from:\n%s", phrase, text)
		}
	}
}

// nightly copies to dir a module that hashicorp/archive 2.4.2 breaks, and returns the flags that offer its releases.
func nightly(t *testing.T, dir string) []string {
	t.Helper()
	sources := testreleases.Offer(t, map[string][]release.Version{
		"terraform": {"1.8.5"}, "archive": {"2.2.0", "2.4.1", "2.4.2", "2.8.0"}, "random": {"3.6.0"}, "null": {"3.2.1"},
	})
	must(t, os.CopyFS(dir, os.DirFS(filepath.Join(testreleases.Root(t), "fixtures", "nightly-three-providers"))))
	return []string{"--mirror=" + sources.Mirror, "--core-dir=" + sources.CoreDir}
}
