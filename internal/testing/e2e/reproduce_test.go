package e2e_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
	"github.com/tfbisect/tfbisect/release"
)

// awkward is text that a shell, HCL, Go or Markdown might take for its own.
const awkward = "it's `id` $(exit 7) \"q\" \\n ``` {{.}}"

// quoted is as awkward as a value can be that is not taken for a script, and so for a secret.
const quoted = `it's "q"`

// maintainer has a reduced module and the releases, and no tfbisect.
type maintainer struct {
	*world
	out, temp string
	result    *bisect.Result
	cores     []string
	// overrides is a dev_overrides block for the CLI configuration.
	overrides string
}

// handOver reduces the module as little as it can, between acme's first two releases.
func (w *world) handOver(args ...string) *maintainer {
	w.Helper()
	m := &maintainer{world: w, out: filepath.Join(w.TempDir(), "it's out"), cores: []string{testreleases.Core(w.T, release.Terraform, core)}}
	m.result = w.json(0, slices.Concat([]string{"reduce", "--out", m.out, "--max-trials", "2", "--good", "1.0.0", "--bad", "1.1.0"}, args)...)
	return m
}

func (m *maintainer) command(program string, args ...string) ran {
	m.Helper()
	if m.temp == "" {
		// A provider's socket needs a short path.
		temp, err := os.MkdirTemp("", "m")
		m.must(err)
		m.temp = temp
		m.Cleanup(func() { _ = os.RemoveAll(temp) })
	}
	config := filepath.Join(m.TempDir(), "cli.tfrc")
	m.must(os.WriteFile(config, fmt.Appendf(nil, "provider_installation {\n%s\n  filesystem_mirror { path = %q }\n}\n", m.overrides, m.sources.Mirror), 0o600))
	path := "/usr/bin:/bin"
	for _, executable := range m.cores {
		path = filepath.Dir(executable) + ":" + path
	}
	cmd := exec.CommandContext(m.Context(), program, args...)
	cmd.Dir, cmd.Env = m.out, append(slices.Clone(m.env), "PATH="+path, "TF_CLI_CONFIG_FILE="+config, "TMPDIR="+m.temp, "CHECKPOINT_DISABLE=1")
	printed, _ := cmd.CombinedOutput()
	return ran{T: m.T, code: cmd.ProcessState.ExitCode(), stdout: string(printed)}
}

// script checks the script's exit code, and that it leaves nothing behind.
func (m *maintainer) script(version string, code int) ran {
	m.Helper()
	things, before := m.cloud.Things(), written(m.world, m.out).stdout
	r := m.command("sh", "reproduce.sh", version).exits(code)
	m.holds(things...)
	if left, _ := filepath.Glob(filepath.Join(m.temp, "tmp.*")); len(left) > 0 || written(m.world, m.out).stdout != before {
		m.Errorf("the script changed its folder, or left %q", left)
	}
	return r
}

func (m *maintainer) separates() {
	m.Helper()
	if !m.result.Reduction.Tried {
		m.Errorf("the script is untried: %q", m.result.Notes)
	}
	m.script("1.1.0", 1)
	m.script("1.0.0", 0)
}

func TestTheScriptKnowsAnErrorAndKeepsTextAndSecrets(t *testing.T) {
	w := newWorld(t, 3, files{"main.tf": requires + `variable "name" {}
variable "text" {}
variable "pin" { sensitive = true }
resource "acme_thing" "x" {
  name  = var.name
  value = var.text
  memo  = var.pin
  lifecycle { prevent_destroy = true }
}
`})
	stuck := false
	w.cloud.OnCall(func(c call) fault {
		switch {
		case c.Op == testcloud.OpDelete && stuck:
			return fault{Error: "Thing is stuck"}
		case from(c, testcloud.OpCreate, "1.2.0"):
			return fault{Error: "Thing is of another colour"}
		case from(c, testcloud.OpCreate, "1.1.0") && c.Value == quoted:
			return fault{Error: "Thing refused " + awkward, Detail: "The memo " + c.Memo + " of " + c.Name + " is wrong.\nexit 7", AfterCreate: true}
		}
		return fault{}
	})
	form := filepath.Join(t.TempDir(), "form.md")
	m := w.handOver(byTrial, "--var", "text="+quoted, "--var", "pin=quincemarmalade", "--env", "API_TOKEN=medlarjelly", "--report", form)
	written(w, m.out).says("reproduce.sh:", "README.md:", "reproduce_test.go:").hides("quince", "medlar")
	written(w, filepath.Dir(form)).says(`variable "pin"`, "terraform apply -auto-approve").hides("quince", "medlar", "tfbisect bisect")

	m.script("1.1.0", 125).says("set API_TOKEN")
	w.env = append(w.env, "TF_VAR_pin=another", "API_TOKEN=another")
	m.must(os.WriteFile(filepath.Join(m.out, "terraform.tfstate"), []byte(state("theirs", "v")), 0o600))
	w.cloud.Put("theirs", "v")
	m.separates()
	m.script("1.2.0", 125).says("another colour")
	m.script("9.9.9", 125)
	builds, _ := filepath.Glob(filepath.Join(w.sources.Mirror, "*/example/acme/1.0.0/*/*"))
	m.overrides = fmt.Sprintf(`dev_overrides { "example/acme" = %q }`, filepath.Dir(builds[0]))
	m.script(builds[0], 0)
	m.script("1.1.0", 125).says("Your dev_overrides")
	m.overrides = ""

	stuck = true
	m.command("sh", "reproduce.sh", "1.0.0").exits(0).says("could not be destroyed:\nacme_thing.x")
}

