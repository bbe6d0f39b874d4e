package explain_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/explain"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/testing/fakerunner"
	"github.com/tfbisect/tfbisect/internal/testing/stubs"
	"github.com/tfbisect/tfbisect/internal/testing/testhistory"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

const acme release.Provider = "registry.terraform.io/example/acme"

const main = `terraform {
  required_providers {
    acme = { source = "example/acme" }
  }
}
resource "acme_thing" "x" { name = "x" }
`

type (
	request = job.Request
	sc      = scenario.Scenario
)

// observe is what a trial sees at a release with some letter.
func observe(letter byte, r trial.Request) finding.Observation {
	f := finding.Finding{Kind: finding.Error, Summary: "Refused", Address: "acme_thing.x", Provider: acme, Step: len(r.Steps) - 1}
	switch letter {
	case '.':
		return finding.Observation{Completed: len(r.Steps)}
	case 'P':
		f = finding.Finding{Kind: finding.Change, Action: finding.Update, Address: f.Address, Provider: acme, Step: f.Step, Basis: finding.AfterApply}
		return finding.Observation{Completed: len(r.Steps), Findings: []finding.Finding{f}}
	case 'C':
		f.Kind, f.Summary = finding.Crash, "panic: boom"
	case 'o':
		f.Summary = "Something else entirely"
	case 'u':
		f.Summary, f.Class = "Unsupported argument", finding.Unsupported
	case 'n':
		f.Provider, f.Address = "", ""
	}
	return finding.Observation{Stopped: true, Completed: f.Step, Findings: []finding.Finding{f}}
}

// words is all that is said of a job whose axis has one letter for each candidate.
func words(t *testing.T, j *job.Job, letters string) string {
	runner := &fakerunner.Runner{Observe: func(r trial.Request) finding.Observation {
		for i, v := range j.Range.Candidates {
			if v == j.Axis.Point(r.Releases) {
				return observe(letters[i], r)
			}
		}
		return finding.Observation{Stopped: true, Obstacle: "no candidate"}
	}}
	answer, err := (&search.Session{Job: j, Runner: runner}).Run()
	if err != nil {
		t.Fatal(err)
	}
	s := answer.Searches[0]
	var said []string
	if s.Failure != nil {
		said = explain.Trials(j, s)
	}
	if s.Outcome == search.AlwaysBad {
		said = append(said, explain.Everywhere(j, s)...)
	}
	for _, a := range explain.Advise(j, s) {
		said = append(said, a.Text, a.HCL, a.Renovate, a.Dependabot, strings.Join(a.Command, " "), fmt.Sprint(a.Next))
	}
	return strings.Join(said, "\n")
}

func TestAdvice(t *testing.T) {
	planOnly := request{PlanOnly: true}
	backend := "terraform {\n  backend \"http\" {}\n}\n"
	for name, c := range map[string]struct {
		request request
		more    string
		letters string
		says    []string
	}{
		"a regression":                {planOnly, "", "....BBBB", []string{"Pin the last good release. Change main.tf:3 to:", `version = "1.3.0"`, `versions: [">= 1.4.0, <= 1.7.0"]`}},
		"one that is fixed":           {request{PlanOnly: true, Find: job.Both, Scenario: sc{Bad: "1.3.0"}}, "", "...B....", []string{"Upgrade: the newest release, 1.7.0", `">= 1.4.0"`, "Or pin the last good", `versions: ["1.3.0"]`}},
		"an untried newest":           {request{Scenario: sc{Bad: "1.3.0"}}, "", "...B....", []string{"--find both looks for a fix"}},
		"a permadiff":                 {request{}, "", "....PPPP", []string{"Another apply does not settle it"}},
		"an upgrade":                  {request{UpgradeFrom: "1.4.0"}, "", "..BB", []string{"A fresh apply with 1.6.0 fails the same way"}},
		"an unread state":             {planOnly, backend, "....BBBB", []string{"1.3.0 was not tried against the module's present state (the http backend)"}},
		"the core":                    {request{PlanOnly: true, Scenario: sc{SearchCore: true}}, "", "..B", []string{`required_version = "1.8.5"`, "hashicorp/terraform"}},
		"good fails too":              {request{PlanOnly: true, Scenario: sc{Good: "1.4.0"}}, "", "CCCCCCCC", []string{"leave out --good", "&{bisect 1.4.0 }", "No release before 1.4.0", "a bug in a provider"}},
		"not the provider's":          {planOnly, "", "nnnnnnnn", []string{"Only your latest commits were tried", "pass it as --since"}},
		"old releases cannot read it": {planOnly, "", "..uuBBBB", []string{"1.3.0 cannot read the configuration", `"> 1.1.0, < 1.4.0"`}},
		"other words between":         {planOnly, "", "...oBBBB", []string{"pass --fail-on error"}},
		"no failure":                  {request{PlanOnly: true, Scenario: sc{Good: "1.1.0", Bad: "1.5.0"}}, "", "........", []string{"&{sweep  >= 1.1.0, <= 1.5.0}", "Only plans were run", "pass --flaky"}},
		"a filter that fits nothing":  {request{Scenario: sc{Failure: scenario.Failure{Kind: scenario.Diff, Address: "acme_thing.y"}}}, "", "PPPPPPPP", []string{"check their spelling"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := c.request
			r.Command, r.Dir = cmp.Or(r.Command, job.Bisect), stubs.Module(t, testhistory.Commit{Write: map[string]string{"main.tf": main + c.more}})
			j, err := stubs.Resolve(t, r)
			if err != nil {
				t.Fatal(err)
			}
			contains(t, words(t, j, c.letters), c.says...)
		})
	}
}

