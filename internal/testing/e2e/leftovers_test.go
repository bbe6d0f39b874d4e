package e2e_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	psutil "github.com/shirou/gopsutil/v4/process"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/sandbox"
)

// second is created after x, so that x exists while it is being created.
const second = "resource \"acme_thing\" \"y\" {\n  name = \"y-${acme_thing.x.id}\"\n}\n"

// hangsOnSecond makes the creation of y hang, and returns a test for whether it has begun.
func (w *world) hangsOnSecond(f fault) func() bool {
	var begun atomic.Bool
	f.Hang = true
	w.cloud.OnCall(func(c call) fault {
		if c.Op == testcloud.OpCreate && strings.HasPrefix(c.Name, "y-") {
			begun.Store(true)
			return f
		}
		return fault{}
	})
	return begun.Load
}

// processes lists the commands that still run with this world's environment.
func (w *world) processes() (names []string) {
	all, _ := psutil.Processes()
	for _, p := range all {
		if env, _ := p.Environ(); slices.Contains(env, w.cloud.Env()[0]) {
			name, _ := p.Cmdline()
			names = append(names, name)
		}
	}
	return names
}

func (w *world) isQuiet() {
	w.Helper()
	if left := w.processes(); len(left) > 0 {
		w.Errorf("still running: %q", left)
	}
}

func TestFirstSignalStopsGracefullyAndDestroys(t *testing.T) {
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(signal.String(), func(t *testing.T) {
			w := newWorld(t, 3, files{"main.tf": requires + thing + second})
			w.hangsOnSecond(fault{AfterCreate: true})
			p := w.start("bisect")
			w.until("both exist", func() bool { return len(w.cloud.Things()) == 2 })
			if entries, _ := filepath.Glob(filepath.Join(w.cache, "runs/*/trials/*/ledger.json")); len(entries) != 1 {
				t.Errorf("ledger entries during the apply: %v", entries)
			}
			p.signal(signal)
			if r := p.wait().exits(130); r.stdout != "" || w.count(testcloud.OpCreate) != 2 {
				t.Errorf("it went on: %s", r.stdout)
			}
			w.holds()
			w.isQuiet()
		})
	}
}

func TestSecondSignalLeavesAtOnceAndCleanupFinishes(t *testing.T) {
	w := newWorld(t, 2, files{"main.tf": requires + thing})
	w.breaks(testcloud.OpDelete, "1.0.0", fault{Hang: true, IgnoreStop: true})
	p := w.start("bisect")
	w.until("the destroy hangs", func() bool { return w.count(testcloud.OpDelete) > 0 })
	p.interruptTwice()
	p.wait().exits(4).says("- acme_thing.x", "tfbisect cleanup --cache-dir")
	w.isQuiet()

	w.run("versions").exits(0).says("left over", "tfbisect cleanup")
	w.run("!", "cleanup").exits(1).says("--auto-approve")
	w.run("!", "cleanup", "--dry-run").exits(0).says("acme_thing.x")
	if w.cloud.OnCall(func(call) fault { return fault{} }); len(w.cloud.Things()) != 1 {
		t.Fatalf("things: %v", w.cloud.Things())
	}
	w.run("cleanup").exits(0).says("Destroyed", "acme_thing.x")
	w.holds()
	w.run("versions").exits(0).hides("left over")
}

