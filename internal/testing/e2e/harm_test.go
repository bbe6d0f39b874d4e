package e2e_test

import (
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
)

func TestCacheFolderKeepsWhatElseItHolds(t *testing.T) {
	w := newWorld(t, 1, files{"main.tf": requires + thing})
	own := []string{
		"runs/2024-prod/results.csv", "runs/training/run.json", "journals/notes.txt",
		"providers/registry.terraform.io/example/acme/0.9.0/linux_amd64/terraform-provider-acme_v0.9.0",
	}
	for _, name := range own {
		path := filepath.Join(w.cache, name)
		w.must(os.MkdirAll(filepath.Dir(path), 0o755))
		w.must(os.WriteFile(path, []byte("{}"), 0o755))
		w.must(os.Chtimes(path, time.Unix(0, 0), time.Unix(0, 0)))
	}
	w.run("sweep", "--plan-only")
	w.run("cleanup").exits(0)
	w.run("cache", "prune").exits(0)
	for _, name := range own {
		if !exists(filepath.Join(w.cache, name)) {
			t.Errorf("%s was deleted", name)
		}
	}
}

func TestDryRunDeletesNothing(t *testing.T) {
	w := newWorld(t, 2, files{"main.tf": requires + thing, "terraform.tfstate": state("x", "v")})
	var reading atomic.Bool
	w.cloud.OnCall(func(c call) fault {
		reading.CompareAndSwap(false, c.Op == testcloud.OpRead)
		return fault{Hang: c.Op == testcloud.OpRead}
	})
	p := w.start("run")
	w.until("a plan runs", reading.Load)
	p.signal(os.Kill)
	p.wait()
	killed, _ := filepath.Glob(filepath.Join(w.cache, "runs", "*", "run.json"))
	w.run("bisect", "--dry-run").exits(0)
	w.run("cleanup", "--dry-run").exits(0)
	if len(killed) != 1 || !exists(killed[0]) {
		t.Errorf("the killed run's files are gone: %q", killed)
	}
	w.run("cleanup").exits(0)
	w.holds()
}

func TestLiveModuleWithNoStateIsOnlyPlanned(t *testing.T) {
	for sign, around := range map[string]files{
		"it has a state, prod.tfstate":                  {"prod.tfstate": state("x", "v")},
		"it has a state, terraform.tfstate.backup":      {"terraform.tfstate": "", "terraform.tfstate.backup": state("x", "v")},
		"it has a backend, local":                       {".terraform/terraform.tfstate": `{"version":3,"backend":{"type":"local","config":{"path":"../gone"}}}`},
		"Terragrunt uses it, in envs/eu/terragrunt.hcl": {"../../.git/HEAD": "", "../eu/terragrunt.hcl": "terraform {\n  source = \"../my módule\"\n}\n"},
		"it is called from envs/prod, which has a backend": {
			"../../.git/HEAD": "", "../prod/main.tf": "terraform {\n  backend \"s3\" {}\n}\nmodule \"m\" {\n  source = \"../my módule\"\n}\n",
		},
	} {
		t.Run(sign, func(t *testing.T) {
			w := newWorld(t, 2, files{"main.tf": requires + thing, ".terraform.lock.hcl": lock("example/acme", "1.0.0")})
			w.write(around)
			w.cloud.Put("x", "v")
			w.run("run").exits(1).says(sign, "--allow-live-apply", "--plan-only")
			w.run("!", "check").exits(0).says(sign, "only plan, from empty state")
			w.onlyRead()
			w.holds("x")
		})
	}
}

func TestPlanThatRunsAProgramNeedsApproval(t *testing.T) {
	marker := filepath.Join(t.TempDir(), "ran")
	w := newWorld(t, 0, files{"main.tf": "data \"external\" \"e\" {\n  program = [\"touch\", \"" + marker + "\"]\n}\n"}, releases{"external": {"2.3.5"}})
	w.run("!", "run", "--plan-only").exits(1).says("runs an external program", "--auto-approve")
	if exists(marker) {
		t.Error("the program ran")
	}
}
