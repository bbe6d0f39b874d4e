package job

import (
	"slices"

	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/scenario"
)

// manyInState is how many resources that exist only in state it takes for leaving them out to save more than it costs.
const manyInState = 10

// MayFocus reports whether a search may run trials for only the resources that fail.
func (r *Request) MayFocus() bool {
	// These are about the module as a whole, whichever resource they may name.
	ofTheWhole := []scenario.FailureKind{scenario.Output, scenario.Exec, scenario.FailedTest}
	if r.Whole || r.Flaky || r.Goal().SeesAll || r.Predicate != nil || r.Verify != nil || slices.Contains(ofTheWhole, r.Scenario.Failure.Kind) {
		return false
	}
	return !slices.ContainsFunc(r.Scenario.Steps, func(s scenario.Step) bool {
		return len(s.Target) > 0 || !slices.Contains([]scenario.StepKind{scenario.Apply, scenario.Plan, scenario.Refresh, scenario.Validate}, s.Kind)
	})
}

// GainsByFocus reports whether a trial of just these addresses may leave out anything that takes time.
func (root *Root) GainsByFocus(addresses []string) bool {
	targeted := map[string]bool{}
	for _, a := range addresses {
		targeted[address.Block(a)] = true
	}
	inState := 0
	for _, r := range slices.Concat(root.Inventory.Resources, root.Inventory.DataSources) {
		switch {
		case targeted[r.Address] && !r.Repeated:
		case r.Repeated || !r.StateOnly:
			return true
		default:
			inState++
		}
	}
	return inState >= manyInState
}
