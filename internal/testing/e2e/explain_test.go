package e2e_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
	"github.com/tfbisect/tfbisect/release"
)

func TestAlwaysBadPointsOnlyToWhatTheFailureItselfShows(t *testing.T) {
	for name, c := range map[string]struct {
		fault fault
		want  bisect.Culprit
	}{
		"a crash":              {fault{Panic: true}, bisect.TheProvider},
		"an answer of the API": {fault{Error: "creating thing: StatusCode: 400, api error Invalid"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 2, files{"main.tf": requires + thing})
			w.breaks(testcloud.OpPlan, "1.0.0", c.fault)
			if f := w.json(3, "bisect").Failure; f.PointsTo != c.want || f.Since != "1.0.0" {
				t.Errorf("points to %q since %s", f.PointsTo, f.Since)
			}
		})
	}
}

func TestReplacementIsTracedToADataSourceThatReadsOtherwise(t *testing.T) {
	w := newWorld(t, 2, files{"main.tf": requires + "data \"acme_thing\" \"d\" { name = \"d\" }\nresource \"terraform_data\" \"r\" { triggers_replace = data.acme_thing.d.value }\n"})
	w.cloud.Put("d", "v")
	w.breaks(testcloud.OpReadData, "1.1.0", fault{Drift: "V"})
	w.run("bisect", "--upgrade-from", "1.0.0").exits(0).
		says("1.1.0 broke it", "data.acme_thing.d gives the value, as value (main.tf:6)", "gives this resource another value").hides("takes over state")
}

func TestAdviceWhereTheSearchFallsShort(t *testing.T) {
	w := newWorld(t, 3, files{"main.tf": requires + thing})
	w.cloud.OnCall(func(c call) fault {
		return map[bool]fault{true: {Error: map[release.Version]string{"1.1.0": "Old words", "1.2.0": "Quite new words"}[c.Version]}}[c.Op == testcloud.OpPlan]
	})
	w.run("bisect").exits(3).says("pass --fail-on error")
	w.write(files{"output.tf": "output \"o\" { value = list(1) }\n"})
	w.run("bisect", "--bad", "1.0.0").exits(3).says("--search-core")
}

func TestPermadiffThatAnotherApplySettles(t *testing.T) {
	w := newWorld(t, 2, files{"main.tf": requires + named})
	w.cloud.OnCall(func(c call) fault {
		updated := slices.ContainsFunc(w.cloud.Calls(), func(u call) bool { return u.Op == testcloud.OpUpdate && u.Name == c.Name })
		return fault{Drift: map[bool]string{true: "V"}[from(c, testcloud.OpRead, "1.1.0") && !updated]}
	})
	r := w.finds("1.0.0", "1.1.0", "bisect", byTrial)
	if contains(t, strings.Join(r.Failure.Explanation, " "), "Another apply settles it"); len(r.ExtraTrials) != 1 || len(r.Trials) != 6 {
		t.Errorf("%d trials and %d extra", len(r.Trials), len(r.ExtraTrials))
	}
}

func TestExplainFollowsTheCauseAcrossModulesAndLocals(t *testing.T) {
	w := newWorld(t, 1, files{
		"main.tf": requires + `variable "size" { default = "small" }
resource "acme_thing" "cluster" {
  name  = "cluster"
  value = var.size
}
data "acme_thing" "vault" {
  name       = "vault"
  depends_on = [acme_thing.cluster]
}
locals { vault = data.acme_thing.vault.value }
module "app" {
  source = "./app"
  prefix = local.vault
}
`,
		"app/main.tf":  requires + "variable \"prefix\" {}\nresource \"acme_thing\" \"cert\" {\n  name = \"${var.prefix}-cert\"\n}\n",
		"tfbisect.hcl": "step \"apply\" {}\nstep \"plan\" {\n  variables = { size = \"large\" }\n}\n",
	})
	w.cloud.Put("vault", "v7")
	chain := func(r *bisect.Result) (links []string) {
		for _, c := range r.Changes {
			for _, l := range c.Evidence.Cause {
				links = append(links, strings.TrimSuffix(fmt.Sprint(strings.Fields(l.Address)[0], " ", l.Source), " <nil>"))
			}
		}
		return links
	}
	want := []string{
		"module.app.acme_thing.cert app/main.tf:8", "module.app.var.prefix main.tf:18", "local.vault main.tf:15",
		"data.acme_thing.vault main.tf:13", "acme_thing.cluster main.tf:9", "var.size",
	}
	if got := chain(w.json(0, "explain")); !slices.Equal(got, want) {
		t.Errorf("chain: %q", got)
	}
	w.holds("vault")

	own := exec.Command("sh", "-c", `"$0" init -plugin-dir "$1" && "$0" apply -auto-approve && "$0" plan -var size=large -out p && "$0" show -json p >plan.json`,
		testreleases.Core(t, release.Terraform, core), w.sources.Mirror)
	own.Dir, own.Env = w.dir, append(w.env, "CHECKPOINT_DISABLE=1")
	w.must(own.Run())
	plan := filepath.Join(w.dir, "plan.json")
	if got := chain(w.json(0, "explain", "--plan", plan)); !slices.Equal(got, want) {
		t.Errorf("chain from the plan: %q", got)
	}
	w.dir = t.TempDir()
	w.run("explain", "--plan", plan).exits(0).says("name: \"v7-cert\" → "+finding.Unknown, "data.acme_thing.vault", "acme_thing.cluster is updated", "no files and lines")
}
