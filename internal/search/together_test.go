package search_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/testing/fakerunner"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// grouped is a pull request that takes a provider and three modules through 16 releases each. From their ninth the
// modules need the provider's ninth, and before that they forbid it. The failure is at an address, and shows once an
// axis has reached a release.
func grouped(t *testing.T, slots int, culprit trial.Axis, from int, address string) (search.Answer, *fakerunner.Runner) {
	j, _ := estate(1)
	j.Command, j.Since, j.Slots, j.Base, j.Comparison = job.Check, "main", slots, trial.Selection{}, &job.Comparison{}
	calls := []string{"module.a", "module.b", "module.c"}
	var then trial.Selection
	for _, a := range []trial.Axis{trial.AxisOf(acme), trial.ModuleAxis(calls[0]), trial.ModuleAxis(calls[1]), trial.ModuleAxis(calls[2])} {
		j.Comparison.Lines = append(j.Comparison.Lines, job.Line{Axis: a, Range: job.Range{Candidates: versions(16), Cached: versions(16)}})
		j.Room = append(j.Room, job.Move{Axis: a, Candidates: versions(16)})
		then, j.Base = a.Move(then, version(0)), a.Move(j.Base, version(15))
	}
	j.Axis, j.Comparison.Thens = trial.AxisOf(acme), []job.Then{{Commit: "then", Selection: then}}
	runner := &fakerunner.Runner{Observe: func(r trial.Request) (obs finding.Observation) {
		for _, call := range calls {
			needs := release.Constraint("< 1.8.0")
			if index(r.Releases.Modules[call]) >= 8 {
				needs = ">= 1.8.0"
			}
			if !needs.Allows(r.Releases.Providers[acme]) {
				obs.Unmet = append(obs.Unmet, finding.Unmet{Call: call, Provider: acme, Constraint: needs})
				obs.Stopped, obs.Obstacle = true, "a constraint is not met"
			}
		}
		if obs.Stopped {
			return obs
		}
		obs.Completed = len(r.Steps)
		if index(culprit.Point(r.Releases)) >= from {
			found := change(address, finding.Replace, "size")
			found.Provider, found.Basis = acme, finding.SameConfig
			obs.Findings = append(obs.Findings, found)
		}
		return obs
	}}
	return carryOut(t, j, runner), runner
}

func TestTheCulpritIsFoundAmongMovesThatConstraintsTie(t *testing.T) {
	for _, culprit := range []trial.Axis{trial.AxisOf(acme), trial.ModuleAxis("module.a"), trial.ModuleAxis("module.c")} {
		for _, address := range []string{"a_thing.x", "module.a.a_thing.x", "module.c.a_thing.x"} {
			for _, from := range []int{1, 7, 8, 9, 15} {
				a, runner := grouped(t, 1+from%3, culprit, from, address)
				world := fmt.Sprintf("%s from %d, on %s", culprit.Subject(""), from, address)
				if len(a.Searches) != 1 || a.Compared.Unknown != "" {
					t.Fatalf("%s: %d searches, %s", world, len(a.Searches), a.Compared.Unknown)
				}
				s := a.Searches[0]
				// At the step that all take at once, only the failure's place tells them apart.
				right := s.Axis.Equal(culprit)
				if from == 8 {
					right = s.Axis.Covers(s.Failure.Finding) && (s.Axis.Kind == trial.Module) == (address != "a_thing.x") && len(s.Partners) == 3 && len(s.Notes) > 0
				}
				if !right || answer(s) != fmt.Sprintf("found regression %d-%d", from-1, from) {
					t.Errorf("%s: %s %s, with %v", world, s.Axis.Subject(""), answer(s), s.Partners)
				}
				for _, side := range []int{from - 1, from} {
					ran := func(c fakerunner.Call) bool { return c.Releases.String() == s.At(version(side)).String() }
					if !slices.ContainsFunc(runner.Ended, ran) {
						t.Errorf("%s: no trial ran with %s", world, s.At(version(side)))
					}
				}
				// Only the look at the newest release, for a fix, may find no room.
				refused := func(c fakerunner.Call) bool {
					return runner.Observe(c.Request).Stopped && s.Axis.Point(c.Releases) != version(15)
				}
				if slices.ContainsFunc(runner.Ended, refused) || a.Ran > 28 {
					t.Errorf("%s: %d trials are too many, or one did not meet the constraints", world, a.Ran)
				}
			}
		}
	}
}

