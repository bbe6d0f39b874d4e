package tree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	ignore "github.com/sabhiram/go-gitignore"

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
)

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
