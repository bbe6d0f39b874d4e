package sandbox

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

// variant is the snapshot with some layers over it, its remote modules fetched, and its backend and constraints
// taken out. It fits any releases, so it is made once and trials only copy it.
type variant struct {
	key, dir string
	tree     *module.Tree
	// inputs are the values that variables get from the environment and from files that the core reads unasked.
	inputs module.Inputs
	// quotable are the values of arguments, as far as they are known without a plan.
	quotable []finding.Quote
	// acting are the resource blocks that do more than write state.
	acting []string
}

type variants struct {
	mu    sync.Mutex
	byKey map[string]*variant
}

const modulesDir = ".terraform/modules"

// moduleStore holds the remote modules that the run has fetched.
func (s *Sandbox) moduleStore() string { return filepath.Join(s.run.Dir, "modules") }

func (s *Sandbox) variantDir(key string) string {
	if key == "" {
		return ""
	}
	return filepath.Join(s.run.Dir, "variant-"+key)
}

func (s *Sandbox) variant(ctx context.Context, layers []scenario.Layer, core release.Version) (*variant, error) {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", layers))
	key := hex.EncodeToString(sum[:6])
	s.variants.mu.Lock()
	defer s.variants.mu.Unlock()
	if v, ok := s.variants.byKey[key]; ok {
		return v, nil
	}
	v := &variant{key: key, dir: s.variantDir(key)}
	if err := s.build(ctx, v, layers, core); err != nil {
		return nil, err
	}
	if err := s.learn(v); err != nil {
		return nil, err
	}
	if s.variants.byKey == nil {
		s.variants.byKey = map[string]*variant{}
	}
	s.variants.byKey[key] = v
	return v, nil
}

func (s *Sandbox) build(ctx context.Context, v *variant, layers []scenario.Layer, core release.Version) (err error) {
	root, name, built := filepath.Join(v.dir, s.root), s.cfg.Scenario.Core, v.dir+".built"
	// A clean-up after a kill finds the run's variants as they were.
	if _, err := os.Stat(built); err == nil {
		v.tree, err = module.LoadInstalled(root, name)
		return err
	}
	if err := errors.Join(tree.Delete(v.dir), tree.Clone(s.snapshotDir(), v.dir), s.lay(v.dir, layers)); err != nil {
		return err
	}
	// Each round brings in the modules that the last one called by an absolute path.
	for round := 0; ; round++ {
		if v.tree, err = module.Load(root, name); err != nil {
			return err
		}
		if !v.tree.HasAbsoluteSources() || round == 16 {
			break
		}
		if err := v.tree.Rewrite(v.dir, 0); err != nil {
			return err
		}
	}
	const isolate = module.Constraints | module.Backends
	if v.tree.Remote {
		if v.tree, err = s.fetchModules(ctx, v, core); err != nil {
			return err
		}
	}
	if err := v.tree.Rewrite(v.dir, isolate); err != nil {
		return err
	}
	if len(v.tree.Nodes) > 1 {
		if err := tree.WriteFile(v.dir, filepath.Join(s.root, module.ManifestPath), v.tree.Manifest()); err != nil {
			return err
		}
	}
	return os.WriteFile(built, nil, 0o600)
}

// lay puts layers over the module in a copy, and saves its files of variables in the encoding that cores read.
func (s *Sandbox) lay(dir string, layers []scenario.Layer) error {
	for _, layer := range layers {
		for _, name := range layer.Remove {
			if err := tree.Remove(dir, filepath.Join(s.root, name)); err != nil {
				return err
			}
		}
		if layer.Dir == "" {
			continue
		}
		src, err := filepath.EvalSymlinks(s.inSnapshot(layer.Dir))
		if err != nil {
			return err
		}
		if err := tree.Copy(src, dir, s.root); err != nil {
			return err
		}
	}
	for _, path := range module.AutoVarFiles(filepath.Join(dir, s.root)) {
		text, err := textfile.Read(path, textfile.MaxConfig)
		if err != nil {
			return err
		}
		if err := tree.WriteFile(dir, filepath.Join(s.root, filepath.Base(path)), text); err != nil {
			return err
		}
	}
	return nil
}

