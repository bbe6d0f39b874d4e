package module

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/release"
)

func TestPinEditsTheCall(t *testing.T) {
	t.Parallel()
	block := func(lines ...string) string { return "module \"m\" {\n" + strings.Join(lines, "\n") + "\n}\n" }
	const source, old, pinned = `source = "a/b/c"`, `version = "~> 1.0"`, `version = "2.0.0"`
	windows := strings.NewReplacer("\n", "\r\n").Replace
	for name, c := range map[string]struct{ before, changed files }{
		"a version":     {files{"main.tf": block(source, old, "x = 1")}, files{"main.tf": block(source, pinned, "x = 1")}},
		"OpenTofu's":    {files{"main.tf": block(source, old), "main.tofu": block(old, source)}, files{"main.tofu": block(pinned, source)}},
		"several lines": {files{"main.tf": block(source, "version = <<V\n1.0.0\nV")}, files{"main.tf": block(source, "version = (\"2.0.0\"\n\n)")}},
		"a git ref": {
			files{"main.tf": block(`source = "git::https://h.test/r.git//x?ref=v1&depth=1"`)},
			files{"main.tf": block(`source = "git::https://h.test/r.git//x?ref=2.0.0&depth=1"`)},
		},
		"no git ref": {files{"main.tf": block(`source = "git::https://h.test/r.git"`)}, files{"main.tf": block(`source = "git::https://h.test/r.git?ref=2.0.0"`)}},
		"JSON": {
			files{"main.tf.json": `{"module": {"m": {"version": "1.0.0", "source": "a/b/c"}}}`},
			files{"main.tf.json": `{"module": {"m": {"version": "2.0.0", "source": "a/b/c"}}}`},
		},
		"JSON with no version": {
			files{"main.tf.json": `{"module": {"m": {"source": "a/b/c"}}}`},
			files{"main.tf.json": `{"module": {"m": {"source": "a/b/c", "version": "2.0.0"}}}`},
		},
		"an override of the version": {files{"main.tf": block(source, old), "override.tf": block(old)}, files{"override.tf": block(pinned)}},
		"an override of the source":  {files{"main.tf": block(source, old), "override.tf": block(source)}, files{"main.tf": block(source, pinned)}},
		"in a local module":          {files{"main.tf": `module "l" { source = "./l" }`, "l/main.tf": block(source, old)}, files{"l/main.tf": block(source, pinned)}},
		"no version":                 {files{"main.tf": block(source+" # why", "x = 1"), "override.tf": block("x = 2")}, nil},
		"no version, on Windows":     {files{"main.tf": windows(block(source, "x = 1"))}, nil},
		"no version, on one line":    {files{"main.tf": `module "m" { ` + source + " }\n"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			dir := lay(t, c.before)
			choose := func(Call) release.Version { return "2.0.0" }
			edit, changes := read(t, dir, release.OpenTofu).Pin(dir, choose)
			equal(t, true, changes)
			must(t, edit.Apply(dir))

			fetching := read(t, dir, release.OpenTofu)
			call := fetching.Calls()[0]
			equal(t, "2.0.0", string(call.Constraint)+string(call.Version))
			must(t, fetching.AfterFetch(dir).Apply(dir))

			want, got := maps.Clone(c.before), files{}
			maps.Copy(want, c.changed)
			must(t, filepath.WalkDir(dir, func(path string, _ os.DirEntry, err error) error {
				if text, readErr := os.ReadFile(path); readErr == nil {
					got[Relative(dir, path)] = string(text)
				}
				return err
			}))
			equal(t, want, got)
		})
	}
}
