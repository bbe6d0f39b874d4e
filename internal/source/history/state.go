package history

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/source/git"
	"github.com/tfbisect/tfbisect/internal/tf/corefile"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/unit"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// reader reads the states of one module. Its paths are from the repository's top, with slashes.
type reader struct {
	Options
	ctx  context.Context
	repo checkout
	// unit is empty for a plain root module, which is a unit without any file of Terragrunt's.
	unit *unit.Unit
	// base is the commit that Since means.
	base string
	// paths are the files and folders that the module may read, and copied those of them that trials see now.
	paths, copied []string
	// versionFiles are the lock file, and then the version managers' files from the module's folder upwards.
	versionFiles []string
	// opaque are the files whose content in a commit is not what a checkout gives. They are always taken as they are now.
	opaque map[string]bool
	gists  map[[2]string]module.Gist
	// blobs holds the content of each file that has been read, by its id, and size counts the bytes that came from git.
	blobs map[string][]byte
	size  int
}

func newReader(ctx context.Context, repo checkout, o Options) *reader {
	r := &reader{Options: o, ctx: ctx, repo: repo, unit: cmp.Or(o.Unit, &unit.Unit{}), gists: map[[2]string]module.Gist{}, blobs: map[string][]byte{}}
	for _, covered := range o.Covered {
		r.widen(covered)
	}
	r.copied = slices.Clone(r.paths)
	if o.Since != "" {
		for _, file := range r.unit.Files {
			r.widen(file)
		}
	}
	dir := module.Relative(r.repo.Dir, o.Dir)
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
	if name := module.Relative(r.repo.Dir, abs); filepath.IsLocal(name) && !below(name, r.paths) {
		r.paths = append(r.paths, name)
	}
}

func (r *reader) absolute(name string) string {
	return filepath.Join(r.repo.Dir, filepath.FromSlash(name))
}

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
	files map[string]git.File
	// exists is set when the module's folder has a configuration file.
	exists bool
	// versions is the same for states with the same versions, and rest for those that differ in nothing else.
	versions, rest string
	// unrendered lists what may be versions in Terragrunt's files, and that no trial can move.
	unrendered []string
	lock       module.Lock
	core       release.Version
}

func (r *reader) commit(c git.Commit, paths []string, now *state) (*state, error) {
	files, err := r.repo.Files(r.ctx, c.ID, paths...)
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
	return r.stateOf(Commit{ID: release.Version(c.ID), Title: c.Subject}, files)
}

// workingTree reads the files that git tracks, and the configuration files that it neither tracks nor ignores.
// Any other file, such as one of secret variables, is the same for every commit.
func (r *reader) workingTree(head string, paths []string) (*state, error) {
	committed, err := r.repo.Files(r.ctx, head, paths...)
	tracked, trackedErr := r.repo.Records(r.ctx, nil, append([]string{"ls-files", "-z", "--cached", "--"}, paths...)...)
	untracked, untrackedErr := r.repo.Records(r.ctx, nil, append([]string{"ls-files", "-z", "--others", "--exclude-standard", "--"}, paths...)...)
	untracked = slices.DeleteFunc(untracked, func(name string) bool { return !module.IsConfig(name) })
	names := slices.Concat(slices.Collect(maps.Keys(committed)), tracked, untracked)
	filters, filtersErr := r.repo.Records(r.ctx, names, "check-attr", "-z", "--stdin", "filter")
	if err := errors.Join(err, trackedErr, untrackedErr, filtersErr); err != nil {
		return nil, err
	}
	// A filter, such as LFS or git-crypt, stores a file in another form than it has on disk.
	r.opaque = map[string]bool{}
	for answer := range slices.Chunk(filters, 3) {
		r.opaque[answer[0]] = len(answer) == 3 && answer[2] != "unspecified" && answer[2] != "unset"
	}
	files := map[string]git.File{}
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
		e := git.File{ID: blobID(content, head)}
		// A checkout on Windows may have changed the line endings.
		if was, ok := committed[name]; ok && was.ID != e.ID && was.ID == blobID(bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")), head) {
			e.ID = was.ID
		}
		files[name] = e
		if r.parsed(name) {
			r.blobs[e.ID] = content
		}
	}
	return r.stateOf(Commit{ID: trial.WorkingTree}, files)
}

