package manual_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases/store"
	"github.com/tfbisect/tfbisect/release"
)

var update = flag.Bool("update", false, "write what the commands print into the pages")

// cut is the line that stands for any number of lines of output.
const cut = "…"

var (
	// varying matches durations, commit hashes, dates and counts of trials.
	varying = regexp.MustCompile(`\b(\d+m)?[\d.]+m?s\b|\b[0-9a-f]{10}\b|\d{4}-\d\d-\d\d|\d+ trials`)
	colour  = regexp.MustCompile("\x1b\\[[0-9;]*m")
	prompt  = regexp.MustCompile(`(?m)^\$ `)
	// settings are the variables by which the machine that runs the tests could change what the commands print.
	settings = regexp.MustCompile(`^(TF|TOFU|GIT|GOWORK)`)
)

// prelude comes before each command. The pages leave out tfbisect's progress, which goes to stderr. With one trial at a
// time, the same releases are tried on every machine.
const prelude = `
. "$SAMPLE/enter.sh"
cd "$REPO"
tfbisect() { "$BINARY" "$@" --parallel 1 2>"$PROGRESS"; }
(exit "$LAST_EXIT")
`

// TestConsoleBlocks runs each page's commands in order, in a fresh copy of the sample repository.
func TestConsoleBlocks(t *testing.T) {
	sample := layOutSample(t)
	env := append(slices.DeleteFunc(testreleases.Environ(), settings.MatchString),
		"SAMPLE="+sample, "BINARY="+testreleases.Binary(t), "TFBISECT_CACHE_DIR="+t.TempDir(), "GIT_CONFIG_GLOBAL="+os.DevNull,
		// Otherwise go test would first vet all that tfbisect depends on, and might print a cached result.
		"GOFLAGS=-vet=off -count=1 "+os.Getenv("GOFLAGS"))
	for _, p := range pages(t) {
		if len(p.blocks("console")) == 0 {
			continue
		}
		t.Run(filepath.Base(p.name), func(t *testing.T) {
			t.Parallel()
			s := newSession(t, sample, env)
			text := codeBlock.ReplaceAllStringFunc(p.text, s.replay)
			if *update && !t.Failed() {
				must(t, os.WriteFile(p.path, []byte(text), 0o644))
			}
		})
	}
}

func layOutSample(t *testing.T) string {
	t.Helper()
	root, dir := testreleases.Root(t), t.TempDir()
	var needs struct {
		Releases map[string][]release.Version
		Build    store.Release
	}
	must(t, json.Unmarshal([]byte(read(t, filepath.Join(root, "sample", "history.json"))), &needs))
	// These skip the test if a release is missing and may not be fetched.
	testreleases.Offer(t, needs.Releases)
	testreleases.Provider(t, needs.Build.Name, needs.Build.Version)

	cmd := exec.CommandContext(t.Context(), testreleases.Build(t, "internal/testing/sample"), dir)
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return dir
}

// session is one reader's shell.
type session struct {
	*testing.T
	env      []string
	progress string
	lastExit int
}

func newSession(t *testing.T, sample string, env []string) *session {
	dir := t.TempDir()
	must(t, exec.CommandContext(t.Context(), "cp", "-RPp", filepath.Join(sample, "repo"), dir).Run())
	progress := filepath.Join(dir, "progress")
	return &session{T: t, progress: progress, env: slices.Concat(env, []string{"REPO=" + filepath.Join(dir, "repo"), "PROGRESS=" + progress})}
}

// replay runs the commands of a console block, and returns the block with what they print now.
func (s *session) replay(block string) string {
	body, isConsole := strings.CutPrefix(strings.TrimSuffix(block, "```"), "```console\n")
	if !isConsole {
		return block
	}
	text := []string{"```console"}
	for _, entry := range prompt.Split(body, -1)[1:] {
		lines := strings.Split(strings.TrimSuffix(entry, "\n"), "\n")
		command, shown := lines[0], lines[1:]
		printed := s.run(command)
		if !fits(shown, printed) {
			if !*update {
				s.Errorf("$ %s\nprints:\n%s\n\nThe page has:\n%s\n\nIf the change is right, run make manual.", command, strings.Join(printed, "\n"), strings.Join(shown, "\n"))
			}
			shown = recut(shown, printed)
		}
		text = slices.Concat(text, []string{"$ " + command}, shown)
	}
	return strings.Join(append(text, "```"), "\n")
}

func (s *session) run(command string) (lines []string) {
	cmd := exec.CommandContext(s.Context(), "sh", "-c", prelude+command)
	cmd.Env = append(slices.Clip(s.env), fmt.Sprint("LAST_EXIT=", s.lastExit))
	out, _ := cmd.CombinedOutput()
	s.lastExit = cmd.ProcessState.ExitCode()
	if strings.HasPrefix(command, "tfbisect ") && s.lastExit == 1 {
		s.Fatalf("$ %s\n%s%s", command, out, read(s.T, s.progress))
	}
	for line := range strings.Lines(colour.ReplaceAllString(string(out), "")) {
		lines = append(lines, strings.TrimRight(line, " \n"))
	}
	return lines
}

func same(a, b string) bool {
	return varying.ReplaceAllString(a, "_") == varying.ReplaceAllString(b, "_")
}

// fits reports whether the lines that a page shows are the printed ones, apart from its cuts.
func fits(shown, printed []string) bool {
	switch {
	case len(shown) == 0:
		return len(printed) == 0
	case shown[0] == cut:
		return fits(shown[1:], printed) || len(printed) > 0 && fits(shown, printed[1:])
	}
	return len(printed) > 0 && same(shown[0], printed[0]) && fits(shown[1:], printed[1:])
}

// recut cuts the printed lines at about the places where the shown ones were cut.
func recut(shown, printed []string) []string {
	isCutFirst := len(shown) > 0 && shown[0] == cut
	if isCutFirst {
		shown = shown[1:]
	}
	length := slices.Index(shown, cut)
	isLast := length < 0
	if isLast {
		length = len(shown)
	}
	if isCutFirst && length == 0 {
		return []string{cut}
	}
	start, end := locate(shown[:length], printed)
	var kept []string
	if isCutFirst {
		kept = []string{cut}
	} else {
		start = 0
	}
	if isLast {
		return append(kept, printed[start:]...)
	}
	return slices.Concat(kept, printed[start:end], recut(shown[length:], printed[end:]))
}

// locate finds where a passage now lies, by the first and the last of its lines that are still printed.
func locate(passage, printed []string) (start, end int) {
	start, end = 0, len(passage)
	next := 0
	for i, line := range passage {
		at := slices.IndexFunc(printed[next:], func(p string) bool { return same(line, p) })
		if at < 0 || line == "" {
			continue
		}
		if next == 0 {
			start = max(0, at-i)
		}
		next += at + 1
		end = next + len(passage) - i - 1
	}
	return start, min(end, len(printed))
}

func TestCutsSurviveAnUpdate(t *testing.T) {
	for _, c := range [][3]string{
		{"a b", "a x b", "a x b"},
		{"a b … e f …", "a x b c d e y g", "a x b … e y …"},
		{"… c d", "a b x d e", "… x d e"},
		{"… gone …", "", "… …"},
	} {
		shown, printed := strings.Fields(c[0]), strings.Fields(c[1])
		got := recut(shown, printed)
		if fits(shown, printed) || !fits(got, printed) || strings.Join(got, " ") != c[2] {
			t.Errorf("%q with the output %q became %q, want %q", c[0], c[1], got, c[2])
		}
	}
}
