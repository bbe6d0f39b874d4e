package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
)

func TestAProviderWithNoSchemaIsTheFailureOnlyWhereTheBadEndShowsIt(t *testing.T) {
	w := newWorld(t, 4, files{"main.tf": requires + thing})
	w.cloud.OnCall(func(c call) fault {
		switch {
		case c.Op == testcloud.OpSchema && c.Version == "1.1.0":
			return fault{Error: "No schema today"}
		case from(c, testcloud.OpPlan, "1.3.0"):
			return fault{Error: "Cannot be planned"}
		}
		return fault{}
	})
	if r := w.finds("1.0.0", "1.1.0", "bisect", "--plan-only", "--bad", "1.1.0"); r.Failure.Evidence.Class != finding.NoSchema {
		t.Errorf("the failure is %+v", r.Failure.Evidence)
	}
	r := w.finds("1.2.0", "1.3.0", "sweep", "--plan-only", "--bad", "1.3.0")
	if r.Releases[1].Verdict != bisect.Untestable {
		t.Errorf("the releases are %+v", r.Releases)
	}
}

func TestAFailureThatFollowsAFailedApply(t *testing.T) {
	w := newWorld(t, 4, files{"main.tf": requires + named, "tfbisect.hcl": "step \"apply\" {\n  may_fail = true\n}\nstep \"plan\" {}\n"})
	var throttled atomic.Bool
	w.cloud.OnCall(func(c call) fault {
		switch {
		// Were this taken for the failure that the step is meant to have, 1.2.0 would pass for good.
		case c.Op == testcloud.OpCreate && c.Version == "1.2.0" && throttled.CompareAndSwap(false, true):
			return fault{Error: "ThrottlingException: Rate exceeded"}
		case c.Op == testcloud.OpCreate:
			return fault{Error: "It never became ready", AfterCreate: true}
		// The clean-up must still be able to destroy it.
		case from(c, testcloud.OpRead, "1.2.0") && w.reads(c.Name) == 1:
			return fault{Error: "Its identity has changed"}
		}
		return fault{}
	})
	r := w.finds("1.1.0", "1.2.0", "bisect", byTrial)
	if !strings.Contains(r.Failure.Summary, "identity") || len(r.OtherFailures) > 0 {
		t.Errorf("the failure is %q, and the others %+v", r.Failure.Summary, r.OtherFailures)
	}
	contains(t, r.Advice[0].Text, "Pin the last good release")
}

func (w *world) reads(name string) int {
	return len(slices.DeleteFunc(w.cloud.Calls(), func(c call) bool { return c.Op != testcloud.OpRead || c.Name != name }))
}

func TestAHangNamesWhatWasRunningAndCanBeSearchedFor(t *testing.T) {
	w := newWorld(t, 2, files{"main.tf": requires + named})
	w.breaks(testcloud.OpCreate, "1.1.0", fault{Hang: true})
	w.run("run", byTrial, "--timeout", "15s").says("with acme_thing.x still running", "--fail-on timeout")
	r := w.json(4, "bisect", byTrial, "--timeout", "15s", "--fail-on", "timeout")
	if f := r.Failure.Evidence; f.Kind != finding.Timeout || f.Address != "acme_thing.x" || r.Boundaries[0].After != "1.1.0" {
		t.Errorf("the failure is %+v, at %+v", f, r.Boundaries)
	}
}

func TestAnErrorThatQuotesAGeneratedNameIsTheSameInEveryTrial(t *testing.T) {
	const generated = `resource "random_string" "suffix" {
  length  = 8
  special = false
  numeric = false
}
resource "acme_thing" "x" {
  name = lower("logs${random_string.suffix.result}")
}
`
	w := newWorld(t, 3, files{"main.tf": requires + generated}, releases{"random": {"3.6.0"}})
	w.cloud.OnCall(func(c call) fault {
		return map[bool]fault{true: {Error: fmt.Sprintf("Account %q was rejected", c.Name)}}[from(c, testcloud.OpCreate, "1.1.0")]
	})
	r := w.finds("1.0.0", "1.1.0", "bisect", "--provider", "acme")
	contains(t, r.Failure.Summary, "logs${random_string.suffix.result}")
}

