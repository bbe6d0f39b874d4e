package root

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/tf/corefile"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/unit"
	"github.com/tfbisect/tfbisect/release"
)

// OtherReaders lists the root modules and units in the repository of dir, but for that one, which may read a
// configuration file or a Terragrunt file. Parts are folders that the module in dir is known to use.
func (s *Survey) OtherReaders(dir, file string, parts []string) []string {
	top := s.topOf(dir)
	if filepath.Ext(file) == ".hcl" {
		return others(s.unitsReading(top, file, dir), dir)
	}
	callers := s.callersIn(top)
	reached := slices.DeleteFunc(slices.Clone(callers), func(c caller) bool { return c.wrapper != "" || !holds(c.path, file) })
	var readers []string
	for i := 0; i < len(reached); i++ {
		c := reached[i]
		if c.wrapper != "" {
			readers = append(readers, s.unitsReading(top, c.path, "")...)
			continue
		}
		m, isPart, hasBackend := newCallee(c.path, s.Env), slices.Contains(parts, c.path), c.backend != ""
		for _, above := range callers {
			if above.path == c.path || !m.isCalledBy(above) {
				continue
			}
			// A unit's source may have a backend block for Terragrunt to fill.
			isPart, hasBackend = true, hasBackend && above.wrapper == ""
			if !slices.ContainsFunc(reached, func(known caller) bool { return known.path == above.path }) {
				reached = append(reached, above)
			}
		}
		if !isPart || hasBackend || isRunInPlace(c.path) {
			readers = append(readers, c.path)
		}
	}
	return others(readers, dir)
}

// SharingCoreFile lists the other root modules and units whose core is chosen by the same version file as that of dir,
// or like it by none.
func (s *Survey) SharingCoreFile(dir string, core release.Core) []string {
	own, roots := corefile.Find(dir, core).File, Roots(s.topOf(dir))
	var linked []string
	for _, other := range roots {
		linked = append(linked, module.ReadOutline(other).LinkedDirs...)
	}
	return others(slices.DeleteFunc(roots, func(other string) bool {
		onlyLendsFiles := slices.Contains(linked, other) && module.ReadOutline(other).Backend == "" && !isRunInPlace(other)
		return onlyLendsFiles || corefile.Find(other, core).File != own
	}), dir)
}

// isRunInPlace reports whether a folder has what only running it leaves, or is a unit.
func isRunInPlace(dir string) bool {
	return has(dir, "terraform.tfstate") || hasOwnLock(dir) || unit.Is(dir)
}

func others(dirs []string, own string) []string {
	slices.Sort(dirs)
	return slices.DeleteFunc(slices.Compact(dirs), func(dir string) bool { return dir == own })
}

// holds reports whether a file, which need not exist yet, is in a folder or linked into it.
func holds(dir, file string) bool {
	entries, _ := os.ReadDir(dir)
	return filepath.Dir(file) == dir || slices.ContainsFunc(entries, func(e os.DirEntry) bool {
		return e.Type() == os.ModeSymlink && Resolved(filepath.Join(dir, e.Name())) == file
	})
}

// unitsReading lists the units that may read one of a wrapper's files, without running Terragrunt. Known, if set, is a
// unit that does. If the file's name does not even lead to that one, it is computed, and any unit may read the file.
func (s *Survey) unitsReading(top, file, known string) []string {
	if wrapperOf(file) != "" && filepath.Base(file) != unit.FileName {
		return []string{filepath.Dir(file)}
	}
	_, hclFiles := s.configurationIn(top)
	var units, readers []string
	for _, path := range hclFiles {
		if filepath.Base(path) != unit.FileName || hasUnitBelow(hclFiles, path) && !hasOwnLock(filepath.Dir(path)) {
			continue
		}
		units = append(units, filepath.Dir(path))
		if slices.ContainsFunc(includedBy(path, hclFiles), func(read string) bool { return Resolved(read) == file }) {
			readers = append(readers, filepath.Dir(path))
		}
	}
	if len(readers) == 0 || known != "" && !slices.Contains(readers, known) {
		return units
	}
	return readers
}

var parentUnit = regexp.MustCompile(`find_in_parent_folders\(\s*\)`)

// includedBy lists a unit's file, and those of the candidates that it names, directly or not. Of several with one
// name, those in the folders above the unit are meant, if there are any.
func includedBy(unitFile string, candidates []string) []string {
	isAbove := func(path string) bool { return filepath.IsLocal(module.Relative(filepath.Dir(path), unitFile)) }
	read := []string{unitFile}
	for i := 0; i < len(read); i++ {
		src, _ := textfile.Read(read[i], textfile.MaxConfig)
		text := parentUnit.ReplaceAllString(string(src), unit.FileName)
		for _, path := range candidates {
			name := filepath.Base(path)
			if slices.Contains(read, path) || !strings.Contains(text, name) {
				continue
			}
			inItsPlace := func(other string) bool { return filepath.Base(other) == name && isAbove(other) }
			withFolder := filepath.Base(filepath.Dir(path)) + "/" + name
			if isAbove(path) || strings.Contains(text, withFolder) || !slices.ContainsFunc(candidates, inItsPlace) {
				read = append(read, path)
			}
		}
	}
	return read
}
