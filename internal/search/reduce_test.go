package search_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/testing/fakerunner"
	"github.com/tfbisect/tfbisect/internal/tf/reduce"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// reducing searches a module of six resources whose failure takes two of them, and returns the planner to reduce it.
// Troubled says whether the trial with this number, counted from the end of the search, meets trouble.
func reducing(t *testing.T, budget int, troubled func(n int) bool) (*search.Reducer, reduce.Module) {
	j := with("..BB", good(0), bad(3))
	j.Command = job.Reduce
	var text string
	for _, name := range "abcxyz" {
		text += fmt.Sprintf("resource \"a_thing\" \"%c\" {}\n", name)
	}
	whole := reduce.Module{Files: map[string]reduce.File{"main.tf": {Text: text}}, Scenario: j.Scenario}
	staged, searched := whole, math.MaxInt
	runner := &fakerunner.Runner{}
	runner.Observe = func(r trial.Request) finding.Observation {
		switch left := staged.Resources(); {
		case len(runner.Ended) >= searched && troubled(len(runner.Ended)-searched):
			return observe('e', r)
		case slices.Contains(left, "a_thing.x") && slices.Contains(left, "a_thing.b"):
			return observe("..BB"[pointOf(r)], r)
		}
		return observe('.', r)
	}
	session := &search.Session{Job: j, Runner: runner}
	a, err := session.Run()
	if err != nil {
		t.Fatal(err)
	}
	searched = len(runner.Ended)
	return session.Reducer(a.Searches[0], budget, func(m reduce.Module) error {
		staged = m
		return nil
	}), whole
}

func TestReduce(t *testing.T) {
	for name, troubled := range map[string]func(int) bool{"steady": func(int) bool { return false }, "trouble that passes": func(n int) bool { return n%4 == 1 }} {
		r, whole := reducing(t, 100, troubled)
		best, err := r.Minimize(whole, reduce.Options{})
		shown, verifyErr := r.Verify(best)
		if got := strings.Join(best.Resources(), " "); got != "a_thing.b a_thing.x" || err != nil || verifyErr != nil || !shown || r.Unsure > 0 {
			t.Errorf("%s: %s, %v, verified %t, %v, %d unsure", name, got, err, shown, verifyErr, r.Unsure)
		}
		if got := r.StatedFailure(scenario.Error); got.Match != "the bug shows" || got.Address != "a_thing.x" {
			t.Errorf("%s: stated as %+v", name, got)
		}
	}
}

func TestReduceKeepsToItsBudgetThroughRetries(t *testing.T) {
	for budget := 2; budget < 14; budget++ {
		r, whole := reducing(t, budget, func(n int) bool { return n%3 != 2 })
		if _, err := r.Minimize(whole, reduce.Options{}); !errors.Is(err, search.ErrBudget) && !errors.Is(err, reduce.ErrNotShown) || r.Trials > budget-search.LastPair {
			t.Errorf("a budget of %d: %v after %d trials", budget, err, r.Trials)
		}
	}
}

func TestReduceGivesUpWhenTroubleStays(t *testing.T) {
	r, whole := reducing(t, 100, func(n int) bool { return n >= 3 })
	if _, err := r.Minimize(whole, reduce.Options{}); err == nil || !strings.Contains(err.Error(), "trouble in the environment") {
		t.Errorf("%v after %d trials", err, r.Trials)
	}
}

func TestReduceKeepsAProviderThatAStepNames(t *testing.T) {
	r, whole := reducing(t, 100, func(int) bool { return false })
	whole.Files["more.tf"] = reduce.File{Text: `resource "other_thing" "o" {}`}
	whole.Scenario.Pins = map[release.Provider]release.Version{other: version(1)}
	whole.Scenario.Steps = []scenario.Step{{Kind: scenario.Apply}, {Kind: scenario.Plan, Version: version(0), Subject: scenario.Subject{Providers: []release.Provider{other}}}}
	if best, err := r.Minimize(whole, reduce.Options{}); err != nil || best.Scenario.Pins[other] == "" || slices.Contains(best.Resources(), "a_thing.z") {
		t.Errorf("%v with %v, pins %v", err, best.Resources(), best.Scenario.Pins)
	}
}
