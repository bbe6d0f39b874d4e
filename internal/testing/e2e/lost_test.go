package e2e_test

import (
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
	"github.com/tfbisect/tfbisect/release"
)

func (w *world) heals() { w.cloud.OnCall(func(call) fault { return fault{} }) }

// killedWhileDestroying leaves a dead run that has x and y on record, and returns the path of its state.
func (w *world) killedWhileDestroying(args ...string) string {
	w.Helper()
	w.breaks(testcloud.OpDelete, "1.0.0", fault{Hang: true, IgnoreStop: true})
	p := w.start(append([]string{"run"}, args...)...)
	w.until("the destroy hangs", func() bool { return w.count(testcloud.OpDelete) > 0 })
	p.signal(os.Kill)
	p.wait()
	w.heals()
	trials, _ := filepath.Glob(filepath.Join(w.cache, "runs/*/trials/*/ledger.json"))
	real, _ := filepath.EvalSymlinks(w.dir)
	return filepath.Join(filepath.Dir(trials[0]), "fs", real, "terraform.tfstate")
}

func TestStateThatAKillCutShortIsNotTakenForClean(t *testing.T) {
	for name, damage := range map[string]func(path string) error{
		"empty":   func(path string) error { return os.Truncate(path, 0) },
		"cut":     func(path string) error { return os.Truncate(path, 100) },
		"missing": os.Remove,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 1, files{"main.tf": requires + thing + second})
			state := w.killedWhileDestroying()
			w.must(damage(state))
			w.must(os.RemoveAll(state + ".backup"))
			w.run("cleanup", "--dry-run").exits(0).says("- acme_thing.x", "- acme_thing.y")
			w.run("cleanup").exits(0)
			w.holds()
		})
	}
}

func TestStateWithNoWholeCopyStaysOnRecord(t *testing.T) {
	w := newWorld(t, 1, files{"main.tf": requires + thing + second})
	state := w.killedWhileDestroying()
	copies, _ := filepath.Glob(filepath.Join(w.cache, "runs/*/trials/*/whole.tfstate"))
	for _, path := range []string{state, state + ".backup", copies[0]} {
		w.must(os.WriteFile(path, nil, 0o600))
	}
	w.run("cleanup", "--forget").exits(4).says("the state is damaged")
}

func TestSignalsThatArriveTogetherAreOneInterrupt(t *testing.T) {
	w := newWorld(t, 1, files{"main.tf": requires + thing + second})
	w.hangsOnSecond(fault{AfterCreate: true})
	p := w.start("run")
	w.until("both exist", func() bool { return len(w.cloud.Things()) == 2 })
	p.signal(syscall.SIGTERM)
	p.signal(os.Interrupt)
	p.wait().exits(130)
	w.holds()
}

func TestSIGTERMToEveryProcessLosesNothing(t *testing.T) {
	for _, op := range []testcloud.Op{testcloud.OpCreate, testcloud.OpDelete} {
		t.Run(string(op), func(t *testing.T) {
			w := newWorld(t, 1, files{"main.tf": requires + thing + second})
			var hung atomic.Bool
			w.cloud.OnCall(func(c call) fault {
				hangs := c.Op == op && strings.HasPrefix(c.Name, "y-") && hung.CompareAndSwap(false, true)
				return fault{Hang: hangs, IgnoreStop: true}
			})
			out := t.TempDir()
			args := []string{"run"}
			for _, name := range reportNames {
				args = append(args, "--report", filepath.Join(out, name))
			}
			p := w.start(args...)
			w.until("y hangs", hung.Load)
			all, _ := psutil.Processes()
			for _, one := range all {
				if env, _ := one.Environ(); slices.Contains(env, w.cloud.Env()[0]) {
					_ = one.Terminate()
				}
			}
			r := p.wait()
			if things := w.cloud.Things(); len(things) > 0 {
				t.Errorf("%v is left:\n%s", things, r.stderr)
			}
			if op == testcloud.OpCreate {
				r.exits(4).says("? acme_thing.y (trial")
				for _, name := range reportNames {
					text, _ := os.ReadFile(filepath.Join(out, name))
					contains(t, string(text), "acme_thing.y")
				}
				w.run("cleanup").exits(4).says("acme_thing.y was being created")
			}
			w.run("cleanup", "--forget").exits(0)
			w.holds()
		})
	}
}

