package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/release"
)

func TestCleanupActsWhereTheRunDid(t *testing.T) {
	seen := filepath.Join(t.TempDir(), "seen")
	w := newWorld(t, 1, files{"main.tf": fmt.Sprintf(`resource "terraform_data" "x" {
  provisioner "local-exec" {
    when    = destroy
    command = "test -n \"$READY\" && echo $AWS_PROFILE,$AWS_REGION,$TF_VAR_region > %s"
  }
}
`, seen)})
	plain := slices.Clip(w.env)
	w.env = append(plain, "AWS_PROFILE=dev")
	w.run("run").exits(4)
	w.env = append(plain, "AWS_PROFILE=prod", "AWS_REGION=elsewhere", "TF_VAR_region=elsewhere", "READY=1")
	w.run("cleanup").exits(0)
	if got, _ := os.ReadFile(seen); string(got) != "dev,,\n" {
		t.Errorf("the destroy ran with %q", got)
	}
}

func TestCleanupSaysWhenItFindsNothing(t *testing.T) {
	w := newWorld(t, 1, files{"main.tf": requires + thing})
	w.breaks(testcloud.OpDelete, "1.0.0", fault{Error: "Not now"})
	w.run("run").exits(4)
	w.env = append(w.env, testcloud.New(t).Env()...)
	w.run("cleanup").exits(0).says("already gone", "another account")
}

func TestCleanupWithOtherCredentialsKeepsWhatItCannotFind(t *testing.T) {
	for _, last := range []string{"the run's credentials", "--forget"} {
		t.Run(last, func(t *testing.T) {
			w := newWorld(t, 1, files{"main.tf": requires + thing + "resource \"terraform_data\" \"d\" {}\n"})
			w.breaks(testcloud.OpDelete, "1.0.0", fault{Error: "Not now"})
			own := append(slices.Clip(w.env), "ACME_TOKEN=first-account")
			w.env = own
			w.run("run").exits(4)
			w.heals()
			w.env = slices.Concat(own, testcloud.New(t).Env(), []string{"ACME_TOKEN=second-account"})
			w.run("cleanup").exits(4).says("- acme_thing.x", "another account")
			if last == "--forget" {
				w.run("cleanup", "--forget").exits(0)
				w.holds("x")
				return
			}
			w.env = own
			w.run("cleanup").exits(0)
			w.holds()
		})
	}
}

func TestProvisionerRunsOnDestroyAfterALaterStepDropsItsBlock(t *testing.T) {
	marker := filepath.Join(t.TempDir(), "destroyed")
	w := newWorld(t, 1, files{
		"main.tf":      fmt.Sprintf("resource \"terraform_data\" \"x\" {\n  provisioner \"local-exec\" {\n    when    = destroy\n    command = \"touch %s\"\n  }\n}\n", marker),
		"gone/main.tf": "", "tfbisect.hcl": "step \"apply\" {}\nstep \"plan\" {\n  dir = \"gone\"\n}\n",
	})
	if w.run("run").exits(0); !exists(marker) {
		t.Error("it was forgotten, not destroyed")
	}
}

func TestImportedObjectThatARefreshRenamesIsSpared(t *testing.T) {
	const own = "resource \"acme_thing\" \"own\" {\n  name = \"own\"\n}\n"
	w := newWorld(t, 1, files{
		"main.tf":       requires + thing + own,
		"moved/main.tf": requires + strings.Replace(thing, `"x" {`, `"y" {`, 1) + own + "moved {\n  from = acme_thing.x\n  to   = acme_thing.y\n}\n",
		"tfbisect.hcl":  "step \"import\" {\n  address = \"acme_thing.x\"\n  id      = \"x\"\n}\nstep \"apply\" {}\nstep \"refresh\" {\n  dir = \"moved\"\n}\n",
	})
	w.cloud.Put("x", "v")
	w.run("run").exits(0)
	w.holds("x")
}

func TestBackendsThatAreEasyToMissMakeAModuleLive(t *testing.T) {
	for name, module := range map[string]files{
		"the other core's": {"backend.tofu": "terraform {\n  backend \"s3\" {}\n}\n"},
		"only recorded":    {".terraform/terraform.tfstate": `{"version":3,"backend":{"type":"s3","config":{}}}`},
		"cloud":            {"cloud.tf.json": `{"terraform":{"cloud":{"organization":"o"}}}`},
	} {
		t.Run(name, func(t *testing.T) {
			module["main.tf"] = requires + thing
			newWorld(t, 2, module).run("bisect", "--upgrade-from", "1.0.0", "--dry-run").exits(1).says("--allow-live-apply")
		})
	}
}

