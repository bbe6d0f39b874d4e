package job

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/internal/environ"
	"github.com/tfbisect/tfbisect/internal/module"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/textfile"
	"github.com/tfbisect/tfbisect/internal/tfstate"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// stateHome is where the user's own state is.
type stateHome struct {
	// live says why the module counts as live. It is empty if it does not.
	live      string
	workspace string
	backend   string
	// path is the state's file, unless a remote backend has it.
	path string
	// fromInit names the backend's settings that only this folder's data has.
	fromInit []string
}

func findState(o Options, env []string) (home stateHome, err error) {
	under := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(o.Dir, path)
	}
	var backend *module.Backend
	for _, layer := range append([]scenario.Layer{{}}, o.Scenario.Layers()...) {
		// A backend that only the other core would read holds real objects all the same.
		other := map[release.Core]release.Core{release.Terraform: release.OpenTofu, release.OpenTofu: release.Terraform}[o.Scenario.Core]
		for _, core := range []release.Core{o.Scenario.Core, other} {
			if dir := under(layer.Dir); backend == nil && module.HasConfig(dir, core) {
				if config, err := module.Load(dir, core); err == nil {
					backend = config.Root().Backend
				} else if core == o.Scenario.Core {
					return home, err
				}
			}
		}
	}
	data := under(cmp.Or(environ.Get(env, "TF_DATA_DIR"), ".terraform"))
	recorded := recordedBackend(data)
	// So does one whose block a wrapper generates, and is not there now.
	if backend == nil && recorded.Type != "" && recorded.Type != "local" {
		backend = &module.Backend{Type: recorded.Type}
	}
	local := cmp.Or(backend, &module.Backend{})
	selected, _ := os.ReadFile(filepath.Join(data, "environment"))
	home.workspace = cmp.Or(o.Workspace, environ.Get(env, "TF_WORKSPACE"), local.Workspace, string(bytes.TrimSpace(selected)), "default")
	if !validWorkspace(home.workspace) {
		return home, fmt.Errorf("%q is not the name of a workspace: pass --workspace NAME", home.workspace)
	}
	if backend != nil {
		home.backend, home.live = backend.Type, "it has a backend, "+backend.Type
		if backend.Type != "local" {
			if backend.Type != "cloud" {
				home.fromInit = givenAtInit(*backend, recorded)
			}
			return home, nil
		}
		if recorded.Type == "local" {
			local.Path, local.WorkspaceDir = cmp.Or(recorded.Path, local.Path), cmp.Or(recorded.WorkspaceDir, local.WorkspaceDir)
		}
	}
	workspaces := under(cmp.Or(local.WorkspaceDir, "terraform.tfstate.d"))
	files := []string{under(cmp.Or(local.Path, "terraform.tfstate"))}
	if home.path = files[0]; home.workspace != "default" {
		home.path = filepath.Join(workspaces, home.workspace, "terraform.tfstate")
	}
	others, _ := os.ReadDir(workspaces)
	for _, e := range others {
		files = append(files, filepath.Join(workspaces, e.Name(), "terraform.tfstate"))
	}
	if i := slices.IndexFunc(files, holdsObjects); i >= 0 && home.live == "" {
		home.live = "it has local state, " + module.Relative(o.Dir, files[i])
	}
	return home, nil
}

// recordedBackend is what init noted, which also has the settings that it was given with -backend-config.
func recordedBackend(dataDir string) module.Backend {
	var record struct {
		Backend struct {
			Type   string
			Config map[string]json.RawMessage
		}
	}
	src, _ := os.ReadFile(filepath.Join(dataDir, "terraform.tfstate"))
	_ = json.Unmarshal(src, &record)
	settings := map[string]string{}
	for name, raw := range record.Backend.Config {
		var text string
		if json.Unmarshal(raw, &text) == nil && text != "" {
			settings[name] = text
		}
	}
	return module.Backend{Type: record.Backend.Type, Path: settings["path"], WorkspaceDir: settings["workspace_dir"], Settings: settings}
}

// givenAtInit names the settings that init had from elsewhere than the block. Credentials choose no state.
func givenAtInit(block, recorded module.Backend) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(recorded.Settings)) {
		value, written := block.Settings[name]
		// A setting that is written as an expression cannot be compared.
		if block.Type == recorded.Type && !redact.Credential(name) && (!written || value != "" && value != recorded.Settings[name]) {
			names = append(names, name)
		}
	}
	return names
}

// UsesOpenTofu reports whether a module's lock file or configuration files show that it is run with OpenTofu.
func UsesOpenTofu(dir string) bool {
	lock, _ := module.ReadLock(dir)
	for p := range lock {
		if p.Host() == release.OpenTofu.Host() {
			return true
		}
	}
	return !module.HasConfig(dir, release.Terraform) && module.HasConfig(dir, release.OpenTofu)
}

// holdsObjects errs towards yes: only a state that is plainly empty, as after a destroy, does not make a module live.
func holdsObjects(path string) bool {
	src, err := textfile.Read(path, textfile.MaxState)
	if err != nil {
		_, missing := os.Lstat(path)
		return missing == nil
	}
	state, err := tfstate.Parse(src, path)
	return len(src) > 0 && (err != nil || state.Encrypted || len(state.Instances) > 0)
}

// coreFile looks for a version manager's file from dir upwards. One that names no exact version is passed over.
func coreFile(dir string, core release.Core) release.Version {
	for ; ; dir = filepath.Dir(dir) {
		if src, err := textfile.Read(filepath.Join(dir, "."+string(core)+"-version"), 1<<20); err == nil {
			line, _, _ := strings.Cut(strings.TrimSpace(string(src)), "\n")
			v, _ := release.ParseVersion(line)
			return v
		}
		if filepath.Dir(dir) == dir {
			return ""
		}
	}
}

const maxEarlier = 8

// earlierLocks reads the lock file's past from git. Without git or a history there is none.
func earlierLocks(dir string, env []string) (locks []module.Lock) {
	if _, err := os.Stat(filepath.Join(dir, module.LockFile)); err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	git := func(args ...string) []byte {
		cmd := exec.CommandContext(ctx, "git", args...)
		cmd.Dir, cmd.Env = dir, append(slices.Clone(env), "GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1")
		out, _ := cmd.Output()
		return out
	}
	for commit := range strings.FieldsSeq(string(git("log", "--no-show-signature", "--format=%H", fmt.Sprint("-", maxEarlier), "--", module.LockFile))) {
		if lock, err := module.ParseLock(git("cat-file", "blob", commit+":./"+module.LockFile)); err == nil && len(lock) > 0 {
			locks = append(locks, lock)
		}
	}
	return locks
}
