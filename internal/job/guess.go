package job

import (
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/source/modsource"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// Guess is a regression that trials have confirmed elsewhere: in another root, or on an earlier night. It says where to
// look first, and is never an answer.
type Guess struct {
	// Subject is an axis's subject in this root, or else its [Job.Origin].
	Subject string          `json:"subject"`
	Before  release.Version `json:"before"`
	After   release.Version `json:"after"`
	Failure finding.Finding `json:"failure"`
}

// Origin names an axis as every root does. That is its subject, but for a module, which each root may call by another name.
func (j *Job) Origin(a trial.Axis) string {
	call, isModule := j.Inventory.Call(a.Call)
	if !isModule {
		return a.Subject(j.Scenario.Core)
	}
	return modsource.Parse(call.Source, j.Scenario.Core).Origin()
}

// Along finds a guess's two releases among the points of a move. It reports false unless the move passes from the one to the other.
func (j *Job) Along(m Move, g Guess) (before, after int, ok bool) {
	before, after = slices.Index(m.Candidates, g.Before), slices.Index(m.Candidates, g.After)
	return before, after, 0 <= before && before < after && j.isAbout(g, m.Axis)
}

func (j *Job) isAbout(g Guess, a trial.Axis) bool {
	return g.Subject == a.Subject(j.Scenario.Core) || g.Subject == j.Origin(a)
}

// Reaches reports whether a selection has a guess's bad release, or one beyond it.
func (j *Job) Reaches(at trial.Selection, g Guess) bool {
	return slices.ContainsFunc(j.AllMoves(), func(m Move) bool {
		_, after, ok := j.Along(m, g)
		return ok && slices.Index(m.Candidates, m.Axis.Point(at)) >= after
	})
}
