package terragrunt

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/sys/environ"
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/root"
	"github.com/tfbisect/tfbisect/internal/tf/unit"
	"github.com/tfbisect/tfbisect/scenario"
)

// file is one Terragrunt file, read without Terragrunt.
type file struct {
	path string
	src  []byte
	body *hclsyntax.Body
}

// repository is the Terragrunt files in and below one folder, and those elsewhere that they lead to.
type repository struct {
	top     string
	env     []string
	ignored func(path string, isDir bool) bool
	// roots are what is copied: the top folder, and the files and folders outside it that a link or an absolute path names.
	roots []string
	// named are those of the roots that an absolute path names.
	named []string
	files map[string]*file
	// leftOut are the files that cannot be disarmed, so that the copy lacks them: JSON that may have a command, a hook
	// or a dependency, and HCL with the wrong line ends.
	leftOut map[string]bool
	// checkouts are the folders with a .git: the top one, submodules and other repositories inside it.
	checkouts []string
	// shown has the files whose commands are in a survey.
	shown map[*file]bool
	// copied is set once the renderer's copy has it.
	copied bool
	// queue has the units that are run together, and excluded those that are left out of that run.
	queue, excluded []string
	findExcluded    sync.Once
}

func isTerragruntFile(name string) bool {
	ending := filepath.Ext(strings.TrimSuffix(name, ".hcl"))
	return filepath.Ext(name) == ".hcl" && name != module.LockFile && name != scenario.FileName && ending != ".tftest" && ending != ".tofutest"
}

// armed matches what could have Terragrunt run something, or must be edited for another reason. A unit may include a file of any name.
var armed = regexp.MustCompile(`(run_cmd|read_terragrunt_config|sops_decrypt_file|get_terraform_command|get_terraform_cli_args)\s*\(|\b(before|after|error)_hook\b|\bconfig_path\b`)

// maxIncluded is the size up to which a file is searched for what is armed.
const maxIncluded = 1 << 20

func readRepository(top string, env []string) *repository {
	r := &repository{top: top, env: env, files: map[string]*file{}, leftOut: map[string]bool{}, shown: map[*file]bool{}}
	// A .terraformignore that cannot be read is reported when the copy is made.
	r.ignored, _ = tree.Ignored(top)
	r.walk(top)
	for followed := map[*file]bool{}; len(followed) < len(r.files); {
		for _, path := range slices.Sorted(maps.Keys(r.files)) {
			if f := r.files[path]; !followed[f] {
				followed[f] = true
				r.readOutside(f)
			}
		}
	}
	return r
}

// walk reads a file or a folder, and what its links lead to, since the copy has that too.
func (r *repository) walk(root string) {
	r.roots = append(r.roots, root)
	_ = filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case d.Name() == ".git":
			r.checkouts = append(r.checkouts, filepath.Dir(path))
			if d.IsDir() {
				return fs.SkipDir
			}
		case d.IsDir() && (tree.NeverCopied(d.Name()) || d.Name() == "node_modules"):
			return fs.SkipDir
		case d.Type().IsRegular():
			r.read(path)
		case d.Type() == fs.ModeSymlink:
			r.read(path)
			r.follow(path)
		}
		return nil
	})
}

// follow walks what a link leads to, if the copy will have it.
func (r *repository) follow(link string) {
	real, err := filepath.EvalSymlinks(link)
	if err != nil || r.holds(real) || tree.NeverCopied(module.Relative(filepath.Dir(link), real)) {
		return
	}
	if r.ignored == nil || r.files[link] != nil || !r.ignored(link, false) {
		r.walk(real)
	}
}

func (r *repository) read(path string) {
	if r.files[path] != nil {
		return
	}
	switch f, leftOut := readFile(path); {
	case leftOut:
		r.leftOut[path] = true
	case f != nil:
		r.files[path] = f
	}
}

// readFile gives nil for a file that needs no disarming, or that cannot be disarmed and so must be left out of the copy.
// It passes over one that cannot be read or parsed: that is for Terragrunt to report, if a unit needs it.
func readFile(path string) (f *file, leftOut bool) {
	name := filepath.Base(path)
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || module.IsConfig(name) || info.Size() > maxIncluded && !isTerragruntFile(name) {
		return nil, false
	}
	src, _ := textfile.Read(path, textfile.MaxConfig)
	switch {
	case !isTerragruntFile(name) && !armed.Match(src):
		return nil, false
	case filepath.Ext(name) == ".json":
		return nil, armedJSON.Match(src)
	case textfile.CheckLineEnds(src) != nil:
		return nil, true
	}
	body := textfile.ParseNative(src, path)
	if body == nil {
		return nil, false
	}
	return &file{path, src, body}, false
}

