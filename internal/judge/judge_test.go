package judge_test

import (
	"slices"
	"testing"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/scenario"
)

type (
	found    = finding.Finding
	stated   = scenario.Failure
	observed = finding.Observation
)

// The scenario applies, then plans.
var question = judge.Question{Steps: 2}

func tried(obs observed) *trial.Trial {
	return &trial.Trial{Request: trial.Request{Steps: make([]scenario.Step, question.Steps)}, Observation: obs}
}

func errorOn(address, summary string) found {
	return found{Kind: finding.Error, Address: address, Summary: summary, Applying: true}
}

func classed(class finding.Class) found {
	return found{Kind: finding.Error, Summary: "No", Class: class}
}

func change(action finding.Action, paths ...string) found {
	f := found{Kind: finding.Change, Step: 1, Address: "a_thing.x", Action: action, Basis: finding.AfterApply}
	for _, path := range paths {
		f.Attributes = append(f.Attributes, finding.Attribute{Path: path, Before: "1", After: "2", Forces: action == finding.Replace})
	}
	return f
}

func stopped(findings ...found) observed {
	return observed{Stopped: true, Planned: findings[0].Applying, Findings: findings}
}

func planned(findings ...found) observed { return observed{Completed: 2, Findings: findings} }

var (
	refused = errorOn("a_thing.x", "Refused")
	beside  = errorOn("a_thing.y", "Quota")
	crash   = found{Kind: finding.Crash, Address: "a_thing.x", Summary: "panic: boom", Applying: true}
	resized = change(finding.Update, "size")
)

func TestVerdicts(t *testing.T) {
	reached := stopped(beside)
	reached.Reached = []string{"a_thing.x"}
	deleted := change(finding.Delete)
	deleted.Basis = finding.SameConfig
	for name, c := range map[string]struct {
		bad, other observed
		verdict    judge.Verdict
		reason     string
	}{
		"the same error":             {stopped(refused), stopped(refused), judge.Bad, "error on a_thing.x: Refused"},
		"no error":                   {stopped(refused), planned(), judge.Good, ""},
		"a later failure":            {stopped(refused), planned(resized), judge.Good, ""},
		"stopped short of it":        {stopped(refused), stopped(beside), judge.Untestable, "stopped by another failure: error on a_thing.y: Quota"},
		"reached all the same":       {stopped(refused), reached, judge.Good, "only another error on a_thing.y: Quota"},
		"seen beside it before":      {stopped(refused, beside), stopped(beside), judge.Good, "only another error on a_thing.y: Quota"},
		"a crash becomes an error":   {stopped(crash), stopped(refused), judge.Good, "no crash, but an error on a_thing.x: Refused"},
		"trouble":                    {stopped(refused), stopped(classed(finding.Environment)), judge.Spoilt, "trouble in the environment: error: No"},
		"a plugin does not load":     {stopped(refused), stopped(classed(finding.CannotLoad), refused), judge.Untestable, "the plugin does not load: error: No"},
		"an obstacle":                {stopped(refused), observed{Stopped: true, Obstacle: "no download"}, judge.Untestable, "no download"},
		"tolerated trouble":          {stopped(refused), observed{Completed: 2, ToleratedTrouble: true}, judge.Spoilt, "trouble in the environment, in a step that may fail"},
		"another attribute":          {planned(resized), planned(change(finding.Update, "tags")), judge.Good, ""},
		"an update gets worse":       {planned(resized), planned(change(finding.Replace, "size")), judge.Bad, "a_thing.x is replaced (size)"},
		"files without the resource": {planned(resized), planned(deleted), judge.Untestable, "it does not have a_thing.x, and would delete it"},
	} {
		bad, other := tried(c.bad), tried(c.other)
		failure := question.Gravest(bad)
		failure.Study(other)
		if verdict, reason := failure.Verdict(other), failure.Reason(other); verdict != c.verdict || reason != c.reason {
			t.Errorf("%s: got %q, %q", name, verdict, reason)
		}
	}
}

