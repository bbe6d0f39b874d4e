package history

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/tf/corefile"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/unit"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// reader reads the states of one module. Its paths are from the repository's top, with slashes.
type reader struct {
	*repository
	Options
	// base is the commit that Since means.
	base string
	// paths are the files and folders that the module may read, and copied those of them that trials see now.
	paths, copied []string
	// versionFiles are the lock file, and then the version managers' files from the module's folder upwards.
	versionFiles []string
	// opaque are the files whose content in a commit is not what a checkout gives. They are always taken as they are now.
	opaque map[string]bool
	gists  map[[2]string]module.Gist
}

func newReader(repo *repository, o Options) *reader {
	r := &reader{repository: repo, Options: o, gists: map[[2]string]module.Gist{}}
	for _, covered := range o.Covered {
		r.widen(covered)
	}
	r.copied = slices.Clone(r.paths)
	if o.Unit != nil && o.Since != "" {
		for _, file := range o.Unit.Files {
			r.widen(file)
		}
	}
	dir := module.Relative(r.top, o.Dir)
	r.versionFiles = []string{path.Join(dir, module.LockFile)}
	for ; ; dir = path.Dir(dir) {
		for _, name := range corefile.Names(o.Core) {
			r.versionFiles = append(r.versionFiles, path.Join(dir, name))
		}
		if dir == "." {
			return r
		}
	}
}

func below(name string, paths []string) bool {
	return slices.ContainsFunc(paths, func(p string) bool { return p == "." || name == p || strings.HasPrefix(name, p+"/") })
}

// widen adds a file or folder to the paths, if it is in the repository.
func (r *reader) widen(abs string) {
	if real, err := filepath.EvalSymlinks(abs); err == nil {
		abs = real
	}
	if name := module.Relative(r.top, abs); filepath.IsLocal(name) && !below(name, r.paths) {
		r.paths = append(r.paths, name)
	}
}

func (r *reader) absolute(name string) string { return filepath.Join(r.top, filepath.FromSlash(name)) }

// own reports whether a file is one of the module's own, whose changes make the git axis. Hidden files, prose and
// the scenario are not, unless the module names them, and no trial may ever get a state.
func (r *reader) own(name string) bool {
	base := path.Base(name)
	if r.opaque[name] || base == module.LockFile || slices.Contains(r.versionFiles, name) || strings.Contains(base, ".tfstate") && !module.IsConfig(base) {
		return false
	}
	return slices.ContainsFunc(r.paths, func(p string) bool {
		inside := "/" + strings.TrimPrefix(name, p+"/")
		return name == p || below(name, []string{p}) && !strings.Contains(inside, "/.") && path.Ext(base) != ".md" && base != scenario.FileName
	})
}

// state is the module in the working tree or at one commit.
type state struct {
	Commit
	files map[string]entry
	// exists is set when the module's folder has a configuration file.
	exists bool
	// versions is the same for states with the same versions, and rest for those that differ in nothing else.
	versions, rest string
	// unrendered lists what may be versions in Terragrunt's files, and that no trial can move.
	unrendered []string
	lock       module.Lock
	core       release.Version
}

func (r *reader) commit(c Commit, paths []string, now *state) (*state, error) {
	files, err := r.files(c.ID, paths)
	if err != nil {
		return nil, err
	}
	// A file that git has since stopped tracking is the user's local one, which is the same for every commit.
	for name := range files {
		if _, tracked := now.files[name]; !tracked && r.own(name) {
			info, err := os.Lstat(r.absolute(name))
			r.opaque[name] = err == nil && info.Mode().IsRegular()
		}
	}
	return r.stateOf(c, files)
}

// workingTree reads the files that git tracks, and the configuration files that it neither tracks nor ignores.
// Any other file, such as one of secret variables, is the same for every commit.
func (r *reader) workingTree(head release.Version, paths []string) (*state, error) {
	committed, err := r.files(head, paths)
	tracked, trackedErr := r.git("", slices.Concat([]string{"ls-files", "-z", "--cached", "--"}, paths)...)
	untracked, untrackedErr := r.git("", slices.Concat([]string{"ls-files", "-z", "--others", "--exclude-standard", "--"}, paths)...)
	names := slices.Concat(slices.Collect(maps.Keys(committed)), records(tracked))
	names = append(names, slices.DeleteFunc(records(untracked), func(name string) bool { return !module.IsConfig(name) })...)
	if err := errors.Join(err, trackedErr, untrackedErr); err != nil {
		return nil, err
	}
	if r.opaque, err = r.filtered(names); err != nil {
		return nil, err
	}
	files := map[string]entry{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		info, err := os.Lstat(r.absolute(name))
		if err != nil || !info.Mode().IsRegular() || !r.own(name) && !slices.Contains(r.versionFiles, name) {
			continue
		}
		content, err := os.ReadFile(r.absolute(name))
		if err != nil {
			r.opaque[name] = true
			continue
		}
		e := entry{id: blobID(content, head)}
		// A checkout on Windows may have changed the line endings.
		if was, ok := committed[name]; ok && was.id != e.id && was.id == blobID(bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")), head) {
			e.id = was.id
		}
		if files[name] = e; r.parsed(name) {
			r.blobs[e.id] = content
		}
	}
	return r.stateOf(Commit{ID: trial.WorkingTree}, files)
}

