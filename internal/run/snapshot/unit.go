package snapshot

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

// takeUnit lays a unit out in the files that have been copied.
func (s *Snapshot) takeUnit() error {
	if s.Unit == nil {
		return nil
	}
	text, _ := json.Marshal(s.Unit)
	return errors.Join(tree.WriteFile(s.FilesDir(), unitName, text), s.Unit.Lay(s.FilesDir(), ""))
}

// RecallUnit reads the unit back from files that were copied earlier or elsewhere, if they are a unit's.
func (s *Snapshot) RecallUnit() {
	if text, err := os.ReadFile(filepath.Join(s.FilesDir(), unitName)); err == nil {
		_ = json.Unmarshal(text, &s.Unit)
	}
}

// layout says how the root module is put together. A plain folder is a unit with no source and no generated files.
func (s *Snapshot) layout() *unit.Unit { return cmp.Or(s.Unit, &unit.Unit{Dir: s.Dir}) }

// UnitPaths are those that each trial must have led into its own copy.
func (s *Snapshot) UnitPaths() unit.Paths { return s.layout().Paths }

// LeadGenerated leads the paths in a unit's generated files into a trial's copy of a variant.
func (s *Snapshot) LeadGenerated(v *Variant, copyDir string) error {
	if len(s.UnitPaths()) == 0 {
		return nil
	}
	for _, f := range s.Unit.Generated {
		name := filepath.Join(s.Root(), f.Path)
		text, err := os.ReadFile(filepath.Join(v.Dir, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		if err := tree.WriteFile(copyDir, name, []byte(s.Unit.Paths.Lead(string(text), copyDir))); err != nil {
			return err
		}
	}
	return nil
}

// ledInputs are the inputs with a unit's paths leading into the copy, by the way up from the root module.
func (s *Snapshot) ledInputs(inputs module.Inputs) module.Inputs {
	wayUp, _ := filepath.Rel(s.Root(), ".")
	lead := func(_ cty.Path, v cty.Value) (cty.Value, error) {
		if v.Type() != cty.String || v.IsNull() || !v.IsKnown() {
			return v, nil
		}
		return cty.StringVal(s.UnitPaths().Lead(v.AsString(), wayUp)), nil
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

// layUnit is the edit that lays a unit out anew, since its files or its source may not be the working tree's.
func (s *Snapshot) layUnit(ctx context.Context, source, core release.Version) Edit {
	u := s.layout()
	return func(copyDir string) error {
		if u.Remote.Source == "" {
			return u.Lay(copyDir, "")
		}
		return s.Get(ctx, core, func(scratch string, get Getter) error {
			fetched, err := s.fetchSource(u.At(source, s.Scenario.Core), scratch, get)
			if err != nil {
				return err
			}
			return u.Lay(copyDir, fetched)
		})
	}
}

// layAsWritten is [Snapshot.layUnit] with the source that the copy's files name, which becomes the variant's.
func (s *Snapshot) layAsWritten(ctx context.Context, v *Variant, core release.Version) Edit {
	return func(copyDir string) error {
		v.source = s.sourceIn(copyDir)
		return s.layUnit(ctx, v.source, core)(copyDir)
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
	return strings.TrimSuffix(t.Nodes[1].Dir, filepath.Clean("/"+s.Unit.Subdir)), nil
}

// places is [module.Tree.Places], for a unit in the user's own files. What is fetched or generated has no file there.
func (s *Snapshot) places(t *module.Tree) map[string]module.Place {
	places := t.Places()
	if s.Unit == nil {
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
	if s.Unit != nil {
		return s.Unit.Original(name)
	}
	return s.Original(name)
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
