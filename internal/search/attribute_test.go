package search_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/testing/fakerunner"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/scenario"
)

func TestCulprits(t *testing.T) {
	stateOnly := func(j *job.Job) { j.Inventory.Resources[0].StateOnly = true }
	onlyPlans := func(j *job.Job) { j.Scenario.Steps[0].Kind = scenario.Validate }
	for _, c := range []struct {
		name, letters string
		options       []option
		want          string
	}{
		{"errors that were seen together do not hide each other", "..xx22", []option{good(0), all}, "x regression 1-2, y regression 3-4"},
		{"nor does one hide a resource that was reached", "..XXyy", []option{good(0), all}, "x regression 1-2, y regression 3-4"},
		{"but it may hide one that was not", "..xxyy", []option{good(0), all}, "x regression 1-2, y regression 1-4"},
		{"unasked, only the gravest where trials create real resources", "..xx22", []option{good(0)}, "y regression 3-4"},
		{"all where the resources exist only in state", "..xx22", []option{good(0), stateOnly}, "x regression 1-2, y regression 3-4"},
		{"all where trials only plan", "..xx22", []option{good(0), onlyPlans}, "x regression 1-2, y regression 3-4"},
		{"a failure that the good end has is outside the range", "..xx22", []option{good(2), all}, "y regression 3-4"},
		{"so is one that the locked release has", "..xx22", []option{bad(5), locked(3), all}, "y regression 3-4"},
		{"without a good end an error is followed to its start", "..xx22", []option{all}, "x regression 1-2, y regression 3-4"},
		{"but a change is not, since it may be drift", "..PPyy", []option{all}, "y regression 3-4"},
		{"a change that an error hides", "..PPyy", []option{good(0), all}, "x regression 1-2, y regression 3-4"},
		{"failures that start together share an entry", "...22", []option{good(0), all}, "x regression 2-3"},
		{"a stated kind covers several resources", "..xx22", []option{good(0), all, fail(scenario.Failure{Kind: scenario.Error})}, "x regression 1-2, y regression 3-4"},
		{"and every wording on one", "..ooBB", []option{good(0), all, fail(scenario.Failure{Kind: scenario.Error})}, "x regression 1-2"},
		{"an address rules the others out", "..xx22", []option{good(0), all, fail(scenario.Failure{Address: "a_thing.y"})}, "y regression 3-4"},
		{"what old releases lack starts nowhere", ".sss.y", []option{good(0), all}, "y regression 4-5"},
		{"a sweep gives no half of a window", ".x22y.", []option{sweep}, "x regression 0-1 fix 4-5"},
		{"a sweep has each failure's windows", ".x22y.", []option{sweep, all}, "x regression 0-1 fix 3-4, y regression 1-2 fix 4-5"},
	} {
		for _, n := range []int{1, 2, 5} {
			if got := culprits(line(c.letters).run(t, with(c.letters, append(c.options, slots(n))...))); got != c.want {
				t.Errorf("%s (%s, %d slots): got %q, want %q", c.name, c.letters, n, got, c.want)
			}
		}
	}
}

func TestTroubleWithAFurtherFailureCostsOnlyANote(t *testing.T) {
	const letters = "..PPPPPPyy"
	j := with(letters, good(0), bad(9))
	gravestAlone := len(line(letters).run(t, j).Trials)
	j.All = true
	w := &world{letter: func(i, ended int) byte {
		if ended >= gravestAlone {
			return 'e'
		}
		return letters[i]
	}}
	if s := w.run(t, j); culprits(s) != "y regression 7-8" || len(s.Notes) != 1 || !strings.Contains(s.Notes[0], "a_thing.x is updated") || strings.Contains(s.Notes[0], "Mend that") {
		t.Errorf("%s with %q, notes %q", s.Outcome, culprits(s), s.Notes)
	}
}

func TestCulpritsDoNotDependOnTheOrderOfTrials(t *testing.T) {
	rng := rand.New(rand.NewPCG(11, 12))
	for _, c := range []struct {
		letters string
		locked  int
		want    string
	}{{"..xxxxx2", 3, "y regression 6-7"}, {"...PPPPD", 1, "drifting regression 6-7, x regression 2-3"}} {
		for range 60 {
			j := with(c.letters, bad(7), locked(c.locked))
			j.Scenario.Steps[0].Kind = scenario.Validate
			if got := culprits(racing(c.letters, j, rng).run(t, j)); got != c.want {
				t.Fatalf("%s, %d slots: got %q, want %q", c.letters, j.Slots, got, c.want)
			}
		}
	}
}

func TestAStatedErrorMustHaveHadItsChanceOnEveryResource(t *testing.T) {
	runner := &fakerunner.Runner{Observe: func(r trial.Request) finding.Observation {
		switch i := pointOf(r); {
		case i >= 4:
			return errorsOn("pq", "x")
		case i >= 2:
			obs := errorsOn("x", "p")
			obs.Findings[0].Summary = "something else"
			return obs
		}
		return observe('.', r)
	}}
	j := with("......", good(0), fail(scenario.Failure{Kind: scenario.Error, Match: "refused"}))
	if got := answer(carryOut(t, j, runner).Searches[0]); got != "ambiguous regression 1-4" {
		t.Error(got)
	}
}
