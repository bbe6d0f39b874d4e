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
	"github.com/tfbisect/tfbisect/scenario"
)

// Roots lists the root modules and the Terragrunt units in and below dir. A module that a unit there has for its
// source is run through that unit, and is none. A stack is listed if it has yet to generate units, so that they are not
// passed over in silence.
func Roots(dir string) []string {
	var units, stacks, hclFiles []string
	folders := []string{filepath.Clean(dir)}
	(&Survey{}).walk(dir+string(filepath.Separator), func(path string, d fs.DirEntry) error {
		if d.IsDir() && strings.HasPrefix(d.Name(), ".") && d.Name() != unit.GeneratedName {
			return fs.SkipDir
		}
		if d.IsDir() && !strings.Contains(module.Relative(dir, path), unit.GeneratedName) {
			folders = append(folders, path)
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
	modules := slices.DeleteFunc(rootModules(folders), func(dir string) bool { return len(units) > 0 && !hasOwnLock(dir) && isSource(dir) })
	// What a stack generates units from cannot run without the stack's values.
	all := slices.DeleteFunc(slices.Concat(modules, units, stacks), func(dir string) bool {
		return unit.LacksValues(filepath.Join(dir, unit.FileName)) && isSource(dir)
	})
	slices.SortStableFunc(all, func(a, b string) int {
		return slices.Compare(strings.Split(a, string(filepath.Separator)), strings.Split(b, string(filepath.Separator)))
	})
	return slices.Compact(all)
}

// rootModules lists those of some folders that hold a root module. One that another module calls, or that a scenario
// lays over one, is none, unless it has a lock file or scenario of its own.
func rootModules(folders []string) (found []string) {
	parts := map[string]bool{}
	for _, dir := range folders {
		sc, _ := scenario.Load(dir)
		if !module.HasConfig(dir, release.OpenTofu) && len(sc.Layers()) == 0 {
			continue
		}
		found = append(found, dir)
		for _, layer := range sc.Layers() {
			if layer.Dir != "" {
				parts[Resolved(filepath.Join(dir, layer.Dir))] = true
			}
		}
		// A module that cannot be read is still listed, so that the check reports it.
		if t, err := module.Load(Resolved(dir), release.OpenTofu); err == nil {
			for _, m := range t.Modules[1:] {
				parts[m.Dir] = true
			}
		}
	}
	return slices.DeleteFunc(found, func(dir string) bool { return parts[Resolved(dir)] && !hasOwnLock(dir) && !has(dir, scenario.FileName) })
}

func has(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

func hasOwnLock(dir string) bool { return has(dir, module.LockFile) }
