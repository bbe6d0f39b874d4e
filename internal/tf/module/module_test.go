package module

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/testing/testfiles"
	"github.com/tfbisect/tfbisect/release"
)

type files = testfiles.Files

var must, lay = testfiles.Must, testfiles.Lay

func read(t *testing.T, dir string, core release.Core) *Tree {
	t.Helper()
	tr, err := Load(dir, core)
	must(t, err)
	return tr
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestProviders(t *testing.T) {
	t.Parallel()
	needs := func(entry string) string { return "terraform {\nrequired_providers {\n" + entry + "\n}\n}\n" }
	dir := lay(t, files{
		"main.tf": needs(`r = { source = "HashiCorp/Random", version = "1.0.0" }`) + `terraform { required_version = "0.1.0" }
provider "tls" { version = "1.0.0" }
resource "terraform_data" "a" {}
resource "x_y" "a" { provider = null.alias }
module "c" { source = "./c" }`,
		"a_override.tf": needs(`r = { source = "hashicorp/random", version = ">= 3.0" }`) + "terraform { required_version = \">= 1.0\" }\nprovider \"tls\" { version = \"4.0.0\" }",
		"c/main.tf":     needs(`random = "< 4.0"`),
		"c/main.tofu":   needs(`random = "< 5.0"`),
		".hidden.tf":    "{",
	})
	for core, upper := range map[release.Core]release.Constraint{release.Terraform: "< 4.0", release.OpenTofu: "< 5.0"} {
		tr, prefix := read(t, dir, core), release.Provider(core.Host()+"/hashicorp/")
		got, err := tr.Providers()
		must(t, err)
		equal(t, map[release.Provider]Need{prefix + "random": {">= 3.0, " + upper, "r"}, prefix + "tls": {"4.0.0", "tls"}, prefix + "null": {"", "null"}}, got)
		equal(t, ">= 1.0", tr.CoreConstraint())
	}
}

func TestUnreadableTrees(t *testing.T) {
	t.Parallel()
	for src, want := range map[string]string{`module "a" { source = "./" }`: "call itself", "\nresource {": "main.tf:2"} {
		if _, err := Load(lay(t, files{"main.tf": src}), release.Terraform); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestLock(t *testing.T) {
	t.Parallel()
	lock, err := ParseLock([]byte("\ufeffprovider \"registry.terraform.io/hashicorp/tls\" {\r\n version = \"4.0.6\"\r\n}\r\n"))
	must(t, err)
	equal(t, "4.0.6", lock.Of("registry.opentofu.org/hashicorp/tls"))
	equal(t, "", lock.Of("example.com/hashicorp/tls"))
}

func TestMentions(t *testing.T) {
	t.Parallel()
	for expr, want := range map[string]string{
		`file("../s/a.txt")`:                             "s/a.txt",
		`file("${path.module}/../s/with space.md")`:      "s/with space.md",
		`"${path.root}/../s/${var.x}.txt"`:               "s/a.txt",
		`format("%s/../s/%s.txt", path.module, var.x)`:   "s/a.txt",
		`join("/", [path.module, "..", "s", "a.txt"])`:   "s/a.txt",
		`"${dirname(abspath(path.module))}/s/a.txt"`:     "s/a.txt",
		`"sh ../s/a.txt --fast"`:                         "s/a.txt",
		`fileset(path.module, "../s/**")`:                "s",
		`["wait...", "..", "../missing", "a .. b", "s"]`: "",
	} {
		dir := lay(t, files{"[m]/main.tf": "locals {\n a = " + expr + "\n}", "s/a.txt": "", "s/with space.md": ""})
		var got []string
		for _, path := range read(t, filepath.Join(dir, "[m]"), release.Terraform).Mentions(filepath.Join(dir, "[m]"), nil) {
			got = append(got, Relative(dir, path))
		}
		if strings.Join(got, ",") != want {
			t.Errorf("%s mentions %q, want %q", expr, got, want)
		}
	}
}

func TestSecrets(t *testing.T) {
	t.Parallel()
	tr := read(t, lay(t, files{"override.tf": `output "o" { sensitive = true }`, "main.tf": `
variable "db" { default = { host = "plain-host", word = "in-default" } }
variable "marked" { sensitive = true }
locals {
  by_stage = { prod = { word = "in-map", user = "plain-user" } }
  wrapped  = sensitive("in-call")
  template = templatefile("a-file", { host = "a-host", token = var.on ? "in-branch" : lookup({}, "a-key", "in-fallback") })
}
resource "x_y" "a" {
  password = var.db.word
  host     = var.db.host
  login { token = local.by_stage["prod"].word }
}
output "o" { value = "in-output" }`}), release.Terraform)
	in := Inputs{}
	must(t, in.AddText(tr.Root().Module, "marked", "in-input", false))
	_, secrets, _ := tr.Values(in)
	slices.Sort(secrets)
	equal(t, []string{"in-branch", "in-call", "in-default", "in-fallback", "in-input", "in-map", "in-output"}, slices.Compact(secrets))
}

func TestInputs(t *testing.T) {
	t.Parallel()
	dir := lay(t, files{
		"main.tf":          "variable \"l\" { type = list(string) }\nvariable \"s\" {}\nvariable \"f\" {}\nvariable \"none\" {}",
		"terraform.tfvars": "f = 1", "a.auto.tfvars.json": `{"f": 2}`,
	})
	tr, in := read(t, dir, release.Terraform), Inputs{}
	for _, path := range AutoVarFiles(dir) {
		must(t, in.AddFile(path))
	}
	must(t, in.AddText(tr.Root().Module, "l", `"[\"a\"]"`, true))
	must(t, in.AddText(tr.Root().Module, "s", `["a"]`, false))
	got, err := in.JSON()
	must(t, err)
	equal(t, `{"f":2,"l":["a"],"s":"[\"a\"]"}`, string(got))
	equal(t, []string{"none"}, tr.Missing(in))
}

func TestHazards(t *testing.T) {
	t.Parallel()
	tr := read(t, lay(t, files{"main.tf": `resource "x_y" "fixed" { name = "a" }
resource "x_y" "unique" { name = "a-${var.id}" }
resource "local_file" "out" { filename = "~/x" }
resource "local_file" "in" { filename = "${path.module}/x" }
data "external" "e" {}
data "archive_file" "z" { output_path = "/z.zip" }`}), release.Terraform)
	inPlans := []Hazard{
		{Text: "data.external.e (main.tf:5) runs an external program, in plans too", PlanRuns: true},
		{Text: "data.archive_file.z (main.tf:6) writes to a path outside the copy, or may (output_path): a file that is there is overwritten", PlanWrites: true},
	}
	told := func(s Setting) (all []Hazard) {
		for _, h := range tr.Hazards(s) {
			all = append(all, Hazard{Text: h.Text, PlanWrites: h.PlanWrites, PlanRuns: h.PlanRuns})
		}
		return all
	}
	equal(t, fmt.Sprint(inPlans), fmt.Sprint(told(Setting{})))
	equal(t, fmt.Sprint(append([]Hazard{
		{Text: "x_y.fixed (main.tf:1) has a fixed name (name), which may meet an existing resource"},
		{Text: "local_file.out (main.tf:3) writes to a path outside the copy, or may (filename): a file that is there is overwritten, and then deleted"},
	}, inPlans...)), fmt.Sprint(told(Setting{Unique: []string{"id"}, Applying: true})))
	equal(t, "# main.tf\ndata \"external\" \"e\" {}\n", tr.Excerpt([]string{"data.external.e"}, nil))
}

func TestExcerptHasAFailingProviderBlockWithWhatItNeeds(t *testing.T) {
	t.Parallel()
	tr := read(t, lay(t, files{"main.tf": `variable "role" {}
variable "unused" {}
locals { arn = "arn:${var.role}" }
provider "x" {
  role = local.arn
}
resource "x_y" "a" {}`}), release.Terraform)
	want := "# main.tf\nprovider \"x\" {\n  role = local.arn\n}\n\n# main.tf\nlocals {\n  arn = \"arn:${var.role}\"\n}\n\n# main.tf\nvariable \"role\" {}\n"
	equal(t, want, tr.Excerpt(nil, &finding.Source{File: "main.tf", Line: 5}))
}

func TestExcerptHasWhatACallGivesAndNothingSensitiveOrUnrelated(t *testing.T) {
	t.Parallel()
	tr := read(t, lay(t, files{"m/main.tf": "variable \"n\" {}\nresource \"x_y\" \"a\" { n = var.n }", "main.tf": `variable "pin" {
  sensitive = true
  default   = "ab1"
}
locals { all = { size = 7, hook = "unrelated" } }
module "m" {
  source = "./m"
  n      = [local.all.size, var.pin]
}`}), release.Terraform)
	got := tr.Excerpt([]string{"module.m.x_y.a"}, nil)
	for text, want := range map[string]bool{"n = [local.all.size, var.pin]": true, `all = { "size" = 7 }`: true, `variable "pin"`: true, "ab1": false, "unrelated": false} {
		if strings.Contains(got, text) != want {
			t.Errorf("that it has %q is not %v:\n%s", text, want, got)
		}
	}
}

func TestTheProviderBehindAFinding(t *testing.T) {
	dir := t.TempDir()
	text := "terraform {\n  required_providers {\n    cloud = { source = \"example/acme\" }\n  }\n}\nprovider \"cloud\" {\n  region = 1\n}\ndata \"tls_key\" \"k\" {}\n"
	if err := os.WriteFile(filepath.Join(dir, "main.tf"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	tree, err := Load(dir, release.Terraform)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		f    finding.Finding
		want string
	}{
		{finding.Finding{Address: "data.tls_key.k[0]"}, "hashicorp/tls"},
		{finding.Finding{Source: &finding.Source{File: "main.tf", Line: 7}}, "example/acme"},
		{finding.Finding{Detail: `Call to function "provider::cloud::parse" failed`}, "example/acme"},
		{finding.Finding{Source: &finding.Source{File: "main.tf", Line: 2}}, ""},
	} {
		if got := tree.ProviderBehind(c.f).Short(release.Terraform); got != c.want {
			t.Errorf("%+v: got %q", c.f, got)
		}
	}
}
