package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/run/remote"
	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// backend serves one state, and fails the test on anything but a read. It returns the URL and a count of reads.
func backend(t *testing.T, state string) (string, *atomic.Int32) {
	var reads atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if reads.Add(1); r.Method != http.MethodGet {
			t.Errorf("the backend got %s %s", r.Method, r.URL)
		}
		fmt.Fprint(w, state)
	}))
	t.Cleanup(server.Close)
	return server.URL, &reads
}

func httpBackend(url string) string {
	return fmt.Sprintf("terraform {\n  backend \"http\" {\n    address      = %q\n    lock_address = %[1]q\n  }\n}\n", url)
}

func (w *world) onlyRead() {
	w.Helper()
	if n := w.count(testcloud.OpCreate) + w.count(testcloud.OpUpdate) + w.count(testcloud.OpDelete); n > 0 {
		w.Errorf("real objects were changed %d times", n)
	}
}

func TestStateIsPulledOnceAndNeverWritten(t *testing.T) {
	url, reads := backend(t, state("x", "v"))
	w := newWorld(t, 4, files{"main.tf": requires + thing, "backend.tf": httpBackend(url)})
	w.cloud.Put("x", "v")
	w.breaks(testcloud.OpRead, "1.2.0", fault{Drift: "V"})
	if w.run("!", "bisect").exits(1).says("state pull", "--auto-approve"); reads.Load() > 0 {
		t.Error("the backend was read before approval")
	}
	r := w.finds("1.1.0", "1.2.0", "bisect")
	// Setting the backend up reads it too, but no trial does.
	if n := reads.Load(); n == 0 || int(n) >= len(r.Trials) {
		t.Errorf("%d reads for %d trials", n, len(r.Trials))
	}
	w.onlyRead()
}

func TestStateIsPulledWithTheUsersBackendConfig(t *testing.T) {
	url, _ := backend(t, state("x", "v"))
	w := newWorld(t, 2, files{"main.tf": "terraform {\n  backend \"http\" {}\n}\n"})
	w.run("bisect", "--search-core").exits(1).says("terraform init", "--state -")
	init := exec.Command(testreleases.Core(t, release.Terraform, core), "init", "-backend-config=address="+url, "-plugin-dir", w.sources.Mirror)
	init.Dir, init.Env = w.dir, append(w.env, "CHECKPOINT_DISABLE=1")
	w.must(init.Run())
	w.write(files{"thing.tf": requires + thing + "module \"m\" {\n  source = \"./m\"\n}\n", "m/main.tf": ""})
	w.cloud.Put("x", "v")
	w.breaks(testcloud.OpRead, "1.1.0", fault{Drift: "V"})
	w.finds("1.0.0", "1.1.0", "bisect")
	w.onlyRead()

	// A fleet's workers do not have that setting.
	onFleet := func() error {
		_, err := bisect.Bisect(t.Context(), bisect.Spec{Dir: w.dir, CacheDir: w.cache, Env: w.env, Fleet: noFleet{}})
		return err
	}
	contains(t, fmt.Sprint(onFleet()), "address came from -backend-config")
	w.write(files{"main.tf": httpBackend(url)})
	contains(t, fmt.Sprint(onFleet()), errNoFleet.Error())
}

// noFleet refuses whatever gets as far as being sent to it.
type noFleet struct{ remote.Fleet }

var errNoFleet = errors.New("it was submitted")

func (noFleet) Submit(context.Context, *job.Job, func(io.Writer) error) (remote.Submitted, error) {
	return remote.Submitted{}, errNoFleet
}

func TestLiveModuleIsAppliedOnlyWithItsOwnFlag(t *testing.T) {
	url, reads := backend(t, state("x", "v"))
	w := newWorld(t, 2, files{"main.tf": requires + named, "zz_override.tf": httpBackend(url), ".terraform/terraform.tfstate": "{}"})
	w.cloud.Put("x", "v")
	w.run("bisect", "--upgrade-from", "1.0.0", byTrial).exits(1).says("--allow-live-apply")
	w.stdin = state("x", "v")
	w.write(files{"tfbisect.hcl": "step \"apply\" {}\nstep \"destroy\" {}\n"})
	w.run("bisect", byTrial).exits(1).says("--allow-live-apply")
	w.run("bisect", byTrial, "--state", "-", "--allow-live-apply").exits(1).says("nothing is ever applied")
	w.onlyRead()
	w.breaks(testcloud.OpCreate, "1.1.0", fault{Error: "Refused"})
	if w.finds("1.0.0", "1.1.0", "bisect", byTrial, "--allow-live-apply"); reads.Load() > 0 {
		t.Error("a trial used the backend")
	}
}

