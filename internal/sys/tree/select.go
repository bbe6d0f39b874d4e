// Package tree copies a module and what it refers to. A copy mirrors the absolute paths of the originals under
// its own folder, so relative paths and symlinks mean in the copy what they mean outside, and none leads out of it.
package tree

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	ignore "github.com/sabhiram/go-gitignore"

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
)

// The limits on a copy. Every trial gets one, so a larger one is almost always a mistake.
const (
	MaxBytes = 1 << 30
	MaxFiles = 100_000
	maxLinks = 40
)

// ErrTooLarge is returned for a selection past the limits.
var ErrTooLarge = fmt.Errorf("more than %d files or %d MiB would be copied for each trial", MaxFiles, MaxBytes>>20)

// Inside is where an absolute path lies in a copy, relative to the copy's folder.
func Inside(abs string) string {
	volume := filepath.VolumeName(abs)
	return filepath.Join(".", strings.Trim(volume, `:\/`), abs[len(volume):])
}

// Selection gathers what is to be copied. Nothing is read but names and sizes until it is written.
type Selection struct {
	// Except lists absolute paths that are never copied.
	Except []string
	// Ignore, if set, says which files and folders are copied only if they are added by name.
	Ignore func(abs string, isDir bool) bool
	// Unreadable lists what had to be left out.
	Unreadable []string

	entries map[string]entry
	bytes   int64
}

type entry struct {
	mode fs.FileMode
	// target is a symlink's, made absolute.
	target string
	// whole is set for a folder whose content is selected too.
	whole bool
}

// isConfig reports whether a core may read a file of this name unasked.
func isConfig(name string) bool {
	return slices.Contains([]string{".tf", ".tofu", ".tfvars"}, filepath.Ext(strings.TrimSuffix(name, ".json")))
}

// leftOut names what belongs to the user's own runs or version control, and must never reach a trial.
func leftOut(name string) bool {
	if isConfig(name) {
		return false
	}
	return strings.HasSuffix(name, ".tfstate") || strings.Contains(name, ".tfstate.") ||
		slices.Contains([]string{".git", ".hg", ".svn", ".terraform", ".terragrunt-cache", ".terraform.lock.hcl"}, name)
}

// NeverCopied reports whether a relative path leads through something that must never reach a trial.
func NeverCopied(way string) bool {
	return slices.ContainsFunc(strings.Split(filepath.ToSlash(way), "/"), leftOut)
}

// Add selects a file or folder, and the target of every symlink on the way to it or inside it.
// What does not exist is passed over.
func (s *Selection) Add(abs string) error {
	if s.entries == nil {
		s.entries = map[string]entry{}
	}
	real, ok := s.follow(abs, 0)
	if !ok {
		return nil
	}
	return s.add(real)
}

// TryAdd is Add for what may not be needed: past the limits it selects nothing, and says so.
func (s *Selection) TryAdd(abs string) bool {
	if s.entries[abs].whole {
		return true
	}
	before := *s
	s.entries = maps.Clone(s.entries)
	if s.Add(abs) != nil {
		*s = before
		return false
	}
	return true
}

// follow walks a path as the system would, selecting the folders and links on the way, and returns where it ends.
func (s *Selection) follow(path string, links int) (string, bool) {
	volume := filepath.VolumeName(path)
	at := volume + string(filepath.Separator)
	for part := range strings.SplitSeq(filepath.ToSlash(path[len(volume):]), "/") {
		next := filepath.Join(at, part)
		info, err := os.Lstat(next)
		if err != nil || slices.Contains(s.Except, next) {
			return next, false
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			if _, seen := s.entries[next]; !seen && info.IsDir() {
				s.entries[next] = entry{mode: info.Mode()}
			}
			at = next
			continue
		}
		target, err := os.Readlink(next)
		if err != nil || links == maxLinks {
			return next, false
		}
		if !filepath.IsAbs(target) {
			target = at + string(filepath.Separator) + target
		}
		symlink := entry{mode: info.Mode(), target: filepath.Clean(target)}
		var ok bool
		at, ok = s.follow(target, links+1)
		// A ".." after another link leads elsewhere than its spelling says.
		if ok && symlink.target != at {
			if spelt, _ := filepath.EvalSymlinks(symlink.target); spelt != at {
				symlink.target = at
			}
		}
		s.entries[next] = symlink
		if !ok {
			return at, false
		}
	}
	return at, true
}

