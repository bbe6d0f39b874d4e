package explain

import (
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/release"
)

// raise says what to do about a false lower bound.
func (a adviser) raise() []Advice {
	i := slices.IndexFunc(a.job.LowerBounds, func(b job.LowerBound) bool { return b.Axis.Equal(a.Axis) })
	floor, why := a.Boundaries[0].After, "the first release without this failure. It may have to go higher, since no lowest set that works was found."
	if working := a.Floor.Working; working != nil {
		floor, why = a.Axis.Point(*working), "the lowest release that works."
	}
	raised := module.Raised(a.job.LowerBounds[i].Constraint, floor)
	all := []Advice{a.pin(fmt.Sprintf("Raise the lower bound to %s, %s", floor, why), string(raised))}
	var flawed []string
	for _, flaw := range a.Floor.Flaws {
		flawed, raised = append(flawed, string(flaw.At)), raised.And(release.Constraint("!= "+flaw.At))
	}
	if len(flawed) > 0 {
		all = append(all, a.pin(fmt.Sprintf("Also exclude %s, which that bound allows and the module fails with.", enumerate(flawed)), string(raised)))
	}
	return all
}