func TestPlanThatMayWriteOutsideNeedsApproval(t *testing.T) {
	for path, code := range map[string]int{`"${pathexpand("~")}/b.zip"`: 1, "local.home": 1, `"${local.inside}.zip"`: 0, `"${var.dir}/b.zip"`: 0} {
		t.Run(path, func(t *testing.T) {
			w := newWorld(t, 0, files{"main.tf": `variable "dir" { default = "out" }
locals {
  home   = pathexpand("~/b.zip")
  inside = "${path.module}/b"
}
data "archive_file" "a" {
  type        = "zip"
  source_file = "main.tf"
  output_path = ` + path + "\n}\n"}, releases{"archive": {"2.8.0"}})
			w.run("!", "run", "--plan-only").exits(code).says([]string{"is good", "outside the copy"}[code])
		})
	}
}

func TestCopiesOfStateGoAfterAKill(t *testing.T) {
	w := newWorld(t, 2, files{"main.tf": requires + thing, "terraform.tfstate": state("x", "v")})
	var reading atomic.Bool
	w.cloud.OnCall(func(c call) fault {
		reading.CompareAndSwap(false, c.Op == testcloud.OpRead)
		return fault{Hang: c.Op == testcloud.OpRead, IgnoreStop: true}
	})
	p := w.start("bisect")
	w.until("a plan runs", reading.Load)
	p.signal(os.Kill)
	p.wait()
	w.run("versions").exits(0)
	w.holds()
	w.isQuiet()
}

func TestAdviceAfterPinningBack(t *testing.T) {
	w := newWorld(t, 3, files{"main.tf": strings.Replace(requires, `acme" }`, `acme", version = "1.0.0" }`, 1) + thing})
	w.breaks(testcloud.OpPlan, "1.1.0", fault{Error: "Refused"})
	w.run("bisect", "--plan-only").exits(3).says("constraint kept the search", "--bad 1.2.0")
	w.run("bisect", "--dry-run", "--target", "acme_thing.y").exits(0).says(`Did you mean "acme_thing.x"?`)
	w.run("bisect", "--good", "1.2.0").exits(1).says("is the newest candidate")
}

func TestPinWarnsOfAFailureOfItsOwn(t *testing.T) {
	for replaced, want := range map[string]string{"x": "Do not pin 1.0.0", "other": "1.0.0 has a failure of its own"} {
		t.Run(replaced, func(t *testing.T) {
			w := newWorld(t, 2, files{"main.tf": requires + thing + things("other")})
			w.cloud.OnCall(func(c call) fault {
				return fault{Replace: c.Version == "1.0.0" && c.Name == replaced, Error: map[bool]string{true: "Refused"}[from(c, testcloud.OpCreate, "1.1.0") && c.Name == "x"]}
			})
			advice := w.finds("1.0.0", "1.1.0", "bisect").Advice[0]
			if contains(t, advice.Text, want, "is replaced"); (advice.HCL == "") != (replaced == "x") {
				t.Errorf("the pin is %q", advice.HCL)
			}
		})
	}
}

func TestUpgradeAdviceStartsPastOtherFailures(t *testing.T) {
	w := newWorld(t, 3, files{"main.tf": requires + thing})
	w.cloud.OnCall(func(c call) fault {
		return map[bool]fault{true: map[release.Version]fault{"1.0.0": {Panic: true}, "1.1.0": {Error: "Refused"}}[c.Version]}[c.Op == testcloud.OpPlan]
	})
	contains(t, w.finds("1.0.0", "1.1.0", "bisect", "--plan-only", "--bad", "1.0.0", "--good", "1.2.0").Advice[0].HCL, ">= 1.2.0")
}

func TestRefusedApplyHasGotPastItsPlan(t *testing.T) {
	w := newWorld(t, 2, files{"main.tf": requires + thing + "import {\n  to = acme_thing.x\n  id = \"x\"\n}\n"})
	w.cloud.Put("x", "another value")
	w.cloud.OnCall(func(c call) fault {
		return map[bool]fault{true: {Error: "No import"}}[c.Op == testcloud.OpImport && c.Version == "1.0.0"]
	})
	w.finds("1.0.0", "1.1.0", "bisect", "--bad", "1.0.0", "--good", "1.1.0")
	w.onlyRead()
}

func TestOpenTofuIsInferredAndItsProvidersCrashesAreSeen(t *testing.T) {
	w := newWorld(t, 2, files{"main.tf": requires + thing, ".terraform.lock.hcl": strings.Replace(lock("example/acme", "1.1.0"), "terraform.io", "opentofu.org", 1)},
		releases{"opentofu": {"1.11.5"}})
	w.breaks(testcloud.OpPlan, "1.1.0", fault{Panic: true, Error: "index out of range"})
	if r := w.finds("1.0.0", "1.1.0", "bisect", "--plan-only"); r.Core != "opentofu" || r.Failure.Kind != "crash" {
		t.Errorf("%s, %+v", r.Core, r.Failure)
	}
}
