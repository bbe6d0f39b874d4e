package job

import (
	"encoding/json"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// Start is a selection that should work, with the moves that lead from it to the one in doubt.
type Start struct {
	At    trial.Selection
	Moves []Move
	// Label is what the progress calls it, and Name what a sentence does.
	Label, Name string
}

// FromPresent starts from the base.
func (j *Job) FromPresent() Start {
	start := Start{At: j.Base, Moves: j.Moves, Label: "locked", Name: "the locked versions"}
	switch goal := j.Goal(); {
	case goal.Past:
		start.Label = "now"
	case goal.Build:
		start.Label = j.Label(j.Axis, j.Axis.Point(j.Base))
		start.Name = start.Label
	}
	return start
}

// Tonight is the same on two nights if the files, what trials do with them, the present and what init -upgrade gives all are.
func (j *Job) Tonight() string {
	trials, _ := json.Marshal([]any{j.Scenario.Steps, j.Scenario.Failure, j.Workspace, j.StateFrom != ""})
	return finding.Digest(strings.Join([]string{j.FilesDigest, string(trials), j.Base.String(), j.Upgraded().String()}, "\n"))
}

// FromLastNight starts from the newest releases that worked last night. It reports false unless nothing has changed
// since the regressions in the history were found.
func (j *Job) FromLastNight() (Start, bool) {
	if j.LastNight == "" || j.LastNight != j.Tonight() {
		return Start{}, false
	}
	start := Start{At: j.Upgraded(), Label: "what worked last night", Name: "the versions that worked last night"}
	for _, m := range j.Moves {
		from := len(m.Candidates) - 1
		for _, g := range j.Guesses {
			if before, _, ok := j.Along(m, g); ok {
				from = min(from, before)
			}
		}
		m.Candidates = m.Candidates[from:]
		if len(m.Candidates) > 1 {
			start.At, start.Moves = m.Axis.Move(start.At, m.From()), append(start.Moves, m)
		}
	}
	return start, true
}
