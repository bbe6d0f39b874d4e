package e2e_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/release"
)

const apart = "resource \"acme_thing\" \"y\" {\n  name = \"y\"\n}\n"

// refuses fails one operation of each named thing from a release on.
func (w *world) refuses(op testcloud.Op, message string, since map[string]release.Version) {
	w.cloud.OnCall(func(c call) fault {
		if first, named := since[c.Name]; named && from(c, op, first) {
			return fault{Error: message}
		}
		return fault{}
	})
}

func blamed(r *bisect.Result) string {
	var all []string
	for _, c := range r.Culprits {
		all = append(all, fmt.Sprint(c.Failure.Evidence.Address, " ", c.Boundaries[0].After))
	}
	slices.Sort(all)
	return strings.Join(all, ", ")
}

func TestRealResourcesAreCreatedForEveryFailureOnlyWithAll(t *testing.T) {
	w := newWorld(t, 5, files{"main.tf": requires + thing + apart})
	w.refuses(testcloud.OpCreate, "Cannot be made", map[string]release.Version{"x": "1.1.0", "y": "1.3.0"})
	gravest := w.json(0, "bisect", "--good", "1.0.0")
	if len(gravest.Culprits) != 1 || !strings.Contains(fmt.Sprint(gravest.Advice), "pass --all") || !strings.Contains(gravest.Advice[0].Text, "has a failure of its own") {
		t.Errorf("blamed %s, with advice %v", blamed(gravest), gravest.Advice)
	}
	all := w.json(0, "bisect", "--good", "1.0.0", "--all")
	if blamed(all) != "acme_thing.x 1.1.0, acme_thing.y 1.3.0" || !strings.Contains(all.Advice[0].HCL, `"1.0.0"`) {
		t.Errorf("blamed %s, with advice %v", blamed(all), all.Advice)
	}
	contains(t, strings.Join(all.Repeat, " "), "--all", "--good 1.0.0 --bad 1.3.0")
	w.holds()
}

func TestCheckSeesANewRegressionBehindAKnownOne(t *testing.T) {
	w := newWorld(t, 5, files{"main.tf": requires + thing + apart, lockFile: lock("example/acme", "1.0.0")})
	night := []string{"--plan-only", "--history", filepath.Join(t.TempDir(), "history.json")}
	w.refuses(testcloud.OpPlan, "Cannot be planned", map[string]release.Version{"x": "1.1.0"})
	w.check(2, night...)
	w.check(0, night...)

	w.refuses(testcloud.OpPlan, "Cannot be planned", map[string]release.Version{"x": "1.1.0", "y": "1.3.0"})
	r := w.check(2, night...)[0]
	for _, x := range r.Check.Regressions {
		if known := x.KnownSince != ""; known != (blamed(x.Result) == "acme_thing.x 1.1.0") || !strings.Contains(x.Advice[0].HCL, `"1.0.0"`) {
			t.Errorf("%s is known: %t, with advice %v", blamed(x.Result), known, x.Advice)
		}
	}
	if blamed(r) != "acme_thing.x 1.1.0, acme_thing.y 1.3.0" {
		t.Errorf("blamed %s", blamed(r))
	}
	w.check(0, night...)

	w.refuses(testcloud.OpPlan, "The account has no such region", map[string]release.Version{"x": "1.1.0"})
	w.check(2, night...)
}

func TestAFilesVersionsStayWithItsProviderWhenAnotherIsSearched(t *testing.T) {
	w := newWorld(t, 0, nil)
	several(w, "one", "two")
	w.write(files{"tfbisect.hcl": `provider = "example/one"
variables = { id = trial.id }
overlay {
  versions = ">= 1.2.0"
  remove   = ["main.tf"]
}
step "apply" { version = "1.1.0" }
step "plan" {}
`})
	w.cloud.OnCall(func(c call) fault {
		if c.Op == testcloud.OpCreate && c.Provider == "one" && c.Version != "1.1.0" {
			t.Errorf("one %s applied", c.Version)
		}
		return map[bool]fault{true: {Drift: "drifted"}}[c.Provider == "two" && from(c, testcloud.OpRead, "1.1.0")]
	})
	r := w.finds("1.0.0", "1.1.0", "bisect", "--provider", "example/two")
	if r.Steps[0] != "apply with example/one 1.1.0" || r.Newest != nil && r.Newest.Verdict != bisect.Bad || r.Failure.Evidence.Address != "two_thing.x" {
		t.Errorf("steps %q, newest %v, failure %+v", r.Steps, r.Newest, r.Failure)
	}
}
