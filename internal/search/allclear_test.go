package search_test

import (
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/testing/fakerunner"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// planning has a job for each kind of all-clear, whose trials only plan.
func planning() map[string]*job.Job {
	nightly, current, only := newJob(0), newJob(0), newJob(8)
	nightly.Base, current.Base = nightly.Base.With(version(0), acme), current.Base.With(version(7), acme)
	nightly.Moves = []job.Move{{Axis: trial.AxisOf(acme), Candidates: versions(8)}}
	only.Range.BadDefaults = []release.Version{version(3), version(7)}
	change, _ := estate(1)
	moved, _ := estate(2)
	nightly.Command, current.Command, change.Command, change.Since = job.Check, job.Check, job.Check, "main"
	all := map[string]*job.Job{"nightly": nightly, "nothing newer": current, "a change": change, "a bisect": moved, "one provider": only}
	for _, j := range all {
		j.Scenario.Steps, j.StateFrom = []scenario.Step{{Kind: scenario.Plan}}, "a file"
	}
	return all
}

// unproven runs a job in which only plain trials see anything, and says why its answer is no all-clear.
func unproven(t *testing.T, j *job.Job, plain func(trial.Request) finding.Observation) (string, *fakerunner.Runner) {
	runner := &fakerunner.Runner{Observe: func(r trial.Request) finding.Observation {
		if r.Plain != nil {
			return plain(r)
		}
		return finding.Observation{Completed: len(r.Steps)}
	}}
	a := carryOut(t, j, runner)
	switch {
	case a.Compared != nil:
		return a.Compared.Unproven, runner
	case a.Searches[0].Outcome == search.Inconclusive:
		return a.Searches[0].Why, runner
	}
	return "", runner
}

func asTried(r trial.Request) finding.Observation {
	return finding.Observation{Completed: 1, Installed: &r.Releases}
}

func TestAnAllClearTakesAPlainTrial(t *testing.T) {
	for want, plain := range map[string]func(trial.Request) finding.Observation{
		"the lock file is stale": func(trial.Request) finding.Observation { return failing("the lock file is stale", "") },
		"cannot be tested":       func(trial.Request) finding.Observation { return failing("token has expired", finding.Environment) },
		"1.9.0, where the other trials had": func(r trial.Request) finding.Observation {
			return finding.Observation{Completed: 1, Installed: new(r.Releases.With(version(9), r.Releases.Sorted()...))}
		},
	} {
		for name, j := range planning() {
			if got, _ := unproven(t, j, plain); !strings.Contains(got, want) {
				t.Errorf("%s: got %q, want %q", name, got, want)
			}
		}
	}
}

func TestACleanCheckTakesNoFurtherPlan(t *testing.T) {
	for name, want := range map[string]int{"nightly": 2, "nothing newer": 1, "a change": 1} {
		if why, runner := unproven(t, planning()[name], asTried); why != "" || len(runner.Ended) != want {
			t.Errorf("%s: %q after %d trials", name, why, len(runner.Ended))
		}
	}
}

func TestAnEditThatMovesNoDependencyTakesOnePlanUnlessItDestroys(t *testing.T) {
	for name, c := range map[string]struct {
		action  finding.Action
		change  func(*job.Job)
		onePlan bool
	}{
		"an update":        {finding.Update, func(*job.Job) {}, true},
		"a replacement":    {finding.Replace, func(*job.Job) {}, false},
		"beside a bump":    {finding.Update, func(j *job.Job) { j.Base = j.Base.With(version(1), acme) }, false},
		"beside a branch":  {finding.Update, func(j *job.Job) { j.Gaps.Branches = []string{"module.app"} }, false},
		"a stated failure": {finding.Update, func(j *job.Job) { j.Scenario.Failure.Kind = scenario.Diff }, false},
	} {
		j := newJob(0)
		j.Command, j.Since, j.StateFrom, j.Scenario.Steps = job.Check, "main", "a file", []scenario.Step{{Kind: scenario.Plan}}
		then := j.Base.With(version(0), acme)
		j.Base = then
		then.Commit, j.Base.Commit = "base", "head"
		j.Comparison = &job.Comparison{Thens: []job.Then{{Selection: then}}, Lines: []job.Line{
			{Axis: trial.AxisOf(acme), Range: job.Range{Candidates: versions(2)}},
			{Axis: trial.Axis{Kind: trial.Git}, Range: job.Range{Candidates: []release.Version{"base", "head"}}},
		}}
		c.change(j)
		runner := &fakerunner.Runner{Observe: func(r trial.Request) finding.Observation {
			obs := asTried(r)
			if edited := change("a_thing.x", c.action, "size"); r.Releases.Commit == "head" {
				edited.Step, edited.Basis = 0, finding.SameConfig
				obs.Findings = append(obs.Findings, edited)
			}
			return obs
		}}
		if carryOut(t, j, runner); (len(runner.Ended) == 1) != c.onePlan || runner.Ended[0].Plain == nil {
			t.Errorf("%s took %d trials", name, len(runner.Ended))
		}
	}
}

func TestAPlainTrialKeepsToWhatTheUserChose(t *testing.T) {
	plainOf := func(choose func(*job.Job)) (found *trial.Request) {
		j := planning()["nightly"]
		choose(j)
		unproven(t, j, func(r trial.Request) finding.Observation {
			found = &r
			return asTried(r)
		})
		return found
	}
	if r := plainOf(func(j *job.Job) { j.Versions = "< 1.8" }); r.Plain.Upgrade || !strings.Contains(r.Plain.Edits[".terraform.lock.hcl"], "1.7.0") {
		t.Errorf("with --versions: %+v", r.Plain)
	}
	if r := plainOf(func(j *job.Job) { j.Scenario.Steps[0].Target = []string{"a_thing.x"} }); r.Steps[0].Kind != scenario.Validate {
		t.Errorf("with a target: %+v", r.Steps)
	}
	if r := plainOf(func(j *job.Job) { j.Scenario.Steps[0].Dir = "other" }); r != nil {
		t.Errorf("with other files: %+v", r)
	}
}

func TestTrialsUnlikeTheUsersRunClearNothing(t *testing.T) {
	for name, j := range planning() {
		a := carryOut(t, j, &fakerunner.Runner{Observe: func(trial.Request) finding.Observation {
			return finding.Observation{Completed: 1, Unlike: "another account"}
		}})
		if c := a.Compared; c == nil && a.Searches[0].Why != "another account" || c != nil && (c.Unproven != "another account" || c.Working != nil) {
			t.Errorf("%s: %+v", name, a)
		}
	}
}

func TestAPlainTrialAppliesOnlyWhatLivesInTheState(t *testing.T) {
	for stateOnly, want := range map[bool]int{true: 2, false: 3} {
		j := newCheck(1)
		j.StateFrom, j.Inventory.Resources[0].StateOnly = "", stateOnly
		why, runner := unproven(t, j, func(r trial.Request) finding.Observation {
			if r.Creates() != stateOnly {
				t.Errorf("only in state %t: the plain trial has the steps %v", stateOnly, r.Steps)
			}
			return finding.Observation{Completed: len(r.Steps), Installed: &r.Releases}
		})
		if why != "" || len(runner.Ended) != want {
			t.Errorf("only in state %t: %q after %d trials", stateOnly, why, len(runner.Ended))
		}
	}
}
