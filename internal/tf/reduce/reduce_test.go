package reduce

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/scenario"
)

type files map[string]string

func gather(t *testing.T, step scenario.StepKind, given files) Module {
	t.Helper()
	copy := fstest.MapFS{}
	for name, text := range given {
		if outside, ok := strings.CutPrefix(name, "../"); ok {
			copy["repo/"+outside] = &fstest.MapFile{Data: []byte(text)}
		} else {
			copy["repo/root/"+name] = &fstest.MapFile{Data: []byte(text)}
		}
	}
	m, err := Gather(copy, "repo/root", scenario.Scenario{Steps: []scenario.Step{{Kind: step}}})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// text is all files on one line.
func text(m Module) (all string) {
	for _, name := range m.names() {
		all += name + ": " + strings.Join(strings.Fields(m.Files[name].Text), " ") + "\n"
	}
	return all
}

// needing accepts a module that has all the phrases.
func needing(phrases ...string) Oracle {
	return func(m Module) (bool, error) {
		return !slices.ContainsFunc(phrases, func(p string) bool { return !strings.Contains(text(m), p) }), nil
	}
}

func reduced(t *testing.T, m Module, o Options, oracle Oracle, want string) {
	t.Helper()
	got, err := Reduce(m, o, oracle)
	if diff := cmp.Diff(want, text(got)); diff != "" || err != nil {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestAFileThatNestsTooDeeplyIsNotParsed(t *testing.T) {
	t.Parallel()
	deep := strings.Repeat("[", textfile.MaxNesting+1) + strings.Repeat("]", textfile.MaxNesting+1)
	copy := fstest.MapFS{"root/main.tf": {Data: []byte("locals {\n  a = " + deep + "\n}\n")}}
	_, err := Gather(copy, "root", scenario.Scenario{})
	if err == nil || !strings.Contains(err.Error(), "main.tf cannot be read") {
		t.Errorf("got %v", err)
	}
}

func TestMinimizeFindsAnyPair(t *testing.T) {
	all := []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10}
	for _, a := range all {
		for _, b := range all[a+1:] {
			got := minimize(all, func(kept []int) bool { return slices.Contains(kept, a) && slices.Contains(kept, b) })
			if !slices.Equal(got, []int{a, b}) {
				t.Errorf("got %v, want %d and %d", got, a, b)
			}
		}
	}
}

func TestFollowsReferencesAcrossModules(t *testing.T) {
	m := gather(t, scenario.Plan, files{
		"main.tf": `variable "unused" {}
locals {
  seed = module.b[0].id # why
  junk = var.unused
}
provider "other" {}
resource "other_thing" "junk" { name = local.junk }
module "a" {
  source = "../a"
  seed   = local.seed
  junk   = other_thing.junk.id
}
module "b" {
  source = "./b"
  count  = 1
}`,
		"../a/main.tf": `variable "seed" {}
variable "junk" {}
resource "acme_thing" "x" {
  name  = var.seed
  value = var.junk
  body  = file("${path.module}/../data/x.txt")
  rule {
    port = 1
    note = "n"
  }
}`,
		"../data/x.txt": "x", "README.md": "unused",
		"b/main.tf": "resource \"acme_thing\" \"y\" {}\nresource \"acme_thing\" \"z\" {}\noutput \"id\" { value = acme_thing.y.id }\noutput \"z\" { value = acme_thing.z.id }",
	})
	reduced(t, m, Options{Address: `module.a.acme_thing.x["k"]`}, needing("var.seed", "body", "port", "x.txt: x"), `b/main.tf: resource "acme_thing" "y" {} output "id" { value = acme_thing.y.id }
external/a/main.tf: variable "seed" {} resource "acme_thing" "x" { name = var.seed body = file("${path.module}/../data/x.txt") rule { port = 1 } }
external/data/x.txt: x
main.tf: locals { seed = module.b[0].id } module "a" { source = "./external/a" seed = local.seed } module "b" { source = "./b" count = 1 }
`)
}

func TestKeepsWhatDecidesWhichObjectsAreTouched(t *testing.T) {
	m := gather(t, scenario.Apply, files{"main.tf": `provider "acme" {
  alias    = "test"
  endpoint = "http://localhost"
}
resource "random_pet" "name" { prefix = "test" }
resource "acme_thing" "x" {
  provider    = acme.test
  count       = 0
  name        = random_pet.name.id
  project     = "test"
  description = "d"
  lifecycle { ignore_changes = all }
}
import {
  to = acme_thing.x[0]
  id = "x"
}
resource "acme_thing" "y" {}
import {
  to = acme_thing.y
  id = "y"
}`})
	reduced(t, m, Options{Address: "acme_thing.x"}, needing(), `main.tf: provider "acme" { alias = "test" endpoint = "http://localhost" } `+
		`resource "random_pet" "name" { prefix = "test" } resource "acme_thing" "x" { provider = acme.test count = 0 name = random_pet.name.id `+
		`project = "test" description = "d" lifecycle { ignore_changes = all } } import { to = acme_thing.x[0] id = "x" }`+"\n")

	m = gather(t, scenario.Apply, files{"main.tf": "resource \"acme_thing\" \"x\" {\n  zone = \"z\"\n  description = \"d\"\n}"})
	reduced(t, m, Options{Address: "acme_thing.x"}, needing(), "main.tf: resource \"acme_thing\" \"x\" { zone = \"z\" }\n")
}

func TestKeepsFilesWhoseNamesAreComputed(t *testing.T) {
	for expr, want := range map[string][]string{
		`"${path.module}/${var.env}.json"`: {"dev.json", "main.tf"},
		`format("%s.json", var.env)`:       {"dev.json", "main.tf"},
		`"${path.module}/${var.env}"`:      {"dev", "dev.json", "main.tf"},
		`"${var.env}-${var.env}"`:          {"main.tf"},
	} {
		m := gather(t, scenario.Apply, files{"main.tf": "variable \"env\" {}\nresource \"acme_thing\" \"x\" { settings = " + expr + " }", "dev.json": "{}", "dev": ""})
		if got, err := Reduce(m, Options{Address: "acme_thing.x"}, needing()); err != nil || !slices.Equal(got.names(), want) {
			t.Errorf("%s keeps %q, %v", expr, got.names(), err)
		}
	}
}

func TestKeepsANamedFileOnlyIfTheFailureOrARealObjectNeedsIt(t *testing.T) {
	given := files{"acme.ini": "", "out.zip": "", "src/a.js": "", "src/b.js": "", "main.tf": `provider "acme" { settings = "acme.ini" }
data "archive_file" "code" {
  source_dir  = "src"
  output_path = "out.zip"
}
resource "acme_thing" "x" { code = data.archive_file.code.output_path }`}
	for step, want := range map[scenario.StepKind][]string{
		scenario.Plan:  {"acme.ini", "main.tf", "src/b.js"},
		scenario.Apply: {"acme.ini", "main.tf", "out.zip", "src/a.js", "src/b.js"},
	} {
		got, err := Reduce(gather(t, step, given), Options{Address: "acme_thing.x"}, needing("code = data", "b.js"))
		if err != nil || !slices.Equal(got.names(), want) {
			t.Errorf("%s keeps %q, %v", step, got.names(), err)
		}
	}
}

func TestKeepsProvidersOfExistingState(t *testing.T) {
	m := gather(t, scenario.Plan, files{"main.tf": "provider \"other\" { region = \"r\" }\nresource \"other_thing\" \"y\" {}\nresource \"acme_thing\" \"x\" {}"})
	reduced(t, m, Options{Address: "acme_thing.x", State: true}, needing(), "main.tf: provider \"other\" { region = \"r\" } resource \"acme_thing\" \"x\" {}\n")
}

func TestFindsUnreferencedCauseAndAsksOnce(t *testing.T) {
	var config string
	for _, name := range strings.Split("abcdefgh", "") {
		config += `resource "acme_thing" "` + name + "\" {}\n"
	}
	m, asked := gather(t, scenario.Apply, files{"main.tf": config}), map[string]bool{}
	reduced(t, m, Options{Address: "acme_thing.a"}, func(m Module) (bool, error) {
		if asked[text(m)] {
			t.Errorf("asked twice about %s", text(m))
		}
		asked[text(m)] = true
		return needing(`"f"`)(m)
	}, "main.tf: resource \"acme_thing\" \"a\" {} resource \"acme_thing\" \"f\" {}\n")
	if _, err := Reduce(m, Options{}, needing("absent")); !errors.Is(err, ErrNotShown) {
		t.Errorf("got %v", err)
	}
}

func TestConceal(t *testing.T) {
	m := gather(t, scenario.Plan, files{
		"main.tf":   "variable \"pin\" {\n  sensitive = true\n  default = 12\n}\nmodule \"a\" { source = \"./a\" }",
		"a/main.tf": "variable \"v\" { default = \"hunter2\" }\nresource \"acme_thing\" \"x\" {\n  url = \"${var.v}:hunter2\"\n  doc = <<-E\n    ${var.v}\n    is hunter2\n  E\n}",
		"key.pem":   "k", "app.yaml": "password: other", "fine.txt": "fine",
		"saved": "PK\x03\x04 tfplan", "copy.json": `{"terraform_version": "1.8.5"}`, "prod.tfvars": `gone = "x"`,
		"code.gz": "\x1f\x8b\x08", "wide.txt": "p\x00w\x00",
	})
	c, err := Conceal(m, func(s string) string { return strings.ReplaceAll(s, "hunter2", finding.Masked) })
	if _, unreadable := c.Public.graph(); err != nil || unreadable != nil {
		t.Fatal(err, unreadable, text(c.Public))
	}
	public := text(c.Public) + string(c.Public.Scenario.HCL())
	for _, hidden := range []string{"hunter2", "12", "key.pem", "app.yaml", "saved", "copy.json", "prod.tfvars", "code.gz", "wide.txt", finding.Masked} {
		if strings.Contains(public, hidden) {
			t.Errorf("%q shows in\n%s", hidden, public)
		}
	}
	for _, shown := range []string{"fine.txt", `url = "${var.v}${var.secret_2}"`, "secret_1 = var.secret_1", "v = var.secret_3"} {
		if !strings.Contains(public, shown) {
			t.Errorf("%q is missing from\n%s", shown, public)
		}
	}
	if got := c.Whole.Scenario.Variables; len(c.Missing) != 11 || !strings.Contains(text(c.Whole), "default = 12") || got["secret_2"].Text != `":hunter2"` {
		t.Errorf("got %q and %v", c.Missing, got)
	}
}

func TestConcealLeavesOutEveryPartOfAScript(t *testing.T) {
	m := gather(t, scenario.Plan, files{"main.tf": `variable "u" {}
resource "acme_thing" "x" {
  name      = "two words"
  user_data = "mysql -u ${var.u} -pkiwi"
  start     = ["login", "-p", "otter"]
}`})
	c, err := Conceal(m, strings.Clone)
	if err != nil {
		t.Fatal(err)
	}
	public := text(c.Public) + string(c.Public.Scenario.HCL())
	if strings.Contains(public, "kiwi") || strings.Contains(public, "otter") || !strings.Contains(public, "two words") {
		t.Errorf("got\n%s", public)
	}
}
