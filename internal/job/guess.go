package job

import (
	"encoding/json"
	"slices"
	"strings"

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
	moves := slices.Clone(j.Moves)
	for _, then := range j.Thens() {
		moves = append(moves, j.MovedSince(then)...)
	}
	return slices.ContainsFunc(moves, func(m Move) bool {
		_, after, ok := j.Along(m, g)
		return ok && slices.Index(m.Candidates, m.Axis.Point(at)) >= after
	})
}

// Tonight is the same on two nights if the files, what trials do with them, the present and what init -upgrade gives all are.
func (j *Job) Tonight() string {
	trials, _ := json.Marshal([]any{j.Scenario.Steps, j.Scenario.Failure, j.Workspace, j.StateFrom != ""})
	return finding.Digest(strings.Join([]string{j.FilesDigest, string(trials), j.Base.String(), j.Upgraded().String()}, "\n"))
}

// AsLastNight reports whether nothing has changed since the regressions in the history were found.
func (j *Job) AsLastNight() bool { return j.LastNight != "" && j.LastNight == j.Tonight() }

// Spared lists the releases after a point, if that is the known end of its axis. They are candidates, though none is tried.
func (j *Job) Spared(a trial.Axis, point release.Version) []release.Version {
	i := slices.IndexFunc(j.Moves, func(m Move) bool { return m.Axis.Equal(a) })
	if i < 0 || a.Point(j.KnownEnd()) != point {
		return nil
	}
	return j.Moves[i].Candidates[slices.Index(j.Moves[i].Candidates, point)+1:]
}

// KnownEnd is what init -upgrade gives, but for the releases after a known regression if nothing has changed since they
// were tried. They can show nothing new while that regression stands.
func (j *Job) KnownEnd() trial.Selection {
	end := j.Upgraded()
	if !j.AsLastNight() {
		return end
	}
	for _, m := range j.Moves {
		last := 0
		for _, g := range j.Guesses {
			if _, after, ok := j.Along(m, g); ok {
				last = max(last, after)
			}
		}
		if last > 0 {
			end = m.Axis.Move(end, m.Candidates[last])
		}
	}
	return end
}
