package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/bisect/bisecttest"
	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// theBuild follows acme's second release.
const theBuild release.Version = "1.1.1-local"

func (w *world) withBuild(command string, more ...string) []string {
	return append([]string{command, "--provider", "example/acme", "--build", testcloud.ProviderBinary(w.T)}, more...)
}

func (w *world) spec() bisect.Spec {
	return bisect.Spec{Dir: w.dir, Mirror: w.sources.Mirror, CoreDir: w.sources.CoreDir, CacheDir: w.cache, Env: w.env, AutoApprove: true, Fixture: true}
}

// breaksOnlyTheUpgrade gives the build a schema version of its own, and has it fail on an earlier one's state.
func breaksOnlyTheUpgrade(c call) fault {
	switch {
	case c.Version != theBuild:
	case c.Op == testcloud.OpSchema:
		return fault{SchemaVersion: 1}
	case c.Op == testcloud.OpUpgrade:
		return fault{Error: "Cannot upgrade the state"}
	}
	return fault{}
}

func TestCheckOfABuild(t *testing.T) {
	thingCalled := func(name string) string {
		return requires + strings.ReplaceAll(thing, `= "x"`, fmt.Sprintf("= %q", name))
	}
	w := newWorld(t, 2, files{
		"held/main.tf":             requiring("= 1.0.0") + thing,
		"held/.terraform.lock.hcl": lock("example/acme", "1.0.0"),
		"broken/main.tf":           thingCalled("broken"),
		"mended/main.tf":           thingCalled("mended"),
		"mended-but/main.tf":       thingCalled("unreadable"),
		"narrow/main.tf":           requires + thing,
		"narrow/tfbisect.hcl":      "step \"apply\" { version = \"1.0.0\" }\nstep \"validate\" {}\nfailure \"warning\" {}",
		"planned/main.tf":          requires + thing,
		"planned/tfbisect.hcl":     `step "plan" {}`,
		"unrelated/main.tf":        `resource "terraform_data" "x" {}`,
	})
	w.cloud.OnCall(func(c call) fault {
		if c.Op == testcloud.OpPlan && (c.Name == "broken" || c.Name == "mended" && c.Version != theBuild) {
			return fault{Error: "Cannot be planned"}
		}
		if c.Op == testcloud.OpRead && c.Name == "unreadable" && c.Version != theBuild {
			return fault{Drift: "other"}
		}
		return breaksOnlyTheUpgrade(c)
	})
	ran := w.run(w.withBuild("check", "--recursive", "--format", "json")...).exits(2).hides(`"hcl"`, `"renovate"`, `"patch"`)
	var got []string
	for _, r := range decode[struct{ Results []bisect.Result }](ran).Results {
		build := r.Check.Build
		got = append(got, fmt.Sprint(r.Check.Status, " ", build != nil && build.Mends, build != nil && build.UpgradeTried))
	}
	if want := "[broken false false regressed false true clean true false regressed false true regressed false true unknown false false excluded false false]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
	w.holds()
}

func TestBuildThatWasNotAppliedIsNotCleared(t *testing.T) {
	w := newWorld(t, 2, files{"main.tf": requires + thing})
	w.shared = true
	w.run(w.withBuild("check")...).exits(3).says("no all-clear", "not tried as an upgrade", "--allow-live-apply")
	w.run(w.withBuild("check", "--plan-only")...).exits(3).says("the upgrade was not tried")
	w.run(w.withBuild("check", "--provider", "example/other")...).exits(1).says("no module was checked")
	w.run(w.withBuild("check", "--history", w.cache+".json")...).exits(1).says("leave out --history")
	w.run(w.withBuild("bisect", "--to-commit")...).exits(1).says("which commit it was built from")
	w.cloud.Put("x", "v")
	w.write(files{"terraform.tfstate": state("x", "v")})
	w.run(w.withBuild("check")...).exits(0).says("the build plans nothing that example/acme 1.1.0 does not")
	if n := w.count(testcloud.OpCreate); n > 0 {
		t.Errorf("%d things were created", n)
	}
}

func TestBisectSaysHowTheBuildStands(t *testing.T) {
	w := newWorld(t, 2, files{"main.tf": requires + thing})
	w.breaks(testcloud.OpPlan, "1.1.0", fault{Error: "Cannot be planned"})
	w.run(w.withBuild("bisect", "--plan-only")...).exits(0).says("1.1.0 broke it", "still has this failure")
	w.cloud.OnCall(func(c call) fault {
		if c.Op == testcloud.OpPlan && c.Version == "1.1.0" {
			return fault{Error: "Cannot be planned"}
		}
		return fault{}
	})
	w.run(w.withBuild("bisect", "--plan-only")...).exits(0).says("1.1.0 broke it", "The local build, 1.1.1-local, mends it")
}

// guarded is a test that keeps its errors.
type guarded struct {
	*testing.T
	errors string
}

func (g *guarded) Errorf(format string, args ...any) { g.errors += fmt.Sprintf(format, args...) }

func TestGuardStopsABuildThatBreaksOnlyAnUpgrade(t *testing.T) {
	w := newWorld(t, 2, files{"main.tf": requires + thing})
	spec := w.spec()
	spec.Build = testcloud.ProviderBinary(t)
	spec.Verify = func(context.Context, map[string]string) error { return nil }
	w.cloud.OnCall(breaksOnlyTheUpgrade)
	g := &guarded{T: t}
	bisecttest.Guard(g, spec)
	contains(t, g.errors, "1.1.1-local broke it", "Cannot upgrade the state")
	w.holds()

	spec.Verify, spec.PlanOnly = nil, true
	bisecttest.Guard(t, spec)
}

func TestVerifyFailsATrialInAnyWay(t *testing.T) {
	const secret = "correct-horse-battery"
	w := newWorld(t, 2, files{"main.tf": requires + thing + fmt.Sprintf(`
output "names" { value = [acme_thing.x.name] }
output "phrase" {
  value     = lower(%q)
  sensitive = true
}`, strings.ToUpper(secret))})
	var creator atomic.Value
	w.cloud.OnCall(func(c call) fault {
		if c.Op == testcloud.OpCreate {
			creator.Store(c.Version)
		}
		return fault{}
	})
	var failures atomic.Int32
	spec := w.spec()
	spec.Verify = func(_ context.Context, outputs map[string]string) error {
		if outputs["names"] != `["x"]` || outputs["phrase"] != secret || w.cloud.Value("x") != "v" {
			t.Errorf("the outputs are %v, and the cloud holds %v", outputs, w.cloud.Things())
		}
		if creator.Load() == release.Version("1.0.0") {
			return nil
		}
		switch failures.Add(1) {
		case 2:
			panic(outputs["phrase"])
		case 3:
			runtime.Goexit()
		}
		return errors.New("cannot sign in with " + outputs["phrase"])
	}
	r, err := bisect.Bisect(t.Context(), spec)
	w.must(err)
	if b, _ := r.Regression(); b.After != "1.1.0" || r.Failure.Kind != scenario.Exec || r.Repeat != nil {
		t.Fatalf("got %+v", r)
	}
	shown := fmt.Sprintf("%+v", r.Trials)
	contains(t, shown, "cannot sign in with (sensitive)", "panic: (sensitive)", "t.FailNow")
	if strings.Contains(shown, secret) {
		t.Errorf("the secret shows in %s", shown)
	}
	w.holds()

	spec.Resume = true
	if _, err := bisect.Bisect(t.Context(), spec); err == nil || !strings.Contains(err.Error(), "leave out Resume") {
		t.Errorf("resuming gives %v", err)
	}
}
