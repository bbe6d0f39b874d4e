package scenario

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
)

// Environment is what differs between the deployments of one module. Its fields are as in a [Scenario].
type Environment struct {
	Name          string              `json:"name"`
	Env           map[string]Template `json:"env,omitempty" file:"env"`
	Variables     map[string]Value    `json:"variables,omitempty" file:"variables"`
	VarFiles      []string            `json:"var_files,omitempty" file:"var_files"`
	Workspace     string              `json:"workspace,omitempty" file:"workspace"`
	BackendConfig []string            `json:"backend_config,omitempty" file:"backend_config"`
}

// In returns the scenario with one environment's settings over its own, and no environments. The name may be empty
// only if there is no choice.
func (s Scenario) In(name string) (Scenario, error) {
	var names []string
	for _, e := range s.Environments {
		names = append(names, e.Name)
	}
	i := slices.Index(names, name)
	switch {
	case name == "" && len(names) == 0:
		return s, nil
	case name == "" && len(names) == 1:
		i = 0
	case name == "":
		return s, fmt.Errorf("%s has several environments (%s): choose one, as in --environment %s", FileName, strings.Join(names, ", "), names[0])
	case len(names) == 0:
		return s, fmt.Errorf("there is no environment %q: add a block for it to %s, or leave out --environment", name, FileName)
	case i < 0:
		return s, fmt.Errorf("%s has no environment %q, only %s.%s", FileName, name, strings.Join(names, ", "), textfile.DidYouMean(name, names))
	}
	e := s.Environments[i]
	s.Environments, s.Workspace = nil, cmp.Or(e.Workspace, s.Workspace)
	s.VarFiles, s.BackendConfig = slices.Concat(s.VarFiles, e.VarFiles), slices.Concat(s.BackendConfig, e.BackendConfig)
	s.Variables, s.Env = overlaid(s.Variables, e.Variables), overlaid(s.Env, e.Env)
	return s, nil
}

func overlaid[V any](below, above map[string]V) map[string]V {
	all := map[string]V{}
	maps.Copy(all, below)
	maps.Copy(all, above)
	return all
}
