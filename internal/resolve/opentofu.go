package resolve

import "github.com/tfbisect/tfbisect/release"

// coreConstraintOn is what the module asks of one release of the core. Only OpenTofu's releases differ in that.
func (r *resolver) coreConstraintOn(v release.Version) release.Constraint {
	// A unit that is yet to be rendered has no copy.
	if r.Scenario.Core != release.OpenTofu || r.box == nil {
		return r.catalog.CoreConstraint
	}
	owned, err := r.box.Files().Owned()
	if err != nil {
		return r.catalog.CoreConstraint
	}
	return owned.CoreConstraintOn(v)
}
