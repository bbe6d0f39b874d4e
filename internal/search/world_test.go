package search_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/run/snapshot"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/testing/fakerunner"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

const acme release.Provider = "example.com/example/acme"

// The fake scenario applies, then plans.
const steps = 2

func version(i int) release.Version { return release.Version(fmt.Sprintf("1.%d.0", i)) }

func index(v release.Version) (i int) {
	_, _ = fmt.Sscanf(string(v), "1.%d.0", &i)
	return i
}

func versions(n int) (all []release.Version) {
	for i := range n {
		all = append(all, version(i))
	}
	return all
}

// newJob is a bisect of n releases of a provider with real resources, so that only the gravest failure is searched for.
func newJob(n int) *job.Job {
	j := &job.Job{Slots: 1}
	j.Command, j.Scenario.Steps, j.Scenario.Failure.Kind = job.Bisect, []scenario.Step{{Kind: scenario.Apply}, {Kind: scenario.Plan}}, scenario.Auto
	j.Inventory.Resources = []snapshot.Resource{{Address: "a_thing.x"}}
	j.Axis, j.Base.Core, j.Range = trial.AxisOf(acme), "1.8.5", job.Range{Candidates: versions(n), Cached: versions(n)}
	return j
}

func failing(summary string, class finding.Class) finding.Observation {
	return finding.Observation{Stopped: true, Planned: class == "", Findings: []finding.Finding{
		{Kind: finding.Error, Summary: summary, Class: class, Address: "a_thing.x", Applying: class == ""},
	}}
}

func change(address string, action finding.Action, paths ...string) finding.Finding {
	f := finding.Finding{Kind: finding.Change, Step: 1, Address: address, Action: action, Basis: finding.AfterApply}
	for _, path := range paths {
		f.Attributes = append(f.Attributes, finding.Attribute{Path: path, Before: "1", After: "2", Forces: action == finding.Replace})
	}
	return f
}

// errorsOn is an apply that fails on the named resources, and gets through those that it reached.
func errorsOn(names, reached string) finding.Observation {
	obs := finding.Observation{Stopped: true, Planned: true}
	for _, name := range names {
		obs.Findings = append(obs.Findings, finding.Finding{Kind: finding.Error, Summary: "it is refused", Address: "a_thing." + string(name), Applying: true})
	}
	for _, name := range reached {
		obs.Reached = append(obs.Reached, "a_thing."+string(name))
	}
	return obs
}

// observe gives what a release shows, by its letter.
func observe(letter byte, r trial.Request) finding.Observation {
	planned := func(findings ...finding.Finding) finding.Observation {
		if len(r.Steps) < steps {
			findings = nil
		}
		for i := 0; r.Brief && i < len(findings); i++ {
			findings[i].Attributes = nil
		}
		return finding.Observation{Completed: len(r.Steps), Findings: findings}
	}
	drift := change("a_thing.drifting", finding.Replace, "stamp")
	switch letter {
	case 'B':
		return failing("the bug shows", "")
	case 'o':
		return failing("something else entirely", "")
	case 'u':
		return failing("plugin trouble", finding.CannotLoad)
	case 's':
		return failing("Unsupported argument size", finding.Unsupported)
	case 'n':
		return failing("newer provider wrote this", finding.StateTooNew)
	case 'e':
		return failing("token has expired", finding.Environment)
	case 'C':
		return finding.Observation{Stopped: true, Findings: []finding.Finding{{Kind: finding.Crash, Summary: "panic: boom", Address: "a_thing.x"}}}
	case 'x', 'y':
		return errorsOn(string(letter), "")
	case 'X':
		return errorsOn("x", "y")
	case '2':
		return errorsOn("xy", "")
	case 'P':
		return planned(change("a_thing.x", finding.Update, "size"))
	case 'd':
		return planned(drift)
	case 'D':
		return planned(drift, change("a_thing.x", finding.Update, "size"))
	case 'R':
		return planned(change("a_thing.x", finding.Replace, "size"))
	case 'W':
		return planned(change("a_thing.x", finding.Replace, "zone", "size"))
	case 't':
		return planned(change("a_thing.x", finding.Update, "tags"))
	case 'T':
		return planned(change("a_thing.x", finding.Update, "tags", "size"))
	}
	return planned()
}

// world is a fake runner in which a letter says what each trial sees.
type world struct {
	fakerunner.Runner
	// letter is given the provider's release, and how many trials have ended.
	letter func(release, ended int) byte
}

func line(letters string) *world { return &world{letter: func(i, _ int) byte { return letters[i] }} }

func pointOf(r trial.Request) int { return index(r.Releases.Providers[acme]) }

// run gives a job's first search.
func (w *world) run(t testing.TB, j *job.Job) search.Search {
	t.Helper()
	w.Observe = func(r trial.Request) finding.Observation { return observe(w.letter(pointOf(r), len(w.Ended)), r) }
	return carryOut(t, j, &w.Runner).Searches[0]
}

func carryOut(t testing.TB, j *job.Job, runner *fakerunner.Runner) search.Answer {
	t.Helper()
	answer, err := (&search.Session{Job: j, Runner: runner}).Run()
	if err != nil || runner.MostAtOnce > j.Slots {
		t.Fatalf("%v, with %d trials at once in %d slots", err, runner.MostAtOnce, j.Slots)
	}
	return answer
}

func spans(boundaries []search.Boundary) (parts []string) {
	for _, b := range boundaries {
		parts = append(parts, fmt.Sprintf("%s %d-%d", b.Kind, index(b.Before), index(b.After)))
	}
	return parts
}

// answer writes a search as "found regression 3-4".
func answer(s search.Search) string {
	return strings.Join(append([]string{string(s.Outcome)}, spans(s.Boundaries)...), " ")
}

// culprits writes each failure with its own boundaries, as "a_thing.x regression 3-4", in the order of the alphabet.
func culprits(s search.Search) string {
	var parts []string
	for _, c := range s.Blamed() {
		parts = append(parts, strings.TrimPrefix(c.Failure.Finding.Address, "a_thing.")+" "+strings.Join(spans(c.Boundaries), " "))
	}
	slices.Sort(parts)
	return strings.Join(parts, ", ")
}
