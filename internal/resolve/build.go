package resolve

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/source/axis"
	"github.com/tfbisect/tfbisect/registry"
	"github.com/tfbisect/tfbisect/release"
)

// ErrNotUsed is for a module in which a check has no build to try.
var ErrNotUsed = errors.New("the module does not use the build's provider")

// inspect takes the module's inventory. One that does not use a build's provider is passed over even if it lacks a variable.
func (r *resolver) inspect(ctx context.Context) (err error) {
	r.Inventory, err = r.box.Files().Inspect(ctx, r.Base.Core)
	hasAllProviders := err == nil || len(r.Inventory.Providers) > 0 && len(r.Scenario.Layers()) == 0
	if !r.Goal().Build || r.Scenario.Provider == "" || !hasAllProviders {
		return err
	}
	if _, unused := r.inModule(r.Scenario.Provider); unused != nil {
		return fmt.Errorf("%w, %s", ErrNotUsed, r.short(r.Scenario.Provider))
	}
	return err
}

// moveToBuild has the base at the provider's newest release, whatever the module asks for, and one move from there to the
// build. For a provider with no release, the base has the build.
func (r *resolver) moveToBuild(ctx context.Context) error {
	all, err := r.catalog.List(ctx, r.Axis)
	if err != nil {
		return err
	}
	r.spell(all)
	if _, err := r.floor(all); err != nil {
		return err
	}
	released := all.Where(r.counts)
	usable := released.Where(r.Versions.Allows).Usable()
	if len(released.Releases) > 0 && len(usable) == 0 {
		return fmt.Errorf("no release of %s can be compared with the build: see why with `tfbisect versions`, and loosen --versions", all.Name)
	}
	if err := r.addBuild(ctx, &all); err != nil {
		return err
	}
	r.Base = r.At(r.Local)
	if len(usable) > 0 {
		newest := usable[len(usable)-1]
		r.Base, r.Moves = r.At(newest), []job.Move{{Axis: r.Axis, Candidates: []release.Version{newest, r.Local}}}
	}
	return nil
}

// addBuild files a local build as the release after the newest.
func (r *resolver) addBuild(ctx context.Context, all *axis.Listing) error {
	if r.Build == "" {
		return nil
	}
	if info, err := os.Stat(r.Build); err != nil || !info.Mode().IsRegular() {
		return fmt.Errorf("the local build %s is not a file: pass the provider's executable", r.Build)
	}
	var major, minor, patch int
	if n := len(all.Releases); n > 0 {
		_, _ = fmt.Sscanf(string(all.Releases[n-1].Version.Base()), "%d.%d.%d", &major, &minor, &patch)
	}
	r.Local = release.Version(fmt.Sprintf("%d.%d.%d-local", major, minor, patch+1))
	for _, partner := range r.Axis.Lockstep() {
		if err := r.besideBuild(ctx, partner, all.Newest("")); err != nil {
			return err
		}
	}
	all.Releases = append(all.Releases, registry.Release{Version: r.Local, Cached: true})
	return r.box.UseBuild(r.Axis.Lead(), r.Local, r.Build)
}

// besideBuild lets a published release of a provider in lockstep stand for it wherever the local build is tried.
func (r *resolver) besideBuild(ctx context.Context, partner release.Provider, v release.Version) error {
	dir, err := r.catalog.Registry.InstallProvider(ctx, partner, v)
	if err != nil {
		return err
	}
	executables, _ := fs.Glob(os.DirFS(dir), "terraform-provider-*")
	if len(executables) == 0 {
		return fmt.Errorf("%s %s has no executable to run beside the local build", partner, v)
	}
	r.Notes = append(r.Notes, fmt.Sprintf("%s is at %s beside the local build", partner.Short(r.Scenario.Core), v))
	return r.box.UseBuild(partner, r.Local, filepath.Join(dir, executables[0]))
}