func TestPlansRunInTheUsersWorkspace(t *testing.T) {
	w := newWorld(t, 2, files{
		"main.tf":                "resource \"acme_thing\" \"x\" {\n  name  = terraform.workspace\n  value = \"v\"\n}\n" + requires,
		".terraform/environment": "prod", "terraform.tfstate.d/prod/terraform.tfstate": state("prod", "v"),
	})
	w.cloud.Put("prod", "v")
	w.breaks(testcloud.OpRead, "1.1.0", fault{Drift: "V"})
	if r := w.finds("1.0.0", "1.1.0", "bisect"); r.Workspace != "prod" || len(r.OtherFailures) > 0 {
		t.Errorf("workspace %s, other failures %v", r.Workspace, r.OtherFailures)
	}
	w.run("bisect", "--workspace", "dev").exits(1).says(`workspace "dev"`)
	w.onlyRead()
}

func TestDiffFromTheCopysPathIsLabelled(t *testing.T) {
	w := newWorld(t, 2, files{"main.tf": requires + "resource \"acme_thing\" \"x\" {\n  name  = \"x\"\n  value = abspath(path.module)\n}\n"})
	w.write(files{"terraform.tfstate": state("x", w.dir)})
	w.cloud.Put("x", w.dir)
	w.run("bisect").exits(3).says("Not reproduced", "the path of the trial's copy")
}

func TestStateSavedByPowerShell(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(state("x", "v"), "\n", "\r\n"))
	w := newWorld(t, 2, files{"main.tf": requires + thing, "../state.json": utf16})
	w.cloud.Put("x", "v")
	w.breaks(testcloud.OpRead, "1.1.0", fault{Drift: "V"})
	w.finds("1.0.0", "1.1.0", "bisect", "--state", filepath.Join(w.dir, "../state.json"))
	w.onlyRead()
}

func TestStateThatIsTooNewHidesTheGoodEnd(t *testing.T) {
	w := newWorld(t, 4, files{"main.tf": requires + thing, "terraform.tfstate": strings.Replace(state("x", "v"), `"schema_version":0`, `"schema_version":1`, 1)})
	w.cloud.Put("x", "v")
	w.cloud.OnCall(func(c call) fault {
		if c.Version.Compare("1.2.0") >= 0 {
			return fault{SchemaVersion: 1, Drift: "V"}
		}
		return fault{}
	})
	w.run("bisect").exits(3).says("No answer", "a state from before the upgrade")
}

func TestFilesOutsideTheFolderAreReadAndNeverWritten(t *testing.T) {
	w := newWorld(t, 2, files{
		"../../modules/x/main.tf": requires + "resource \"acme_thing\" \"x\" {\n  name  = \"x\"\n  value = file(\"${path.module}/../../policies/p.txt\")\n}\n",
		"../../modules/y/main.tf": "terraform {\n  required_providers {\n    acme = { source = \"example/acme\", version = \"1.0.0\" }\n  }\n}\n" +
			"resource \"local_file\" \"own\" {\n  filename = \"${path.module}/written.txt\"\n  content  = \"trial\"\n}\n",
		"../../policies/p.txt": "policy", "../../precious.txt": "the user's", "../../common.tf": requires,
		"versions.tf": "-> ../../common.tf", "link.txt": "-> ../../precious.txt", "linked": "-> ../../modules/y",
	}, releases{"local": {"2.5.3"}})
	w.write(files{"main.tf": fmt.Sprintf(`
module "x" { source = "../../modules/x" }
module "linked" { source = "./linked" }
module "absolute" { source = %q }
resource "local_file" "through_link" {
  filename = "link.txt"
  content  = "trial"
}
resource "local_file" "beside" {
  filename = "../../policies/new.txt"
  content  = "trial"
}
`, filepath.Join(w.base, "modules", "y"))})
	w.cloud.OnCall(func(c call) fault {
		if from(c, testcloud.OpCreate, "1.1.0") && c.Value == "policy" {
			return fault{Error: "Refused"}
		}
		return fault{}
	})
	w.finds("1.0.0", "1.1.0", "bisect", "--provider", "example/acme", "--bad", "1.1.0")
}