func TestASteadyErrorThatReadsLikeTroubleIsFoundWithAnyParallelism(t *testing.T) {
	w := newWorld(t, 5, files{"main.tf": requires + thing})
	w.breaks(testcloud.OpPlan, "1.2.0", fault{Error: "Unauthorized"})
	for _, slots := range []string{"1", "4"} {
		w.finds("1.1.0", "1.2.0", "bisect", "--plan-only", "--parallel", slots)
	}
}

func TestWithNoOlderReleaseThatWorksTheAnswerIsTheFix(t *testing.T) {
	w := newWorld(t, 5, files{"main.tf": requires + thing})
	w.cloud.OnCall(func(c call) fault {
		return map[bool]fault{true: {Error: "Cannot be made"}}[c.Op == testcloud.OpCreate && c.Version.Compare("1.3.0") < 0]
	})
	if r := w.finds("1.2.0", "1.3.0", "bisect", "--bad", "1.1.0"); r.Boundaries[0].Kind != bisect.Fix {
		t.Errorf("the boundary is %+v", r.Boundaries[0])
	}
}

func TestASearchThatWasCutShortClearsNobody(t *testing.T) {
	w := newWorld(t, 4, files{"main.tf": requires + thing})
	w.breaks(testcloud.OpPlan, "1.1.0", fault{Error: "Cannot be planned"})
	for flag, value := range map[string]string{"--good": "1.2.0", "--versions": ">= 1.2.0"} {
		r := w.json(3, "bisect", "--plan-only", flag, value)
		contains(t, strings.Join(r.Failure.Explanation, " "), "It shows in 1.2.0 and 1.3.0.")
		if advice := r.Advice[0]; r.Failure.PointsTo != "" || !strings.Contains(advice.Text, flag) || slices.Contains(advice.Command, flag) {
			t.Errorf("with %s it points to %q, and advises %+v", flag, r.Failure.PointsTo, advice)
		}
	}
}

func TestReleasesThatCannotReadTheConfigurationGetAnOverlay(t *testing.T) {
	w := newWorld(t, 3, files{"main.tf": requires + thing})
	w.cloud.OnCall(func(c call) fault {
		if c.Op == testcloud.OpValidate && c.Version != "1.2.0" {
			return fault{Error: "Unsupported argument"}
		}
		return map[bool]fault{true: {Error: "Cannot be planned"}}[c.Op == testcloud.OpPlan]
	})
	w.run("bisect", "--plan-only").exits(3).says("Nothing is known of 1.0.0 and 1.1.0", "1.1.0 cannot read the configuration at main.tf:6", `versions = "< 1.2.0"`)
}

func TestASearchThatOnlyPlansSaysWhatItCannotSee(t *testing.T) {
	w := newWorld(t, 2, files{"main.tf": requires + thing})
	w.run("bisect", "--plan-only").exits(3).says("a failure during an apply cannot show", `dir = "edited"`)
}

func TestWhatDependsOnTheCopysPathIsNoFailureButCannotHideOne(t *testing.T) {
	w := newWorld(t, 3, files{"terraform.tfstate": state("x", "the hash of another path"), "main.tf": requires + strings.Replace(thing, `"v"`, "md5(local.here)", 1) + "locals { here = path.cwd }\n"})
	w.cloud.Put("x", "the hash of another path")
	if r := w.json(3, "bisect"); r.Outcome != bisect.NotReproduced {
		t.Errorf("it is %s: %+v", r.Outcome, r.Failure)
	}
	w.breaks(testcloud.OpPlan, "1.2.0", fault{Replace: true})
	w.finds("1.1.0", "1.2.0", "bisect")
}

func TestAFileReachedThroughAVariableIsInTheCopyWithItsMode(t *testing.T) {
	w := newWorld(t, 1, files{"../common.txt": "hi", "main.tf": requires + thing + `variable "top" { default = ".." }
output "text" { value = file("${var.top}/common.txt") }
`})
	w.must(os.Chmod(filepath.Join(w.dir, "../common.txt"), 0o444))
	script := `terraform version | grep -q v1.8.5 && ls -lL ../common.txt | grep -q '^-r--r--r--'`
	w.run("run", "--plan-only", "--fail-on", "exec", "--exec", "sh", "--exec=-c", "--exec", script).says("is good")
}

func TestAnErrorInAChildModuleHasItsAddress(t *testing.T) {
	w := newWorld(t, 1, files{"main.tf": requires + "module \"m\" { source = \"./m\" }\n", "m/main.tf": requires + strings.Replace(thing, "value", "gone", 1)})
	w.run("run", "--plan-only").says("with module.m.acme_thing.x (m/main.tf:8)")
}