// pullRequest takes some axes through four releases each.
func pullRequest(axes ...trial.Axis) *job.Job {
	j, _ := estate(1)
	j.Command, j.Since, j.Base, j.Comparison = job.Check, "main", trial.Selection{}, &job.Comparison{}
	j.Scenario.Steps = []scenario.Step{{Kind: scenario.Plan}}
	var then trial.Selection
	for _, a := range axes {
		j.Comparison.Lines = append(j.Comparison.Lines, job.Line{Axis: a, Range: job.Range{Candidates: versions(4), Cached: versions(4)}})
		then, j.Base = a.Move(then, version(0)), a.Move(j.Base, version(3))
		if !a.Own() {
			j.Room = append(j.Room, job.Move{Axis: a, Candidates: versions(4)})
		}
	}
	j.Axis, j.Comparison.Thens = trial.AxisOf(acme), []job.Then{{Commit: "then", Selection: then}}
	return j
}

func stopsWith(f finding.Finding) finding.Observation {
	f.Kind = finding.Error
	return finding.Observation{Stopped: true, Findings: []finding.Finding{f}}
}

func blamedIn(a search.Answer) (all []string) {
	for _, s := range a.Searches {
		all = append(all, s.Axis.Subject("")+" "+answer(s))
	}
	return all
}

func TestAModuleThatRenamesAResourceIsNotBlamedForItsProvidersError(t *testing.T) {
	provider, call := trial.AxisOf(acme), trial.ModuleAxis("module.a")
	a := carryOut(t, pullRequest(provider, call), &fakerunner.Runner{Observe: func(r trial.Request) finding.Observation {
		address, needs := "module.a.a_thing.x", release.Constraint("< 1.3.0")
		if index(call.Point(r.Releases)) == 3 {
			address, needs = "module.a.a_thing.renamed", ">= 1.3.0"
		}
		switch {
		case !needs.Allows(provider.Point(r.Releases)):
			return finding.Observation{Stopped: true, Obstacle: "a constraint is not met", Unmet: []finding.Unmet{{Call: call.Call, Provider: acme, Constraint: needs}}}
		case pointOf(r) >= 1:
			return stopsWith(finding.Finding{Summary: "it is refused", Address: address, Provider: acme})
		}
		return finding.Observation{Completed: 1}
	}})
	if got := blamedIn(a); !slices.Equal(got, []string{string(acme) + " found regression 0-1"}) {
		t.Errorf("got %q", got)
	}
}

