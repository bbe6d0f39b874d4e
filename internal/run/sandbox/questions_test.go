package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"testing/fstest"
	"time"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/tfcli"
	"github.com/tfbisect/tfbisect/internal/tf/tfstate"
	"github.com/tfbisect/tfbisect/registry"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// withCoreThatDiesOnce has a Terraform 1.8.5 that is killed in its first command, and then prints an answer and fails.
func withCoreThatDiesOnce(t *testing.T, answer string) *Sandbox {
	if runtime.GOOS == "windows" {
		t.Skip("the core is a shell script")
	}
	script := `#!/bin/sh
[ "$1" = version ] && exec echo '{"terraform_version": "1.8.5"}'
[ -e "$HOME/died" ] || { touch "$HOME/died"; kill -9 $$; }
` + answer + "\nexit 1\n"
	cores := t.TempDir()
	must(t, os.CopyFS(cores, fstest.MapFS{"terraform/1.8.5/terraform": {Data: []byte(script), Mode: 0o755}}))
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, errors.Join(err, tree.WriteFile(dir, "main.tf", []byte("terraform {\n  backend \"http\" {\n  }\n}\n"))))
	sources := registry.Options{CacheDir: t.TempDir(), Mirror: cores, CoreDir: cores, Env: []string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH")}}
	s, err := Open(t.Context(), Config{Dir: dir, Scenario: scenario.Scenario{Core: release.Terraform}, Sources: sources, Timeout: time.Minute})
	must(t, err)
	t.Cleanup(func() { _, _ = s.Close() })
	return s
}

func TestACoreThatDiedOverTheBackendIsAskedAgain(t *testing.T) {
	s := withCoreThatDiesOnce(t, `printf '\nError: Unsupported argument\n\nAn argument named "old" is not expected here.\n' >&2`)
	if objections, err := s.backendObjections("1.8.5"); err == nil {
		t.Errorf("a core that died has the objections %v", objections)
	}
	if objections, err := s.backendObjections("1.8.5"); err != nil || len(objections) != 1 {
		t.Errorf("got %v, %v, want the objection", objections, err)
	}
}

func TestAValidateThatDiedIsAskedAgain(t *testing.T) {
	s := withCoreThatDiesOnce(t, `echo '{"format_version": "1.0", "error_count": 1, "diagnostics": [{"severity": "error", "summary": "Unsupported argument"}]}'`)
	trial, err := s.newTrial()
	must(t, err)
	must(t, errors.Join(os.MkdirAll(trial.workDir(), 0o700), trial.useCore(t.Context(), "1.8.5")))
	for _, want := range []bool{false, true} {
		plan := tfcli.Result{Failed: true, Findings: []finding.Finding{{Kind: finding.Error, Class: finding.Unsupported, Summary: "Unsupported argument"}}}
		must(t, trial.compareWithValidate(t.Context(), &plan))
		if got := plan.Findings[0].Validating; got != want {
			t.Errorf("validate shows the error: %t, want %t", got, want)
		}
	}
}

func TestATargetedPlanOfANewObjectHasMissedNothing(t *testing.T) {
	t.Parallel()
	const acme release.Provider = "registry.terraform.io/example/acme"
	e := &existingState{
		objects:    realObjectsIn(tfstate.State{Instances: []tfstate.Instance{{Address: "acme_thing.old", Type: "acme_thing", Provider: acme}}}),
		providerOf: map[string]release.Provider{"acme_thing.old": acme},
	}
	for _, c := range []struct {
		created          string
		targeted, missed bool
	}{
		{"acme_thing.new", true, false},
		{"acme_thing.old", true, true},
		{"acme_thing.moved", false, true},
	} {
		change := &tfjson.ResourceChange{Address: c.created, Type: "acme_thing", Change: &tfjson.Change{Actions: tfjson.Actions{tfjson.ActionCreate}}}
		if got := e.missedBy(&tfjson.Plan{ResourceChanges: []*tfjson.ResourceChange{change}}, c.targeted); (got != "") != c.missed {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
