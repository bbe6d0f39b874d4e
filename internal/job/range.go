package job

import (
	"math/bits"
	"slices"

	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// Side says on which side of the bad end to search.
type Side string

// The sides. The empty one is a fix when the bad end is older than the good one, and else a regression.
const (
	Regression Side = "regression"
	Fix        Side = "fix"
	Both       Side = "both"
)

// Range is the part of an axis that is searched. Every version in it must be a candidate, or it is ignored.
type Range struct {
	// Candidates are in the order of the axis.
	Candidates []release.Version `json:"candidates"`
	// Cached are the candidates that need no download.
	Cached []release.Version `json:"cached,omitempty"`

	Good release.Version `json:"good,omitempty"`
	Bad  release.Version `json:"bad,omitempty"`
	// BadDefaults are tried in turn when no bad end is given. Without any, it is the newest candidate.
	BadDefaults []release.Version `json:"bad_defaults,omitempty"`
	// GoodHints are tried first when no good end is given.
	GoodHints []release.Version `json:"good_hints,omitempty"`

	Find Side `json:"find,omitempty"`
	// TryNewest also tries the newest candidate, to see whether it has a fix.
	TryNewest bool `json:"try_newest,omitempty"`
}

// Newest is the last candidate.
func (r Range) Newest() release.Version { return r.Candidates[len(r.Candidates)-1] }

// Halvings is how often n candidates must be halved to leave one.
func Halvings(n int) int { return bits.Len(uint(max(n, 1) - 1)) }

// endsAndConfirmations counts the trials that a search takes beside its halvings.
const endsAndConfirmations = 4

// flakyRepeats is about how many trials a flaky search takes for each that a steady one does.
const flakyRepeats = 8

// Estimate is about how many trials a search of a range takes, run one at a time.
func (j *Job) Estimate(r Range) int {
	n := len(r.Candidates)
	good, bad := slices.Index(r.Candidates, r.Good), slices.Index(r.Candidates, r.Bad)
	trials := 2 + 2*Halvings(n)
	switch {
	case j.Command == Sweep:
		return n + 2
	case good >= 0 && bad >= 0:
		trials = endsAndConfirmations + Halvings(max(good, bad)-min(good, bad))
	case good >= 0:
		trials = endsAndConfirmations + Halvings(n-good)
	}
	if r.Find == Both {
		trials += 3 + Halvings(n)
	}
	trials = min(trials, n+endsAndConfirmations)
	if j.Flaky {
		return flakyRepeats * trials
	}
	return trials
}

// Creations is about how often the module's resources will be created, the trial that explains included.
func (j *Job) Creations() int {
	trials := j.Estimate(j.Range)
	switch j.Command {
	case Run:
		trials = 0
	case Explain:
		trials = 1
	case Check:
		trials = 1 + min(len(j.Moves), 1)
		for _, m := range j.Moves {
			// The ends are known by then, and one trial finds which provider is to blame.
			trials += j.Estimate(Range{Candidates: m.Candidates, Good: m.From(), Bad: m.To()}) - 1
		}
	case UpgradePath:
		if j.StateFrom == "" {
			return len(j.Range.Candidates)
		}
	}
	if j.Comparison != nil {
		trials = j.estimateComparison()
	}
	if j.Patch && j.Command.SearchesLine() || j.Patch && j.Command == Check {
		trials++
	}
	const explaining = 1
	switch {
	case !scenario.Applies(j.Scenario.Steps):
		return 0
	case !j.Trial(j.Base).Creates():
		return min(trials, 1) + explaining
	}
	return trials + explaining
}
