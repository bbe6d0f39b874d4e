package e2e_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
)

// withForeignThing is a module with no sign of being live, whose thing exists all the same.
func withForeignThing(t *testing.T) *world {
	w := newWorld(t, 2, files{"main.tf": requires + thing, ".terraform.lock.hcl": lock("example/acme", "1.0.0")})
	w.shared = true
	w.cloud.Put("x", "v")
	return w
}

func TestAutoApproveOnlyPlansAFixedNameAndGivesNoAllClear(t *testing.T) {
	w := withForeignThing(t)
	w.breaks(testcloud.OpCreate, "1.1.0", fault{Error: "Refused"})
	for command, code := range map[string]int{"bisect": 3, "sweep": 3, "check": 3, "run": 0, "explain": 0} {
		w.run(command).exits(code).says("no all-clear", "acme_thing.x is not named for the trial (name)", "tfbisect "+command, "--allow-live-apply")
	}
	for _, args := range [][]string{{"bisect", "--upgrade-from", "1.0.0"}, {"bisect", "--fail-on", "permadiff"}, {"upgrade-path", "--from", "1.0.0", "--to", "1.1.0"}} {
		w.run(args...).exits(1).says("must apply acme_thing.x", "--allow-live-apply")
	}
	w.onlyRead()
	w.holds("x")
}

func TestWhatAPlanShowsIsFoundWithoutAnApply(t *testing.T) {
	w := withForeignThing(t)
	w.breaks(testcloud.OpPlan, "1.1.0", fault{Error: "Refused"})
	r := w.finds("1.0.0", "1.1.0", "bisect")
	if len(r.NotApplied) != 1 || !slices.Equal(r.Steps, []string{"plan"}) {
		t.Errorf("steps %q, and not applied: %+v", r.Steps, r.NotApplied)
	}
	w.onlyRead()
}

func TestTheAdvisedCommandApplies(t *testing.T) {
	w := newWorld(t, 2, files{"main.tf": requires + thing})
	w.shared = true
	w.breaks(testcloud.OpCreate, "1.1.0", fault{Error: "Refused"})
	command := w.json(3, "bisect", "--good", "1.0.0").Advice[0].Command
	w.finds("1.0.0", "1.1.0", slices.Concat(command[1:2], command[3:])...)
}

func TestAutoApproveAppliesWhatIsNamedForTheTrialAndFixtures(t *testing.T) {
	w := newWorld(t, 2, files{"main.tf": requires + named})
	w.shared = true
	w.breaks(testcloud.OpCreate, "1.1.0", fault{Error: "Refused"})
	w.finds("1.0.0", "1.1.0", "bisect", byTrial)
	w.write(files{"tfbisect.hcl": "step \"apply\" {}\n"})
	w.finds("1.0.0", "1.1.0", "bisect", "--var=name=fixed")
}

func TestAnEarlierCommitWithAFixedNameIsNotApplied(t *testing.T) {
	w := newWorld(t, 1, nil)
	w.shared = true
	w.cloud.Put("prod", "v")
	w.commits(
		commit{Tag: "start", Lock: acmeAt("1.0.0"), Write: files{"main.tf": requires + strings.Replace(named, "var.name", `"prod"`, 1)}},
		commit{Tag: "named", Write: files{"main.tf": requires + named}},
	)
	w.breaks(testcloud.OpCreate, "1.0.0", fault{Error: "Refused"})
	w.run("bisect", "--since", "start", byTrial).exits(3).says("beyond what was approved")
	if slices.ContainsFunc(w.cloud.Calls(), func(c call) bool { return c.Name == "prod" }) {
		t.Error("the earlier commit's thing was touched")
	}
}

// vault is an account that counts the requests for its policies.
func vault(t *testing.T) (url string, requests *atomic.Int32) {
	requests = &atomic.Int32{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, `{"auth": {"client_token": "made-up"}, "data": {"policy": "# none"}}`)
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func TestAnEarlierCommitIsNeverAppliedInAnotherAccount(t *testing.T) {
	w := newWorld(t, 0, nil, releases{"vault": {"3.0.1"}})
	production, requests := vault(t)
	sandbox, _ := vault(t)
	const module = `variable "vault" {}
provider "vault" {
  address = var.vault
  token   = "made-up"
}
resource "vault_policy" "app" {
  name   = "app"
  policy = "# none"
}
`
	const fault = "resource \"terraform_data\" \"x\" {\n  input = tonumber(\"a\")\n}\n"
	w.commits(
		commit{Tag: "production", Write: files{"main.tf": module, "terraform.tfvars": fmt.Sprintf("vault = %q\n", production)}},
		commit{Tag: "sandbox", Write: files{"terraform.tfvars": fmt.Sprintf("vault = %q\n", sandbox)}},
		commit{Tag: "fault", Write: files{"fault.tf": fault}},
	)
	w.run("bisect", "--since", "production").says("beyond what was approved")
	if requests.Load() > 0 {
		t.Errorf("production got %d requests", requests.Load())
	}
	// A plan only reads, so it is enough that the approval shows where.
	w.run("bisect", "--since", "production", "--plan-only", "--dry-run").exits(0).says("another account", production).hides("made-up")
	if r := w.json(0, "bisect", "--since", "sandbox"); r.Outcome != bisect.Found {
		t.Errorf("among the commits of today's account, the outcome is %s", r.Outcome)
	}
}
