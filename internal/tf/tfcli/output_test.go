package tfcli

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/tfbisect/tfbisect/finding"
)

// feed hands the output over in pieces, as a pipe does.
func feed(form format, stdout, stderr []byte, failed bool) Result {
	o := newOutput(form)
	for piece := range slices.Chunk(stdout, 97) {
		_, _ = o.Write(piece)
	}
	_, _ = o.stderr.Write(stderr)
	return o.result(failed, false)
}

// replay reads what real cores printed for one fault, with random 2.3.0, and gives each core's result.
func replay(t *testing.T, fault string, failed bool) map[string]Result {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join("testdata", fault+".*.txtar"))
	if len(paths) == 0 {
		t.Fatalf("no recording of %s", fault)
	}
	results := map[string]Result{}
	for _, path := range paths {
		a, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		form := plainText
		if strings.Contains(path, "0.11.14") {
			form = legacyText
		} else if strings.HasPrefix(string(a.Files[0].Data), "{") {
			form = jsonLines
		}
		results[filepath.Base(path)] = feed(form, a.Files[0].Data, a.Files[1].Data, failed)
	}
	return results
}

func TestRecordedErrorIsOneFindingOnEveryCore(t *testing.T) {
	t.Parallel()
	for _, fault := range []string{"error", "errortext"} {
		for core, r := range replay(t, fault, true) {
			if len(r.Findings) != 1 || !r.Planned || r.Findings[0].Class != "" || r.Findings[0].Address != "random_integer.a" ||
				r.Findings[0].Text() != "Minimum value needs to be smaller than maximum value" {
				t.Errorf("%s: %+v", core, r)
			}
		}
	}
}

func TestRecordedUnsupportedArgument(t *testing.T) {
	t.Parallel()
	for core, r := range replay(t, "unsupported", true) {
		if len(r.Findings) != 1 || r.Planned || r.Findings[0].Class != finding.Unsupported || r.Findings[0].Address != "random_id.a" {
			t.Errorf("%s: %+v", core, r)
		}
	}
}

func TestRecordedCrash(t *testing.T) {
	t.Parallel()
	results := replay(t, "crash", true)
	for core, r := range results {
		if len(r.Findings) != 1 {
			t.Fatalf("%s: %+v", core, r)
		}
		f := r.Findings[0]
		if f.Kind != finding.Crash || f.InCore || f.Summary != "panic: runtime error: makeslice: len out of range" ||
			!strings.HasPrefix(f.Detail, "goroutine ") || !finding.Same(f, results["crash.terraform-1.15.5.txtar"].Findings[0]) {
			t.Errorf("%s: %+v", core, f)
		}
	}
}

func TestPlanThatFailsHalfWayIsNotPlanned(t *testing.T) {
	t.Parallel()
	for core, r := range replay(t, "halfplan", true) {
		if r.Planned || len(r.Findings) != 1 || r.Findings[0].Address != "random_id.b" {
			t.Errorf("%s: %+v", core, r)
		}
	}
}

func TestRecordedLegacyPlan(t *testing.T) {
	t.Parallel()
	var got []string
	for _, f := range replay(t, "plan", false)["plan.terraform-0.11.14.txtar"].Changes {
		got = append(got, f.Line())
	}
	want := []string{"random_id.a[0] is replaced (byte_length)", "random_id.a[1] is replaced (byte_length)", "random_pet.new is created", "random_pet.old is deleted"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestChangeInModuleCalledData(t *testing.T) {
	t.Parallel()
	line := func(address string) string {
		return `{"type":"planned_change","change":{"action":"delete","resource":{"addr":"` + address + `"}}}` + "\n"
	}
	r := feed(jsonLines, []byte(line("module.data.x_y.a")+line("module.m.data.x_y.a")), nil, false)
	if len(r.Changes) != 1 || r.Changes[0].Address != "module.data.x_y.a" {
		t.Errorf("got %+v", r.Changes)
	}
}

func TestCoreCrashThatNamesAProvider(t *testing.T) {
	t.Parallel()
	const banner = "!!!!!! OPENTOFU CRASH !!!!!!\n"
	r := feed(jsonLines, nil, []byte("started terraform-provider-x\n"+banner+"\nOpenTofu crashed!\n\n"+banner+"\nvalue is marked\ngoroutine 1 [running]:\nmain.f()\n"), true)
	if len(r.Findings) != 1 || !r.Findings[0].InCore || r.Findings[0].Summary != "value is marked" {
		t.Errorf("got %+v", r.Findings)
	}
}

func FuzzOutput(f *testing.F) {
	f.Add([]byte(`{"type":"diagnostic","diagnostic":{"summary":"x"}}`+"\n"), []byte("panic: x\ngoroutine 1 [running]:\n"))
	f.Add([]byte("will perform the following actions:\n~ a_b.c\n      x: \"1\" => \"2\"\n"), []byte("Error: 1 error occurred:\n* a_b.c: x\n"))
	f.Fuzz(func(t *testing.T, stdout, stderr []byte) {
		for _, form := range []format{jsonLines, plainText, legacyText} {
			if _, ok := (finding.Observation{Findings: feed(form, stdout, stderr, true).Findings}).Blocker(); !ok && strings.TrimSpace(string(stderr)) != "" {
				t.Errorf("format %d gives no reason for the failure", form)
			}
		}
	})
}

// OpenTofu 1.11.5 prints no stack, so its crash cannot be told from a provider that was killed.
func TestCrashWithoutAStackIsNoEvidence(t *testing.T) {
	t.Parallel()
	for core, r := range replay(t, "silentcrash", true) {
		if len(r.Findings) != 1 || r.Findings[0].Class != finding.Environment {
			t.Errorf("%s: %+v", core, r)
		}
	}
}

func TestCrashInAProviderLog(t *testing.T) {
	t.Parallel()
	const prefix = "2026-01-02T03:04:05.000Z [ERROR] provider.terraform-provider-random_v3.6.0"
	r := feed(jsonLines, nil, []byte(prefix+": panic: x\n"+prefix+"\n"+prefix+": goroutine 6 [running]:\n"), true)
	want := []finding.Finding{{Kind: finding.Crash, Summary: "panic: x", Detail: "goroutine 6 [running]:"}}
	if diff := cmp.Diff(want, r.Findings); diff != "" {
		t.Error(diff)
	}
}

func TestOneErrorInTwoModulesIsTwoFindings(t *testing.T) {
	const line = `{"type":"diagnostic","diagnostic":{"severity":"error","summary":"Unsupported argument",` +
		`"range":{"filename":%q},"snippet":{"context":"resource \"a_thing\" \"this\""}}}` + "\n"
	stdout := fmt.Sprintf(line+line+line, "main.tf", "modules/child/main.tf", "modules/child/main.tf")
	if got := feed(jsonLines, []byte(stdout), nil, true).Findings; len(got) != 2 || got[1].Source.File != "modules/child/main.tf" {
		t.Errorf("got %+v", got)
	}
}
