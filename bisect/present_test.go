package bisect

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/testing/fakerunner"
	"github.com/tfbisect/tfbisect/internal/testing/stubs"
	"github.com/tfbisect/tfbisect/internal/testing/testhistory"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

const twoProviders = `terraform {
  required_providers {
    acme  = { source = "example/acme" }
    other = { source = "example/other" }
  }
}
variable "db_password" { default = "" }
variable "size" { default = "" }
resource "acme_thing" "x" { name = "x" }
resource "other_thing" "x" { name = "x" }
`

func lockedAt(acme, other release.Version) testhistory.Commit {
	return testhistory.Commit{Lock: map[string]release.Version{"example/acme": acme, "example/other": other}}
}

// letters has, for acme and then other, a letter for each of the releases 1.0.0 to 1.7.0: B for an error, P for a
// change, u for a plugin that does not load, and a dot for nothing.
type letters [2]string

func (l letters) observe(r trial.Request) finding.Observation {
	obs := finding.Observation{Completed: len(r.Steps)}
	for i, name := range []string{"acme", "other"} {
		provider := release.Provider("registry.terraform.io/example/" + name)
		f := finding.Finding{Kind: finding.Error, Summary: "Refused hunter2", Address: name + "_thing.x", Provider: provider, Step: len(r.Steps) - 1}
		switch cmp.Or(l[i], "........")[r.Releases.Providers[provider][2]-'0'] {
		case '.':
			obs.Reached = append(obs.Reached, f.Address)
			continue
		case 'P':
			f.Kind, f.Summary, f.Action, f.Basis = finding.Change, "", finding.Update, finding.AfterApply
		case 'u':
			f.Class = finding.CannotLoad
		}
		obs.Findings = append(obs.Findings, f)
		if f.Kind == finding.Error {
			obs.Stopped, obs.Completed = true, f.Step
		}
	}
	return obs
}

// presented is the preview and the result of a module that was first locked at 1.1.0, in lines that a test can look for.
func presented(t *testing.T, spec Spec, asked job.Request, later []testhistory.Commit, l letters) string {
	first := lockedAt("1.1.0", "1.1.0")
	first.Tag, first.Write = "start", map[string]string{"main.tf": twoProviders, ".terraform-version": "1.8.5"}
	sources := stubs.Sources(t)
	spec.Dir = stubs.Module(t, append([]testhistory.Commit{first}, later...)...)
	spec.Mirror, spec.CoreDir, spec.CacheDir, spec.Env = sources.Mirror, sources.CoreDir, sources.CacheDir, append(sources.Env, "API_TOKEN=hunter2")
	request, err := spec.request(asked, spec.Dir)
	if err != nil {
		t.Fatal(err)
	}
	c := newCall(spec)
	defer c.close()
	s, err := c.openOne(t.Context(), spec.Dir, request)
	if err != nil {
		t.Fatal(err)
	}
	defer s.local.Close()
	answer, err := (&search.Session{Job: s.job, Runner: &fakerunner.Runner{Observe: l.observe}}).Run()
	if err != nil {
		t.Fatal(err)
	}
	p, r := s.preview(), s.present(answer)
	lines := []string{fmt.Sprintf("preview %q applies %t, unchanged %t", p.Subject, p.Applies, p.Unchanged), fmt.Sprint(r.Outcome, ": ", r.Reason), fmt.Sprint("repeat ", r.Repeat), fmt.Sprint("path ", r.UpgradePath)}
	for _, b := range r.Culprits {
		lines = append(lines, fmt.Sprint("culprit ", b.Subject, " ", b.Boundaries[0].After, " ", b.Failure.Summary))
	}
	for _, m := range r.Moved {
		lines = append(lines, fmt.Sprint("moved ", m.Subject, " cleared ", m.Cleared))
	}
	for _, a := range r.Advice {
		lines = append(lines, fmt.Sprint("advice ", a.Command))
	}
	for _, f := range r.Changes {
		lines = append(lines, "change "+f.Summary)
	}
	if r.Check != nil {
		lines = append(lines, fmt.Sprint("check ", r.Check.Status, " ", len(r.Check.Regressions), " ", r.Check.Working))
	}
	places := strings.NewReplacer(spec.Dir, "DIR", " --mirror "+spec.Mirror+" --core-dir "+spec.CoreDir, "", "registry.terraform.io/", "")
	return places.Replace(strings.Join(append(lines, r.Notes...), "\n"))
}

func TestOnlyANightThatTriedTheLockedReleasesSparesTheNext(t *testing.T) {
	sources := stubs.Sources(t)
	locked := lockedAt("1.1.0", "1.1.0")
	locked.Write = map[string]string{"main.tf": twoProviders, ".terraform-version": "1.8.5"}
	spec := Spec{Dir: stubs.Module(t, locked), Mirror: sources.Mirror, CoreDir: sources.CoreDir, CacheDir: sources.CacheDir, Env: sources.Env}
	c := newCall(spec)
	defer c.close()
	request, err := spec.request(job.Request{Command: job.Check}, spec.Dir)
	if err != nil {
		t.Fatal(err)
	}
	s, err := c.openOne(t.Context(), spec.Dir, request)
	if err != nil {
		t.Fatal(err)
	}
	defer s.local.Close()
	var past moduleHistory
	for i, night := range []struct {
		acme    string
		status  Status
		untried bool
	}{{"....BBBB", Regressed, false}, {".B..BBBB", Regressed, true}, {".B..BBBB", Broken, false}, {".B..BBBB", Broken, false}} {
		s.job.Guesses, s.job.LastNight = past.guesses(), past.Night
		answer, err := (&search.Session{Job: s.job, Runner: &fakerunner.Runner{Observe: letters{night.acme}.observe}}).Run()
		if err != nil {
			t.Fatal(err)
		}
		r := s.present(answer)
		past = past.after(r.Check, "today")
		if r.Check.Status != night.status || strings.Contains(fmt.Sprint(r.Notes), "locked versions were not tried") != night.untried {
			t.Errorf("night %d is %s, with the notes %q", i+1, r.Check.Status, r.Notes)
		}
	}
}