func (s *Selection) add(real string) error {
	info, err := os.Lstat(real)
	old, seen := s.entries[real]
	switch {
	case err != nil, old.whole, seen && !info.IsDir():
		return nil //nolint:nilerr // It went away while we looked.
	case info.Mode().IsRegular():
		s.entries[real] = entry{mode: info.Mode()}
		s.bytes += info.Size()
	case info.IsDir():
		s.entries[real] = entry{mode: info.Mode(), whole: true}
		if err := s.addChildren(real); err != nil {
			return err
		}
	}
	if s.bytes > MaxBytes || len(s.entries) > MaxFiles {
		return fmt.Errorf("%w (the limit was reached at %s)", ErrTooLarge, real)
	}
	return nil
}

// addLinked selects a link that was met in a folder. What is left out does not come in under another name.
func (s *Selection) addLinked(path string) error {
	real, ok := s.follow(path, 0)
	way, err := filepath.Rel(filepath.Dir(path), real)
	if !ok || err == nil && NeverCopied(way) {
		return nil
	}
	return s.add(real)
}

func (s *Selection) addChildren(dir string) error {
	children, err := os.ReadDir(dir)
	if err != nil {
		s.Unreadable = append(s.Unreadable, dir)
	}
	// An ignored folder is here because it was named, and is then needed whole.
	sifts := s.Ignore != nil && !s.Ignore(dir, true)
	for _, child := range children {
		path := filepath.Join(dir, child.Name())
		ignored := sifts && !isConfig(child.Name()) && s.Ignore(path, child.IsDir())
		if ignored || leftOut(child.Name()) || slices.Contains(s.Except, path) {
			continue
		}
		add := s.add
		if child.Type()&fs.ModeSymlink != 0 {
			add = s.addLinked
		}
		if err := add(path); err != nil {
			return err
		}
	}
	return nil
}

// Write makes the copy in dest.
func (s *Selection) Write(dest string) error {
	root, err := create(dest)
	if err != nil {
		return err
	}
	defer root.Close()
	var links []link
	for _, path := range slices.Sorted(maps.Keys(s.entries)) {
		e, name := s.entries[path], Inside(path)
		switch {
		case e.mode.IsDir():
			err = root.MkdirAll(name, e.mode.Perm()|0o700)
		case e.target != "":
			var target string
			target, err = filepath.Rel(filepath.Dir(name), Inside(e.target))
			links = append(links, link{filepath.Join(dest, name), target})
		default:
			if err = copyFile(path, root, name); errors.Is(err, fs.ErrPermission) {
				s.Unreadable, err = append(s.Unreadable, path), nil
			}
		}
		if err != nil {
			return fmt.Errorf("copying %s: %w", path, err)
		}
	}
	return makeLinks(links)
}

// Ignored reads the nearest .terraformignore, from dir up to the top of its repository, for [Selection.Ignore].
// It is nil if there is none.
func Ignored(dir string) (func(abs string, isDir bool) bool, error) {
	for ; ; dir = filepath.Dir(dir) {
		src, err := textfile.Read(filepath.Join(dir, ".terraformignore"), textfile.MaxConfig)
		if err == nil {
			return ignoredBy(dir, string(src)), nil
		}
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return nil, err
		}
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil || filepath.Dir(dir) == dir {
			return nil, nil
		}
	}
}

func ignoredBy(dir, text string) func(string, bool) bool {
	rules := ignore.CompileIgnoreLines(textfile.Lines(text)...)
	return func(abs string, isDir bool) bool {
		name, err := filepath.Rel(dir, abs)
		if err != nil || name == "." || !filepath.IsLocal(name) {
			return false
		}
		if isDir {
			name += "/"
		}
		return rules.MatchesPath(name)
	}
}
