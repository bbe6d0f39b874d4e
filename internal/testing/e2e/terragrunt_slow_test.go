//go:build slow

package e2e_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/internal/testing/testhistory"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
)

// withEachTerragrunt runs a test in a repository whose module folder is the unit live/app.
func withEachTerragrunt(t *testing.T, test func(w *world, repo testhistory.Repository)) {
	t.Parallel()
	for _, version := range []string{"0.67", "1.0"} {
		t.Run(version, func(t *testing.T) {
			w, bin := newWorld(t, 4, nil), t.TempDir()
			w.must(os.Symlink(testreleases.Tool(t, "terragrunt-"+version), filepath.Join(bin, "terragrunt")))
			w.env = append(w.env, "PATH="+bin+string(filepath.ListSeparator)+os.Getenv("PATH"))
			repo := testhistory.Repository{Dir: w.dir}
			w.dir = filepath.Join(repo.Dir, "live", "app")
			test(w, repo)
		})
	}
}

const (
	includesRoot = "include \"root\" {\n  path = find_in_parent_folders(\"root.hcl\")\n}\n"
	// unitModule has no required_providers, which the root file generates.
	unitModule = "variable \"name\" {}\nvariable \"value\" {}\nresource \"acme_thing\" \"x\" {\n  name  = var.name\n  value = var.value\n}\n"
)

// rootFile keeps each unit's state under its path at the URL.
func rootFile(url string) string {
	return fmt.Sprintf(`remote_state {
  backend  = "http"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { address = "%s/${path_relative_to_include()}" }
}
generate "versions" {
  path      = "versions.tf"
  if_exists = "overwrite"
  contents  = <<EOF
%sEOF
}
`, url, requires)
}

func TestSlowAUnitIsSearchedWithItsInputsAndItsDependenciesOutputs(t *testing.T) {
	withEachTerragrunt(t, func(w *world, repo testhistory.Repository) {
		url := states(w.T, map[string]string{"/app": state("x", "v"), "/naming": outputState("name", "x")})
		hooked := filepath.Join(w.TempDir(), "hooked")
		hook := fmt.Sprintf("  after_hook \"mark\" {\n    commands = [\"terragrunt-read-config\", \"init\", \"output\", \"plan\"]\n    execute  = [\"touch\", %q]\n  }\n", hooked)
		w.must(repo.Replay(commit{Dirs: []string{"live/app"}, Lock: acmeAt("1.0.0"), Write: files{
			"live/root.hcl": rootFile(url), "live/app.tfvars": "value = \"v\"\n",
			"modules/app/main.tf": "module \"inner\" {\n  source = \"../common\"\n}\n" + unitModule, "modules/common/main.tf": "", "modules/naming/main.tf": "",
			"live/base/terragrunt.hcl": includesRoot + "terraform {\n  source = \"../../modules//naming\"\n}\n",
			"live/naming/terragrunt.hcl": includesRoot + "terraform {\n  source = \"../../modules//naming\"\n" + hook + "}\n" +
				"dependency \"base\" {\n  config_path = \"../base\"\n}\ninputs = { a = dependency.base.outputs.a }\n",
			"live/app/terragrunt.hcl": includesRoot + `terraform {
  source = "${get_repo_root()}/modules//app"
  extra_arguments "vars" {
    commands           = ["plan"]
    required_var_files = [find_in_parent_folders("app.tfvars")]
  }
` + hook + `}
dependency "naming" {
  config_path = "../naming"
}
dependency "base" {
  config_path  = "${get_terragrunt_dir()}/../base"
  mock_outputs = { suffix = "" }
}
inputs = { name = "${dependency.naming.outputs.name}${dependency.base.outputs.suffix}", undeclared = [1] }
`}}, commit{Dirs: []string{"live/app"}, Lock: acmeAt("1.3.0")}))
		w.cloud.Put("x", "v")
		w.breaks(testcloud.OpRead, "1.2.0", fault{Drift: "V"})

		w.run("!", "bisect").exits(1).says("the state of its dependencies", `after_hook "mark"`, "--auto-approve")
		w.run("bisect").exits(0).says("example/acme 1.2.0 broke it", `dependency "base" has no outputs yet`, `after_hook "mark" is never run`)
		w.finds("1.1.0", "1.2.0", "reduce", "--provider", "example/acme", "--out", filepath.Join(w.TempDir(), "out"))
		if w.onlyRead(); exists(hooked) {
			w.Error("a hook was run")
		}
	})
}

