package search_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/testing/fakerunner"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

type option func(*job.Job)

func good(i int) option              { return func(c *job.Job) { c.Range.Good = version(i) } }
func bad(i int) option               { return func(c *job.Job) { c.Range.Bad = version(i) } }
func find(f job.Side) option         { return func(c *job.Job) { c.Range.Find = f } }
func fail(f scenario.Failure) option { return func(c *job.Job) { c.Scenario.Failure = f } }
func sweep(c *job.Job)               { c.Command = job.Sweep }

func all(c *job.Job)     { c.All = true }
func slots(n int) option { return func(c *job.Job) { c.Slots = n } }

func locked(i int) option {
	return func(c *job.Job) {
		c.Range.BadDefaults, c.Range.GoodHints = []release.Version{version(i), c.Range.Candidates[len(c.Range.Candidates)-1]}, []release.Version{version(i)}
	}
}

func with(letters string, options ...option) *job.Job {
	j := newJob(len(letters))
	for _, o := range options {
		o(j)
	}
	return j
}

func TestAnswers(t *testing.T) {
	kind := func(k scenario.FailureKind) option { return fail(scenario.Failure{Kind: k}) }
	for _, c := range []struct {
		name, letters string
		options       []option
		want, why     string
	}{
		{"both ends given", "...BBB", []option{good(0), bad(5)}, "found regression 2-3", ""},
		{"no end given", ".......BBB", nil, "found regression 6-7", ""},
		{"a fix, by the order of the ends", "BBB...", []option{good(5), bad(0)}, "found fix 2-3", ""},
		{"a window", "..BBB..", []option{bad(3), find(job.Both)}, "found regression 1-2 fix 4-5", ""},
		{"no fix yet", "..BBB", []option{bad(3), find(job.Both)}, "found regression 1-2", ""},
		{"untestable releases are stepped around", "..u.uBuB", nil, "ambiguous regression 3-5", ""},
		{"another error is not the failure", "..ooBB", nil, "ambiguous regression 1-4", ""},
		{"the bad end works", ".BB.", []option{good(0), bad(3)}, "not_reproduced", "1.3.0 does not fail"},
		{"swapped ends", "..BB", []option{good(3), bad(0)}, "not_reproduced", "swapped"},
		{"the good end fails", "..BBB", []option{good(2), bad(4)}, "always_bad", "given as good"},
		{"the good end is untestable", "u..BB", []option{good(0), bad(4)}, "inconclusive", "good end"},
		{"what the good end does is good", "oooBB", []option{good(0), bad(4)}, "found regression 2-3", ""},
		{"but not in place of a change", "oooPP", []option{good(0), bad(4)}, "inconclusive", "good end"},
		{"the bad end is untestable", "..BBu", []option{bad(4)}, "inconclusive", "bad end"},
		{"a defaulted end steps inward", "..BBuu", nil, "found regression 1-2", ""},
		{"one good release hides before the untestable ones", "uuuu.BBBBBBBBBBBB", nil, "found regression 4-5", ""},
		{"and one among them", "uu.uuBBBBBBBBBBBB", nil, "ambiguous regression 2-5", ""},
		{"always bad", "uuBBBBB", nil, "always_bad", ""},
		{"state too new hides the good end", "nnnBBB", nil, "inconclusive", "from before the upgrade"},
		{"the locked release fails", "..BB...", []option{locked(3)}, "found regression 1-2", ""},
		{"the locked release works", "....BBB", []option{locked(1)}, "found regression 3-4", ""},
		{"the locked release shows only drift", "ddddDDD", []option{locked(1)}, "found regression 3-4", ""},
		{"drift in the same resource", "tttTTT", nil, "found regression 2-3", ""},
		{"a replacement for the same attribute is no better", "..RPP", nil, "found regression 1-2", ""},
		{"only drift", "ddddd", []option{locked(1)}, "always_bad", ""},
		{"a permadiff is not an error", "PPPBB", nil, "found regression 2-3", ""},
		{"an error hides a permadiff", "PPBB.", []option{bad(0), good(4), kind(scenario.Permadiff)}, "ambiguous fix 1-4", ""},
		{"a diagnostic mends a crash", "CCCoo", []option{bad(0), good(4)}, "found fix 2-3", ""},
		{"an unknown argument does not", "CCCs.", []option{bad(0), good(4)}, "ambiguous fix 2-4", ""},
		{"any error, but for an argument that old releases lack", "sssss.BBBBBBB", []option{kind(scenario.Error)}, "found regression 5-6", ""},
		{"a dropped argument is a regression", "...ss", nil, "found regression 2-3", ""},
		{"a plugin that cannot load never fits", "..uu", []option{bad(3), fail(scenario.Failure{Kind: scenario.Error, Match: "plugin"})}, "inconclusive", "does not load"},
		{"an address narrows", "ddDD", []option{fail(scenario.Failure{Kind: scenario.Diff, Address: "a_*.x"})}, "found regression 1-2", ""},
		{"an attribute narrows", ".tTT", []option{fail(scenario.Failure{Kind: scenario.Diff, Attribute: "size"})}, "found regression 1-2", ""},
		{"a sweep finds each window", "s.B..PP.", []option{sweep}, "found regression 1-2 fix 2-3 regression 4-5 fix 6-7", ""},
		{"a sweep sets drift aside", "ddDd", []option{sweep}, "found regression 1-2 fix 2-3", ""},
		{"a sweep learns from a bad end", ".B.P.", []option{sweep, bad(3)}, "found regression 2-3 fix 3-4", ""},
		{"a sweep of healthy releases", "ss...", []option{sweep}, "not_reproduced", ""},
		{"a sweep of nothing testable", "uuu", []option{sweep}, "inconclusive", "no release can be tested"},
		{"an error that only looks like the environment's", "...ee", []option{good(0), bad(4)}, "found regression 2-3", ""},
		{"but not without a good end to compare", "eeeee", nil, "inconclusive", "token has expired"},
	} {
		for _, n := range []int{1, 2, 5} {
			if r := line(c.letters).run(t, with(c.letters, append(c.options, slots(n))...)); answer(r) != c.want || !strings.Contains(r.Why, c.why) {
				t.Errorf("%s (%s, %d slots): got %q because %q, want %q because %q", c.name, c.letters, n, answer(r), r.Why, c.want, c.why)
			}
		}
	}
}

