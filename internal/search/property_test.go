package search_test

import (
	"fmt"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/testing/fakerunner"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// scan is the answer of trying every release, from the bad end outwards.
func scan(letters string, end int, sides []int) string {
	outcome, boundaries := "found", ""
	for _, side := range sides {
		last := end
		for i := end; i >= 0 && i < len(letters); i += side {
			if letters[i] == 'B' {
				last = i
			} else if letters[i] == '.' {
				boundaries += fmt.Sprintf(" %s %d-%d", map[int]string{-1: "regression", 1: "fix"}[side], min(i, last), max(i, last))
				if (i-last)*side > 1 {
					outcome = "ambiguous"
				}
				break
			}
		}
	}
	if boundaries == "" {
		return "always_bad"
	}
	return outcome + boundaries
}

// racing has trials end in any order, and gives the plan up to six slots.
func racing(letters string, j *job.Job, rng *rand.Rand) *world {
	w := line(letters)
	j.Slots, w.Pick = 1+rng.IntN(6), rng.IntN
	return w
}

func TestOneWindowAgreesWithALinearScan(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		n := 1 + rng.IntN(40)
		from := rng.IntN(n)
		to := from + rng.IntN(n-from)
		end := from + rng.IntN(to-from+1)
		letters := []byte(strings.Repeat(".", from) + strings.Repeat("B", to-from+1) + strings.Repeat(".", n-to-1))
		for range rng.IntN(9) {
			if i := rng.IntN(n); i != end {
				letters[i] = "us"[rng.IntN(2)]
			}
		}
		side := []job.Side{job.Regression, job.Fix, job.Both}[rng.IntN(3)]
		j := with(string(letters), bad(end), find(side))
		if g := rng.IntN(n); letters[g] == '.' && rng.IntN(2) == 0 {
			j.Range.Good = version(g)
		}
		w := racing(string(letters), j, rng)
		want := scan(string(letters), end, map[job.Side][]int{job.Regression: {-1}, job.Fix: {1}, job.Both: {-1, 1}}[side])
		if got := answer(w.run(t, j)); got != want {
			t.Fatalf("%s, bad %d, good %q, %s, %d slots: got %q, want %q", letters, end, j.Range.Good, side, j.Slots, got, want)
		}
	}
}

// Whatever the releases do, a boundary that is named is a true one, and both its sides were tried twice.
func TestNoBoundaryIsEverWrong(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	outcomes := map[search.Outcome]int{}
	for range 1000 {
		letters := make([]byte, 1+rng.IntN(24))
		for i := range letters {
			letters[i] = "...BBBus"[rng.IntN(8)]
		}
		j := with(string(letters), find([]job.Side{"", job.Fix, job.Both}[rng.IntN(3)]))
		j.Scenario.Failure.Kind, j.Scenario.Failure.Match, j.Range.TryNewest = "error", "bug", rng.IntN(2) == 0
		if rng.IntN(8) == 0 {
			j.Command = job.Sweep
		}
		for _, o := range []func(int) option{good, bad, locked} {
			if rng.IntN(3) == 0 {
				o(rng.IntN(len(letters)))(j)
			}
		}
		if j.Range.Good == j.Range.Bad {
			j.Range.Good = ""
		}
		w := racing(string(letters), j, rng)
		r := w.run(t, j)
		if outcomes[r.Outcome]++; r.Outcome == "" || r.Outcome == search.AlwaysBad && r.Failure == nil {
			t.Fatalf("%s %+v: ended with %+v", letters, j, r)
		}
		for _, b := range r.Boundaries {
			got := string(letters[index(b.Before) : index(b.After)+1])
			runs := func(i int) int {
				return len(slices.DeleteFunc(slices.Clone(w.Ended), func(c fakerunner.Call) bool { return pointOf(c.Request) != i }))
			}
			if strings.NewReplacer("u", "", "s", "").Replace(got) != map[job.Side]string{job.Regression: ".B", job.Fix: "B."}[b.Kind] ||
				len(got) > 2 && r.Outcome != search.Ambiguous || runs(index(b.Before)) < 2 || runs(index(b.After)) < 2 {
				t.Fatalf("%s %+v: %s", letters, j, answer(r))
			}
		}
	}
	if len(outcomes) != 5 {
		t.Errorf("not every outcome was reached: %v", outcomes)
	}
}

func TestOneAtATimeKeepsToTheBound(t *testing.T) {
	for n := 2; n <= 34; n++ {
		for first := 1; first < n; first++ {
			letters := strings.Repeat(".", first) + strings.Repeat("B", n-first)
			if r := line(letters).run(t, with(letters, good(0), bad(n-1))); len(r.Trials) > bits.Len(uint(n-1))+6 {
				t.Fatalf("%s took %d trials", letters, len(r.Trials))
			}
		}
	}
}

type simulation struct{ wrong, withheld, trials int }

// simulate searches 64 releases, whose bad ones fail with the given probability.
func simulate(t *testing.T, searches int, rate float64, flaky bool) (s simulation) {
	rng := rand.New(rand.NewPCG(5, 6))
	j := with(strings.Repeat(".", 64), good(0), bad(63))
	j.Flaky = flaky
	for range searches {
		first := 1 + rng.IntN(63)
		w := &world{letter: func(i, _ int) byte {
			if i >= first && rng.Float64() < rate {
				return 'B'
			}
			return '.'
		}}
		r := w.run(t, j)
		if s.trials += len(r.Trials); len(r.Boundaries) == 0 {
			s.withheld++
		} else if r.Boundaries[0].After != version(first) {
			s.wrong++
		}
	}
	return s
}

