package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
)

// loggedRequest is a request as the plugin SDK's transport logs it.
func loggedRequest(path, body string) string {
	return "[DEBUG] Acme API Request Details:\nPOST " + path + " HTTP/1.1\nCookie: fetched-by-the-provider\n\n" + body + "\n"
}

func TestDebugLogsAndCallsShowNoSecret(t *testing.T) {
	secrets := []string{"declaredsensitive", "marked-by-a-later-release", "fetched-by-the-provider", "from-the-environment"}
	w := newWorld(t, 3, files{"main.tf": requires + `variable "a" { sensitive = true }
resource "acme_thing" "x" {
  name  = "x"
  value = var.a
  memo  = "marked-by-a-later-release"
}
`})
	w.env = append(w.env, "CLOUD_API_TOKEN=from-the-environment")
	w.cloud.OnCall(func(c call) fault {
		said := fmt.Sprintf("[DEBUG] Visible with %s and %s and from-the-environment\n", c.Value, c.Memo)
		switch {
		case c.Op == testcloud.OpSchema:
			return fault{SensitiveMemo: c.Version == "1.2.0"}
		case c.Op == testcloud.OpPlan && c.Version == "1.1.0":
			return fault{Error: "Refused", Log: said + loggedRequest("/things/"+c.Value, fmt.Sprintf(`{"key":"fetched-by-the-provider","size":1,%q:1,%q:1}`, c.Value, c.Memo))}
		case c.Op == testcloud.OpPlan:
			return fault{Log: said + loggedRequest("/things/"+c.Value, `{"key":"fetched-by-the-provider"}`)}
		}
		return fault{}
	})
	dir := t.TempDir()
	theirs := filepath.Join(dir, "acme-1.0.0.debug.log")
	w.must(os.WriteFile(theirs, []byte("the user's"), 0o644))
	r := w.run("bisect", "--plan-only", "--bad=1.1.0", "--find=both", "--var=a=declaredsensitive", "--include-logs", "--format=json", "--debug-logs", dir).exits(0)
	r.says(`"operation": "POST /things/*"`, `"size"`)
	for _, name := range []string{"acme-1.0.0_2.debug.log", "acme-1.1.0.debug.log", "acme-1.2.0.debug.log"} {
		content, err := os.ReadFile(filepath.Join(dir, name))
		w.must(err)
		contains(t, string(content), "[DEBUG] provider", "Visible with (sensitive)", "key=(sensitive)")
		if info, _ := os.Stat(filepath.Join(dir, name)); info.Mode().Perm() != 0o600 {
			t.Errorf("%s has the mode %s", name, info.Mode())
		}
		r.stdout += string(content)
	}
	r.hides(secrets...)
	if content, _ := os.ReadFile(theirs); string(content) != "the user's" {
		t.Error("a file was replaced")
	}
	w.holds()
	w.run("bisect", "--plan-only", "--debug-logs", w.dir).exits(1).says("a folder of its own")
}

// OpenTofu 1.11 puts a provider's panic only in its log.
func TestConfirmingTrialsLogCallsAndStillShowACrash(t *testing.T) {
	w := newWorld(t, 2, files{"main.tf": requires + thing}, releases{"opentofu": {"1.11.5"}})
	w.cloud.OnCall(func(c call) fault {
		switch {
		case c.Op == testcloud.OpValidate && c.Version == "1.1.0":
			return fault{Log: loggedRequest("/checks", "Error: only in the log")}
		case c.Op == testcloud.OpValidate:
			return fault{Log: loggedRequest("/things", "")}
		}
		return fault{Panic: from(c, testcloud.OpPlan, "1.1.0")}
	})
	for _, name := range []string{"terraform", "opentofu"} {
		r := w.finds("1.0.0", "1.1.0", "bisect", "--plan-only", "--core", name)
		if calls := r.Boundaries[0].Calls; len(calls) != 1 || calls[0].Change != finding.OnlyOne || calls[0].Operation != "POST /checks" {
			t.Errorf("%s: the calls are %+v", name, calls)
		}
		for _, tried := range r.Trials {
			if tried.Version == "1.1.0" && (len(tried.Findings) != 1 || tried.Findings[0].Kind != finding.Crash || tried.Findings[0].InCore) {
				t.Errorf("%s: a %s trial found %+v", name, tried.Purpose, tried.Findings)
			}
		}
	}
}
