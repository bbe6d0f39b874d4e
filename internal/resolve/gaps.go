package resolve

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/run/snapshot"
	"github.com/tfbisect/tfbisect/internal/source/axis"
	"github.com/tfbisect/tfbisect/internal/source/modsource"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/release"
)

func (r *resolver) noteUntried(why string) {
	if why = redact.Printable(r.box.Redact(why)); !slices.Contains(r.Gaps.Untried, why) {
		r.Gaps.Untried = append(r.Gaps.Untried, why)
	}
}

func unmet(all axis.Listing) string {
	return fmt.Sprintf("no release of %s that can be had here fits %q, so init fails", all.Name, all.Constraint)
}

// findGaps notes the ways in which dependencies may have moved since the past, other than along an axis.
func (r *resolver) findGaps(ctx context.Context, past []declaration) {
	if r.History.New {
		r.noteUntried(moduleIsNew)
	}
	if r.History.Unrendered {
		r.noteUntried("a version in Terragrunt's files has changed, and trials have those files only as they are now")
	}
	for _, name := range r.History.Untried {
		r.noteUntried(name + " has changed, and trials have submodules and filtered files only as they are now")
	}
	for _, call := range r.Inventory.Calls {
		// A commit that put the call on its branch is a change that trials can undo.
		putThere := slices.ContainsFunc(past, func(d declaration) bool {
			then, called := snapshot.Inventory{Calls: d.Sources}.Call(call.Address)
			return called && then.Source != call.Source
		})
		if len(r.History.Points) > 1 && !putThere && r.onBranch(ctx, call) {
			r.Gaps.Branches = append(r.Gaps.Branches, call.Address)
		}
	}
	if r.Since != "" && len(past) > 0 && r.History.Edited {
		now, _ := r.box.Files().Declared("", r.Base.Core)
		r.Gaps.Replaced = append(r.replacedCalls(past[0], now), r.replacedProviders(past[0], now)...)
	}
}

// replacedCalls lists the calls of remote modules that are new, if another call has gone that they may stand for.
// A call whose source only the core can work out may have been changed by any edit.
func (r *resolver) replacedCalls(d declaration, now snapshot.Declaration) (replaced []string) {
	gone, come := slices.Clone(d.Sources), slices.Clone(now.Sources)
	pairOff := func(same func(then, now module.Call) bool) {
		come = slices.DeleteFunc(come, func(call module.Call) bool {
			i := slices.IndexFunc(gone, func(then module.Call) bool { return call.Source != "" && same(then, call) })
			if i >= 0 {
				gone = slices.Delete(gone, i, i+1)
			}
			return i >= 0
		})
	}
	pairOff(func(then, now module.Call) bool {
		from, to := r.sourceOf(then), r.sourceOf(now)
		onAxis := from.SameModule(to) && (from.Kind == modsource.Registry || from.Ref != "" && to.Ref != "")
		return then.Address == now.Address && (onAxis || sameSource(then, now))
	})
	// These were only renamed.
	pairOff(sameSource)
	for _, call := range come {
		if len(gone) > 0 && !call.Local() {
			replaced = append(replaced, call.Address)
		}
	}
	return replaced
}

// replacedProviders lists the providers that have taken over the type or the local name of another.
func (r *resolver) replacedProviders(d declaration, now snapshot.Declaration) (replaced []string) {
	for _, p := range slices.Sorted(maps.Keys(now.Needs)) {
		_, known := d.Needs[p]
		alike := func(q release.Provider) bool {
			return q.Type() == p.Type() || d.Needs[q].LocalName == now.Needs[p].LocalName
		}
		if !known && slices.ContainsFunc(slices.Collect(maps.Keys(d.Needs)), alike) {
			replaced = append(replaced, r.short(p))
		}
	}
	return replaced
}

// staysTheSame reports whether the module reads what it did at the commit that was named, and init must fetch the same for it.
func (r *resolver) staysTheSame(ctx context.Context) bool {
	if r.History.Edited || len(r.Gaps.Untried) > 0 || r.Scenario.CoreVersion == "" && namesRelease(r.CoreWish) && r.CoreWish.Exact() == "" {
		return false
	}
	unlocked := func(p release.Provider) bool {
		return cmp.Or(r.Scenario.Pins[p], r.Lock.Of(p), exactly(r.Inventory.Providers[p].Constraint)) == ""
	}
	mayMove := func(call module.Call) bool {
		source := r.sourceOf(call)
		return !call.Local() && (source.Kind == modsource.Unversioned || source.MayBeBranch() || r.floats(call))
	}
	tree := r.treeAt(ctx, "")
	return tree != nil && !slices.ContainsFunc(r.providers(), unlocked) && !slices.ContainsFunc(append(tree.AllCalls(), r.Inventory.Calls...), mayMove)
}
