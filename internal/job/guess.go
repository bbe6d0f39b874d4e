package job

import (
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/source/git"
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
	source := modsource.Parse(call.Source, j.Scenario.Core)
	return strings.TrimSuffix(git.WithoutCredentials(source.Package)+"//"+source.Subdir, "//")
}

// Along finds a guess's two releases among the points of a move. It reports false unless the move passes from the one to the other.
func (j *Job) Along(m Move, g Guess) (before, after int, ok bool) {
	before, after = slices.Index(m.Candidates, g.Before), slices.Index(m.Candidates, g.After)
	sameAxis := g.Subject == m.Axis.Subject(j.Scenario.Core) || g.Subject == j.Origin(m.Axis)
	return before, after, sameAxis && 0 <= before && before < after
}

// Tonight is the same on two nights if the files, the present and what init -upgrade gives all are.
func (j *Job) Tonight() string {
	return finding.Digest(strings.Join([]string{j.FilesDigest, j.Base.String(), j.Upgraded().String()}, "\n"))
}

// KnownEnd is what init -upgrade gives, but for the releases after a known regression if nothing has changed since they
// were tried. They can show nothing new while that regression stands.
func (j *Job) KnownEnd() trial.Selection {
	end := j.Upgraded()
	if j.LastNight != j.Tonight() {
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
