package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/release"
)

const lockFile = ".terraform.lock.hcl"

type checked struct{ Results []*bisect.Result }

func (w *world) check(code int, args ...string) []*bisect.Result {
	w.Helper()
	return decode[checked](w.run(slices.Concat([]string{"check", "--format", "json"}, args)...).exits(code)).Results
}

// several is a module with a thing of each provider, each made after the one before.
func several(w *world, names ...string) {
	main, locks := "terraform {\n  required_providers {\n", ""
	for _, name := range names {
		main, locks = main+fmt.Sprintf("    %s = { source = \"example/%[1]s\" }\n", name), locks+lock("example/"+name, "1.0.0")
		w.cloud.Offer(w, w.sources, name, testcloud.Versions(4)...)
	}
	main += "  }\n}\nvariable \"id\" {}\n"
	for i, name := range names {
		main += fmt.Sprintf("resource \"%s_thing\" \"x\" {\n  name = \"${var.id} %[1]s\"\n", name)
		if i > 0 {
			main += fmt.Sprintf("  depends_on = [%s_thing.x]\n", names[i-1])
		}
		main += "}\n"
	}
	w.write(files{"main.tf": main, lockFile: locks, "tfbisect.hcl": "variables = { id = trial.id }\nstep \"apply\" {}\n"})
}

func versions(set map[release.Provider]release.Version) string {
	return strings.ReplaceAll(release.Set{Providers: set}.String(), "registry.terraform.io/example/", "")
}

func TestCheckBlamesTwoProvidersThatFailOnlyTogether(t *testing.T) {
	w := newWorld(t, 0, nil)
	several(w, "one", "bystander", "two")
	var first sync.Map
	w.cloud.OnCall(func(c call) fault {
		trial, _, _ := strings.Cut(c.Name, " ")
		if c.Op == testcloud.OpCreate && c.Provider == "one" {
			first.Store(trial, c.Version)
		}
		if v, _ := first.Load(trial); c.Provider == "two" && from(c, testcloud.OpCreate, "1.2.0") && v.(release.Version).Compare("1.1.0") >= 0 {
			return fault{Error: "Cannot use what the other made"}
		}
		return fault{}
	})
	r := w.check(2)[0]
	if got := fmt.Sprint(r.Subject, r.Boundaries[0].After, r.Check.Regressions[0].Together); got != "registry.terraform.io/example/two1.2.0[registry.terraform.io/example/one]" {
		t.Errorf("blamed %s", got)
	}
	if got := versions(r.Check.Working); got != "core= bystander=1.3.0 one=1.3.0 two=1.1.0" ||
		!slices.ContainsFunc(r.ExtraTrials, func(t bisect.Trial) bool { return versions(t.Releases) == got && t.Verdict == bisect.Good }) {
		t.Errorf("working: %s, tried: %v", got, r.ExtraTrials)
	}
	w.holds()
}

func TestCheckFindsEachOfTwoRegressions(t *testing.T) {
	w := newWorld(t, 0, nil)
	several(w, "one", "two")
	w.cloud.OnCall(func(c call) fault {
		return fault{Error: map[bool]string{true: "Refused by " + c.Provider}[from(c, testcloud.OpPlan, map[string]release.Version{"one": "1.3.0", "two": "1.1.0"}[c.Provider])]}
	})
	if c := w.check(2, "--plan-only")[0].Check; len(c.Regressions) != 2 || versions(c.Working) != "core= one=1.2.0 two=1.0.0" {
		t.Errorf("%d regressions, working: %s", len(c.Regressions), versions(c.Working))
	}
}

