package snapshot

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// Export returns what another sandbox needs to run a module made from this one: a copy of the snapshot without backends
// and constraints, which is gone once the sandbox is closed, and the values that the environment and files of variables
// give. Nothing is masked. No trial may be running.
func (s *Snapshot) Export(ctx context.Context, core release.Version) (dir string, variables map[string]scenario.Value, err error) {
	dir = filepath.Join(s.RunDir, "export")
	v, err := s.Variant(ctx, nil, release.Set{Core: core})
	if err == nil {
		err = s.copyWith(dir, s.layUnit(ctx, "", core), s.isolateAll)
	}
	if err == nil {
		variables, err = s.takeVariables(v, dir)
	}
	return dir, variables, s.Safe(err)
}

// isolateAll is the edit that takes the backends and constraints out of the module, and out of each layer where it lies.
func (s *Snapshot) isolateAll(copyDir string) error {
	folders := []string{s.Root()}
	for _, layer := range s.Scenario.Layers() {
		folders = append(folders, tree.Inside(s.Original(layer.Dir)))
	}
	for _, folder := range folders {
		t, err := loadInside(copyDir, func() (*module.Tree, error) { return module.Load(filepath.Join(copyDir, folder), s.Scenario.Core) })
		if err != nil {
			return err
		}
		if err := t.Rewrite(copyDir, isolation); err != nil {
			return err
		}
	}
	return nil
}

// takeVariables returns the values that the scenario does not state itself, and removes their files from the copy.
func (s *Snapshot) takeVariables(v *Variant, dir string) (map[string]scenario.Value, error) {
	in := module.Inputs{}
	var errs []error
	// A layer's files of variables would lose to values that stand in the scenario, so then all stay as they are.
	if !slices.ContainsFunc(s.Scenario.Layers(), func(l scenario.Layer) bool {
		return l.Dir != "" && len(module.AutoVarFiles(s.Path(l.Dir))) > 0 || strings.Contains(strings.Join(l.Remove, " "), ".tfvars")
	}) {
		maps.Copy(in, v.inputs)
		for _, path := range module.AutoVarFiles(filepath.Join(dir, s.Root())) {
			errs = append(errs, tree.Remove(dir, filepath.Join(s.Root(), filepath.Base(path))))
		}
	}
	for _, name := range s.Scenario.VarFiles {
		errs = append(errs, in.AddFile(s.Path(name)))
	}
	values := map[string]scenario.Value{}
	variants := slices.Collect(maps.Values(s.variants))
	for name := range in {
		// The environment may hold values for other modules.
		if !slices.ContainsFunc(variants, func(v *Variant) bool { return v.Tree.Root().Variables[name] != nil }) {
			continue
		}
		last := in[name][len(in[name])-1]
		// What the scenario's env gives stays there, where its placeholders are filled in.
		if text, ok := s.Scenario.Env["TF_VAR_"+name]; ok && last.RawEquals(cty.StringVal(string(text))) {
			continue
		}
		text, err := ctyjson.SimpleJSONValue{Value: last}.MarshalJSON()
		values[name], errs = scenario.JSON(scenario.Template(text)), append(errs, err)
	}
	return values, errors.Join(errs...)
}