func TestAStatedFailureFits(t *testing.T) {
	nested := change(finding.Update, `rule[0].tags["team"]`)
	nested.Address = `module.app.a_thing.x["eu"]`
	output := found{Kind: finding.Output, Digest: finding.Digest("1")}
	for name, c := range map[string]struct {
		stated    stated
		fits, not found
	}{
		"an error":                  {stated{Kind: scenario.Error}, refused, crash},
		"not trouble":               {stated{Kind: scenario.Error}, refused, classed(finding.Environment)},
		"not an old release's lack": {stated{Kind: scenario.Error}, refused, classed(finding.Unsupported)},
		"a match":                   {stated{Kind: scenario.Error, Match: "^Ref"}, refused, beside},
		"a glob":                    {stated{Kind: scenario.Diff, Address: "module.*"}, nested, resized},
		"a block":                   {stated{Kind: scenario.Diff, Address: "module.app.a_thing.x"}, nested, resized},
		"an attribute":              {stated{Kind: scenario.Permadiff, Attribute: "rule.tags.team"}, nested, resized},
		"a replacement":             {stated{Kind: scenario.Replace}, change(finding.Replace, "size"), resized},
		"an output":                 {stated{Kind: scenario.Output, Want: new("2")}, output, found{Kind: finding.Output, Digest: finding.Digest("2")}},
		"a command":                 {stated{Kind: scenario.Exec}, found{Kind: finding.Exec, Status: 1}, found{Kind: finding.Exec}},
		"a test":                    {stated{Kind: scenario.FailedTest}, found{Kind: finding.Error, Test: "a.tftest.hcl"}, refused},
	} {
		failure := judge.Question{Stated: c.stated}.AsStated(nil)
		if !failure.Fits(c.fits) || failure.Fits(c.not) {
			t.Errorf("%s: fits %t and %t", name, failure.Fits(c.fits), failure.Fits(c.not))
		}
	}
}

func TestTheGravestComesFirst(t *testing.T) {
	created, replaced := found{Kind: finding.Change, Address: "a_thing.new", Action: finding.Create}, change(finding.Replace, "size", "zone")
	replaced.Address = "a_thing.y"
	var got []string
	for _, f := range question.Distinct([]*trial.Trial{tried(planned(created, resized, replaced, refused, crash))}, false) {
		got = append(got, f.Line())
	}
	want := []string{
		"crash on a_thing.x: panic: boom", "error on a_thing.x: Refused", "a_thing.y is replaced (size, zone)", "a_thing.y is replaced (size)",
		"a_thing.y is replaced (zone)", "a_thing.x is updated (size)", "a_thing.new is created",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestCompare(t *testing.T) {
	outputs := judge.Question{Steps: 2, Stated: stated{Kind: scenario.Output, Name: "o"}}
	output := func(value string) observed {
		return planned(found{Kind: finding.Output, Step: 1, Name: "o", Value: value, Digest: finding.Digest(value)})
	}
	for name, c := range map[string]struct {
		question      judge.Question
		before, after observed
		want          judge.Verdict
	}{
		"both work":          {question, planned(), planned(), judge.Good},
		"a new failure":      {question, planned(), stopped(refused), judge.Bad},
		"old drift":          {question, planned(resized), planned(resized), judge.Good},
		"new behind drift":   {question, planned(resized), planned(change(finding.Update, "size", "tags")), judge.Bad},
		"before got nowhere": {question, stopped(classed(finding.CannotLoad)), stopped(refused), judge.Untestable},
		"trouble after":      {question, planned(), stopped(classed(finding.Environment)), judge.Untestable},
		"the same output":    {outputs, output("1"), output("1"), judge.Good},
		"another output":     {outputs, output("1"), output("2"), judge.Bad},
	} {
		if got, _ := c.question.Compare(tried(c.before), tried(c.after), false); got != c.want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestProgressQuotesNothing(t *testing.T) {
	for want, obs := range map[string]observed{
		"error on a_thing.x":   stopped(refused),
		"a_thing.x is updated": planned(resized),
		"no download":          {Stopped: true, Obstacle: "no download: hunter2 is refused", Gist: "no download"},
		"it could not be run":  {Stopped: true, Obstacle: "hunter2 is refused"},
	} {
		one := tried(obs)
		if gist, headline := judge.Gist(obs), question.Gravest(one).Headline(one); gist != want || headline != want {
			t.Errorf("got %q and %q, want %q", gist, headline, want)
		}
	}
}

func TestANewDefaultShowsBesideAnEditThatReplaces(t *testing.T) {
	edit := change(finding.Replace, "zone")
	edit.Basis = finding.SameConfig
	both := edit
	both.Attributes = append(slices.Clip(edit.Attributes), finding.Attribute{Path: "tier", Before: `"standard"`, After: `"premium"`})
	if verdict, _ := question.Compare(tried(planned(edit)), tried(planned(both)), false); verdict != judge.Bad {
		t.Errorf("a new default is %q", verdict)
	}
	if verdict, _ := question.Compare(tried(planned(both)), tried(planned(both)), false); verdict != judge.Good {
		t.Errorf("the same plan is %q", verdict)
	}
}

func TestSharedDriftSaysNothingOfAResourceThatTheEarlierFilesLack(t *testing.T) {
	drift, gone := change(finding.Replace, "zone"), change(finding.Delete)
	drift.Address, gone.Basis = "a_thing.drifting", finding.SameConfig
	if verdict, _ := question.Compare(tried(planned(drift, gone)), tried(planned(drift, resized)), false); verdict != judge.Untestable {
		t.Errorf("got %q", verdict)
	}
}
