package search_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/run/snapshot"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/testing/fakerunner"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/scenario"
)

func isFocused(r trial.Request) bool {
	return slices.ContainsFunc(r.Steps, func(s scenario.Step) bool { return len(s.Target) > 0 })
}

// twoFaced searches releases that show one letter to a whole trial and another to a focused one.
func twoFaced(t *testing.T, j *job.Job, whole, focused string, pick func(int) int) (search.Search, []fakerunner.Call) {
	t.Helper()
	j.Inventory.Resources = []snapshot.Resource{{Address: "a_thing.x"}, {Address: "a_thing.bystander"}}
	runner := &fakerunner.Runner{Pick: pick, Observe: func(r trial.Request) finding.Observation {
		if isFocused(r) {
			return observe(focused[pointOf(r)], r)
		}
		return observe(whole[pointOf(r)], r)
	}}
	return carryOut(t, j, runner).Searches[0], runner.Ended
}

// A focused trial may show anything, as it does when the failure needs a resource that it leaves out.
func TestFocusNeverChangesAnAnswer(t *testing.T) {
	rng := rand.New(rand.NewPCG(11, 12))
	withFocus := 0
	for range 1500 {
		n, failure := 2+rng.IntN(40), string("BPR"[rng.IntN(3)])
		first := 1 + rng.IntN(n-1)
		whole := strings.Repeat(".", first) + strings.Repeat(failure, n-first)
		focused := []byte(whole)
		switch shifted := rng.IntN(n + 1); rng.IntN(3) {
		case 0:
			focused = []byte(strings.Repeat(".", shifted) + strings.Repeat(failure, n-shifted))
		case 1:
			for range 1 + rng.IntN(n) {
				focused[rng.IntN(n)] = (failure + "..ouse")[rng.IntN(7)]
			}
		}
		j := with(whole, good(0), bad(n-1), slots(1+rng.IntN(4)))
		got, calls := twoFaced(t, j, whole, string(focused), rng.IntN)
		if slices.ContainsFunc(calls, func(c fakerunner.Call) bool { return isFocused(c.Request) }) {
			withFocus++
		}
		j.Whole = true
		want, calls := twoFaced(t, j, whole, string(focused), rng.IntN)
		if answer(got) != answer(want) || got.LastSound != want.LastSound {
			t.Fatalf("%s, focused %s, %d slots: %s, and whole %s", whole, focused, j.Slots, answer(got), answer(want))
		}
		if slices.ContainsFunc(calls, func(c fakerunner.Call) bool { return isFocused(c.Request) }) {
			t.Fatal("a trial was focused in a whole search")
		}
	}
	if withFocus < 1000 {
		t.Errorf("only %d searches had a focused trial", withFocus)
	}
}

func TestOnlyTheBadEndAndTheBoundaryAreTriedWhole(t *testing.T) {
	letters := strings.Repeat(".", 40) + strings.Repeat("P", 24)
	_, calls := twoFaced(t, with(letters, good(0), bad(63)), letters, letters, nil)
	var whole []int
	for _, c := range calls {
		if !isFocused(c.Request) && !c.MarksOnly && len(c.Steps) == steps {
			whole = append(whole, pointOf(c.Request))
		}
	}
	if slices.Sort(whole); !slices.Equal(whole, []int{39, 40, 63}) {
		t.Errorf("tried whole: %v", whole)
	}
}

// Two failures of one resource read the same in a plan's stream, and so does old drift beside a failure.
func TestBriefTrialsNeverChangeAnAnswer(t *testing.T) {
	rng := rand.New(rand.NewPCG(13, 14))
	for range 1000 {
		stages := []string{".tT", ".PT", "tT", ".RP", ".PR", "dD", ".dD", ".RW"}[rng.IntN(8)]
		letters := ""
		for _, stage := range stages {
			letters += strings.Repeat(string(stage), 1+rng.IntN(12))
		}
		j := with(letters, bad(len(letters)-1), slots(1+rng.IntN(4)))
		if rng.IntN(2) == 0 {
			good(0)(j)
		}
		j.All = true
		got, _ := twoFaced(t, j, letters, letters, rng.IntN)
		j.Whole = true
		want, _ := twoFaced(t, j, letters, letters, rng.IntN)
		if culprits(got) != culprits(want) || got.LastSound != want.LastSound || len(got.Failure.Finding.Attributes) == 0 {
			t.Fatalf("%s, good %q, %d slots: %s, and whole %s", letters, j.Range.Good, j.Slots, culprits(got), culprits(want))
		}
	}
}

func TestAttributesAreReadOnlyWhereTheStreamCannotTell(t *testing.T) {
	for stages, wantBrief := range map[string]bool{".P": true, "dD": true, ".B": false, "tT": false} {
		letters := strings.Repeat(stages[:1], 40) + strings.Repeat(stages[1:], 24)
		_, calls := twoFaced(t, with(letters, good(0), bad(63), slots(2)), letters, letters, nil)
		last := calls[slices.IndexFunc(calls, func(c fakerunner.Call) bool { return pointOf(c.Request) == 40 })]
		if !isFocused(last.Request) || last.Brief != wantBrief {
			t.Errorf("%s: the first bad release was first tried with %+v", stages, last.Request)
		}
		if slices.ContainsFunc(calls, func(c fakerunner.Call) bool { return c.Brief && !isFocused(c.Request) }) {
			t.Errorf("%s: a whole trial was brief", stages)
		}
	}
}

func TestOneOfManyInstancesStandsForTheOthers(t *testing.T) {
	const instances, odd = 60, "a_thing.x[42]"
	for oddFrom, want := range map[int]string{9: "x[0] regression 8-9", 4: "x[0] regression 8-9, x[42] regression 3-4"} {
		j := with(strings.Repeat(".", 16), good(0), bad(15))
		j.All, j.Inventory.Resources = true, []snapshot.Resource{{Address: "a_thing.x", Repeated: true}}
		runner := &fakerunner.Runner{Observe: func(r trial.Request) finding.Observation {
			obs := finding.Observation{Completed: len(r.Steps)}
			for i := range instances {
				at := fmt.Sprintf("a_thing.x[%d]", i)
				tried := len(r.Steps) == steps && (!isFocused(r) || slices.Contains(r.Steps[1].Target, at))
				if tried && (pointOf(r) >= 9 || at == odd && pointOf(r) >= oddFrom) {
					obs.Findings = append(obs.Findings, change(at, finding.Replace, "size"))
				}
			}
			return obs
		}}
		got := culprits(carryOut(t, j, runner).Searches[0])
		whole := slices.DeleteFunc(runner.Ended, func(c fakerunner.Call) bool { return isFocused(c.Request) })
		if got != want || oddFrom == 9 && len(whole) > 4 {
			t.Errorf("got %s with %d whole trials, want %s", got, len(whole), want)
		}
	}
}

func TestWhatIsAboutTheWholeModuleIsNeverFocused(t *testing.T) {
	const letters = "....BBBB"
	for name, change := range map[string]func(*job.Job){
		"a sweep": func(j *job.Job) { j.Command = job.Sweep },
		"an exec": func(j *job.Job) { j.Scenario.Failure.Kind = scenario.Exec },
		"a test":  func(j *job.Job) { j.Scenario.Steps[1].Kind = scenario.Test },
	} {
		j := with(letters, good(0), bad(7))
		change(j)
		if _, calls := twoFaced(t, j, letters, letters, nil); slices.ContainsFunc(calls, func(c fakerunner.Call) bool { return isFocused(c.Request) }) {
			t.Errorf("%s was focused", name)
		}
	}
}