func TestAnEmptyWorkspaceBesideAFullOneIsNotClean(t *testing.T) {
	w := newWorld(t, 1, files{
		"main.tf": requires + thing, "terraform.tfstate.d/prod/terraform.tfstate": state("x", "v"),
		"terraform.tfstate": `{"version":4,"terraform_version":"1.8.5","serial":1,"lineage":"l","resources":[]}`,
	})
	w.run("check").exits(1).says(`workspace "default" holds no object`, `"prod"`)
}

func TestADryRunNamesTheModuleThatCannotBeChecked(t *testing.T) {
	w := newWorld(t, 1, files{"a/main.tf": requires + thing, "needy/main.tf": requires + named})
	w.run("check", "--recursive", "--plan-only", "--dry-run").exits(0).says("needy: cannot be checked", "--var name=VALUE")
}

func TestAPendingEditIsNoRegressionWhereANewerReleaseShowsMoreOfItsEffects(t *testing.T) {
	const rotating = "resource \"time_rotating\" \"key\" {\n  rotation_days = 30\n}\n"
	w := newWorld(t, 0, files{
		"main.tf": rotating, "edited/main.tf": strings.Replace(rotating, "30", "60", 1),
		"tfbisect.hcl": "step \"apply\" {\n  version = \"0.7.2\"\n}\nstep \"plan\" {\n  dir = \"edited\"\n}\n",
	}, releases{"time": {"0.7.2", "0.9.1"}})
	if r := w.json(3, "bisect", "--good", "0.7.2", "--bad", "0.9.1"); r.Outcome != bisect.NotReproduced {
		t.Errorf("it is %s: %+v", r.Outcome, r.Failure)
	}
}

func TestALocalBuildRunsBesideThePublishedReleaseOfItsPartner(t *testing.T) {
	w := newWorld(t, 0, nil)
	several(w, "one", "two")
	r := w.json(0, "run", "--plan-only", "--provider", "one", "--lockstep", "two", "--build", testcloud.ProviderBinary(t))
	if r.Trials[0].Verdict != bisect.Good {
		t.Errorf("the trial is %+v", r.Trials[0])
	}
}

func TestReduceDoesWithoutAStateThatTheFailureDoesNotNeed(t *testing.T) {
	w := newWorld(t, 2, files{"terraform.tfstate": state("x", "v"), "main.tf": requires + thing + "resource \"null_resource\" \"n\" {}\n"}, releases{"null": {"3.2.1"}})
	w.cloud.Put("x", "v")
	w.breaks(testcloud.OpPlan, "1.1.0", fault{Error: "Cannot be planned"})
	out := filepath.Join(t.TempDir(), "out")
	if r := w.finds("1.0.0", "1.1.0", "reduce", "--provider", "acme", "--out", out); strings.Contains(fmt.Sprint(r.Notes), "state") {
		t.Errorf("the notes are %q", r.Notes)
	}
	written(w, out).hides("null_resource", "hashicorp/null")
}

func TestACoreThatLacksTheSyntaxIsUntestableInASweep(t *testing.T) {
	const importing = `resource "terraform_data" "d" { for_each = { a = "a" } }
import {
  for_each = { a = "a" }
  to       = terraform_data.d[each.key]
  id       = each.value
}
`
	w := newWorld(t, 0, files{"main.tf": importing}, releases{"terraform": {"1.5.7", core}})
	if r := w.json(3, "sweep", "--search-core", "--plan-only"); r.Outcome != bisect.NotReproduced || r.Releases[0].Verdict != bisect.Untestable {
		t.Errorf("it is %s: %+v", r.Outcome, r.Releases)
	}
}

func TestATaintedResourcesReplacementDoesNotWithholdThePin(t *testing.T) {
	tainted := strings.Replace(state("x", "v"), `"schema_version":0`, `"status":"tainted","schema_version":0`, 1)
	w := newWorld(t, 2, files{"main.tf": requires + thing, "terraform.tfstate": tainted})
	w.cloud.Put("x", "v")
	w.breaks(testcloud.OpRead, "1.1.0", fault{Error: "Cannot be read"})
	for _, kind := range []string{"auto", "error"} {
		w.run("bisect", "--fail-on", kind).exits(0).says("Pin the last good release. Change")
	}
}
