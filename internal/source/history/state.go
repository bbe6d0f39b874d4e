package history

import (
	"bytes"
	"cmp"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/source/git"
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/corefile"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/unit"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// state is the module in the working tree or at one commit.
type state struct {
	Commit
	files map[string]git.File
	// exists is set when the module's folder has a configuration file.
	exists bool
	// versions is the same for states with the same versions, rest for those that differ in nothing else, and exact for
	// those that do not differ at all.
	versions, rest, exact string
	// unrendered lists what may be versions in Terragrunt's files, and that no trial can move.
	unrendered []string
	lock       module.Lock
	wish       corefile.Wish
}

// changedSince names the files that differ from an earlier state's.
func (s *state) changedSince(earlier *state) []string {
	either := maps.Clone(earlier.files)
	maps.Copy(either, s.files)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(either)), func(name string) bool { return s.files[name].ID == earlier.files[name].ID })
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

// workingTree reads the files that git tracks, and the configuration, version files and links that it neither tracks nor ignores.
// Any other file, such as one of secret variables, is the same for every commit.
func (r *reader) workingTree(head string, paths []string) (*state, error) {
	committed, err := r.repo.Files(r.ctx, head, paths...)
	tracked, trackedErr := r.repo.Records(r.ctx, nil, append([]string{"ls-files", "-z", "--cached", "--"}, paths...)...)
	untracked, untrackedErr := r.repo.Records(r.ctx, nil, append([]string{"ls-files", "-z", "--others", "--exclude-standard", "--"}, paths...)...)
	untracked = slices.DeleteFunc(untracked, func(name string) bool {
		_, notLink := os.Readlink(r.absolute(name))
		// A lock file that was never added is what init left, and no change of the user's.
		return notLink != nil && !module.IsConfig(name) && !slices.Contains(r.versionFiles[1:], name)
	})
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
		if !r.own(name) && !r.setsVersions(name) {
			continue
		}
		if f, exists := r.onDisk(name, committed[name], head); exists {
			files[name] = f
		}
	}
	r.local = map[string]git.File{}
	for _, name := range slices.Concat(r.versionFiles, r.versionTargets) {
		if slices.Contains(names, name) {
			continue
		}
		if f, exists := r.onDisk(name, git.File{}, head); exists {
			r.local[name] = f
		}
	}
	return r.stateOf(Commit{ID: trial.WorkingTree}, files)
}

// onDisk reads a file or a link of the working tree.
func (r *reader) onDisk(name string, committed git.File, head string) (f git.File, exists bool) {
	var content []byte
	switch info, err := os.Lstat(r.absolute(name)); {
	case err != nil:
		return f, false
	case info.Mode()&fs.ModeSymlink != 0:
		target, _ := os.Readlink(r.absolute(name))
		content, f.Link = []byte(filepath.ToSlash(target)), true
	case !info.Mode().IsRegular():
		return f, false
	default:
		if content, err = os.ReadFile(r.absolute(name)); err != nil {
			r.opaque[name] = true
			return f, false
		}
	}
	f.ID = blobID(content, head)
	// A checkout on Windows may have changed the line endings, or made a file of a link.
	if committed.ID == f.ID || committed.ID == blobID(bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")), head) {
		f.ID, f.Link = committed.ID, f.Link || committed.Link
	}
	if r.parsed(name, f) {
		r.blobs[f.ID] = content
	}
	return f, true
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
func (r *reader) parsed(name string, f git.File) bool {
	hasPaths := f.Link || module.IsConfig(name) || r.renders(name) || strings.Contains(path.Base(name), ".tfvars")
	return hasPaths && r.own(name) || r.setsVersions(name)
}

func (r *reader) stateOf(c Commit, files map[string]git.File) (*state, error) {
	for name, f := range r.local {
		files[name] = cmp.Or(files[name], f)
	}
	var ids []string
	for name, e := range files {
		if r.parsed(name, e) {
			ids = append(ids, e.ID)
		}
	}
	if err := r.read(ids); err != nil {
		return nil, err
	}
	s := &state{Commit: c, files: map[string]git.File{}, wish: r.wishOf(files)}
	// A lock file that cannot be read, as after a bad merge, locks nothing.
	s.lock, _ = module.ParseLock(r.content(files, r.versionFiles[0]))
	rest, exact := sha256.New(), sha256.New()
	var versions []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		own := r.own(name)
		if !own && !r.setsVersions(name) {
			continue
		}
		fmt.Fprintf(exact, "%q %s\n", name, files[name].ID)
		if files[name].Link {
			r.follow(name, files[name], c.ID == trial.WorkingTree)
		}
		if !own {
			continue
		}
		s.files[name] = files[name]
		g := r.gist(name, files[name])
		fmt.Fprintf(rest, "%q %q\n", name, g.Rest)
		if g.Versions != "" {
			versions = append(versions, g.Versions)
		}
		if r.renders(name) {
			s.unrendered = append(s.unrendered, r.Unit.Pin.OtherVersions(r.absolute(name), r.blobs[files[name].ID])...)
		}
		s.exists = s.exists || (module.IsConfig(name) || path.Base(name) == unit.FileName) && filepath.Dir(r.absolute(name)) == r.Dir
	}
	slices.Sort(versions)
	s.rest, s.versions = string(rest.Sum(nil)), fmt.Sprint(s.lock, s.wish.Text, versions)
	s.exact = string(exact.Sum(nil))
	return s, nil
}

