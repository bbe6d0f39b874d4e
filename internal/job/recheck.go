package job

import (
	"github.com/tfbisect/tfbisect/internal/source/history"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// Patched is one root as a repository's patch leaves it.
type Patched struct {
	// After has the files that the root then reads, and Core is the release that it then runs.
	After trial.Plain     `json:"after"`
	Core  release.Version `json:"core"`
	// Before is what After must be no worse than, with Releases. Without it, that is a trial of those releases alone.
	Before   *trial.Plain    `json:"before,omitempty"`
	Releases trial.Selection `json:"releases"`
	// Mends is set if the patch is to make this root work, and Moves are then what its init must give.
	Mends bool   `json:"mends,omitempty"`
	Moves []Move `json:"moves,omitempty"`
	// Sensitive is what the releases that the root has tried so far mark.
	Sensitive trial.Marks `json:"sensitive,omitempty"`
}

// Rechecking is the job that tries a patch in this job's root. It keeps the bounds, and creates nothing.
func (j *Job) Rechecking(p Patched) *Job {
	again := &Job{Root: j.Root, Space: Space{Base: j.Base, Axis: j.Axis}, Slots: j.Slots, Patched: &p}
	again.Request = j.ForWorker().Request
	again.Command, again.Environment, again.Logs = Recheck, j.Environment, false
	again.History, again.RealNames = history.History{}, false
	return again
}
