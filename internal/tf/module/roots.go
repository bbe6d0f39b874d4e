package module

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// Roots lists the root modules in and below dir. A folder that another module calls, or that a scenario lays over
// one, is none, unless it has a lock file or scenario of its own.
func Roots(dir string) []string {
	var found []string
	parts := map[string]bool{}
	real := func(path string) string {
		abs, _ := filepath.Abs(path)
		resolved, _ := filepath.EvalSymlinks(abs)
		return resolved
	}
	_ = filepath.WalkDir(dir+string(filepath.Separator), func(path string, d fs.DirEntry, err error) error {
		path = filepath.Clean(path)
		switch {
		case err != nil || !d.IsDir():
			return nil //nolint:nilerr // What cannot be read holds no module that could be checked.
		case path != filepath.Clean(dir) && (strings.HasPrefix(d.Name(), ".") || d.Name() == "node_modules"):
			return filepath.SkipDir
		}
		sc, _ := scenario.Load(path)
		if !HasConfig(path, release.OpenTofu) && len(sc.Layers()) == 0 {
			return nil
		}
		found = append(found, path)
		for _, layer := range sc.Layers() {
			if layer.Dir != "" {
				parts[real(filepath.Join(path, layer.Dir))] = true
			}
		}
		// A module that cannot be read is still listed, so that the check reports it.
		if t, err := Load(real(path), release.OpenTofu); err == nil {
			for _, m := range t.Modules[1:] {
				parts[m.Dir] = true
			}
		}
		return nil
	})
	return slices.DeleteFunc(found, func(path string) bool {
		return parts[real(path)] && !slices.ContainsFunc([]string{LockFile, scenario.FileName}, func(name string) bool {
			_, err := os.Stat(filepath.Join(path, name))
			return err == nil
		})
	})
}