func TestCleanupAfterAKill(t *testing.T) {
	w := newWorld(t, 2, files{
		"main.tf": requires + "variable \"url\" {}\nvariable \"needed\" {}\n" + named + second,
		// The service and its child outlive the kill.
		"api":          "#!/bin/sh\necho http://127.0.0.1:1\nsleep 600\n",
		"tfbisect.hcl": "service \"api\" {\n  command = [\"./api\"]\n}\nvariables = { name = \"n-${trial.id}\", url = service.api.url }\n",
	})
	begun := w.hangsOnSecond(fault{IgnoreStop: true})
	plain := slices.Clone(w.env)
	w.env = append(w.env, "TF_VAR_needed=yes", "AWS_SECRET_ACCESS_KEY=never-on-disk")
	p := w.start("run")
	w.until("y is being created", func() bool {
		notes, _ := filepath.Glob(filepath.Join(w.cache, "runs/*/trials/*/creating.jsonl"))
		text, _ := os.ReadFile(strings.Join(notes, ""))
		return begun() && strings.Contains(string(text), "acme_thing.y")
	})

	w.run("cleanup").exits(0).hides("Destroyed", "Ended")
	if len(w.cloud.Things()) != 1 {
		t.Fatal("cleanup touched a live run")
	}
	p.signal(os.Kill)
	if p.wait(); len(w.processes()) == 0 {
		t.Fatal("nothing outlived the kill, so this test shows nothing")
	}
	w.must(filepath.WalkDir(filepath.Join(w.cache, "runs"), func(path string, d fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path)
		if info, _ := d.Info(); filepath.Base(filepath.Dir(path)) == "runs" && info.Mode().Perm()&0o077 != 0 || strings.Contains(string(content), "never-on-disk") {
			t.Errorf("%s is not private, or holds a credential", path)
		}
		return err
	}))

	// The module and the variable are gone by the time someone cleans up.
	w.env = plain
	w.must(os.RemoveAll(w.dir))
	result := decode[sandbox.CleanupResult](w.run("cleanup", "--format", "json").exits(4))
	if len(result.Destroyed) != 1 || len(result.Remaining) != 1 || !slices.Equal(result.Remaining[0].Uncertain, []string{"acme_thing.y"}) || result.Processes == 0 {
		t.Errorf("%+v", result)
	}
	w.run("!", "cleanup").exits(4).says("acme_thing.y was being created", "--forget").hides("acme_thing.x")
	w.run("!", "cleanup", "--forget").exits(0).says("Dropped from the record", "acme_thing.y")
	w.holds()
	w.isQuiet()
}

// Newer cores save their state only now and then during an apply.
func TestCleanupFindsWhatTheKilledCoreHadNotSaved(t *testing.T) {
	w := newWorld(t, 1, files{"main.tf": requires + thing + second}, releases{"terraform": {"1.15.5"}})
	w.hangsOnSecond(fault{IgnoreStop: true})
	p := w.start("run")
	var trial string
	w.until("y is being created", func() bool {
		notes, _ := filepath.Glob(filepath.Join(w.cache, "runs/*/trials/*/creating.jsonl"))
		text, _ := os.ReadFile(strings.Join(notes, ""))
		trial = filepath.Dir(strings.Join(notes, ""))
		return strings.Contains(string(text), "acme_thing.y")
	})
	p.signal(os.Kill)
	p.wait()
	real, _ := filepath.EvalSymlinks(w.dir)
	w.must(os.WriteFile(filepath.Join(trial, "fs", real, "terraform.tfstate"), nil, 0o600))
	w.must(os.RemoveAll(filepath.Join(trial, "whole.tfstate")))
	w.run("cleanup", "--forget").exits(0).says("- acme_thing.x", "? acme_thing.y")
	w.holds()
}

func TestAnotherReleaseDestroysWhatTheBadOneCannot(t *testing.T) {
	const protected = "resource \"acme_thing\" \"x\" {\n  name = \"x\"\n  lifecycle {\n    prevent_destroy = true\n  }\n}\n"
	w := newWorld(t, 4, files{"main.tf": requires + protected})
	w.breaks(testcloud.OpDelete, "1.1.0", fault{Panic: true})
	w.run("run", "--version", "1.3.0").exits(0)
	w.holds()
}

func TestWhatCannotBeDestroyedIsKeptOnRecord(t *testing.T) {
	w := newWorld(t, 3, files{"main.tf": requires + thing})
	w.breaks(testcloud.OpDelete, "1.0.0", fault{Error: "Deletion protection is on"})
	r := w.json(4, "bisect", "--good", "1.0.0")
	if len(r.Leftovers) != 1 || r.Outcome != bisect.Inconclusive || w.count(testcloud.OpCreate) != 1 {
		t.Fatalf("%s after %d creates, leftovers %+v", r.Outcome, w.count(testcloud.OpCreate), r.Leftovers)
	}
	kept, _ := os.ReadFile(r.Leftovers[0].State)
	contains(t, string(kept)+fmt.Sprint(r.Leftovers[0]), `"acme_thing"`, "[acme_thing.x]", "Deletion protection is on")
	w.run("cleanup").exits(4).says("Still left over", "Deletion protection")
	w.cloud.OnCall(func(call) fault { return fault{} })
	w.run("cleanup").exits(0)
	w.holds()
}

