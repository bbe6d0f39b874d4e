package bisect

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/release"
)

func historyOf(t *testing.T, content string) (*history, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "history.json")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return readHistory(path)
}

// Users have files like this. They must open in every later release.
func TestHistoryFormat1Opens(t *testing.T) {
	h, err := historyOf(t, `{"format":1,"modules":{"stacks/a":{"last_good":{"h/n/p":"1.1.0"},
"regressions":[{"provider":"h/n/p","last_good":"1.1.0","first_bad":"1.2.0","summary":"error","since":"2026-12-01"}]}}}`)
	if err != nil || h.Modules[historyKey("./stacks/a/", "")].LastGood["h/n/p"] != "1.1.0" {
		t.Fatalf("%v, %+v", err, h)
	}
	for works, fixed := range map[release.Version]int{"": 0, "1.1.0": 0, "1.3.0": 1} {
		c := &Checked{}
		if works != "" {
			c.Working = map[release.Provider]release.Version{"h/n/p": works}
		}
		if next := h.Modules["stacks/a"].after(c, "today"); len(c.Fixed) != fixed || len(next.Regressions) != 1-fixed || next.LastGood["h/n/p"] == "" {
			t.Errorf("when %q works: fixed %v, next %+v", works, c.Fixed, next)
		}
	}
}

func TestNewerHistoryIsRefused(t *testing.T) {
	if _, err := historyOf(t, `{"format":2,"modules":{}}`); err == nil || !strings.Contains(err.Error(), "newer tfbisect") {
		t.Errorf("got %v", err)
	}
}

func TestARegressionIsKnownOnlyIfItsFailureIsTheSame(t *testing.T) {
	refused := finding.Finding{Kind: finding.Error, Address: `a_thing.x["k"]`, Summary: "Creating thing 4711: the name is too long"}
	updated := finding.Finding{Kind: finding.Change, Action: finding.Update, Address: "a_thing.x", Attributes: []finding.Attribute{{Path: "size", Before: "1"}}}
	night := func(f finding.Finding) *Checked {
		r := &Result{Subject: "h/n/p", Boundaries: []Boundary{{Before: "1.1.0", After: "1.2.0"}}, Failure: &Failure{Summary: f.Line(), Evidence: f}}
		return &Checked{Regressions: []Regressor{{Result: r}}}
	}
	with := func(f finding.Finding, address, summary string) finding.Finding {
		f.Address, f.Summary = address, summary
		return f
	}
	for name, c := range map[string]struct {
		first, second finding.Finding
		known         bool
	}{
		"another id":       {refused, with(refused, refused.Address, "Creating thing 815: the name is too long"), true},
		"another message":  {refused, with(refused, refused.Address, "Reading thing: access is not allowed"), false},
		"another resource": {refused, with(refused, "a_thing.y", refused.Summary), false},
		"the same change":  {updated, updated, true},
		"another change":   {updated, with(updated, "a_thing.y", ""), false},
		"another kind":     {refused, updated, false},
	} {
		for _, onlySummary := range []bool{false, true} {
			past := moduleHistory{}.after(night(c.first), "yesterday")
			if onlySummary {
				past.Regressions[0].Evidence = nil
			}
			tonight := night(c.second)
			if past.after(tonight, "today"); tonight.New() == c.known {
				t.Errorf("%s, only a summary %t: new is %t", name, onlySummary, tonight.New())
			}
		}
	}
}

func TestARegressionThatTakesAPartnerIsNoGuess(t *testing.T) {
	for want, together := range [][]string{{"module.m"}, nil} {
		r := &Result{Subject: "h/n/p", Boundaries: []Boundary{{Before: "1.1.0", After: "1.2.0"}}, Failure: &Failure{}, Culprits: []Blame{{Together: together}}}
		past := moduleHistory{}.after(&Checked{Regressions: []Regressor{{Result: r}}, night: "n"}, "today")
		if len(past.guesses()) != want || len(past.Night) != want {
			t.Errorf("together with %v: %+v", together, past)
		}
	}
}
