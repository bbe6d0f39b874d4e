package terragrunt

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/tfplan"
	"github.com/tfbisect/tfbisect/internal/tf/tfstate"
	"github.com/tfbisect/tfbisect/internal/tf/unit"
)

// outputs are those of all the dependencies of one unit.
type outputs struct {
	// byDir has them by the folder in the copy that declares the dependency, and then by its name.
	byDir    map[string]map[string]map[string]json.RawMessage
	secrets  []string
	warnings []string
}

// dependency is what a dependency block says, as its marker brings it through a rendering.
type dependency struct {
	Dir, Name   string
	ConfigPath  string                     `json:"config_path"`
	Enabled     *bool                      `json:"enabled"`
	SkipOutputs bool                       `json:"skip_outputs"`
	Mocks       map[string]json.RawMessage `json:"mock_outputs"`
	MocksFor    []string                   `json:"mock_outputs_allowed_terraform_commands"`
	Merge       string                     `json:"mock_outputs_merge_strategy_with_state"`
	MergeFlag   bool                       `json:"mock_outputs_merge_with_state"`
}

// dependenciesIn finds the markers wherever they stand, since a file that a local reads may declare dependencies too.
func dependenciesIn(value json.RawMessage) (all []dependency) {
	var object map[string]json.RawMessage
	if !bytes.Contains(value, []byte(marker)) || json.Unmarshal(value, &object) != nil {
		return nil
	}
	var d dependency
	if json.Unmarshal(object[marker], &d) == nil && d.ConfigPath != "" {
		return []dependency{d}
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		all = append(all, dependenciesIn(object[key])...)
	}
	return all
}

func (r *Renderer) outline(ctx context.Context, dir string, core Core) (_ *rendering, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.outlines[dir] == nil {
		r.outlines[dir], err = r.run(ctx, dir, core, nil)
	}
	return r.outlines[dir], err
}

// readOutputs reads those of the last unit in a chain, in which each unit needs the state of the next.
func (r *Renderer) readOutputs(ctx context.Context, chain []string, core Core, readState StateReader) (outputs, error) {
	known := outputs{byDir: map[string]map[string]map[string]json.RawMessage{}}
	outline, err := r.outline(ctx, chain[len(chain)-1], core)
	if err != nil {
		return known, err
	}
	for _, d := range outline.dependencies {
		if known.byDir[d.Dir][d.Name] != nil {
			continue
		}
		var state tfstate.State
		reads := !d.SkipOutputs && (d.Enabled == nil || *d.Enabled)
		if reads {
			if state, err = r.stateOf(ctx, chain, d, core, readState); err != nil {
				return known, fmt.Errorf("the outputs of dependency %q cannot be read: %w", d.Name, err)
			}
		}
		if mayMock := len(d.MocksFor) == 0 || slices.Contains(d.MocksFor, "plan"); !mayMock {
			d.Mocks = nil
		}
		if reads && len(state.Outputs) == 0 && d.Mocks == nil {
			return known, fmt.Errorf("dependency %q has no outputs: apply %s first, or give it mock_outputs for plan", d.Name, r.unmirror(d.ConfigPath))
		}
		known.add(d, state.Outputs, reads)
	}
	return known, nil
}

// unitAt is the user's folder of the unit that another, in the folder from, names by a path.
func (r *Renderer) unitAt(from, path string) string {
	dir := strings.TrimSuffix(r.unmirror(path), unit.FileName)
	return filepath.Clean(module.Under(r.unmirror(from), dir))
}

func (r *Renderer) stateOf(ctx context.Context, chain []string, d dependency, core Core, readState StateReader) (state tfstate.State, _ error) {
	dir := r.unitAt(d.Dir, d.ConfigPath)
	if !unit.Is(r.inCopy(dir)) {
		return state, fmt.Errorf("%s is no unit of this repository", dir)
	}
	if slices.Contains(chain, dir) {
		return state, fmt.Errorf("%s depends on itself", dir)
	}
	rendered, err := r.forState(ctx, append(slices.Clip(chain), dir), core, readState)
	if err != nil {
		return state, err
	}
	data, err := readState(ctx, rendered)
	if err != nil || len(data) == 0 {
		return state, err
	}
	state, err = tfstate.Parse(data, "its state")
	if state.Encrypted {
		err = errors.New("its state is encrypted")
	}
	return state, err
}

// forState renders the last unit of a chain far enough to find its state. That is its outline, unless its backend may be
// made from the outputs of further units.
func (r *Renderer) forState(ctx context.Context, chain []string, core Core, readState StateReader) (*Rendered, error) {
	dir := chain[len(chain)-1]
	from, err := r.outline(ctx, dir, core)
	if err != nil {
		return nil, err
	}
	if from.hasStandIn {
		known, err := r.readOutputs(ctx, chain, core, readState)
		if err != nil {
			return nil, err
		}
		if from, err = r.run(ctx, dir, core, &known); err != nil {
			return nil, err
		}
	}
	return r.complete(from, dir, core)
}

// add takes a dependency's outputs as Terragrunt would for a plan: its mocks if it has none, or where it says to merge them.
func (o *outputs) add(d dependency, real map[string]tfstate.Output, wanted bool) {
	values := map[string]json.RawMessage{}
	if merges := d.MergeFlag || d.Merge != "" && d.Merge != "no_merge"; merges || len(real) == 0 {
		maps.Copy(values, d.Mocks)
	}
	if wanted && len(real) == 0 {
		o.warnings = append(o.warnings, fmt.Sprintf("dependency %q has no outputs yet, so trials have its mock_outputs", d.Name))
	}
	for name, output := range real {
		if d.Merge == "deep_map_only" {
			output.Value = mergeDeeply(values[name], output.Value)
		}
		values[name] = output.Value
	}
	var marks tfplan.Marks
	marks.AddOutputs(real)
	o.secrets = append(o.secrets, marks.Secrets...)
	if o.byDir[d.Dir] == nil {
		o.byDir[d.Dir] = map[string]map[string]json.RawMessage{}
	}
	o.byDir[d.Dir][d.Name] = values
}

func mergeDeeply(mock, real json.RawMessage) json.RawMessage {
	var below, above map[string]json.RawMessage
	if json.Unmarshal(mock, &below) != nil || json.Unmarshal(real, &above) != nil || below == nil || above == nil {
		return real
	}
	for key, value := range above {
		below[key] = mergeDeeply(below[key], value)
	}
	merged, _ := json.Marshal(below)
	return merged
}
