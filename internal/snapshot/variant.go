package snapshot

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/module"
	"github.com/tfbisect/tfbisect/internal/textfile"
	"github.com/tfbisect/tfbisect/internal/tree"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// Variant is the snapshot with some layers over it, its remote modules fetched, and its backend and constraints
// taken out. It fits any releases, so it is made once and trials only copy it.
type Variant struct {
	Key, Dir string
	Tree     *module.Tree
	// Quotable are the values of arguments, as far as they are known without a plan.
	Quotable []finding.Quote
	// Acting are the resource blocks that do more than write state.
	Acting []string
	// inputs are the values that variables get from the environment and from files that the core reads unasked.
	inputs module.Inputs
}

type variants struct {
	mu    sync.Mutex
	byKey map[string]*Variant
}

// ModuleStore holds the remote modules that the run has fetched.
func (s *Snapshot) ModuleStore() string { return filepath.Join(s.RunDir, "modules") }

// VariantDir is the folder of the variant with this key. The empty key has none.
func (s *Snapshot) VariantDir(key string) string {
	if key == "" {
		return ""
	}
	return filepath.Join(s.RunDir, "variant-"+key)
}

// Variant returns the variant with these layers. If it has to be made, the given core fetches its remote modules.
func (s *Snapshot) Variant(ctx context.Context, layers []scenario.Layer, core release.Version) (*Variant, error) {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", layers))
	key := hex.EncodeToString(sum[:6])
	s.variants.mu.Lock()
	defer s.variants.mu.Unlock()
	if v, ok := s.variants.byKey[key]; ok {
		return v, nil
	}
	v := &Variant{Key: key, Dir: s.VariantDir(key)}
	if err := s.build(ctx, v, layers, core); err != nil {
		return nil, err
	}
	if err := s.learn(v); err != nil {
		return nil, err
	}
	if s.variants.byKey == nil {
		s.variants.byKey = map[string]*Variant{}
	}
	s.variants.byKey[key] = v
	return v, nil
}

func (s *Snapshot) build(ctx context.Context, v *Variant, layers []scenario.Layer, core release.Version) (err error) {
	root, name, built := filepath.Join(v.Dir, s.Root()), s.Scenario.Core, v.Dir+".built"
	// A clean-up after a kill finds the run's variants as they were.
	if _, err := os.Stat(built); err == nil {
		v.Tree, err = module.LoadInstalled(root, name)
		return err
	}
	if err := errors.Join(tree.Delete(v.Dir), tree.Clone(s.FilesDir(), v.Dir), s.lay(v.Dir, layers)); err != nil {
		return err
	}
	// Each round brings in the modules that the last one called by an absolute path.
	for round := 0; ; round++ {
		if v.Tree, err = module.Load(root, name); err != nil {
			return err
		}
		if !v.Tree.HasAbsoluteSources() || round == 16 {
			break
		}
		if err := v.Tree.Rewrite(v.Dir, 0); err != nil {
			return err
		}
	}
	const isolate = module.Constraints | module.Backends
	if v.Tree.Remote {
		if v.Tree, err = s.FetchModules(ctx, v, core); err != nil {
			return err
		}
	}
	if err := v.Tree.Rewrite(v.Dir, isolate); err != nil {
		return err
	}
	if len(v.Tree.Nodes) > 1 {
		if err := tree.WriteFile(v.Dir, filepath.Join(s.Root(), module.ManifestPath), v.Tree.Manifest()); err != nil {
			return err
		}
	}
	return os.WriteFile(built, nil, 0o600)
}

// lay puts layers over the module in a copy, and saves its files of variables in the encoding that cores read.
func (s *Snapshot) lay(dir string, layers []scenario.Layer) error {
	for _, layer := range layers {
		for _, name := range layer.Remove {
			if err := tree.Remove(dir, filepath.Join(s.Root(), name)); err != nil {
				return err
			}
		}
		if layer.Dir == "" {
			continue
		}
		src, err := filepath.EvalSymlinks(s.Path(layer.Dir))
		if err != nil {
			return err
		}
		if err := tree.Copy(src, dir, s.Root()); err != nil {
			return err
		}
	}
	for _, path := range module.AutoVarFiles(filepath.Join(dir, s.Root())) {
		text, err := textfile.Read(path, textfile.MaxConfig)
		if err != nil {
			return err
		}
		if err := tree.WriteFile(dir, filepath.Join(s.Root(), filepath.Base(path)), text); err != nil {
			return err
		}
	}
	return nil
}

// learn notes the variant's secrets before anything can print them.
func (s *Snapshot) learn(v *Variant) error {
	v.inputs = module.Inputs{}
	for name, value := range s.TrialEnv {
		if name, ok := strings.CutPrefix(name, "TF_VAR_"); ok {
			s.addGiven(v, name, value)
		}
	}
	for name, value := range s.Scenario.Env {
		if name, ok := strings.CutPrefix(name, "TF_VAR_"); ok {
			s.addGiven(v, name, string(value))
		}
	}
	for _, path := range module.AutoVarFiles(v.Tree.Root().Dir) {
		if err := v.inputs.AddFile(path); err != nil {
			return err
		}
	}
	all, err := s.allInputs(v)
	if err != nil {
		return err
	}
	quotable, secrets := v.Tree.Values(all)
	v.Quotable = quotable
	s.Secrets.Add(secrets...)
	for _, m := range v.Tree.Managed() {
		if !m.StateOnly {
			v.Acting = append(v.Acting, m.Address)
		}
	}
	return nil
}

// addGiven keeps a value that the core will refuse as plain text, since its complaint may quote it.
func (s *Snapshot) addGiven(v *Variant, name, value string) {
	if v.inputs.AddText(v.Tree.Root().Module, name, value, false) != nil {
		_ = v.inputs.AddText(&module.Module{}, name, value, false)
	}
}

// allInputs is every value that any step gives any variable.
func (s *Snapshot) allInputs(v *Variant) (module.Inputs, error) {
	all := maps.Clone(v.inputs)
	for _, step := range append([]scenario.Step{{}}, s.Scenario.Steps...) {
		given, err := s.Inputs(v, step.Variables, nil)
		if err != nil {
			return nil, err
		}
		for name, values := range given {
			all[name] = slices.Concat(all[name], values)
		}
	}
	return all, nil
}

// Inputs are the values that the scenario and one step give the variables that this variant declares.
func (s *Snapshot) Inputs(v *Variant, own map[string]scenario.Value, placeholders map[string]string) (module.Inputs, error) {
	in, root := module.Inputs{}, v.Tree.Root().Module
	for _, name := range s.Scenario.VarFiles {
		if err := in.AddFile(s.Path(name)); err != nil {
			return nil, err
		}
	}
	for _, values := range []map[string]scenario.Value{s.Scenario.Variables, own} {
		for name, value := range values {
			if err := in.AddText(root, name, value.Text.Expand(placeholders), value.JSON); err != nil {
				return nil, err
			}
		}
	}
	for name := range in {
		if root.Variables[name] == nil {
			delete(in, name)
		}
	}
	return in, nil
}
