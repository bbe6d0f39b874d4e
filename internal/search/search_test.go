package search_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

type option func(*search.Config)

func good(i int) option              { return func(c *search.Config) { c.Good = version(i) } }
func bad(i int) option               { return func(c *search.Config) { c.Bad = version(i) } }
func find(f search.Find) option      { return func(c *search.Config) { c.Find = f } }
func fail(f scenario.Failure) option { return func(c *search.Config) { c.Failure = f } }
func sweep(c *search.Config)         { c.Sweep = true }

func locked(i int) option {
	return func(c *search.Config) {
		c.BadDefaults, c.GoodHints = []release.Version{version(i), c.Candidates[len(c.Candidates)-1]}, []release.Version{version(i)}
	}
}

func with(letters string, options ...option) search.Config {
	cfg := config(len(letters))
	for _, o := range options {
		o(&cfg)
	}
	return cfg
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
		{"a window", "..BBB..", []option{bad(3), find(search.Both)}, "found regression 1-2 fix 4-5", ""},
		{"no fix yet", "..BBB", []option{bad(3), find(search.Both)}, "found regression 1-2", ""},
		{"untestable releases are stepped around", "..u.uBuB", nil, "ambiguous regression 3-5", ""},
		{"another error is not the failure", "..ooBB", nil, "ambiguous regression 1-4", ""},
		{"the bad end works", ".BB.", []option{good(0), bad(3)}, "not_reproduced", "1.3.0 does not fail"},
		{"swapped ends", "..BB", []option{good(3), bad(0)}, "not_reproduced", "swapped"},
		{"the good end fails", "..BBB", []option{good(2), bad(4)}, "always_bad", "given as good"},
		{"the good end is untestable", "u..BB", []option{good(0), bad(4)}, "inconclusive", "good end"},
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
		for _, slots := range []int{1, 2, 5} {
			d := line(c.letters)
			d.slots = slots
			if r := d.run(with(c.letters, c.options...)); answer(r) != c.want || !strings.Contains(r.Why, c.why) {
				t.Errorf("%s (%s, %d slots): got %q because %q, want %q because %q", c.name, c.letters, slots, answer(r), r.Why, c.want, c.why)
			}
		}
	}
}

func TestDriftIsSetAsideAndSaid(t *testing.T) {
	r := line("dddDD").run(with("dddDD"))
	if r.Failure.Finding.Address != "a_thing.x" || r.Failure.At != version(3) {
		t.Errorf("failure: %+v", r.Failure)
	}
	if len(r.Others) != 1 || !r.Others[0].SetAside || r.Others[0].Finding.Address != "a_thing.drifting" {
		t.Errorf("others: %+v", r.Others)
	}
}

func TestReleasesTriedMeanwhileKeepTheirVerdictWhenNothingIsReproduced(t *testing.T) {
	for _, kind := range []scenario.FailureKind{scenario.Auto, scenario.Permadiff} {
		d := line(".P.")
		d.slots = 3
		if r := d.run(with(".P.", good(0), bad(2), fail(scenario.Failure{Kind: kind}))); answer(r) != "not_reproduced" || r.Verdicts[1] != search.Bad {
			t.Errorf("%s: %s with %v", kind, answer(r), r.Verdicts)
		}
	}
}