func TestRemoteModulesAreFetchedOnce(t *testing.T) {
	repo := t.TempDir()
	commit := func(value string) error {
		text := "terraform {\n  required_providers {\n    acme = { source = \"example/acme\", version = \"< 1.1\" }\n  }\n}\n" + strings.Replace(thing, `"v"`, value, 1)
		cmd := exec.Command("sh", "-c", `printf %s "$0" >main.tf && git init -q . && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm m`, text)
		cmd.Dir = repo
		return cmd.Run()
	}
	w := newWorld(t, 3, files{"main.tf": fmt.Sprintf("module \"m\" {\n  source = \"git::file://%s\"\n}\n", repo)})
	w.must(commit(`"first"`))
	var moved atomic.Bool
	w.cloud.OnCall(func(c call) fault {
		if c.Op == testcloud.OpPlan && (!moved.Swap(true) && commit(`"second"`) != nil || c.Value != "first") {
			t.Errorf("a trial saw %q", c.Value)
		}
		if from(c, testcloud.OpPlan, "1.2.0") {
			return fault{Error: "Refused"}
		}
		return fault{}
	})
	w.finds("1.1.0", "1.2.0", "bisect", "--plan-only", "--bad", "1.2.0")

	// Nor does a search that is resumed mix two versions of the module, or two accounts.
	for change, resumed := range map[string]bool{"nothing": true, "module": false, "account": false} {
		ctx, interrupt := context.WithCancel(t.Context())
		w.breaks(testcloud.OpPlan, "1.2.0", fault{Error: "Refused"})
		_, _ = bisect.Bisect(ctx, bisect.Spec{
			Dir: w.dir, Mirror: w.sources.Mirror, CoreDir: w.sources.CoreDir, CacheDir: w.cache, Env: w.env, PlanOnly: true,
			Scenario: scenario.Scenario{Bad: "1.2.0"},
			OnEvent: func(e bisect.Event) {
				if e.Kind == bisect.TrialEnded {
					interrupt()
				}
			},
		})
		interrupt()
		switch change {
		case "module":
			w.must(commit(`"third"`))
		case "account":
			w.env = append(w.env, "AWS_PROFILE=another")
		}
		w.run("bisect", "--plan-only", "--bad", "1.2.0", "--resume").exits(0).says(map[bool]string{true: "resuming after", false: "starting afresh"}[resumed])
	}
}

func TestVariablesReachTrialsAndArgumentsDoNot(t *testing.T) {
	w := newWorld(t, 1, files{
		"main.tf": requires + `
variable "env" { type = list(string) }
variable "auto" {}
variable "file" {}
variable "flag" { type = map(number) }
resource "acme_thing" "x" {
  name  = terraform.workspace
  value = "${var.env[0]} ${var.auto} ${var.file} ${var.flag.n}"
}
`,
		"a.auto.tfvars": "\ufeffauto = \"auto\"\r\nfile = \"loses\"\r\n", "../prod.tfvars": "file = \"$${file}\"\nunused = 1\n",
	})
	w.env = append(w.env, `TF_VAR_env=["env"]`, "TF_VAR_auto=loses", "TF_CLI_ARGS=-bogus", "TF_CLI_ARGS_apply=-bogus", "TF_WORKSPACE=prod",
		"TF_DATA_DIR="+filepath.Join(w.base, "data"), "TF_LOG=trace", "TF_LOG_PATH="+filepath.Join(w.base, "log"), "TF_PLUGIN_CACHE_DIR="+w.base)
	var got atomic.Value
	w.cloud.OnCall(func(c call) fault {
		if c.Op == testcloud.OpCreate {
			got.Store(c.Name + ": " + c.Value)
		}
		return fault{}
	})
	w.run("run", "--var-file", filepath.Join(w.dir, "../prod.tfvars"), "--var", "flag={n = 9007199254740993}").exits(0).says("is good")
	if want := "default: env auto ${file} 9007199254740993"; got.Load() != want {
		t.Errorf("got %q, want %q", got.Load(), want)
	}
}

