package e2e_test

import (
	"slices"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/internal/tf/module"
)

func TestFalseLowerBoundsAreRaised(t *testing.T) {
	w, _ := withRegistry(t, failing, fine, fine)
	w.commits(commit{Lock: acmeAt("1.2.0"), Write: files{"main.tf": registryCall(">= 1.0.0, < 1.2.0", ""), "versions.tf": requiring("~> 1.0")}})
	w.write(files{"examples/basic/main.tf": "module \"it\" {\n  source = \"../..\"\n}\n"})
	w.cloud.OnCall(func(c call) fault {
		if c.Op == testcloud.OpPlan && (c.Name == "failing" || c.Version == "1.0.0") {
			return fault{Error: "Cannot be planned"}
		}
		return fault{}
	})
	patch := w.patched(2, "check", "--oldest", "--plan-only")
	contains(t, patch, `version = ">= 1.1.0, < 1.2.0"`, `version = "~> 1.1"`, `constraints = "~> 1.1"`)
	if locked, err := module.ReadLock(w.dir); err != nil || locked["registry.terraform.io/example/acme"] != "1.2.0" {
		t.Errorf("the lock file has %v (%v)", locked, err)
	}

	type checks struct{ Results []bisect.Result }
	w.write(files{"terraform.tfstate": state("x", "v")})
	r := decode[checks](w.run("check", "--oldest", "--format", "json").exits(0).says("state was not used")).Results[0]
	if r.Check.Oldest["module.app"] != "1.1.0" || r.Check.Working["registry.terraform.io/example/acme"] != "1.1.0" || w.count(testcloud.OpCreate) > 0 {
		t.Errorf("got %+v", r.Check)
	}
	r = decode[checks](w.run("check", "--plan-only", "--format", "json").exits(0)).Results[0]
	if len(r.Check.KeptOut) != 1 || r.Check.KeptOut["module.app"] != "1.2.0" || !slices.Contains(r.Check.TryKeptOut, "--ignore-constraints") {
		t.Errorf("got %+v", r.Check)
	}
	w.run("check", "--oldest", "--since", "HEAD").exits(1).says("leave out --since")
}
