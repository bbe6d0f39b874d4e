package snapshot

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/unit"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAVariantHasItsEditsInOrder(t *testing.T) {
	t.Parallel()
	top, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for name, text := range map[string]string{
		"root/main.tf": `terraform { required_version = "0.1.0" }`, "root/a": "own", "root/b": "own", "root/c": "own",
		"root/x.auto.tfvars": "\ufeffx = 1", "layer/b": "layer", "source/a": "source", "source/d": "source",
	} {
		must(t, tree.WriteFile(top, name, []byte(text)))
	}
	dir := filepath.Join(top, "root")
	layer := scenario.Layer{Dir: "../layer", Remove: []string{"c"}}
	var commit tree.Edit
	commit.Put(tree.Inside(filepath.Join(dir, "a")), tree.File{Sum: "1", Content: []byte("commit")})
	commit.Put(tree.Inside(filepath.Join(dir, "b")), tree.File{Sum: "2"})
	withSource := &unit.Unit{Dir: dir, Local: filepath.Join(top, "source"), Generated: []unit.File{{Path: "b", Content: "generated"}}}

	for name, c := range map[string]struct {
		unit   *unit.Unit
		layers []scenario.Layer
		commit release.Version
		// want has the contents of a, b, c and d.
		want string
	}{
		"a folder":               {want: "own,own,own,"},
		"a commit under a layer": {layers: []scenario.Layer{layer}, commit: "abc", want: "commit,layer,,"},
		"a commit not added":     {commit: "def", want: "own,own,own,"},
		"a unit":                 {unit: withSource, want: "own,generated,own,source"},
		"a unit with both":       {unit: withSource, layers: []scenario.Layer{layer}, commit: "abc", want: "commit,layer,,source"},
	} {
		t.Run(name, func(t *testing.T) {
			sc := scenario.Scenario{Core: release.Terraform, Steps: []scenario.Step{{Kind: scenario.Plan, Layer: layer}}}
			s := &Snapshot{Dir: dir, RunDir: t.TempDir(), Scenario: sc, Secrets: &redact.Redactor{}, Unit: c.unit}
			must(t, s.Take())
			must(t, s.AddRevision("abc", commit))
			v, err := s.Variant(t.Context(), c.layers, release.Set{Commit: c.commit})
			must(t, err)
			read := func(name string) string {
				text, _ := os.ReadFile(filepath.Join(v.Dir, s.Root(), name))
				return string(text)
			}
			if got := strings.Join([]string{read("a"), read("b"), read("c"), read("d")}, ","); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
			if strings.Contains(read("main.tf"), "0.1.0") || read("x.auto.tfvars") != "x = 1" {
				t.Errorf("a core would refuse %q or %q", read("main.tf"), read("x.auto.tfvars"))
			}
		})
	}
}

func TestAReducedModuleFindsTheFilesThatItsRootsPathsName(t *testing.T) {
	t.Parallel()
	top, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	must(t, tree.WriteFile(top, "root/main.tf", []byte(`output "whole" { value = 1 }`)))
	must(t, tree.WriteFile(top, "data/key", []byte("kept")))
	dir, key := filepath.Join(top, "root"), filepath.ToSlash(filepath.Join(top, "data", "key"))
	s := &Snapshot{
		Dir: dir, RunDir: t.TempDir(), Scenario: scenario.Scenario{Core: release.Terraform}, Secrets: &redact.Redactor{},
		Host: Host{Safe: func(err error) error { return err }}, Unit: &unit.Unit{Dir: dir, Top: top, Paths: unit.Paths{key}},
	}
	must(t, s.Take())
	export, err := s.Export(t.Context(), "1.8.5")
	must(t, err)
	must(t, tree.Delete(s.RunDir))

	smaller := &Snapshot{Dir: dir, RunDir: t.TempDir()}
	must(t, smaller.TakeFrom(export.Reduced(func(moduleDir string) error { return os.MkdirAll(moduleDir, 0o700) })))
	if _, err := os.Stat(smaller.Path("main.tf")); err == nil {
		t.Error("the smaller module has a file of the whole one")
	}
	if runtime.GOOS == "windows" {
		t.Skip("a path with a drive cannot follow a folder")
	}
	if text, err := os.ReadFile(smaller.Path(export.Lead(key))); string(text) != "kept" {
		t.Errorf("got %q, %v, want the file that the path names", text, err)
	}
}