func TestFailedCreationThatIsInNoStateIsInEveryReport(t *testing.T) {
	for _, version := range []release.Version{"0.13.7", core} {
		t.Run(string(version), func(t *testing.T) {
			w := newWorld(t, 1, files{"main.tf": requires + thing + second}, releases{"terraform": {version}})
			w.cloud.OnCall(func(c call) fault {
				if c.Op == testcloud.OpCreate && c.Name != "x" {
					return fault{Error: "The install failed", AfterCreate: true, Unsaved: true}
				}
				return fault{}
			})
			args, out := []string{"run"}, t.TempDir()
			for _, name := range []string{"r.json", "r.md", "r.html", "r.xml"} {
				args = append(args, "--report", filepath.Join(out, name))
			}
			w.env = append(w.env, "GITHUB_ACTIONS=true")
			r := w.run(args...).exits(0).says("? acme_thing.y (trial t", "::warning")
			reports, _ := filepath.Glob(filepath.Join(out, "*"))
			for _, path := range reports {
				text, _ := os.ReadFile(path)
				contains(t, string(text), "acme_thing.y", "it is in no state")
			}
			if r.hides("? acme_thing.x"); len(reports) != 4 {
				t.Errorf("reports: %v", reports)
			}
			w.holds("y-x")
		})
	}
}

func TestCrashOrphansWhatIsInFlightAndLaterTrialsSaySo(t *testing.T) {
	w := newWorld(t, 2, files{"main.tf": requires + thing + "resource \"terraform_data\" \"d\" {}\n"})
	w.breaks(testcloud.OpCreate, "1.1.0", fault{Panic: true, AfterCreate: true})
	r := w.json(4, "bisect", "--good", "1.0.0", "--bad", "1.1.0")
	if len(r.Unaccounted) != 1 || r.Unaccounted[0].Address != "acme_thing.x" || len(r.Leftovers) > 0 {
		t.Fatalf("unaccounted %+v, leftovers %+v", r.Unaccounted, r.Leftovers)
	}
	collided := "it collided with acme_thing.x, which trial " + r.Unaccounted[0].Trial
	if last := r.Trials[len(r.Trials)-1]; last.Verdict != bisect.Untestable || !strings.Contains(last.Reason, collided) {
		t.Errorf("the last trial: %+v", last)
	}
	w.run("run", "--version", "1.0.0").exits(3).says(collided, "must be deleted by hand")
	w.run("cleanup").exits(4).says("acme_thing.x was being created", r.Unaccounted[0].Trial)
	w.run("cleanup", "--forget").exits(0)
	w.holds("x")
}

func TestNoCommandPassesWithALostObject(t *testing.T) {
	for _, command := range []string{"bisect", "sweep", "check", "run"} {
		t.Run(command, func(t *testing.T) {
			w := newWorld(t, 2, files{"main.tf": requires + named})
			w.breaks(testcloud.OpCreate, "1.1.0", fault{Panic: true, AfterCreate: true})
			args, junit := []string{command, byTrial}, filepath.Join(t.TempDir(), "r.xml")
			if command == "run" {
				args = append(args, "--version=1.1.0")
			}
			w.run(append(args, "--report", junit)...).exits(4).says("? acme_thing.x (trial", "--forget")
			text, _ := os.ReadFile(junit)
			contains(t, string(text), `<error message="`, "no state knows of")
			w.run("cleanup").exits(4)
			w.run("cleanup", "--forget").exits(0)
		})
	}
}

func TestCrashLosesNothingThatEndsWithAService(t *testing.T) {
	for variable, code := range map[string]int{"ACME_ENDPOINT": 0, "OTHER_ENDPOINT": 4} {
		t.Run(variable, func(t *testing.T) {
			w := newWorld(t, 1, files{
				"main.tf": requires + thing,
				"tfbisect.hcl": "service \"api\" {\n  command = [\"sh\", \"-c\", \"echo $API; sleep 600\"]\n}\n" +
					"env = { " + variable + " = service.api.url }\n",
			})
			_, url, _ := strings.Cut(w.cloud.Env()[0], "=")
			w.env = append(w.env, "API="+url)
			w.breaks(testcloud.OpCreate, "1.0.0", fault{Panic: true})
			w.run("run").exits(code).says("? acme_thing.x (trial")
			w.run("cleanup").exits(code)
		})
	}
}

func TestObjectThatWasThereFirstIsNotUnaccounted(t *testing.T) {
	w := newWorld(t, 1, files{"main.tf": requires + thing})
	w.cloud.Put("x", "somebody else's")
	if r := w.json(3, "run"); len(r.Unaccounted) > 0 {
		t.Errorf("%+v", r.Unaccounted)
	}
}

