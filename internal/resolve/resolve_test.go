package resolve_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/testing/stubs"
	"github.com/tfbisect/tfbisect/internal/testing/testhistory"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

type (
	files   = map[string]string
	commit  = testhistory.Commit
	request = job.Request
	sc      = scenario.Scenario
	steps   = []scenario.Step
)

// uses is a module with one resource of each provider, which it takes at a constraint.
func uses(constraint string, providers ...string) string {
	var required, resources string
	for _, p := range providers {
		_, name, _ := strings.Cut(p, "/")
		required += fmt.Sprintf("    %s = { source = %q, version = %q }\n", name, p, constraint)
		resources += fmt.Sprintf("resource \"%s_thing\" \"x\" {\n  provider = %[1]s\n  name = \"x\"\n}\n", name)
	}
	return "terraform {\n  required_providers {\n" + required + "  }\n}\n" + resources
}

var (
	acme = uses(">= 1.0", "example/acme")
	both = uses("< 1.6", "example/acme", "example/other")
)

const state = `{"version":4,"terraform_version":"1.5.7","serial":1,"lineage":"l","resources":[{"mode":"managed","type":"acme_thing","name":"x",
"provider":"provider[\"registry.terraform.io/example/acme\"]","instances":[{"attributes":{"id":"x"}}]}]}`

func only(main string, more ...files) []commit {
	all := files{"main.tf": main, ".terraform-version": "1.8.5"}
	for _, f := range more {
		maps.Copy(all, f)
	}
	return []commit{{Write: all}}
}

func locked(v release.Version, main string, more ...files) []commit {
	commits := only(main, more...)
	commits[0].Lock, commits[0].Tag = map[string]release.Version{"example/acme": v}, "start"
	return commits
}

func bump(v release.Version) commit {
	return commit{Lock: map[string]release.Version{"example/acme": v}}
}

// describe has a line for each thing that was settled.
func describe(j *job.Job) string {
	var kinds []string
	for _, step := range j.Scenario.Steps {
		kinds = append(kinds, strings.TrimSuffix(fmt.Sprintf("%s@%s", step.Kind, step.Version), "@"))
	}
	r := j.Range
	lines := []string{
		"steps " + strings.Join(kinds, " "), "state " + j.StateFrom, "present " + j.Present.Where, fmt.Sprint("pull ", j.Pull),
		fmt.Sprint("axis ", j.Axis.Subject(j.Scenario.Core), j.Axis.Lockstep()), "base " + j.Base.String(), "core from " + j.CoreFrom,
		fmt.Sprint("candidates ", r.Candidates), fmt.Sprint("ends ", r.Good, " ", r.Bad, " ", r.BadDefaults, " ", r.Find), fmt.Sprint("hints ", r.GoodHints),
		fmt.Sprint("thens ", len(j.Thens())), fmt.Sprint("withheld ", len(j.Withheld)), fmt.Sprint("may collide ", j.MayCollide),
	}
	for _, m := range j.Moves {
		lines = append(lines, fmt.Sprint("upgrade ", m.Axis.Label(j.Scenario.Core, m.From()), " ", m.To()))
	}
	for _, then := range j.Thens() {
		for _, m := range j.MovedSince(then) {
			lines = append(lines, fmt.Sprint("moved ", m.Axis.Label(j.Scenario.Core, m.From()), " ", m.To()))
		}
	}
	return strings.ReplaceAll(strings.Join(append(append(lines, j.Notes...), j.Inventory.Hazards...), "\n")+"\n", "registry.terraform.io/", "")
}

func resolved(t *testing.T, commits []commit, r request) (*job.Job, error) {
	r.Command, r.Dir = cmp.Or(r.Command, job.Bisect), stubs.Module(t, commits...)
	return stubs.Resolve(t, r)
}

