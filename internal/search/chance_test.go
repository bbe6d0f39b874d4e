package search_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/testing/fakerunner"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// inTurn gives each release's nth trial the nth of its letters, and the last one from then on.
func inTurn(letters ...string) func(release, _ int) byte {
	runs := map[int]int{}
	return func(release, _ int) byte {
		runs[release]++
		return letters[release][min(runs[release], len(letters[release]))-1]
	}
}

func TestThreeFailuresInARowNameNoRelease(t *testing.T) {
	for _, n := range []int{1, 3} {
		w := &world{letter: inTurn(".", ".", ".......B", "BBB.", "BB.")}
		if r := w.run(t, with(".....", good(0), slots(n))); answer(r) != "inconclusive" || !strings.Contains(r.Why, "--flaky") {
			t.Errorf("%d slots: %s: %s", n, answer(r), r.Why)
		}
	}
}

func TestTwoSlotsSpendNoTrialOnACutThatMayNotMatter(t *testing.T) {
	const letters = "........B"
	one, two := line(letters), line(letters)
	one.run(t, with(letters, good(0), bad(8)))
	if r := two.run(t, with(letters, good(0), bad(8), slots(2))); answer(r) != "found regression 7-8" || len(two.Ended) > len(one.Ended) {
		t.Errorf("%s in %d trials, and one at a time in %d", answer(r), len(two.Ended), len(one.Ended))
	}
}

func TestOneOddErrorDoesNotSpoilACheck(t *testing.T) {
	for name, c := range map[string]struct{ locked, later, newest, want string }{
		"at the locked release":  {"o.", ".", ".", "works 7 7"},
		"at the newest":          {".", ".", "o.", "works 7 7"},
		"before a regression":    {"o.", "P", "P", "acme x regression 5-6; works 5 7"},
		"on top of a regression": {".", "P", "oP", "acme x regression 5-6; works 5 7"},
		"one that comes back":    {"o.......o.", ".", ".", "broken"},
	} {
		for _, n := range []int{1, 3} {
			a, _ := checkOf(t, n, inTurn(c.locked, ".", ".", ".", ".", ".", c.later, c.newest))
			if noted := len(a.Notes) == 1; checked(a) != c.want || noted == a.Compared.Broken {
				t.Errorf("%s, %d slots: %s, notes %q", name, n, checked(a), a.Notes)
			}
		}
	}
}

func TestAFlakyFailureIsFoundAmongWhatMoved(t *testing.T) {
	for _, letter := range []byte("BP") {
		j, providers := estate(3)
		j.Flaky, j.Slots = true, 2
		runs := 0
		runner := &fakerunner.Runner{Observe: func(r trial.Request) finding.Observation {
			if index(r.Releases.Providers[providers[1]]) < 4 || r.MarksOnly {
				return observe('.', r)
			}
			runs++
			return observe([]byte{letter, '.', '.'}[runs%3], r)
		}}
		a := carryOut(t, j, runner)
		if len(a.Searches) != 1 || a.Searches[0].Axis.Lead() != providers[1] || answer(a.Searches[0]) != "found regression 3-4" {
			t.Errorf("%c: %d searches, %+v", letter, len(a.Searches), a.Compared.Moves)
		}
	}
}

func TestAWordThatChangesFromTrialToTrialIsAName(t *testing.T) {
	runner := &fakerunner.Runner{}
	runner.Observe = func(r trial.Request) finding.Observation {
		if pointOf(r) < 5 {
			return observe('.', r)
		}
		return failing(fmt.Sprintf(`creating account "logs%c": it was rejected`, 'a'+len(runner.Ended)), "")
	}
	if s := carryOut(t, with(strings.Repeat(".", 32), good(0)), runner).Searches[0]; answer(s) != "found regression 4-5" || len(s.Trials) > 12 {
		t.Errorf("%s in %d trials", answer(s), len(s.Trials))
	}
}

func TestWhatTheGoodEndAlwaysDoesIsGoodThoughItReadsLikeTrouble(t *testing.T) {
	for _, n := range []int{1, 3} {
		runner := &fakerunner.Runner{Observe: func(r trial.Request) finding.Observation {
			if pointOf(r) >= 3 {
				return observe('B', r)
			}
			obs := failing("connection refused", "")
			obs.Findings[0].Class = finding.Environment
			return obs
		}}
		if s := carryOut(t, with(".....", good(0), slots(n)), runner).Searches[0]; answer(s) != "found regression 2-3" {
			t.Errorf("%d slots: %s: %s", n, answer(s), s.Why)
		}
	}
}