func TestCheckTellsARegressionFromTroubleThatReadsTheSame(t *testing.T) {
	for name, lasts := range map[string]func(c call, n int32) bool{
		"regressed": func(c call, _ int32) bool { return c.Version.Compare("1.2.0") >= 0 },
		"unknown":   func(_ call, n int32) bool { return n > 1 },
		"clean":     func(_ call, n int32) bool { return n > 1 && n < 5 },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 4, files{"main.tf": requires + thing, lockFile: lock("example/acme", "1.0.0")})
			var creations atomic.Int32
			w.cloud.OnCall(func(c call) fault {
				return map[bool]fault{true: {Error: "The thing already exists"}}[c.Op == testcloud.OpCreate && lasts(c, creations.Add(1))]
			})
			c := w.check(map[string]int{"regressed": 2, "unknown": 3}[name])[0].Check
			if string(c.Status) != name || name == "regressed" && c.Regressions[0].Boundaries[0].After != "1.2.0" {
				t.Errorf("%+v", c)
			}
		})
	}
}

func TestCheckMovesProvidersApartThatAreLockedApart(t *testing.T) {
	w := newWorld(t, 0, nil)
	several(w, "one", "two")
	w.write(files{lockFile: lock("example/one", "1.2.0") + lock("example/two", "1.0.0")})
	w.cloud.OnCall(func(c call) fault {
		return fault{Error: map[bool]string{true: "Refused"}[c.Provider == "two" && from(c, testcloud.OpPlan, "1.1.0")]}
	})
	if c := w.check(2, "--plan-only", "--provider", "one", "--lockstep", "two")[0].Check; versions(c.Working) != "core= one=1.3.0 two=1.0.0" {
		t.Errorf("working: %s", versions(c.Working))
	}
}

func TestCheckGoesOnPastOneModulesTrouble(t *testing.T) {
	valued := func(value string) string { return requires + strings.Replace(thing, `"v"`, value, 1) }
	w := newWorld(t, 3, files{
		"clean/main.tf": valued(`"v"`) + "module \"m\" {\n  source = \"../modules/m\"\n}\n", "clean/" + lockFile: lock("example/acme", "1.0.0"),
		"modules/m/main.tf": "", "clean/.terraform/modules/x/main.tf": "",
		"broken/main.tf": valued(`"always"`), "broken/" + lockFile: lock("example/acme", "1.0.0"),
		"constrained/main.tf": strings.Replace(valued(`"new"`), `acme" }`, `acme", version = "< 1.2" }`, 1), "constrained/" + lockFile: lock("example/acme", "1.0.0"),
		"drifted/main.tf": valued(`"v"`), "drifted/terraform.tfstate": state("x", "drift"), "drifted/" + lockFile: lock("example/acme", "1.0.0"),
		"unreadable/main.tf": "resource {{",
	})
	w.cloud.Put("x", "drift")
	w.cloud.OnCall(func(c call) fault {
		return fault{Error: map[bool]string{true: "Refused"}[c.Value == "always" || c.Value == "new" && c.Version == "1.2.0"]}
	})
	w.write(files{"clean/tfbisect.hcl": "step \"plan\" {}", "broken/tfbisect.hcl": "step \"plan\" {}", "constrained/tfbisect.hcl": "step \"plan\" {}"})
	statuses := func(results []*bisect.Result) (all []string) {
		for _, r := range results {
			all = append(all, filepath.Base(r.Module)+" "+string(r.Check.Status))
		}
		return all
	}
	want := []string{"broken broken", "clean clean", "constrained clean", "drifted clean", "unreadable error"}
	if got := statuses(w.check(3, "--recursive")); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	want[2] = "constrained regressed"
	if got := statuses(w.check(2, "--recursive", "--ignore-constraints")); !slices.Equal(got, want) {
		t.Errorf("without constraints, got %q", got)
	}
	w.run("check").exits(1).says("--recursive")
	w.holds("x")
}