func TestDriftIsSetAsideAndSaid(t *testing.T) {
	r := line("dddDD").run(t, with("dddDD"))
	if r.Failure.Finding.Address != "a_thing.x" || r.Failure.At != version(3) {
		t.Errorf("failure: %+v", r.Failure)
	}
	if len(r.Others) != 1 || !r.Others[0].SetAside || r.Others[0].Finding.Address != "a_thing.drifting" {
		t.Errorf("others: %+v", r.Others)
	}
}

func TestReleasesTriedMeanwhileKeepTheirVerdictWhenNothingIsReproduced(t *testing.T) {
	for _, kind := range []scenario.FailureKind{scenario.Auto, scenario.Permadiff} {
		w := line(".P.")
		if r := w.run(t, with(".P.", good(0), bad(2), slots(3), fail(scenario.Failure{Kind: kind}))); answer(r) != "not_reproduced" || r.Verdicts[1] != judge.Bad {
			t.Errorf("%s: %s with %v", kind, answer(r), r.Verdicts)
		}
	}
}

func TestTrialsStopAtTheStepThatDecides(t *testing.T) {
	for _, p := range line(".....BBBB").run(t, with(".....BBBB", good(0), bad(8))).Trials {
		if want := map[bool]int{true: 1, false: steps}[p.Purpose == trial.Narrow]; p.Steps != want {
			t.Errorf("%s trial of %s ran %d steps, want %d", p.Purpose, p.Version, p.Steps, want)
		}
	}
}

