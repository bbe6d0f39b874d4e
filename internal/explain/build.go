package explain

import (
	"fmt"

	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/search"
)

// aboutBuild says how the local build stands with the search's failure, if that is among the candidates.
func (a adviser) aboutBuild() []Advice {
	if a.job.Local == "" || a.newest != a.job.Local {
		return nil
	}
	var stands string
	switch {
	case a.newestVerdict == judge.Unknown:
		stands = "was not tried."
	case a.newestVerdict == judge.Untestable:
		stands = "could not be tested, so it is not known whether it has the failure."
	case a.BlamesBuild(a.job.Local):
		stands = "has this failure, and brings it: mend that before you release it."
	case a.newestVerdict == judge.Bad:
		stands = "still has this failure."
	case a.Outcome == search.NotReproduced || a.Failure == nil:
		stands = "does not fail."
	default:
		stands = "mends it: it does not have this failure."
		if own := a.ownFailure(a.newest); own != nil {
			stands += fmt.Sprintf(" But it has another (%s).", own.Summary())
		}
	}
	return []Advice{{Text: fmt.Sprintf("The local build, %s, %s", a.newest, stands)}}
}
