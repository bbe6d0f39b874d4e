package report_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/render"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/report"
)

func TestOneCulpritStandsOnce(t *testing.T) {
	want := `example/acme 1.2.0 broke 4 modules: new regression
  New in stacks/team0, stacks/team2, stacks/team3
  Known since 2026-01-02 in stacks/team1

    last good   1.1.0
    first bad   1.2.0
    compare     https://example.com/compare/v1.1.0...v1.2.0

  Error in 1.2.0
    Too long
    with acme_thing.x0 (stacks/team0/main.tf:9)
    │ At most 72 bytes

    That is how it fails in stacks/team0.
    In stacks/team2: acme_thing.y is replaced

  Also seen
    1.4.0: acme_thing.y is replaced

  What to do
    Pin it. Change each place below to:

      version = 1.1.0
      At stacks/common/versions.tf:3, stacks/team2/main.tf:7

    Skip 0 releases:
      Renovate, in packageRules:
        {}
  Repeat: tfbisect bisect app
  The newest versions that work: example/acme 1.1.0, example/other 2.1.0.
  Note: outputs are not compared.

4 modules: clean
  stacks/team4, stacks/team5, stacks/team6, stacks/team7

8 modules: 1 new regression in 4 of them, 4 clean.
The constraints of 8 modules keep out example/other 3.1.0. Try that with: tfbisect check stacks/team0 stacks/team1 stacks/team2 stacks/team3 stacks/team4 stacks/team5 stacks/team6 stacks/team7 --ignore-constraints
`
	results := samples{}.estate(8)
	if diff := cmp.Diff(want, written(t, report.Text, results...)); diff != "" {
		t.Error(diff)
	}
	for _, format := range []report.Format{report.HTML, report.Comment} {
		if text := written(t, format, results...); strings.Count(text, "At most 72 bytes") != 1 || strings.Count(text, "packageRules") != 1 {
			t.Errorf("%s repeats itself:\n%s", format, text)
		}
	}
	if got := render.Annotations("", results...); strings.Count(got, "\n") != 1 || !strings.Contains(got, "title=4 modules%3A new regression::") {
		t.Errorf("annotations: %s", got)
	}
	var coloured strings.Builder
	if err := report.Write(&coloured, report.Text, report.Options{Color: true}, results...); err != nil {
		t.Fatal(err)
	}
	contains(t, coloured.String(), "\x1b[31mToo long\x1b[0m")
}

func TestAModuleIsKnownByItsSource(t *testing.T) {
	results := samples{}.estate(8)
	for i, source := range []string{"example/vpc/aws", "example/vpc/aws", "example/dns/aws", "example/vpc/aws"} {
		x := results[i].Check.Regressions[0]
		x.Subject = []string{"module.net", "module.vpc", "module.net", "module.net"}[i]
		x.Culprits[0].Source = source
	}
	results[3].Check.Regressions[0].Boundaries[0].After = "1.3.0"
	var got struct{ Culprits []bisect.SharedCulprit }
	if err := json.Unmarshal([]byte(written(t, report.JSON, results...)), &got); err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, c := range got.Culprits {
		lines = append(lines, fmt.Sprintln(c.Source, c.Boundaries[0].After, c.Modules, c.NewIn))
	}
	want := []string{
		"example/vpc/aws 1.2.0 [stacks/team0 stacks/team1] [stacks/team0]\n",
		"example/dns/aws 1.2.0 [stacks/team2] [stacks/team2]\n",
		"example/vpc/aws 1.3.0 [stacks/team3] [stacks/team3]\n",
	}
	if diff := cmp.Diff(want, lines); diff != "" {
		t.Error(diff)
	}
	contains(t, written(t, report.Text, results...), "example/vpc/aws 1.2.0 broke 2 modules", "3 new regressions in 4 of them")
}

func TestAdviceForSomeModulesNamesThem(t *testing.T) {
	results := samples{}.estate(8)
	results[3].Check.Regressions[0].Advice = []bisect.Advice{{Text: "Do not pin 1.1.0."}}
	contains(t, written(t, report.Text, results...), "In stacks/team0, stacks/team1, stacks/team2: Pin it.", "In stacks/team3: Do not pin 1.1.0.")
}

