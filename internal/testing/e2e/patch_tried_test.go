package e2e_test

import (
	"path/filepath"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
)

func TestASharedFileIsPatchedOnlyIfEachRootHasTriedThat(t *testing.T) {
	w := newWorld(t, 3, nil)
	const call = "module \"m\" {\n  source = \"../common\"\n}\n"
	roots := []string{"app", "other"}
	w.commits(
		commit{Tag: "start", Dirs: roots, Lock: acmeAt("1.1.0"), Write: files{"app/main.tf": call, "other/main.tf": call, "common/main.tf": requiring("1.1.0") + thing}},
		commit{Dirs: roots, Lock: acmeAt("1.2.0"), Replace: map[string][2]string{"common/main.tf": {"1.1.0", "1.2.0"}}},
	)
	w.breaks(testcloud.OpPlan, "1.2.0", fault{Error: "Cannot be planned"})
	top := w.dir
	w.dir = filepath.Join(top, "app")
	w.run("check", "--plan-only", "--since", "start", "--report", filepath.Join(t.TempDir(), "fix.patch")).exits(2).
		says("There is no patch", "../other", "../common/main.tf:3")
	w.dir = top
	contains(t, w.patched(2, "check", "--recursive", "--plan-only", "--since", "start"), "b/common/main.tf", `+  constraints = "1.1.0"`)
	w.dir = filepath.Join(top, "other")
	w.initialises("1.1.0")
}

func TestThePatchHeedsTheModulesOfTests(t *testing.T) {
	w := upgraded(t, "2.0.0")
	w.commits(commit{Write: files{
		"tests/main.tftest.hcl": "run \"setup\" {\n  module {\n    source = \"./tests/setup\"\n  }\n}\n", "tests/setup/main.tf": requiring(">= 1.2"),
	}})
	contains(t, w.patched(0, "bisect", "--plan-only"), "b/tests/setup/main.tf")
	w.initialises("1.1.0")
}
