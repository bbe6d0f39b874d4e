package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/internal/testing/testhistory"
	"github.com/tfbisect/tfbisect/release"
)

type commit = testhistory.Commit

// commits adds to the history of the repository that the module is at the top of.
func (w *world) commits(all ...commit) testhistory.Repository {
	w.Helper()
	repo := testhistory.Repository{Dir: w.dir}
	w.must(repo.Replay(all...))
	return repo
}

func acmeAt(v release.Version) map[string]release.Version {
	return map[string]release.Version{"example/acme": v}
}

// thingCalled is a module of one thing.
func thingCalled(name string) string {
	return requires + fmt.Sprintf("resource \"acme_thing\" \"x\" {\n  name = %q\n}\n", name)
}

// gitModule publishes a repository with one tag for each module's text, from v1.0.0 on, and the module in a folder.
func (w *world) gitModule(name string, texts ...string) {
	w.Helper()
	repos := filepath.Join(w.base, "repos")
	remote := testhistory.Repository{Dir: filepath.Join(repos, name+".git")}
	for i, text := range texts {
		w.must(remote.Replay(commit{Tag: fmt.Sprintf("v1.%d.0", i), Write: files{"modules/thing/main.tf": text}}))
	}
	w.env = append(w.env, testhistory.Redirect(repos)...)
}

func gitCall(name, ref string) string {
	return fmt.Sprintf("module %q {\n  source = \"git::%s%[1]s.git//modules/thing?ref=%[3]s\"\n}\n", name, testhistory.ModuleHost, ref)
}

// bumped is a repository in which, since the tag start, the provider and a module moved, and a thing got the name
// "edited". The module's thing is named after the module's version, from 1.2.0 on as "1.2.0".
func bumped(t *testing.T) *world {
	w := newWorld(t, 3, nil)
	w.gitModule("app", thingCalled("1.0.0"), thingCalled("1.1.0"), thingCalled("1.2.0"), thingCalled("1.2.0"))
	w.commits(
		commit{Tag: "start", Lock: acmeAt("1.0.0"), Write: files{"main.tf": thingCalled("own"), "app.tf": gitCall("app", "v1.0.0")}},
		commit{Tag: "comment", Write: files{"notes.tf": "# Nothing yet.\n"}},
		commit{Tag: "edit", Replace: map[string][2]string{"main.tf": {`"own"`, `"edited"`}}},
		commit{Tag: "bump", Lock: acmeAt("1.2.0"), Replace: map[string][2]string{"app.tf": {"v1.0.0", "v1.3.0"}}},
	)
	return w
}

// subjects writes each culprit with its first bad point, and a commit by its title, which the advice has.
func subjects(r *bisect.Result) string {
	var all []string
	for _, c := range r.Culprits {
		at := string(c.Boundaries[0].After)
		for _, advice := range r.Advice {
			if _, title, ok := strings.Cut(advice.Text, `in the commit "`); ok && c.Subject == "git" {
				at, _, _ = strings.Cut(title, `"`)
			}
		}
		all = append(all, filepath.Base(c.Subject)+" "+at)
	}
	slices.Sort(all)
	return strings.Join(all, ", ")
}

func TestEachKindOfAxisGetsItsOwnFailureAndTheRestIsCleared(t *testing.T) {
	w := bumped(t)
	w.refuses(testcloud.OpPlan, "Cannot be planned", map[string]release.Version{"1.2.0": "1.0.0", "edited": "1.0.0"})
	r := w.json(0, "bisect", "--plan-only", "--since", "start")
	if got := subjects(r); got != "git edit, module.app v1.2.0" {
		t.Errorf("blamed %s", got)
	}
	for _, m := range r.Moved {
		if m.Cleared != strings.HasSuffix(m.Subject, "acme") {
			t.Errorf("%+v", m)
		}
	}
	report := filepath.Join(t.TempDir(), "report.html")
	w.run("bisect", "--plan-only", "--since", "start", "--report", report).exits(0).says(
		"module.app v1.2.0 broke it: error on module.app.acme_thing.x", "Your commit ", "✓ example/acme", "cleared",
		`source = "git::https://git.example/app.git//modules/thing?ref=v1.1.0"`, "git show ", "--since start")
	if page, _ := os.ReadFile(report); strings.Count(string(page), `<ol class="strip"`) != 2 {
		t.Errorf("the page has no strip for each axis:\n%s", page)
	}
}

func TestAnUncommittedChangeIsTheUsersOwn(t *testing.T) {
	w := bumped(t)
	w.write(files{"new.tf": "resource \"acme_thing\" \"new\" {\n  name = \"new\"\n}\n"})
	w.refuses(testcloud.OpPlan, "Cannot be planned", map[string]release.Version{"new": "1.0.0"})
	w.run("bisect", "--plan-only").exits(0).says("Your uncommitted change broke it", "git diff HEAD").hides("Pin the last")
}

