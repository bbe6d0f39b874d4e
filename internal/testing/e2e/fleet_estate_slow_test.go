//go:build slow

package e2e_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
)

func TestSlowFleetSearchesOnceAndTriesEachPatch(t *testing.T) {
	root := files{}
	for _, dir := range []string{"a/", "b/"} {
		root[dir+"main.tf"], root[dir+".terraform.lock.hcl"] = requires+thing, lock("example/acme", "1.0.0")
	}
	p := newPool(newWorld(t, 8, root))
	p.breaks(testcloud.OpPlan, "1.3.0", fault{Error: "Cannot be planned"})
	worker := p.worker("")
	p.client.sources = p.sources
	ran := p.client.run(p.remote("check", "--recursive", "--plan-only", "--format", "json", "--report", filepath.Join(t.TempDir(), "fix.patch"))...)
	var trials []int
	for _, r := range decode[struct{ Results []*bisect.Result }](ran.exits(2)).Results {
		if r.Boundaries[0].After != "1.3.0" || len(r.Patch.Files) == 0 {
			t.Errorf("%s has %+v and %+v", r.Module, r.Boundaries, r.Patch)
		}
		trials = append(trials, r.TrialsRun)
	}
	// That is the two ends, the plain trial that a clean root would end with, the two sides of the guess, and the patch.
	if slices.Min(trials) != 6 {
		t.Errorf("the roots took %v trials", trials)
	}
	worker.isClean()
}
