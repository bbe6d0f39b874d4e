// Package testfiles lays files out for a test. It imports nothing of tfbisect's, so that any package's tests can use it.
package testfiles

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Files has the content of each file by its path.
type Files map[string]string

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Lay writes read-only files in a new folder. A content of "->x" is a link, in which @ stands for that folder.
func Lay(t testing.TB, all Files) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	Must(t, err)
	for name, content := range all {
		path := filepath.Join(dir, name)
		Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if target, isLink := strings.CutPrefix(content, "->"); isLink {
			Must(t, os.Symlink(strings.Replace(target, "@", dir, 1), path))
		} else {
			Must(t, os.WriteFile(path, []byte(content), 0o400))
		}
	}
	return dir
}
