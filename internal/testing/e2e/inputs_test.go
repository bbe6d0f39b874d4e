package e2e_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
	"github.com/tfbisect/tfbisect/release"
)

// states is an http backend with a state under each of some paths, which nobody may write or lock.
func states(t *testing.T, byPath map[string]string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method != http.MethodGet:
			t.Errorf("the backend got %s %s", r.Method, r.URL)
		case byPath[r.URL.Path] == "":
			http.NotFound(w, r)
		default:
			io.WriteString(w, byPath[r.URL.Path])
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

const (
	partialBackend = "terraform {\n  backend \"http\" {}\n}\n"
	tofu           = "--core=opentofu"
)

// plain runs a core in the module, as its owner would.
func (w *world) plain(name release.Core, v release.Version, args ...string) {
	w.Helper()
	config := filepath.Join(w.TempDir(), "plain.tfrc")
	w.must(os.WriteFile(config, fmt.Appendf(nil, "provider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n", w.sources.Mirror), 0o644))
	cmd := exec.Command(testreleases.Core(w.T, name, v), args...)
	cmd.Dir, cmd.Env = w.dir, append(slices.Clone(w.env), "CHECKPOINT_DISABLE=1", "TF_CLI_CONFIG_FILE="+config)
	if out, err := cmd.CombinedOutput(); err != nil {
		w.Fatalf("%s: %v\n%s", args, err, out)
	}
}

// works checks that one trial of the module as it is shows nothing.
func (w *world) works(args ...string) *bisect.Result {
	w.Helper()
	r := w.json(0, append([]string{"run"}, args...)...)
	if r.Trials[0].Verdict != bisect.Good {
		w.Errorf("%v: %s", args, r.Trials[0].Reason)
	}
	return r
}

func TestOneCheckTakesEachEnvironmentOfAFreshClone(t *testing.T) {
	url := states(t, map[string]string{"/dev": state("dev", "v"), "/prod": state("prod", "v")})
	w := newWorld(t, 3, files{
		"main.tf": requires + partialBackend + named, ".terraform.lock.hcl": lock("example/acme", "1.0.0"),
		"envs/dev.tfvars": `name = "dev"`, "envs/dev.tfbackend": fmt.Sprintf("\ufeffaddress = \"%s/dev\"\r\n", url),
		"tfbisect.hcl": fmt.Sprintf(`environment "dev" {
  var_files      = ["envs/dev.tfvars"]
  backend_config = ["envs/dev.tfbackend"]
}
environment "prod" {
  variables      = { name = "prod" }
  backend_config = { address = "%s/prod", username = "ci", password = "made-up-secret" }
}`, url),
	})
	w.cloud.Put("dev", "v")
	w.cloud.Put("prod", "v")
	w.refuses(testcloud.OpRead, "Cannot be read", map[string]release.Version{"prod": "1.2.0"})
	history := "--history=" + filepath.Join(t.TempDir(), "history.json")
	results := w.check(2, history)
	if len(results) != 2 || results[0].Environment != "dev" || results[0].Check.Status != bisect.Clean || results[1].Boundaries[0].After != "1.2.0" {
		t.Fatalf("got %+v", results)
	}
	w.run("check", history).exits(0).says("(dev): clean", "(prod): known regression").hides("made-up-secret")
	w.run("bisect").exits(1).says("several environments (dev, prod)")
	w.run("check", "--environment", "prd").exits(1).says(`Did you mean "prod"`)
	if r := w.finds("1.1.0", "1.2.0", "bisect", "--environment", "prod"); !slices.Contains(r.Repeat, "prod") {
		t.Errorf("%q does not name the environment", r.Repeat)
	}
	w.onlyRead()
}

func TestArgumentsComeFromTheEnvironmentAndInTheCoresSpelling(t *testing.T) {
	url := states(t, map[string]string{"/prod": state("prod", "v")})
	w := newWorld(t, 1, files{"main.tf": requires + partialBackend + named, "vars/prod.tfvars": `name = "prod"`})
	w.cloud.Put("prod", "v")
	w.run("run").exits(1).says("var.name", "vars/prod.tfvars")
	w.works("-backend-config=address="+url+"/prod", "-var-file", filepath.Join(w.dir, "vars/prod.tfvars"))
	w.run("run", "-json").exits(1).says("--format json")
	w.run("run", "--report", w.dir+"/vars/prod.tfvars/x.json").exits(1).says("no folder")

	w.env = append(w.env, "TF_CLI_ARGS_init=-backend-config=address="+url+"/prod", "TF_CLI_ARGS_plan=-var-file=vars/prod.tfvars -refresh=false -target=nothing.here")
	reads := w.count(testcloud.OpRead)
	if r := w.works(); !slices.Contains(r.Notes, "trials do not get -target from TF_CLI_ARGS_plan") || w.count(testcloud.OpRead) > reads {
		t.Errorf("the notes are %q, after %d reads", r.Notes, w.count(testcloud.OpRead)-reads)
	}
}

func TestAReportThatCannotBeWrittenIsRefusedBeforeAnyTrial(t *testing.T) {
	w := newWorld(t, 2, files{"main.tf": requires + thing, "taken.json/file": ""})
	w.run("bisect", "--report", filepath.Join(w.dir, "taken.json")).exits(1).says("cannot be written")
	if calls := w.cloud.Calls(); len(calls) > 0 {
		t.Errorf("trials ran: %v", calls)
	}
}

func TestTheBackendOfAnotherCoresInitIsRead(t *testing.T) {
	url := states(t, map[string]string{"/prod": state("x", "v")})
	w := newWorld(t, 1, files{"main.tf": requires + partialBackend + thing}, releases{"terraform": {"1.3.9", "1.13.5"}})
	w.cloud.Put("x", "v")
	// Terraform 1.4 added settings to this backend.
	w.plain(release.Terraform, "1.13.5", "init", "-backend-config=address="+url+"/prod", "-backend-config=retry_max=1")
	w.works("--core-version", "1.3.9")
}

func TestOpenTofuGetsVariablesWhileItLoadsTheModule(t *testing.T) {
	url := states(t, map[string]string{"/prod": outputState("a", "b")})
	w := newWorld(t, 1, files{"modules/prod/main.tf": "output \"a\" {\n  value = \"b\"\n}\n", "modules/dev/main.tf": "", "main.tf": fmt.Sprintf(`variable "env" { default = "dev" }
terraform {
  backend "http" { address = "%s/${var.env}" }
}
module "m" { source = "./modules/${var.env}" }
output "a" { value = module.m.a }
`, url)}, releases{"opentofu": {"1.11.5"}})
	w.plain(release.OpenTofu, "1.11.5", "init")
	w.works(tofu, "--var", "env=prod")
}

func TestEncryptedStatesAreReadFromABackend(t *testing.T) {
	const keys = `key_provider "pbkdf2" "k" {
  passphrase = "made-up-for-this-test"
  iterations = 200000
}
method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
state { method = method.aes_gcm.m }
remote_state_data_sources {
  default { method = method.aes_gcm.m }
}`
	w := newWorld(t, 1, files{"main.tf": "output \"a\" {\n  value = \"b\"\n}\n"}, releases{"opentofu": {"1.11.5"}})
	w.env = append(w.env, "TF_ENCRYPTION="+keys)
	w.plain(release.OpenTofu, "1.11.5", "apply", "-auto-approve")
	encrypted, err := os.ReadFile(filepath.Join(w.dir, "terraform.tfstate"))
	w.must(err)
	url := states(t, map[string]string{"/own": string(encrypted), "/other": string(encrypted)})
	w.write(files{"main.tf": httpBackend(url+"/own") + fmt.Sprintf(`data "terraform_remote_state" "other" {
  backend = "http"
  config  = { address = "%s/other" }
}
output "a" { value = data.terraform_remote_state.other.outputs.a }
`, url)})
	w.must(os.Remove(filepath.Join(w.dir, "terraform.tfstate")))
	w.works(tofu)

	w.env = w.env[:len(w.env)-1]
	w.write(files{"keys.tf": "variable \"phrase\" {}\nterraform {\nencryption {\n" + strings.Replace(keys, `"made-up-for-this-test"`, "var.phrase", 1) + "\n}\n}\n"})
	w.works(tofu, "--var", "phrase=made-up-for-this-test")
}

func TestTheCoreIsTheOwnersAndTheResultSaysWhy(t *testing.T) {
	w := newWorld(t, 1, files{"main.tf": requires + thing, "terraform.tfstate": state("x", "v")}, releases{"terraform": {"1.3.9", "1.5.7", "1.8.5", "1.9.8"}})
	w.env = append(w.env, "PATH=")
	chooses := func(want release.Version, from string, args ...string) {
		t.Helper()
		p := decode[struct {
			DryRun []bisect.Preview `json:"dry_run"`
		}](w.run(append([]string{"run", "--dry-run", "--format=json"}, args...)...).exits(0)).DryRun[0]
		if p.CoreVersion != want || !strings.Contains(p.CoreFrom, from) {
			t.Errorf("got %s from %q, want %s from %s", p.CoreVersion, p.CoreFrom, want, from)
		}
	}
	chooses("1.9.8", "newest", "--plan-only")
	chooses("1.8.5", "the state")
	w.env = append(w.env, "PATH="+filepath.Dir(testreleases.Core(t, release.Terraform, "1.5.7")))
	chooses("1.5.7", "PATH")
	w.write(files{"../mise.toml": "[tools]\nterraform = \"1.3\"\n"})
	chooses("1.3.9", "../mise.toml")
	w.write(files{"mise.toml": "[env]\nKEY = unquotedvalue\n[tools]\nterraform = \"1.9\"\n"})
	chooses("1.3.9", "../mise.toml")
	w.run("run").says("mise.toml cannot be read", "line 2").hides("unquotedvalue")
	w.write(files{".terraform-version": "latest:^1.8\n"})
	chooses("1.8.5", ".terraform-version")
	chooses("1.9.8", "--core-version", "--core-version", "1.9.8")
}

func TestWhatTerraformignoreNamesIsLeftOutUnlessTheModuleReadsIt(t *testing.T) {
	w := newWorld(t, 1, files{
		".terraformignore": "# Large.\r\nnode_modules/\r\ndist\r\n*.tfvars\r\n", "node_modules/big": "", "dist/name": "x", "terraform.tfvars": "name = 1",
		"main.tf": "variable \"name\" {}\noutput \"a\" {\n  value = file(\"${path.module}/dist/name\")\n}\n",
	})
	w.must(os.Truncate(filepath.Join(w.dir, "node_modules/big"), 2<<30))
	w.works()
}

func TestAnEmptyCloudBlockAndLocalterraformComLeadToTheBackendsHost(t *testing.T) {
	w, modules := withRegistry(t, "", "")
	url := states(t, map[string]string{"/state": state("x", "v")})
	api := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		kind, attributes := "workspaces", `"name":"prod","terraform-version":"latest","execution-mode":"local"`
		switch path.Base(r.URL.Path) {
		case "entitlement-set":
			kind, attributes = "entitlement-sets", `"state-storage":true`
		case "current-state-version":
			kind, attributes = "state-versions", fmt.Sprintf(`"serial":1,"hosted-state-download-url":"%s/state"`, url)
		}
		if r.Method != http.MethodGet {
			t.Errorf("the backend got %s %s", r.Method, r.URL)
		}
		rw.Header().Set("TFP-API-Version", "2.6")
		fmt.Fprintf(rw, `{"data":{"id":"x","type":%q,"attributes":{%s}}}`, kind, attributes)
	}))
	t.Cleanup(api.Close)
	modules.RequireToken("made-up-token")
	config := filepath.Join(t.TempDir(), "cli.tfrc")
	w.must(os.WriteFile(config, fmt.Appendf(nil, `host "tfe.test" {
  services = { "tfe.v2" = "%s/api/v2/", "modules.v1" = "%s/v1/modules/" }
}
credentials "tfe.test" { token = "made-up-token" }
`, api.URL, modules.URL()), 0o644))
	w.env = append(w.env, "TF_CLI_CONFIG_FILE="+config, "TF_CLOUD_HOSTNAME=tfe.test", "TF_CLOUD_ORGANIZATION=org", "TF_WORKSPACE=prod")
	w.write(files{"main.tf": requires + thing + "terraform {\n  cloud {}\n}\nmodule \"app\" {\n  source = \"localterraform.com/example/app/acme\"\n}\n"})
	w.cloud.Put("x", "v")
	w.works("--module", "app", "--version", "1.0.0")
}

func outputState(name, value string) string {
	return fmt.Sprintf(`{"version":4,"terraform_version":"1.8.5","serial":1,"lineage":"x","outputs":{%q:{"value":%q,"type":"string"}},"resources":[]}`, name, value)
}

func TestALocalBackendsPathMayBeMadeFromVariables(t *testing.T) {
	w := newWorld(t, 1, files{
		"main.tf":            "variable \"env\" { default = \"dev\" }\nterraform {\n  backend \"local\" { path = \"state/${var.env}.tfstate\" }\n}\noutput \"a\" { value = \"b\" }\n",
		"state/prod.tfstate": outputState("a", "b"),
	}, releases{"opentofu": {"1.11.5"}})
	w.run("run", tofu, "--var", "env=prod").exits(0).says("state/prod.tfstate")
}
