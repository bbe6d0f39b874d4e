package snapshot

import (
	"bytes"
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
	"github.com/tfbisect/tfbisect/internal/tf/unit"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// Export is what it takes to make a smaller module from a snapshot, and to run that in another sandbox. Nothing is masked.
type Export struct {
	// Dir is a copy of the snapshot without backends and constraints. It is gone once the sandbox is closed.
	Dir string
	// Variables are the values that the environment and files of variables give.
	Variables map[string]scenario.Value

	// place is where the smaller module lies in a copy, and wayToWhole leads from there to [wholeCopy].
	place, wayToWhole string
	// paths may name any of the snapshot's files. So if there are any, whole has all those files, packed.
	paths unit.Paths
	whole bytes.Buffer
}

// wholeCopy is where the snapshot of a smaller module has the original's files.
const wholeCopy = ".tfbisect-whole"

// Export copies what outlives the snapshot. No trial may be running.
func (s *Snapshot) Export(ctx context.Context, core release.Version) (*Export, error) {
	e := &Export{Dir: filepath.Join(s.RunDir, "export"), place: tree.Inside(s.Dir), paths: s.layout().Paths}
	e.wayToWhole, _ = filepath.Rel(e.place, wholeCopy)
	v, err := s.Variant(ctx, nil, release.Set{Core: core})
	if err == nil {
		err = s.copyWith(e.Dir, s.layRoot(ctx, "", core), s.isolateAll)
	}
	if err == nil {
		e.Variables, err = s.takeVariables(v, e.Dir)
	}
	if err == nil && len(e.paths) > 0 {
		err = tree.Pack(s.FilesDir(), &e.whole)
	}
	return e, s.Safe(err)
}

// Reduced is the edit that makes the files of a smaller module from none. Write puts the module itself into a folder.
func (e *Export) Reduced(write func(moduleDir string) error) Edit {
	place := func(copyDir string) error { return write(filepath.Join(copyDir, e.place)) }
	return inOrder(place, e.unpackWhole)
}

func (e *Export) unpackWhole(copyDir string) error {
	if len(e.paths) == 0 {
		return nil
	}
	return tree.Unpack(bytes.NewReader(e.whole.Bytes()), filepath.Join(copyDir, wholeCopy))
}

// Lead has the paths in a text of the smaller module name the original's files in its copy.
func (e *Export) Lead(text string) string { return e.paths.Lead(text, e.wayToWhole) }

// LeadState is [Export.Lead] for a state.
func (e *Export) LeadState(state []byte) []byte { return e.paths.LeadState(state, e.wayToWhole) }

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