func TestAnUnsupportedArgumentBehindACulpritCountsUnlessHoldingThatBackBringsIt(t *testing.T) {
	own, first, second := trial.Axis{Kind: trial.Git}, trial.ModuleAxis("module.a"), trial.ModuleAxis("module.b")
	for culprits, unsupported := range map[int]func(trial.Selection) bool{
		// A release drops an input, or else the user passes one that only the culprit has.
		2: func(at trial.Selection) bool { return index(second.Point(at)) >= 2 },
		1: func(at trial.Selection) bool { return index(own.Point(at)) >= 2 && index(first.Point(at)) == 0 },
	} {
		a := carryOut(t, pullRequest(own, first, second), &fakerunner.Runner{Observe: func(r trial.Request) finding.Observation {
			switch {
			case index(first.Point(r.Releases)) >= 1:
				return stopsWith(finding.Finding{Summary: "Unsupported Terraform Core version", Class: finding.Unsupported, Address: first.Call})
			case unsupported(r.Releases):
				return stopsWith(finding.Finding{Summary: "Unsupported argument", Class: finding.Unsupported})
			}
			return finding.Observation{Completed: 1}
		}})
		want := []string{"module.a found regression 0-1", "module.b found regression 1-2"}[:culprits]
		if got := blamedIn(a); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestARemedyTakesBackTheProviderThatTheLastGoodModuleCannotWorkWith(t *testing.T) {
	provider, call := trial.AxisOf(acme), trial.ModuleAxis("module.a")
	j := pullRequest(provider, call)
	j.Patch = true
	a := carryOut(t, j, &fakerunner.Runner{Observe: func(r trial.Request) finding.Observation {
		inModule := finding.Finding{Summary: "it is refused", Address: "module.a.a_thing.x", Provider: acme}
		switch {
		case index(call.Point(r.Releases)) >= 2:
			return stopsWith(inModule)
		case pointOf(r) >= 2:
			inModule.Summary, inModule.Class = "Unsupported argument", finding.Unsupported
			return stopsWith(inModule)
		}
		return finding.Observation{Completed: 1}
	}})
	want := []search.Cure{{Axis: call, To: version(1)}, {Axis: provider, To: version(0), Partner: true}}
	if got := blamedIn(a); !slices.Equal(got, []string{"module.a found regression 1-2"}) || !reflect.DeepEqual(a.Remedy.Cures, want) {
		t.Errorf("got %q, and %+v", got, a.Remedy)
	}
}

func TestAPartnerIsNotBlamedForAReleaseThatThePresentHasLeftBehind(t *testing.T) {
	own, provider, call := trial.Axis{Kind: trial.Git}, trial.AxisOf(acme), trial.ModuleAxis("module.a")
	for _, hasTypo := range []bool{true, false} {
		j := pullRequest(own, provider, call)
		j.Patch = true
		a := carryOut(t, j, &fakerunner.Runner{Observe: func(r trial.Request) finding.Observation {
			moved, needs := index(call.Point(r.Releases)) >= 1, release.Constraint("< 1.3.0")
			if moved {
				needs = ">= 1.3.0"
			}
			switch {
			case !needs.Allows(provider.Point(r.Releases)):
				return finding.Observation{Stopped: true, Obstacle: "a constraint is not met", Unmet: []finding.Unmet{{Call: call.Call, Provider: acme, Constraint: needs}}}
			case hasTypo && index(own.Point(r.Releases)) == 3:
				return stopsWith(finding.Finding{Summary: "there is no such local"})
			case pointOf(r) == 2:
				return stopsWith(finding.Finding{Summary: "it is refused", Address: "a_thing.x", Provider: acme})
			case moved:
				replaced := change("module.a.a_thing.x", finding.Replace, "size")
				replaced.Step, replaced.Provider, replaced.Basis = 0, acme, finding.SameConfig
				return finding.Observation{Completed: 1, Findings: []finding.Finding{replaced}}
			}
			return finding.Observation{Completed: 1}
		}})
		blamesProvider := slices.ContainsFunc(a.Searches, func(s search.Search) bool { return s.Axis.Equal(provider) })
		if blamesProvider || (a.Remedy.Why != "") != hasTypo {
			t.Errorf("with a typo %t: got %q, and %+v", hasTypo, blamedIn(a), a.Remedy)
		}
	}
}

func TestAnEditThatTheCulpritHidesDoesNotSpoilTheRemedy(t *testing.T) {
	own, first, second := trial.Axis{Kind: trial.Git}, trial.ModuleAxis("module.a"), trial.ModuleAxis("module.b")
	j := pullRequest(own, first, second)
	j.Patch = true
	a := carryOut(t, j, &fakerunner.Runner{Observe: func(r trial.Request) finding.Observation {
		if index(first.Point(r.Releases)) >= 1 {
			return stopsWith(finding.Finding{Summary: "it is refused", Address: "module.a.a_thing.x"})
		}
		obs := finding.Observation{Completed: 1}
		for i, a := range []trial.Axis{own, second} {
			found := change([]string{"a_thing.edited", "module.b.a_thing.x"}[i], finding.Update, "size")
			found.Step, found.Basis = 0, finding.SameConfig
			if index(a.Point(r.Releases)) >= 2 {
				obs.Findings = append(obs.Findings, found)
			}
		}
		return obs
	}})
	if len(a.Remedy.Cures) != 2 {
		t.Errorf("got %q, and %+v", blamedIn(a), a.Remedy)
	}
}

func TestWhatOnlyTheGoodSideTakesAlongIsNotNeededForTheFailure(t *testing.T) {
	provider, call := trial.AxisOf(acme), trial.ModuleAxis("module.a")
	a := carryOut(t, pullRequest(provider, call), &fakerunner.Runner{Observe: func(r trial.Request) finding.Observation {
		var unmet []finding.Unmet
		needs, place := release.Constraint(">= 1.2.0"), index(call.Point(r.Releases))
		if place >= 1 && !needs.Allows(provider.Point(r.Releases)) {
			unmet = append(unmet, finding.Unmet{Call: call.Call, Provider: acme, Constraint: needs})
		}
		if place < 2 {
			if len(unmet) > 0 {
				return finding.Observation{Stopped: true, Obstacle: "a constraint is not met", Unmet: unmet}
			}
			return finding.Observation{Completed: 1}
		}
		obs := stopsWith(finding.Finding{Summary: "Unsupported Terraform Core version", Address: call.Call})
		obs.Unmet = append(unmet, finding.Unmet{Call: call.Call, Constraint: ">= 9.0.0"})
		return obs
	}})
	if got := blamedIn(a); !slices.Equal(got, []string{"module.a found regression 1-2"}) {
		t.Fatalf("got %q", got)
	}
	if s := a.Searches[0]; len(s.Partners) > 0 || len(s.Together) > 0 {
		t.Errorf("the failure is said to need %v and %v", s.Partners, s.Together)
	}
}