func contains(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from:\n%s", want, got)
		}
	}
}

// along is a job whose axis has some points, the first of them good.
func along(axis trial.Axis, points ...release.Version) *job.Job {
	j := &job.Job{Slots: 1}
	j.Command, j.Scenario = job.Bisect, sc{Core: release.Terraform, Steps: []scenario.Step{{Kind: scenario.Plan}}}
	j.Axis, j.Range = axis, job.Range{Candidates: points, Cached: points, Good: points[0]}
	return j
}

func TestAModuleIsPinnedAsItsSourceNeeds(t *testing.T) {
	for _, c := range []struct {
		call module.Call
		says []string
	}{
		{module.Call{Address: "module.vpc", Source: "example/vpc/acme"}, []string{`module "vpc" {`, `version = "1.0.0"`, `["example/vpc/acme"]`}},
		{module.Call{Address: "module.vpc", Source: "git::https://git.example/infra/vpc.git?ref=2.0.0"}, []string{"vpc.git?ref=1.0.0", `"vpc::*"`, `"/(^|[/:@])infra/vpc(\\.git)?$/"`}},
		{module.Call{Address: "module.vpc", Source: "tf.example/infra/vpc/acme//sub"}, []string{`["tf.example/infra/vpc/acme"]`, `name: "infra/vpc/acme"`}},
		{module.Call{Address: "terragrunt.source", Source: "git::git@github.com:infra/vpc.git//sub?ref=2.0.0"}, []string{`name: "infra/vpc"`}},
		{module.Call{Address: "terragrunt.source", Source: "git::https://git.example/infra/vpc.git?ref=2.0.0"}, []string{`name: "*infra/vpc.git"`}},
		{module.Call{Address: "terragrunt.source", Source: "tf.example/infra/vpc/acme"}, []string{`["infra/vpc/acme"]`}},
		{module.Call{Address: "module.a.module.vpc", Source: "example/vpc/acme", Nested: true}, []string{"for that module's authors to change"}},
		{module.Call{Address: "terragrunt.source", Source: "example/vpc/acme"}, []string{"terraform {", "tfr://", "?version=1.0.0"}},
	} {
		j := along(trial.ModuleAxis(c.call.Address), "1.0.0", "2.0.0")
		j.Inventory.Calls = []module.Call{c.call}
		contains(t, words(t, j, ".B"), c.says...)
	}
}

func TestTheBotsNameAPrivateProviderWithoutItsHost(t *testing.T) {
	j := along(trial.AxisOf("tf.example/infra/acme"), "1.0.0", "2.0.0")
	contains(t, words(t, j, ".B"), `source  = "tf.example/infra/acme"`, `["infra/acme"]`, `name: "infra/acme"`)
}