func TestHistoryIsFollowedBackWhileAFailureRemains(t *testing.T) {
	w := newWorld(t, 5, nil)
	w.commits(commit{Lock: acmeAt("1.0.0"), Write: files{"main.tf": requires + thing}}, commit{Lock: acmeAt("1.2.0")}, commit{Lock: acmeAt("1.3.0")}, commit{Lock: acmeAt("1.4.0")})
	w.breaks(testcloud.OpPlan, "1.1.0", fault{Error: "Cannot be planned"})
	if r := w.finds("1.0.0", "1.1.0", "bisect", "--plan-only"); len(r.Moved) != 1 || r.Moved[0].From != "1.0.0" || r.Moved[0].To != "1.4.0" {
		t.Errorf("moved: %+v", r.Moved)
	}
}

func TestDriftIsBlamedOnNoCommit(t *testing.T) {
	w := newWorld(t, 3, files{"terraform.tfstate": state("x", "v")})
	w.cloud.Put("x", "a colleague's")
	w.commits(commit{Tag: "start", Lock: acmeAt("1.0.0"), Write: files{"main.tf": requires}}, commit{Write: files{"x.tf": thing}}, commit{Lock: acmeAt("1.2.0")})
	for _, args := range [][]string{{"bisect"}, {"bisect", "--since", "start"}} {
		if r := w.json(3, args...); len(r.Culprits) > 0 || r.Outcome != bisect.AlwaysBad {
			t.Errorf("%v: %s, blamed %s", args, r.Outcome, subjects(r))
		}
	}
}

func TestAModuleThatWorksIsComparedWithItsUpgrade(t *testing.T) {
	w := newWorld(t, 0, nil)
	several(w, "one", "two")
	w.run("bisect").exits(3).says("Not reproduced: the module works as it is, and with the newest")
	w.cloud.OnCall(func(c call) fault {
		return map[bool]fault{true: {Error: "Cannot be made"}}[c.Provider == "two" && from(c, testcloud.OpCreate, "1.2.0")]
	})
	w.run("bisect").exits(0).says("example/two 1.2.0 broke it", "What init -upgrade would move", "✓ example/one")
	w.holds()
}

func TestALocalModuleThatHasSinceBeenRemovedIsInTheEarlierCommit(t *testing.T) {
	w := newWorld(t, 1, nil)
	repo := testhistory.Repository{Dir: w.base}
	main := "envs/my módule/main.tf"
	w.must(repo.Replay(
		commit{Tag: "start", Write: files{main: "module \"m\" {\n  source = \"../../old\"\n}\n", "old/main.tf": thingCalled("old"), "new/main.tf": thingCalled("new")}},
		commit{Tag: "switch", Replace: map[string][2]string{main: {"old", "new"}}}, commit{Remove: []string{"old"}},
	))
	w.refuses(testcloud.OpPlan, "Cannot be planned", map[string]release.Version{"new": "1.0.0"})
	if got := subjects(w.json(0, "bisect", "--plan-only", "--since", "start")); got != "git switch" {
		t.Errorf("blamed %s", got)
	}
}

func TestAHistoryThatCannotBeReadSaysWhatToDo(t *testing.T) {
	w := newWorld(t, 2, files{"main.tf": requires + thing})
	w.run("bisect", "--since", "start").exits(1).says("in no git repository")
	repo := w.commits(commit{Tag: "start", Lock: acmeAt("1.0.0")}, commit{Lock: acmeAt("1.1.0"), Date: "2026-02-01"})
	w.run("bisect", "--since", "nope").exits(1).says("neither a ref", "fetch it")
	w.run("bisect", "--since", "2020-01-01").exits(1).says("before the first commit")
	w.run("bisect", "--since", "start", "--good", "1.0.0").exits(1).says("leave out")

	w.dir = filepath.Join(w.base, "shallow")
	_, err := repo.Git("clone", "-q", "--depth", "1", "--no-tags", "file://"+repo.Dir, w.dir)
	w.must(err)
	w.run("bisect", "--since", "start").exits(1).says("fetch-depth: 0")
	w.run("bisect", "--since", "2026-01-20").exits(1).says("fetch-depth: 0")
	several(w, "one", "two")
	w.breaks(testcloud.OpPlan, "1.0.0", fault{Error: "Cannot be planned"})
	w.run("bisect", "--plan-only").exits(3).says("fetch-depth: 0")
}

