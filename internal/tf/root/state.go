// Package root reads what lies around a root module's configuration: where its state is, which core runs it, and
// whether it manages real objects. It never writes.
package root

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/sys/environ"
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/tfstate"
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
	// Host is that of a cloud or remote backend.
	Host string
	// InitialisedBy is the release of the core that last set up the backend here, if it said so.
	InitialisedBy release.Version
}

// FindState finds the state that the core would use in dir, for the module in configDir. The two differ only for a
// Terragrunt unit. The workspace may be empty.
func FindState(dir, configDir string, sc scenario.Scenario, workspace string, env []string) (state State, err error) {
	backend, err := declaredBackend(configDir, sc)
	if err != nil {
		return state, err
	}
	given, err := module.BackendSettings(sc.BackendConfig, func(name string) string { return module.Under(dir, name) })
	if err != nil {
		return state, err
	}
	dataDir := DataDir(dir, env)
	recorded := ReadRecord(dataDir)
	// A wrapper may generate the backend block, which is then not there now.
	if backend == nil {
		backend = &module.Backend{Type: recorded.Type}
	}
	state.Workspace = cmp.Or(workspace, environ.Get(env, "TF_WORKSPACE"), backend.Workspace, selectedWorkspace(dataDir))
	if !ValidWorkspace(state.Workspace) {
		return state, fmt.Errorf("%q is not the name of a workspace: pass --workspace NAME", state.Workspace)
	}
	// As for init, settings that are given take the place of those that an earlier init was given.
	if len(sc.BackendConfig) == 0 {
		given = recorded.Beyond(*backend)
		// Credentials choose no state.
		state.FromInit = slices.DeleteFunc(slices.Sorted(maps.Keys(given)), func(name string) bool { return given[name] == "" || redact.Credential(name) })
	}
	setting := func(name string) string { return cmp.Or(given[name], backend.Settings[name]) }
	state.Backend, state.InitialisedBy = backend.Type, recorded.Core
	if backend.Type != "" {
		state.Live = "it has a backend, " + backend.Type
	}
	switch backend.Type {
	case "", "local":
		state.FromInit = nil
		for _, name := range []string{"path", "workspace_dir"} {
			if _, written := backend.Settings[name]; written && setting(name) == "" {
				if given[name], err = computedSetting(name, dir, configDir, sc, env); err != nil {
					return state, err
				}
			}
		}
		state.findFiles(dir, setting("path"), setting("workspace_dir"))
	case "cloud":
		state.FromInit, state.Host = nil, cmp.Or(backend.Settings["hostname"], environ.Get(env, "TF_CLOUD_HOSTNAME"), HCPTerraform)
	case "remote":
		state.Host = cmp.Or(setting("hostname"), HCPTerraform)
	}
	return state, nil
}

func selectedWorkspace(dataDir string) string {
	selected, _ := os.ReadFile(filepath.Join(dataDir, "environment"))
	return cmp.Or(string(bytes.TrimSpace(selected)), "default")
}

// computedSetting works out a setting of the backend from the variables, each with the value that the core would take.
func computedSetting(name, dir, configDir string, sc scenario.Scenario, env []string) (string, error) {
	config, err := module.Load(configDir, sc.Core)
	if err != nil {
		return "", err
	}
	given := module.Inputs{}
	for variable := range config.Root().Variables {
		if text := cmp.Or(string(sc.Env["TF_VAR_"+variable]), environ.Get(env, "TF_VAR_"+variable)); text != "" {
			err = errors.Join(err, given.AddText(config.Root().Module, variable, text, false))
		}
	}
	for _, file := range append(module.AutoVarFiles(configDir), sc.VarFiles...) {
		err = errors.Join(err, given.AddFile(module.Under(dir, file)))
	}
	for variable, value := range sc.Variables {
		err = errors.Join(err, given.AddText(config.Root().Module, variable, string(value.Text), value.JSON))
	}
	if err != nil {
		return "", err
	}
	return config.ComputedSetting(name, given)
}

// HCPTerraform is the host of a cloud or remote backend that names none.
const HCPTerraform = "app.terraform.io"

// findFiles looks for the files of a local backend.
func (s *State) findFiles(dir, path, workspaceDir string) {
	workspaces := module.Under(dir, cmp.Or(workspaceDir, "terraform.tfstate.d"))
	files := []string{module.Under(dir, cmp.Or(path, "terraform.tfstate"))}
	s.Path = files[0]
	if s.Workspace != "default" {
		s.Path = filepath.Join(workspaces, s.Workspace, "terraform.tfstate")
	}
	names := []string{"default"}
	others, _ := os.ReadDir(workspaces)
	for _, e := range others {
		names, files = append(names, e.Name()), append(files, filepath.Join(workspaces, e.Name(), "terraform.tfstate"))
	}
	for i, file := range files {
		if mayHoldObjects(file, true) {
			s.Live, s.Populated = cmp.Or(s.Live, "it has local state, "+module.Relative(dir, file)), append(s.Populated, names[i])
		}
	}
	if len(s.Populated) > 0 {
		return
	}
	info, err := os.Stat(s.Path)
	s.Absent = s.Backend == "" || err != nil || info.Size() == 0
}

// ErrNoState is what the error for a backend that holds nothing yet wraps.
var ErrNoState = errors.New("the backend holds no state")

// EmptyWorkspace is the error for a workspace with nothing to plan against, beside others. A plan there would pass for
// clean, and say nothing of the objects that the user has.
func EmptyWorkspace(name string, others []string) error {
	return fmt.Errorf("workspace %q holds no object, so a plan against it shows nothing: pass --workspace with one of %q, or --plan-only to plan from empty state", name, others)
}

// ValidWorkspace reports whether a name can be a workspace's.
func ValidWorkspace(name string) bool {
	return filepath.IsLocal(name) && filepath.Base(name) == name && name != "."
}

// DataDir is the .terraform folder of the core that is run in dir.
func DataDir(dir string, env []string) string {
	return module.Under(dir, cmp.Or(environ.Get(env, "TF_DATA_DIR"), ".terraform"))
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
			if !module.HasConfig(module.Under(dir, layer.Dir), core) {
				continue
			}
			config, err := module.Load(module.Under(dir, layer.Dir), core)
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

// mayHoldObjects errs towards yes: only a state that is plainly empty, as after a destroy, does not make a module live.
// A file that does not parse as a state counts only if it is named as one.
func mayHoldObjects(path string, namedState bool) bool {
	src, err := textfile.Read(path, textfile.MaxState)
	if err != nil {
		_, missing := os.Lstat(path)
		return missing == nil
	}
	state, err := tfstate.Parse(src, path)
	if err != nil {
		return namedState && len(src) > 0
	}
	return state.Encrypted || len(state.Instances) > 0
}
