package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/internal/testing/testregistry"
)

func constrained(text, constraint string) string {
	return strings.Replace(text, `"example/acme"`, fmt.Sprintf(`"example/acme", version = %q`, constraint), 1)
}

func TestAModuleThatNeedsAProviderWhichTheCallerForbidsIsBadWithNoLockFile(t *testing.T) {
	w := newWorld(t, 3, files{"main.tf": constrained(requires, "~> 1.0.0") + gitCall("app", "v1.1.0")})
	w.gitModule("app", fine, constrained(fine, ">= 1.2.0"))
	r := w.finds("v1.0.0", "v1.1.0", "bisect", "--plan-only", "--module", "app")
	contains(t, r.Failure.Evidence.Text(), "no available releases match")
}

func TestAModuleThatNeedsANewerCoreIsBad(t *testing.T) {
	inner := strings.NewReplacer(`"app"`, `"ids"`, "app/acme", "ids/acme").Replace(registryCall("1.0.0", ""))
	w, server := withRegistry(t, inner, inner+"terraform {\n  required_version = \">= 9.0\"\n}\n")
	server.AddModule("example/ids/acme", "1.0.0", testregistry.Text("modules/thing/main.tf", fine))
	w.write(files{"main.tf": registryCall("~> 1.0", "")})
	r := w.finds("1.0.0", "1.1.0", "bisect", "--plan-only", "--module", "app")
	contains(t, r.Failure.Evidence.Text(), "Unsupported Terraform Core version")
}

func TestAStateThatOnlyOlderCoresLoadIsReadFromTheBackendByOneOfThem(t *testing.T) {
	url := states(t, map[string]string{"/prod": `{"version":4,"terraform_version":"0.12.31","serial":1,"lineage":"a","resources":[
{"mode":"managed","type":"random_pet","name":"a","provider":"provider.random",
"instances":[{"schema_version":0,"attributes":{"id":"calm-heron","length":2,"separator":"-"}}]}]}`})
	main := fmt.Sprintf("terraform {\n  backend \"http\" { address = \"%s/prod\" }\n}\nresource \"random_pet\" \"a\" {}\n", url)
	w := newWorld(t, 1, files{"main.tf": main}, releases{"terraform": {"0.13.7", "1.3.9"}, "random": {"2.3.0"}})
	w.finds("0.13.7", "1.3.9", "bisect", "--search-core")
}

func TestABackendThatACoreHasDroppedIsThatCoresFailure(t *testing.T) {
	url := states(t, map[string]string{"/repo/prod/terraform.tfstate": strings.Replace(outputState("a", "b"), "1.8.5", "0.13.7", 1)})
	main := fmt.Sprintf(`{"terraform": {"backend": {"artifactory": {"url": %q, "repo": "repo", "subpath": "prod", "username": "u", "password": "made-up"}}},
"output": {"a": {"value": "b"}}}`, url)
	w := newWorld(t, 1, files{"main.tf.json": main}, releases{"terraform": {"0.13.7", "1.3.9"}})
	r := w.finds("0.13.7", "1.3.9", "bisect", "--search-core")
	contains(t, r.Failure.Evidence.Text(), "artifactory")
}

func TestWithoutCredentialsValidationTellsReleasesApart(t *testing.T) {
	for name, complaint := range map[string]string{"not configured": "No way to sign in", "like trouble": "No valid credential sources found"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 3, files{"main.tf": requires + "provider \"acme\" {}\n" + thing})
			w.cloud.OnCall(func(c call) fault {
				switch {
				case c.Op == testcloud.OpConfigure:
					return fault{Error: complaint}
				case from(c, testcloud.OpValidate, "1.2.0"):
					return fault{Error: "Unsupported argument"}
				}
				return fault{}
			})
			w.finds("1.1.0", "1.2.0", "bisect", "--plan-only", "--good", "1.0.0")
		})
	}
}
