//go:build slow

package e2e_test

import (
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/internal/testing/testhistory"
)

func TestSlowAPatchOfAGeneratedConstraintIsTried(t *testing.T) {
	withEachTerragrunt(t, func(w *world, repo testhistory.Repository) {
		w.must(repo.Replay(commit{Dirs: []string{"live/app"}, Lock: acmeAt("1.2.0"), Write: files{
			"modules/app/main.tf":     unitModule,
			"live/root.hcl":           strings.Replace(rootFile(states(w.T, map[string]string{"/app": state("x", "v")})), requires, requiring("1.2.0"), 1),
			"live/app/terragrunt.hcl": includesRoot + "terraform {\n  source = \"../../modules//app\"\n}\ninputs = { name = \"x\", value = \"v\" }\n",
		}}))
		w.cloud.Put("x", "v")
		w.breaks(testcloud.OpPlan, "1.2.0", fault{Error: "Cannot be planned"})
		contains(w.T, w.patched(0, "bisect"), "b/live/root.hcl", `+  constraints = "1.1.0"`)
	})
}
