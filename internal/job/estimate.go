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

// bothEnds counts the trials of a comparison that has found nothing yet: the start, the end, its repeat and a plain trial.
const bothEnds = 4

// besideCuts counts what one culprit takes once its boundary is near: a focused trial of the bad end, the repeats on both
// sides, the trial that explains it, and that of the rest without it.
const besideCuts = 8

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

// Creations is about how often the module's resources will be created, the trial that explains included. If every
// failure is to get its culprit, it allows for one in each move.
func (j *Job) Creations() int {
	goal := j.Goal()
	if goal.Planner == Upgrades && j.StateFrom == "" {
		return len(j.Range.Candidates)
	}
	trials := j.estimateSearch()
	if each := j.CreationsPerCulprit(); each > 0 && !j.OneLine() {
		moves, _ := j.compared()
		trials = max(trials, bothEnds+each*moves)
	}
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

// CreationsPerCulprit is about how often each culprit adds to that, if the job asks for all and there is room for several.
func (j *Job) CreationsPerCulprit() int {
	goal := j.Goal()
	moves, longest := j.compared()
	if j.OneLine() {
		moves, longest = 1, len(j.Range.Candidates)
	}
	findsAll := goal.Planner == Culprits && (j.All || goal.Routine) && !j.Flaky
	if !findsAll || moves < 2 && longest < 3 || !j.Trial(j.Base).Creates() {
		return 0
	}
	return Halvings(moves) + cuts(longest, j.Slots) + besideCuts
}

// cuts is how many trials it takes to leave one of n candidates, if each round fills so many slots.
func cuts(n, slots int) (trials int) {
	for slots = max(slots, 1); n > 1; n = (n + slots) / (slots + 1) {
		trials += min(slots, n-1)
	}
	return trials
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
	moves, longest := s.compared()
	if longest == 0 {
		return 1
	}
	// One more trial shows that the rest of what moved is not to blame.
	return endsAndConfirmations + Halvings(moves) + Halvings(longest) + 1
}

// compared counts the moves that a comparison begins with, and the points of the longest axis that it may search.
func (s *Space) compared() (count, longest int) {
	moves := s.Moves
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
	return len(moves), longest
}
