package e2e_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
)

// stored is a module that cannot be planned from acme 1.2.0 on, with a state of one schema version. Acme knows only 0.
func stored(t *testing.T, schemaVersion string) *world {
	present := strings.Replace(state("x", "v"), `"schema_version":0`, `"schema_version":`+schemaVersion, 1)
	w := newWorld(t, 3, files{"main.tf": requires + thing, lockFile: lock("example/acme", "1.2.0"), "terraform.tfstate": present, "../old.tfstate": state("x", "old")})
	w.breaks(testcloud.OpPlan, "1.2.0", fault{Error: "Cannot be planned"})
	return w
}

func (w *world) advises(args ...string) *bisect.Result {
	w.Helper()
	return w.finds("1.1.0", "1.2.0", append([]string{"bisect", "--provider", "example/acme", "--report", filepath.Join(w.TempDir(), "fix.patch")}, args...)...)
}

func TestAReleaseThatCannotReadThePresentStateIsNotPinned(t *testing.T) {
	w := stored(t, "7")
	for _, start := range [][]string{{"--plan-only"}, {"--state", filepath.Join(w.dir, "../old.tfstate")}} {
		r := w.advises(start...)
		contains(t, r.Advice[0].Text, "Do not move to 1.1.0", "present state (terraform.tfstate)", "newer provider version")
		for _, advice := range r.Advice {
			if advice.HCL+advice.Renovate+advice.Dependabot != "" {
				t.Errorf("%v: %+v", start, advice)
			}
		}
		if len(r.Patch.Files) > 0 {
			t.Errorf("%v: the patch is %+v", start, r.Patch)
		}
	}
}

func TestAnUpgradePathDoesNotStartWithAReleaseThatCannotReadThePresentState(t *testing.T) {
	w := stored(t, "7")
	out := w.run("upgrade-path", "--from", "1.0.0", "--to", "1.1.0", "--state", filepath.Join(w.dir, "../old.tfstate"), "--format", "json")
	r := decode[*bisect.Result](out)
	if r.Outcome != bisect.Inconclusive || r.NextHop != "" || len(r.UpgradePath) > 0 {
		t.Errorf("%s, by %v", r.Outcome, r.UpgradePath)
	}
	contains(t, r.Advice[0].Text, "Do not move to 1.1.0")
}

func TestAReleaseThatReadsThePresentStateIsPinned(t *testing.T) {
	w := stored(t, "0")
	r := w.advises("--plan-only")
	if strings.Contains(r.Advice[0].Text, "state") || !strings.Contains(r.Advice[0].HCL, "1.1.0") || len(r.Patch.Files) == 0 {
		t.Errorf("advice %+v, patch %+v", r.Advice, r.Patch)
	}
	if n := w.count(testcloud.OpRead); n > 0 {
		t.Errorf("the user's objects were read %d times", n)
	}
}