func checkSimulations(t *testing.T, searches int) {
	for _, c := range []struct {
		rate            float64
		flaky           bool
		wrong, withheld float64
	}{
		{0.3, true, 0.01, 0.01}, {1, true, 0, 0}, {1, false, 0, 0},
		// Without --flaky, a search that meets a pass of a bad release should give no answer, and one that meets none the right one.
		{0.3, false, 0.012, 1}, {0.9, false, 0.04, 0.5},
	} {
		s, n := simulate(t, searches, c.rate, c.flaky), float64(searches)
		t.Logf("failure rate %.0f%%, --flaky %v: %d of %d wrong, %d without an answer, %.1f trials on average",
			100*c.rate, c.flaky, s.wrong, searches, s.withheld, float64(s.trials)/n)
		if float64(s.wrong) > c.wrong*n || float64(s.withheld) > c.withheld*n {
			t.Errorf("too many answers are wrong or missing")
		}
	}
}

func TestFlakySimulation(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes most of this package's time")
	}
	checkSimulations(t, 300)
}

func TestFlakySearchEstimatesTheRate(t *testing.T) {
	const letters = "........BBBBBBBB"
	rng := rand.New(rand.NewPCG(7, 8))
	w := &world{letter: func(i, _ int) byte { return []byte{'.', letters[i]}[rng.IntN(2)] }}
	j := with(letters, slots(3))
	j.Flaky = true
	if r := w.run(t, j); answer(r) != "found regression 7-8" || r.Confidence < 0.99 || r.Rate < 0.25 || r.Rate > 0.75 {
		t.Errorf("%s, confidence %.3f, rate %.2f", answer(r), r.Confidence, r.Rate)
	}
}

// bug is a failure on a resource of its own, from one release on. An error stops the apply, so that no change shows.
type bug struct {
	name    string
	from    int
	isError bool
}

// observeBugs is what a release shows. The resources do not depend on each other, and the one called d drifts.
func observeBugs(bugs []bug, drifts bool, r trial.Request) finding.Observation {
	var failed, reached string
	planned := finding.Observation{Completed: len(r.Steps)}
	if drifts {
		planned.Findings = []finding.Finding{change("a_thing.d", finding.Update, "stamp")}
	}
	for _, b := range bugs {
		switch present := pointOf(r) >= b.from; {
		case present && b.isError:
			failed += b.name
		case present:
			planned.Findings = append(planned.Findings, change("a_thing."+b.name, finding.Update, "size"))
			fallthrough
		default:
			reached += b.name
		}
	}
	if failed != "" {
		return errorsOn(failed, reached)
	}
	if len(r.Steps) < steps {
		planned.Findings = nil
	}
	return planned
}

// Every failure that any release shows gets the release that it starts in, drift gets none, and the pin has none.
func TestEveryFailureGetsItsOwnRelease(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 10))
	several := 0
	for range 1000 {
		n := 2 + rng.IntN(30)
		var bugs []bug
		firstError := n
		for i, from := range rng.Perm(n - 1)[:min(n-1, 1+rng.IntN(4))] {
			bugs = append(bugs, bug{name: string("pqrs"[i]), from: from + 1, isError: rng.IntN(2) == 0})
			if bugs[i].isError {
				firstError = min(firstError, from+1)
			}
		}
		var want []string
		oldest := n
		for _, b := range bugs {
			if b.isError || b.from < firstError {
				want, oldest = append(want, fmt.Sprintf("%s regression %d-%d", b.name, b.from-1, b.from)), min(oldest, b.from-1)
			}
		}
		drifts := rng.IntN(2) == 0
		j := with(strings.Repeat(".", n), good(0), bad(n-1), all, slots(1+rng.IntN(6)))
		runner := &fakerunner.Runner{Pick: rng.IntN, Observe: func(r trial.Request) finding.Observation { return observeBugs(bugs, drifts, r) }}
		s := carryOut(t, j, runner).Searches[0]
		if got := culprits(s); got != strings.Join(want, ", ") || s.Outcome != search.Found {
			t.Fatalf("%+v, drift %t, %d slots: %s with %q, want %q", bugs, drifts, j.Slots, s.Outcome, got, want)
		}
		if pinned := s.LastSound; pinned != version(oldest) && (pinned != "" || s.Boundaries[0].Before != version(oldest)) {
			t.Fatalf("%+v: would pin %q after %s", bugs, pinned, answer(s))
		}
		// The two ends, the focused trial of the bad one, and each failure's search with its confirmations.
		if limit := 3 + len(want)*(job.Halvings(n)+5); j.Slots == 1 && len(s.Trials) > limit {
			t.Fatalf("%+v: %d trials, more than %d", bugs, len(s.Trials), limit)
		}
		if len(want) > 1 {
			several++
		}
	}
	if several < 300 {
		t.Errorf("only %d ranges had several failures", several)
	}
}
