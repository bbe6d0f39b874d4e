package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testcloud"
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
		w.run("bisect", "--plan-only", "--format", format).exits(0).says("plain-name", "plain-user", "Bearer").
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
