//go:build slow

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
)

func TestSlowExtraArgumentsKeepTheirOrderAndTheCommandIsPlan(t *testing.T) {
	withEachTerragrunt(t, func(w *world, repo testhistory.Repository) {
		extra := func(name, variable, value string) string {
			return fmt.Sprintf("  extra_arguments %q {\n    commands  = [\"plan\"]\n    arguments = [\"-var=%s=%s\"]\n  }\n", name, variable, value)
		}
		w.must(repo.Replay(commit{Write: files{
			"live/root.hcl":    rootFile(states(w.T, map[string]string{"/app": state("x", "plan")})) + "terraform {\n" + extra("z", "name", "root") + extra("y", "value", "root") + "}\n",
			"live/account.hcl": "terraform {\n" + extra("c", "name", "account") + extra("b", "name", "x") + extra("a", "value", "${get_terraform_command()}") + "}\n",
			"live/app/main.tf": unitModule,
			// This block takes the place of the root's, and so loses to the account's.
			"live/app/terragrunt.hcl": includesRoot + "include \"account\" {\n  path = \"../account.hcl\"\n}\nterraform {\n" + extra("y", "value", "unit") + "}\n",
		}}))
		w.cloud.Put("x", "plan")
		w.works()
	})
}

func TestSlowSigningInWaitsForApprovalAndReachesTrialsAsASecret(t *testing.T) {
	withEachTerragrunt(t, func(w *world, repo testhistory.Repository) {
		script := filepath.Join(w.TempDir(), "sign-in")
		const text = "#!/bin/sh\nbasename \"$(pwd)\" >> \"$0.calls\"\n" + `echo '{"envs": {"TF_VAR_value": "made-up-7305", "WHO": "x"}}'`
		w.must(os.WriteFile(script, []byte(text), 0o755))
		w.env = append(w.env, "TG_AUTH_PROVIDER_CMD="+script, "TERRAGRUNT_AUTH_PROVIDER_CMD="+script, "TF_VAR_value=ambient")
		w.must(repo.Replay(commit{Write: files{
			"live/app/main.tf": requires + unitModule, "live/app/terragrunt.hcl": `inputs = { name = get_env("WHO"), value = "input" }`,
		}}))
		if w.run("!", "run").exits(1).says("TG_AUTH_PROVIDER_CMD", "--auto-approve"); exists(script + ".calls") {
			w.Error("the command ran without approval")
		}
		w.cloud.OnCall(func(c call) fault {
			if c.Op == testcloud.OpPlan && c.Value == "made-up-7305" {
				return fault{Error: "Cannot plan " + c.Value}
			}
			return fault{}
		})
		w.run("run", "--plan-only").says("Cannot plan").hides("made-up-7305")
		if calls, _ := os.ReadFile(script + ".calls"); string(calls) != "app\n" {
			w.Errorf("the command ran in %q", calls)
		}
	})
}

func TestSlowARecursiveCheckLeavesOutWhatTerragruntExcludes(t *testing.T) {
	withEachTerragrunt(t, func(w *world, repo testhistory.Repository) {
		exclusion, base := "exclude {\n  if = true\n  no_run = true\n  actions = [\"all_except_output\"]\n  exclude_dependencies = true\n}\n", ""
		if strings.HasSuffix(w.Name(), "0.67") {
			exclusion, base = "skip = true\n", "skip = true\n"
		}
		w.must(repo.Replay(commit{Dirs: []string{"live/app"}, Lock: acmeAt("1.3.0"), Write: files{
			"live/root.hcl": rootFile(states(w.T, map[string]string{"/app": state("x", "v")})), "live/app/main.tf": thing, "live/app/terragrunt.hcl": includesRoot,
			"live/base/terragrunt.hcl":    base + "terraform {\n  source = \"../gone\"\n}\n",
			"live/retired/terragrunt.hcl": exclusion + "dependency \"base\" {\n  config_path = \"../base\"\n}\ninputs = { a = dependency.base.outputs.a }\n",
		}}))
		w.dir = repo.Dir
		w.cloud.Put("x", "v")
		var statuses []bisect.Status
		for _, r := range w.check(0, "--recursive") {
			statuses = append(statuses, r.Check.Status)
		}
		if got := fmt.Sprint(statuses); got != "[clean excluded excluded]" {
			w.Errorf("the statuses are %s", got)
		}
	})
}
