package module

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/release"
)

const nativeSyntax = `terraform {
  required_version = <<-V
    1.0.0
  V
  required_providers {
    x = { source = "n/x", version = (
      "1.0.0"
    ), configuration_aliases = [x.b] }
  }
  backend "s3" {
    bucket = "é"
  }
  cloud { organization = "o" }
}
provider "x" { version = "1.0.0" }
import {
  to = x_y.a
}
resource "x_y" "a" {
  lifecycle { prevent_destroy = true }
}
`

const jsonSyntax = `{"terraform": [{"required_version": "1.0.0",
 "required_providers": {"x": {"source": "n/x", "version": "1.0.0"}},
 "backend": {"s3": {"bucket": "é"}}, "cloud": {}}],
 "provider": {"x": [{"version": "1.0.0"}, {"alias": "b", "version": "1.0.0"}]},
 "import": [{"to": "x_y.a"}, {"to": "x_y.b"}],
 "resource": {"x_y": {"a": {"lifecycle": {"prevent_destroy": true}}}}}`

func TestRewrite(t *testing.T) {
	t.Parallel()
	windows := func(src string) string { return "\ufeff" + strings.ReplaceAll(src, "\n", "\r\n") }
	for name, src := range (files{
		"main.tf": nativeSyntax, "windows.tf": windows(nativeSyntax), "override.tf": nativeSyntax, "main.tofu": nativeSyntax,
		"main.tf.json": jsonSyntax, "windows.tofu.json": windows(jsonSyntax),
	}) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := lay(t, files{name: src})
			before := read(t, dir, release.OpenTofu)
			must(t, before.Rewrite(dir, Constraints|Backends|Protections))
			after := read(t, dir, release.OpenTofu)
			text := string(after.Root().files[0].Text)
			needs, err := after.Providers()
			must(t, err)
			equal(t, map[release.Provider]Need{"registry.opentofu.org/n/x": {">= 0.0.0", "x"}}, needs)
			if before.Root().Backend == nil || after.Root().Backend != nil || after.Imports() || strings.Contains(text, "1.0.0") || strings.Contains(text, "true") {
				t.Errorf("something is left in\n%s", text)
			}
			equal(t, before.Root().Resources[0].Range.Start.Line, after.Root().Resources[0].Range.Start.Line)

			must(t, before.Rewrite(dir, AllButBackend))
			bare := read(t, dir, release.OpenTofu)
			if needs, _ := bare.Providers(); len(needs) > 0 || bare.Root().Backend == nil {
				t.Errorf("want only the backend in\n%s", bare.Root().files[0].Text)
			}
		})
	}
}

func TestAbsoluteSourceMovesIntoTheCopy(t *testing.T) {
	t.Parallel()
	const child = `provider "x" { version = "1.0.0" }`
	user := lay(t, files{"main.tf": child})
	inside := filepath.Join(tree.Inside(user), "main.tf")
	dir := lay(t, files{"root/main.tf": `module "m" { source = ` + strconv.Quote(user) + " }", inside: child})
	for range 2 {
		must(t, read(t, filepath.Join(dir, "root"), release.Terraform).Rewrite(dir, Constraints))
	}
	equal(t, false, read(t, filepath.Join(dir, "root"), release.Terraform).HasAbsoluteSources())
	original, _ := os.ReadFile(filepath.Join(user, "main.tf"))
	copied, _ := os.ReadFile(filepath.Join(dir, inside))
	equal(t, child, string(original))
	equal(t, `provider "x" { version = ">= 0.0.0" }`, string(copied))
}

func FuzzRewrite(f *testing.F) {
	f.Add(nativeSyntax, false)
	f.Add(jsonSyntax, true)
	f.Add("variable \"token\" {}\nlocals { a = local.a[\"b\"] }\nresource \"a\" \"b\" { name = \"${local.a}/../${var.token}\" }", false)
	f.Fuzz(func(t *testing.T, src string, isJSON bool) {
		_, _ = ParseLock([]byte(src))
		name := map[bool]string{false: "main.tf", true: "main.tf.json"}[isJSON]
		file, err := newFile(name, name, []byte(src))
		if err != nil {
			return
		}
		m := newModule("")
		m.read(file)
		tr := &Tree{Nodes: []*Node{{Module: m}}, Modules: []*Module{m}}
		tr.Values(nil)
		tr.Hazards(Setting{Applying: true})
		file.patterns()
		out := file.keepingLines(m.removing(Constraints|Backends|Protections, file, "."))
		if _, diags := textfile.ParseHCL(out, name); diags.HasErrors() || strings.Count(string(out), "\n") != strings.Count(src, "\n") {
			t.Errorf("%v in\n%s", diags, out)
		}
	})
}
