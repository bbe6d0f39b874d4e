package snapshot

// Every root is laid out in a copy from a source, its own files and generated ones. A plain folder has only its own files.
// This file knows the kinds of root, and other code asks it where they differ.

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/unit"
	"github.com/tfbisect/tfbisect/release"
)

// unitName is where the snapshot keeps the unit, for a worker and for a later clean-up.
var unitName = filepath.Join(ownDir, "unit.json")

// takeRoot lays the root out in the files that have been copied.
func (s *Snapshot) takeRoot() error {
	if s.IsFolder() {
		return nil
	}
	text, _ := json.Marshal(s.Unit)
	return errors.Join(tree.WriteFile(s.FilesDir(), unitName, text), s.layOwn(s.FilesDir()))
}

// RecallRoot reads the unit back from files that were copied earlier or elsewhere, if they are a unit's.
func (s *Snapshot) RecallRoot() {
	if text, err := os.ReadFile(filepath.Join(s.FilesDir(), unitName)); err == nil {
		_ = json.Unmarshal(text, &s.Unit)
	}
}

// layout says how the root module is put together. A plain folder is a unit with no source and no generated files.
func (s *Snapshot) layout() *unit.Unit { return cmp.Or(s.Unit, &unit.Unit{Dir: s.Dir}) }

// Root is the root module's folder inside a copy.
func (s *Snapshot) Root() string { return tree.Inside(s.layout().WorkDir()) }

// IsFolder reports whether the user runs the core in the module's own folder, so that their init has left its record there.
func (s *Snapshot) IsFolder() bool { return s.Unit == nil }

// isFetched reports whether the root module itself comes from a remote source.
func (s *Snapshot) isFetched() bool { return s.layout().Remote.Source != "" }

// sourceAt is the version that a selection gives the root's remote source, if it gives any.
func sourceAt(at release.Set) release.Version { return at.Modules[address.UnitSource] }

// BlockOf is the address of a call's block. It is empty for the root's own source, which has none.
func BlockOf(call string) string {
	if call == address.UnitSource {
		return ""
	}
	return call
}

// sourcePaths lists what the root's source needs of the user's files, and the modules among those.
func (s *Snapshot) sourcePaths() (needed, modules []string) {
	switch u := s.layout(); {
	case u.Local != "":
		return []string{u.Local}, []string{filepath.Join(u.Local, u.Subdir)}
	case u.Pin.File != "":
		return []string{u.Pin.File}, nil
	}
	return nil, nil
}

// Lead has the paths among the user's files that the root was given name those in a copy, wherever a text has them.
func (s *Snapshot) Lead(text, copyDir string) string { return s.layout().Paths.Lead(text, copyDir) }

// LeadState is [Snapshot.Lead] for a state.
func (s *Snapshot) LeadState(state []byte, copyDir string) []byte {
	return s.layout().Paths.LeadState(state, copyDir)
}

