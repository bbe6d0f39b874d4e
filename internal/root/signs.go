package root

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tfbisect/tfbisect/internal/module"
	"github.com/tfbisect/tfbisect/internal/textfile"
	"github.com/tfbisect/tfbisect/internal/tfstate"
)

// Survey looks for signs that modules manage real objects, beyond a backend block and the state in its usual place.
// It reads each repository once, and is safe for concurrent use.
type Survey struct {
	// CacheDir is passed over, since the states in it are those of trials.
	CacheDir string
	Env      []string
	// Tops are folders that the user named as holding many modules. Outside version control they stand for the repository.
	Tops []string

	mu           sync.Mutex
	repositories map[string]*repository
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
	s.walk(dir, func(path string, d fs.DirEntry) error {
		name := module.Relative(dir, path)
		if kind := signOf(path, name, d); kind != "" {
			found = kind + ", " + name
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// walk visits what is in and below dir. It does not enter the folders that tools fill with other people's files.
func (s *Survey) walk(dir string, visit func(path string, d fs.DirEntry) error) {
	cache, _ := filepath.EvalSymlinks(s.CacheDir)
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		switch {
		case err != nil || path == dir:
			return nil //nolint:nilerr // What cannot be read shows nothing.
		case d.IsDir() && (path == filepath.Join(cache, "runs") || d.Name() == ".git" || d.Name() == "node_modules"):
			return fs.SkipDir
		}
		if err := visit(path, d); err != nil {
			return err
		}
		if d.IsDir() && (d.Name() == ".terraform" || d.Name() == terragruntCache) {
			return fs.SkipDir
		}
		return nil
	})
}

// signOf says what kind of sign a file or folder is, if any. The name is its path from the module.
func signOf(path, name string, d fs.DirEntry) string {
	base := strings.ToLower(d.Name())
	switch {
	case base == terragruntCache:
		return "Terragrunt's cache"
	case base == ".terraform" && recordedBackend(path).Type != "":
		return "a backend that init recorded"
	case d.IsDir() || module.IsConfig(base):
		return ""
	case isTerragruntFile(base):
		return "a Terragrunt file"
	case strings.Contains(base, ".tfbackend"):
		return "a backend's configuration"
	}
	// A link counts as its target. A pipe or a device must not be opened.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	switch start := head(path); {
	case strings.Contains(base, ".tfstate") && mayHoldObjects(path), looksLikeState(start) && holdsObjects(path):
		return "a state"
	case configuresBackend(strings.ToLower(name), start):
		return "a backend's configuration"
	}
	return ""
}

// head is the start of a file, which is enough to tell what it is.
func head(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 8<<10))
	return bytes.TrimSpace(textfile.Decode(start))
}

var stateKey = regexp.MustCompile(`"(lineage|terraform_version|serial|check_results|instances|encrypted_data)"\s*:`)

func looksLikeState(start []byte) bool {
	return bytes.HasPrefix(start, []byte("{")) && stateKey.Match(start)
}

// holdsObjects is for a file whose name does not say that it is a state, and so needs its content to prove it.
func holdsObjects(path string) bool {
	src, err := textfile.Read(path, textfile.MaxState)
	if err != nil {
		return true
	}
	state, err := tfstate.Parse(src, path)
	return err == nil && (state.Encrypted || len(state.Instances) > 0)
}

var (
	backendBlock = regexp.MustCompile(`(?m)^\s*(terraform\s*\{\s*)?(backend\s+"[^"\n]+"|cloud)\s*\{`)
	assignment   = regexp.MustCompile(`(?m)(?:^|[{,])\s*"?(\w+)"?\s*[=:{]`)

	// stateLocators are the settings by which the backends find a state.
	stateLocators = []string{
		"address", "bucket", "conn_str", "container_name", "dynamodb_table", "key", "organization", "path", "prefix", "secret_suffix",
		"storage_account_name", "workspace_dir", "workspaces",
	}
	// unmistakable are the groups of settings that only a backend's configuration has, whatever its file is called.
	unmistakable = [][]string{{"bucket", "key"}, {"bucket", "prefix"}, {"container_name", "key"}, {"address", "lock_address"}, {"conn_str"}, {"use_lockfile"}}
)

// configuresBackend reports whether a file is meant for init's -backend-config, or is a template of a backend block.
func configuresBackend(name string, start []byte) bool {
	ending := filepath.Ext(name)
	if strings.Contains(filepath.Base(name), ".tf.") || slices.Contains([]string{".tftpl", ".tpl", ".tmpl"}, ending) {
		return backendBlock.Match(start)
	}
	variables := ending == ".tfvars" || ending == ".json"
	if !variables && !slices.Contains([]string{"", ".hcl", ".conf", ".config", ".cfg", ".backend", ".properties"}, ending) {
		return false
	}
	set := map[string]bool{}
	for _, match := range assignment.FindAllSubmatch(start, -1) {
		set[string(match[1])] = true
	}
	isSet := func(setting string) bool { return set[setting] }
	if strings.Contains(name, "backend") {
		return slices.ContainsFunc(stateLocators, isSet)
	}
	// A module's own variables may well be called bucket and key.
	if (variables || strings.Contains(name, "tftest") || name == "tfbisect.hcl") && !bytes.Contains(start, []byte(".tfstate")) {
		return false
	}
	return slices.ContainsFunc(unmistakable, func(group []string) bool {
		return !slices.ContainsFunc(group, func(setting string) bool { return !isSet(setting) })
	})
}
