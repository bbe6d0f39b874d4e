package e2e_test

import (
	"os"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/scenario"
)

const valueTest = `run "helper" {
  module { source = "./tests/helper" }
}
run "keeps_its_value" {
  variables { name = run.helper.name }
  assert {
    condition     = acme_thing.x.value == "v"
    error_message = "The rate limit was exceeded."
  }
}
`

// tested is a module whose test needs a helper, and a provider that only the helper has.
func tested(t *testing.T) *world {
	w := newWorld(t, 4, files{
		"main.tf": strings.Replace(requires, "example/", "registry.terraform.io/example/", 1) + named, "tests/value.tftest.hcl": valueTest,
		"tests/helper/main.tf": "terraform {\n  required_providers {\n    random = { source = \"hashicorp/random\", version = \"3.6.0\" }\n  }\n}\n" +
			"resource \"random_pet\" \"name\" {}\noutput \"name\" {\n  value = random_pet.name.id\n}\n",
	}, releases{"random": {"3.6.0"}, "opentofu": {"1.11.5"}, "terraform": {"1.5.7", core}})
	return w
}

func TestAFailingRunOfATestIsTheFailure(t *testing.T) {
	for _, core := range []string{"terraform", "opentofu"} {
		t.Run(core, func(t *testing.T) {
			w := tested(t)
			w.breaks(testcloud.OpCreate, "1.2.0", fault{Error: "Cannot be created"})
			w.run("bisect", "--fail-on=test", "--core", core, "--dry-run").exits(0).says("run.helper.random_pet.name", "acme_thing.x", "only in memory")
			r := w.finds("1.1.0", "1.2.0", "bisect", "--fail-on=test", "--core", core)
			if f := r.Failure; f.Kind != scenario.FailedTest || f.Evidence.Address != "run.keeps_its_value" || f.Evidence.Test != "tests/value.tftest.hcl" {
				t.Errorf("the failure is %+v", f)
			}
		})
	}
}

func TestAnAssertionIsEvidenceHoweverItReads(t *testing.T) {
	w := tested(t)
	w.write(files{"tests/value.tftest.hcl": strings.Replace(valueTest, `== "v"`, `== "w"`, 1), "tfbisect.hcl": `step "test" {}`})
	r := w.json(0, "run")
	contains(t, r.Failure.Evidence.Detail, "The rate limit was exceeded.", `acme_thing.x.value == "w"`)
	if f := r.Failure.Evidence; f.Provider.Type() != "acme" || f.Source.Line != 7 {
		t.Errorf("the evidence is %+v", f)
	}
	w.run("run", "--core-version", "1.5.7").exits(3).says("1.6 or later")
	w.holds()
}

func TestOnlyTestsThatPlanAreRunInALiveModule(t *testing.T) {
	w := newWorld(t, 2, files{"main.tf": requires + thing, "terraform.tfstate": state("x", "v"), "a.tftest.hcl": `run "a" {}`})
	w.run("bisect", "--fail-on=test").exits(1).says("--allow-live-apply")
	w.write(files{"a.tftest.hcl": "run \"a\" {\n  command = plan\n}\n"})
	w.breaks(testcloud.OpPlan, "1.1.0", fault{Error: "Cannot be planned"})
	w.finds("1.0.0", "1.1.0", "!", "bisect", "--fail-on=test")
	w.onlyRead()
}

func TestWhatATestCannotDestroyIsLeftOver(t *testing.T) {
	w := tested(t)
	w.breaks(testcloud.OpDelete, "1.0.0", fault{Error: "Cannot be deleted"})
	w.run("run", "--fail-on=test").exits(4).says("acme_thing.x", "delete it by hand")
}

func TestAKilledTestLeavesItsResourcesOnRecord(t *testing.T) {
	w := tested(t)
	w.breaks(testcloud.OpCreate, "1.0.0", fault{Hang: true})
	p := w.start("run", "--fail-on=test")
	w.until("it creates", func() bool { return w.count(testcloud.OpCreate) > 0 })
	p.signal(os.Kill)
	p.wait()
	w.run("cleanup").exits(4).says("acme_thing.x", "--forget")
	w.isQuiet()
}

func TestACommandCanRunTheTestsWithTheTrialsCore(t *testing.T) {
	w := tested(t)
	w.breaks(testcloud.OpCreate, "1.2.0", fault{Error: "Cannot be created"})
	w.finds("1.1.0", "1.2.0", "bisect", "--provider=acme", "--plan-only", "--var=name=x", "--parallel=1", "--fail-on=exec", "--exec=terraform", "--exec=test")
}

