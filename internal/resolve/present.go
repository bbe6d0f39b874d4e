package resolve

import (
	"bytes"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/root"
)

// presentState says where the module's own state is, once it is settled what trials start from. A backend that
// trials do not read is not read for a pin either: that was not among what the user approved.
func (o folderReader) presentState(home root.State, given *Given, survey *root.Survey) job.PresentState {
	switch {
	// No lower release is advised for the module as it is deployed.
	case o.Goal().FromEmpty:
		return job.PresentState{}
	// A state that was handed in for a module with none in its usual place is all that there is to go by.
	case o.StateFrom != "" && (given == nil || home.Absent):
		return job.PresentState{Where: o.StateFrom, InTrials: true}
	case home.Path == "":
		return job.PresentState{Where: "the " + home.Backend + " backend"}
	case home.Absent:
		// With --plan-only nothing has looked yet for signs of a state that is kept elsewhere.
		if o.Live == "" && (!o.PlanOnly || survey.Sign(o.Dir) == "") {
			return job.PresentState{}
		}
		return job.PresentState{Where: "not in its usual place"}
	}
	present := job.PresentState{Where: module.Relative(o.Dir, home.Path), File: home.Path, Workspace: home.Workspace}
	if given != nil {
		own, err := textfile.Read(home.Path, textfile.MaxState)
		present.InTrials = err == nil && bytes.Equal(own, given.Data)
	}
	return present
}
