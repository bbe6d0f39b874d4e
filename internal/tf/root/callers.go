package root

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tfbisect/tfbisect/internal/source/git"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/module"
)

// caller is a module's folder, or a file of a wrapper such as Terragrunt.
type caller struct {
	path    string
	wrapper string
	backend string
	sources []source
}

// callee is a module whose callers are looked for.
type callee struct {
	// checkout is empty outside version control.
	dir, checkout string
	// remotes lists what a git source may call the checkout.
	remotes func() []string
}

func newCallee(dir string, env []string) callee {
	checkout := CheckoutOf(dir)
	return callee{dir, checkout, sync.OnceValue(func() (names []string) {
		repo := git.Repository{Dir: cmp.Or(checkout, dir), Env: env}
		urls, _ := repo.Run(context.Background(), "config", "--local", "--get-regexp", `^remote\..*\.url$`)
		for line := range strings.Lines(urls) {
			names = append(names, repositoryName(strings.TrimSpace(line)))
		}
		return names
	})}
}

func (m callee) isCalledBy(c caller) bool {
	return slices.ContainsFunc(c.sources, func(leadsTo source) bool { return leadsTo(m) })
}

// liveCaller names a live root module or a Terragrunt unit that calls the module in dir, directly or not.
func (s *Survey) liveCaller(dir string) string {
	top := s.topOf(dir)
	called := []string{dir}
	for i := 0; i < len(called); i++ {
		for _, c := range s.callersOf(top, called[i]) {
			if slices.Contains(called, c.path) {
				continue
			}
			name := module.Relative(top, c.path)
			if c.wrapper != "" {
				return c.wrapper + " uses it, in " + name
			}
			if name == "." {
				name = "the repository's top folder"
			}
			if c.backend != "" {
				return fmt.Sprintf("it is called from %s, which has a backend, %s", name, c.backend)
			}
			if file := s.telltale(c.path); file != "" {
				return fmt.Sprintf("it is called from %s, which has %s", name, file)
			}
			called = append(called, c.path)
		}
	}
	return ""
}

// callersIn reads what the modules and the wrappers' files of one repository call.
func (s *Survey) callersIn(top string) []caller {
	return once(s, "callers in", top, func() []caller {
		moduleDirs, hclFiles := s.configurationIn(top)
		callers := wrapperCallers(hclFiles)
		for _, dir := range moduleDirs {
			outline := module.ReadOutline(dir)
			c := caller{path: dir, backend: outline.Backend, sources: newSpeller(outline.Values, nil).sources(outline.Sources, dir, false)}
			// A folder that links to another's files runs that configuration as surely as one that calls it.
			for _, linked := range outline.LinkedDirs {
				c.sources = append(c.sources, folder(linked))
			}
			callers = append(callers, c)
		}
		return callers
	})
}

// configurationIn lists the folders of a repository's modules, and the files that may be a wrapper's.
func (s *Survey) configurationIn(top string) (moduleDirs, hclFiles []string) {
	s.walk(top, func(path string, d fs.DirEntry) error {
		switch {
		case d.IsDir():
		case module.IsConfig(d.Name()):
			moduleDirs = append(moduleDirs, filepath.Dir(path))
		case strings.HasSuffix(strings.TrimSuffix(d.Name(), ".json"), ".hcl") && d.Name() != module.LockFile:
			hclFiles = append(hclFiles, path)
		}
		return nil
	})
	slices.Sort(moduleDirs)
	return slices.Compact(moduleDirs), hclFiles
}

// maxClimb is how far above a module that is under no version control its callers are looked for.
const maxClimb = 4

// topOf finds the top of the repository that dir belongs to. A submodule belongs to the repository around it.
func (s *Survey) topOf(dir string) string {
	if top := CheckoutOf(dir); top != "" {
		for {
			link, _ := os.ReadFile(filepath.Join(top, ".git"))
			outer := CheckoutOf(filepath.Dir(top))
			if !strings.Contains(filepath.ToSlash(string(link)), "/modules/") || outer == "" || outer == top {
				return top
			}
			top = outer
		}
	}
	home, _ := os.UserHomeDir()
	shared := []string{Resolved(home), Resolved(os.TempDir()), Resolved("/tmp")}
	top := dir
	for range maxClimb {
		parent := filepath.Dir(top)
		if slices.Contains(shared, parent) || slices.Contains(shared, top) || filepath.Dir(parent) == parent {
			break
		}
		top = parent
	}
	for _, named := range s.Tops {
		if tree.Holds(Resolved(named), top) {
			top = Resolved(named)
		}
	}
	return top
}

// CheckoutOf is the nearest folder, from dir upwards, that is the top of a checkout. It is empty if there is none.
func CheckoutOf(dir string) string {
	for ; ; dir = filepath.Dir(dir) {
		for _, name := range []string{".git", ".hg", ".jj", ".svn"} {
			if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
				return dir
			}
		}
		if filepath.Dir(dir) == dir {
			return ""
		}
	}
}

// Resolved is an absolute path without links. A path that does not exist stays as it is.
func Resolved(path string) string {
	path, _ = filepath.Abs(path)
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	return path
}
