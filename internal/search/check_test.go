package search_test

import (
	"fmt"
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
)

const other release.Provider = "example.com/example/other"

// newCheck is a check of two providers with eight releases each, both locked at their first.
func newCheck(slots int) *job.Job {
	j := newJob(0)
	j.Command, j.Slots, j.StateFrom, j.Base = job.Check, slots, "a file", j.Base.With(version(0), acme, other)
	j.Moves = []job.Move{{Axis: trial.AxisOf(acme), Candidates: versions(8)}, {Axis: trial.AxisOf(other), Candidates: versions(8)}}
	return j
}

func byBoth(letter func(acme, other int) byte) *fakerunner.Runner {
	return &fakerunner.Runner{Observe: func(r trial.Request) finding.Observation {
		return observe(letter(pointOf(r), index(r.Releases.Providers[other])), r)
	}}
}

func checkOf(t *testing.T, slots int, letter func(acme, other int) byte) (search.Answer, *fakerunner.Runner) {
	runner := byBoth(letter)
	return carryOut(t, newCheck(slots), runner), runner
}

func checked(a search.Answer) string {
	var parts []string
	for _, s := range a.Searches {
		part := s.Axis.Lead().Type() + " " + culprits(s)
		for _, partner := range s.Together {
			part += " with " + partner.Type()
		}
		parts = append(parts, part)
	}
	slices.Sort(parts)
	switch c := a.Compared; {
	case c.Broken:
		parts = append(parts, "broken")
	case c.Unknown != "":
		parts = append(parts, c.Unknown)
	default:
		parts = append(parts, fmt.Sprintf("works %d %d", index(c.Working.Providers[acme]), index(c.Working.Providers[other])))
	}
	return strings.Join(parts, "; ")
}

func TestCheck(t *testing.T) {
	type letter = func(a, o int) byte
	ofAcme := func(letters string) letter { return func(a, _ int) byte { return letters[a] } }
	when := func(fails func(a, o int) bool) letter {
		return func(a, o int) byte { return map[bool]byte{true: 'x', false: '.'}[fails(a, o)] }
	}
	for name, c := range map[string]struct {
		letter letter
		want   string
	}{
		"clean":                {ofAcme("........"), "works 7 7"},
		"drift":                {ofAcme("dddddddd"), "works 7 7"},
		"broken":               {ofAcme("BBBBBBBB"), "broken"},
		"behind drift":         {ofAcme("dddDDDDD"), "acme x regression 2-3; works 2 7"},
		"the second provider":  {when(func(_, o int) bool { return o >= 5 }), "other x regression 4-5; works 7 4"},
		"either provider":      {when(func(a, o int) bool { return a >= 2 || o >= 5 }), "acme x regression 1-2; other x regression 4-5; works 1 4"},
		"only both together":   {when(func(a, o int) bool { return a >= 2 && o >= 5 }), "acme x regression 1-2 with other; works 1 7"},
		"one behind another":   {ofAcme("..xxx222"), "acme x regression 1-2; acme y regression 4-5; works 1 7"},
		"its own trouble":      {ofAcme("....eeee"), "acme x regression 3-4; works 3 7"},
		"the world's trouble":  {ofAcme("eeeeeeee"), "the locked versions cannot be tested: trouble in the environment: error on a_thing.x: token has expired"},
		"an untestable newest": {ofAcme(".......u"), "acme 1.7.0 + other 1.7.0 cannot be tested: the plugin does not load: error on a_thing.x: plugin trouble"},
	} {
		for _, slots := range []int{1, 3} {
			if a, _ := checkOf(t, slots, c.letter); checked(a) != c.want {
				t.Errorf("%s, %d slots: got %q, want %q", name, slots, checked(a), c.want)
			}
		}
	}
}

func TestCheckAndItsSearchShareTrials(t *testing.T) {
	a, runner := checkOf(t, 1, func(a, _ int) byte { return "....xxxx"[a] })
	runs := map[string]int{}
	for _, c := range runner.Ended {
		runs[fmt.Sprint(pointOf(c.Request), index(c.Releases.Providers[other]))]++
	}
	if runs["0 0"] != 1 || runs["7 0"] != 1 || len(a.Searches[0].Trials) < 2 || a.Searches[0].Verdicts[0] != judge.Good {
		t.Errorf("trials of each selection: %v", runs)
	}
}

func TestARegressionBehindAnotherPinsBeforeBoth(t *testing.T) {
	a, _ := checkOf(t, 1, func(a, _ int) byte { return "..xxx222"[a] })
	for _, s := range a.Searches {
		if s.LastSound != version(1) && s.Boundaries[0].Before != version(1) {
			t.Errorf("%s would pin %q", culprits(s), s.LastSound)
		}
	}
}

// A search, a check and a hop all back off twice before they believe that trouble is here to stay.
func TestEveryPlannerBacksOffAlike(t *testing.T) {
	for _, command := range []job.Command{job.Bisect, job.Sweep, job.Check, job.UpgradePath} {
		j := newJob(2)
		j.Command, j.From, j.To, j.Base = command, version(0), version(1), j.Base.With(version(0), acme)
		runner := &fakerunner.Runner{}
		runner.Observe = func(r trial.Request) finding.Observation {
			return observe(map[bool]byte{true: 'e', false: '.'}[len(runner.Ended) < 2], r)
		}
		carryOut(t, j, runner)
		var pauses []time.Duration
		for _, c := range runner.Ended[:3] {
			pauses = append(pauses, c.Pause)
		}
		if !slices.Equal(pauses, []time.Duration{0, 2 * time.Second, 8 * time.Second}) {
			t.Errorf("%s paused for %v", command, pauses)
		}
	}
}

func TestACheckCreatesNoMoreOftenThanItsPreviewSays(t *testing.T) {
	for _, c := range []struct {
		acme, other string
		// further counts the culprits beyond one in each provider.
		further int
	}{
		{"........", "........", 0},
		{".BBBBBBB", "........", 0},
		{"....BBBB", "......PP", 0},
		{".......P", ".xxxxxxx", 0},
		{"..xxx222", "....PPPP", 1},
		{".PPxx222", "...ooooo", 2},
	} {
		for _, slots := range []int{1, 3, 8} {
			j := newCheck(slots)
			j.StateFrom = ""
			answer := carryOut(t, j, byBoth(func(a, o int) byte { return max(c.acme[a], c.other[o]) }))
			if said := j.Creations() + c.further*j.CreationsPerCulprit(); answer.Ran > said {
				t.Errorf("%s and %s, %d slots: %d trials, where the preview says %d", c.acme, c.other, slots, answer.Ran, said)
			}
		}
	}
}
