package module

import (
	"path/filepath"
	"strings"

	"github.com/tfbisect/tfbisect/release"
)

// FirstOwnConstraints is the first release of OpenTofu that leaves required_version in .tf files to Terraform. It heeds
// that in .tofu files, and the language block.
const FirstOwnConstraints release.Version = "1.12.0"

// heedsOnlyOwn reports whether the tree's core, at a release, passes over required_version in .tf files.
func (t *Tree) heedsOnlyOwn(v release.Version) bool {
	number, _, _ := strings.Cut(string(v), "-")
	return t.core == release.OpenTofu && v != "" && release.Version(number).Compare(FirstOwnConstraints) >= 0
}

// readCore takes in what a file asks of the core.
func (m *Module) readCore(f *File) {
	isTofuFile := filepath.Ext(strings.TrimSuffix(f.Path, ".json")) == ".tofu"
	for _, expr := range expressions(f.body, "required_version", "terraform") {
		m.core = m.constrain(constraint{spot: f.spot(expr), isOpenTofus: isTofuFile}).joining(m.core)
	}
	for _, expr := range expressions(f.body, "opentofu", "language.compatible_with") {
		m.core = m.core.And(m.constrain(constraint{spot: f.spot(expr), isOpenTofus: true}).constraint())
	}
}

// CoreConstraint is what all modules' required_version allow together.
func (t *Tree) CoreConstraint() release.Constraint { return t.CoreConstraintOn("") }

// CoreConstraintOn is the part of [Tree.CoreConstraint] that one release of the core heeds.
func (t *Tree) CoreConstraintOn(v release.Version) (all release.Constraint) {
	onlyOwn := t.heedsOnlyOwn(v)
	for _, m := range t.Modules {
		if !onlyOwn && m.core.Validate() == nil {
			all = all.And(m.core)
		}
		for _, c := range m.constraints {
			if onlyOwn && c.isOpenTofus && c.constraint().Validate() == nil {
				all = all.And(c.constraint())
			}
		}
	}
	return all
}
