package tree

import (
	"os"
	"path/filepath"
)

// Holds reports whether a path is a folder's own or lies below it, going by their names alone.
func Holds(dir, path string) bool {
	way, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(way)
}

// IsDir reports whether a path leads to a folder.
func IsDir(path string) bool { return isFolder(os.Stat(path)) }