func TestAnEarlierCommitCreatesOnlyWhatTheApprovalShowed(t *testing.T) {
	w := newWorld(t, 1, nil)
	history := []commit{{Tag: "start", Write: files{"main.tf": thingCalled("x"), "gone.tf": apart}}, {Remove: []string{"gone.tf"}}}
	// More commits follow than are read for the approval, so that it misses what the third has.
	history = append(history, commit{Write: files{"hidden.tf": strings.ReplaceAll(apart, `"y"`, `"hidden"`)}})
	history = append(history, commit{Tag: "guilty", Remove: []string{"hidden.tf"}, Replace: map[string][2]string{"main.tf": {`= "x"`, `= "bad"`}}})
	for i := range 24 {
		history = append(history, commit{Write: files{"notes.tf": fmt.Sprintln("#", i)}})
	}
	w.commits(history...)
	w.refuses(testcloud.OpCreate, "Cannot be made", map[string]release.Version{"bad": "1.0.0"})
	w.run("bisect", "--since", "start").exits(3).says("+ acme_thing.y", "goes beyond what was approved").hides("+ acme_thing.hidden")
	if slices.ContainsFunc(w.cloud.Calls(), func(c call) bool { return c.Name == "hidden" }) {
		t.Error("a resource that the approval did not show was planned or created")
	}
	w.holds()
}

func TestACommitThatHadABackendIsNotApplied(t *testing.T) {
	w := newWorld(t, 1, nil)
	w.commits(commit{Tag: "start", Write: files{"main.tf": thingCalled("live"), "backend.tf": "terraform {\n  backend \"http\" {}\n}\n"}},
		commit{Remove: []string{"backend.tf"}, Write: files{"main.tf": thingCalled("bad")}})
	w.refuses(testcloud.OpCreate, "Cannot be made", map[string]release.Version{"bad": "1.0.0"})
	w.shared = true
	w.write(files{"tfbisect.hcl": "step \"apply\" {}\nstep \"plan\" {}\n"})
	w.run("bisect", "--since", "start").exits(3).says("has a backend there")
	if slices.ContainsFunc(w.cloud.Calls(), func(c call) bool { return c.Name == "live" }) {
		t.Error("the live commit was applied")
	}
}

func TestWhatAKilledTrialOfAnEarlierCommitCreatedIsCleanedUp(t *testing.T) {
	w := bumped(t)
	var hanging atomic.Bool
	w.cloud.OnCall(func(c call) fault {
		hang := c.Op == testcloud.OpRead && c.Name == "own" && hanging.CompareAndSwap(false, true)
		return fault{Hang: hang, Error: map[bool]string{true: "Cannot be planned"}[c.Op == testcloud.OpPlan && c.Name == "edited"]}
	})
	p := w.start("bisect", "--since", "start")
	w.until("the earlier commit has been applied", hanging.Load)
	p.signal(os.Kill)
	p.wait()
	w.run("cleanup").exits(0).says("module.app.acme_thing.x")
	w.holds()
	w.run("bisect", "--since", "start", "--resume").exits(0).says("resuming after 1 finished", "Your commit ")
	w.holds()
}

func TestAMajorUpgradeReadsAsAListOfThingsToDo(t *testing.T) {
	w := newWorld(t, 3, nil)
	many := "resource \"acme_thing\" \"many\" {\n  count = 12\n  name  = \"many-${count.index}\"\n  value = \"v\"\n}\n"
	w.commits(commit{Lock: acmeAt("1.0.0"), Write: files{"main.tf": requires + thing + many}}, commit{Lock: acmeAt("1.2.0")})
	w.cloud.OnCall(func(c call) (f fault) {
		switch {
		case c.Op == testcloud.OpValidate && c.Name == "x":
			f.Warning, f.Detail = "Argument is deprecated", "Use memo in place of value."
		case c.Name == "x":
			f.Replace = from(c, testcloud.OpPlan, "1.2.0")
		case from(c, testcloud.OpRead, "1.2.0"):
			f.Drift = "drifted"
		}
		return f
	})
	w.run("bisect").exits(0).says("All that 1.2.0 brings", "- acme_thing.x is replaced", "- 12 resources are updated (value), such as acme_thing.many[0]",
		"Deprecated in 1.1.0 already", "Use memo in place of value.").hides("many[7] is updated")
}

func TestEachTrialIsCountedAndListedOnce(t *testing.T) {
	w := bumped(t)
	w.refuses(testcloud.OpPlan, "Cannot be planned", map[string]release.Version{"1.2.0": "1.0.0", "edited": "1.0.0"})
	report := filepath.Join(t.TempDir(), "result.json")
	out := w.run("bisect", "--plan-only", "--since", "start", "--report", report).exits(0)
	shown := len(regexp.MustCompile(`(?m)^  [✓✗?·] `).FindAllString(out.stderr, -1))
	out.says(fmt.Sprintf("\n%d trials in ", shown))
	text, err := os.ReadFile(report)
	w.must(err)
	r := decode[*bisect.Result](ran{T: t, stdout: string(text)})
	listed := map[int]bool{}
	for _, trial := range slices.Concat(r.Trials, r.ExtraTrials) {
		if listed[trial.Number] || trial.Number < 1 || trial.Number > shown {
			t.Errorf("trial %d of %d is listed twice, or never ran", trial.Number, shown)
		}
		listed[trial.Number] = true
	}
}
