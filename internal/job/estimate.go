package job

import (
	"math/bits"
	"slices"

	"github.com/tfbisect/tfbisect/scenario"
)

// Halvings is how often n candidates must be halved to leave one.
func Halvings(n int) int { return bits.Len(uint(max(n, 1) - 1)) }

// endsAndConfirmations counts the trials that a search takes beside its halvings.
const endsAndConfirmations = 5

// flakyRepeats is about how many trials a flaky search takes for each that a steady one does.
const flakyRepeats = 8

// Estimate is about how many trials a search of a range takes, run one at a time.
func (j *Job) Estimate(r Range) int {
	n := len(r.Candidates)
	good, bad := slices.Index(r.Candidates, r.Good), slices.Index(r.Candidates, r.Bad)
	trials := 2 + 2*Halvings(n)
	switch {
	case j.Goal().Planner == EveryRelease:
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
	goal := j.Goal()
	if goal.Planner == Upgrades && j.StateFrom == "" {
		return len(j.Range.Candidates)
	}
	trials := j.estimateSearch()
	if j.Patch && goal.Searches() {
		trials++
	}
	const explaining = 1
	furtherRounds := len(j.Rounds()) - 1
	switch {
	case !scenario.Applies(j.Scenario.Steps):
		return 0
	// Each round but the one that finds a culprit tries the release and the build once.
	case furtherRounds > 0:
		return trials + explaining + 2*furtherRounds
	case goal.Planner == OneTrial && !goal.Explains:
		return trials
	case !j.Trial(j.Base).Creates():
		return 1 + explaining
	}
	return trials + explaining
}

func (j *Job) estimateSearch() int {
	switch {
	case j.Goal().Planner == OneTrial:
		return 1
	case j.OneLine():
		return j.Estimate(j.Range)
	case j.Flaky:
		return flakyRepeats * j.estimateComparison()
	}
	return j.estimateComparison()
}

// estimateComparison is about how many trials it takes to find one culprit among what moved.
func (s *Space) estimateComparison() int {
	moves, longest := s.Moves, 0
	if thens := s.Thens(); len(thens) > 0 {
		moves = s.MovedSince(thens[0])
	} else {
		for _, l := range s.Lines() {
			longest = max(longest, len(l.Range.Candidates))
		}
	}
	for _, m := range moves {
		longest = max(longest, len(m.Candidates))
	}
	if longest == 0 {
		return 1
	}
	// One more trial shows that the rest of what moved is not to blame.
	return endsAndConfirmations + Halvings(len(moves)) + Halvings(longest) + 1
}