func TestSlowARemoteStateAddsToTheModulesOwnBackendBlock(t *testing.T) {
	withEachTerragrunt(t, func(w *world, repo testhistory.Repository) {
		url := states(w.T, map[string]string{"/app": state("x", "v")})
		w.must(repo.Replay(commit{Dirs: []string{"live/app"}, Lock: acmeAt("1.0.0"), Write: files{
			"modules/app/main.tf": requires + unitModule + httpBackend(url+"/app"),
			"live/app/terragrunt.hcl": "terraform {\n  source = \"../../modules//app\"\n}\ninputs = { name = \"x\", value = \"v\" }\n" +
				"remote_state {\n  backend = \"http\"\n  config = { retry_max = 1 }\n}\n",
		}}))
		w.cloud.Put("x", "v")
		w.works()
		if w.count(testcloud.OpRead) == 0 {
			w.Error("the state's object was not read")
		}
	})
}

func TestSlowAUnitsSourceIsAnAxis(t *testing.T) {
	withEachTerragrunt(t, func(w *world, repo testhistory.Repository) {
		renamed := strings.Replace(unitModule, "= var.value", `= upper(var.value)`, 1)
		w.gitModule("app", unitModule, unitModule, renamed, renamed)
		w.must(repo.Replay(commit{Tag: "start", Dirs: []string{"live/app"}, Lock: acmeAt("1.0.0"), Write: files{
			"live/root.hcl": rootFile(states(w.T, map[string]string{"/app": state("x", "v")})),
			"live/app/terragrunt.hcl": includesRoot + "locals {\n  ref = \"v1.0.0\"\n}\ninputs = { name = \"x\", value = \"v\" }\n" +
				"terraform {\n  source = \"git::" + testhistory.ModuleHost + "app.git//modules/thing?ref=${local.ref}\"\n}\n",
		}}, commit{Dirs: []string{"live/app"}, Lock: acmeAt("1.3.0"), Replace: map[string][2]string{"live/app/terragrunt.hcl": {"v1.0.0", "v1.3.0"}}}))
		w.cloud.Put("x", "v")
		if r := w.finds("v1.1.0", "v1.2.0", "bisect"); r.Subject != "terragrunt.source" {
			w.Errorf("blamed %s", r.Subject)
		}
		w.finds("v1.1.0", "v1.2.0", "bisect", "--module", "terragrunt.source", "--good", "1.0.0")
		contains(w.T, w.patched(2, "check", "--since", "start"), "b/live/app/terragrunt.hcl", `+  ref = "v1.1.0"`)
		w.works()
	})
}

func TestSlowRunCmdWaitsForApprovalAndACheckFindsTheUnits(t *testing.T) {
	withEachTerragrunt(t, func(w *world, repo testhistory.Repository) {
		ran := filepath.Join(w.TempDir(), "ran")
		w.must(repo.Replay(commit{Dirs: []string{"live/app"}, Lock: acmeAt("1.0.0"), Write: files{
			"live/terragrunt.hcl": rootFile(states(w.T, map[string]string{"/app": state("x", "v")})), "modules/app/main.tf": unitModule,
			"live/app/terragrunt.hcl": "include {\n  path = find_in_parent_folders()\n}\nterraform {\n  source = \"../../modules/app\"\n}\n" +
				fmt.Sprintf(`inputs = { name = "x", value = "v${run_cmd("touch", %q)}" }`, ran),
		}}))
		w.dir = repo.Dir
		w.cloud.Put("x", "v")
		w.breaks(testcloud.OpRead, "1.2.0", fault{Drift: "V"})
		if w.run("check", "--recursive", "--dry-run").exits(0).says(`run_cmd("touch"`); exists(ran) {
			w.Error("a dry run ran the command")
		}
		results := w.check(2, "--recursive")
		if len(results) != 1 || results[0].Boundaries[0].After != "1.2.0" || !exists(ran) {
			w.Errorf("got %+v", results)
		}
	})
}

func TestSlowAMissingBucketIsNotCreated(t *testing.T) {
	withEachTerragrunt(t, func(w *world, repo testhistory.Repository) {
		s3 := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodGet && r.Method != http.MethodHead {
				w.Errorf("%s %s", r.Method, r.URL)
			}
			http.Error(rw, "<Error><Code>NoSuchBucket</Code></Error>", http.StatusNotFound)
		}))
		w.Cleanup(s3.Close)
		w.env = append(w.env, "AWS_ACCESS_KEY_ID=made-up", "AWS_SECRET_ACCESS_KEY=made-up-too", "AWS_EC2_METADATA_DISABLED=true", "AWS_ENDPOINT_URL="+s3.URL)
		w.must(repo.Replay(commit{Write: files{
			"live/root.hcl": fmt.Sprintf(`remote_state {
  backend = "s3"
  config = {
    bucket = "states", key = path_relative_to_include(), region = "us-east-1", endpoint = %q, force_path_style = true
    skip_credentials_validation = true, skip_requesting_account_id = true, skip_metadata_api_check = true, skip_bucket_versioning = true
  }
}
`, s3.URL),
			"live/base/terragrunt.hcl": includesRoot, "live/base/main.tf": "",
			"live/app/terragrunt.hcl": includesRoot + "dependency \"base\" {\n  config_path = \"../base\"\n}\n", "live/app/main.tf": requires + thing,
		}}))
		w.run("run").exits(1).says(`dependency "base"`, "bucket").hides("skip_bucket_versioning")
	})
}

