package report_test

import (
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/report"
)

func standsOnce(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if n := strings.Count(text, phrase); n != 1 {
			t.Errorf("%q stands %d times in:\n%s", phrase, n, text)
		}
	}
}

func TestTheHeadlineStandsOnce(t *testing.T) {
	for _, name := range []string{"found", "two culprits"} {
		r := samples{}.all()[name].results[0]
		r.Moved = []bisect.Move{{Subject: r.Subject, From: "1.0.0", To: "1.4.0"}}
		standsOnce(t, written(t, report.Text, r), "1.2.0 broke it")
	}
	standsOnce(t, written(t, report.Text, samples{}.checked("new")), "new regression")
}

func TestTheBotsRulesOfSeveralCulpritsAreOnePiece(t *testing.T) {
	r := samples{}.found("bisect")
	r.Advice = []bisect.Advice{{Text: "Skip a:", Renovate: "{a}\n", Dependabot: "- a\n"}, {Text: "Pin b"}, {Text: "Skip b:", Renovate: "{b}\n", Dependabot: "- b\n"}}
	standsOnce(t, written(t, report.Text, r), "Pin b", "Renovate", "{a},\n      {b}\n", "Dependabot", "- a\n      - b\n")
}

func TestTwoCulpritsOfACheckShareTheirPin(t *testing.T) {
	r := samples{}.checked("new")
	later := samples{}.checked("new").Check.Regressions[0]
	later.Boundaries[0].Before, later.Boundaries[0].After = "1.3.0", "1.4.0"
	r.Check.Regressions = append(r.Check.Regressions, later)
	standsOnce(t, written(t, report.Text, r), "1.4.0 broke it", "version = 1.1.0", "covers this too")
}

func TestOnlyAFileHasAllTheLeads(t *testing.T) {
	r := samples{}.found("bisect")
	r.Boundaries[0].Notes = []bisect.ReleaseNote{{Text: "first note"}, {Text: "second note"}, {Text: "third note"}}
	if text := written(t, report.Text, r); strings.Contains(text, "third note") || !strings.Contains(text, "FILE.md has more") {
		t.Error(text)
	}
	contains(t, written(t, report.Markdown, r), "third note")
}

func TestATableTellsTrialsApart(t *testing.T) {
	r := samples{}.found("bisect")
	repeat := bisect.Trial{Version: "1.2.0", Purpose: "confirm"}
	r.Trials = []bisect.Trial{repeat, repeat, {Version: "1.2.0", Purpose: "verify", Plain: true}}
	standsOnce(t, written(t, report.Markdown, r), "| confirm |", "| confirm 2 |", "after a real init")
}
