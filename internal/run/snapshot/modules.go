package snapshot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tfbisect/tfbisect/internal/source/modsource"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/release"
)

const modulesDir = ".terraform/modules"

// ModuleStore holds the remote modules that the run has fetched for the working tree as it is.
func (s *Snapshot) ModuleStore() string { return filepath.Join(s.RunDir, "modules") }

// installedName is where the snapshot has the modules that the user's init installed.
var installedName = filepath.Join(ownDir, "modules")

// takeInstalled copies the modules that the user's init installed. The core fetches a module only when the installed
// one does not fit its call, so trials then have the versions that the user's own plan has.
func (s *Snapshot) takeInstalled(dataDir string) error {
	manifest := module.Installed(s.Dir, dataDir)
	if manifest == nil {
		return nil
	}
	if err := tree.Copy(filepath.Join(dataDir, "modules"), s.FilesDir(), installedName); err != nil {
		return fmt.Errorf("the installed modules cannot be copied (%w): run `%s get -update`", err, s.Scenario.Core.Command())
	}
	return tree.WriteFile(s.FilesDir(), filepath.Join(installedName, filepath.Base(module.ManifestPath)), manifest)
}

// HasInstalledModules reports whether the user's init had installed any remote module.
func (s *Snapshot) HasInstalledModules() bool {
	_, err := os.Stat(filepath.Join(s.FilesDir(), installedName, filepath.Base(module.ManifestPath)))
	return err == nil
}

// maxNesting is how deep calls are pinned inside remote modules. Each level takes one more get.
const maxNesting = 8

// fetchModules has the core fetch what a variant needs, and returns its tree with that in it. The core works in a
// scratch copy, since it may link to folders of the user's, and the variant must get copies of those.
func (s *Snapshot) fetchModules(ctx context.Context, v *Variant, core release.Version, pin func(module.Call) release.Version) (*module.Tree, error) {
	installed := filepath.Join(s.Root(), modulesDir)
	load := func(copyDir string) (*module.Tree, error) {
		return s.loadInstalled(filepath.Join(copyDir, s.Root()), v.source)
	}
	pins, _ := v.Tree.Pin(v.Dir, pin)
	if err := pins.Apply(v.Dir); err != nil {
		return nil, err
	}
	err := s.Get(ctx, core, func(scratch string, get Getter) error {
		if get == nil {
			return nil
		}
		if err := s.prepareScratch(v, scratch); err != nil {
			return err
		}
		for range maxNesting {
			failure, err := get()
			if err != nil {
				return err
			}
			// The core also checks the configuration. Only a module that is missing afterwards is our concern.
			fetched, err := load(scratch)
			if failure != "" && (err != nil || fetched.Incomplete || fetched.Stale()) {
				return fmt.Errorf("the module's remote modules cannot be fetched; check that `%s get` works in its folder "+
					"without asking for a password or passphrase:\n%s", s.Scenario.Core.Command(), failure)
			}
			if err != nil {
				return err
			}
			nested, changes := fetched.Pin(scratch, pin)
			if !changes {
				break
			}
			if err := nested.Apply(scratch); err != nil {
				return err
			}
		}
		if !v.Moved {
			if err := errors.Join(tree.Delete(s.ModuleStore()), tree.Copy(filepath.Join(scratch, installed), s.ModuleStore(), ".")); err != nil {
				return err
			}
		}
		if err := tree.Copy(filepath.Join(scratch, installed), v.Dir, installed); err != nil || !v.Moved {
			return err
		}
		pinned, err := load(v.Dir)
		if err != nil {
			return err
		}
		return pinned.AfterFetch(v.Dir).Apply(v.Dir)
	})
	if err != nil {
		return nil, err
	}
	return load(v.Dir)
}

// prepareScratch copies a variant, with the modules that the run has fetched so far or else those of the user's init.
func (s *Snapshot) prepareScratch(v *Variant, scratch string) error {
	start := s.ModuleStore()
	if _, err := os.Stat(start); err != nil {
		start = filepath.Join(s.FilesDir(), installedName)
	}
	if err := errors.Join(os.MkdirAll(start, 0o700), tree.Clone(v.Dir, scratch), tree.Copy(start, scratch, filepath.Join(s.Root(), modulesDir))); err != nil {
		return err
	}
	own, err := s.load(filepath.Join(scratch, s.Root()), v.source)
	if err != nil {
		return err
	}
	given, err := s.Inputs(v, nil, nil)
	if err != nil {
		return err
	}
	return errors.Join(s.GiveEarly(scratch, given), own.Rewrite(scratch, module.Constraints|module.Backends))
}

// pinning returns the choice of a version for each call in a variant that differs from plain.
func (s *Snapshot) pinning(plain *Variant, wanted map[string]release.Version) func(module.Call) release.Version {
	now := map[string]module.Call{}
	for _, c := range plain.Tree.Calls() {
		now[c.Address] = c
	}
	return func(c module.Call) release.Version {
		source, known := modsource.Parse(c.Source, s.Scenario.Core), now[c.Address]
		asNow := c.Source == known.Source && c.Constraint == known.Constraint
		switch {
		// Another revision may call another module under the same name.
		case !source.SameModule(modsource.Parse(known.Source, s.Scenario.Core)):
			return ""
		// Another version of a remote module has the say on what it calls.
		case c.Nested && !asNow && (source.Kind == modsource.Git || !c.Constraint.Allows(wanted[c.Address])):
			return ""
		}
		return wanted[c.Address]
	}
}
