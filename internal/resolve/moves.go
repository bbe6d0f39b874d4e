package resolve

import (
	"context"
	"slices"

	"github.com/tfbisect/tfbisect/internal/plan"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// findMoves lists the providers that have newer releases than the ones held.
func (r *resolver) findMoves(ctx context.Context) error {
	var seen []release.Provider
	for _, p := range slices.Concat(r.Axis.Providers, r.providers()) {
		if slices.Contains(seen, p) || r.Scenario.Pins[p] != "" {
			continue
		}
		a := r.axisInCheck(p)
		seen = append(seen, a.Providers...)
		all, err := r.catalog.List(ctx, a)
		if err != nil {
			return err
		}
		constraint := r.Versions
		if !r.IgnoreConstraints {
			constraint = constraint.And(all.Constraint)
		}
		move := plan.Move{Axis: a, Candidates: []release.Version{a.Point(r.Base)}}
		for _, rel := range all.Releases {
			wanted := constraint.Allows(rel.Version) && (r.Prereleases || !rel.Version.Prerelease())
			if wanted && rel.Unusable == "" && rel.Version.Compare(move.Locked()) > 0 {
				move.Candidates = append(move.Candidates, rel.Version)
			}
		}
		if len(move.Candidates) > 1 {
			r.Moves = append(r.Moves, move)
			r.Repositories[a.Lead()] = r.catalog.Repository(ctx, a)
		}
	}
	return nil
}

// axisInCheck is the axis that a provider moves along. Providers that the lock file has apart are not in step, and
// moving one to the other's release would be a move too.
func (r *resolver) axisInCheck(p release.Provider) trial.Axis {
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