func TestSlowACommandInAFileOfAnyNameWaitsForApprovalAndAQuietOneIsSecret(t *testing.T) {
	withEachTerragrunt(t, func(w *world, repo testhistory.Repository) {
		ran := filepath.Join(w.TempDir(), "ran")
		touches := fmt.Sprintf("locals {\n  a = run_cmd(\"touch\", %q)\n}\n", ran)
		w.must(repo.Replay(commit{Write: files{
			"live/test.hcl": touches, "live/settings": touches, "live/other/terragrunt.hcl": touches, "live/token": "made-up-token-9\n", "live/app/main.tf": requires + unitModule,
			"live/app/terragrunt.hcl": `locals {
  all = [read_terragrunt_config("../test.hcl"), read_terragrunt_config("../settings"), read_terragrunt_config("../other/terragrunt.hcl")]
}
inputs = { name = "x", value = run_cmd("--terragrunt-quiet", "cat", "../token") }
`}}))
		if w.run("run", "--dry-run").exits(0).says("../test.hcl:2", "../settings:2", "../other/terragrunt.hcl:2"); exists(ran) {
			w.Error("a dry run ran a command")
		}
		w.cloud.OnCall(func(c call) fault {
			if c.Op == testcloud.OpPlan {
				return fault{Error: "Cannot plan " + c.Value}
			}
			return fault{}
		})
		w.run("bisect", "--plan-only").says("Cannot plan").hides("made-up-token-9")
	})
}

func TestSlowOutputsReachLocalsAndTheBackendOfADependency(t *testing.T) {
	withEachTerragrunt(t, func(w *world, repo testhistory.Repository) {
		url := states(w.T, map[string]string{"/app": state("x", "${v}"), "/base": outputState("key", "named"), "/named": outputState("name", "x")})
		w.must(repo.Replay(commit{Write: files{
			"live/root.hcl": rootFile(url), "live/base/terragrunt.hcl": includesRoot, "live/base/main.tf": "", "live/naming/main.tf": "",
			"live/naming/terragrunt.hcl": `dependency "base" { config_path = "../base" }
generate "backend" {
  path      = "backend.tf"
  if_exists = "overwrite"
  contents  = "terraform {\n  backend \"http\" { address = \"` + url + `/${dependency.base.outputs.key}\" }\n}\n"
}
`,
			"live/app/deps.hcl": "dependency \"naming\" {\n  config_path  = \"../naming\"\n  mock_outputs = { name = \"mock\" }\n}\n",
			"live/app/main.tf":  strings.NewReplacer(`"value" {}`, `"value" { type = map(string) }`, "var.value", "var.value.text").Replace(unitModule),
			"live/app/terragrunt.hcl": includesRoot + `locals {
  deps = read_terragrunt_config("deps.hcl")
  name = local.deps.dependency.naming.outputs.name
}
inputs = { name = local.name, value = { text = "$${v}" } }
`}}))
		w.cloud.Put("x", "${v}")
		w.works()
	})
}

func TestSlowAVersionThatTrialsCannotMoveIsNotCleared(t *testing.T) {
	withEachTerragrunt(t, func(w *world, repo testhistory.Repository) {
		url := states(w.T, map[string]string{"/app": state("x", "v")})
		w.must(repo.Replay(commit{Tag: "start", Write: files{
			"live/root.hcl": strings.Replace(rootFile(url), requires, requiring("1.0.0"), 1), "live/app/terragrunt.hcl": includesRoot, "live/app/main.tf": thing,
		}}, commit{Replace: map[string][2]string{"live/root.hcl": {`"1.0.0"`, `"1.3.0"`}}}))
		w.cloud.Put("x", "v")
		w.check(0, "--since", "start")
		w.breaks(testcloud.OpRead, "1.2.0", fault{Drift: "V"})
		w.run("check", "--since", "start").exits(3).says("version in Terragrunt's files has changed")
	})
}