func TestResults(t *testing.T) {
	type commits = []testhistory.Commit
	bisect, check := job.Request{Command: job.Bisect}, job.Request{Command: job.Check}
	acme, bumped := Spec{Scenario: scenario.Scenario{Provider: "acme"}}, commits{lockedAt("1.6.0", "1.6.0")}
	const held = "--core-version 1.8.5 --pin example/other=1.1.0"
	for name, c := range map[string]struct {
		spec    Spec
		asked   job.Request
		later   commits
		letters letters
		want    []string
	}{
		"a named bisect": {acme, bisect, nil, letters{"....BBBB"}, []string{
			`preview "example/acme" applies true`, "culprit example/acme 1.4.0 error on acme_thing.x: Refused (sensitive)\n",
			"repeat [tfbisect bisect DIR --provider example/acme --good 1.3.0 --bad 1.4.0 " + held + "]",
		}},
		"its options are repeated": {
			Spec{PlanOnly: true, NoRefresh: true, Timeout: time.Minute, Parallel: 2, AutoApprove: true, Scenario: scenario.Scenario{
				Provider: "acme", Variables: map[string]scenario.Value{"size": scenario.Text("2"), "db_password": scenario.Text("x")},
			}}, bisect, nil, letters{"....BBBB"},
			[]string{held + " --var db_password=(sensitive) --var size=2 --refresh=false --plan-only --timeout 1m0s]"},
		},
		"a sweep is advised without --flaky": {Spec{Flaky: true, Scenario: acme.Scenario}, bisect, nil, letters{}, []string{"not_reproduced", "advice [tfbisect sweep DIR --provider example/acme " + held + "]"}},
		"two windows":                        {acme, job.Request{Command: job.Sweep}, nil, letters{"..B..BB."}, []string{"found", "repeat [tfbisect sweep DIR --provider example/acme " + held + "]"}},
		"always bad":                         {acme, bisect, nil, letters{"BBBBBBBB"}, []string{"always_bad"}},
		"an upgrade path":                    {acme, job.Request{Command: job.UpgradePath, From: "1.1.0", To: "1.5.0"}, nil, letters{}, []string{"path [1.1.0 1.5.0]"}},
		"one plan":                           {acme, job.Request{Command: job.Explain}, nil, letters{"PPPPPPPP"}, []string{"change acme_thing.x is updated"}},
		"what moved":                         {Spec{}, bisect, bumped, letters{"", "...BBBBB"}, []string{"culprit example/other 1.3.0", "moved example/acme cleared true", "moved example/other cleared false", "repeat [tfbisect bisect DIR]"}},
		"two culprits":                       {Spec{PlanOnly: true}, bisect, bumped, letters{".....PPP", "...BBBBB"}, []string{"culprit example/other 1.3.0", "culprit example/acme 1.5.0"}},
		"nothing is wrong":                   {Spec{}, bisect, bumped, letters{}, []string{"not_reproduced: the module works as it is, and with the newest"}},
		"a clean check":                      {Spec{}, check, nil, letters{}, []string{`preview "example/acme 1.1.0 → 1.7.0, example/other 1.1.0 → 1.7.0"`, "check clean 0 map[example/acme:1.7.0 example/other:1.7.0]"}},
		"two regressions":                    {Spec{}, check, nil, letters{".....BBB", "...BBBBB"}, []string{"check regressed 2 map[example/acme:1.4.0 example/other:1.2.0]"}},
		"a broken module":                    {Spec{}, check, nil, letters{"BBBBBBBB"}, []string{"check broken 0 map[]", "fails at its locked versions"}},
		"an untestable one":                  {Spec{}, check, nil, letters{"uuuuuuuu"}, []string{"check unknown 0", "the locked versions cannot be tested"}},
		"a plan is no all-clear":             {Spec{AutoApprove: true}, check, nil, letters{}, []string{"applies false", "check unknown 0 map[]", "advice [tfbisect check DIR --allow-live-apply]"}},
		"a bad pull request":                 {Spec{Since: "start"}, check, bumped, letters{"....BBBB"}, []string{"check regressed 1", "repeat [tfbisect bisect DIR --since start]"}},
		"a good one":                         {Spec{Since: "start"}, check, bumped, letters{}, []string{"check clean 0", "the change brings no failure"}},
		"one that was broken before":         {Spec{Since: "start"}, check, bumped, letters{"BBBBBBBB"}, []string{"check broken 0", "as it did before this change"}},
		"one that moves nothing":             {Spec{Since: "start"}, check, nil, letters{"BBBBBBBB"}, []string{"unchanged true", "check clean 0", "nothing was tried"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got := presented(t, c.spec, c.asked, c.later, c.letters)
			for _, want := range c.want {
				if !strings.Contains(got, want) {
					t.Errorf("%q is missing from:\n%s", want, got)
				}
			}
		})
	}
}
