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
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// Variant is the snapshot with some layers over it, its remote modules fetched, and its backend and constraints
// taken out. It fits any releases, so it is made once and trials only copy it.
type Variant struct {
	Key, Dir string
	Tree     *module.Tree
	// Installs is what init installs for. In a plain trial that is the modules of the tests too, though it runs none.
	Installs *module.Tree
	// Moved is set when it may have other files than the working tree, or a remote module at another version than init gives.
	Moved bool
	// Quotable are the values of arguments, as far as they are known without a plan.
	Quotable []finding.Quote
	// Acting are the resource blocks that do more than write state.
	Acting []string
	// inputs are the values that variables get from the environment and from files that the core reads unasked.
	inputs module.Inputs
	// commit is the one whose files it has, if they are not the working tree's.
	commit release.Version
	// source is the version of the root's remote source, if it is not the working tree's.
	source release.Version
	// edit turns the working tree's files into its own.
	edit Edit
	// pin chooses the version of a remote module, or none.
	pin func(module.Call) release.Version
	// present is the variant with the same layers over the working tree, if this is another.
	present *Variant
	// plain is set for that of a plain trial, which keeps its constraints.
	plain *trial.Plain
}

func noPin(module.Call) release.Version { return "" }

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
	present := &Variant{pin: noPin}
	present.edit = s.versionEdit(ctx, present, layers, at.Core)
	present, err := s.variant(ctx, name, at.Core, present)
	if err != nil {
		return nil, err
	}
	differs := func(c module.Call) bool { return at.Modules[c.Address] != "" && at.Modules[c.Address] != c.Version }
	moved := &Variant{Moved: true, source: sourceAt(at), present: present}
	if s.hasRevision(at.Commit) {
		moved.commit = at.Commit
	} else if len(at.Modules) == 0 || !slices.ContainsFunc(present.Tree.Calls(), differs) {
		return present, nil
	}
	moved.edit, moved.pin = s.versionEdit(ctx, moved, layers, at.Core), s.pinning(present, at.Modules)
	name += release.Set{Modules: at.Modules, Commit: moved.commit}.String()
	return s.variant(ctx, name, at.Core, moved)
}

// versionEdit gives the root the files of a variant's commit and source, and puts layers over them.
func (s *Snapshot) versionEdit(ctx context.Context, v *Variant, layers []scenario.Layer, core release.Version) Edit {
	return inOrder(s.revision(v.commit), s.layRoot(ctx, v.source, core), s.layers(layers))
}

// Untestable is an error that rules out one commit or one version of a module, and not the others.
type Untestable struct {
	// Reason is in tfbisect's own words, and may be empty. Cause follows it, and may quote a message.
	Reason string
	Cause  error
}

func (u Untestable) Error() string { return strings.TrimPrefix(u.Reason+": "+u.Cause.Error(), ": ") }

func (u Untestable) Unwrap() error { return u.Cause }

// variant builds v, unless there is a variant with this name already.
func (s *Snapshot) variant(ctx context.Context, name string, core release.Version, v *Variant) (*Variant, error) {
	sum := sha256.Sum256([]byte(name))
	key := hex.EncodeToString(sum[:6])
	s.mu.Lock()
	defer s.mu.Unlock()
	if known, ok := s.variants[key]; ok {
		return known, nil
	}
	v.Key, v.Dir = key, s.VariantDir(key)
	err := s.build(ctx, v, core)
	if err == nil {
		err = s.learn(v)
	}
	if err != nil && v.Moved && ctx.Err() == nil {
		err = Untestable{Cause: err}
	}
	if err != nil {
		return nil, err
	}
	if s.variants == nil {
		s.variants = map[string]*Variant{}
	}
	s.variants[key] = v
	return v, nil
}

// isolation is what is taken out of the files that trials run in.
const isolation = module.Constraints | module.Backends

func (s *Snapshot) build(ctx context.Context, v *Variant, core release.Version) (err error) {
	built := v.Dir + ".built"
	// A clean-up after a kill finds the run's variants as they were.
	if _, err := os.Stat(built); err == nil {
		v.Tree, err = s.loadFetched(v, v.Dir)
		v.Installs = s.installs(v)
		return err
	}
	edits := inOrder(v.edit, s.recodeVarFiles, s.pins(v), s.remoteModules(ctx, v, core), s.isolate(v))
	if err := errors.Join(tree.Delete(v.Dir), s.copyWith(v.Dir, edits)); err != nil {
		return err
	}
	return os.WriteFile(built, nil, 0o600)
}

// isolate is a variant's last edit. It takes out the backend and the constraints, which the variant's tree keeps, and
// lists the modules as init would.
func (s *Snapshot) isolate(v *Variant) Edit {
	return func(copyDir string) error {
		removed := isolation
		if v.plain != nil {
			removed = module.Backends
		}
		if err := v.Tree.Rewrite(copyDir, removed); err != nil {
			return err
		}
		v.Installs = s.installs(v)
		if len(v.Installs.Nodes) <= 1 {
			return nil
		}
		return tree.WriteFile(copyDir, filepath.Join(s.Root(), module.ManifestPath), v.Installs.Manifest())
	}
}

// Edit changes the files in a copy. Overlays, commits, pins, patches and reductions are all edits, as is the Apply of
// a [tree.Edit].
type Edit func(copyDir string) error

// inOrder is the edit that makes several, and stops at the first that fails.
func inOrder(edits ...Edit) Edit {
	return func(copyDir string) error {
		for _, edit := range edits {
			if err := edit(copyDir); err != nil {
				return err
			}
		}
		return nil
	}
}

// copyWith copies the working tree's files to a folder that is empty or not there, and makes the edits in order.
func (s *Snapshot) copyWith(dest string, edits ...Edit) error {
	if err := tree.Clone(s.FilesDir(), dest, ownDir); err != nil {
		return err
	}
	return inOrder(edits...)(dest)
}

// layers is the edit that puts layers over the module.
func (s *Snapshot) layers(layers []scenario.Layer) Edit {
	return func(copyDir string) error {
		for _, layer := range layers {
			for _, name := range layer.Remove {
				if err := tree.Remove(copyDir, filepath.Join(s.Root(), name)); err != nil {
					return err
				}
			}
			if layer.Dir == "" {
				continue
			}
			if err := tree.Copy(s.Path(layer.Dir), copyDir, s.Root()); err != nil {
				return err
			}
		}
		return nil
	}
}

// recodeVarFiles is the edit that saves the module's files of variables in the encoding that cores read.
func (s *Snapshot) recodeVarFiles(copyDir string) error {
	var e tree.Edit
	for _, path := range module.AutoVarFiles(filepath.Join(copyDir, s.Root())) {
		text, err := textfile.Read(path, textfile.MaxConfig)
		if err != nil {
			return err
		}
		e.Put(filepath.Join(s.Root(), filepath.Base(path)), tree.File{Content: text})
	}
	return e.Apply(copyDir)
}
