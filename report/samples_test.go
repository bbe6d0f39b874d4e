package report_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/report"
	"github.com/tfbisect/tfbisect/sandbox"
)

const (
	acme  release.Provider = "registry.terraform.io/example/acme"
	other release.Provider = "registry.terraform.io/example/other"
)

type (
	set      = map[release.Provider]release.Version
	versions = []release.Version
)

var formats = []report.Format{report.Text, report.JSON, report.Markdown, report.JUnit, report.HTML}

// samples makes results in which every text that a module or a provider can choose ends in extra.
type samples struct{ extra string }

func (s samples) diagnostic() *bisect.Failure {
	return &bisect.Failure{Kind: "error", Summary: "error on acme_thing.x: Too long" + s.extra, Version: "1.2.0", Versions: versions{"1.2.0"},
		Evidence: finding.Finding{
			Kind: finding.Error, Address: "acme_thing.x" + s.extra, Summary: "Too long" + s.extra, Detail: "At most 72 bytes" + s.extra,
			Source: &finding.Source{File: "main.tf" + s.extra, Line: 9},
		}}
}

func (s samples) replacement() *bisect.Failure {
	return &bisect.Failure{Kind: "replace", Summary: "acme_thing.y is replaced" + s.extra, Version: "1.4.0", Versions: versions{"1.4.0"},
		Explanation: []string{"The zone is unknown" + s.extra},
		Evidence: finding.Finding{
			Kind: finding.Change, Action: finding.Replace, Address: "acme_thing.y" + s.extra,
			Attributes: []finding.Attribute{{Path: "zone" + s.extra, Before: "west" + s.extra, After: finding.Unknown, Forces: true}, {Path: "id", After: s.extra}},
			Cause:      []finding.Link{{Address: "data.acme_zone.z" + s.extra, Text: "is read late" + s.extra, Source: &finding.Source{File: "zone.tf" + s.extra, Line: 3}}},
		}}
}

func (s samples) found(command string, changes ...func(*bisect.Result)) *bisect.Result {
	r := &bisect.Result{
		Command: command, Module: "app" + s.extra, Subject: string(acme), Core: release.Terraform, CoreVersion: "1.8.5", Held: set{other: "2.1.0"},
		Steps: []string{"apply" + s.extra, "plan"}, Outcome: bisect.Found, Seconds: 4, Failure: s.diagnostic(), OtherFailures: []bisect.Failure{*s.replacement()},
		Boundaries:    []bisect.Boundary{{Kind: bisect.Regression, Before: "1.1.0", After: "1.2.0", Compare: "https://example.com/compare/v1.1.0...v1.2.0" + s.extra}},
		Newest:        &bisect.Release{Version: "1.4.0", Verdict: bisect.Bad},
		Advice:        []bisect.Advice{{Text: "Pin it" + s.extra, HCL: "version = 1.1.0" + s.extra, Command: []string{"tfbisect", "sweep", "app" + s.extra}}},
		Repeat:        []string{"tfbisect", "bisect", "app" + s.extra},
		Notes:         []string{"outputs are not compared" + s.extra},
		Configuration: "resource acme_thing x {}" + s.extra,
		LeftOut:       []bisect.LeftOut{{Version: "2.0.0-rc1" + s.extra, Reason: "a prerelease" + s.extra}},
		Releases: []bisect.Release{
			{Version: "1.0.0"}, {Version: "1.1.0", Verdict: bisect.Good}, {Version: "1.2.0", Verdict: bisect.Bad},
			{Version: "1.3.0", Verdict: bisect.Untestable}, {Version: "1.4.0", Verdict: bisect.Bad},
		},
		Trials: []bisect.Trial{
			{Version: "1.2.0", Verdict: bisect.Bad, Purpose: "end", Log: "Initializing plugins" + s.extra},
			{Version: "1.3.0", Verdict: bisect.Untestable, Purpose: "search", Reason: "cannot load" + s.extra},
			{Version: "1.1.0", Verdict: bisect.Good, Purpose: "search"},
		},
	}
	r.Culprits = []bisect.Blame{{Subject: r.Subject, Boundaries: r.Boundaries, Failure: *r.Failure}}
	for _, change := range changes {
		change(r)
	}
	return r
}

func (s samples) ends(outcome bisect.Outcome, reason string) func(*bisect.Result) {
	return func(r *bisect.Result) {
		r.Outcome, r.Reason, r.Boundaries, r.Failure = outcome, reason+s.extra, nil, nil
		if outcome == bisect.AlwaysBad {
			r.Failure = s.diagnostic()
			r.Failure.Since = "1.0.0"
		}
	}
}

