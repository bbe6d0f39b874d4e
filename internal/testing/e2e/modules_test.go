package e2e_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/internal/testing/testregistry"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
	"github.com/tfbisect/tfbisect/release"
)

// withRegistry starts a module registry that asks for a token. Its module example/app/acme has, in a folder, one
// version for each text, from 1.0.0 on.
func withRegistry(t *testing.T, texts ...string) (*world, *testregistry.Server) {
	w := newWorld(t, 3, files{lockFile: lock("example/acme", "1.0.0")})
	server := testregistry.New(t)
	server.RequireToken("the-registry-token")
	w.env = slices.Concat(w.env, server.Env(), []string{"TF_TOKEN_registry_terraform_io=the-registry-token"})
	for i, text := range texts {
		server.AddModule("example/app/acme", fmt.Sprintf("1.%d.0", i), testregistry.Text("modules/thing/main.tf", text))
	}
	return w, server
}

func registryCall(constraint, more string) string {
	return fmt.Sprintf("module \"app\" {\n  source  = \"example/app/acme//modules/thing\"\n  version = %q\n  %s\n}\n", constraint, more)
}

// install has the core fetch the modules into the user's own folder.
func (w *world) install() {
	w.Helper()
	cmd := exec.CommandContext(w.Context(), testreleases.Core(w, release.Terraform, core), "get")
	cmd.Dir, cmd.Env = w.dir, w.env
	if out, err := cmd.CombinedOutput(); err != nil {
		w.Fatalf("%v\n%s", err, out)
	}
}

var fine, failing = thingCalled("fine"), thingCalled("failing")

func (w *world) refusesFailing() {
	w.refuses(testcloud.OpPlan, "Cannot be planned", map[string]release.Version{"failing": "1.0.0"})
}

func TestARegistrysModuleIsFoundAmongWhatMoved(t *testing.T) {
	w, _ := withRegistry(t, fine, fine, fine, failing, failing)
	w.commits(commit{Write: files{"main.tf": registryCall("1.0.0", `for_each = toset(["a", "b"])`)}},
		commit{Lock: acmeAt("1.2.0"), Replace: map[string][2]string{"main.tf": {"1.0.0", "~> 1.4"}}})
	w.refusesFailing()
	r := w.finds("1.2.0", "1.3.0", "bisect", "--plan-only")
	if r.Subject != "module.app" || len(r.Moved) != 2 || !strings.Contains(r.Advice[0].HCL, `version = "1.2.0"`) {
		t.Errorf("%s among %+v, with advice %+v", r.Subject, r.Moved, r.Advice)
	}
	w.finds("1.2.0", "1.3.0", "sweep", "--plan-only", "--module", `module.app["a"]`)
	w.run("versions", "--module", "app").exits(0).says("1.0.0\n1.1.0").hides("the-registry-token")
	w.run("bisect", "--module", "ap").exits(1).says("Those are: module.app")
}

func TestAModuleThatIsNotSearchedIsHeldAtTheInstalledVersion(t *testing.T) {
	w, server := withRegistry(t, fine)
	w.write(files{"main.tf": registryCall("~> 1.0", "count = 1")})
	w.install()
	server.AddModule("example/app/acme", "1.1.0", testregistry.Text("modules/thing/main.tf", fine))
	server.AddModule("example/app/acme", "1.2.0", testregistry.Text("modules/thing/main.tf", failing))
	w.refusesFailing()
	if r := w.json(3, "bisect", "--plan-only", "--provider", "example/acme"); r.Outcome != bisect.NotReproduced || r.HeldModules["module.app"] != "1.0.0" {
		t.Errorf("%s with %v", r.Outcome, r.HeldModules)
	}
	if fetched := server.Requests("1.2.0.zip"); len(fetched) > 0 {
		t.Error("the newest version was fetched")
	}

	night := []string{"--plan-only", "--history", filepath.Join(t.TempDir(), "history.json")}
	r := w.check(2, night...)[0]
	if subjects(r) != "module.app 1.2.0" || r.Check.Modules.Working["module.app"] != "1.1.0" || versions(r.Check.Working) != "core= acme=1.2.0" {
		t.Errorf("blamed %s, and %+v works", subjects(r), r.Check)
	}
	// A fresh clone has only the history to say which version worked.
	w.must(os.RemoveAll(filepath.Join(w.dir, ".terraform")))
	w.run(append([]string{"check"}, night...)...).exits(0).says("Known since", "module.app 1.2.0 broke it", "module.app 1.1.0.")
}