// parsed reports whether a file's content must be read to tell states apart.
func (r *reader) parsed(name string) bool {
	return (module.IsConfig(name) || r.renders(name)) && r.own(name) || slices.Contains(r.versionFiles, name)
}

func (r *reader) stateOf(c Commit, files map[string]entry) (*state, error) {
	var ids []string
	for name, e := range files {
		if r.parsed(name) {
			ids = append(ids, e.id)
		}
	}
	if err := r.read(ids); err != nil {
		return nil, err
	}
	s := &state{Commit: c, files: map[string]entry{}, core: r.coreOf(files)}
	// A lock file that cannot be read, as after a bad merge, locks nothing.
	s.lock, _ = module.ParseLock(r.blobs[files[r.versionFiles[0]].id])
	rest := sha256.New()
	var versions []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !r.own(name) {
			continue
		}
		s.files[name] = files[name]
		g := r.gist(name, files[name].id)
		fmt.Fprintf(rest, "%q %q\n", name, g.Rest)
		if g.Versions != "" {
			versions = append(versions, g.Versions)
		}
		if r.renders(name) {
			s.unrendered = append(s.unrendered, r.Unit.Pin.OtherVersions(r.absolute(name), r.blobs[files[name].id])...)
		}
		s.exists = s.exists || (module.IsConfig(name) || path.Base(name) == unit.FileName) && filepath.Dir(r.absolute(name)) == r.Dir
	}
	slices.Sort(versions)
	s.rest, s.versions = string(rest.Sum(nil)), fmt.Sprint(s.lock, s.core, versions)
	return s, nil
}

func (r *reader) pins(name string) bool { return r.Unit != nil && r.absolute(name) == r.Unit.Pin.File }

func (r *reader) renders(name string) bool {
	return r.Unit != nil && slices.Contains(r.Unit.Files, r.absolute(name))
}

// gist takes a configuration file apart, and widens the paths to the modules that it calls. Any other file is its id.
func (r *reader) gist(name, id string) module.Gist {
	// A unit is rendered only as it is now, so of the changes to Terragrunt's files only the source's version can be tried.
	if r.pins(name) {
		return module.Gist{Versions: string(r.Unit.Pin.In(r.blobs[id]))}
	}
	if r.renders(name) {
		return module.Gist{}
	}
	if !module.IsConfig(name) {
		return module.Gist{Rest: id}
	}
	g, known := r.gists[[2]string{name, id}]
	if !known {
		g = module.GistOf(r.absolute(name), r.blobs[id])
		r.gists[[2]string{name, id}] = g
		for _, folder := range g.Folders {
			r.widen(folder)
		}
	}
	return g
}

// coreOf is the version of the core in the nearest version manager's file that has a line for it.
func (r *reader) coreOf(files map[string]entry) release.Version {
	for _, name := range r.versionFiles[1:] {
		if wish, _ := corefile.Parse(name, r.blobs[files[name].id], r.Core); wish.Text != "" {
			return wish.Exact()
		}
	}
	return ""
}

// store hands over what turns the working tree into a state, unless there is nothing to change.
func (r *reader) store(as release.Version, now, s *state) error {
	var diff Diff
	var ids []string
	for name, e := range s.files {
		if now.files[name].id != e.id || !below(name, r.copied) {
			diff.Write, ids = append(diff.Write, File{Path: r.absolute(name), ID: e.id, Executable: e.executable}), append(ids, e.id)
		}
	}
	for name := range now.files {
		if _, kept := s.files[name]; !kept && below(name, r.copied) {
			diff.Remove = append(diff.Remove, r.absolute(name))
		}
	}
	if s == now || len(diff.Write)+len(diff.Remove) == 0 {
		return nil
	}
	if err := r.read(ids); err != nil {
		return err
	}
	for i, f := range diff.Write {
		diff.Write[i].Content = r.blobs[f.ID]
	}
	return r.Store(as, diff)
}