// checked is a module of a check. Its standing is also its name.
func (s samples) checked(standing string) *bisect.Result {
	c := &bisect.Checked{Status: bisect.Status(standing), Locked: set{acme: "1.0.0", other: "2.0.0"}, Newest: set{acme: "1.4.0", other: "2.1.0"}}
	r := s.found("check")
	switch standing {
	case "new", "known":
		x := bisect.Regressor{Result: s.found("check"), Together: []release.Provider{other}, KnownSince: map[string]string{"known": "2026-01-02"}[standing]}
		if standing == "known" {
			x.Boundaries[0].Before = "1.0.0"
		}
		c.Status, c.Working, c.Regressions = bisect.Regressed, set{acme: "1.1.0", other: "2.1.0"}, []bisect.Regressor{x}
	case "fixed", "clean":
		r = &bisect.Result{Command: "check", Core: release.Terraform, Outcome: bisect.NotReproduced}
		if c.Status, c.Working = bisect.Clean, c.Newest; standing == "fixed" {
			c.Fixed = []bisect.Remembered{{Provider: acme, FirstBad: "1.2.0", Since: "2026-01-01" + s.extra}}
		}
	case "broken":
		r = &bisect.Result{Command: "check", Core: release.Terraform, Outcome: bisect.AlwaysBad, Reason: "the module fails at its locked versions", Failure: s.replacement()}
	default:
		r = &bisect.Result{Command: "check", Outcome: bisect.Inconclusive, Reason: "no credentials" + s.extra}
		c.Locked, c.Newest = nil, nil
	}
	r.Module, r.Check = standing+s.extra, c
	return r
}

// sample is a command's results, what every format for people must say of them, and a sign for each JUnit case.
type sample struct {
	results []*bisect.Result
	junit   string
	says    []string
}

func (s samples) all() map[string]sample {
	one := func(r *bisect.Result, junit string, says ...string) sample {
		return sample{[]*bisect.Result{r}, junit, says}
	}
	var modules []*bisect.Result
	for _, standing := range []string{"new", "known", "fixed", "clean", "broken", "unknown", "error"} {
		modules = append(modules, s.checked(standing))
	}
	return map[string]sample{
		"found": one(s.found("bisect"), "F", "example/acme 1.2.0 broke it.", "last good", "At most 72 bytes", "main.tf", "Pin it", "compare/v1.1.0...v1.2.0", "outputs are not compared"),
		"ambiguous": one(s.found("bisect", func(r *bisect.Result) {
			r.Outcome, r.Boundaries[0].After, r.Boundaries[0].Untested, r.Flaky = bisect.Ambiguous, "1.4.0", versions{"1.3.0"}, &bisect.Flaky{Confidence: 0.99, Rate: 0.3}
		}), "F", "from 1.3.0 to 1.4.0 broke it", "about 30% of the time"),
		"two culprits": one(s.found("bisect", func(r *bisect.Result) {
			later := []bisect.Boundary{{Kind: bisect.Regression, Before: "1.3.0", After: "1.4.0"}}
			r.Culprits = append(r.Culprits, bisect.Blame{Subject: r.Subject, Boundaries: later, Failure: *s.replacement()})
		}), "F", "example/acme 1.2.0 broke it: error on", "example/acme from 1.3.0 to 1.4.0", "is read late"),
		"what moved": one(s.found("bisect", func(r *bisect.Result) {
			const before, after = "0123456789abcdef0123456789abcdef01234567", "fedcba9876543210fedcba9876543210fedcba98"
			r.Since, r.HeldModules = before, map[string]release.Version{"module.vpc": release.Version("main" + s.extra)}
			r.Moved = []bisect.Move{{Subject: "git", From: before, To: after}, {Subject: "module.vpc", From: "v1.0.0", To: release.Version("main" + s.extra), Cleared: true}}
			r.Culprits = append(r.Culprits, bisect.Blame{
				Subject: "git", Boundaries: []bisect.Boundary{{Kind: bisect.Regression, Before: before, After: after}}, Failure: *s.replacement(),
				Releases:     []bisect.Release{{Version: before, Verdict: bisect.Good}, {Version: after, Verdict: bisect.Bad}},
				Brings:       []bisect.Effect{{Summary: "2 resources are replaced" + s.extra, Addresses: []string{"a.b" + s.extra, "a.c"}}},
				Deprecations: []bisect.Effect{{Summary: "warning: Deprecated" + s.extra}},
			})
		}), "F", "Your commit fedcba9876 broke it: 2 resources are replaced", "What moved since commit 0123456789", "cleared", "Deprecated in 0123456789 already"),
		"always bad":     one(s.found("bisect", s.ends(bisect.AlwaysBad, "all fail")), "F", "since at least 1.0.0", "All fail"),
		"not reproduced": one(s.found("bisect", s.ends(bisect.NotReproduced, "it works")), ".", "Not reproduced", "tfbisect sweep"),
		"inconclusive":   one(s.found("bisect", s.ends(bisect.Inconclusive, "repeats disagree")), "E", "No answer: repeats disagree"),
		"sweep":          one(s.found("sweep"), "F", "untestable: cannot load", "not tried", "is replaced"),
		"run":            one(s.found("run", s.ends(bisect.AlwaysBad, "")), "F", "1.2.0 is bad.", "Initializing plugins"),
		"versions":       one(s.found("versions", s.ends("", ""), func(r *bisect.Result) { r.Trials = nil }), ".", "1.0.0", "1.4.0", "a prerelease"),
		"explain": one(s.found("explain", func(r *bisect.Result) {
			*r = bisect.Result{Command: "explain", Outcome: bisect.AlwaysBad, Failure: s.replacement(), Changes: []bisect.Failure{*s.replacement()}}
		}), "F", "The plan changes 1 resource.", "forces replacement", "is read late", "zone.tf", "The zone is unknown"),
		"path": one(s.found("upgrade-path", func(r *bisect.Result) {
			r.Boundaries, r.UpgradePath = nil, versions{"1.0.0", "1.1.0", "1.4.0"}
			r.Hops = []bisect.Hop{{From: "1.0.0", To: "1.1.0"}, {From: "1.1.0", To: "1.4.0", Updates: []finding.Finding{s.replacement().Evidence}}}
		}), ".", "1.0.0 → 1.1.0 → 1.4.0", "no changes", "1 update in place", "What blocks the direct upgrade"),
		"no path": one(s.found("upgrade-path", s.ends(bisect.AlwaysBad, "no chain is safe")), "F", "no chain is safe"),
		"reduce": one(s.found("reduce", func(r *bisect.Result) {
			r.Reduction = &bisect.Reduction{Dir: "small" + s.extra, Resources: []string{"acme_thing.x" + s.extra}, ResourcesBefore: 40, Trials: 12}
		}), "F", "holds 1 of 40 resources", "may not be the smallest"),
		"estate": {s.estate(8), "FSFF....", []string{"example/acme 1.2.0 broke", "Known since 2026-01-02", "is replaced", "Pin it"}},
		"check": {modules, "FS..FEE", []string{
			"new regression", "Known since 2026-01-02", "works with 1.4.0", "fails at its locked versions", "No credentials",
			"The newest versions that work: example/acme 1.1.0", "only together with example/other 2.1.0",
		}},
	}
}