func TestWhatIsSettled(t *testing.T) {
	backend := files{"backend.tf": "terraform {\n  backend \"http\" {}\n}\n"}
	for name, c := range map[string]struct {
		commits []commit
		request request
		want    []string
	}{
		"a module that is not live":   {only(acme), request{}, []string{"steps apply plan\n", "axis example/acme[]", "ends   [1.7.0]", "may collide true", "core from .terraform-version"}},
		"local state":                 {only(acme, files{"terraform.tfstate": state}), request{}, []string{"steps plan\n", "state terraform.tfstate\n", "pull false"}},
		"state that only a pin needs": {only(acme, files{"terraform.tfstate": state}), request{PlanOnly: true}, []string{"state \n", "present terraform.tfstate\n"}},
		"a backend":                   {only(acme, backend), request{}, []string{"steps plan\n", "state the http backend", "pull true"}},
		"a backend, applied":          {only(acme, backend), request{AllowLiveApply: true}, []string{"steps apply plan\n", "pull false", "present the http backend"}},
		"a live check with no state":  {only(acme, files{"prod.s3.tfbackend": "bucket = \"b\"\n"}), request{Command: job.Check}, []string{"steps plan\n", "trials only plan, from empty state"}},
		"a fixed name, unasked":       {only(acme), request{OnlyOwn: true}, []string{"steps plan\n", "withheld 1"}},
		"an upgrade":                  {only(acme), request{UpgradeFrom: "1.5"}, []string{"steps apply@1.5.0 plan\n", "candidates [1.5.0 1.6.0 1.7.0]", "hints [1.5.0]"}},
		"the lock and the constraint": {locked("1.2.0", uses("< 1.5", "example/acme")), request{}, []string{"ends   [1.2.0 1.4.0]", "hints [1.2.0]"}},
		"good is the newest":          {locked("1.2.0", acme), request{Scenario: sc{Good: "1.7.0"}}, []string{"ends 1.7.0  [1.2.0] fix"}},
		"some versions":               {only(acme), request{Versions: "> 1.5"}, []string{"candidates [1.6.0 1.7.0]"}},
		"a local build":               {only(acme), request{Build: os.Args[0], Versions: "> 1.6"}, []string{"candidates [1.7.0 1.7.1-local]"}},
		"an upgrade path":             {only(acme), request{Command: job.UpgradePath, From: "1.2", To: "1.4"}, []string{"candidates [1.2.0 1.3.0 1.4.0]", "may collide false"}},
		"one trial":                   {locked("1.2.0", acme), request{Command: job.Run}, []string{"candidates [1.2.0]"}},
		"one trial of no provider":    {only(`output "x" { value = 1 }`), request{Command: job.Run}, []string{"candidates [1.8.5]"}},
		"only a listing":              {only(acme, backend), request{Command: job.Versions}, []string{"steps validate\n", "pull false"}},
		"the core":                    {only(acme), request{Scenario: sc{SearchCore: true}}, []string{"axis terraform[]", "candidates [1.5.7 1.8.5 1.9.8]"}},
		"a wish for a core":           {only(acme, files{".terraform-version": "latest:^1.5"}), request{}, []string{"base core=1.5.7"}},
		"a wish for no known core":    {only(acme, files{".terraform-version": "latest:^0.3"}), request{}, []string{"so it was passed over"}},
		"another is held":             {only(both), request{Scenario: sc{Provider: "acme"}}, []string{"axis example/acme[]", "example/other=1.5.0"}},
		"another is pinned":           {only(both), request{Scenario: sc{Pins: map[release.Provider]release.Version{"other": "1.1.0"}}}, []string{"axis example/acme[]", "example/other=1.1.0"}},
		"lockstep":                    {only(both), request{Scenario: sc{Provider: "acme", Lockstep: []release.Provider{"other"}}}, []string{"axis example/acme[example/other]"}},
		"google's twin":               {only(uses(">= 1.0", "hashicorp/google", "hashicorp/google-beta")), request{}, []string{"axis hashicorp/google[hashicorp/google-beta]"}},
		"a step of another subject":   {only(both), request{Scenario: sc{Provider: "acme", Steps: steps{{Kind: scenario.Apply, Version: "1.1", Subject: scenario.Subject{Providers: []release.Provider{"other"}}}, {Kind: scenario.Plan}}}}, []string{"steps apply@1.1.0 plan\n", "candidates [1.0.0 "}},
		"a misspelt target":           {only(acme), request{Target: []string{"acme_thing.y"}}, []string{"names no resource of the module. Did you mean"}},
		"tests":                       {only(acme, files{"a.tftest.hcl": "run \"a\" {\n  command = plan\n}\n"}), request{Scenario: sc{Failure: scenario.Failure{Kind: scenario.FailedTest}}}, []string{"steps test\n", "may collide false"}},
		"a check":                     {locked("1.2.0", both), request{Command: job.Check}, []string{"upgrade acme 1.2.0 1.5.0\n", "example/other=1.5.0"}},
		"a check beyond constraints":  {locked("1.2.0", both), request{Command: job.Check, IgnoreConstraints: true}, []string{"upgrade acme 1.2.0 1.7.0\n", "upgrade other 1.5.0 1.7.0\n"}},
		"a bump":                      {append(locked("1.2.0", both), bump("1.4.0")), request{}, []string{"thens 1", "moved acme 1.2.0 1.4.0\n", "upgrade acme 1.4.0 1.5.0\n"}},
		"a bump of the core":          {append(locked("1.2.0", acme), commit{Write: files{".terraform-version": "1.9.8"}}), request{}, []string{"moved terraform 1.8.5 1.9.8\n"}},
		"a release that is gone":      {append(locked("0.9.0", acme), bump("1.4.0")), request{}, []string{"moved acme 1.0.0 1.4.0\n", "so 1.0.0 stands for it"}},
		"an outgrown lock":            {append(locked("1.2.0", acme), commit{Write: files{"main.tf": uses("> 1.5", "example/acme")}}), request{Command: job.Check, Since: "start"}, []string{"moved acme 1.2.0 1.7.0\n", "so init fails"}},
		"nothing has moved":           {locked("1.2.0", both), request{Since: "start"}, []string{"thens 0", "nothing has moved since start"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j, err := resolved(t, c.commits, c.request)
			if err != nil {
				t.Fatal(err)
			}
			for _, want := range c.want {
				if got := describe(j); !strings.Contains(got, want) {
					t.Errorf("%q is missing from:\n%s", want, got)
				}
			}
		})
	}
}

