package tree

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// create opens dir as a root, through which no write can leave it.
func create(dir string) (*os.Root, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return os.OpenRoot(dir)
}

// copyFile keeps mode and time, which end up in archives and their hashes, but lets the owner read.
func copyFile(src string, root *os.Root, name string) error {
	in, err := os.Open(src)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	if err := writeNew(root, name, info.Mode(), in); err != nil {
		return err
	}
	return root.Chtimes(name, info.ModTime(), info.ModTime())
}

func writeNew(root *os.Root, name string, mode fs.FileMode, content io.Reader) error {
	out, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, content)
	return errors.Join(err, out.Chmod(mode.Perm()|0o400), out.Close())
}

// walk calls visit with the path, relative to dir, of everything below it.
func walk(dir string, visit func(name string, d fs.DirEntry) error) error {
	return filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || path == dir {
			return err
		}
		name, err := filepath.Rel(dir, path)
		if err != nil {
			return err
		}
		return visit(name, d)
	})
}

// Copy copies the folder src to the place called at inside dest, over what is there. A symlink stays one if it
// points inside src, and is otherwise replaced by a copy of its target.
func Copy(src, dest, at string) error {
	root, err := create(dest)
	if err != nil {
		return err
	}
	defer root.Close()
	if src, err = filepath.EvalSymlinks(src); err != nil {
		return err
	}
	if err := root.MkdirAll(at, 0o700); err != nil {
		return err
	}
	return copyInto(src, root, at, nil)
}

// copyInto copies a folder's content. Behind holds the links that led to it.
func copyInto(src string, root *os.Root, at string, behind []string) error {
	return walk(src, func(name string, d fs.DirEntry) error {
		from, to := filepath.Join(src, name), filepath.Join(at, name)
		if d.IsDir() && d.Name() == ".git" {
			return filepath.SkipDir
		}
		if target, err := os.Readlink(from); err != nil || staysInside(name, target) {
			return merge(from, root, to)
		}
		links := append(slices.Clip(behind), from)
		real, err := filepath.EvalSymlinks(from)
		if err != nil || slices.ContainsFunc(links, func(link string) bool { return Holds(real, link) }) {
			return nil //nolint:nilerr // A link to nothing, or a loop, has no content to bring.
		}
		if err := merge(real, root, to); err != nil {
			return err
		}
		return copyInto(real, root, to, links)
	})
}

// staysInside reports whether the link at name leads to a place in the same tree. A ".." in mid-path may follow
// another link, and so cannot be judged by its spelling.
func staysInside(name, target string) bool {
	rest := filepath.ToSlash(target) + "/"
	for strings.HasPrefix(rest, "../") {
		rest = rest[len("../"):]
	}
	return !filepath.IsAbs(target) && !strings.Contains(rest, "/../") && filepath.IsLocal(filepath.Join(filepath.Dir(name), target))
}

// merge is place, except that a folder joins a linked one inside the copy, whose other files would else be lost.
func merge(from string, root *os.Root, name string) error {
	if isFolder(root.Stat(name)) && isFolder(os.Lstat(from)) {
		return nil
	}
	return place(from, root, name)
}

func isFolder(info fs.FileInfo, err error) bool { return err == nil && info.IsDir() }

// place puts one folder, file or symlink at name. It replaces a file or link that is there, and never writes through one.
func place(from string, root *os.Root, name string) error {
	if old, err := root.Lstat(name); err == nil {
		if old.IsDir() && isFolder(os.Lstat(from)) {
			return nil
		}
		if err := root.RemoveAll(name); err != nil {
			return err
		}
	}
	return placeNew(from, root, name)
}

func placeNew(from string, root *os.Root, name string) error {
	info, err := os.Lstat(from)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return root.Mkdir(name, info.Mode().Perm()|0o700)
	case info.Mode().IsRegular():
		return copyFile(from, root, name)
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return root.Symlink(target, name)
	}
	return nil
}

// Clone copies a copy as it is, links included, to a folder that is empty or not there. It leaves out the
// entries of src itself that are named in except.
func Clone(src, dest string, except ...string) error {
	var links []link
	if err := cloneInto(src, dest, except, &links); err != nil {
		return err
	}
	return makeLinks(links)
}

// cloneInto has a root for each folder, since one that is given a path opens every folder on the way. Dest is reached
// through no link, since each folder is new and links are made later.
func cloneInto(src, dest string, except []string, later *[]link) error {
	entries, err := os.ReadDir(src)
	if err != nil {
		return err
	}
	root, err := create(dest)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, e := range entries {
		if slices.Contains(except, e.Name()) {
			continue
		}
		from, to := filepath.Join(src, e.Name()), filepath.Join(dest, e.Name())
		if e.Type()&fs.ModeSymlink != 0 {
			var target string
			target, err = os.Readlink(from)
			*later = append(*later, link{to, target})
		} else {
			err = placeNew(from, root, e.Name())
		}
		if err == nil && e.IsDir() {
			err = cloneInto(from, to, nil, later)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// link is a symlink that is yet to be made, at a path that leads through no other.
type link struct{ path, target string }

// makeLinks comes after all else, since Windows has one kind of link for files and one for folders, and chooses by
// what the target is at that moment.
func makeLinks(links []link) error {
	for _, l := range links {
		if err := os.Symlink(l.target, l.path); err != nil {
			return err
		}
	}
	return nil
}

// Switch turns dest, which began as a clone of from, into one of to. What was added to dest since then stays,
// and so do changes to files that from and to have in common.
func Switch(from, to, dest string) error {
	if from == "" {
		return Clone(to, dest)
	}
	root, err := create(dest)
	if err != nil {
		return err
	}
	defer root.Close()
	var gone []string
	if err := walk(from, func(name string, _ fs.DirEntry) error {
		if _, err := os.Lstat(filepath.Join(to, name)); err != nil {
			gone = append(gone, name)
		}
		return nil
	}); err != nil {
		return err
	}
	for _, name := range slices.Backward(gone) {
		// A folder stays if the trial has put something in it.
		if info, err := root.Lstat(name); err == nil {
			if err := root.Remove(name); err != nil && !info.IsDir() {
				return err
			}
		}
	}
	return walk(to, func(name string, _ fs.DirEntry) error {
		if same(filepath.Join(from, name), filepath.Join(to, name)) {
			return nil
		}
		return place(filepath.Join(to, name), root, name)
	})
}

func same(a, b string) bool {
	x, errA := digest(a)
	y, errB := digest(b)
	return errA == nil && errB == nil && bytes.Equal(x, y)
}

func digest(path string) ([]byte, error) {
	info, err := os.Lstat(path)
	if err != nil || info.IsDir() {
		return []byte("folder"), err
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		target, err := os.Readlink(path)
		return []byte("link " + target), err
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	h := sha256.New()
	_, err = io.Copy(h, f)
	return h.Sum(nil), err
}

// Fingerprint changes when any name or content below dir does, apart from the files that except accepts.
func Fingerprint(dir string, except func(name string) bool) (string, error) {
	h := sha256.New()
	err := walk(dir, func(name string, _ fs.DirEntry) error {
		if except(name) {
			return nil
		}
		sum, err := digest(filepath.Join(dir, name))
		fmt.Fprintf(h, "%q %x\n", name, sum)
		return err
	})
	return hex.EncodeToString(h.Sum(nil)), err
}

// Delete removes a whole copy, also when a trial has left read-only folders in it.
func Delete(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// CopyFile copies one file into dir, under a new name.
func CopyFile(src, dir, name string) error {
	root, err := create(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return copyFile(src, root, name)
}
