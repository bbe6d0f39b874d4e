package root

import (
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/unit"
)

// Survey looks for signs that modules manage real objects, beyond a backend block and the state in its usual place.
// It reads each repository once, and is safe for concurrent use.
type Survey struct {
	// CacheDir is passed over, since the states in it are those of trials.
	CacheDir string
	Env      []string
	// Tops are folders that the user named as holding many modules. Outside version control they stand for the repository.
	Tops []string

	// known has, for each question about a path, the function that [once] answers it with.
	known sync.Map
}

// once answers a question about a path only the first time that it is asked, since every root of a run may ask it.
func once[T any](s *Survey, question, path string, answer func() T) T {
	first, _ := s.known.LoadOrStore([2]string{question, path}, sync.OnceValue(answer))
	return first.(func() T)()
}

// Sign says why the module in dir counts as live. It is empty if nothing says so.
func (s *Survey) Sign(dir string) string {
	if file := s.telltale(dir); file != "" {
		return "it has " + file
	}
	return s.liveCaller(dir)
}

// telltale describes the first file in or below dir that only a module in real use has.
func (s *Survey) telltale(dir string) (found string) {
	// Each entry is a folder to search, by the name that it has from dir. Links to folders add more.
	folders := [][2]string{{dir, ""}}
	for i := 0; i < len(folders) && found == ""; i++ {
		top, prefix := folders[i][0], folders[i][1]
		s.walk(top, func(path string, d fs.DirEntry) error {
			name := prefix + module.Relative(top, path)
			if kind := signOf(path, name, d); kind != "" {
				found = kind + ", " + name
				return fs.SkipAll
			}
			if d.Type() == fs.ModeSymlink && i == 0 && tree.IsDir(path) && !tree.Holds(Resolved(path), dir) {
				folders = append(folders, [2]string{Resolved(path), name + "/"})
			}
			return nil
		})
	}
	return found
}

// walk visits what is in and below dir. It does not enter the folders that tools fill with other people's files.
func (s *Survey) walk(dir string, visit func(path string, d fs.DirEntry) error) {
	cache, _ := filepath.EvalSymlinks(s.CacheDir)
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		switch {
		case err != nil || path == dir:
			return nil //nolint:nilerr // What cannot be read shows nothing.
		case d.IsDir() && (s.CacheDir != "" && path == filepath.Join(cache, "runs") || d.Name() == ".git" || d.Name() == "node_modules"):
			return fs.SkipDir
		}
		if err := visit(path, d); err != nil {
			return err
		}
		if d.IsDir() && (filepath.Base(filepath.Dir(path)) == ".terraform" || d.Name() == unit.CacheName) {
			return fs.SkipDir
		}
		return nil
	})
}

// signOf says what kind of sign a file or folder is, if any. The name is its path from the module.
func signOf(path, name string, d fs.DirEntry) string {
	base := strings.ToLower(d.Name())
	switch {
	case base == unit.CacheName:
		return "Terragrunt's cache"
	case base == ".terraform" && ReadRecord(path).Type != "":
		return "a backend that init recorded"
	case base == ".terraform" && selectsRemoteWorkspace(path):
		return "a selected workspace"
	case d.IsDir(), strings.HasSuffix(filepath.ToSlash(path), "/.terraform/terraform.tfstate"):
		return ""
	case isTerragruntFile(base):
		return "a Terragrunt file"
	case strings.Contains(base, ".tfbackend"):
		return "a backend's configuration"
	}
	namedState := strings.Contains(base, ".tfstate") && !slices.Contains([]string{".md", ".tf", ".sh", ".py"}, filepath.Ext(base))
	// A link counts as its target, which may be on a disk that is not mounted. A pipe or a device must not be opened.
	info, err := os.Stat(path)
	if err != nil && namedState {
		return "a state"
	}
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	start, compressed := head(path)
	switch {
	case namedState && mayHoldObjects(path, true), looksLikeState(start) && (compressed || shownState.Match(start) || mayHoldObjects(path, false)):
		return "a state"
	case configuresBackend(strings.ToLower(name), start):
		return "a backend's configuration"
	}
	return ""
}

// selectsRemoteWorkspace reports whether a .terraform folder selects a workspace that has no folder for local state.
func selectsRemoteWorkspace(dataDir string) bool {
	name := selectedWorkspace(dataDir)
	return name != "default" && !tree.IsDir(filepath.Join(filepath.Dir(dataDir), "terraform.tfstate.d", name))
}

// head is the start of a file, which is enough to tell what it is.
func head(path string) (start []byte, compressed bool) {
	file, err := os.Open(path)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	const size = 8 << 10
	start, _ = io.ReadAll(io.LimitReader(file, size))
	if unpacked, err := gzip.NewReader(bytes.NewReader(start)); err == nil {
		start, _ = io.ReadAll(io.LimitReader(unpacked, size))
		compressed = true
	}
	return bytes.TrimSpace(textfile.Decode(start)), compressed
}

var (
	stateKey = regexp.MustCompile(`"(lineage|terraform_version|serial|check_results|instances|encrypted_data)"\s*:`)
	// shownState is how `terraform show -json` begins when the state holds something.
	shownState = regexp.MustCompile(`^\{\s*"format_version":[^{]*"values":\s*\{`)
)

func looksLikeState(start []byte) bool {
	return bytes.HasPrefix(start, []byte("{")) && stateKey.Match(start)
}
