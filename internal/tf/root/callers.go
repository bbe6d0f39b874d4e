package root

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tfbisect/tfbisect/internal/tf/module"
)

// repository is what the modules and Terragrunt files of one repository call.
type repository struct {
	top     string
	callers []caller
	env     []string

	mu sync.Mutex
	// remotes has the names of each checkout's remotes, once they have been asked for.
	remotes map[string][]string
}

// caller is a module's folder, or a file of a wrapper such as Terragrunt.
type caller struct {
	path    string
	wrapper string
	backend string
	sources []source
}

// liveCaller names a live root module or a Terragrunt unit that calls the module in dir, directly or not.
func (s *Survey) liveCaller(dir string) string {
	repo := s.repositoryOf(dir)
	called := []string{dir}
	for i := 0; i < len(called); i++ {
		for _, c := range repo.callers {
			if slices.Contains(called, c.path) || !slices.ContainsFunc(c.sources, func(src source) bool { return repo.leadsTo(src, called[i]) }) {
				continue
			}
			name := module.Relative(repo.top, c.path)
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

func (s *Survey) repositoryOf(dir string) *repository {
	top := s.topOf(dir)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.repositories == nil {
		s.repositories = map[string]*repository{}
	}
	if s.repositories[top] == nil {
		s.repositories[top] = s.readRepository(top)
	}
	return s.repositories[top]
}

func (s *Survey) readRepository(top string) *repository {
	var moduleDirs, hclFiles []string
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
	repo := &repository{top: top, env: s.Env, remotes: map[string][]string{}, callers: wrapperCallers(hclFiles)}
	for _, dir := range slices.Compact(moduleDirs) {
		outline := module.ReadOutline(dir)
		c := caller{path: dir, backend: outline.Backend}
		for _, expr := range outline.Sources {
			for _, text := range newSpeller(outline.Values, nil).spell(expr) {
				c.sources = append(c.sources, parseSource(text, dir, false))
			}
		}
		// A folder that links to another's files runs that configuration as surely as one that calls it.
		for _, linked := range outline.LinkedDirs {
			c.sources = append(c.sources, source{path: linked})
		}
		repo.callers = append(repo.callers, c)
	}
	return repo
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
	shared := []string{resolved(home), resolved(os.TempDir()), resolved("/tmp")}
	top := dir
	for range maxClimb {
		parent := filepath.Dir(top)
		if slices.Contains(shared, parent) || slices.Contains(shared, top) || filepath.Dir(parent) == parent {
			break
		}
		top = parent
	}
	for _, named := range s.Tops {
		if named = resolved(named); filepath.IsLocal(module.Relative(named, top)) {
			top = named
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

// resolved is an absolute path without links. A path that does not exist stays as it is.
func resolved(path string) string {
	path, _ = filepath.Abs(path)
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	return path
}

// remoteNames lists what a git source may call a checkout.
func (r *repository) remoteNames(checkout string) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	names, known := r.remotes[checkout]
	if !known {
		for line := range strings.Lines(string(git(checkout, r.env, "config", "--local", "--get-regexp", `^remote\..*\.url$`))) {
			names = append(names, repositoryName(strings.TrimSpace(line)))
		}
		r.remotes[checkout] = names
	}
	return names
}