// renders reports whether a file is one of Terragrunt's.
func (r *reader) renders(name string) bool { return slices.Contains(r.Unit.Files, r.absolute(name)) }

// gist takes a configuration file apart, and widens the paths to the modules that it calls. Any other file is its id.
func (r *reader) gist(name string, f git.File) module.Gist {
	id := f.ID
	// A unit is rendered only as it is now, so of the changes to Terragrunt's files only the source's version can be tried.
	switch {
	case r.absolute(name) == r.Unit.Pin.File:
		return module.Gist{Versions: string(r.Unit.Pin.In(r.blobs[id]))}
	case r.renders(name):
		return module.Gist{}
	case f.Link, !module.IsConfig(name):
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

// maxLinks is how many links in a row are followed.
const maxLinks = 8

// content is that of a version file, or of the file that it links to. It is nil if there is none.
func (r *reader) content(files map[string]git.File, name string) []byte {
	for links := 0; files[name].Link && links < maxLinks; links++ {
		target := r.target(name, files[name])
		names := r.namesOf(target)
		if len(names) == 0 {
			outside, _ := textfile.Read(target, textfile.MaxConfig)
			return outside
		}
		name = names[0]
	}
	return r.blobs[files[name].ID]
}

// wishOf is what the nearest version manager's file asks for that has a line for the core.
func (r *reader) wishOf(files map[string]git.File) corefile.Wish {
	for _, name := range r.versionFiles[1:] {
		if wish, _ := corefile.Parse(r.absolute(name), r.content(files, name), r.Core); wish.Text != "" {
			return wish
		}
	}
	return r.outerWish
}

// store hands over what turns the working tree into a state, unless there is nothing to change.
func (r *reader) store(as release.Version, now, s *state) error {
	edit := tree.Edit{Links: map[string]string{}}
	var ids []string
	for name, f := range s.files {
		switch inCopy := tree.Inside(r.absolute(name)); {
		case now.files[name].ID == f.ID && below(name, r.copied):
		case f.Link:
			edit.Links[inCopy] = tree.Inside(r.target(name, f))
		default:
			edit.Put(inCopy, tree.File{Sum: f.ID, Executable: f.Executable})
			ids = append(ids, f.ID)
		}
	}
	for name := range now.files {
		if _, kept := s.files[name]; !kept && below(name, r.copied) {
			edit.Remove = append(edit.Remove, tree.Inside(r.absolute(name)))
		}
	}
	if s == now || len(edit.Write)+len(edit.Links)+len(edit.Remove) == 0 {
		return nil
	}
	if err := r.read(ids); err != nil {
		return err
	}
	for name, f := range edit.Write {
		f.Content = r.blobs[f.Sum]
		edit.Put(name, f)
	}
	return r.Store(as, edit)
}
