package trial

import (
	"slices"

	"github.com/tfbisect/tfbisect/release"
)

// NewestAllowed is the release that init would choose among some, which have the oldest first: the last that fits a
// constraint, prereleases aside. It is empty if there is none.
func NewestAllowed(releases []release.Version, allowed release.Constraint) release.Version {
	for _, v := range slices.Backward(releases) {
		if !v.Prerelease() && allowed.Allows(v) {
			return v
		}
	}
	return ""
}
