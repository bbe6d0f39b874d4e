package tfcli

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
)

// Tests is what the test command said beside its diagnostics.
type Tests struct {
	// About has, for the address of a run that failed, the resource that its error names or its assertion reads.
	About map[string]string
	// Left are the objects that it could not destroy.
	Left []string
	// TornDown is set when it created nothing but those.
	TornDown bool

	// begun and summedUp are set by its first message about a test, and by its last.
	begun, summedUp bool
	// ran are the addresses of the runs that got to their assertions.
	ran []string
	// failing is the file of the last run that had a diagnostic.
	failing string
}

// testMessage is the part of a line of output that only the test command has.
type testMessage struct {
	File    string                  `json:"@testfile"`
	Run     string                  `json:"@testrun"`
	Ended   struct{ Status string } `json:"test_run"`
	Cleanup struct {
		Failed []struct{ Instance string } `json:"failed_resources"`
	} `json:"test_cleanup"`
}

// Test runs the test files. With applies, it is given time to destroy what it has created when it must stop.
func (s *Session) Test(ctx context.Context, varFile string, applies bool) (Result, error) {
	args := []string{"-json"}
	if varFile != "" {
		args = append(args, "-var-file="+varFile)
	}
	result, err := s.direct(ctx, "test", effect(applies), jsonLines, nil, args...)
	// After a crash the core may no longer know what the provider had created.
	crashed := len(result.Findings) > 0 && result.Findings[0].Kind == finding.Crash
	if crashed {
		result.Findings[0].Test = result.Tests.failing
	}
	result.Tests.TornDown = !result.Killed && (!result.Tests.begun || result.Tests.summedUp && !crashed)
	// Each run plans and applies for itself.
	result.Planned = false
	return result, err
}

// Begun reports whether the core got as far as the tests.
func (t *Tests) Begun() bool { return t.begun }

func (t *Tests) note(m message) {
	t.begun, t.summedUp = t.begun || m.Type == "test_abstract", t.summedUp || m.Type == "test_summary"
	if m.Ended.Status == "pass" || m.Ended.Status == "fail" {
		t.ran = append(t.ran, "run."+m.Run)
	}
	for _, failed := range m.Cleanup.Failed {
		t.Left = append(t.Left, failed.Instance)
	}
}

var resourceReference = regexp.MustCompile(`^(data\.)?\w+_\w+\.[\w-]+`)

// place makes a diagnostic that of the run in which it came up.
func (t *Tests) place(f *finding.Finding, m message) {
	about, run := f.Address, "run."+m.Run
	if snippet := m.Diagnostic.Snippet; about == "" && snippet != nil && f.Summary == "Test assertion failed" {
		// Its message is the test's author's, however much it may read like trouble.
		f.Class, f.Detail = "", f.Detail+"\n\n"+strings.TrimSpace(snippet.Code)
		for _, value := range snippet.Values {
			about = cmp.Or(about, resourceReference.FindString(value.Traversal))
		}
	} else if about != "" {
		f.Detail = strings.TrimSpace(f.Detail + "\n\nwith " + about)
	}
	if t.About == nil {
		t.About = map[string]string{}
	}
	t.About[run] = cmp.Or(t.About[run], about)
	f.Address, f.Test, t.failing = run, m.File, m.File
}
