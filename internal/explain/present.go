package explain

import (
	"fmt"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/search"
)

// Doubt says what stands against a release that was not seen to read the module's present state, and what to do instead.
func Doubt(j *job.Job, d search.Doubt) string {
	state := fmt.Sprintf("the module's present state (%s)", j.Present.Where)
	if d.Refused {
		return fmt.Sprintf("Do not move to %s: a plan with it fails against %s: %s. Stay on the release that wrote that state, and change the "+
			"configuration to suit it, or wait for a fix. A backup of the state from before the upgrade will do only if nothing was changed since.", d.Version, state, d.Why)
	}
	caution := fmt.Sprintf("see that `%s plan` works with it before you commit or apply.", j.Scenario.Core.Command())
	if d.Why != "" {
		return fmt.Sprintf("%s was not tried to the end against %s, and may be unable to read it (%s): %s", d.Version, state, d.Why, caution)
	}
	return fmt.Sprintf("%s was not tried against %s, and may be unable to read it. Search against that state, or %s", d.Version, state, caution)
}