func TestHistoryTellsNewFromKnownAndFixed(t *testing.T) {
	w := newWorld(t, 2, files{"main.tf": requires + thing})
	history := filepath.Join(t.TempDir(), "nightly", "history.json")
	night := func(code int, released ...release.Version) ran {
		w.cloud.Offer(t, w.sources, "acme", released...)
		return w.run("check", "--plan-only", "--history", history).exits(code)
	}
	w.cloud.OnCall(func(c call) fault {
		return fault{Error: map[bool]string{true: "Refused"}[c.Op == testcloud.OpPlan && (c.Version == "1.3.0" || c.Version == "1.4.0")]}
	})
	night(0).says("clean")
	// With no lock file, the last good night is the baseline.
	night(2, "1.2.0", "1.3.0").says("new regression", "1.3.0 broke it")
	night(0, "1.4.0").says("known regression", "Known since")
	night(0, "1.5.0").says("Fixed:", "works with 1.5.0")
	night(0).hides("Fixed:")

	w.must(os.WriteFile(history, []byte("my notes"), 0o600))
	night(1).says("is left as it is")
	if kept, _ := os.ReadFile(history); string(kept) != "my notes" {
		t.Errorf("the file now holds %q", kept)
	}
}

// steppingStones has releases that upgrade state only from the schema just before their own.
func steppingStones(w *world, also func(call) fault) {
	schema := map[release.Version]int{"1.0.0": 0, "1.1.0": 1, "1.2.0": 1, "1.3.0": 2, "1.4.0": 2}
	w.cloud.OnCall(func(c call) fault {
		switch {
		case c.Op == testcloud.OpSchema:
			return fault{SchemaVersion: schema[c.Version]}
		case c.Op == testcloud.OpUpgrade && schema[c.Version] > c.StateVersion+1:
			return fault{Error: "Unable to Upgrade Resource State"}
		}
		return also(c)
	})
}

func TestUpgradePathJudgesEveryHop(t *testing.T) {
	w := newWorld(t, 5, files{"main.tf": requires + thing})
	args := []string{"upgrade-path", "--from", "1.0.0", "--to", "1.4.0"}
	steppingStones(w, func(c call) fault {
		return fault{Replace: c.Version == "1.2.0", Drift: map[bool]string{true: "V"}[c.Version == "1.4.0"]}
	})
	r := w.json(0, args...)
	if !slices.Equal(r.UpgradePath, []release.Version{"1.0.0", "1.1.0", "1.4.0"}) || len(r.Hops[0].Updates) != 0 || len(r.Hops[1].Updates) != 1 {
		t.Errorf("%v %+v", r.UpgradePath, r.Hops)
	}
	if !slices.ContainsFunc(w.cloud.Calls(), func(c call) bool { return from(c, testcloud.OpUpdate, "1.4.0") }) {
		t.Error("the last hop was not applied")
	}
	w.holds()

	// The one stone that is left now plans well, and fails to apply.
	steppingStones(w, func(c call) fault {
		if c.Version == "1.1.0" {
			return map[testcloud.Op]fault{testcloud.OpRead: {Drift: "V"}, testcloud.OpUpdate: {Error: "Refused"}}[c.Op]
		}
		return fault{Replace: c.Version == "1.2.0"}
	})
	w.run(args...).exits(3).says("no chain of upgrades", "Unable to Upgrade Resource State").hides("farthest")
	w.breaks(testcloud.OpPlan, "1.2.0", fault{Error: "Refused"})
	w.run("upgrade-path", "--from", "1.0.0", "--to", "1.2.0").exits(3).says("farthest release that one does lead to is 1.1.0")
	w.holds()
}

func TestUpgradePathOnlyPlansWithExistingState(t *testing.T) {
	w := newWorld(t, 5, files{"main.tf": requires + thing, "terraform.tfstate": state("x", "v")})
	w.cloud.Put("x", "v")
	steppingStones(w, func(call) fault { return fault{} })
	if r := w.json(0, "upgrade-path", "--from", "1.0.0", "--to", "1.4.0"); r.NextHop != "1.2.0" || r.UpgradePath != nil {
		t.Errorf("next hop %s, path %v", r.NextHop, r.UpgradePath)
	}
	w.breaks(testcloud.OpRead, "1.4.0", fault{Error: "Rate exceeded"})
	w.run("upgrade-path", "--from", "1.0.0", "--to", "1.4.0").exits(0).says("1.3.0", "there may be a better way", "to 1.4.0 cannot be tested")
	w.onlyRead()
}
