package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/internal/testing/testhistory"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/root"
	"github.com/tfbisect/tfbisect/release"
)

// patched runs a command, applies its patch at the top of the repository, and returns the patch.
func (w *world) patched(code int, args ...string) string {
	w.Helper()
	file := filepath.Join(w.TempDir(), "fix.patch")
	out := w.run(append(args, "--report", file)...).exits(code)
	if _, err := (testhistory.Repository{Dir: root.CheckoutOf(w.dir)}).Git("apply", file); err != nil {
		w.Fatalf("%v\n%s", err, out.stdout)
	}
	text, err := os.ReadFile(file)
	w.must(err)
	return string(text)
}

// initialises checks that a plain init takes the files as they are, and gives a release of acme.
func (w *world) initialises(v release.Version) {
	w.Helper()
	w.plain(release.Terraform, core, "init", "-lockfile=readonly")
	if locked, err := module.ReadLock(w.dir); err != nil || locked["registry.terraform.io/example/acme"] != v {
		w.Errorf("the lock file has %v (%v), want %s", locked, err, v)
	}
}

func requiring(constraint string) string {
	return strings.Replace(requires, `"example/acme"`, fmt.Sprintf(`"example/acme", version = %q`, constraint), 1)
}

// upgraded is a repository whose last commit moves acme from 1.0.0 to 1.2.0, which is bad from 1.2.0 up to a release.
func upgraded(t *testing.T, fixedIn release.Version) *world {
	w := newWorld(t, 5, nil)
	w.commits(
		commit{Tag: "start", Lock: acmeAt("1.0.0"), Write: files{"main.tf": thing, "my versions.tf": "\ufeff" + strings.ReplaceAll(requiring("~> 1.0.0"), "\n", "\r\n")}},
		commit{Lock: acmeAt("1.2.0"), Replace: map[string][2]string{"my versions.tf": {"~> 1.0.0", "~> 1.2.0"}}},
	)
	w.cloud.OnCall(func(c call) fault {
		if from(c, testcloud.OpPlan, "1.2.0") && c.Version.Compare(fixedIn) < 0 {
			return fault{Error: "Cannot be planned"}
		}
		return fault{}
	})
	return w
}

func TestThePatchPinsTheLastGoodRelease(t *testing.T) {
	w := upgraded(t, "2.0.0")
	w.run("bisect", "--plan-only").exits(0).says("Change my versions.tf:3 to:", `!/^(1\\.2\\.0|1\\.3\\.0|1\\.4\\.0)$/`, `versions: [">= 1.2.0, <= 1.4.0"]`).hides("required_providers {")
	contains(t, w.patched(0, "bisect", "--plan-only"), `version = "1.1.0" }`+"\r\n", `"h1:`)
	w.initialises("1.1.0")
}

func TestThePatchPrefersTheReleaseWithTheFix(t *testing.T) {
	w := upgraded(t, "1.4.0")
	contains(t, w.patched(2, "check", "--plan-only", "--since", "start"), `"~> 1.4.0"`)
	w.initialises("1.4.0")
	w.check(0, "--plan-only", "--since", "start")
}

func TestThePatchLeavesInnocentUpgradesInPlace(t *testing.T) {
	w := bumped(t)
	w.refuses(testcloud.OpPlan, "Cannot be planned", map[string]release.Version{"1.2.0": "1.0.0"})
	if patch := w.patched(0, "bisect", "--plan-only"); strings.Count(patch, "diff --git") != 1 || !strings.Contains(patch, "+  source = \"git::"+testhistory.ModuleHost+"app.git//modules/thing?ref=v1.1.0") {
		t.Errorf("the patch is:\n%s", patch)
	}
	w.works("--plan-only")
}

func TestThereIsNoPatchWithVersionsThatDoNotWork(t *testing.T) {
	w := bumped(t)
	w.refuses(testcloud.OpPlan, "Cannot be planned", map[string]release.Version{"1.2.0": "1.0.0", "edited": "1.0.0"})
	out := w.run("bisect", "--plan-only", "--since", "start", "--format", "patch").exits(0).says("has no patch", "app v1.1.0")
	if out.stdout != "" {
		t.Errorf("the patch is:\n%s", out.stdout)
	}
}

