package search_test

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/testing/fakerunner"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// newCheckOfBounds moves the core and two providers down through n releases each.
func newCheckOfBounds(n, slots int) *job.Job {
	j := newJob(0)
	j.Command, j.Oldest, j.Slots, j.Scenario.Core = job.Check, true, slots, release.Terraform
	down := versions(n)
	slices.Reverse(down)
	for _, a := range []trial.Axis{trial.AxisOf(acme), trial.AxisOf(other), {Kind: trial.Core}} {
		j.Base, j.Moves = a.Move(j.Base, down[0]), append(j.Moves, job.Move{Axis: a, Candidates: down, Down: true})
	}
	return j
}

func byAll(letter func(acme, other, core int) byte) *fakerunner.Runner {
	return &fakerunner.Runner{Observe: func(r trial.Request) finding.Observation {
		return observe(letter(pointOf(r), index(r.Releases.Providers[other]), index(r.Releases.Core)), r)
	}}
}

// floors writes each false bound with its flawed releases, and then the lowest set that works.
func floors(a search.Answer) string {
	var parts []string
	for _, s := range a.Searches {
		part := path.Base(s.Axis.Subject("core")) + " " + strings.Join(spans(s.Boundaries), " ")
		for _, flaw := range s.Floor.Flaws {
			part += fmt.Sprint(" not ", index(flaw.At))
		}
		parts = append(parts, part)
	}
	slices.Sort(parts)
	last := a.Compared.Unknown + a.Compared.Unproven
	if w := a.Compared.Working; w != nil {
		last += fmt.Sprintf("works %d %d %d", index(w.Providers[acme]), index(w.Providers[other]), index(w.Core))
	}
	return strings.Join(append(parts, last), "; ")
}

func TestTheLowestSetThatWorksIsFound(t *testing.T) {
	type letter = func(a, o, c int) byte
	each := func(ofAcme, ofOther, ofCore string) letter {
		return func(a, o, c int) byte { return max(ofAcme[a], ofOther[o], ofCore[c]) }
	}
	// The first three releases of acme load only in the first three of the core, and the later ones only in the later.
	oneProtocol := func(rest letter) letter {
		return func(a, o, c int) byte {
			if (a < 3) != (c < 3) {
				return 'u'
			}
			return rest(a, o, c)
		}
	}
	const fine = "........"
	ofAcme := func(letters string) letter { return each(letters, fine, fine) }
	for name, c := range map[string]struct {
		letter letter
		want   string
	}{
		"true bounds":            {ofAcme(fine), "works 0 0 0"},
		"one need":               {ofAcme("sss....."), "acme fix 2-3; works 3 0 0"},
		"three needs":            {ofAcme("ssBBP..."), "acme fix 4-5; works 5 0 0"},
		"needs on all":           {each("ss......", "BBBBB...", "o......."), "acme fix 1-2; core fix 0-1; other fix 4-5; works 2 5 1"},
		"the same on two":        {each("ss......", "sssss...", fine), "acme fix 1-2; other fix 4-5; works 2 5 0"},
		"it does not load":       {ofAcme("uuss...."), "acme fix 3-4; works 4 0 0"},
		"its own trouble":        {ofAcme("ee......"), "acme fix 1-2; works 2 0 0"},
		"only the start works":   {ofAcme("sssssss."), "acme fix 6-7; works 7 0 0"},
		"a flaw above the floor": {ofAcme("ss..B..."), "acme fix 1-2 not 4; works 2 0 0"},
		"a flaw in a later step": {ofAcme("ss..P..."), "acme fix 1-2 not 4; works 2 0 0"},
		"low only with low":      {oneProtocol(ofAcme(fine)), "works 0 0 0"},
		"a need among the low":   {oneProtocol(ofAcme("s.......")), "acme fix 0-1; works 1 0 0"},
		"a need beyond the low":  {oneProtocol(ofAcme("sssss...")), "acme fix 4-5; core fix 2-3; works 5 0 3"},
		"the core among the low": {oneProtocol(each(fine, fine, "oo......")), "core fix 1-2; works 0 0 2"},
		"a state too new":        {ofAcme("nn......"), "acme 1.0.0 + other 1.0.0 + terraform 1.0.0 cannot be tested: the state is too new for it: error on a_thing.x: newer provider wrote this"},
	} {
		for _, slots := range []int{1, 3} {
			j := newCheckOfBounds(8, slots)
			got := floors(carryOut(t, j, byAll(c.letter)))
			// Which releases above the floor are met depends on the slots.
			if want := strings.ReplaceAll(c.want, " not 4", ""); got != c.want && (slots == 1 || got != want) {
				t.Errorf("%s, %d slots: got %q, want %q", name, slots, got, c.want)
			}
		}
	}
}

func TestReleasesThatFailInAnotherWayAreNotAllTried(t *testing.T) {
	letters := strings.Repeat("u", 20) + strings.Repeat("s", 200) + strings.Repeat(".", 36)
	runner := byAll(func(a, _, _ int) byte { return letters[a] })
	if got := floors(carryOut(t, newCheckOfBounds(len(letters), 1), runner)); got != "acme fix 219-220; works 220 0 0" || len(runner.Ended) > 35 {
		t.Errorf("%s, after %d trials", got, len(runner.Ended))
	}
}

func TestOnlyAModuleIsRaisedIfItTakesTheProviderAlong(t *testing.T) {
	j, call := newCheckOfBounds(8, 1), trial.ModuleAxis("module.a")
	j.Base, j.Patch = call.Move(j.Base, version(7)), true
	j.Moves = slices.Insert(j.Moves, 0, job.Move{Axis: call, Candidates: j.Moves[0].Candidates, Down: true})
	j.Room = []job.Move{{Axis: call, Candidates: versions(8)}, {Axis: j.Axis, Candidates: versions(8)}}
	runner := &fakerunner.Runner{Observe: func(r trial.Request) finding.Observation {
		switch {
		case index(call.Point(r.Releases)) < 2:
			obs := observe('s', r)
			obs.Findings[0].Provider = acme
			return obs
		case pointOf(r) < 4:
			unmet := finding.Unmet{Call: call.Call, Provider: acme, Constraint: ">= 1.4.0"}
			return finding.Observation{Stopped: true, Obstacle: "a constraint is not met", Unmet: []finding.Unmet{unmet}}
		}
		return observe('.', r)
	}}
	got, err := (&search.Session{Job: j, Runner: runner, Files: oneEdit{}}).Run()
	if err != nil || floors(got) != "module.a fix 1-2; works 4 0 0" || len(got.Remedy.Cures) != 1 {
		t.Fatalf("%s, with the remedy %+v (%v)", floors(got), got.Remedy, err)
	}
	last := runner.Ended[len(runner.Ended)-1].Plain
	if last == nil || last.Modules[call.Call] != version(2) || !strings.Contains(last.Edits[module.LockFile], `"1.4.0"`) {
		t.Errorf("the patch was tried as %+v", last)
	}
}

func TestTrueBoundsRestOnAPlainTrialOfTheLowestSet(t *testing.T) {
	runner := &fakerunner.Runner{Observe: func(r trial.Request) finding.Observation {
		if r.Plain != nil && strings.Count(r.Plain.Edits[module.LockFile], `"1.0.0"`) == 2 && r.Releases.Core == version(0) {
			return observe('B', r)
		}
		return observe('.', r)
	}}
	if got := carryOut(t, newCheckOfBounds(4, 1), runner).Compared; got.Working != nil || !strings.Contains(got.Unproven, "the bug shows") {
		t.Errorf("got %+v", got)
	}
}