func TestTheScriptKnowsEachKindOfFailure(t *testing.T) {
	const value = "data \"acme_thing\" \"old\" { name = \"old\" }\noutput \"value\" { value = data.acme_thing.old.value }\n"
	for name, c := range map[string]struct {
		op    testcloud.Op
		fault fault
		more  files
		args  []string
	}{
		"a warning": {testcloud.OpPlan, fault{Warning: "Thing is odd"}, nil, []string{"--plan-only", "--fail-on", "warning"}},
		"a change after an edit and an import": {testcloud.OpRead, fault{Drift: "drifted"}, files{
			"next/main.tf": requires + strings.Replace(thing, `"v"`, `"w"`, 1), "tfbisect.hcl": `
step "apply" { version = "1.0.0" }
step "apply" { dir = "next" }
step "forget" { address = "acme_thing.x" }
step "import" {
  address = "acme_thing.x"
  id      = "x"
}
step "plan" {}`}, nil},
		"an output": {testcloud.OpReadData, fault{Drift: quoted}, files{"out.tf": value}, []string{"--plan-only", "--fail-on", "output", "--output", "value"}},
		"a command": {testcloud.OpReadData, fault{Drift: "drifted"}, files{"out.tf": value, "tfbisect.hcl": `
service "api" { command = ["sh", "-c", "echo http://api.invalid; exec sleep 600"] }
step "refresh" {}
failure "exec" { command = ["sh", "-c", "test ${service.api.address} = api.invalid && ! grep -q drifted \"$TFBISECT_OUTPUTS\""] }`}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 2, files{"main.tf": requires + thing})
			w.write(c.more)
			w.cloud.Put("old", "v")
			w.breaks(c.op, "1.1.0", c.fault)
			w.handOver(c.args...).separates()
		})
	}
}

func TestTheScriptKnowsACrashUnderOpenTofu(t *testing.T) {
	w := newWorld(t, 2, files{"main.tf": requires + thing}, releases{"opentofu": {"1.11.5"}})
	w.breaks(testcloud.OpPlan, "1.1.0", fault{Panic: true})
	m := w.handOver("--plan-only", "--core", "opentofu")
	m.cores = []string{testreleases.Core(t, release.OpenTofu, "1.11.5")}
	m.separates()
}

func TestTheScriptKnowsABoundaryOfTheCore(t *testing.T) {
	w := newWorld(t, 1, files{"main.tf": `output "o" { value = strcontains("a", "b") }`}, releases{"terraform": {"1.3.9", core}})
	m := w.handOver("--plan-only", "--search-core", "--good", string(core), "--bad", "1.3.9")
	m.script("1.3.9", 125).says("PATH has no terraform 1.3.9")
	m.script(string(core), 0)
	m.script(testreleases.Core(t, release.Terraform, "1.3.9"), 1)
	contains(t, strings.Join(m.result.Notes, "\n"), "there is no Go test")
}

func TestAStateIsMadeAnewOnlyWithLeaveToApply(t *testing.T) {
	w := newWorld(t, 2, files{"main.tf": requires + thing, "terraform.tfstate": state("x", "v")})
	w.cloud.Put("x", "v")
	w.breaks(testcloud.OpRead, "1.1.0", fault{Drift: "drifted"})
	m := w.handOver("--max-trials", "20")
	contains(t, strings.Join(m.result.Notes, "\n"), "reproduce.sh is untried", "--allow-live-apply")
	m.script("1.1.0", 125).says("untried", "REPRODUCE_APPLY=1")
	if m.result.Reduction.Tried || w.count(testcloud.OpCreate) > 0 {
		t.Errorf("got %+v after %d creates", m.result.Reduction, w.count(testcloud.OpCreate))
	}
}

func TestAStateIsMadeAnewByTheGoodRelease(t *testing.T) {
	w := newWorld(t, 2, files{"terraform.tfstate": state("x", "v"), "main.tf": requires + `resource "acme_thing" "x" {
  name  = "y"
  value = "v"
  lifecycle { ignore_changes = [name] }
}`})
	w.cloud.Put("x", "v")
	w.breaks(testcloud.OpRead, "1.1.0", fault{Drift: "drifted"})
	m := w.handOver("--max-trials", "20", "--state", filepath.Join(w.dir, "terraform.tfstate"), "--allow-live-apply")
	// An apply step would let --auto-approve alone apply these names.
	written(w, m.out).hides(`step "apply"`, "lineage")
	m.separates()
}