// checkLineEnds refuses a unit that has a file with the wrong line ends in its folder or above it.
func (r *repository) checkLineEnds(dir string) error {
	for _, path := range slices.Sorted(maps.Keys(r.leftOut)) {
		if !isTerragruntFile(path) || !tree.Holds(filepath.Dir(path), dir) {
			continue
		}
		src, _ := textfile.Read(path, textfile.MaxConfig)
		if err := textfile.CheckLineEnds(src); err != nil {
			return fmt.Errorf("%s cannot be read: %w", path, err)
		}
	}
	return nil
}

// armedJSON is narrower than armed, since a JSON file may well be data that a unit reads.
var armedJSON = regexp.MustCompile(`(run_cmd|read_terragrunt_config|sops_decrypt_file)\s*\(|"((before|after|error)_hook|dependency)"\s*:`)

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
		case tree.Holds(folder, dir):
			above = append(above, path)
		case !unit.Is(folder) || !tree.Holds(r.top, folder):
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
				files, dirs = append(files, f), append(dirs, r.unitsIn(f, dirs[0])...)
			}
		}
	}
	return files
}

// unitsIn lists the units that a file may have the unit in dir depend on, or read the configuration of.
func (r *repository) unitsIn(f *file, dir string) (dirs []string) {
	for _, block := range f.dependencies() {
		if a := block.Body.Attributes["config_path"]; a != nil {
			dirs = append(dirs, r.unitsAt(f, a.Expr, dir)...)
		}
	}
	for _, call := range module.CallsIn(f.body, "read_terragrunt_config") {
		if len(call.Args) > 0 && strings.Contains(f.text(call.Args[0].Range()), "/"+unit.FileName) {
			dirs = append(dirs, r.unitsAt(f, call.Args[0], dir)...)
		}
	}
	return dirs
}

// unitsAt lists the folders that a path may mean: for a computed one, those that have the name that it ends in.
func (r *repository) unitsAt(f *file, expr hclsyntax.Expression, dir string) (dirs []string) {
	if written, diags := expr.Value(nil); !diags.HasErrors() && written.Type() == cty.String && !written.IsNull() {
		return []string{filepath.Join(dir, strings.TrimSuffix(written.AsString(), unit.FileName))}
	}
	end := path.Base(strings.TrimSuffix(strings.TrimRight(f.text(expr.Range()), `"/`), "/"+unit.FileName))
	for _, other := range slices.Sorted(maps.Keys(r.files)) {
		if folder := filepath.Dir(other); filepath.Base(folder) == end || strings.ContainsAny(end, "$()") {
			dirs = append(dirs, folder)
		}
	}
	return dirs
}

func (f *file) text(at hcl.Range) string { return string(at.SliceBytes(f.src)) }

// blocks lists those of one type at the top of the file.
func (f *file) blocks(kind string) []*hclsyntax.Block {
	return slices.DeleteFunc(slices.Clone(f.body.Blocks), func(b *hclsyntax.Block) bool { return b.Type != kind })
}

func (f *file) dependencies() []*hclsyntax.Block {
	return slices.DeleteFunc(f.blocks("dependency"), func(b *hclsyntax.Block) bool { return len(b.Labels) != 1 })
}

func (f *file) hooks() (all []*hclsyntax.Block) {
	for _, block := range f.blocks("terraform") {
		for _, inner := range block.Body.Blocks {
			if strings.HasSuffix(inner.Type, "_hook") && len(inner.Labels) == 1 {
				all = append(all, inner)
			}
		}
	}
	return all
}

func (f *file) commands() []*hclsyntax.FunctionCallExpr { return module.CallsIn(f.body, "run_cmd") }

// Survey is what rendering a unit would do, as far as its files tell.
type Survey struct {
	// Commands has a sentence for the command that signs in and each call of run_cmd, and Hooks for each hook.
	Commands, Hooks []string
	HasDependencies bool
}

func (r *repository) survey(dir string) (s Survey) {
	s.Commands = signInCommands(r.env)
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

// UsesOpenTofu reports whether the environment, or else the nearest file above a unit that names a binary, names OpenTofu's.
func UsesOpenTofu(dir string, env []string) bool {
	isTofu := func(binary string) bool { return strings.Contains(path.Base(filepath.ToSlash(binary)), "tofu") }
	if !unit.Is(dir) {
		return false
	}
	if binary := cmp.Or(environ.Get(env, "TG_TF_PATH"), environ.Get(env, "TERRAGRUNT_TFPATH")); binary != "" {
		return isTofu(binary)
	}
	for top := topOf(dir); ; dir = filepath.Dir(dir) {
		names, _ := fs.Glob(os.DirFS(dir), "*.hcl")
		for _, name := range names {
			f, _ := readFile(filepath.Join(dir, name))
			if f != nil && f.body.Attributes["terraform_binary"] != nil {
				return isTofu(f.text(f.body.Attributes["terraform_binary"].Expr.Range()))
			}
		}
		if dir == top || dir == filepath.Dir(dir) {
			return false
		}
	}
}
