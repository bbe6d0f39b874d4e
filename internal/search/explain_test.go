package search_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/testing/fakerunner"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/scenario"
)

func kinds(r trial.Request) (all []string) {
	for _, step := range r.Steps {
		all = append(all, strings.TrimSpace(string(step.Kind)+" "+string(step.Version)))
	}
	return all
}

func TestTheTrialThatExplains(t *testing.T) {
	for name, c := range map[string]struct {
		first scenario.Step
		want  string
	}{
		"a permadiff":             {scenario.Step{Kind: scenario.Apply}, "second apply [apply apply plan]"},
		"an upgrade":              {scenario.Step{Kind: scenario.Apply, Version: version(0)}, "fresh apply [apply plan]"},
		"another subject's state": {scenario.Step{Kind: scenario.Apply, Version: "1.5.7", Subject: scenario.Subject{Core: true}}, "second apply [apply 1.5.7 apply plan]"},
	} {
		w, j := line("..PP"), with("..PP", good(0))
		j.Scenario.Steps[0] = c.first
		s := w.run(t, j)
		if got := fmt.Sprint(s.Extra.Purpose, " ", kinds(w.Ended[len(w.Ended)-1].Request)); got != c.want || s.Extra.Version != version(2) {
			t.Errorf("%s: got %s with %s, want %s", name, got, s.Extra.Version, c.want)
		}
	}
}

func TestRunTriesOnceWhateverItMeets(t *testing.T) {
	for letter, want := range map[string]search.Outcome{".": search.NotReproduced, "B": search.AlwaysBad, "P": search.AlwaysBad, "e": search.Inconclusive} {
		w, j := line(letter), newJob(1)
		j.Command, j.Version = job.Run, version(0)
		if s := w.run(t, j); s.Outcome != want || len(w.Ended) != 1 {
			t.Errorf("%s: %s after %d trials", letter, s.Outcome, len(w.Ended))
		}
	}
}

func TestASetUpStepThatFailsIsAnErrorOnlyIfEveryTrialSharesIt(t *testing.T) {
	for _, subject := range []scenario.Subject{{}, {Core: true}} {
		j := newJob(2)
		j.Scenario.Steps[0].Version, j.Scenario.Steps[0].Subject = version(0), subject
		runner := &fakerunner.Runner{Observe: func(trial.Request) finding.Observation {
			return finding.Observation{Stopped: true, Findings: []finding.Finding{{Kind: finding.Error, Setup: true, Summary: "refused"}}}
		}}
		if _, err := (&search.Session{Job: j, Runner: runner}).Run(); (err != nil) != subject.IsZero() {
			t.Errorf("with subject %+v: %v", subject, err)
		}
	}
}

func TestWhatANewerReleaseMarksIsSecretInAnOlderOnesFinding(t *testing.T) {
	runner := &fakerunner.Runner{Observe: func(r trial.Request) finding.Observation {
		if r.MarksOnly && pointOf(r) == 1 {
			return finding.Observation{Sensitive: []string{"a_thing.key"}}
		}
		obs := observe(".B"[pointOf(r)], r)
		obs.Quotes = []finding.Quote{{Key: "a_thing.key", Value: "hunter2!"}, {Key: "a_thing.name", Value: "plain name"}}
		return obs
	}}
	if a := carryOut(t, newJob(2), runner); !slices.Equal(a.Secrets, []string{"hunter2!"}) {
		t.Errorf("secrets: %q", a.Secrets)
	}
}

func TestTheEndsAndBothSidesOfABoundaryAreAskedWhatTheyMark(t *testing.T) {
	const letters = "...........BBBBB"
	for name, c := range map[string]struct {
		change func(*job.Job)
		good   []int
	}{
		"a search":       {func(*job.Job) {}, []int{0, 10}},
		"a flaky search": {func(j *job.Job) { j.Flaky = true }, []int{0, 10}},
		"a sweep":        {func(j *job.Job) { j.Command = job.Sweep }, []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10}},
	} {
		var asked []int
		runner := &fakerunner.Runner{Observe: func(r trial.Request) finding.Observation {
			obs := observe(letters[pointOf(r)], r)
			if obs.Stopped {
				obs.Quotes = []finding.Quote{{Key: "a_thing.key", Value: "hunter2!"}}
			} else if r.MarksOnly {
				asked = append(asked, pointOf(r))
			}
			return obs
		}}
		j := with(letters, good(0), bad(15))
		c.change(j)
		carryOut(t, j, runner)
		if slices.Sort(asked); !slices.Equal(asked, c.good) {
			t.Errorf("%s asked the good releases %v", name, asked)
		}
	}
}

func TestSchemasWaitForAnIdleSlot(t *testing.T) {
	const letters = "...........BBBBB"
	runner := &fakerunner.Runner{Observe: func(r trial.Request) finding.Observation {
		obs := observe(letters[pointOf(r)], r)
		obs.Quotes = []finding.Quote{{Key: "a_thing.key", Value: "hunter2!"}}
		return obs
	}}
	j := with(letters, good(0), bad(15))
	j.Slots = 3
	carryOut(t, j, runner)
	if runner.MostBesideSchema != j.Slots-1 {
		t.Errorf("a schema was asked for beside %d trials in %d slots", runner.MostBesideSchema, j.Slots)
	}
}
