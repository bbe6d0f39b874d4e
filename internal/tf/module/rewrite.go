package module

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/release"
)

// Removal names what a rewrite takes out of a copy. The copy's own files are edited, with every line kept in its
// place. Override files would be less work, but old cores ignore them and a module's own can outrank them.
type Removal uint8

// What can be taken out.
const (
	// Constraints on providers and the core give way to ones that allow any release.
	Constraints Removal = 1 << iota
	// Backends are backend, cloud and state_store blocks.
	Backends
	// Encryption is OpenTofu's of its own state and plans, which would refuse a plain copy of the state.
	Encryption
	// Protections are what would stop or widen a clean-up: prevent_destroy, import blocks, and a removed block's destroy = false.
	Protections
	// AllButBackend leaves what a backend's configuration may refer to, and nothing that needs installing.
	AllButBackend
	// absoluteSources are always rewritten, to the copy's own folders.
	absoluteSources
	// moduleVersions are the versions and git refs of module calls, which only a [Gist] leaves out.
	moduleVersions
)

type edit struct {
	why  Removal
	at   hcl.Range
	with string
}

// loosen notes a version constraint for removal, and returns it.
func (f *file) loosen(expr hcl.Expression) release.Constraint {
	text, ok := literal(expr)
	if ok {
		f.edits = append(f.edits, edit{Constraints, expr.Range(), `">= 0.0.0"`})
	}
	return release.Constraint(strings.TrimSpace(text))
}

// drop notes a block for removal. In JSON its key becomes the one for comments.
func (f *file) drop(why Removal, block *hcl.Block) {
	if body, ok := block.Body.(*hclsyntax.Body); ok {
		f.edits = append(f.edits, edit{why, f.extents[body], ""})
		return
	}
	f.edits = append(f.edits, edit{why, block.TypeRange, `"//"`})
}

func (f *file) dropAllButBackend() {
	for kind, labels := range map[string]int{
		"resource": 2, "data": 2, "ephemeral": 2, "action": 2, "module": 1, "provider": 1, "output": 1, "check": 1,
		"import": 0, "moved": 0, "removed": 0,
	} {
		for _, block := range blocks(f.body, kind, labels) {
			f.drop(AllButBackend, block)
		}
	}
}

// Rewrite edits the tree's files, which must lie in the copy whose folder is copyDir.
func (t *Tree) Rewrite(copyDir string, remove Removal) error {
	copyDir, err := filepath.EvalSymlinks(copyDir)
	if err != nil {
		return err
	}
	var e tree.Edit
	for _, m := range t.Modules {
		// An absolute source leads out of the copy until it has been rewritten.
		dir, err := filepath.Rel(copyDir, m.Dir)
		if err != nil || !filepath.IsLocal(dir) {
			continue
		}
		for _, f := range m.files {
			text := f.rewritten(remove|absoluteSources, dir)
			if onDisk, err := os.ReadFile(f.path); err == nil && bytes.Equal(onDisk, text) {
				continue
			}
			e.Put(filepath.Join(dir, filepath.Base(f.path)), tree.File{Content: text})
		}
	}
	return e.Apply(copyDir)
}

// HasAbsoluteSources reports whether a rewrite would bring further modules into the copy's tree.
func (t *Tree) HasAbsoluteSources() bool {
	return slices.ContainsFunc(t.Modules, func(m *Module) bool {
		return slices.ContainsFunc(m.calls, func(c *call) bool {
			_, ok := absoluteSource(c.source)
			return ok
		})
	})
}

func (f *file) rewritten(remove Removal, dir string) []byte {
	edits := slices.DeleteFunc(slices.Clone(f.edits), func(e edit) bool { return e.why&remove == 0 })
	slices.SortStableFunc(edits, func(a, b edit) int { return a.at.Start.Byte - b.at.Start.Byte })
	var out []byte
	done := 0
	for _, e := range edits {
		if e.at.Start.Byte < done {
			continue
		}
		with := e.with
		if e.why == absoluteSources {
			with = relativeSource(dir, tree.Inside(e.with))
		}
		out = append(append(out, f.src[done:e.at.Start.Byte]...), f.keepingLines(with, e.at.SliceBytes(f.src))...)
		done = e.at.End.Byte
	}
	return append(out, f.src[done:]...)
}

// keepingLines gives a text as many lines as the one whose place it takes.
func (f *file) keepingLines(text string, was []byte) string {
	lines := strings.Repeat("\n", bytes.Count(was, []byte("\n")))
	if text != "" && lines != "" && !f.isJSON() {
		// Outside brackets, a newline after a value would end an object's item before its comma.
		return "(" + text + lines + ")"
	}
	return text + lines
}

func relativeSource(from, to string) string {
	path := Relative(from, to)
	if path == ".." || path == "." {
		path += "/"
	}
	if !strings.HasPrefix(path, "../") && !strings.HasPrefix(path, "./") {
		path = "./" + path
	}
	quoted, _ := json.Marshal(path)
	return string(quoted)
}
