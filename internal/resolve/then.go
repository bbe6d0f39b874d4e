package resolve

import (
	"cmp"
	"context"
	"strings"

	"github.com/tfbisect/tfbisect/internal/run/snapshot"
	"github.com/tfbisect/tfbisect/internal/source/axis"
	"github.com/tfbisect/tfbisect/internal/source/history"
	"github.com/tfbisect/tfbisect/internal/source/modsource"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// declaration is what an earlier commit's files asked for.
type declaration struct {
	history.Then
	snapshot.Declaration
	// core is the release that it would be run with.
	core release.Version
}

func (r *resolver) declarations(ctx context.Context) (past []declaration, err error) {
	for _, then := range r.History.Thens {
		d := declaration{Then: then}
		// Files that cannot be read ask for nothing, and a trial will say what is wrong with them.
		d.Declaration, _ = r.box.Files().Declared(then.Declaring(), r.Base.Core)
		if d.core, err = r.coreAt(ctx, d); err != nil {
			return nil, err
		}
		past = append(past, d)
	}
	return past, nil
}

// treeAt is the module as init gives it at a commit, or without one in the working tree. It is nil if that cannot be had.
func (r *resolver) treeAt(ctx context.Context, commit release.Version) *module.Tree {
	return r.treeOf(ctx, trial.Selection{Core: r.Base.Core, Commit: commit})
}

func (r *resolver) treeOf(ctx context.Context, at trial.Selection) *module.Tree {
	v, err := r.box.Files().Variant(ctx, scenario.Scenario{Steps: r.Scenario.Steps}.Layers(), at)
	if err != nil {
		return nil
	}
	return v.Tree
}

// callAt finds an earlier commit's call of the same module.
func (r *resolver) callAt(d declaration, now module.Call) (module.Call, bool) {
	then, called := snapshot.Inventory{Calls: d.Calls}.Call(now.Address)
	return then, called && r.sourceOf(then).SameModule(r.sourceOf(now))
}

func (r *resolver) sourceOf(call module.Call) modsource.Source {
	return modsource.Parse(call.Source, r.Scenario.Core)
}

func sameSource(a, b module.Call) bool { return a.Source == b.Source && a.Constraint == b.Constraint }

// pointAt is where an axis stood at an earlier commit.
func (r *resolver) pointAt(ctx context.Context, d declaration, all axis.Listing) release.Version {
	a := all.Axis
	now := a.Point(r.Base)
	switch a.Kind {
	case trial.Git:
		return d.Point
	case trial.Core:
		return d.core
	case trial.Module:
		call, _ := r.Inventory.Call(a.Call)
		then, called := r.callAt(d, call)
		// A git source without a ref says nothing of where it stood.
		if !called || sameSource(then, call) || r.sourceOf(then).Kind == modsource.Git && then.Version == "" {
			return now
		}
		return cmp.Or(then.Version, r.chosenBy(then.Constraint, all, now))
	}
	locked := d.Lock.Of(a.Lead())
	need, needed := d.Needs[a.Lead()]
	// A lock that is still today's may be one that git ignores, and that the commit's constraint would have replaced.
	if locked != "" && (need.Constraint.Allows(locked) || locked != r.Lock.Of(a.Lead())) {
		return locked
	}
	// Without a lock, the remote modules of that time have a say too.
	if r.Since != "" && len(d.Sources) > 0 {
		if tree := r.treeAt(ctx, d.Declaring()); tree != nil {
			needs, _ := tree.Providers()
			need, needed = needs[a.Lead()]
		}
	}
	if !needed {
		return now
	}
	return r.chosenBy(need.Constraint, all, now)
}

// chosenBy is the release that init takes for an earlier commit's constraint. A commit that the user did not name is
// older than some of today's releases, so it is not taken to have had a newer one than the present if it need not.
func (r *resolver) chosenBy(allowed release.Constraint, all axis.Listing, now release.Version) release.Version {
	if r.Since == "" && allowed.Allows(now) {
		return now
	}
	return cmp.Or(exactly(allowed), all.Newest(allowed), now)
}

// exactly is the one version that a constraint allows. It is empty if it allows several.
func exactly(c release.Constraint) release.Version {
	v, _ := release.ParseVersion(strings.TrimPrefix(string(c), "="))
	return v
}
