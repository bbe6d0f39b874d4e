package terragrunt

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/module"
	"github.com/tfbisect/tfbisect/internal/root"
	"github.com/tfbisect/tfbisect/internal/textfile"
	"github.com/tfbisect/tfbisect/internal/tree"
	"github.com/tfbisect/tfbisect/internal/unit"
	"github.com/tfbisect/tfbisect/scenario"
)

// file is one Terragrunt file, read without Terragrunt.
type file struct {
	path string
	src  []byte
	body *hclsyntax.Body
}

// repository is the Terragrunt files in and below one folder.
type repository struct {
	top   string
	files map[string]*file
}

func isTerragruntFile(name string) bool {
	return filepath.Ext(name) == ".hcl" && name != module.LockFile && name != scenario.FileName && !strings.HasSuffix(name, "test.hcl")
}

func readRepository(top string) *repository {
	r := &repository{top: top, files: map[string]*file{}}
	_ = filepath.WalkDir(top, func(path string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case d.IsDir() && (tree.NeverCopied(d.Name()) || d.Name() == "node_modules"):
			return fs.SkipDir
		case !d.IsDir() && isTerragruntFile(d.Name()):
			// A file that cannot be read is for Terragrunt to report, if a unit needs it.
			src, _ := textfile.Read(path, textfile.MaxConfig)
			if parsed, diags := textfile.ParseHCL(src, path); !diags.HasErrors() {
				r.files[path] = &file{path, src, parsed.Body.(*hclsyntax.Body)}
			}
		}
		return nil
	})
	return r
}

// topOf is the top of the unit's repository, or without one the highest folder above it that has a Terragrunt file.
func topOf(dir string) string {
	if top := root.CheckoutOf(dir); top != "" {
		return top
	}
	top := dir
	for ; filepath.Dir(dir) != dir; dir = filepath.Dir(dir) {
		if found, _ := fs.Glob(os.DirFS(dir), "*.hcl"); slices.ContainsFunc(found, isTerragruntFile) && dir != filepath.Clean(os.TempDir()) {
			top = dir
		}
	}
	return top
}

// filesOf lists the files that rendering a unit may read, in three groups: its own, those in the folders above it, and
// those elsewhere that are no unit's. Paths are computed, so it errs towards too many.
func (r *repository) filesOf(dir string) (own, above, shared []string) {
	for _, path := range slices.Sorted(maps.Keys(r.files)) {
		switch folder := filepath.Dir(path); {
		case folder == dir:
			own = append(own, path)
		case filepath.IsLocal(module.Relative(folder, dir)):
			above = append(above, path)
		case !unit.Is(folder):
			shared = append(shared, path)
		}
	}
	return own, above, shared
}

// reach lists the files that rendering a unit may read, those of its dependencies included.
func (r *repository) reach(dir string) (files []*file) {
	for dirs := []string{dir}; len(dirs) > 0; dirs = dirs[1:] {
		own, above, shared := r.filesOf(dirs[0])
		for _, path := range slices.Concat(own, above, shared) {
			if f := r.files[path]; !slices.Contains(files, f) {
				files, dirs = append(files, f), append(dirs, r.dependenciesIn(f, dirs[0])...)
			}
		}
	}
	return files
}

// dependenciesIn lists the units that a file may make the unit in dir depend on: for a computed path, those whose
// folder has the name that the path ends in.
func (r *repository) dependenciesIn(f *file, dir string) (dirs []string) {
	for _, block := range f.dependencies() {
		a := block.Body.Attributes["config_path"]
		if a == nil {
			continue
		}
		if written, diags := a.Expr.Value(nil); !diags.HasErrors() && written.Type() == cty.String && !written.IsNull() {
			dirs = append(dirs, filepath.Join(dir, written.AsString()))
			continue
		}
		end := path.Base(strings.TrimRight(f.text(a.Expr.Range()), `"/`))
		for _, other := range slices.Sorted(maps.Keys(r.files)) {
			if folder := filepath.Dir(other); filepath.Base(folder) == end || strings.ContainsAny(end, "$()") {
				dirs = append(dirs, folder)
			}
		}
	}
	return dirs
}

func (f *file) text(at hcl.Range) string { return string(at.SliceBytes(f.src)) }

func (f *file) dependencies() []*hclsyntax.Block {
	return slices.DeleteFunc(slices.Clone(f.body.Blocks), func(b *hclsyntax.Block) bool { return b.Type != "dependency" || len(b.Labels) != 1 })
}

func (f *file) hooks() (all []*hclsyntax.Block) {
	for _, block := range f.body.Blocks {
		for _, inner := range block.Body.Blocks {
			if block.Type == "terraform" && strings.HasSuffix(inner.Type, "_hook") && len(inner.Labels) == 1 {
				all = append(all, inner)
			}
		}
	}
	return all
}

// commands lists the calls of run_cmd, in the order in which they stand.
func (f *file) commands() (all []*hclsyntax.FunctionCallExpr) {
	_ = hclsyntax.VisitAll(f.body, func(n hclsyntax.Node) hcl.Diagnostics {
		if call, ok := n.(*hclsyntax.FunctionCallExpr); ok && call.Name == "run_cmd" {
			all = append(all, call)
		}
		return nil
	})
	slices.SortFunc(all, func(a, b *hclsyntax.FunctionCallExpr) int { return a.NameRange.Start.Byte - b.NameRange.Start.Byte })
	return all
}

// Survey is what rendering a unit would do, as far as its files tell.
type Survey struct {
	// Commands has a sentence for each call of run_cmd, and Hooks for each hook.
	Commands, Hooks []string
	HasDependencies bool
}

func (r *repository) survey(dir string) (s Survey) {
	for _, f := range r.reach(dir) {
		at := func(where hcl.Range) string {
			return fmt.Sprintf("%s:%d", module.Relative(dir, f.path), where.Start.Line)
		}
		for _, call := range f.commands() {
			written := strings.Join(strings.Fields(f.text(call.Range())), " ")
			s.Commands = append(s.Commands, fmt.Sprintf("rendering the unit may run %s (%s), in a copy of the repository", written, at(call.NameRange)))
		}
		for _, hook := range f.hooks() {
			s.Hooks = append(s.Hooks, fmt.Sprintf("%s %q (%s) is never run", hook.Type, hook.Labels[0], at(hook.TypeRange)))
		}
		s.HasDependencies = s.HasDependencies || len(f.dependencies()) > 0
	}
	return s
}
