package resolve

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/source/axis"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/registry"
	"github.com/tfbisect/tfbisect/release"
)

// findMovesDown lists the moves to the lowest releases that the constraints allow. The modules come first: their lowest
// versions say how far the providers and the core may go, and an older provider may need an older module.
func (r *resolver) findMovesDown(ctx context.Context) error {
	if err := r.outgrowLock(ctx); err != nil {
		return err
	}
	// The core moves too, and trials show which providers each release of it can load.
	r.catalog.AnyProtocol = true
	for _, a := range r.moduleAxes(func(c module.Call) bool { return r.floats(c) && !c.Nested }) {
		call, _ := r.Inventory.Call(a.Call)
		all, err := r.catalog.List(ctx, a)
		if err != nil {
			return err
		}
		r.moveDown(ctx, job.LowerBound{Axis: a, Constraint: call.Constraint}, all, call.Constraint.Allows, call.Constraint.Allows)
	}
	owned, err := r.box.Files().Owned()
	if err != nil {
		return err
	}
	needs, err := owned.Providers()
	if err != nil {
		return err
	}
	var bounds []job.LowerBound
	for _, p := range r.providers() {
		if r.Scenario.Pins[p] == "" {
			bounds = append(bounds, job.LowerBound{Axis: trial.AxisOf(p), Constraint: needs[p].Constraint})
		}
	}
	if r.Scenario.CoreVersion == "" {
		bounds = append(bounds, job.LowerBound{Axis: trial.Axis{Kind: trial.Core}, Constraint: owned.CoreConstraint()})
	}
	present := cmp.Or(r.treeAt(ctx, ""), owned)
	return r.addMovesUnder(ctx, bounds, cmp.Or(r.upgradedTree(ctx), present), present)
}

// addMovesUnder adds the moves of providers and the core, given the tree with the lowest modules.
func (r *resolver) addMovesUnder(ctx context.Context, bounds []job.LowerBound, lowest, present *module.Tree) error {
	modules := slices.Clone(r.Moves)
	lasting := slices.DeleteFunc(lowest.Requirements(), func(asked module.Requirement) bool {
		return slices.ContainsFunc(modules, func(m job.Move) bool { return asked.Inside(m.Axis.Call) })
	})
	needs, _ := lowest.Providers()
	for _, bound := range bounds {
		all, err := r.catalog.List(ctx, bound.Axis)
		if err != nil {
			return err
		}
		asking := lowest
		// Only a later version of a module brings this provider in.
		if _, needed := needs[bound.Axis.Lead()]; !needed && bound.Axis.Kind == trial.Provider {
			asking = present
		}
		r.moveDown(ctx, bound, all, r.meets(bound.Axis, lasting), r.meets(bound.Axis, asking.Requirements()))
	}
	for _, p := range slices.Sorted(maps.Keys(needs)) {
		if r.Base.Providers[p] == "" {
			r.Notes = append(r.Notes, fmt.Sprintf("only the lowest modules use %s, so its own lower bound was not tried", r.short(p)))
		}
	}
	return nil
}

// meets gives the test of whether a point of a provider's or the core's axis meets some requirements.
func (r *resolver) meets(a trial.Axis, requirements []module.Requirement) func(release.Version) bool {
	return func(v release.Version) bool {
		at := a.Move(r.Base, v)
		return !slices.ContainsFunc(requirements, func(asked module.Requirement) bool { return asked.Provider == a.Lead() && !asked.MetBy(at) })
	}
}

// moveDown adds a bound, and the move through the releases that are allowed on the way to the lowest that is allowed
// at the end. If the end allows none, the lowest modules ask for what the rest forbids, which trials are to show.
func (r *resolver) moveDown(ctx context.Context, bound job.LowerBound, all axis.Listing, onTheWay, atTheEnd func(release.Version) bool) {
	allowed := r.wanted(all, onTheWay)
	end := slices.IndexFunc(allowed, func(rel registry.Release) bool { return atTheEnd(rel.Version) })
	allowed = allowed[max(0, end):]
	lowest := r.addMove(ctx, job.Move{Axis: bound.Axis, Down: true}, allowed)
	named := module.LowestNamed(bound.Constraint)
	switch {
	case len(allowed) > 0 && allowed[0].Unavailable != "":
		r.noteUntried(fmt.Sprintf("%s %s is allowed, and cannot be tried here: %s", all.Name, allowed[0].Version, allowed[0].Unavailable))
	case named != "" && named.Compare(lowest) < 0 && atTheEnd(named) && all.Require(named) != nil:
		r.Notes = append(r.Notes, fmt.Sprintf("%s has no release %s here, so its lower bound was tried with %s", all.Name, named, lowest))
	}
	r.LowerBounds = append(r.LowerBounds, bound)
}
