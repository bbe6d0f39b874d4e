package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
)

func TestWriteGitHub(t *testing.T) {
	const earlier = "An earlier command's summary.\n"
	failed := &bisect.Result{Command: "check", Module: "app", Reason: strings.Repeat("no credentials ", 1000), Check: &bisect.Checked{Status: bisect.Failed}}
	for name, test := range map[string]struct {
		actions, file   string
		modules         int
		stderr, summary string
	}{
		"outside a workflow": {"", "summary", 1, "", ""},
		"in a workflow":      {"true", "summary", 1, "::error title=app%3A error::No credentials", "\n## 1 module: 1 error\n"},
		"too long":           {"true", "summary", 80, "::error ", "\nThis summary is cut short"},
		"no summary file":    {"true", "missing/summary", 1, "\nWarning: the step summary cannot be written", ""},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			if err := os.WriteFile(filepath.Join(dir, "summary"), []byte(earlier), 0o644); err != nil {
				t.Fatal(err)
			}
			var stdout, stderr strings.Builder
			a := &app{Process: Process{Stdout: &stdout, Stderr: &stderr, Env: []string{"GITHUB_ACTIONS=" + test.actions, "GITHUB_STEP_SUMMARY=" + filepath.Join(dir, test.file)}}}
			if err := a.writeGitHub(slices.Repeat([]*bisect.Result{failed}, test.modules)); err != nil {
				t.Fatal(err)
			}
			if got := stderr.String(); stdout.Len() > 0 || !strings.Contains(got, test.stderr) || test.stderr == "" && got != "" {
				t.Errorf("stdout is %.200q and stderr %.200q, want %q only on stderr", &stdout, got, test.stderr)
			}
			got, err := os.ReadFile(filepath.Join(dir, "summary"))
			if err != nil || !strings.HasPrefix(string(got), earlier+test.summary) || test.summary == "" && string(got) != earlier || len(got) > maxSummary {
				t.Errorf("the summary is %.200q (%d bytes, %v), want %q added", got, len(got), err, test.summary)
			}
		})
	}
}