func TestThePatchMovesTheCoreInItsVersionFile(t *testing.T) {
	w := newWorld(t, 1, nil, releases{"terraform": {"1.3.9", "1.5.7", "1.8.5"}})
	const limit = "terraform {\n  required_version = \"%s\"\n}\n"
	w.commits(commit{Write: files{"main.tf": fmt.Sprintf(limit, ">= 1.8"), ".tool-versions": "tflint 1.8.5\nterraform 1.8.5\n"}})
	patch := w.patched(0, "bisect", "--search-core", "--plan-only", "--fail-on=exec", "--exec=sh", "--exec=-c", "--exec=! terraform version | grep v1.8")
	contains(t, patch, " tflint 1.8.5\n-terraform 1.8.5\n+terraform 1.5.7\n", `+  required_version = "1.5.7"`)
}

func TestAPullRequestsOwnChangeIsNoRegression(t *testing.T) {
	w := bumped(t)
	w.refuses(testcloud.OpPlan, "Cannot be planned", map[string]release.Version{"edited": "1.0.0"})
	r := w.check(0, "--plan-only", "--since", "start")[0]
	if len(r.Culprits) != 1 || r.Culprits[0].Subject != "git" || r.Check.Status != bisect.Clean {
		t.Errorf("got %+v", r)
	}
	w.run("check", "--plan-only", "--since", "start", "--format", "comment").exits(0).says("your own changes", "Cleared:")
	w.run("check", "--plan-only", "--since", "edit").exits(3).says("as it did before")

	w.refuses(testcloud.OpPlan, "Cannot be planned", map[string]release.Version{"edited": "1.0.0", "1.2.0": "1.0.0"})
	if r := w.check(2, "--plan-only", "--since", "start")[0]; r.Subject != "module.app" || len(r.Culprits) != 2 {
		t.Errorf("got %+v", r)
	}
}

func TestALockedModuleThatAPullRequestLeavesAloneGetsNoTrial(t *testing.T) {
	w := newWorld(t, 2, nil)
	w.commits(
		commit{Tag: "start", Dirs: []string{"old"}, Lock: acmeAt("1.0.0"), Write: files{"old/main.tf": requires + thing}},
		commit{Write: files{"new/main.tf": "output \"n\" {\n  value = 1\n}\n"}},
	)
	w.run("check", "--recursive", "--since", "start").exits(0).says("2 clean", "the module is new")
	if calls := w.cloud.Calls(); len(calls) > 0 {
		t.Errorf("trials ran: %v", calls)
	}
}

func TestAConstraintThatLeavesTheLockFileBehindHasMoved(t *testing.T) {
	w := newWorld(t, 5, nil)
	w.commits(
		commit{Tag: "start", Lock: acmeAt("1.0.0"), Write: files{"main.tf": requiring("1.0.0") + thing}},
		commit{Replace: map[string][2]string{"main.tf": {"1.0.0", "1.4.0"}}},
	)
	w.breaks(testcloud.OpPlan, "1.2.0", fault{Error: "Cannot be planned"})
	w.run("check", "--plan-only", "--since", "start").exits(2).says("1.2.0 broke it", "init fails")
	w.run("check", "--plan-only").exits(2).says("1.2.0 broke it")
}

func TestThePatchWarnsOfAFileThatOthersMayShare(t *testing.T) {
	w := newWorld(t, 4, nil)
	w.commits(
		commit{Tag: "start", Dirs: []string{"app"}, Lock: acmeAt("1.0.0"), Write: files{
			"app/main.tf": "module \"m\" {\n  source = \"../common\"\n}\n", "common/main.tf": requiring("1.0.0") + thing,
		}},
		commit{Dirs: []string{"app"}, Lock: acmeAt("1.3.0"), Replace: map[string][2]string{"common/main.tf": {"1.0.0", "1.3.0"}}},
	)
	w.dir = filepath.Join(w.dir, "app")
	w.breaks(testcloud.OpPlan, "1.2.0", fault{Error: "Cannot be planned"})
	w.run("check", "--plan-only", "--since", "start", "--format", "patch").exits(2).says("b/common/main.tf", "other modules may share")
}

func TestSinceTakesABranchThatOnlyTheRemoteHas(t *testing.T) {
	w := upgraded(t, "2.0.0")
	_, err := testhistory.Repository{Dir: w.dir}.Git("update-ref", "refs/remotes/origin/trunk", "start")
	w.must(err)
	w.check(2, "--plan-only", "--since", "trunk")
}
