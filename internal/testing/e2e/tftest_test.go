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

func TestAPathThatATestGivesIsShownInTheApproval(t *testing.T) {
	w := newWorld(t, 0, files{
		"main.tf":      "variable \"to\" { default = \"out.txt\" }\nresource \"local_file\" \"f\" {\n  filename = var.to\n  content  = \"\"\n}\n",
		"a.tftest.hcl": "run \"writes\" {\n  variables { to = \"/srv/out.txt\" }\n}\n",
	}, releases{"local": {"2.4.1"}})
	w.run("run", "--fail-on=test", "--dry-run").exits(0).says("overwritten, and then deleted")
}