func TestTroubleNeverBecomesAVerdict(t *testing.T) {
	const letters = "......BBBBBB"
	for _, c := range []struct {
		name      string
		letter    byte
		from, to  int
		want, why string
	}{
		{"a short outage", 'e', 3, 5, "found regression 5-6", ""},
		{"credentials expire", 'e', 3, 999, "inconclusive", "now fails too"},
		{"an outage in words that we do not know", 'o', 3, 999, "inconclusive", "something has changed"},
		{"every release starts to fail", 'B', 2, 999, "inconclusive", "disagree"},
		{"every release starts to work", '.', 2, 999, "inconclusive", "disagree"},
	} {
		w := line(letters)
		w.letter = func(i, ended int) byte {
			if ended >= c.from && ended < c.to {
				return c.letter
			}
			return letters[i]
		}
		r := w.run(t, with(letters, good(0), bad(11)))
		if answer(r) != c.want || !strings.Contains(r.Why, c.why) {
			t.Errorf("%s: got %q because %q", c.name, answer(r), r.Why)
		}
		if backedOff := slices.ContainsFunc(w.Ended, func(c fakerunner.Call) bool { return c.Pause >= 8*time.Second }); backedOff != (c.letter == 'e') {
			t.Errorf("%s: backed off: %v", c.name, backedOff)
		}
	}
}

func TestThousandReleasesTakeLogarithmicTrials(t *testing.T) {
	const n, limit = 1000, 10 + 6
	for first := 1; first < n; first += 23 {
		j := newJob(n)
		j.Range.Good, j.Range.Bad = version(0), version(n-1)
		// A cache must not cost a trial.
		j.Range.Cached = nil
		for i := first % 13; i < n; i += 13 {
			j.Range.Cached = append(j.Range.Cached, version(i))
		}
		w := line(strings.Repeat(".", first) + strings.Repeat("B", n-first))
		if r := w.run(t, j); len(r.Boundaries) != 1 || r.Boundaries[0].After != version(first) || len(r.Trials) > limit {
			t.Errorf("first bad %d: %s in %d trials", first, answer(r), len(r.Trials))
		}
	}
}

func TestCachedNeighbourIsPreferred(t *testing.T) {
	j := with("............", good(0), bad(11))
	j.Range.Cached = []release.Version{version(4)}
	w := line("........BBBB")
	if first := w.run(t, j).Trials[2].Version; first != version(4) {
		t.Errorf("the first cut is at %s", first)
	}
	if len(w.Prefetched) == 0 || slices.ContainsFunc(w.Prefetched, func(s trial.Selection) bool { return s.Providers[acme] == version(4) }) {
		t.Errorf("fetched ahead: %v", w.Prefetched)
	}
}

func TestOnlyTrialsThatCreateNothingAreDroppedOnceTheyNoLongerMatter(t *testing.T) {
	const letters = "..BBBBBBBB"
	for kind, want := range map[scenario.StepKind][]int{scenario.Plan: {6}, scenario.Apply: nil} {
		w, j := line(letters), with(letters, good(0), bad(9), slots(4))
		j.Scenario.Steps[0].Kind = kind
		var dropped []int
		w.run(t, j)
		for _, c := range w.Ended[:4] {
			if c.Cancelled {
				dropped = append(dropped, pointOf(c.Request))
			}
		}
		if !slices.Equal(dropped, want) {
			t.Errorf("with a first step of %s, dropped %v", kind, dropped)
		}
	}
}

