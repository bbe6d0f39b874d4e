package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
)

func TestNoSecretIsShown(t *testing.T) {
	secrets := []string{"declared-sensitive", "named-password", "from-the-environment", "registry-token-1234", "marked-by-a-later-release", "MIIBpemBODY", "in-a-sensitive-output"}
	w := newWorld(t, 3, files{"main.tf": requires + `
variable "a" { sensitive = true }
variable "db_password" {}
resource "acme_thing" "x" {
  name   = "x"
  memo   = "marked-by-a-later-release"
}
output "o" {
  value     = "in-a-sensitive-output"
  sensitive = true
}
`})
	w.env = append(w.env, "CLOUD_API_TOKEN=from-the-environment", "TF_TOKEN_example_com=registry-token-1234")
	w.cloud.OnCall(func(c call) fault {
		switch {
		case c.Op == testcloud.OpSchema:
			return fault{SensitiveMemo: c.Version == "1.2.0"}
		case c.Op == testcloud.OpCreate && c.Version == "1.1.0":
			text := strings.Replace(strings.Join(secrets, " "), "MIIBpemBODY", "-----BEGIN PRIVATE KEY-----\nMIIBpemBODY\n-----END PRIVATE KEY-----", 1)
			return fault{Error: "Refused " + text, Detail: "\x1b[2J\x1b]0;owned\a\r visible " + text}
		}
		return fault{}
	})
	reports := t.TempDir()
	args := []string{"bisect", "--bad", "1.1.0", "--find", "both", "--var", "a=declared-sensitive", "--var", "db_password=named-password", "--include-logs"}
	for _, name := range reportNames {
		args = append(args, "--report", filepath.Join(reports, name))
	}
	r := w.run(args...).exits(0).says("visible", "(sensitive)")
	for _, name := range reportNames {
		content, err := os.ReadFile(filepath.Join(reports, name))
		w.must(err)
		r.stdout += string(content)
	}
	r.hides(append(secrets, "\x1b", "\a", "\r", `\u001b`)...)
	w.holds()
}

var reportNames = []string{"r.json", "r.txt", "r.md", "r.xml", "r.html"}

func TestDiffIsMaskedWhenOnlyAnotherReleaseMarksIt(t *testing.T) {
	w := newWorld(t, 2, files{
		"main.tf":           requires + strings.Replace(thing, `value = "v"`, "value = \"v\"\n  memo   = \"new-hidden-value\"", 1),
		"terraform.tfstate": strings.Replace(state("x", "v"), `"memo":null`, `"memo":"old-hidden-value"`, 1),
	})
	w.cloud.Put("x", "v")
	w.cloud.OnCall(func(c call) fault { return fault{SensitiveMemo: c.Version == "1.0.0"} })
	w.run("bisect", "--format", "json").exits(3).says(`"path": "memo"`).hides("hidden-value")
}

func TestPartsAndKeysOfSecretsAreMasked(t *testing.T) {
	w := newWorld(t, 1, files{"main.tf": requires + `variable "conn" { sensitive = true }
variable "api_token" {}
resource "acme_thing" "x" {
  for_each = toset([var.api_token])
  name     = split(":", var.conn)[1]
  value    = upper(var.conn)
}
`})
	w.cloud.OnCall(func(c call) fault {
		return map[bool]fault{true: {Error: "Refused " + c.Name + " and " + c.Value}}[c.Op == testcloud.OpPlan]
	})
	w.run("run", "--plan-only", "--format", "json", "--var", "conn=admin:Hunter2Hunter2", "--var", "api_token=tok-abcdef").
		exits(0).says("Refused").hides("Hunter2", "HUNTER2", "tok-abcdef")
}

// marksMemo makes the first release alone call memo sensitive, and gives an operation of the later ones a fault.
func (w *world) marksMemo(op testcloud.Op, f fault) {
	w.cloud.OnCall(func(c call) fault {
		if from(c, op, "1.1.0") {
			return f
		}
		return fault{SensitiveMemo: c.Version == "1.0.0"}
	})
}

func TestArgumentsThatNoMessageQuotesAreMasked(t *testing.T) {
	w := newWorld(t, 2, files{"main.tf": requires + `variable "given" { default = null }
resource "acme_thing" "x" {
  # value = "in-a-comment"
  name  = "plain-name" // or in-a-comment
  value = jsonencode({ user = "plain-user", password = "inside-a-call", token = "Bearer ${var.given == null ? "" : "x"}InATemplate7", script = <<-E
    export API_TOKEN=in-a-script DIR=${path.module}
  E
  })
  memo  = coalesce(var.given, "a-fallback")
}
`})
	w.marksMemo(testcloud.OpPlan, fault{Error: "Refused"})
	for _, format := range []string{"markdown", "html"} {
		w.run("bisect", "--plan-only", "--format", format).exits(0).says("plain-name", "plain-user", "(hidden: 1 line, ").
			hides("inside-a-call", "a-fallback", "in-a-comment", "InATemplate7", "in-a-script")
	}
	w.run("bisect", "--plan-only", "--var", "given=from-a-flag").exits(0).says("given=(sensitive)").hides("from-a-flag")
}