func TestAPinOfOpenTofuGoesWhereItsLaterReleasesReadIt(t *testing.T) {
	for bad, want := range map[release.Version]bool{"1.11.0": false, "1.12.0": true} {
		j := along(trial.Axis{Kind: trial.Core}, "1.10.0", bad)
		j.Scenario.Core = release.OpenTofu
		if got := words(t, j, ".B"); strings.Contains(got, "core.tofu") != want {
			t.Errorf("with %s: %s", bad, got)
		}
	}
}

func TestThereIsNoPinThatARemoteModuleForbids(t *testing.T) {
	j := along(trial.AxisOf(acme), "1.0.0", "2.0.0")
	advice := explain.Advise(j, search.Search{
		Axis: j.Axis, Outcome: search.Found, Candidates: j.Range.Candidates, Verdicts: []judge.Verdict{judge.Good, judge.Bad},
		Boundaries: []search.Boundary{{Kind: job.Regression, Before: "1.0.0", After: "2.0.0"}},
		Pins:       []search.Pin{{Version: "1.0.0", Objections: search.Objections{Remote: "module.a requires more"}}},
	})
	if len(advice) != 1 || advice[0].HCL != "" || !strings.Contains(advice[0].Text, "module.a requires more") {
		t.Errorf("got %+v", advice)
	}
}

func TestAnOwnChangeGetsNoPin(t *testing.T) {
	j := along(trial.Axis{Kind: trial.Git}, "aaaa", "bbbb", trial.WorkingTree)
	contains(t, words(t, j, "..B"), "not committed yet", "git diff HEAD")
	contains(t, words(t, j, ".oB"), "cannot be tried apart", "git diff aaaa")
}

func TestWhatAFindingSaysByItself(t *testing.T) {
	type attributes = []finding.Attribute
	for want, c := range map[string]struct {
		finding finding.Finding
		kind    scenario.FailureKind
	}{
		"forced by size and zone.": {finding.Finding{Kind: finding.Change, Action: finding.Replace, Attributes: attributes{{Path: "size", Forces: true}, {Path: "zone", Forces: true}}}, scenario.Replace},
		"are its effects":          {finding.Finding{Kind: finding.Change, Action: finding.Replace, Attributes: attributes{{Path: "size", Forces: true}, {Path: "id", After: finding.Unknown}}}, scenario.Replace},
		"as gone when it reads it": {finding.Finding{Kind: finding.Change, Action: finding.Create, Basis: finding.AfterApply}, scenario.Permadiff},
		"at another path":          {finding.Finding{Kind: finding.Change, Attributes: attributes{{Path: "file", CopyPath: true}}}, scenario.Diff},
		"not what the state held":  {finding.Finding{Kind: finding.Change, Attributes: attributes{{Path: "size", Drifted: true}}}, scenario.Diff},
		"cannot find or run":       {finding.Finding{Kind: finding.Exec, Status: 127}, scenario.Exec},
		"any of the 2 resources":   {finding.Finding{Kind: finding.Crash, InFlight: []string{"a.x", "a.y"}}, scenario.Crash},
	} {
		contains(t, strings.Join(explain.Finding(c.finding), "\n"), want)
		if got := explain.Kind(c.finding, scenario.Auto); got != c.kind {
			t.Errorf("%s: the kind is %s", want, got)
		}
	}
}

func TestWhyThereIsNoCulprit(t *testing.T) {
	works, fails := search.Search{Outcome: search.NotReproduced}, search.Search{Outcome: search.AlwaysBad}
	for want, c := range map[string]search.Compared{
		"not_reproduced: the module works as it is, and nothing":  {Now: works},
		"not_reproduced: the module works as it is, and with the": {Now: works, Upgraded: true},
		"inconclusive: then cannot be tested":                     {Now: works, Unknown: "then cannot be tested"},
		"inconclusive: the failure names no provider":             {Now: fails},
		"always_bad: the failure shows at commit aaaa too":        {Now: fails, Since: "aaaa"},
	} {
		outcome, reason, _ := explain.NoCulprit(&job.Job{}, c)
		contains(t, fmt.Sprint(outcome, ": ", reason), want)
	}
}
