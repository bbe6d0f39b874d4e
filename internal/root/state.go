// Package root reads what lies around a root module's configuration: where its state is, which core runs it, and
// whether it manages real objects. It never writes.
package root

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfbisect/tfbisect/internal/environ"
	"github.com/tfbisect/tfbisect/internal/module"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/textfile"
	"github.com/tfbisect/tfbisect/internal/tfstate"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// State is where the user's own state is.
type State struct {
	// Live says why the module counts as live: it has a backend, or a workspace holds objects. It may be empty.
	Live      string
	Workspace string
	Backend   string
	// Path is the workspace's state file, unless a remote backend has it.
	Path string
	// Absent is set when the state is local, and no workspace has anything to plan against.
	Absent bool
	// Populated names the local workspaces that may hold objects.
	Populated []string
	// FromInit names the backend's settings that only this folder's .terraform has.
	FromInit []string
}

// FindState finds the state that the core would use in dir. The workspace may be empty.
func FindState(dir string, sc scenario.Scenario, workspace string, env []string) (state State, err error) {
	backend, err := declaredBackend(dir, sc)
	if err != nil {
		return state, err
	}
	dataDir := under(dir, cmp.Or(environ.Get(env, "TF_DATA_DIR"), ".terraform"))
	recorded := recordedBackend(dataDir)
	// A wrapper may generate the backend block, which is then not there now.
	if backend == nil && recorded.Type != "" {
		backend = &module.Backend{Type: recorded.Type}
	}
	settings := cmp.Or(backend, &module.Backend{})
	selected, _ := os.ReadFile(filepath.Join(dataDir, "environment"))
	state.Workspace = cmp.Or(workspace, environ.Get(env, "TF_WORKSPACE"), settings.Workspace, string(bytes.TrimSpace(selected)), "default")
	if !ValidWorkspace(state.Workspace) {
		return state, fmt.Errorf("%q is not the name of a workspace: pass --workspace NAME", state.Workspace)
	}
	if backend != nil {
		state.Backend, state.Live = backend.Type, "it has a backend, "+backend.Type
		if backend.Type != "local" {
			if backend.Type != "cloud" {
				state.FromInit = givenAtInit(*backend, recorded)
			}
			return state, nil
		}
		if recorded.Type == "local" {
			settings.Path, settings.WorkspaceDir = cmp.Or(recorded.Path, settings.Path), cmp.Or(recorded.WorkspaceDir, settings.WorkspaceDir)
		}
	}
	state.findFiles(dir, *settings)
	return state, nil
}

// findFiles looks for the files of a local backend.
func (s *State) findFiles(dir string, backend module.Backend) {
	workspaces := under(dir, cmp.Or(backend.WorkspaceDir, "terraform.tfstate.d"))
	files := []string{under(dir, cmp.Or(backend.Path, "terraform.tfstate"))}
	if s.Path = files[0]; s.Workspace != "default" {
		s.Path = filepath.Join(workspaces, s.Workspace, "terraform.tfstate")
	}
	names := []string{"default"}
	others, _ := os.ReadDir(workspaces)
	for _, e := range others {
		names, files = append(names, e.Name()), append(files, filepath.Join(workspaces, e.Name(), "terraform.tfstate"))
	}
	for i, file := range files {
		if mayHoldObjects(file) {
			s.Live, s.Populated = cmp.Or(s.Live, "it has local state, "+module.Relative(dir, file)), append(s.Populated, names[i])
		}
	}
	if len(s.Populated) > 0 {
		return
	}
	info, err := os.Stat(s.Path)
	s.Absent = s.Backend == "" || err != nil || info.Size() == 0
}

// EmptyWorkspace is the error for a workspace with nothing to plan against, beside others. A plan there would pass for
// clean, and say nothing of the objects that the user has.
func EmptyWorkspace(name string, others []string) error {
	return fmt.Errorf("workspace %q holds no object, so a plan against it shows nothing: pass --workspace with one of %q, or --plan-only to plan from empty state", name, others)
}

// ValidWorkspace reports whether a name can be a workspace's.
func ValidWorkspace(name string) bool {
	return filepath.IsLocal(name) && filepath.Base(name) == name && name != "."
}

func under(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// declaredBackend is the first backend block in the module, or in a folder that the scenario lays over it.
func declaredBackend(dir string, sc scenario.Scenario) (*module.Backend, error) {
	// A backend that only the other core would read holds real objects all the same.
	otherCore := release.OpenTofu
	if sc.Core == release.OpenTofu {
		otherCore = release.Terraform
	}
	for _, layer := range append([]scenario.Layer{{}}, sc.Layers()...) {
		for _, core := range []release.Core{sc.Core, otherCore} {
			if !module.HasConfig(under(dir, layer.Dir), core) {
				continue
			}
			config, err := module.Load(under(dir, layer.Dir), core)
			switch {
			case err != nil && core == sc.Core:
				return nil, err
			case err == nil && config.Root().Backend != nil:
				return config.Root().Backend, nil
			}
		}
	}
	return nil, nil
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

// mayHoldObjects errs towards yes: only a state that is plainly empty, as after a destroy, does not make a module live.
func mayHoldObjects(path string) bool {
	src, err := textfile.Read(path, textfile.MaxState)
	if err != nil {
		_, missing := os.Lstat(path)
		return missing == nil
	}
	state, err := tfstate.Parse(src, path)
	return len(src) > 0 && (err != nil || state.Encrypted || len(state.Instances) > 0)
}
