package module

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfbisect/tfbisect/internal/source/modsource"
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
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
	// The keys and methods stay, since terraform_remote_state may still have to decrypt.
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

// droppedBlocks has the blocks that each removal takes out.
var droppedBlocks = map[Removal][]string{
	Backends:    backendBlocks,
	Encryption:  {"terraform.encryption.state", "terraform.encryption.plan"},
	Protections: {"import"},
	AllButBackend: {
		"terraform.required_providers", "resource", "data", "ephemeral", "action", "module", "provider", "output", "check", "import", "moved", "removed",
	},
}

// removing lists the splices that make some removals in one of a module's files. Dir is the module's folder in the copy.
func (m *Module) removing(remove Removal, f *File, dir string) (all []Splice) {
	for why, paths := range droppedBlocks {
		if remove&why != 0 {
			all = append(all, f.dropping(paths...)...)
		}
	}
	replace := func(why Removal, at hcl.Range, text string) {
		if remove&why != 0 {
			all = append(all, f.splice(at, text))
		}
	}
	for _, c := range m.constraints {
		if c.file == f {
			replace(Constraints, c.at, `">= 0.0.0"`)
		}
	}
	for _, expr := range expressions(f.body, "prevent_destroy", "resource.lifecycle") {
		replace(Protections, expr.Range(), "false")
	}
	for _, expr := range expressions(f.body, "destroy", "removed.lifecycle") {
		replace(Protections, expr.Range(), "true")
	}
	for _, expr := range expressions(f.body, "version", "module") {
		replace(moduleVersions, expr.Range(), `""`)
	}
	for _, expr := range expressions(f.body, "source", "module") {
		source, _ := literal(expr)
		if path, ok := absoluteSource(source); ok {
			replace(absoluteSources, expr.Range(), relativeSource(dir, tree.Inside(path)))
		}
		if git := modsource.Parse(source, release.Terraform); git.Kind == modsource.Git {
			replace(moduleVersions, expr.Range(), strconv.Quote(git.At("")))
		}
	}
	return all
}

// dropping takes out the blocks at some paths. In JSON, their key becomes the one for comments.
func (f *File) dropping(paths ...string) (all []Splice) {
	for _, block := range find(f.body, paths...) {
		if f.IsJSON() {
			all = append(all, f.splice(block.TypeRange, `"//"`))
		} else {
			all = append(all, f.splice(block.whole, ""))
		}
	}
	return all
}

// Rewrite edits the tree's files, which must lie in the copy whose folder is copyDir.
func (t *Tree) Rewrite(copyDir string, remove Removal) error {
	copyDir, err := filepath.EvalSymlinks(copyDir)
	if err != nil {
		return err
	}
	return t.edit(copyDir, func(m *Module, f *File) ([]byte, bool) {
		// An absolute source leads out of the copy until it has been rewritten.
		dir, err := filepath.Rel(copyDir, m.Dir)
		if err != nil || !filepath.IsLocal(dir) {
			return nil, false
		}
		text := f.keepingLines(m.removing(remove|absoluteSources, f, dir))
		onDisk, err := os.ReadFile(f.Path)
		return text, err != nil || !bytes.Equal(onDisk, text)
	}).Apply(copyDir)
}

// edit writes those of the tree's files for which change says so. They lie in the copy whose folder is copyDir.
func (t *Tree) edit(copyDir string, change func(*Module, *File) (text []byte, write bool)) (e tree.Edit) {
	if real, err := filepath.EvalSymlinks(copyDir); err == nil {
		copyDir = real
	}
	for _, m := range t.Modules {
		for _, f := range m.files {
			if text, write := change(m, f); write {
				e.Put(Relative(copyDir, f.Path), tree.File{Content: text})
			}
		}
	}
	return e
}

// HasAbsoluteSources reports whether a rewrite would bring further modules into the copy's tree.
func (t *Tree) HasAbsoluteSources() bool { return t.absolute }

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

// Gist is one configuration file taken apart, to tell an edit from a change of versions.
type Gist struct {
	// Rest is the text without the versions of providers, modules and the core, and Versions is those.
	Rest, Versions string
	// Folders are the absolute paths of the modules that it calls by path.
	Folders []string
}

// GistOf takes apart the content that a configuration file has, or once had. What cannot be parsed is all Rest.
func GistOf(path string, content []byte) Gist {
	src := bytes.ReplaceAll(textfile.Decode(content), []byte("\r\n"), []byte("\n"))
	f, err := newFile(path, filepath.Base(path), src)
	if err != nil {
		return Gist{Rest: string(src)}
	}
	m := newModule(filepath.Dir(path))
	m.read(f)
	splices := m.removing(Constraints|moduleVersions, f, m.Dir)
	var texts []string
	for _, s := range splices {
		texts = append(texts, string(src[s.Start:s.End]))
	}
	slices.Sort(texts)
	g := Gist{Rest: string(f.keepingLines(splices)), Versions: strings.Join(texts, " "), Folders: m.folders()}
	for _, c := range m.calls {
		// A git source with no ref has no version to be held at, so gaining or losing one is an edit.
		if strings.Contains(c.source, "ref=") {
			g.Rest += "\n" + c.name + " has a ref"
		}
	}
	return g
}
