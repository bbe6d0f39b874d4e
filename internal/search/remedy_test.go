package search_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/testing/fakerunner"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/scenario"
)

type oneEdit struct{ search.Files }

func (oneEdit) Patch(search.Remedy) (trial.Plain, error) {
	return trial.Plain{Edits: map[string]string{"main.tf": ""}}, nil
}

func (oneEdit) Objections(search.Remedy) search.Objections { return search.Objections{} }

func TestARemedyRestsOnThePlainTrialOfItsPatch(t *testing.T) {
	t.Parallel()
	j := newJob(4)
	j.Scenario.Steps, j.Patch = []scenario.Step{{Kind: scenario.Plan}}, true
	for why, plain := range map[string]finding.Observation{
		"":              {Completed: 1, Installed: new(j.At(version(1)))},
		"init installs": {Completed: 1, Installed: new(j.At(version(0)))},
		"no such":       failing("no such release", ""),
	} {
		runner := &fakerunner.Runner{Observe: func(r trial.Request) finding.Observation {
			switch {
			case r.Plain != nil:
				return plain
			case pointOf(r) >= 2:
				return failing("it is refused", "")
			}
			return finding.Observation{Completed: len(r.Steps)}
		}}
		got, err := (&search.Session{Job: j, Runner: runner, Files: oneEdit{}}).Run()
		if err != nil || !strings.Contains(got.Remedy.Why, why) || (len(got.Remedy.Cures) > 0) != (why == "") {
			t.Errorf("want %q, got %+v (%v)", why, got.Remedy, err)
		}
	}
}

func TestARemedyTakesPartnersBackWithTheCulprit(t *testing.T) {
	t.Parallel()
	j, call := newJob(4), trial.ModuleAxis("module.a")
	j.Scenario.Steps, j.Patch = []scenario.Step{{Kind: scenario.Plan}}, true
	j.Base, j.Room = call.Move(j.At(version(3)), version(3)), []job.Move{{Axis: call, Candidates: versions(4)}}
	runner := &fakerunner.Runner{Observe: func(r trial.Request) finding.Observation {
		switch {
		case pointOf(r) >= 2:
			return failing("it is refused", "")
		case index(call.Point(r.Releases)) == 3:
			unmet := finding.Unmet{Call: call.Call, Provider: acme, Constraint: ">= 1.2.0"}
			return finding.Observation{Stopped: true, Obstacle: "a constraint is not met", Unmet: []finding.Unmet{unmet}}
		}
		return finding.Observation{Completed: len(r.Steps)}
	}}
	got := carryOut(t, j, runner)
	want := []search.Cure{{Axis: j.Axis, To: version(1)}, {Axis: call, To: version(2), Partner: true}}
	if !reflect.DeepEqual(got.Remedy.Cures, want) || !reflect.DeepEqual(got.Searches[0].PinOf(version(1)).Partners, want[1:]) {
		t.Errorf("the remedy is %+v, and the pins are %+v", got.Remedy, got.Searches[0].Pins)
	}
}
