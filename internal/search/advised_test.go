package search_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/testing/fakerunner"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

func TestAPinIsHeldAgainstThePresentState(t *testing.T) {
	t.Parallel()
	inFile, inBackend := job.PresentState{Where: "a file", File: "a file"}, job.PresentState{Where: "a backend"}
	inTrials := job.PresentState{Where: "a file", InTrials: true}
	undecodable := failing("any wording at all", "")
	refused := []search.Doubt{{Version: version(1), Refused: true, Why: undecodable.Findings[0].Line()}}
	for name, c := range map[string]struct {
		present job.PresentState
		locked  release.Version
		target  []string
		// stops is what a plan that is run only for the pin sees, and extra is how many of those there are.
		stops finding.Observation
		extra int
		want  []search.Doubt
	}{
		"no state":                  {},
		"the state of the trials":   {present: inTrials},
		"trials of a part of it":    {present: inTrials, target: []string{"a_thing.x"}, stops: undecodable, extra: 1, want: refused},
		"a state that it reads":     {present: inFile, extra: 1},
		"a state that it cannot":    {present: inFile, stops: undecodable, extra: 1, want: refused},
		"a state out of reach":      {present: inBackend, locked: version(2), want: []search.Doubt{{Version: version(1)}}},
		"a pin of what is locked":   {present: inBackend, locked: version(1)},
		"a plan that cannot be run": {present: inFile, stops: finding.Observation{Stopped: true, Obstacle: "no"}, extra: 1, want: []search.Doubt{{Version: version(1), Why: "no"}}},
	} {
		t.Run(name, func(t *testing.T) {
			j := newJob(4)
			j.Scenario.Steps = []scenario.Step{{Kind: scenario.Plan, Target: c.target}}
			j.Present, j.Patch, j.Lock = c.present, true, module.Lock{acme: c.locked}
			forPin := func(r trial.Request) bool { return r.Steps[len(r.Steps)-1].NoRefresh }
			runner := &fakerunner.Runner{Observe: func(r trial.Request) finding.Observation {
				switch {
				case forPin(r) && c.stops.Stopped:
					return c.stops
				case pointOf(r) >= 2:
					return failing("it is refused", "")
				}
				return finding.Observation{Completed: len(r.Steps)}
			}}
			got := carryOut(t, j, runner)
			if diff := cmp.Diff(c.want, got.Searches[0].Doubts); diff != "" {
				t.Error(diff)
			}
			if patched := got.Remedy.Why == ""; patched != (c.want == nil) {
				t.Errorf("the remedy is %+v", got.Remedy)
			}
			extra := slices.DeleteFunc(runner.Ended, func(call fakerunner.Call) bool { return !forPin(call.Request) })
			if len(extra) != c.extra {
				t.Errorf("%d plans were run for the pin, want %d", len(extra), c.extra)
			}
		})
	}
}