// LeadGenerated leads the paths in the root's generated files into a trial's copy of a variant.
func (s *Snapshot) LeadGenerated(v *Variant, copyDir string) error {
	u := s.layout()
	if len(u.Paths) == 0 {
		return nil
	}
	for _, f := range u.Generated {
		name := filepath.Join(s.Root(), f.Path)
		text, err := os.ReadFile(filepath.Join(v.Dir, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		if err := tree.WriteFile(copyDir, name, []byte(s.Lead(string(text), copyDir))); err != nil {
			return err
		}
	}
	return nil
}

// ledInputs are the inputs with the root's paths leading into the copy, by the way up from the root module.
func (s *Snapshot) ledInputs(inputs module.Inputs) module.Inputs {
	wayUp, _ := filepath.Rel(s.Root(), ".")
	lead := func(_ cty.Path, v cty.Value) (cty.Value, error) {
		if v.Type() != cty.String || v.IsNull() || !v.IsKnown() {
			return v, nil
		}
		return cty.StringVal(s.Lead(v.AsString(), wayUp)), nil
	}
	led := module.Inputs{}
	for name, values := range inputs {
		for _, value := range values {
			value, _ = cty.Transform(value, lead)
			led[name] = append(led[name], value)
		}
	}
	return led
}

// layOwn is the edit that lays the root out with only what the user's files have of it.
func (s *Snapshot) layOwn(copyDir string) error { return s.layout().Lay(copyDir, "") }

// layRoot is the edit that lays the root out anew, since its files or its source may not be the working tree's.
func (s *Snapshot) layRoot(ctx context.Context, source, core release.Version) Edit {
	if !s.isFetched() {
		return s.layOwn
	}
	u := s.layout()
	return func(copyDir string) error {
		return s.Get(ctx, core, func(scratch string, get Getter) error {
			fetched, err := s.fetchSource(u.At(source, s.Scenario.Core), scratch, get)
			if err != nil {
				return err
			}
			return u.Lay(copyDir, fetched)
		})
	}
}

// layAsWritten is [Snapshot.layRoot] with the source that the copy's files name, which becomes the variant's.
func (s *Snapshot) layAsWritten(ctx context.Context, v *Variant, core release.Version) Edit {
	return func(copyDir string) error {
		v.source = s.sourceIn(copyDir)
		return s.layRoot(ctx, v.source, core)(copyDir)
	}
}

// sourceIn is the version of the unit's remote source that the files in a copy name.
func (s *Snapshot) sourceIn(copyDir string) release.Version {
	pin := s.layout().Pin
	text, _ := textfile.Read(filepath.Join(copyDir, tree.Inside(pin.File)), textfile.MaxConfig)
	return pin.In(text)
}

// fetchSource has the core fetch a unit's source as a module, and returns the folder of the whole package.
func (s *Snapshot) fetchSource(call module.Call, scratch string, get Getter) (string, error) {
	if get == nil {
		return "", errors.New("a unit with a remote source needs Terraform 0.12 or later: pass --core-version")
	}
	block := map[string]string{"source": call.Source}
	if call.Constraint != "" {
		block["version"] = string(call.Constraint)
	}
	text, _ := json.Marshal(map[string]map[string]map[string]string{"module": {"source": block}})
	if err := tree.WriteFile(scratch, filepath.Join(s.Root(), "main.tf.json"), text); err != nil {
		return "", err
	}
	failure, err := get()
	if err != nil {
		return "", err
	}
	// The core also checks the module, which lacks its generated files here. Only whether it has come is our concern.
	t, err := module.LoadInstalled(filepath.Join(scratch, s.Root()), s.Scenario.Core)
	if err != nil || len(t.Nodes) < 2 {
		return "", fmt.Errorf("the unit's source cannot be fetched; check that `terragrunt init` works without asking for a password or passphrase:\n%s", cmp.Or(failure, fmt.Sprint(err)))
	}
	return strings.TrimSuffix(t.Nodes[1].Dir, filepath.Clean("/"+s.layout().Subdir)), nil
}

// places is [module.Tree.Places], for a unit in the user's own files. What is fetched or generated has no file there.
func (s *Snapshot) places(t *module.Tree) map[string]module.Place {
	places := t.Places()
	if s.IsFolder() {
		return places
	}
	for subject, place := range places {
		original := s.Unit.Original(place.File)
		place.File = ""
		if original != "" {
			place.File = module.Relative(s.Dir, original)
		}
		places[subject] = place
	}
	src, _ := textfile.Read(s.Path(s.Unit.Pin.File), textfile.MaxConfig)
	if span := s.Unit.Pin.Span(src); span != nil {
		line := 1 + bytes.Count(src[:span[0]], []byte("\n"))
		places[address.UnitSource] = module.Place{Source: finding.Source{File: module.Relative(s.Dir, s.Unit.Pin.File), Line: line}}
	}
	return places
}

// Owned is the root module with those that it calls by path, as the user wrote them.
func (s *Snapshot) Owned() (*module.Tree, error) { return s.load(module.Load, s.moduleDir(), "") }

// Unmirror is the user's own file behind one of those that [Snapshot.Owned] read. It is empty if there is none.
func (s *Snapshot) Unmirror(path string) string {
	name := module.Relative(s.moduleDir(), path)
	if s.IsFolder() {
		return s.Original(name)
	}
	return s.Unit.Original(name)
}

// OwnPlace turns a place in the files that [Snapshot.Owned] read into that in the user's own, if there is one. The two
// differ for a Terragrunt unit.
func (s *Snapshot) OwnPlace(at finding.Source) finding.Source {
	if own := s.Unmirror(filepath.Join(s.moduleDir(), at.File)); own != "" {
		at.File = module.Relative(s.Dir, own)
	}
	return at
}

// isGenerated reports whether a path is one that [Snapshot.Generated] gives to a generated file.
func (s *Snapshot) isGenerated(path string) bool {
	u := s.layout()
	return slices.ContainsFunc(u.Generated, func(f unit.File) bool { return filepath.Join(u.WorkDir(), f.Path) == path })
}

// Generated is the name by which a plain trial's edits know one of the files that [Snapshot.Owned] read, if Terragrunt
// generates it.
func (s *Snapshot) Generated(path string) string {
	return filepath.Join(s.layout().WorkDir(), module.Relative(s.moduleDir(), path))
}

// needsRendering reports whether new content changes one of Terragrunt's files in more than the version of the unit's source.
func (s *Snapshot) needsRendering(path string, content []byte) bool {
	u := s.layout()
	if !slices.Contains(u.Files, path) {
		return false
	}
	withoutPin := func(text []byte) []byte {
		if span := u.Pin.Span(text); span != nil && path == u.Pin.File {
			return slices.Concat(text[:span[0]], text[span[1]:])
		}
		return text
	}
	now, _ := textfile.Read(s.Path(path), textfile.MaxConfig)
	return !bytes.Equal(withoutPin(now), withoutPin(textfile.Decode(content)))
}
