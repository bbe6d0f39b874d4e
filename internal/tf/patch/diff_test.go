package patch

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/release"
)

func TestAPinFitsAnyWayOfWritingTheRequirements(t *testing.T) {
	const acme release.Provider = "registry.terraform.io/hashicorp/acme"
	const resource = "resource \"acme_thing\" \"x\" {}\n"
	for name, files := range map[string]map[string]string{
		"no block":           {"main.tf": resource},
		"another file's":     {"main.tf": resource, "versions.tf": "terraform {\n  required_version = \">= 1\"\n}"},
		"an empty block":     {"main.tf": resource + "terraform {\n  required_providers {}\n}\n"},
		"a block in a line":  {"main.tf": resource + "terraform {\n  required_providers { tls = { source = \"hashicorp/tls\" } }\n}\n"},
		"another's entry":    {"main.tf": resource + "terraform {\r\n  required_providers { # all\r\n    tls = \"4.0.0\"\r\n  }\r\n}\r\n"},
		"a bare entry":       {"main.tf": "terraform {\n  required_providers {\n    mine = {\n      source = \"hashicorp/acme\"\n    }\n  }\n}\n"},
		"an entry in a line": {"main.tf": "\ufeffterraform {\n  required_providers {\n    acme = { source = \"hashicorp/acme\" }\n  }\n}\n"},
		"an open entry":      {"main.tf": "terraform {\n  required_providers {\n    acme = { configuration_aliases = [acme.a]\n    }\n  }\n}\n"},
		"a block's comment":  {"main.tf": resource + "terraform {\n  required_providers { /* all */\n  }\n}\n"},
		"a later brace":      {"main.tf": "terraform {\n  required_providers { acme = {} } # {}\n}\n"},
		"an old entry":       {"main.tf": "terraform {\n  required_providers {\n    acme = \"~> 2.0\"\n  }\n}\n"},
		"a provider block":   {"main.tf": "provider \"acme\" {\n  version = \">= 2\"\n}\n"},
		"a child's":          {"main.tf": "module \"m\" {\n  source = \"./m\"\n}\n", "m/main.tf": "terraform {\n  required_providers {\n    acme = { version = \">= 2\" }\n  }\n}\n"},
		"JSON":               {"main.tf.json": `{"terraform": {"required_providers": {"acme": {"source": "hashicorp/acme"}}}}`},
		"JSON without it":    {"main.tf": resource, "v.tf.json": `{"terraform": {"required_providers": {"tls": {}}}}`},
		"a list in JSON":     {"main.tf": resource, "v.tf.json": `{"terraform": [{"required_providers": [{"tls": {}}]}]}`},
		"empty JSON":         {"main.tf": resource, "v.tf.json": `{"terraform": {"required_providers": { }}}`},
	} {
		t.Run(name, func(t *testing.T) {
			dir, _ := filepath.EvalSymlinks(t.TempDir())
			for name, text := range files {
				must(t, tree.WriteFile(dir, name, []byte(text)))
			}
			before, err := module.Load(dir, release.Terraform)
			must(t, err)
			changed, err := apply(dir, before.PinProvider(acme, "1.5.0"))
			must(t, err)
			for _, c := range changed {
				diff, err := c.Diff(func(string) bool { return false })
				must(t, err)
				apply := exec.Command("git", "apply")
				apply.Dir, apply.Stdin = dir, strings.NewReader(diff)
				if out, err := apply.CombinedOutput(); err != nil {
					t.Fatalf("%s\n%s", out, diff)
				}
			}
			if text, _ := os.ReadFile(filepath.Join(dir, "main.tf")); name == "a bare entry" && !strings.Contains(string(text), "source  = \"hashicorp/acme\"\n      version = ") {
				t.Errorf("it is not as fmt would have it:\n%s", text)
			}
			after, err := module.Load(dir, release.Terraform)
			must(t, err)
			needs, err := after.Providers()
			must(t, err)
			if c := needs[acme].Constraint; !c.Allows("1.5.0") || c.Allows("1.5.1") {
				t.Errorf("the constraint is %q after %v", c, changed)
			}
		})
	}
}

func TestAPatchShowsNoSecret(t *testing.T) {
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	must(t, tree.WriteFile(dir, "a.tf", []byte("one\ntwo\nsecret\n")))
	hasSecret := func(text string) bool { return strings.Contains(text, "secret") }
	diffAt := func(start int) (string, error) {
		changes, err := apply(dir, []module.Splice{{Path: filepath.Join(dir, "a.tf"), Start: start, End: start + 1, Text: "X"}})
		must(t, err)
		return changes[0].Diff(hasSecret)
	}
	if diff, err := diffAt(0); err != nil || hasSecret(diff) {
		t.Errorf("two lines off: %v, %v", diff, err)
	}
	if diff, err := diffAt(4); err == nil {
		t.Errorf("on the next line: %v", diff)
	}
}

func TestAPatchShowsNoValueOfAPairThatNamesASecret(t *testing.T) {
	for value, isShown := range map[string]bool{`"hunter22"`: false, "var.x": true} {
		before := "set {\n  name  = \"db.password\"\n  value = " + value + "\n  type  = 1\n}\n"
		for _, after := range []string{"", strings.Replace(before, "= 1", "= 2", 1)} {
			diff, err := Change{Name: "a.tf", before: before, after: after}.Diff(func(string) bool { return false })
			if (err == nil) != isShown {
				t.Errorf("%v, with\n%s", err, diff)
			}
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
