package root

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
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
	var reached []caller
	isReached := map[string]bool{}
	reach := func(c caller) {
		if !isReached[c.path] {
			isReached[c.path], reached = true, append(reached, c)
		}
	}
	// The file need not exist yet.
	for _, c := range slices.Concat(s.modulesAt(top)[filepath.Dir(file)], s.modulesAt(top)[file]) {
		reach(c)
	}
	var readers []string
	for i := 0; i < len(reached); i++ {
		c := reached[i]
		if c.wrapper != "" {
			readers = append(readers, s.unitsReading(top, c.path, "")...)
			continue
		}
		isPart, hasBackend := slices.Contains(parts, c.path), c.backend != ""
		for _, above := range s.callersOf(top, c.path) {
			// A unit's source may have a backend block for Terragrunt to fill.
			isPart, hasBackend = true, hasBackend && above.wrapper == ""
			reach(above)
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
	top := s.topOf(dir)
	byFile := once(s, "core files of "+string(core), top, func() map[string][]string { return rootsByCoreFile(top, core) })
	return others(slices.Clone(byFile[corefile.Find(dir, core).File]), dir)
}

func rootsByCoreFile(top string, core release.Core) map[string][]string {
	roots, byFile := Roots(top), map[string][]string{}
	var linked []string
	for _, dir := range roots {
		linked = append(linked, module.ReadOutline(dir).LinkedDirs...)
	}
	for _, dir := range roots {
		onlyLendsFiles := slices.Contains(linked, dir) && module.ReadOutline(dir).Backend == "" && !isRunInPlace(dir)
		if file := corefile.Find(dir, core).File; !onlyLendsFiles {
			byFile[file] = append(byFile[file], dir)
		}
	}
	return byFile
}

// isRunInPlace reports whether a folder has what only running it leaves, or is a unit.
func isRunInPlace(dir string) bool {
	return has(dir, "terraform.tfstate") || hasOwnLock(dir) || unit.Is(dir)
}

func others(dirs []string, own string) []string {
	slices.Sort(dirs)
	return slices.DeleteFunc(slices.Compact(dirs), func(dir string) bool { return dir == own })
}

// modulesAt has a repository's modules by their folders, and by the targets of the links in those.
func (s *Survey) modulesAt(top string) map[string][]caller {
	return once(s, "modules", top, func() map[string][]caller {
		all := map[string][]caller{}
		for _, c := range s.callersIn(top) {
			if c.wrapper != "" {
				continue
			}
			all[c.path] = append(all[c.path], c)
			entries, _ := os.ReadDir(c.path)
			for _, e := range entries {
				if link := filepath.Join(c.path, e.Name()); e.Type() == os.ModeSymlink && !tree.IsDir(link) {
					all[Resolved(link)] = append(all[Resolved(link)], c)
				}
			}
		}
		return all
	})
}

// callersOf lists what calls the module in a folder directly.
func (s *Survey) callersOf(top, dir string) []caller {
	return once(s, "callers of "+dir, top, func() []caller {
		m := newCallee(dir, s.Env)
		return slices.DeleteFunc(slices.Clone(s.callersIn(top)), func(c caller) bool { return c.path == dir || !m.isCalledBy(c) })
	})
}

// unitsReading lists the units that may read one of a wrapper's files, without running Terragrunt. Known, if set, is a
// unit that does. If the file's name does not even lead to that one, it is computed, and any unit may read the file.
func (s *Survey) unitsReading(top, file, known string) []string {
	if wrapperOf(file) != "" && filepath.Base(file) != unit.FileName {
		return []string{filepath.Dir(file)}
	}
	units := once(s, "units", top, func() unitFiles { return s.readUnits(top) })
	readers := units.readers[file]
	if len(readers) == 0 || known != "" && !slices.Contains(readers, known) {
		readers = units.dirs
	}
	return slices.Clone(readers)
}

// unitFiles are a repository's units, and for each file those that name it.
type unitFiles struct {
	dirs    []string
	readers map[string][]string
}

func (s *Survey) readUnits(top string) unitFiles {
	units := unitFiles{readers: map[string][]string{}}
	_, hclFiles := s.configurationIn(top)
	for _, path := range hclFiles {
		dir := filepath.Dir(path)
		if filepath.Base(path) != unit.FileName || hasUnitBelow(hclFiles, path) && !hasOwnLock(dir) {
			continue
		}
		units.dirs = append(units.dirs, dir)
		for _, read := range includedBy(path, hclFiles) {
			units.readers[Resolved(read)] = append(units.readers[Resolved(read)], dir)
		}
	}
	return units
}

var parentUnit = regexp.MustCompile(`find_in_parent_folders\(\s*\)`)

// includedBy lists a unit's file, and those of the candidates that it names, directly or not. Of several with one
// name, those in the folders above the unit are meant, if there are any.
func includedBy(unitFile string, candidates []string) []string {
	isAbove := func(path string) bool { return tree.Holds(filepath.Dir(path), unitFile) }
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