func TestMatchSeesWhatIsMasked(t *testing.T) {
	w := newWorld(t, 2, files{"main.tf": requires + thing})
	w.env = append(w.env, "DB_PASSWORD=postgres")
	w.breaks(testcloud.OpPlan, "1.1.0", fault{Error: "Engine postgres is refused"})
	r := w.finds("1.0.0", "1.1.0", "bisect", "--plan-only", "--fail-on", "error", "--match", "postgres is refused")
	contains(t, r.Failure.Summary, "Engine (sensitive) is refused")
}

func TestErrorOfASetUpStepIsMasked(t *testing.T) {
	w := newWorld(t, 3, files{"main.tf": requires + "resource \"acme_thing\" \"x\" {\n  name = \"x\"\n  memo = \"only-a-schema-knows\"\n}\n"})
	w.cloud.OnCall(func(c call) fault {
		return map[testcloud.Op]fault{testcloud.OpSchema: {SensitiveMemo: true}, testcloud.OpCreate: {Error: "Refused " + c.Memo}}[c.Op]
	})
	w.run("bisect", "--upgrade-from", "1.0.0").exits(1).says("set-up step 1", "Refused (sensitive)").hides("only-a-schema-knows")
	w.holds()
}

func TestKeysOfLeftoversAreMasked(t *testing.T) {
	w := newWorld(t, 1, files{
		"main.tf":          requires + "variable \"api_token\" {}\nresource \"acme_thing\" \"x\" {\n  for_each = toset([var.api_token])\n  name = \"x\"\n}\n",
		"terraform.tfvars": `api_token = "tok-abcdef"`,
	})
	w.breaks(testcloud.OpDelete, "1.0.0", fault{Error: "Not now"})
	w.run("run").exits(4).says(`acme_thing.x["(sensitive)"]`).hides("tok-abcdef")
	w.cloud.OnCall(func(call) fault { return fault{} })
	w.run("cleanup").exits(0).says(`acme_thing.x["(sensitive)"]`).hides("tok-abcdef")
	w.holds()
}

func TestSecretsInsideLargerTextsStayOutOfADiffAndAReduction(t *testing.T) {
	w := newWorld(t, 2, files{
		"main.tf": requires + `variable "db_password" {}
resource "acme_thing" "x" {
  name  = "x"
  value = "connect --as ${var.db_password} now"
  memo = join(" ", [
    "visible postgres://app:Kx7/fig+9920@db.example/app", templatefile("init.sh", {}), yamldecode(file("${path.module}/conf.yaml")).password,
    jsonencode([{ value = "pear-7783-lynx", name = "DB_PASSWORD" }]), base64encode("API_TOKEN=kiwi-8812-wren"),
  ])
}
`,
		"terraform.tfvars": `db_password = "new-1234-value"`, "terraform.tfstate": state("x", "connect --as plum-4471-otter now"),
		"init.sh": "export API_TOKEN=lime-5512-heron\n", "conf.yaml": "password: date-6604-finch\n",
	})
	w.cloud.Put("x", "connect --as plum-4471-otter now")
	secrets := []string{"new-1234", "plum-4471", "fig+9920", "lime-5512", "date-6604", "pear-7783", "kiwi-8812", "a2l3aS04ODEy", "dpLTg4MTIt", "l3aS04ODEy"}
	w.run("explain", "--format", "json").exits(0).says("(hidden: 1 line, ", "1 line added, 1 removed").hides(secrets...)

	w.cloud.OnCall(func(c call) fault {
		return map[bool]fault{true: {Error: "Refused"}}[from(c, testcloud.OpPlan, "1.1.0") && len(c.Memo) > 150]
	})
	out := filepath.Join(t.TempDir(), "out")
	r := w.run("reduce", "--plan-only", "--out", out, "--max-trials", "6", "--format", "markdown")
	r.says("Steps to reproduce", "terraform init")
	written, _ := filepath.Glob(filepath.Join(out, "*"))
	for _, path := range written {
		content, _ := os.ReadFile(path)
		r.stdout += string(content)
	}
	if r.hides(secrets...); len(written) == 0 {
		t.Errorf("nothing was written:\n%s", r.stderr)
	}
}

func TestUsageErrorsDoNotEchoValues(t *testing.T) {
	w := newWorld(t, 1, files{"main.tf": requires + thing})
	for _, args := range [][]string{{"-var=pin=yuzu-2290"}, {"-var", "pin=yuzu-2290"}, {"--var pin=yuzu-2290"}, {"pin=yuzu-2290"}, {"--var", "yuzu-2290"}, {"--env", "=yuzu-2290"}} {
		w.run(append([]string{"bisect"}, args...)...).exits(1).hides("yuzu")
	}
}
