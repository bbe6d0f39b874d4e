package history

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/source/git"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/corefile"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/unit"
	"github.com/tfbisect/tfbisect/scenario"
)

// reader reads the states of one module. Its paths are from the repository's top, with slashes.
type reader struct {
	Options
	ctx  context.Context
	repo checkout
	// base is the commit that Since means.
	base string
	// paths are the files and folders that the module may read, and copied those of them that trials see now.
	paths, copied []string
	// versionFiles are the lock file, and then the version managers' files from the module's folder upwards.
	// versionTargets are where those lead that are links.
	versionFiles, versionTargets []string
	// outerWish is what a version manager's file above the repository asks for.
	outerWish corefile.Wish
	// local are the version files that are only on this machine, and so go with any commit that lacks its own.
	local map[string]git.File
	// aside has the hidden files and the prose that have been met, and is true for those that the module may read.
	aside map[string]bool
	// admitted counts the latter.
	admitted int
	// opaque are the files whose content in a commit is not what a checkout gives. They are always taken as they are now.
	opaque map[string]bool
	gists  map[[2]string]module.Gist
	// blobs holds the content of each file that has been read, by its id, and size counts the bytes that came from git.
	blobs map[string][]byte
	size  int
}

func newReader(ctx context.Context, repo checkout, o Options) *reader {
	// A plain root module is a unit without any file of Terragrunt's.
	o.Unit = cmp.Or(o.Unit, &unit.Unit{})
	r := &reader{Options: o, ctx: ctx, repo: repo, gists: map[[2]string]module.Gist{}, blobs: map[string][]byte{}, aside: map[string]bool{}}
	for _, covered := range o.Covered {
		r.widen(covered)
	}
	r.copied = slices.Clone(r.paths)
	if o.Since != "" {
		for _, file := range o.Unit.Files {
			r.widen(file)
		}
	}
	r.outerWish = corefile.Find(filepath.Dir(repo.Dir), o.Core)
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

// breadth grows whenever the module turns out to read more than was known.
func (r *reader) breadth() int { return len(r.paths) + len(r.versionTargets) + r.admitted }

// namesOf lists the names that the repository has for a path: its own, and that of its target if it is a link.
func (r *reader) namesOf(abs string) (names []string) {
	if dir, err := filepath.EvalSymlinks(filepath.Dir(abs)); err == nil {
		abs = filepath.Join(dir, filepath.Base(abs))
	}
	real, _ := filepath.EvalSymlinks(abs)
	for _, each := range slices.Compact([]string{abs, cmp.Or(real, abs)}) {
		if name := module.Relative(r.repo.Dir, each); filepath.IsLocal(name) {
			names = append(names, name)
		}
	}
	return names
}

// including adds a file or folder to some paths, if it is in the repository.
func (r *reader) including(paths []string, abs string) []string {
	for _, name := range r.namesOf(abs) {
		if !below(name, paths) {
			paths = append(paths, name)
		}
	}
	return paths
}

func (r *reader) widen(abs string) { r.paths = r.including(r.paths, abs) }

func (r *reader) absolute(name string) string {
	return filepath.Join(r.repo.Dir, filepath.FromSlash(name))
}

// target is the absolute path that a link leads to. Its content must have been read.
func (r *reader) target(name string, link git.File) string {
	target := filepath.FromSlash(string(r.blobs[link.ID]))
	if filepath.IsAbs(target) {
		return filepath.Clean(target)
	}
	return filepath.Join(filepath.Dir(r.absolute(name)), target)
}

// follow has the next reading take in what a link leads to.
func (r *reader) follow(name string, link git.File, inWorkingTree bool) {
	target := r.target(name, link)
	if r.setsVersions(name) {
		r.versionTargets = r.including(r.versionTargets, target)
		return
	}
	r.widen(target)
	if inWorkingTree {
		r.copied = r.including(r.copied, target)
	}
}

func (r *reader) setsVersions(name string) bool {
	return slices.Contains(r.versionFiles, name) || slices.Contains(r.versionTargets, name)
}

// own reports whether a file is one of the module's own, whose changes make the git axis. Hidden files and prose are
// so only if the module may read them, and no trial may ever get a state.
func (r *reader) own(name string) bool {
	base := path.Base(name)
	isState := strings.Contains(base, ".tfstate") && !module.IsConfig(base)
	switch {
	case r.opaque[name], r.setsVersions(name), base == module.LockFile, isState:
		return false
	case slices.Contains(r.paths, name):
		return true
	case base == scenario.FileName, !below(name, r.paths):
		return false
	}
	inSight := func(p string) bool {
		return below(name, []string{p}) && len(asideBy(strings.TrimPrefix(name, p+"/"))) == 0
	}
	if slices.ContainsFunc(r.paths, inSight) {
		return true
	}
	if _, met := r.aside[name]; !met {
		r.aside[name] = false
	}
	return r.aside[name]
}

// asideBy lists the parts of a path that make it hidden, or prose.
func asideBy(name string) (parts []string) {
	for part := range strings.SplitSeq(name, "/") {
		if strings.HasPrefix(part, ".") {
			parts = append(parts, part)
		}
	}
	if path.Ext(name) == ".md" {
		parts = append(parts, ".md")
	}
	return parts
}

// admitMentioned makes a hidden file or prose the module's own if any configuration has a word by which it could be
// named. That errs on the side of trying a commit, since a path can be put together in any way.
func (r *reader) admitMentioned() {
	mentions := map[string]bool{}
	mentioned := func(word string) bool {
		if _, known := mentions[word]; !known {
			text := []byte(word)
			mentions[word] = slices.ContainsFunc(slices.Collect(maps.Values(r.blobs)), func(blob []byte) bool { return bytes.Contains(blob, text) })
		}
		return mentions[word]
	}
	for name, admitted := range r.aside {
		if admitted || tree.NeverCopied(name) {
			continue
		}
		words := asideBy(name)
		// A folder of data, such as an archive's source, is read whole.
		for dir := path.Dir(name); dir != "." && !module.HasConfig(r.absolute(dir), r.Core) && below(dir, r.paths); dir = path.Dir(dir) {
			words = append(words, path.Base(dir)+`"`)
		}
		if slices.ContainsFunc(words, mentioned) {
			r.aside[name] = true
			r.admitted++
		}
	}
}