func TestLikeReasonsStandOnce(t *testing.T) {
	var results []*bisect.Result
	for i, standing := range []string{"unknown", "broken", "unknown", "broken", "unknown"} {
		results = append(results, samples{}.checked(standing))
		results[i].Module = fmt.Sprint("m", i)
	}
	results[4].Reason = "no network"
	text := written(t, report.Text, results...)
	contains(t, text, "m1, m3: broken\n", "m0, m2: unknown\n  No credentials.\n", "m4: unknown\n  No network.\n", "(m1/zone.tf:3)", "5 modules: 2 broken, 3 unknown.")
}

func TestLowerBoundsAreNoRegressions(t *testing.T) {
	results := samples{}.estate(4)
	for _, r := range results {
		r.Check.Oldest, r.Check.Newest = map[string]release.Version{string(acme): "1.0.0"}, nil
		for i, x := range r.Check.Regressions {
			x.Boundaries[0].Kind, r.Check.Working, r.Check.Regressions[i].KnownSince = bisect.Fix, set{acme: "1.2.0"}, ""
		}
	}
	contains(t, written(t, report.Text, results...), "2 modules need example/acme 1.2.0 or later", "bound\n  In stacks/", "1 false lower bound in 2 of them", "The lowest versions that work: example/acme 1.2.0.")
	contains(t, written(t, report.Text, results[0]), "It needs example/acme 1.2.0 or later.")
	contains(t, written(t, report.Text, results[3]), "The lowest releases that it allows work: example/acme 1.0.0.")
	contains(t, written(t, report.HTML, results...), "✗ needs 1.2.0")
}

func TestReportsGrowInStepWithTheModules(t *testing.T) {
	few, many := samples{}.estate(50), samples{}.estate(500)
	for _, format := range append(slices.Clip(formats), report.Comment) {
		allocations := func(results []*bisect.Result) float64 {
			return testing.AllocsPerRun(1, func() { written(t, format, results...) })
		}
		if ratio := allocations(many) / allocations(few); ratio > 12 {
			t.Errorf("%s takes %.1f times as much for ten times the modules", format, ratio)
		}
	}
	if comment := written(t, report.Comment, many...); len(comment) > 10_000 || !strings.Contains(comment, "broke 250 modules") {
		t.Errorf("the comment has %d bytes:\n%s", len(comment), comment)
	}
}

func TestOnePatchIsToldOfOnce(t *testing.T) {
	results := samples{}.estate(40)
	for _, r := range results[:20] {
		files := []bisect.PatchedFile{{Path: "common/versions.tf", Diff: "+a\n"}, {Path: r.Module + "/.terraform.lock.hcl", Diff: "+b\n"}}
		r.Patch = &bisect.Patch{Moved: []bisect.Move{{Subject: string(acme), To: "1.1.0"}}, Files: files}
	}
	results[5].Patch = &bisect.Patch{Reason: "init refuses it"}
	text := written(t, report.Text, results...)
	contains(t, text, "The patch gives example/acme 1.1.0. A trial", "It changes 20 files.", "In stacks/team5:\n  There is no patch: init refuses it.")
	if strings.Count(text, "The patch gives") != 1 {
		t.Error(text)
	}
}

func TestDependabotHasARuleForEachNameOfACall(t *testing.T) {
	results := samples{}.estate(8)
	for i, name := range []string{"net", "vpc", "net", "net"} {
		x := results[i].Check.Regressions[0]
		x.Subject, x.Culprits[0].Source = "module."+name, "https://example.com/vpc.git"
		x.Advice = []bisect.Advice{{Text: "Skip it:", Renovate: "{}\n", Dependabot: "- " + name + "::*\n"}}
	}
	if text := written(t, report.Text, results...); strings.Count(text, "- net::*") != 1 || strings.Count(text, "- vpc::*") != 1 {
		t.Error(text)
	}
}
