package snapshot

import (
	"cmp"
	"errors"
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/release"
)

// Unmet lists what the remote modules of a variant require and some releases do not meet, as far as the bounds hold
// trials to that. A plain trial has none, since its init sees all constraints itself.
func (s *Snapshot) Unmet(v *Variant, releases release.Set) (all []finding.Unmet) {
	if v.plain != nil {
		return nil
	}
	b := s.Bounds()
	for _, r := range v.Tree.Requirements() {
		if r.Call == "" || r.MetBy(releases) {
			continue
		}
		moving, forbidden := b.movingCall(r), b.UsersCore != "" && b.forbid(v, r)
		if moving != "" || forbidden {
			all = append(all, finding.Unmet{Call: cmp.Or(moving, r.Call), Provider: r.Provider, Constraint: r.Constraint, Forbidden: forbidden})
		}
	}
	return all
}

// movingCall is the call that brings a requirement, if trials have that call at several versions.
func (b Bounds) movingCall(r module.Requirement) string {
	if i := slices.IndexFunc(b.Constraining, r.Inside); i >= 0 {
		return b.Constraining[i]
	}
	return ""
}

// forbid reports whether no choice of providers could meet a requirement in a variant, or the user's core does not.
func (b Bounds) forbid(v *Variant, r module.Requirement) bool {
	if r.Provider == "" {
		return !r.MetBy(release.Set{Core: b.UsersCore})
	}
	together := r.Constraint
	// A point of the git axis may have other constraints written in it than the user has.
	for _, own := range cmp.Or(v.present, v).Tree.Requirements() {
		if own.Call == "" && own.Provider == r.Provider {
			together = together.And(own.Constraint)
		}
	}
	for _, other := range v.Tree.Requirements() {
		// Two modules that both move may only have to move together.
		bothMove := b.movingCall(r) != "" && b.movingCall(other) != ""
		if other.Call != "" && other.Provider == r.Provider && !bothMove {
			together = together.And(other.Constraint)
		}
	}
	return !module.Satisfiable(together)
}

// CopyConstrained copies a variant, with the edit that puts back the constraints which are in the way.
func (v *Variant) CopyConstrained(dest string, forbidden []finding.Unmet) error {
	var providers []release.Provider
	for _, u := range forbidden {
		providers = append(providers, u.Provider)
	}
	return errors.Join(tree.Clone(v.Dir, dest), v.Tree.Constraining(v.Dir, providers).Apply(dest))
}
