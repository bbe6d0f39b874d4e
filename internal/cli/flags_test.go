package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// execute runs a command line that ends before any module is read.
func execute(t *testing.T, args ...string) (output string, code exitCode) {
	t.Helper()
	var out strings.Builder
	code = exitCode(Main(t.Context(), Process{Args: args, Stdout: &out, Stderr: &out}))
	return out.String(), code
}

func TestEveryCommandBindsItsFlags(t *testing.T) {
	want := map[string]string{
		"tfbisect":     "cache-dir",
		"bisect":       "good bad provider since var fail-on format report temporal detach",
		"sweep":        "versions bad var",
		"check":        "recursive history since report",
		"upgrade-path": "from to var",
		"run":          "version keep var",
		"explain":      "plan version",
		"reduce":       "out max-trials good",
		"versions":     "provider format",
		"worker":       "temporal task-queue parallel",
		"attach":       "temporal format report",
		"cleanup":      "forget dry-run auto-approve format",
		"cache":        "cache-dir",
		"list":         "format",
		"prune":        "unused-for format",
		"export":       "format",
		"version":      "cache-dir",
	}
	for _, cmd := range commands(new(app).root()) {
		if want[cmd.Name()] == "" {
			t.Errorf("%s is not in the table", cmd.Name())
		}
		for name := range strings.FieldsSeq(want[cmd.Name()]) {
			if flag := cmd.Flag(name); flag == nil || flag.Usage == "" {
				t.Errorf("%s has no --%s, or no help for it", cmd.Name(), name)
			}
		}
	}
}

func TestAVariableWithoutANameIsRefusedUnquoted(t *testing.T) {
	output, code := execute(t, "bisect", "--cache-dir", t.TempDir(), "--var", "made-up-secret")
	if code != exitError || !strings.HasPrefix(output, "tfbisect: --var takes NAME=VALUE") || strings.Contains(output, "made-up") {
		t.Errorf("it exits %d with %q", code, output)
	}
}

func TestFlagsReachTheSpec(t *testing.T) {
	refresh := func(s bisect.Spec) any { return !s.NoRefresh }
	lockstep := func(s bisect.Spec) any { return s.Scenario.Lockstep }
	wanted := func(s bisect.Spec) any { return s.Scenario.Failure.Want }
	for _, test := range []struct {
		args  []string
		field func(bisect.Spec) any
		want  any
	}{
		{nil, refresh, true},
		{[]string{"--refresh"}, refresh, true},
		{[]string{"--refresh=false"}, refresh, false},
		{[]string{"--lockstep", "a,b", "--lockstep", "c"}, lockstep, []release.Provider{"a", "b", "c"}},
		{nil, wanted, (*string)(nil)},
		{[]string{"--want", ""}, wanted, new("")},
		{[]string{"--target", `a.b["c,d"]`, "--target", "e.f"}, func(s bisect.Spec) any { return s.Target }, []string{`a.b["c,d"]`, "e.f"}},
		{
			[]string{"--var", "a=1", "--var", "b=x=y,z", "--var", "a=2"},
			func(s bisect.Spec) any { return s.Scenario.Variables },
			map[string]scenario.Value{"a": scenario.Text("2"), "b": scenario.Text("x=y,z")},
		},
	} {
		a := new(app)
		cmd := a.bisectCommand()
		if err := cmd.ParseFlags(append(test.args, "--timeout=1m")); err != nil {
			t.Fatal(err)
		}
		spec, err := a.buildSpec(cmd)
		if diff := cmp.Diff(test.want, test.field(spec)); err != nil || diff != "" {
			t.Errorf("%q: %v\n%s", test.args, err, diff)
		}
	}
}

func TestHelpListsEveryKindOfFailure(t *testing.T) {
	line := new(app).bisectCommand().Flag("fail-on").Usage
	for _, kind := range scenario.FailureKinds() {
		if !strings.Contains(line, " "+string(kind)) {
			t.Errorf("%s is missing from %q", kind, line)
		}
	}
}

func TestFlagsPastedFromTheCoreAreTakenWhereTheyHoldAnyway(t *testing.T) {
	for line, want := range map[string]exitCode{
		"-no-color version -input=false --lock=0":    exitOK,
		"version -lock-timeout 5m -lock-timeout=10s": exitOK,
		"version -lock=true":                         exitError,
		"version -input":                             exitError,
	} {
		if output, code := execute(t, append(strings.Fields(line), "--cache-dir", t.TempDir())...); code != want {
			t.Errorf("%s exits %d with %q", line, code, output)
		}
	}
}

func TestDurationsTakeDaysAndWeeks(t *testing.T) {
	for text, want := range map[string]string{"30d": "720h0m0s", "1w1.5d30m": "204h30m0s", "90s": "1m30s", "30": "0", "d": "0", "3days": "0"} {
		var d duration
		if err := d.Set(text); d.String() != want || (err != nil) != (want == "0") {
			t.Errorf("%s gives %s, %v", text, &d, err)
		}
	}
}

func TestWhatFollowsTwoDashesIsTheProgramOnlyIfOneIsWanted(t *testing.T) {
	for line, want := range map[string]string{
		"a --fail-on exec -- sh -c --x": "[a] [sh -c --x]",
		"--fail-on exec --exec sh -- a": "[a] [sh]",
		"a -- -b":                       "[a -b] []",
	} {
		a := new(app)
		cmd := a.checkCommand()
		if err := cmd.ParseFlags(strings.Fields("--timeout=1m " + line)); err != nil {
			t.Fatal(err)
		}
		dirs, _ := a.operands(cmd)
		spec, err := a.buildSpec(cmd)
		if got := fmt.Sprint(dirs, spec.Scenario.Failure.Command); err != nil || got != want {
			t.Errorf("%s gives %s, %v", line, got, err)
		}
	}
}