func TestHangingReleaseTimesOut(t *testing.T) {
	w := newWorld(t, 2, files{"main.tf": requires + thing + second})
	w.hangsOnSecond(fault{AfterCreate: true})
	w.run("run", "--timeout", "10s").exits(3).says("untestable", "took longer than 10s")
	w.holds()
	w.breaks(testcloud.OpPlan, "1.0.0", fault{Hang: true, IgnoreStop: true})
	w.run("bisect", "--plan-only", "--timeout", "1s", "--bad", "1.1.0").exits(3).says("cannot be tested", "--timeout")
	w.isQuiet()
}

func TestProvisionersDaemonDoesNotOutliveTheCommand(t *testing.T) {
	w := newWorld(t, 1, files{"main.tf": `resource "terraform_data" "d" {
  provisioner "local-exec" {
    command = "setsid sleep 600 >/dev/null 2>&1 &"
  }
}
`})
	w.run("run").exits(0).says("has a provisioner")
	w.isQuiet()
}

func TestApprovalWarnsOfWhatIsolationCannotCover(t *testing.T) {
	w := newWorld(t, 1, files{"main.tf": requires + named + `
resource "acme_thing" "fixed" { name = "prod" }
resource "local_file" "f" {
  filename = "/etc/motd"
  content  = ""
}
data "external" "e" { program = ["true"] }
data "terraform_remote_state" "s" { backend = "local" }
`}, releases{"local": {"2.5.3"}, "external": {"2.3.5"}})
	w.run("bisect", "--provider", "acme", "--dry-run", byTrial).exits(0).hides("acme_thing.x (main").says(
		"acme_thing.fixed (main.tf:12) has a fixed name", "writes to a path outside the copy", "runs an external program", "reads another configuration's real state")
}

const encryption = `terraform {
  encryption {
    key_provider "pbkdf2" "k" {
      passphrase = "correct horse battery staple"
      iterations = 200000
    }
    method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
    state { method = method.aes_gcm.m }
  }
}
`

func TestEncryptedStateIsNeverTakenForEmpty(t *testing.T) {
	w := newWorld(t, 1, files{"main.tofu": requires + thing + encryption}, releases{"opentofu": {"1.11.5"}})
	w.run("run").exits(0)
	w.holds()
	w.breaks(testcloud.OpRead, "1.0.0", fault{Hang: true, IgnoreStop: true})
	reads := w.count(testcloud.OpRead)
	p := w.start("run")
	w.until("the plan hangs", func() bool { return w.count(testcloud.OpRead) > reads })
	p.signal(os.Interrupt)
	w.until("the destroy hangs", func() bool { return w.count(testcloud.OpRead) > reads+1 })
	p.interruptAgain()
	p.wait().exits(4).says("whatever its state holds")
	w.cloud.OnCall(func(call) fault { return fault{} })
	w.run("cleanup").exits(0)
	w.holds()
}

func TestWhatSeveralStepsForgotOutlastsFailingCleanups(t *testing.T) {
	block := func(name string) string {
		return fmt.Sprintf("resource \"acme_thing\" %q {\n  name = \"%[1]s${var.n}\"\n}\n", name)
	}
	w := newWorld(t, 1, files{"main.tf": requires + "variable \"n\" {}\n" + block("a") + block("b"), "tfbisect.hcl": `variables = { n = 1 }
step "apply" {}
step "forget" { address = "acme_thing.a" }
step "forget" { address = "acme_thing.b" }
step "apply" { variables = { n = 2 } }
`})
	refuses := func(names ...string) {
		w.cloud.OnCall(func(c call) fault {
			return map[bool]fault{true: {Error: "Not now"}}[c.Op == testcloud.OpDelete && slices.Contains(names, c.Name)]
		})
	}
	refuses("a1", "a2")
	w.run("run").exits(4)
	w.run("cleanup").exits(4)
	refuses()
	w.run("cleanup").exits(0)
	w.holds()
}
