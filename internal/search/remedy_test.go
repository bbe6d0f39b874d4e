package search_test

import (
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/testing/fakerunner"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/scenario"
)

type oneEdit struct{}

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
