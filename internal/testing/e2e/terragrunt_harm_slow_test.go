//go:build slow

package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/internal/testing/testhistory"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
)

// In these tests it is world.run that checks that nothing of the user's is written.

func TestSlowAUnitsPathsLeadIntoTheTrialsCopy(t *testing.T) {
	withEachTerragrunt(t, func(w *world, repo testhistory.Repository) {
		archive := testreleases.Offer(w.T, releases{"archive": {"2.4.1"}})
		w.must(os.CopyFS(w.sources.Mirror, os.DirFS(archive.Mirror)))
		w.must(os.MkdirAll(repo.Dir, 0o755))
		top, err := filepath.EvalSymlinks(repo.Dir)
		w.must(err)
		// The state is from the user's own apply, which gave the object the real path of a file.
		value := top + "/shared/policy.txt"
		w.must(repo.Replay(commit{Dirs: []string{"live/app"}, Lock: acmeAt("1.0.0"), Write: files{
			"live/root.hcl": rootFile(states(w.T, map[string]string{"/app": state("x", value)})), "shared/policy.txt": "x", "live/app/app.zip": "deployed",
			"modules/app/main.tf": `variable "policy" {}
variable "outputs" { type = map(string) }
variable "argument" {}
variable "variable" {}
resource "acme_thing" "x" {
  name  = file(var.policy)
  value = var.policy
}
data "archive_file" "all" {
  for_each    = merge(var.outputs, { argument = var.argument, variable = "${var.variable}/v.zip", generated = local.generated })
  type        = "zip"
  output_path = each.value
  source_file = var.policy
}
`,
			"live/app/terragrunt.hcl": includesRoot + `terraform {
  source = "../../modules/app"
  extra_arguments "paths" {
    commands  = ["plan"]
    arguments = ["-var", "argument=${get_repo_root()}/dist/a.zip"]
    env_vars  = { TF_VAR_variable = dirname(find_in_parent_folders("root.hcl")) }
  }
}
generate "paths" {
  path      = "paths.tf"
  if_exists = "overwrite"
  contents  = "locals {\n  generated = \"${get_terragrunt_dir()}/g.zip\"\n}\n"
}
inputs = { policy = "${get_repo_root()}/shared/policy.txt", outputs = { own = "${get_terragrunt_dir()}/app.zip" } }
`}}))
		w.cloud.Put("x", value)
		w.works()
		w.env = append(w.env, "TF_CLI_ARGS_plan=-refresh=false")
		w.run("run", "--format", "json").exits(0).hides("policy.txt", "copy_path")
		w.breaks(testcloud.OpPlan, "1.2.0", fault{Error: "Cannot plan"})
		w.finds("1.1.0", "1.2.0", "reduce", "--provider", "example/acme", "--out", filepath.Join(w.TempDir(), "out"))
	})
}

func TestSlowGitInRunCmdAnswersAsForTheUserAndWritesInTheCopy(t *testing.T) {
	withEachTerragrunt(t, func(w *world, repo testhistory.Repository) {
		git := func(in testhistory.Repository, args ...string) {
			_, err := in.Git(args...)
			w.must(err)
		}
		inner := testhistory.Repository{Dir: filepath.Join(w.base, "inner")}
		w.must(inner.Replay(commit{Tag: "inner", Write: files{"a": ""}}))
		const script = `git tag made$$; git config made.up yes; git branch made$$; git -C ../../sub tag made$$ HEAD^{tree}; ` +
			`echo $(git describe --tags --dirty --exclude=made*)-$(git -C ../../sub describe --tags --dirty --exclude=made*)`
		w.must(repo.Replay(commit{Write: files{
			"live/root.hcl": rootFile(states(w.T, map[string]string{"/app": state("x", "outer-inner")})), "live/app/main.tf": unitModule,
			"live/app/terragrunt.hcl": includesRoot + fmt.Sprintf(`inputs = { name = "x", value = run_cmd("sh", "-c", %q) }`, script),
		}}))
		git(repo, "-c", "protocol.file.allow=always", "submodule", "add", inner.Dir, "sub")
		git(repo, "commit", "-m", "Add a submodule")
		git(repo, "tag", "outer")
		w.cloud.Put("x", "outer-inner")
		w.works()

		linked := testhistory.Repository{Dir: filepath.Join(w.base, "linked")}
		git(repo, "worktree", "add", linked.Dir)
		git(linked, "-c", "protocol.file.allow=always", "submodule", "update", "--init")
		w.dir, w.env = filepath.Join(linked.Dir, "live", "app"), append(w.env, "GIT_DIR="+filepath.Join(repo.Dir, ".git"))
		w.works()
	})
}