func TestACallInsideARemoteModuleCanBeSearched(t *testing.T) {
	w, server := withRegistry(t, strings.Replace(strings.Replace(registryCall(">= 1.0", ""), `"app"`, `"ids"`, 1), "app/acme", "ids/acme", 1))
	for i, text := range []string{fine, fine, failing, failing} {
		server.AddModule("example/ids/acme", fmt.Sprintf("1.%d.0", i), testregistry.Text("modules/thing/main.tf", text))
	}
	w.write(files{"main.tf": "module \"local\" {\n  source = \"./local\"\n}\n", "local/main.tf": registryCall("1.0.0", "")})
	w.refusesFailing()
	for _, args := range [][]string{{"--module", "local.app.ids"}, nil} {
		r := w.finds("1.1.0", "1.2.0", append([]string{"bisect", "--plan-only"}, args...)...)
		if r.Subject != "module.local.module.app.module.ids" || r.HeldModules["module.local.module.app"] != "1.0.0" {
			t.Errorf("%v: %s, holding %v", args, r.Subject, r.HeldModules)
		}
	}
}

func TestAVersionThatDropsAnInputIsBad(t *testing.T) {
	with := fine + "variable \"legacy\" {}\n"
	unversioned := "module \"app\" {\n  source = \"example/app/acme//modules/thing\"\n\n  legacy = true\n}\n"
	for name, text := range map[string]string{"with a version": registryCall("1.0.0", "legacy = true"), "without": unversioned} {
		t.Run(name, func(t *testing.T) {
			w, _ := withRegistry(t, with, with, fine, fine)
			w.write(files{"main.tf": text})
			r := w.finds("1.1.0", "1.2.0", "bisect", "--plan-only", "--module", "app", "--good", "1.0.0", "--bad", "1.3.0")
			if at := r.Failure.Evidence.Source; at == nil || at.String() != "main.tf:4" {
				t.Errorf("%s is at %v", r.Failure.Summary, at)
			}
		})
	}
}

func TestAModuleVersionTakesAlongTheProviderThatItNeedsUnlessThatIsPinned(t *testing.T) {
	picky := strings.Replace(fine, `"example/acme"`, `"example/acme", version = ">= 1.2.0"`, 1)
	w, _ := withRegistry(t, fine, picky, failing)
	w.write(files{"main.tf": registryCall("1.2.0", "")})
	w.refusesFailing()
	w.finds("1.1.0", "1.2.0", "bisect", "--plan-only", "--module", "app")
	w.run("bisect", "--plan-only", "--module", "app", "--pin", "example/acme=1.0.0", "--format", "json").exits(3).
		says(`"ambiguous"`, "module.app 1.1.0 requires example/acme >= 1.2.0, which is held at 1.0.0")
}

func TestAModuleCanBeUpgradedFromAnEarlierTag(t *testing.T) {
	w := newWorld(t, 1, files{"main.tf": gitCall("app", "v1.3.0")})
	w.gitModule("app", thingCalled("a"), thingCalled("a"), thingCalled("b"), thingCalled("b"))
	w.finds("v1.1.0", "v1.2.0", "bisect", "--module", "app", "--upgrade-from", "1.0")
}

func TestASecretInAModulesSourceIsNotInTheAdvice(t *testing.T) {
	w := newWorld(t, 1, files{"main.tf": strings.Replace(gitCall("app", "v1.1.0"), "https://", "https://deploy:hunter2-the-password@", 1)})
	w.gitModule("app", fine, failing)
	w.env = append(w.env, "GIT_CONFIG_VALUE_0=https://deploy:hunter2-the-password@git.example/")
	w.refusesFailing()
	w.run("bisect", "--plan-only", "--module", "app").exits(0).says("ref=v1.0.0").hides("hunter2")
}

func TestARepositoryThatManyCallsShareIsAskedForItsTagsOnce(t *testing.T) {
	w := bumped(t)
	trace := filepath.Join(t.TempDir(), "trace")
	w.env = append(w.env, "GIT_TRACE="+trace)
	w.write(files{"twin.tf": strings.Replace(gitCall("app", "v1.0.0"), `"app"`, `"twin"`, 1)})
	w.run("bisect", "--plan-only", "--dry-run").exits(0).says("module.app")
	ran, err := os.ReadFile(trace)
	if w.must(err); bytes.Count(ran, []byte("git ls-remote --tags")) != 1 {
		t.Errorf("git ran:\n%s", ran)
	}
}
