package e2e_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
)

const callsCommon = "module \"m\" {\n  source = \"../common\"\n}\n"

// pinnedInCommon is a repository whose last commit moves two providers to a bad release, in a module that three roots
// call. The first provider breaks app, and the second web. The root named idle uses neither, and may have a lock file.
func pinnedInCommon(t *testing.T, idleLock string) *world {
	w := newWorld(t, 3, nil)
	w.cloud.Offer(t, w.sources, "beta", testcloud.Versions(3)...)
	common := func(v string) string {
		return strings.Replace(requiring(v), "\n  }", "\n    beta = { source = \"example/beta\", version = \""+v+"\" }\n  }", 1)
	}
	bumped := files{"common/main.tf": common("1.2.0")}
	if idleLock != "" {
		bumped["idle/.terraform.lock.hcl"] = idleLock
	}
	w.commits(commit{Tag: "start", Write: files{
		"app/main.tf": callsCommon + requires + thing, "web/main.tf": callsCommon + strings.ReplaceAll(requires+thing, "acme", "beta"),
		"idle/main.tf": callsCommon, "common/main.tf": common("1.1.0"),
	}}, commit{Write: bumped})
	w.breaks(testcloud.OpPlan, "1.2.0", fault{Error: "Cannot be planned"})
	return w
}

func TestOnePatchHasEachRootsChangeToASharedFile(t *testing.T) {
	w := pinnedInCommon(t, "")
	contains(t, w.patched(2, "check", "--recursive", "--plan-only", "--since", "start"),
		`+    acme = { source = "example/acme", version = "1.1.0" }`, `+    beta = { source = "example/beta", version = "1.1.0" }`)
}

func TestAChangeThatBreaksAnotherRootIsWithdrawn(t *testing.T) {
	w := pinnedInCommon(t, lock("example/acme", "1.2.0"))
	file := filepath.Join(t.TempDir(), "fix.patch")
	w.run("check", "--recursive", "--plan-only", "--since", "start", "--report", file).exits(2).says("idle, which reads it too, does not pass")
	patch, err := os.ReadFile(file)
	w.must(err)
	contains(t, string(patch), "# The patch leaves out", `+    beta = { source = "example/beta", version = "1.1.0" }`)
	if strings.Contains(string(patch), `"example/acme", version = "1.1.0"`) {
		t.Errorf("acme moves in:\n%s", patch)
	}
}

func TestARootThatWasToGetNoTrialIsRecheckedOnlyWithApproval(t *testing.T) {
	w := newWorld(t, 3, nil)
	var reads atomic.Int32
	backend := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, _ *http.Request) {
		reads.Add(1)
		fmt.Fprint(response, `{"version":4,"terraform_version":"1.8.5","serial":1,"lineage":"idle","outputs":{},"resources":[]}`)
	}))
	defer backend.Close()
	w.shared = true
	w.cloud.Put("x", "v")
	w.commits(commit{Tag: "start", Write: files{
		"app/main.tf": requires + thing, "app/terraform.tfstate": state("x", "v"), "app/.terraform.lock.hcl": lock("example/acme", "1.1.0"),
		"idle/main.tf":             callsCommon + fmt.Sprintf("terraform {\n  backend \"http\" { address = %q }\n}\n", backend.URL),
		"idle/.terraform.lock.hcl": lock("example/acme", "1.2.0"), "common/main.tf": requiring(">= 1.2.0"),
	}}, commit{Write: files{"app/common.tf": callsCommon, "app/.terraform.lock.hcl": lock("example/acme", "1.2.0")}})
	w.breaks(testcloud.OpPlan, "1.2.0", fault{Error: "Cannot be planned"})
	check := []string{"!", "check", "--recursive", "--since", "start", "--report", filepath.Join(t.TempDir(), "fix.patch")}
	w.run(check...).exits(2).says("There is no patch", "needs your approval")
	if reads.Load() > 0 {
		t.Error("the backend was read without approval")
	}
	if out := w.run(check[1:]...).exits(2); reads.Load() == 0 {
		t.Errorf("the root was not tried:\n%s", out.stdout)
	}
}