func TestSlowAFileOutsideTheRepositoryIsDisarmedOrRefused(t *testing.T) {
	withEachTerragrunt(t, func(w *world, repo testhistory.Repository) {
		marks := w.TempDir()
		ran, hooked := filepath.Join(marks, "ran"), filepath.Join(marks, "hooked")
		w.write(files{
			"../../../../company/name.txt": "x",
			"../../../../company/all.hcl": fmt.Sprintf(`terraform {
  after_hook "mark" {
    commands = ["terragrunt-read-config"]
    execute  = ["touch", %q]
  }
}
inputs = { name = file("${get_parent_terragrunt_dir()}/name.txt"), value = "v${run_cmd("touch", %q)}" }
`, hooked, ran),
			"../../../../linked/more.hcl": fmt.Sprintf("locals {\n  a = run_cmd(\"touch\", %q)\n}\n", ran),
			"../../../../other/more.hcl":  fmt.Sprintf("locals {\n  a = run_cmd(\"touch\", %q)\n}\n", hooked),
			"../linked":                   "-> ../../../linked",
		})
		w.env = append(w.env, "BASE="+w.base)
		includes := includesRoot + "include \"company\" {\n  path = \"${get_env(\"BASE\")}/company/all.hcl\"\n}\n"
		w.must(repo.Replay(commit{Write: files{
			"live/root.hcl": rootFile(states(w.T, map[string]string{"/app": state("x", "v")})), "live/app/main.tf": unitModule,
			"live/app/terragrunt.hcl": includes + "locals {\n  a = read_terragrunt_config(\"../linked/more.hcl\")\n  b = read_terragrunt_config(\"/no/such.hcl\", {})\n}\n",
		}}))
		w.cloud.Put("x", "v")
		if w.run("run", "--dry-run").exits(0).says("company/all.hcl:7", "linked/more.hcl:2", `after_hook "mark"`); exists(ran) {
			w.Error("a dry run ran a command")
		}
		if w.works(); !exists(ran) {
			w.Error("the approved command did not run")
		}
		w.write(files{"terragrunt.hcl": includes + "locals {\n  a = read_terragrunt_config(join(\"/\", [get_env(\"BASE\"), \"other/more.hcl\"]), {})\n}\n"})
		if w.run("run").exits(1).says("other/more.hcl is outside the repository"); exists(hooked) {
			w.Error("a hook or a command that was not shown has run")
		}
	})
}

func TestSlowWhatSopsDecryptsIsSecret(t *testing.T) {
	withEachTerragrunt(t, func(w *world, repo testhistory.Repository) {
		encrypted, err := os.ReadFile("testdata/sops/secrets.yaml")
		w.must(err)
		key, err := filepath.Abs("testdata/sops/age-key.txt")
		w.must(err)
		w.env = append(w.env, "SOPS_AGE_KEY_FILE="+key)
		w.must(repo.Replay(commit{Write: files{
			"live/secrets.yaml": string(encrypted), "live/app/main.tf": requires + unitModule, "live/app/terragrunt.hcl": includesRoot,
			"live/root.hcl": "locals {\n  all = yamldecode(sops_decrypt_file(\"../secrets.yaml\"))\n}\n" +
				`inputs = { name = "x", value = "${local.all.region_unencrypted} ${local.all.db.value}" }`,
		}}))
		w.cloud.OnCall(func(c call) fault {
			if c.Op == testcloud.OpPlan {
				return fault{Error: "Cannot plan " + c.Value}
			}
			return fault{}
		})
		w.run("bisect", "--plan-only").says("Cannot plan plain-region").hides("made-up-sops-7731")
	})
}

func TestSlowCleanupRemovesTheCopyOfAUnitOnceItsRunIsKilled(t *testing.T) {
	withEachTerragrunt(t, func(w *world, repo testhistory.Repository) {
		where := filepath.Join(w.TempDir(), "where")
		w.must(repo.Replay(commit{Write: files{
			"live/app/main.tf":        requires + thing,
			"live/app/terragrunt.hcl": fmt.Sprintf(`inputs = { a = run_cmd("sh", "-c", "pwd > $0.new; mv $0.new $0; sleep 600", %q) }`, where),
		}}))
		running := w.start("run")
		w.until("the unit is being rendered", func() bool { return exists(where) })
		text, err := os.ReadFile(where)
		w.must(err)
		copied := strings.TrimSpace(string(text))
		if w.run("cleanup").exits(0); !exists(copied) {
			w.Error("the copy of a run that is still going was removed")
		}
		running.signal(os.Kill)
		running.wait()
		if w.run("cleanup").exits(0); exists(copied) {
			w.Errorf("%s is still there", copied)
		}
		w.holds()
	})
}
