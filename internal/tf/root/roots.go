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
// source is run through that unit, and is none. A stack is listed if it has yet to generate units, so that they are not
// passed over in silence.
func Roots(dir string) []string {
	var units, stacks, hclFiles []string
	(&Survey{}).walk(dir+string(filepath.Separator), func(path string, d fs.DirEntry) error {
		if d.IsDir() && strings.HasPrefix(d.Name(), ".") && d.Name() != unit.GeneratedName {
			return fs.SkipDir
		}
		if filepath.Ext(path) == ".hcl" && d.Name() != module.LockFile {
			hclFiles = append(hclFiles, Resolved(path))
		}
		if d.Name() == unit.FileName {
			units = append(units, filepath.Dir(path))
		}
		if d.Name() == unit.StackFileName && unit.LacksUnits(filepath.Dir(path)) && !unit.LacksValues(path) {
			stacks = append(stacks, filepath.Dir(path))
		}
		return nil
	})
	// A file that others lie below and include is no unit, unless it has something to run.
	units = slices.DeleteFunc(units, func(dir string) bool {
		file := filepath.Join(Resolved(dir), unit.FileName)
		return hasUnitBelow(hclFiles, file) && !module.HasConfig(dir, release.OpenTofu) && !hasOwnLock(dir)
	})
	wrappers := wrapperCallers(hclFiles)
	isSource := func(dir string) bool { return slices.ContainsFunc(wrappers, newCallee(Resolved(dir), nil).isCalledBy) }
	modules := slices.DeleteFunc(module.Roots(dir), func(dir string) bool { return len(units) > 0 && !hasOwnLock(dir) && isSource(dir) })
	// What a stack generates units from cannot run without the stack's values.
	all := slices.DeleteFunc(slices.Concat(modules, units, stacks), func(dir string) bool {
		return unit.LacksValues(filepath.Join(dir, unit.FileName)) && isSource(dir)
	})
	slices.SortStableFunc(all, func(a, b string) int {
		return slices.Compare(strings.Split(a, string(filepath.Separator)), strings.Split(b, string(filepath.Separator)))
	})
	return slices.Compact(all)
}

func hasOwnLock(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, module.LockFile))
	return err == nil
}
