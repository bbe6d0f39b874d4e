package tree

import (
	"os"
	"path/filepath"
)

// Edit is a change to a module's files that a trial runs with. Its names are paths inside a copy.
type Edit struct {
	Remove []string
	Write  map[string]File
}

// File is the new content of a file. One that was executable stays so.
type File struct {
	Content    []byte
	Executable bool
}

// Put has the edit give a file new content.
func (e *Edit) Put(name string, f File) {
	if e.Write == nil {
		e.Write = map[string]File{}
	}
	e.Write[name] = f
}

// Apply makes the edit in the copy in dir: it removes, and then writes.
func (e Edit) Apply(dir string) error {
	for _, name := range e.Remove {
		if err := Remove(dir, name); err != nil {
			return err
		}
	}
	for name, f := range e.Write {
		if err := WriteFile(dir, name, f.Content); err != nil {
			return err
		}
		if !f.Executable {
			continue
		}
		if err := os.Chmod(filepath.Join(dir, name), 0o700); err != nil {
			return err
		}
	}
	return nil
}