func TestImportedObjectsAreNeverChanged(t *testing.T) {
	const imports = "import {\n  to = acme_thing.x\n  id = \"x\"\n}\n"
	const own = "resource \"acme_thing\" \"own\" {\n  name = \"own-${acme_thing.x.id}\"\n}\n"
	const step = "step \"import\" {\n  address = \"acme_thing.x\"\n  id      = \"x\"\n}\n"
	for name, c := range map[string]struct {
		module      files
		value, want string
		code        int
	}{
		"a block":               {files{"main.tf": requires + thing + imports + own}, "v", "is good", 0},
		"a block, then update":  {files{"main.tf": requires + thing + imports + own}, "other", "would update acme_thing.x", 3},
		"a step":                {files{"main.tf": requires + thing + own, "tfbisect.hcl": step + "step \"apply\" {}\n"}, "v", "is good", 0},
		"a step, then destroy":  {files{"main.tf": requires + thing + own, "tfbisect.hcl": step + "step \"apply\" {}\nstep \"destroy\" {}\n"}, "v", "would delete acme_thing.x", 3},
		"a step, then a rename": {files{"main.tf": requires + thing, "moved/main.tf": requires + strings.Replace(thing, `"x" {`, `"y" {`, 1) + "moved {\n  from = acme_thing.x\n  to   = acme_thing.y\n}\n", "tfbisect.hcl": step + "step \"apply\" {\n  dir = \"moved\"\n}\n"}, "v", "is good", 0},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 1, c.module)
			w.cloud.Put("x", c.value)
			w.run("run").exits(c.code).says(c.want)
			if w.holds("x"); w.cloud.Value("x") != c.value {
				t.Errorf("the value is now %q", w.cloud.Value("x"))
			}
		})
	}
}

func TestModulesAsPeopleKeepThem(t *testing.T) {
	const password = "resource \"random_password\" \"token\" {\n  length = 96\n}\n"
	const pinned = "terraform {\n  required_providers {\n    random = { source = \"HashiCorp/Random\", version = \"3.4.2\" }\n  }\n}\n"
	for name, module := range map[string]files{
		"no required_providers": {"main.tf": password},
		"CRLF and a BOM":        {"main.tf": "\ufeff" + strings.ReplaceAll(pinned+password, "\n", "\r\n"), "tfbisect.hcl": "\ufeffprovider = \"random\"\r\nbad = \"v3.5.0\"\r\n"},
		"JSON": {"main.tf.json": "\ufeff" + `{"terraform":[{"required_providers":{"random":{"version":"3.4.2"}}}],` +
			`"resource":{"random_password":{"token":{"length":96}}}}`},
		"its own override": {"main.tf": password + pinned, "override.tf": pinned, "zzz_override.tf": pinned},
		"legacy version":   {"main.tf": password + "provider \"random\" {\n  version = \"3.4.2\"\n}\n"},
		"clutter":          {"main.tf": password, ".git/big": "", ".terraform/providers/big": "", ".#main.tf": "-> nowhere", "terraform.tfstate.backup": `{"version":4}`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 0, module, releases{"random": {"3.4.2", "3.4.3", "3.5.0"}})
			if name == "clutter" {
				// Sparse, and more than may be copied.
				w.must(os.Truncate(filepath.Join(w.dir, ".git/big"), 2<<30))
				w.must(os.Truncate(filepath.Join(w.dir, ".terraform/providers/big"), 2<<30))
			}
			w.must(os.Chmod(w.dir, 0o555))
			t.Cleanup(func() { _ = os.Chmod(w.dir, 0o755) })
			w.finds("3.4.3", "3.5.0", "bisect", "--bad", "v3.5.0", "--good", "3.4.3")
		})
	}
}

func TestTooLargeAModuleIsRefused(t *testing.T) {
	w := newWorld(t, 1, files{"main.tf": requires + thing, "disk.img": ""})
	w.must(os.Truncate(filepath.Join(w.dir, "disk.img"), 2<<30))
	w.run("bisect").exits(1).says("disk.img", "1024 MiB")
}
