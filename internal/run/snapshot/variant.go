package snapshot

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// Variant is the snapshot with some layers over it, its remote modules fetched, and its backend and constraints
// taken out. It fits any releases, so it is made once and trials only copy it.
type Variant struct {
	Key, Dir string
	Tree     *module.Tree
	// Moved is set when it has the files of another commit, or a remote module at another version than init gives.
	Moved bool
	// Quotable are the values of arguments, as far as they are known without a plan.
	Quotable []finding.Quote
	// Acting are the resource blocks that do more than write state.
	Acting []string
	// inputs are the values that variables get from the environment and from files that the core reads unasked.
	inputs module.Inputs
	// commit is the one whose files it has, if they are not the working tree's.
	commit release.Version
	// source is the version of a unit's remote source, if it is not the unit's own.
	source release.Version
}

type variants struct {
	mu    sync.Mutex
	byKey map[string]*Variant
}

// VariantDir is the folder of the variant with this key. The empty key has none.
func (s *Snapshot) VariantDir(key string) string {
	if key == "" {
		return ""
	}
	return filepath.Join(s.RunDir, "variant-"+key)
}

// Variant returns the variant with these layers, at the commit and the module versions of a selection. If it has to
// be made, the selection's core fetches its remote modules.
func (s *Snapshot) Variant(ctx context.Context, layers []scenario.Layer, at release.Set) (*Variant, error) {
	name := fmt.Sprintf("%q", layers)
	plain, err := s.variant(ctx, name, &Variant{}, layers, at.Core, func(module.Call) release.Version { return "" })
	if err != nil {
		return nil, err
	}
	differs := func(c module.Call) bool { return at.Modules[c.Address] != "" && at.Modules[c.Address] != c.Version }
	moved := &Variant{Moved: true, source: at.Modules[address.UnitSource]}
	if s.hasRevision(at.Commit) {
		moved.commit = at.Commit
	} else if len(at.Modules) == 0 || !slices.ContainsFunc(plain.Tree.Calls(), differs) {
		return plain, nil
	}
	name += release.Set{Modules: at.Modules, Commit: moved.commit}.String()
	v, err := s.variant(ctx, name, moved, layers, at.Core, s.pinning(plain, at.Modules))
	if err != nil && ctx.Err() == nil {
		return nil, Untestable{err}
	}
	return v, err
}

// Untestable is an error that rules out one commit or one version of a module, and not the others.
type Untestable struct{ error }

func (u Untestable) Unwrap() error { return u.error }

// variant builds v, unless there is a variant with this name already.
func (s *Snapshot) variant(ctx context.Context, name string, v *Variant, layers []scenario.Layer, core release.Version, pin func(module.Call) release.Version) (*Variant, error) {
	sum := sha256.Sum256([]byte(name))
	key := hex.EncodeToString(sum[:6])
	s.variants.mu.Lock()
	defer s.variants.mu.Unlock()
	if known, ok := s.variants.byKey[key]; ok {
		return known, nil
	}
	v.Key, v.Dir = key, s.VariantDir(key)
	if err := s.build(ctx, v, layers, core, pin); err != nil {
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

func (s *Snapshot) build(ctx context.Context, v *Variant, layers []scenario.Layer, core release.Version, pin func(module.Call) release.Version) (err error) {
	root, built := filepath.Join(v.Dir, s.Root()), v.Dir+".built"
	// A clean-up after a kill finds the run's variants as they were.
	if _, err := os.Stat(built); err == nil {
		v.Tree, err = s.loadInstalled(root, v.source)
		return err
	}
	if err := errors.Join(tree.Delete(v.Dir), s.cloneAt(v.commit, v.Dir)); err != nil {
		return err
	}
	if err := s.layUnit(ctx, v, core); err != nil {
		return err
	}
	if err := s.lay(v.Dir, layers); err != nil {
		return err
	}
	// Each round brings in the modules that the last one called by an absolute path.
	for round := 0; ; round++ {
		if v.Tree, err = s.load(root, v.source); err != nil {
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
		if v.Tree, err = s.fetchModules(ctx, v, core, pin); err != nil {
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