const importsX = "import {\n  to = acme_thing.x\n  id = \"x\"\n}\n"

func TestNoTestDestroysAnImportedObject(t *testing.T) {
	command := func(words ...string) []string {
		args := []string{"--plan-only", "--fail-on=exec"}
		for _, word := range words {
			args = append(args, "--exec="+word)
		}
		return args
	}
	const applies = `run "a" {}`
	for name, c := range map[string]struct {
		more files
		args []string
		code int
	}{
		"the root":          {files{"i.tf": importsX, "a.tftest.hcl": applies}, []string{"--fail-on=test"}, 1},
		"an overlay":        {files{"v/i.tf": importsX, "a.tftest.hcl": applies, "tfbisect.hcl": "provider = \"example/acme\"\noverlay {\n  versions = \">= 1.0\"\n  dir = \"v\"\n}\n"}, []string{"--fail-on=test"}, 3},
		"an import step":    {files{"a.tftest.hcl": applies, "tfbisect.hcl": "step \"import\" {\n  address = \"acme_thing.x\"\n  id = \"x\"\n}\nstep \"test\" {}\n"}, nil, 3},
		"a command":         {files{"i.tf": importsX, "a.tftest.hcl": applies}, command("terraform", "test"), 3},
		"another directory": {files{"i.tf": importsX, "t/a.tftest.hcl": applies}, command("sh", "-c", "terraform test -test-directory=t"), 3},
		"a script":          {files{"i.tf": importsX, "a.tftest.hcl": applies, "go.sh": "terraform test"}, command("sh", "go.sh"), 3},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 1, files{"main.tf": requires + thing})
			w.write(c.more)
			w.cloud.Put("x", "v")
			w.run(append([]string{"run", "--allow-live-apply"}, c.args...)...).exits(c.code).says("command = plan")
			w.holds("x")
		})
	}
}

func TestAKilledTestCommandLeavesItsResourcesOnRecord(t *testing.T) {
	w := newWorld(t, 1, files{"main.tf": requires + thing, "a.tftest.hcl": `run "a" {}`})
	w.breaks(testcloud.OpCreate, "1.0.0", fault{Hang: true, IgnoreStop: true})
	p := w.start("run", "--allow-live-apply", "--plan-only", "--fail-on=exec", "--exec=sh", "--exec=-c", "--exec=terraform test")
	w.until("it creates", func() bool { return w.count(testcloud.OpCreate) > 0 })
	p.signal(os.Kill)
	p.wait()
	w.run("cleanup").exits(4).says("acme_thing.x", "--forget")
	w.isQuiet()
}

func TestAnInterruptedTestCommandCleansUp(t *testing.T) {
	w := newWorld(t, 1, files{"main.tf": requires + thing + second, "a.tftest.hcl": `run "a" {}`})
	proceed := make(chan struct{})
	w.cloud.OnCall(func(c call) fault {
		if c.Op == testcloud.OpCreate && c.Name != "x" {
			select {
			case <-proceed:
			case <-t.Context().Done():
			}
		}
		return fault{}
	})
	p := w.start("run", "--allow-live-apply", "--plan-only", "--fail-on=exec", "--exec=terraform", "--exec=test")
	w.until("x exists", func() bool { return len(w.cloud.Things()) == 1 })
	p.signal(os.Interrupt)
	w.until("it is stopping", func() bool { return strings.Contains(p.stderr.String(), "Interrupted") })
	close(proceed)
	p.wait().exits(130)
	w.holds()
}

func TestWhatATestOnlyForgetsIsLeftOver(t *testing.T) {
	w := newWorld(t, 1, files{"main.tf": requires + "resource \"acme_thing\" \"kept\" {\n  name = \"kept\"\n  skip_destroy = true\n}\n", "a.tftest.hcl": `run "a" {}`})
	w.run("run", "--allow-live-apply", "--fail-on=test").exits(4).says("acme_thing.kept was forgotten, not destroyed, because of skip_destroy")
	w.run("cleanup", "--forget").exits(0)
	w.holds("kept")
}

func TestAPathThatATestGivesIsShownInTheApproval(t *testing.T) {
	w := newWorld(t, 0, files{
		"main.tf":      "variable \"to\" { default = \"out.txt\" }\nresource \"local_file\" \"f\" {\n  filename = var.to\n  content  = \"\"\n}\n",
		"a.tftest.hcl": "run \"writes\" {\n  variables { to = \"/srv/out.txt\" }\n}\n",
	}, releases{"local": {"2.4.1"}})
	w.run("run", "--fail-on=test", "--dry-run").exits(0).says("overwritten, and then deleted")
}
