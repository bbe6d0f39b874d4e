package explain

import (
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/tf/mend"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// LooksMendable reports whether a release brings a failure of a kind that an edit of the user's files often mends.
func LooksMendable(s search.Search) bool {
	if s.PinBack() == "" || s.Axis.Kind != trial.Provider && s.Axis.Kind != trial.Module {
		return false
	}
	getsOtherValue := func(a finding.Attribute) bool {
		return !slices.Contains([]string{"", "null", finding.Masked}, a.Before) && a.After != finding.Unknown && a.After != a.Before
	}
	return slices.ContainsFunc(s.Blamed(), func(c search.Culprit) bool {
		switch f := c.Failure.Finding; {
		case f.Kind == finding.Error:
			// What init refuses has no place in the files, or lies in a remote module's constraints.
			return f.Source != nil && f.Class != finding.Environment && (f.Validating || f.Class == finding.Unsupported && (s.Axis.Kind == trial.Provider || f.Address == ""))
		case f.Kind == finding.Change && f.Basis == finding.SameConfig && f.Step == 0:
			return s.Axis.Kind == trial.Module || slices.ContainsFunc(f.Telling(), getsOtherValue)
		default:
			return mend.IsDeprecation(f)
		}
	})
}