// estate is a check of n modules, of which one release breaks the first half. The first was searched in full, the
// second knows of it, and the third fails in another way and pins in a file of its own.
func (s samples) estate(n int) (all []*bisect.Result) {
	for i := range n {
		r := s.checked("clean")
		if i < n/2 {
			r = s.checked("new")
		}
		r.Module = fmt.Sprint("stacks", s.extra, "/team", i)
		r.Check.KeptOut = map[string]release.Version{string(other): release.Version(fmt.Sprintf("3.%d.0", i%2))}
		r.Check.TryKeptOut = []string{"tfbisect", "check", r.Module, "--ignore-constraints"}
		all = append(all, r)
		if i >= n/2 {
			continue
		}
		x, at := &r.Check.Regressions[0], finding.Source{File: "../common/versions.tf" + s.extra, Line: 3}
		x.Module, x.Together = r.Module, nil
		x.Failure.Evidence.Address += fmt.Sprint(i)
		if i > 0 {
			x.Trials = x.Trials[:2]
		}
		switch i {
		case 1:
			x.KnownSince = "2026-01-02"
		case 2:
			x.Failure, at = s.replacement(), finding.Source{File: "main.tf" + s.extra, Line: 7}
		}
		x.Advice = []bisect.Advice{
			{Text: fmt.Sprintf("Pin it. Change %s to:", at), HCL: "version = 1.1.0" + s.extra, At: &at},
			{Text: fmt.Sprint("Skip ", i, " releases:"), Renovate: "{}" + s.extra},
		}
	}
	return all
}

func (s samples) leftovers() *bisect.Result {
	r := s.checked("clean")
	r.Leftovers = []sandbox.Leftover{{Module: r.Module, TrialID: "a1", Addresses: []string{"acme_thing.stuck" + s.extra}, Reason: "in use" + s.extra}}
	return r
}

func written(t *testing.T, format report.Format, results ...*bisect.Result) string {
	t.Helper()
	var out strings.Builder
	if err := report.Write(&out, format, report.Options{}, results...); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func contains(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is missing from:\n%s", phrase, text)
		}
	}
}
