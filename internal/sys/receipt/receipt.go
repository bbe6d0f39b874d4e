// Package receipt marks what tfbisect made in the cache folder, which may also hold files of the user's under any name.
// A receipt is an empty file beside what it stands for, so that it is copied and deleted along with their folder.
package receipt

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tfbisect/tfbisect/internal/sys/tree"
)

// Suffix turns a path into that of its receipt.
const Suffix = ".made-by-tfbisect"

// Write records that tfbisect makes the file or folder at path. It creates the folder above that.
func Write(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path+Suffix, nil, 0o644)
}

// Exists reports whether path has a receipt.
func Exists(path string) bool {
	_, err := os.Lstat(path + Suffix)
	return err == nil
}

// Delete removes a file or folder that has a receipt, and then the receipt. It leaves any other alone.
func Delete(path string) error {
	if !Exists(path) {
		return nil
	}
	if err := tree.Delete(path); err != nil {
		return err
	}
	err := os.Remove(path + Suffix)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
