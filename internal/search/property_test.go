package search_test

import (
	"fmt"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/search"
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

func racing(letters string, rng *rand.Rand) *driver {
	d := line(letters)
	d.slots, d.pick = 1+rng.IntN(6), rng.IntN
	return d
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
		side := []search.Find{search.Regression, search.Fix, search.Both}[rng.IntN(3)]
		cfg := with(string(letters), bad(end), find(side))
		if g := rng.IntN(n); letters[g] == '.' && rng.IntN(2) == 0 {
			cfg.Good = version(g)
		}
		d := racing(string(letters), rng)
		want := scan(string(letters), end, map[search.Find][]int{search.Regression: {-1}, search.Fix: {1}, search.Both: {-1, 1}}[side])
		if got := answer(d.run(cfg)); got != want {
			t.Fatalf("%s, bad %d, good %q, %s, %d slots: got %q, want %q", letters, end, cfg.Good, side, d.slots, got, want)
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
		cfg := with(string(letters), find([]search.Find{"", search.Fix, search.Both}[rng.IntN(3)]))
		cfg.Failure.Kind, cfg.Failure.Match, cfg.TryNewest, cfg.Sweep = "error", "bug", rng.IntN(2) == 0, rng.IntN(8) == 0
		for _, o := range []func(int) option{good, bad, locked} {
			if rng.IntN(3) == 0 {
				o(rng.IntN(len(letters)))(&cfg)
			}
		}
		if cfg.Good == cfg.Bad {
			cfg.Good = ""
		}
		d := racing(string(letters), rng)
		r := d.run(cfg)
		if outcomes[r.Outcome]++; r.Outcome == "" || r.Outcome == search.AlwaysBad && r.Failure == nil {
			t.Fatalf("%s %+v: ended with %+v", letters, cfg, r)
		}
		for _, b := range r.Boundaries {
			got := string(letters[index(b.Before) : index(b.After)+1])
			runs := func(i int) int {
				return len(slices.DeleteFunc(slices.Clone(d.probes), func(p search.Probe) bool { return index(p.Version) != i }))
			}
			if strings.NewReplacer("u", "", "s", "").Replace(got) != map[search.Find]string{search.Regression: ".B", search.Fix: "B."}[b.Kind] ||
				len(got) > 2 && r.Outcome != search.Ambiguous || runs(index(b.Before)) < 2 || runs(index(b.After)) < 2 {
				t.Fatalf("%s %+v: %s", letters, cfg, answer(r))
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
			d := line(letters)
			if d.run(with(letters, good(0), bad(n-1))); len(d.probes) > bits.Len(uint(n-1))+4 {
				t.Fatalf("%s took %d trials", letters, len(d.probes))
			}
		}
	}
}

type simulation struct{ wrong, withheld, trials int }

// simulate searches 64 releases, whose bad ones fail with the given probability.
func simulate(searches int, rate float64, flaky bool) (s simulation) {
	rng := rand.New(rand.NewPCG(5, 6))
	cfg := with(strings.Repeat(".", 64), good(0), bad(63))
	cfg.Flaky = flaky
	for range searches {
		first := 1 + rng.IntN(63)
		d := &driver{slots: 1, letter: func(p search.Probe, _ int) byte {
			if index(p.Version) >= first && rng.Float64() < rate {
				return 'B'
			}
			return '.'
		}}
		r := d.run(cfg)
		if s.trials += len(d.probes); len(r.Boundaries) == 0 {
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
	}{{0.3, true, 0.01, 0.01}, {1, true, 0, 0}, {1, false, 0, 0}, {0.3, false, 0.1, 1}} {
		s, n := simulate(searches, c.rate, c.flaky), float64(searches)
		t.Logf("failure rate %.0f%%, --flaky %v: %d of %d wrong, %d without an answer, %.1f trials on average",
			100*c.rate, c.flaky, s.wrong, searches, s.withheld, float64(s.trials)/n)
		if float64(s.wrong) > c.wrong*n || float64(s.withheld) > c.withheld*n {
			t.Errorf("too many answers are wrong or missing")
		}
	}
}

func TestFlakySimulation(t *testing.T) { checkSimulations(t, 300) }

func TestFlakySearchEstimatesTheRate(t *testing.T) {
	const letters = "........BBBBBBBB"
	rng := rand.New(rand.NewPCG(7, 8))
	d := &driver{slots: 3, letter: func(p search.Probe, _ int) byte { return []byte{'.', letters[index(p.Version)]}[rng.IntN(2)] }}
	cfg := with(letters)
	cfg.Flaky = true
	if r := d.run(cfg); answer(r) != "found regression 7-8" || r.Confidence < 0.99 || r.Rate < 0.25 || r.Rate > 0.75 {
		t.Errorf("%s, confidence %.3f, rate %.2f", answer(r), r.Confidence, r.Rate)
	}
}
