package e2e_test

import (
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/internal/testing/testregistry"
	"github.com/tfbisect/tfbisect/release"
)

// needingAcme is a module's text with a constraint on its provider.
func needingAcme(text, constraint string) string {
	return strings.Replace(text, `"example/acme"`, `"example/acme", version = "`+constraint+`"`, 1)
}

func TestAModuleIsNotBlamedForTheProviderThatItTakesAlong(t *testing.T) {
	w, _ := withRegistry(t, failing, needingAcme(failing, ">= 1.2.0"))
	w.write(files{"main.tf": registryCall("1.0.0", "")})
	w.refuses(testcloud.OpPlan, "Cannot be planned", map[string]release.Version{"failing": "1.1.0"})
	r := w.finds("1.0.0", "1.1.0", "bisect", "--plan-only", "--module", "app", "--good", "1.0.0", "--bad", "1.1.0")
	if r.Subject != "registry.terraform.io/example/acme" {
		t.Errorf("%s is blamed", r.Subject)
	}
}

func TestACheckUpgradesAProviderAsFarAsTheNewModuleAllows(t *testing.T) {
	w, server := withRegistry(t, needingAcme(fine, "< 1.1.0"))
	w.write(files{"main.tf": registryCall("~> 1.0", "")})
	w.install()
	for version, text := range map[string]string{"1.1.0": fine, "1.2.0": failing} {
		server.AddModule("example/app/acme", version, testregistry.Text("modules/thing/main.tf", needingAcme(text, ">= 1.1.0")))
	}
	w.refusesFailing()
	w.run("check", "--plan-only").exits(2).says("module.app 1.2.0 broke it", "only together with example/acme 1.1.0")
}
