package search_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/testing/fakerunner"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/scenario"
)

// upgrading is a world in which each hop that safe refuses replaces the resource, and whose apply of one release fails.
func upgrading(safe func(from, to int) bool, cannotApply int) *fakerunner.Runner {
	return &fakerunner.Runner{Observe: func(r trial.Request) finding.Observation {
		from, last := 0, len(r.Steps)-1
		for i, step := range r.Steps[:last] {
			if from = index(step.Version); from == cannotApply {
				return finding.Observation{Completed: i, Stopped: true, Findings: []finding.Finding{{Kind: finding.Error, Step: i, Setup: true, Summary: "refused"}}}
			}
		}
		obs := finding.Observation{Completed: len(r.Steps)}
		if to := pointOf(r); to != from && !safe(from, to) {
			replaced := change("a_thing.x", finding.Replace, "size")
			replaced.Step = last
			obs.Findings = []finding.Finding{replaced}
		}
		return obs
	}}
}

func TestUpgradePath(t *testing.T) {
	const never = -1
	short := func(from, to int) bool { return to-from <= 2 }
	for name, c := range map[string]struct {
		safe        func(from, to int) bool
		cannotApply int
		state       string
		want        string
	}{
		"direct":                  {func(int, int) bool { return true }, never, "", "found [1.0.0 1.4.0]"},
		"a stepping stone":        {short, never, "", "found [1.0.0 1.2.0 1.4.0]"},
		"a stone that gives way":  {short, 2, "", "found [1.0.0 1.1.0 1.3.0 1.4.0]"},
		"no way":                  {func(_, to int) bool { return to < 4 }, never, "", "always_bad []"},
		"the next hop from state": {short, never, "a file", "found [1.0.0 1.2.0]"},
	} {
		for _, slots := range []int{1, 3} {
			j := newJob(5)
			j.Command, j.From, j.To, j.StateFrom, j.Slots = job.UpgradePath, version(0), version(4), c.state, slots
			runner := upgrading(c.safe, c.cannotApply)
			a := carryOut(t, j, runner)
			if got := fmt.Sprint(a.Searches[0].Outcome, " ", a.Path.Versions); got != c.want || (a.Searches[0].Failure == nil) != (name == "direct") {
				t.Errorf("%s, %d slots: got %s, want %s, blocked by %v", name, slots, got, c.want, a.Searches[0].Failure)
			}
			if applied := slices.ContainsFunc(runner.Ended, func(c fakerunner.Call) bool { return scenario.Applies(c.Steps) }); applied != (c.state == "") {
				t.Errorf("%s: applied is %t", name, applied)
			}
		}
	}
}

func TestTheNextHopFromStateIsSearchedFor(t *testing.T) {
	for farthest := 1; farthest < 63; farthest += 6 {
		j := newJob(64)
		j.Command, j.From, j.To, j.StateFrom = job.UpgradePath, version(0), version(63), "a file"
		runner := upgrading(func(_, to int) bool { return to <= farthest }, -1)
		path := carryOut(t, j, runner).Path.Versions
		releases := map[int]bool{}
		for _, c := range runner.Ended {
			releases[pointOf(c.Request)] = true
		}
		if len(path) != 2 || path[1] != version(farthest) || len(releases) > 2+job.Halvings(64) {
			t.Errorf("safe up to %d: the path is %v, after %d releases", farthest, path, len(releases))
		}
	}
}