func TestObjectSavedUnderANameInUseIsNotDestroyed(t *testing.T) {
	w := newWorld(t, 1, files{"main.tf": requires + thing + second})
	w.cloud.OnCall(func(c call) fault {
		if c.Op == testcloud.OpCreate && c.Name != "x" {
			return fault{Error: "A thing of that name already exists", AfterCreate: true}
		}
		return fault{}
	})
	w.run("run").exits(4).says("acme_thing.y", "may be somebody else's")
	w.run("cleanup", "--forget").exits(0)
	w.holds("y-x")

	w.write(files{"main.tf": requires + named})
	w.run("run", byTrial).exits(3)
	w.holds("y-x")
}

func TestWhatADestroyOnlyForgetsIsALeftover(t *testing.T) {
	w := newWorld(t, 1, files{"main.tf": requires + thing + "resource \"acme_thing\" \"kept\" {\n  name = \"kept\"\n  skip_destroy = true\n}\n"})
	w.run("run").exits(4).says("has skip_destroy", "acme_thing.kept (id kept) was forgotten, not destroyed, because of skip_destroy", "--forget").hides("- acme_thing.x")
	w.run("cleanup").exits(4).says("- acme_thing.kept")
	w.run("cleanup", "--forget").exits(0)
	w.holds("kept")
}

func TestRemovedBlockForgetsNothingDuringACleanup(t *testing.T) {
	w := newWorld(t, 1, files{
		"main.tf":      requires + thing + things("other"),
		"gone/main.tf": requires + things("other") + "removed {\n  from = acme_thing.x\n  lifecycle {\n    destroy = false\n  }\n}\n",
		"tfbisect.hcl": "step \"apply\" {}\nstep \"refresh\" {\n  dir = \"gone\"\n}\n",
	})
	w.run("run").exits(0)
	w.holds()
}

func TestCleanupKeepsTheRunsMirror(t *testing.T) {
	w := newWorld(t, 1, files{"main.tf": requires + thing + second})
	w.killedWhileDestroying()
	away := filepath.Join(t.TempDir(), "away")
	w.must(os.Rename(w.sources.Mirror, away))
	w.run("cleanup").exits(4).says("- acme_thing.x", w.sources.Mirror+" is not a folder")
	w.must(os.Rename(away, w.sources.Mirror))
	w.run("cleanup").exits(0)
	w.holds()
}

func TestCleanupKeepsTheRunsCLIConfiguration(t *testing.T) {
	w := newWorld(t, 1, files{"main.tf": requires + thing + second})
	config := filepath.Join(t.TempDir(), "cli.tfrc")
	mirrored := []byte("provider_installation {\n  filesystem_mirror {\n    path = \"" + w.sources.Mirror + "\"\n  }\n}\n")
	w.must(os.WriteFile(config, mirrored, 0o600))
	plain := slices.Clip(w.env)
	w.env = append(plain, "TF_CLI_CONFIG_FILE="+config)
	w.killedWhileDestroying("--mirror=")

	w.must(os.WriteFile(config, []byte("provider_installation {"), 0o600))
	w.run("version").says("left over")
	w.run("cleanup").exits(4).says("- acme_thing.x", "the CLI configuration")
	w.must(os.Remove(config))
	w.run("cleanup").exits(4).says("now they would come from direct")
	w.must(os.WriteFile(config, mirrored, 0o600))
	w.env = plain
	w.run("cleanup").exits(0)
	w.holds()
}

func TestSlowDestroyShowsProgressAfterTheAnswer(t *testing.T) {
	for command, answer := range map[string]string{"run": "is good", "check": "clean"} {
		t.Run(command, func(t *testing.T) {
			w := newWorld(t, 1, files{"main.tf": requires + thing + second})
			proceed := make(chan struct{})
			w.cloud.OnCall(func(c call) fault {
				if c.Op == testcloud.OpDelete && c.Name == "x" {
					select {
					case <-proceed:
					case <-t.Context().Done():
					}
				}
				return fault{}
			})
			p := w.start(command)
			w.until("the answer and the progress show", func() bool {
				return strings.Contains(p.stdout.String(), answer) && strings.Contains(p.stderr.String(), "1 of 2 objects gone")
			})
			close(proceed)
			p.wait().exits(0)
			w.holds()
		})
	}
}

func TestObjectInAnEncryptedStateIsNotUnaccounted(t *testing.T) {
	w := newWorld(t, 1, files{"main.tofu": requires + thing + encryption}, releases{"opentofu": {"1.11.5"}})
	w.breaks(testcloud.OpCreate, "1.0.0", fault{Error: "Half done", AfterCreate: true})
	w.run("run").exits(0).hides("no state knows")
	w.holds()
}
