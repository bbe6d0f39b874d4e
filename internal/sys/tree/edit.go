package tree

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Edit is a change to a module's files that a trial runs with. Its names are paths inside a copy.
type Edit struct {
	Write  map[string]File `json:"write,omitempty"`
	Remove []string        `json:"remove,omitempty"`
	// Links has the target of each symbolic link.
	Links map[string]string `json:"links,omitempty"`
}

// File is the new content of a file. One that was executable stays so.
type File struct {
	Content []byte `json:"-"`
	// Sum names the content of an edit that is stored, so that edits can share it.
	Sum        string `json:"sum"`
	Executable bool   `json:"executable,omitempty"`
}

// Put has the edit give a file new content.
func (e *Edit) Put(name string, f File) {
	if e.Write == nil {
		e.Write = map[string]File{}
	}
	e.Write[name] = f
}

// Apply makes the edit in the copy in dir: it removes, writes, and then links. A link in a file's place is replaced, not followed.
func (e Edit) Apply(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range e.Remove {
		if err := root.RemoveAll(name); err != nil {
			return err
		}
	}
	for name, f := range e.Write {
		mode := fs.FileMode(0o600)
		if f.Executable {
			mode = 0o700
		} else if info, err := root.Stat(name); err == nil {
			mode |= info.Mode()
		}
		if err := errors.Join(root.MkdirAll(filepath.Dir(name), 0o700), root.RemoveAll(name)); err != nil {
			return err
		}
		if err := writeNew(root, name, mode, bytes.NewReader(f.Content)); err != nil {
			return err
		}
	}
	for name, target := range e.Links {
		if err := putLink(root, name, target); err != nil {
			return err
		}
	}
	return nil
}

// putLink makes a relative link, and only in a folder that no link leads to, so that it cannot leave the copy.
func putLink(root *os.Root, name, target string) error {
	dir := filepath.Dir(name)
	for above := dir; above != "."; above = filepath.Dir(above) {
		if _, err := root.Readlink(above); err == nil {
			return fmt.Errorf("the link %s lies in a folder that is a link now", filepath.Base(name))
		}
	}
	way, err := filepath.Rel(dir, target)
	return errors.Join(err, root.MkdirAll(dir, 0o700), root.RemoveAll(name), root.Symlink(way, name))
}

// WriteFile replaces the file called name inside the copy in dir.
func WriteFile(dir, name string, content []byte) error {
	return Edit{Write: map[string]File{name: {Content: content}}}.Apply(dir)
}

// Remove takes a file or folder out of the copy in dir.
func Remove(dir, name string) error { return Edit{Remove: []string{name}}.Apply(dir) }