func TestWhatIsRefused(t *testing.T) {
	live, failure := only(acme, files{"terraform.tfstate": state}), func(kind scenario.FailureKind) sc { return sc{Failure: scenario.Failure{Kind: kind}} }
	for want, c := range map[string]struct {
		commits []commit
		request request
	}{
		"has no .tf files: run":              {[]commit{{}}, request{}},
		"--recursive to look below":          {[]commit{{}}, request{Command: job.Check}},
		"has only .tofu files":               {[]commit{{Write: files{"main.tofu": acme}}}, request{}},
		`--find "up" is not known`:           {only(acme), request{Find: "up"}},
		"is not the name of a workspace":     {only(acme), request{Workspace: "a/b"}},
		"is not newer than --from":           {only(acme), request{Command: job.UpgradePath, From: "1.4", To: "1.2"}},
		"keep one":                           {only(acme), request{PlanOnly: true, UpgradeFrom: "1.0"}},
		"and the scenario applies it":        {live, request{UpgradeFrom: "1.0"}},
		"it has no state in its usual place": {only(acme, files{"prod.s3.tfbackend": "bucket = \"b\"\n"}), request{}},
		"use --fail-on diff":                 {live, request{Scenario: failure(scenario.Permadiff)}},
		"has no test to run":                 {only(acme), request{Scenario: failure(scenario.FailedTest)}},
		"--auto-approve alone does not":      {only(acme), request{OnlyOwn: true, Scenario: failure(scenario.Permadiff)}},
		"which 1.8.5 is not":                 {only(acme, files{"v.tf": "terraform {\n  required_version = \"< 1.6\"\n}\n"}), request{}},
		"the module does not use":            {only(acme), request{Scenario: sc{Provider: "example/acne"}}},
		"cannot pin":                         {only(acme), request{Scenario: sc{Pins: map[release.Provider]release.Version{"other": "1.1.0"}}}},
		"uses several providers":             {only(both), request{Command: job.Sweep}},
		"uses no provider":                   {only(`output "x" { value = 1 }`), request{Command: job.Sweep}},
		"is no call of a module":             {only(acme), request{Scenario: sc{Module: "vpc"}}},
		"The nearest are":                    {only(acme), request{Scenario: sc{Bad: "1.3.5"}}},
		"with which the scenario sets up":    {only(acme), request{UpgradeFrom: "1.5", Scenario: sc{Good: "1.2"}}},
		"loosen --versions":                  {only(acme), request{Versions: "> 2"}},
		"is the newest candidate":            {only(acme), request{Scenario: sc{Good: "1.7"}}},
		"is not a file":                      {only(acme), request{Build: "missing"}},
		"goes with nothing that names":       {only(acme), request{Since: "HEAD", Find: job.Fix}},
		`--since "never" is neither`:         {only(acme), request{Since: "never"}},
		"needs the provider's repository":    {only(acme), request{ToCommit: true}},
		"say whose it is with --provider":    {only(both), request{Source: "https://git.example/third.git"}},
		"are for a provider":                 {only(acme), request{Source: "https://git.example/acme.git", Scenario: sc{SearchCore: true}}},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			if _, err := resolved(t, c.commits, c.request); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestWhatCannotBeListedDoesNotHideWhatElseIsKeptOut(t *testing.T) {
	call := fmt.Sprintf("module \"gone\" {\n  source = \"git::file://%s/gone.git?ref=v1.0.0\"\n}\n", filepath.ToSlash(t.TempDir()))
	j, err := resolved(t, locked("1.2.0", uses("1.2.0", "example/acme")+call), request{Command: job.Check})
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(j.KeptOut); got != "map[registry.terraform.io/example/acme:1.7.0]" {
		t.Error(got)
	}
}