// fetchModules has the core fetch what the run does not have yet. It works in a scratch copy, since the core
// may link to folders of the user's, and the variant must get copies of those.
func (s *Sandbox) fetchModules(ctx context.Context, v *variant, core release.Version) (*module.Tree, error) {
	t, err := s.newTrial()
	if err != nil {
		return nil, err
	}
	defer t.discard()
	store, installed := s.moduleStore(), filepath.Join(s.root, modulesDir)
	if err := errors.Join(os.MkdirAll(store, 0o700), tree.Clone(v.dir, t.copyDir()), tree.Copy(store, t.copyDir(), installed)); err != nil {
		return nil, err
	}
	scratch, err := module.Load(t.workDir(), s.cfg.Scenario.Core)
	if err != nil {
		return nil, err
	}
	if err := scratch.Rewrite(t.copyDir(), module.Constraints|module.Backends); err != nil {
		return nil, err
	}
	if err := t.useCore(ctx, core); err != nil {
		return nil, err
	}
	if !t.session.Core.SharesModules() {
		return v.tree, nil
	}
	result, err := t.session.Get(ctx)
	if err != nil {
		return nil, err
	}
	// The core also checks the configuration. Only a module that is missing afterwards is our concern.
	if fetched, err := module.LoadInstalled(t.workDir(), s.cfg.Scenario.Core); result.Failed && (err != nil || fetched.Incomplete) {
		return nil, fmt.Errorf("the module's remote modules cannot be fetched; check that `%s get` works in its folder "+
			"without asking for a password or passphrase:\n%s",
			s.cfg.Scenario.Core.Command(), describe(result))
	}
	if err := errors.Join(tree.Copy(filepath.Join(t.copyDir(), installed), store, "."), tree.Copy(store, v.dir, installed)); err != nil {
		return nil, err
	}
	return module.LoadInstalled(filepath.Join(v.dir, s.root), s.cfg.Scenario.Core)
}

// learn notes the variant's secrets before anything can print them.
func (s *Sandbox) learn(v *variant) error {
	v.inputs = module.Inputs{}
	for name, value := range s.env {
		if name, ok := strings.CutPrefix(name, "TF_VAR_"); ok {
			s.addGiven(v, name, value)
		}
	}
	for name, value := range s.cfg.Scenario.Env {
		if name, ok := strings.CutPrefix(name, "TF_VAR_"); ok {
			s.addGiven(v, name, string(value))
		}
	}
	for _, path := range module.AutoVarFiles(v.tree.Root().Dir) {
		if err := v.inputs.AddFile(path); err != nil {
			return err
		}
	}
	all, err := s.allInputs(v)
	if err != nil {
		return err
	}
	quotable, secrets := v.tree.Values(all)
	v.quotable = quotable
	s.secrets.Add(secrets...)
	for _, m := range v.tree.Managed() {
		if !m.StateOnly {
			v.acting = append(v.acting, m.Address)
		}
	}
	return nil
}

// addGiven keeps a value that the core will refuse as plain text, since its complaint may quote it.
func (s *Sandbox) addGiven(v *variant, name, value string) {
	if v.inputs.AddText(v.tree.Root().Module, name, value, false) != nil {
		_ = v.inputs.AddText(&module.Module{}, name, value, false)
	}
}

// allInputs is every value that any step gives any variable.
func (s *Sandbox) allInputs(v *variant) (module.Inputs, error) {
	all := maps.Clone(v.inputs)
	for _, step := range append([]scenario.Step{{}}, s.cfg.Scenario.Steps...) {
		given, err := s.scenarioInputs(v, step.Variables, nil)
		if err != nil {
			return nil, err
		}
		for name, values := range given {
			all[name] = slices.Concat(all[name], values)
		}
	}
	return all, nil
}

// scenarioInputs are the values that the scenario and one step give the variables that this variant declares.
func (s *Sandbox) scenarioInputs(v *variant, own map[string]scenario.Value, placeholders map[string]string) (module.Inputs, error) {
	in, root := module.Inputs{}, v.tree.Root().Module
	for _, name := range s.cfg.Scenario.VarFiles {
		if err := in.AddFile(s.inSnapshot(name)); err != nil {
			return nil, err
		}
	}
	for _, values := range []map[string]scenario.Value{s.cfg.Scenario.Variables, own} {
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

// layersAt lists what lies over the module at the last of the steps, when that one runs with the given release.
func (s *Sandbox) layersAt(steps []scenario.Step, version release.Version) (layers []scenario.Layer) {
	for _, o := range s.cfg.Scenario.Overlays {
		if o.Versions.Allows(version) {
			layers = append(layers, o.Layer)
		}
	}
	return append(layers, stepLayers(steps)...)
}

func stepLayers(steps []scenario.Step) []scenario.Layer {
	return scenario.Scenario{Steps: steps}.Layers()
}
