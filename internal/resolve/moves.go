package resolve

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/source/axis"
	"github.com/tfbisect/tfbisect/internal/source/modsource"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/registry"
	"github.com/tfbisect/tfbisect/release"
)

// providerAxes lists the axes of the providers that are not pinned.
func (r *resolver) providerAxes() (axes []trial.Axis) {
	for _, p := range slices.Concat(r.Axis.Providers, r.providers()) {
		if r.Scenario.Pins[p] == "" && !slices.ContainsFunc(axes, func(a trial.Axis) bool { return a.Has(p) }) {
			axes = append(axes, r.axisOfProvider(p))
		}
	}
	return axes
}

// axisOfProvider is the axis that a provider moves along. Providers that the lock file has apart are not in step, and
// moving one to the other's release would be a move too.
func (r *resolver) axisOfProvider(p release.Provider) trial.Axis {
	a := r.withPartner(p)
	if r.Axis.Has(p) {
		a = r.Axis
	}
	if slices.ContainsFunc(a.Providers, func(q release.Provider) bool {
		return r.Base.Providers[q] != r.Base.Providers[p] || r.Scenario.Pins[q] != ""
	}) {
		return trial.AxisOf(p)
	}
	return a
}

// moduleAxes lists the axes of the calls that are held at a version, and that wanted accepts.
func (r *resolver) moduleAxes(wanted func(module.Call) bool) (axes []trial.Axis) {
	for _, call := range r.Inventory.Calls {
		if r.Base.Modules[call.Address] != "" && wanted(call) {
			axes = append(axes, trial.ModuleAxis(call.Address))
		}
	}
	return axes
}

// floats reports whether a call allows more than one version.
func (r *resolver) floats(call module.Call) bool {
	return exactly(call.Constraint) == "" && r.sourceOf(call).Kind == modsource.Registry
}

// maxListings is how many axes are listed at once.
const maxListings = 8

// listEach gives a listing or an error for each of several axes.
func (r *resolver) listEach(ctx context.Context, axes []trial.Axis) ([]axis.Listing, []error) {
	listings, errs := make([]axis.Listing, len(axes)), make([]error, len(axes))
	var listing errgroup.Group
	listing.SetLimit(maxListings)
	for i, a := range axes {
		listing.Go(func() error {
			listings[i], errs[i] = r.catalog.List(ctx, a)
			return nil
		})
	}
	_ = listing.Wait()
	return listings, errs
}

// listAll lists several axes. A module that cannot be listed costs a note, since it may well be installed.
func (r *resolver) listAll(ctx context.Context, axes []trial.Axis) ([]axis.Listing, error) {
	listings, errs := r.listEach(ctx, axes)
	for i, err := range errs {
		if err != nil && !axes[i].InFiles() {
			return nil, err
		}
		if err != nil {
			r.Notes = append(r.Notes, r.box.Redact(err.Error()))
		}
	}
	return listings, nil
}

// findMoves lists the providers and the remote modules that have newer releases than the ones held, and what the
// constraints keep out.
func (r *resolver) findMoves(ctx context.Context) error {
	providers := r.providerAxes()
	modules := r.moduleAxes(func(c module.Call) bool { return r.floats(c) || r.IgnoreConstraints && !c.Nested })
	listings, err := r.listAll(ctx, slices.Concat(providers, modules))
	if err != nil {
		return err
	}
	for _, all := range listings[len(providers):] {
		r.moveUp(ctx, all)
	}
	// As in init -upgrade, the new versions of the modules say how far the providers go.
	var needs map[release.Provider]module.Need
	if tree := r.upgradedTree(ctx); tree != nil {
		needs, _ = tree.Providers()
	}
	ofModules := r.Moves
	r.Moves = nil
	for _, all := range listings[:len(providers)] {
		need, needed := needs[all.Axis.Lead()]
		if needed && len(all.Axis.Providers) == 1 && all.Newest(need.Constraint) != "" {
			all.Constraint = need.Constraint
		}
		r.moveUp(ctx, all)
	}
	r.Moves = append(r.Moves, ofModules...)
	r.addBranchMoves(ctx)
	r.findKeptOut(ctx)
	return nil
}

// upgradedTree is the module after all the moves. It is nil if there are none, or it cannot be had.
func (r *resolver) upgradedTree(ctx context.Context) *module.Tree {
	if len(r.Moves) == 0 {
		return nil
	}
	return r.treeOf(ctx, r.Upgraded())
}

// versionsOf is what --versions asks of an axis. With no subject named, it speaks of every provider.
func (r *resolver) versionsOf(a trial.Axis) release.Constraint {
	named := r.Scenario.Provider != "" || r.Scenario.Module != ""
	if a.Equal(r.Axis) || a.Has(r.Axis.Lead()) || !named && a.Kind == trial.Provider {
		return r.Versions
	}
	return ""
}

// moveUp adds the move to the newest release that is allowed, if that is newer than the one held.
func (r *resolver) moveUp(ctx context.Context, all axis.Listing) {
	a := all.Axis
	from, newest, allowed := a.Point(r.Base), all.Newest(all.Constraint), all.Constraint
	if all.OffTags(from) {
		return
	}
	outgrown := a.Kind == trial.Provider && !r.IgnoreConstraints && !allowed.Allows(from)
	switch {
	case r.IgnoreConstraints:
		allowed = ""
	// A constraint that has left the lock file behind also passes over releases, and the first bad one may be among them.
	case outgrown && newest != "":
		allowed = release.Constraint("<= " + newest)
	case outgrown:
		r.Gaps.Unmet = unmet(all)
	}
	call, _ := r.Inventory.Call(a.Call)
	if all.Source.Kind == modsource.Registry && !slices.ContainsFunc(all.Usable(), call.Constraint.Allows) {
		r.noteUntried(fmt.Sprintf("its registry lists no version of %s that the call allows, so it is not known what init -upgrade would give", a.Call))
	}
	r.addMove(ctx, job.Move{Axis: a}, r.wanted(all, allowed.Allows))
}

// counts reports whether a release may be tried without being named: a prerelease only with --prereleases.
func (r *resolver) counts(v release.Version) bool { return r.Prereleases || !v.Prerelease() }

// wanted lists the releases of an axis that both the options and a test allow, whether or not they are usable.
func (r *resolver) wanted(all axis.Listing, allows func(release.Version) bool) []registry.Release {
	return all.Where(allows).Where(r.counts).Where(r.versionsOf(all.Axis).Allows).Releases
}

// addMove leads a move from the base through the usable releases that lie in its direction, and returns where it ends.
// It is added only if there is such a release.
func (r *resolver) addMove(ctx context.Context, move job.Move, releases []registry.Release) release.Version {
	from, direction := move.Axis.Point(r.Base), 1
	if move.Down {
		releases, direction = slices.Clone(releases), -1
		slices.Reverse(releases)
	}
	move.Candidates = []release.Version{from}
	for _, rel := range releases {
		if rel.Unavailable == "" && rel.Version.Compare(from)*direction > 0 {
			move.Candidates = append(move.Candidates, rel.Version)
		}
	}
	if len(move.Candidates) > 1 {
		r.Moves = append(r.Moves, move)
		r.noteRepository(ctx, move.Axis)
	}
	return move.To()
}
