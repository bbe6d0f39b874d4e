package search_test

import (
	"cmp"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"slices"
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

// estate is a plan in which n providers have moved from their first release to their last, of eight.
func estate(n int) (*job.Job, []release.Provider) {
	j := newJob(0)
	j.Scenario.Steps[0].Kind = scenario.Validate
	j.Comparison = &job.Comparison{}
	var providers []release.Provider
	for i := range n {
		providers = append(providers, release.Provider(fmt.Sprintf("example.com/example/p%02d", i)))
		j.Comparison.Lines = append(j.Comparison.Lines, job.Line{Axis: trial.AxisOf(providers[i]), Range: job.Range{Candidates: versions(8), Cached: versions(8)}})
	}
	j.Axis, j.Base = trial.AxisOf(providers[0]), j.Base.With(version(7), providers...)
	j.Comparison.Thens = []job.Then{{Commit: "then", Selection: j.Base.With(version(0), providers...)}}
	return j, providers
}

// flaw is a change that shows once each of some providers has reached a release. It is on a resource of seenOn.
type flaw struct {
	name   string
	needs  map[release.Provider]int
	seenOn release.Provider
}

func (f flaw) showsIn(s trial.Selection) bool {
	for p, from := range f.needs {
		if index(s.Providers[p]) < from {
			return false
		}
	}
	return true
}

func flawed(flaws ...flaw) *fakerunner.Runner {
	return &fakerunner.Runner{Observe: func(r trial.Request) finding.Observation {
		obs := finding.Observation{Completed: len(r.Steps)}
		for _, f := range flaws {
			if found := change("a_thing."+f.name, finding.Update, "size"); f.showsIn(r.Releases) {
				found.Provider, found.Basis = f.seenOn, finding.SameConfig
				obs.Findings = append(obs.Findings, found)
			}
		}
		return obs
	}}
}

// exhaustive tries every subset of the providers, and gives the smallest with which a flaw shows.
func exhaustive(f flaw, j *job.Job, providers []release.Provider) (smallest []release.Provider) {
	for subset := 1; subset < 1<<len(providers); subset++ {
		if smallest != nil && bits.OnesCount(uint(subset)) >= len(smallest) {
			continue
		}
		var moved []release.Provider
		for i, provider := range providers {
			if subset&(1<<i) != 0 {
				moved = append(moved, provider)
			}
		}
		if f.showsIn(j.Comparison.Thens[0].Selection.With(version(7), moved...)) {
			smallest = moved
		}
	}
	return smallest
}

// With 12 things moved, whichever is the culprit and whichever the failure points at.
func TestOneCulpritAmongTwelveIsBlamedInSixTrials(t *testing.T) {
	j, providers := estate(12)
	rng := rand.New(rand.NewPCG(13, 14))
	most, total, worlds := 0, 0, 0
	for _, culprit := range providers {
		for _, seenOn := range append([]release.Provider{""}, providers...) {
			f := flaw{"x", map[release.Provider]int{culprit: 1 + rng.IntN(7)}, seenOn}
			runner := flawed(f)
			var purposes []trial.Purpose
			session := &search.Session{Job: j, Runner: runner, OnTrial: func(t *trial.Trial) { purposes = append(purposes, t.Purpose) }}
			a, err := session.Run()
			if err != nil || len(a.Searches) != 1 || !slices.Equal(a.Searches[0].Axis.Providers, exhaustive(f, j, providers)) || a.Searches[0].Boundaries[0].After != version(f.needs[culprit]) {
				t.Fatalf("%+v: %v, %+v", f, err, a.Searches)
			}
			// The first two trials are now and then.
			blaming := slices.Index(purposes, trial.Narrow) - 2
			if blaming > 6 || seenOn == culprit && blaming > 1 {
				t.Errorf("%+v took %d trials", f, blaming)
			}
			most, total, worlds = max(most, blaming), total+blaming, worlds+1
		}
	}
	t.Logf("%d worlds: at most %d trials, and %.1f on average", worlds, most, float64(total)/float64(worlds))
}

// Several flaws, some of which take two providers, beside drift. Each culprit is a true one, holding them all back
// leaves no flaw, and nothing that is cleared has a part in a flaw that then remains.
func TestCulpritsAgreeWithAnExhaustiveOracle(t *testing.T) {
	rng := rand.New(rand.NewPCG(15, 16))
	pairs := 0
	for range 300 {
		j, providers := estate(2 + rng.IntN(7))
		j.Slots = 1 + rng.IntN(4)
		pick := func() release.Provider { return providers[rng.IntN(len(providers))] }
		flaws := []flaw{{name: "drift", seenOn: pick()}}
		for _, name := range []string{"p", "q", "r"}[:1+rng.IntN(3)] {
			f := flaw{name, map[release.Provider]int{pick(): 1 + rng.IntN(7)}, pick()}
			if rng.IntN(3) == 0 {
				f.needs[pick()] = 1 + rng.IntN(7)
			}
			flaws = append(flaws, f)
		}
		runner := flawed(flaws...)
		runner.Pick = rng.IntN
		a := carryOut(t, j, runner)
		pinned := j.Base
		for _, s := range a.Searches {
			f := flaws[slices.IndexFunc(flaws, func(f flaw) bool { return "a_thing."+f.name == s.Failure.Finding.Address })]
			blamed := slices.Sorted(slices.Values(append(s.Together, s.Axis.Lead())))
			if !slices.Equal(blamed, exhaustive(f, j, providers)) || s.Boundaries[0].After != version(f.needs[s.Axis.Lead()]) {
				t.Fatalf("%+v: blamed %v %s for %s", flaws, blamed, answer(s), f.name)
			}
			pinned, pairs = s.Axis.Move(pinned, cmp.Or(s.LastSound, s.Boundaries[0].Before)), pairs+len(s.Together)
		}
		if slices.ContainsFunc(flaws[1:], func(f flaw) bool { return f.showsIn(pinned) }) {
			t.Fatalf("%+v: a flaw remains at %s", flaws, pinned)
		}
		for _, m := range a.Compared.Moves {
			if held := m.Axis.Point(pinned) != m.To; held && m.Cleared {
				t.Fatalf("%+v: %s is both held back and cleared", flaws, m.Axis.Lead())
			}
		}
	}
	if pairs < 50 {
		t.Errorf("only %d culprits took two providers", pairs)
	}
}

func TestMovesThatCannotBeTriedApartAreNotBlamed(t *testing.T) {
	j, providers := estate(2)
	runner := flawed(flaw{"x", map[release.Provider]int{providers[0]: 3}, ""})
	observe := runner.Observe
	runner.Observe = func(r trial.Request) finding.Observation {
		if r.Releases.Providers[providers[0]] != r.Releases.Providers[providers[1]] {
			return finding.Observation{Stopped: true, Obstacle: "the two must match"}
		}
		return observe(r)
	}
	if a := carryOut(t, j, runner); len(a.Searches) > 0 || !strings.Contains(a.Compared.Unknown, "cannot be tried apart: the two must match") {
		t.Errorf("%+v", a.Compared.Unknown)
	}
}

func TestWhereTrialsCreateOnlyTheGravestIsBlamedAndNothingIsClearedUnseen(t *testing.T) {
	j, providers := estate(3)
	j.Scenario.Steps[0].Kind = scenario.Apply
	a := carryOut(t, j, flawed(flaw{"x", map[release.Provider]int{providers[0]: 3}, ""}, flaw{"y", map[release.Provider]int{providers[2]: 3}, ""}))
	if len(a.Searches) != 1 || !strings.Contains(a.Compared.Unknown, "pass --all") || slices.ContainsFunc(a.Compared.Moves, func(m search.Moved) bool { return m.Cleared }) {
		t.Errorf("%d searches, %+v", len(a.Searches), a.Compared.Moves)
	}
}

func TestWhenTheOldProvidersCannotReadTheStateTheOldFilesAreStillTried(t *testing.T) {
	j, providers := estate(1)
	git := trial.Axis{Kind: trial.Git}
	j.Comparison.Lines = append(j.Comparison.Lines, job.Line{Axis: git, Range: job.Range{Candidates: []release.Version{"c", "a", "b"}}})
	j.Base.Commit, j.Comparison.Thens[0].Selection.Commit = "b", "c"
	runner := &fakerunner.Runner{Observe: func(r trial.Request) finding.Observation {
		switch {
		case r.Releases.Providers[providers[0]] != version(7):
			return observe('n', r)
		case r.Releases.Commit != "c":
			return observe('P', r)
		}
		return observe('.', r)
	}}
	a := carryOut(t, j, runner)
	if len(a.Searches) != 1 || a.Searches[0].Boundaries[0].After != "a" || a.Compared.Moves[0].Cleared {
		t.Errorf("%+v, %+v", a.Searches, a.Compared.Moves)
	}
}

func TestAFailureIsAttributedThoughAnotherCulpritCannotBeHeldBack(t *testing.T) {
	j, providers := estate(3)
	runner := flawed(flaw{"x", map[release.Provider]int{providers[0]: 3}, providers[0]}, flaw{"y", map[release.Provider]int{providers[1]: 5}, providers[1]})
	observe := runner.Observe
	runner.Observe = func(r trial.Request) finding.Observation {
		if at := r.Releases.Providers; at[providers[2]] == version(7) && at[providers[0]] != version(7) {
			return finding.Observation{Stopped: true, Obstacle: "the third needs the first"}
		}
		return observe(r)
	}
	a := carryOut(t, j, runner)
	if len(a.Searches) != 2 || answer(a.Searches[1]) != "found regression 4-5" || a.Compared.Moves[2].Cleared || !strings.Contains(a.Compared.Unknown, "the third needs") {
		t.Errorf("%d searches, %+v, %s", len(a.Searches), a.Compared.Moves, a.Compared.Unknown)
	}
}

func TestGoingBackAfterDriftLeavesTheAnswerWithTheStateThatGaveIt(t *testing.T) {
	j, providers := estate(2)
	older := job.Then{Commit: "older", Selection: j.Comparison.Thens[0].Selection}
	j.Comparison.Thens = []job.Then{{Commit: "latest", Selection: j.Base.With(version(4), providers...)}, older}
	a := carryOut(t, j, flawed(flaw{name: "drift"}, flaw{"x", map[release.Provider]int{providers[0]: 6}, ""}))
	if c := a.Compared; len(a.Searches) != 1 || c.Since != "latest" || c.Moves[1].From != version(4) || !c.Moves[1].Cleared {
		t.Errorf("since %s, %+v", c.Since, c.Moves)
	}
}
