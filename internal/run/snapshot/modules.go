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

// InstalledDir is where the core installs remote modules, inside a copy.
func (s *Snapshot) InstalledDir() string { return filepath.Join(s.Root(), ".terraform", "modules") }

// moduleStore holds the remote modules that the run has fetched for the working tree as it is.
func (s *Snapshot) moduleStore() string { return filepath.Join(s.RunDir, "modules") }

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

// pins is the edit that holds the module's own calls at a variant's versions. It first reads the variant's tree.
func (s *Snapshot) pins(v *Variant) Edit {
	return func(copyDir string) (err error) {
		v.Tree, err = loadInside(copyDir, func() (*module.Tree, error) { return s.load(module.Load, filepath.Join(copyDir, s.Root()), v.source) })
		if err != nil || !v.Tree.Remote {
			return err
		}
		pins, _ := v.Tree.Pin(copyDir, v.pin)
		return pins.Apply(copyDir)
	}
}

// remoteModules is the edit that adds what the core fetches for a variant, to its files and to its tree. The core works
// in a scratch copy, since it may link to folders of the user's, and the variant must get copies of those.
func (s *Snapshot) remoteModules(ctx context.Context, v *Variant, core release.Version) Edit {
	fetch := func(scratch string, get Getter) error {
		if get == nil {
			return nil
		}
		if err := s.prepareScratch(v, scratch); err != nil {
			return err
		}
		if err := s.getPinned(v, scratch, get); err != nil {
			return err
		}
		return s.takeFetched(v, filepath.Join(scratch, s.InstalledDir()))
	}
	return func(copyDir string) (err error) {
		if !s.installs(v).Remote {
			return nil
		}
		if err := s.Get(ctx, core, fetch); err != nil {
			return err
		}
		v.Tree, err = s.loadFetched(v, copyDir)
		return err
	}
}

// getPinned runs get until the calls inside the fetched modules are pinned too.
func (s *Snapshot) getPinned(v *Variant, scratch string, get Getter) error {
	for range maxNesting {
		failure, err := get()
		if err != nil {
			return err
		}
		// The core also checks the configuration. Only a module that is missing afterwards is our concern.
		fetched, err := s.loadFetched(v, scratch)
		if failure != "" && (err != nil || fetched.Incomplete || fetched.Stale()) {
			return fmt.Errorf("the module's remote modules cannot be fetched; check that `%s get` works in its folder "+
				"without asking for a password or passphrase:\n%s", s.Scenario.Core.Command(), failure)
		}
		if err != nil {
			return err
		}
		nested, changes := fetched.Pin(scratch, v.pin)
		if !changes {
			break
		}
		if err := nested.Apply(scratch); err != nil {
			return err
		}
	}
	return nil
}

// takeFetched copies the modules in a folder into a variant. Those of the working tree are kept for the next variant.
func (s *Snapshot) takeFetched(v *Variant, fetched string) error {
	if err := tree.Copy(fetched, v.Dir, s.InstalledDir()); err != nil {
		return err
	}
	if !v.Moved {
		return errors.Join(tree.Delete(s.moduleStore()), tree.Copy(fetched, s.moduleStore(), "."))
	}
	pinned, err := s.loadFetched(v, v.Dir)
	if err != nil {
		return err
	}
	return pinned.AfterFetch(v.Dir).Apply(v.Dir)
}

// prepareScratch copies a variant, with the modules that the run has fetched so far or else those of the user's init.
func (s *Snapshot) prepareScratch(v *Variant, scratch string) error {
	start := s.moduleStore()
	if _, err := os.Stat(start); err != nil {
		start = filepath.Join(s.FilesDir(), installedName)
	}
	if err := errors.Join(os.MkdirAll(start, 0o700), tree.Clone(v.Dir, scratch)); err != nil {
		return err
	}
	if v.plain == nil || !v.plain.Upgrade {
		if err := tree.Copy(start, scratch, s.InstalledDir()); err != nil {
			return err
		}
	}
	own, err := s.load(module.Load, filepath.Join(scratch, s.Root()), v.source)
	if err != nil {
		return err
	}
	given, err := s.Inputs(v, nil, nil)
	if err != nil {
		return err
	}
	return errors.Join(s.GiveEarly(scratch, given), own.Rewrite(scratch, isolation))
}

// pinning returns the choice of a version for each call in a variant that differs from the present one.
func (s *Snapshot) pinning(present *Variant, wanted map[string]release.Version) func(module.Call) release.Version {
	now := map[string]module.Call{}
	for _, c := range present.Tree.Calls() {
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
