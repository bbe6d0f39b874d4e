package module

import (
	"path/filepath"
	"strings"

	"github.com/tfbisect/tfbisect/release"
)

// FirstOwnConstraints is the first release of OpenTofu that leaves required_version in .tf files to Terraform. It heeds
// that in .tofu files, and the language block.
const FirstOwnConstraints release.Version = "1.12.0"

func (f *file) isOpenTofus() bool {
	return filepath.Ext(strings.TrimSuffix(f.path, ".json")) == ".tofu"
}

// heedsOnlyOwn reports whether the tree's core, at a release, passes over required_version in .tf files.
func (t *Tree) heedsOnlyOwn(v release.Version) bool {
	number, _, _ := strings.Cut(string(v), "-")
	return t.core == release.OpenTofu && v != "" && release.Version(number).Compare(FirstOwnConstraints) >= 0
}

// readLanguage takes in what a file's language block asks of OpenTofu.
func (m *Module) readLanguage(f *file) {
	for _, expr := range expressions(f.body, "opentofu", "language.compatible_with") {
		m.core = m.core.And(m.constrain("", f.spot(expr)).constraint())
	}
}

// isOpenTofus reports whether a constraint on the core is one that only OpenTofu reads.
func (c constraint) isOpenTofus() bool {
	for _, expr := range expressions(c.file.body, "opentofu", "language.compatible_with") {
		if expr.Range() == c.at {
			return true
		}
	}
	return c.file.isOpenTofus()
}

// CoreConstraintOn is the part of [Tree.CoreConstraint] that one release of the core heeds.
func (t *Tree) CoreConstraintOn(v release.Version) (all release.Constraint) {
	if !t.heedsOnlyOwn(v) {
		return t.CoreConstraint()
	}
	for _, m := range t.Modules {
		for _, c := range m.constraints {
			if c.provider == "" && c.isOpenTofus() && c.constraint().Validate() == nil {
				all = all.And(c.constraint())
			}
		}
	}
	return all
}
