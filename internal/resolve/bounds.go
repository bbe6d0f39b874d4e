package resolve

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// maxInspected is how many other revisions and module versions are read for the approval. Each may take a download.
const maxInspected = 24

// bound adds to the inventory what trials with other files may create, so that the approval shows it, and makes that
// the limit for all trials.
func (r *resolver) bound(ctx context.Context) {
	b := r.box.Files().NewBounds()
	b.Live, b.OnlyOwn, b.BaseCore = r.AllowLiveApply, r.OnlyOwn, r.Base.Core
	// Whoever names a provider or the core asks about its releases, whatever the constraints say.
	if !r.IgnoreConstraints && (r.SearchesPast() || r.Goal().Routine || r.Axis.Kind == trial.Module) {
		b.UsersCore = r.Base.Core
	}
	if r.Pull {
		b.Cores = r.readers()
	}
	ends, moves := []trial.Selection{r.Base, r.Upgraded()}, r.AllMoves()
	for _, then := range r.Thens() {
		ends = append(ends, then.Selection)
	}
	if r.Axis.InFiles() && len(r.Range.Candidates) > 0 {
		for _, v := range r.amongCandidates(append(pinnedOnAxis(r.Scenario.Steps), r.Range.Good, r.Range.Bad)...) {
			ends = append(ends, r.At(v))
		}
		moves = append(moves, job.Move{Axis: r.Axis, Candidates: r.Range.Candidates})
	}
	selections := ends
	for _, m := range moves {
		b.CoreMoves = b.CoreMoves || m.Axis.Kind == trial.Core
		if m.Axis.Kind == trial.Module && r.heeds(ctx, m.Axis.Call) && !slices.Contains(b.Constraining, m.Axis.Call) {
			b.Constraining = append(b.Constraining, m.Axis.Call)
		}
		for _, point := range slices.Backward(m.Candidates) {
			if m.Axis.InFiles() {
				selections = append(selections, m.Axis.Move(r.Base, point))
			}
		}
	}
	if len(b.Constraining) > 0 {
		r.findRoom(ctx, moves)
	}
	for _, then := range r.History.Thens {
		b.Locks = append(b.Locks, then.Lock)
	}
	// Where trials only plan there is seldom anything to approve, and reading them all would be time lost.
	if !scenario.Applies(r.Scenario.Steps) {
		selections = selections[:1]
		for _, s := range ends {
			if s.Commit != r.Base.Commit {
				_ = r.box.Files().InspectAccounts(&r.Inventory, b, s.Commit, r.otherFiles(trial.Axis{Kind: trial.Git}.Move(r.Base, s.Commit)))
			}
		}
	}
	for _, s := range selections[:min(len(selections), maxInspected)] {
		// What cannot be read now is untestable later, with the reason.
		_ = r.box.Files().InspectAlso(ctx, &r.Inventory, b, s, r.otherFiles(s))
	}
	b.Resources = r.Inventory.Resources
	r.Bounds = b
}

// heeds reports whether trials keep to the constraints of a module that moves. With --ignore-constraints they do unless
// that would rule out the newest releases of all.
func (r *resolver) heeds(ctx context.Context, call string) bool {
	if !r.IgnoreConstraints {
		return true
	}
	tree := r.upgradedTree(ctx)
	return tree == nil || tree.Forbids(call, r.Upgraded()) == ""
}

// findRoom lets each dependency be taken along as far as it moves anyway, and a provider also wherever the user's own
// constraints allow.
func (r *resolver) findRoom(ctx context.Context, moves []job.Move) {
	points := func(a trial.Axis) []release.Version {
		all := []release.Version{a.Point(r.Base)}
		for _, m := range moves {
			if m.Axis.Equal(a) {
				all = append(all, m.Candidates...)
			}
		}
		return all
	}
	add := func(a trial.Axis, all []release.Version) {
		slices.SortFunc(all, func(v, w release.Version) int { return cmp.Or(v.Compare(w), cmp.Compare(v, w)) })
		r.Room = append(r.Room, job.Move{Axis: a, Candidates: slices.Compact(all)})
	}
	for _, a := range r.providerAxes() {
		// Both were read when the provider was held. Without them it goes only where it moves anyway.
		listing, _ := r.catalog.List(ctx, a)
		own, _ := r.ownConstraint(a.Lead())
		allowed := listing.Where(r.counts).Where(own.Allows).Usable()
		add(a, append(allowed, points(a)...))
	}
	for _, m := range moves {
		if !m.Axis.Own() && !slices.ContainsFunc(r.Room, func(known job.Move) bool { return known.Axis.Equal(m.Axis) }) {
			add(m.Axis, points(m.Axis))
		}
	}
}

// maxReaders is how many minor versions of the core are asked whether they can read the backend. Each may take a download.
const maxReaders = 10

// readers lists the cores that may read the backend: those thought to work, and then the newest of each minor version that is searched.
func (r *resolver) readers() (cores []release.Version) {
	var searched []release.Version
	if r.Scenario.SearchCore {
		cores, searched = r.amongCandidates(r.Range.Good, r.StateWriter), r.Range.Candidates
	}
	for _, then := range r.Thens() {
		cores = append(cores, then.Selection.Core)
	}
	for _, line := range slices.Concat(r.Further, r.Lines()) {
		if line.Axis.Kind == trial.Core {
			searched = line.Range.Candidates
		}
	}
	minor := func(v release.Version) string { return strings.TrimRight(string(v.Base()), "0123456789") }
	newest := slices.Clone(searched)
	slices.Reverse(newest)
	newest = slices.CompactFunc(newest, func(v, w release.Version) bool { return minor(v) == minor(w) })
	return append(cores, newest[:min(len(newest), maxReaders)]...)
}

// otherFiles names the commit and the module versions in which a selection differs from the base.
func (r *resolver) otherFiles(s trial.Selection) string {
	axes := []trial.Axis{{Kind: trial.Git}}
	for _, call := range slices.Sorted(maps.Keys(s.Modules)) {
		axes = append(axes, trial.ModuleAxis(call))
	}
	var names []string
	for _, a := range axes {
		if a.Point(s) != a.Point(r.Base) {
			names = append(names, a.Label(r.Scenario.Core, a.Point(s)))
		}
	}
	return cmp.Or(strings.Join(names, " and "), "the modules as they are held")
}