func TestOutputWithoutWantIsComparedWithTheGoodEnd(t *testing.T) {
	const values = "aaabbc"
	for want, options := range map[string][]option{"found regression 2-3": {good(0)}, "found regression 4-5": nil} {
		runner := &fakerunner.Runner{Observe: func(r trial.Request) finding.Observation {
			digest := finding.Digest(values[pointOf(r):][:1])
			return finding.Observation{Completed: steps, Findings: []finding.Finding{{Kind: finding.Output, Step: steps, Name: "o", Digest: digest}}}
		}}
		j := with(values, append(options, all, fail(scenario.Failure{Kind: scenario.Output, Name: "o"}))...)
		if got := answer(carryOut(t, j, runner).Searches[0]); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestSweepTakesLastingTroubleForTheFailureOnlyWhenTold(t *testing.T) {
	for _, c := range []struct {
		bad         release.Version
		match, want string
	}{{want: "not_reproduced"}, {bad: version(3), want: "found regression 1-2 fix 3-4"}, {match: "expired", want: "found regression 1-2 fix 3-4"}} {
		j := newJob(5)
		j.Command, j.Range.Bad, j.Scenario.Failure.Match = job.Sweep, c.bad, c.match
		if r := line("..ee.").run(t, j); answer(r) != c.want || r.Outcome != search.Found && !strings.Contains(r.Why, "2 cannot be") {
			t.Errorf("got %s (%s), want %s", answer(r), r.Why, c.want)
		}
	}
}

func TestReplacementStaysWhileAnyOfItsCausesDoes(t *testing.T) {
	for letters, want := range map[string]string{"..RRWWWW": "found regression 1-2", "RRRRWWWW": "found regression 3-4"} {
		for _, command := range []job.Command{job.Bisect, job.Sweep} {
			j := newJob(len(letters))
			j.Command, j.Range.Bad = command, version(7)
			if got := answer(line(letters).run(t, j)); got != want {
				t.Errorf("%s, %s: got %s, want %s", letters, command, got, want)
			}
		}
	}
}

func TestATrialThatAHaltKeptFromStartingIsNoVerdict(t *testing.T) {
	const halt = "a trial could not be cleaned up"
	runner := &fakerunner.Runner{}
	runner.Observe = func(r trial.Request) finding.Observation {
		if len(runner.Ended) > 0 {
			return finding.Observation{Stopped: true, Obstacle: halt, Halt: halt}
		}
		return observe('B', r)
	}
	if s := carryOut(t, with("BB"), runner).Searches[0]; answer(s) != "inconclusive" || !s.Halted || s.Verdicts[0] != judge.Unknown {
		t.Errorf("%s, halted %t, verdicts %v", answer(s), s.Halted, s.Verdicts)
	}
}

func TestTrialsInTheTableAreNotRunAgain(t *testing.T) {
	const letters = ".....BBB"
	j := with(letters, good(0), bad(7))
	first := line(letters)
	first.run(t, j)
	resumed := &search.Session{Job: j, Runner: &fakerunner.Runner{Observe: first.Observe}}
	for _, c := range first.Ended[:3] {
		resumed.Table.Add(&trial.Trial{Request: c.Request, Observation: first.Observe(c.Request)})
	}
	var started int
	resumed.OnEvent = func(e search.Event) {
		if !e.Done {
			started++
		}
	}
	if a, err := resumed.Run(); err != nil || answer(a.Searches[0]) != "found regression 4-5" || started != len(first.Ended)-3 {
		t.Errorf("%v after %d of %d trials: %+v", err, started, len(first.Ended), a)
	}
}

func TestASpareSlotCutsOnTheBadSide(t *testing.T) {
	for letters, want := range map[string]int{"......B": 5, "B......": 2} {
		j := with(letters, good(6-strings.Index(letters, "B")), bad(strings.Index(letters, "B")))
		j.Slots = 2
		w := line(letters)
		w.run(t, j)
		// Both ends and the middle go first, and the next cut starts before the middle has its verdict.
		if got := pointOf(w.Ended[3].Request); got != want {
			t.Errorf("%s: the second cut is at %d, not %d", letters, got, want)
		}
	}
}
