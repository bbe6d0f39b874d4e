package root

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/unit"
	"github.com/tfbisect/tfbisect/release"
)

// Roots lists the root modules and the Terragrunt units in and below dir. A module that a unit there has for its
// source is run through that unit, and is none.
func Roots(dir string) []string {
	var units, hclFiles []string
	(&Survey{}).walk(dir+string(filepath.Separator), func(path string, d fs.DirEntry) error {
		if d.IsDir() && strings.HasPrefix(d.Name(), ".") {
			return fs.SkipDir
		}
		if filepath.Ext(path) == ".hcl" && d.Name() != module.LockFile {
			hclFiles = append(hclFiles, Resolved(path))
		}
		if d.Name() == unit.FileName {
			units = append(units, filepath.Dir(path))
		}
		return nil
	})
	// A file that others lie below and include is no unit, unless it has something to run.
	units = slices.DeleteFunc(units, func(dir string) bool {
		file := filepath.Join(Resolved(dir), unit.FileName)
		return hasUnitBelow(hclFiles, file) && !module.HasConfig(dir, release.OpenTofu) && !hasOwnLock(dir)
	})
	wrappers := wrapperCallers(hclFiles)
	modules := slices.DeleteFunc(module.Roots(dir), func(dir string) bool {
		return len(units) > 0 && !hasOwnLock(dir) && slices.ContainsFunc(wrappers, newCallee(Resolved(dir), nil).isCalledBy)
	})
	all := append(modules, units...)
	slices.SortStableFunc(all, func(a, b string) int {
		return slices.Compare(strings.Split(a, string(filepath.Separator)), strings.Split(b, string(filepath.Separator)))
	})
	return slices.Compact(all)
}

func hasOwnLock(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, module.LockFile))
	return err == nil
}