// blobID is the id that git gives some content, in a repository whose ids are as long as the given one.
func blobID(content []byte, like string) string {
	blob := fmt.Appendf(nil, "blob %d\x00%s", len(content), content)
	if len(like) == 2*sha256.Size {
		return fmt.Sprintf("%x", sha256.Sum256(blob))
	}
	return fmt.Sprintf("%x", sha1.Sum(blob))
}

// maxBlobs limits the content that is read from the history.
const maxBlobs = 256 << 20

// read puts the content of files into r.blobs.
func (r *reader) read(ids []string) error {
	contents, err := r.repo.Contents(r.ctx, slices.DeleteFunc(ids, func(id string) bool { return r.blobs[id] != nil }))
	for id, content := range contents {
		r.blobs[id] = content
		r.size += len(content)
	}
	if r.size > maxBlobs {
		return fmt.Errorf("the module's files in these commits take more than %d MiB: pass a later --since", maxBlobs>>20)
	}
	return err
}

// parsed reports whether a file's content must be read to tell states apart.
func (r *reader) parsed(name string) bool {
	return (module.IsConfig(name) || r.renders(name)) && r.own(name) || slices.Contains(r.versionFiles, name)
}

func (r *reader) stateOf(c Commit, files map[string]git.File) (*state, error) {
	var ids []string
	for name, e := range files {
		if r.parsed(name) {
			ids = append(ids, e.ID)
		}
	}
	if err := r.read(ids); err != nil {
		return nil, err
	}
	s := &state{Commit: c, files: map[string]git.File{}, core: r.coreOf(files)}
	// A lock file that cannot be read, as after a bad merge, locks nothing.
	s.lock, _ = module.ParseLock(r.blobs[files[r.versionFiles[0]].ID])
	rest := sha256.New()
	var versions []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !r.own(name) {
			continue
		}
		s.files[name] = files[name]
		g := r.gist(name, files[name].ID)
		fmt.Fprintf(rest, "%q %q\n", name, g.Rest)
		if g.Versions != "" {
			versions = append(versions, g.Versions)
		}
		if r.renders(name) {
			s.unrendered = append(s.unrendered, r.unit.Pin.OtherVersions(r.absolute(name), r.blobs[files[name].ID])...)
		}
		s.exists = s.exists || (module.IsConfig(name) || path.Base(name) == unit.FileName) && filepath.Dir(r.absolute(name)) == r.Dir
	}
	slices.Sort(versions)
	s.rest, s.versions = string(rest.Sum(nil)), fmt.Sprint(s.lock, s.core, versions)
	return s, nil
}

// renders reports whether a file is one of Terragrunt's.
func (r *reader) renders(name string) bool { return slices.Contains(r.unit.Files, r.absolute(name)) }

// gist takes a configuration file apart, and widens the paths to the modules that it calls. Any other file is its id.
func (r *reader) gist(name, id string) module.Gist {
	// A unit is rendered only as it is now, so of the changes to Terragrunt's files only the source's version can be tried.
	switch {
	case r.absolute(name) == r.unit.Pin.File:
		return module.Gist{Versions: string(r.unit.Pin.In(r.blobs[id]))}
	case r.renders(name):
		return module.Gist{}
	case !module.IsConfig(name):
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
func (r *reader) coreOf(files map[string]git.File) release.Version {
	for _, name := range r.versionFiles[1:] {
		if wish, _ := corefile.Parse(name, r.blobs[files[name].ID], r.Core); wish.Text != "" {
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
		if now.files[name].ID != e.ID || !below(name, r.copied) {
			diff.Write, ids = append(diff.Write, File{Path: r.absolute(name), ID: e.ID, Executable: e.Executable}), append(ids, e.ID)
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