func TestTrialsStopAtTheStepThatDecides(t *testing.T) {
	d := line(".....BBBB")
	d.run(with(".....BBBB", good(0), bad(8)))
	for _, p := range d.probes {
		if want := map[bool]int{true: 1, false: steps}[p.Purpose == search.Narrow]; p.Steps != want {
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
		d := line(letters)
		d.letter = func(p search.Probe, ended int) byte {
			if ended >= c.from && ended < c.to {
				return c.letter
			}
			return letters[index(p.Version)]
		}
		r := d.run(with(letters, good(0), bad(11)))
		if answer(r) != c.want || !strings.Contains(r.Why, c.why) {
			t.Errorf("%s: got %q because %q", c.name, answer(r), r.Why)
		}
		if backedOff := slices.ContainsFunc(d.probes, func(p search.Probe) bool { return p.Wait >= 8*time.Second }); backedOff != (c.letter == 'e') {
			t.Errorf("%s: backed off: %v", c.name, backedOff)
		}
	}
}

func TestThousandReleasesTakeLogarithmicTrials(t *testing.T) {
	const n, limit = 1000, 10 + 4
	for first := 1; first < n; first += 7 {
		cfg := config(n)
		cfg.Good, cfg.Bad = version(0), version(n-1)
		// A cache must not cost a trial.
		for i := first % 13; i < n; i += 13 {
			cfg.Cached = append(cfg.Cached, version(i))
		}
		d := line(strings.Repeat(".", first) + strings.Repeat("B", n-first))
		if r := d.run(cfg); len(r.Boundaries) != 1 || r.Boundaries[0].After != version(first) || len(d.probes) > limit {
			t.Errorf("first bad %d: %s in %d trials", first, answer(r), len(d.probes))
		}
	}
}

func TestCachedNeighbourIsPreferred(t *testing.T) {
	cfg := with("............", good(0), bad(11))
	cfg.Cached = []release.Version{version(4)}
	d := line("........BBBB")
	if d.run(cfg); d.probes[2].Version != version(4) {
		t.Errorf("the first cut is at %s", d.probes[2].Version)
	}
}

func TestTrialsThatNoLongerMatterAreObsolete(t *testing.T) {
	const letters = "..BBBBBBBB"
	s := search.New(with(letters, good(0), bad(9)))
	probes := s.Next(4)
	if got := []int{index(probes[2].Version), index(probes[3].Version)}; !slices.Equal(got, []int{3, 6}) {
		t.Fatalf("the first round cuts at %v", got)
	}
	for _, p := range probes[:3] {
		s.Record(p.ID, observe(letters[index(p.Version)], p))
	}
	if got := s.Obsolete(); !slices.Equal(got, []int{probes[3].ID}) {
		t.Errorf("obsolete: %v", got)
	}
}

func TestOutputWithoutWantIsComparedWithTheGoodEnd(t *testing.T) {
	const values = "aaabbc"
	for want, options := range map[string][]option{"found regression 2-3": {good(0)}, "found regression 4-5": nil} {
		s := search.New(with(values, append(options, fail(scenario.Failure{Kind: scenario.Output, Name: "o"}))...))
		for next := s.Next(1); len(next) > 0; next = s.Next(1) {
			digest := finding.Digest(values[index(next[0].Version):][:1])
			s.Record(next[0].ID, finding.Observation{Completed: steps, Findings: []finding.Finding{{Kind: finding.Output, Step: steps, Name: "o", Digest: digest}}})
		}
		if got := answer(s.Result()); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestSweepTakesLastingTroubleForTheFailureOnlyWhenTold(t *testing.T) {
	for _, c := range []struct {
		bad         release.Version
		match, want string
	}{{want: "not_reproduced"}, {bad: version(3), want: "found regression 1-2 fix 3-4"}, {match: "expired", want: "found regression 1-2 fix 3-4"}} {
		cfg := config(5)
		cfg.Sweep, cfg.Bad, cfg.Failure.Match = true, c.bad, c.match
		if r := line("..ee.").run(cfg); answer(r) != c.want || r.Outcome != search.Found && !strings.Contains(r.Why, "2 cannot be") {
			t.Errorf("got %s (%s), want %s", answer(r), r.Why, c.want)
		}
	}
}

func TestReplacementStaysWhileAnyOfItsCausesDoes(t *testing.T) {
	for letters, want := range map[string]string{"..RRWWWW": "found regression 1-2", "RRRRWWWW": "found regression 3-4"} {
		for _, sweep := range []bool{false, true} {
			cfg := config(len(letters))
			cfg.Sweep, cfg.Bad = sweep, version(7)
			if got := answer(line(letters).run(cfg)); got != want {
				t.Errorf("%s, sweep %v: got %s, want %s", letters, sweep, got, want)
			}
		}
	}
}
