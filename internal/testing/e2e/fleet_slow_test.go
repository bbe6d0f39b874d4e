//go:build slow

package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
	"github.com/tfbisect/tfbisect/internal/testing/testtemporal"
	"github.com/tfbisect/tfbisect/release"
)

// pool is a world with a Temporal server. Only its workers have the releases and the cloud's credentials.
type pool struct {
	*world
	server *testtemporal.Server
	// address is where clients and workers connect.
	address string
	// client is the same module, seen from a machine with neither.
	client *world
	// hangsAfterCreating has the creation that hangs make its object first, so that an interrupt saves it.
	hangsAfterCreating bool
	// creations counts the calls to create y that have reached the cloud since hangsOnce.
	creations atomic.Int32
}

func newPool(w *world) *pool {
	const key = "TFBISECT_FLEET_KEY=a secret text"
	p := &pool{world: w, server: testtemporal.Start(w.T), client: new(*w)}
	p.address = p.server.Address
	p.client.env, p.client.sources = []string{key, "HOME=" + w.TempDir()}, testreleases.Offer(w.T, nil)
	w.env = append(w.env, key, "CLOUD_SECRET=the-workers-credential")
	return p
}

type workerProcess struct {
	*process
	cache string
}

// worker starts one. With the cache of an earlier one, it is that one come back.
func (p *pool) worker(cache string) workerProcess {
	if cache == "" {
		cache = p.TempDir()
	}
	w := workerProcess{&process{world: p.world}, cache}
	w.cmd = exec.Command(testreleases.Binary(p.T), "worker", "--temporal", p.address, "--parallel", "2",
		"--mirror", p.sources.Mirror, "--core-dir", p.sources.CoreDir, "--cache-dir", cache)
	w.cmd.Env, w.cmd.Stdout, w.cmd.Stderr = p.env, &w.stdout, &w.stderr
	p.must(w.cmd.Start())
	p.Cleanup(func() {
		limit := time.AfterFunc(patience, func() { _ = w.cmd.Process.Kill() })
		defer limit.Stop()
		_, _ = w.cmd.Process.Signal(syscall.SIGTERM), w.cmd.Wait()
		if p.Failed() {
			p.Log(w.stderr.String())
		}
	})
	p.until("the worker serves", func() bool { return strings.Contains(w.stderr.String(), "serves task queue") })
	return w
}

func (w workerProcess) kill() {
	w.signal(os.Kill)
	w.wait()
}

func (w workerProcess) isClean() {
	if left, _ := os.ReadDir(filepath.Join(w.cache, "runs")); len(left) > 0 {
		w.Errorf("a worker still has %v", left)
	}
}

func (p *pool) remote(args ...string) []string { return append(args, "--temporal", p.address) }

// holder is the worker whose creation of y hangs, once its ledger says so.
func (p *pool) holder(workers ...workerProcess) (found workerProcess) {
	// The ledger can be ahead of the cloud. A worker that is killed in between leaves the hang to the next trial.
	p.until("the creation hangs", func() bool { return p.creations.Load() > 0 })
	p.until("a worker is in mid-apply", func() bool {
		return slices.ContainsFunc(workers, func(w workerProcess) bool {
			notes, _ := filepath.Glob(filepath.Join(w.cache, "runs/*/trials/*/creating.jsonl"))
			text, _ := os.ReadFile(strings.Join(notes, ""))
			found = w
			return strings.Contains(string(text), "acme_thing.y")
		})
	})
	return found
}

// hangsOnce makes 1.2.0 the first bad release, and the first creation of y hang. Later is called at each later one.
func (p *pool) hangsOnce(later func(n int32)) {
	p.creations.Store(0)
	p.cloud.OnCall(func(c call) fault {
		if c.Op != testcloud.OpCreate || !strings.HasPrefix(c.Name, "y-") {
			return fault{}
		}
		n := p.creations.Add(1)
		if later(n); n == 1 {
			return fault{Hang: true, AfterCreate: p.hangsAfterCreating}
		}
		return fault{Error: map[bool]string{true: "Refused"}[c.Version.Compare("1.2.0") >= 0]}
	})
}

func TestSlowFleetGivesTheSameAnswers(t *testing.T) {
	w := newWorld(t, 0, nil, releases{
		"random": {"3.4.2", "3.4.3", "3.5.0", "3.5.1", "3.6.0", "3.9.0"}, "archive": {"2.2.0", "2.4.1", "2.4.2", "2.8.0"}, "null": {"3.2.1", "3.3.0"},
	})
	p := newPool(w)
	workers := []workerProcess{p.worker(""), p.worker("")}
	for _, c := range []struct {
		fixture string
		code    int
		args    []string
	}{
		{"random-long-password", 0, []string{"bisect", "--bad", "3.5.0", "--find", "both"}},
		{"random-long-password", 3, []string{"bisect", "--good", "3.4.2", "--bad", "3.4.3"}},
		{"random-long-password", 0, []string{"sweep", "--versions", "< 3.6"}},
		{"nightly-three-providers", 2, []string{"check"}},
	} {
		w.dir = filepath.Join(testreleases.Root(t), "fixtures", c.fixture)
		p.client.dir = w.dir
		answer := func(w *world, args []string) (text string) {
			for line := range strings.Lines(w.run(args...).exits(c.code).says("✓").stdout) {
				// Only the time, and the sources in the commands to copy, may differ.
				if !strings.Contains(line, " trials in ") && !strings.Contains(line, "--mirror") {
					text += line
				}
			}
			return text
		}
		args := append(c.args, "--parallel", "1")
		if diff := cmp.Diff(answer(w, args), answer(p.client, p.remote(args...))); diff != "" {
			t.Errorf("%v (-local +fleet):\n%s", c.args, diff)
		}
	}
	p.client.run(p.remote("bisect", "--bad", "9.9.9")...).exits(1).says("has no release 9.9.9")
	p.client.env = append(p.client.env, "TFBISECT_FLEET_KEY=not-the-workers")
	p.client.run(p.remote("bisect")...).exits(1).says("another key")
	out, _ := p.server.Command("workflow", "execute", "--type", "tfbisect.module", "--task-queue", "tfbisect", "--input", `{"job":{}}`).CombinedOutput()
	contains(t, string(out), "FAILED")
	for _, worker := range workers {
		worker.isClean()
	}
}

func TestSlowFleetSurvivesAKilledWorkerAndARestartedServer(t *testing.T) {
	p := newPool(newWorld(t, 4, files{"main.tf": requires + named + second}))
	workers := []workerProcess{p.worker(""), p.worker("")}
	restarted, returned := make(chan struct{}), make(chan struct{})
	p.hangsOnce(func(n int32) {
		if wait, ok := map[int32]chan struct{}{3: restarted, 5: returned}[n]; ok {
			select {
			case <-wait:
			case <-t.Context().Done():
			}
		}
	})
	client := p.client.start(p.remote("bisect", byTrial, "--good", "1.0.0", "--parallel", "1")...)
	lost := p.holder(workers...)
	lost.kill()
	p.until("the search goes on elsewhere", func() bool { return p.creations.Load() == 3 })
	p.server.Restart()
	close(restarted)
	p.until("the search goes on after the restart", func() bool { return p.creations.Load() >= 5 })
	back := p.worker(lost.cache)
	close(returned)
	client.wait().exits(4).says("1.2.0 broke it", "was creating acme_thing.y").hides("are left over:")
	contains(t, back.stderr.String(), "destroyed what trial")
	p.holds()
	// What was being created at the kill stays on record until a person has looked for it.
	if _, err := bisect.Forget(t.Context(), bisect.Spec{CacheDir: lost.cache, Env: p.env}); err != nil {
		t.Error(err)
	}
	workers[0].isClean()
	workers[1].isClean()
}

func TestSlowFleetSearchesWhatMoved(t *testing.T) {
	w := bumped(t)
	p := newPool(w)
	worker := p.worker("")
	w.refuses(testcloud.OpPlan, "Cannot be planned", map[string]release.Version{"1.2.0": "1.0.0", "edited": "1.0.0"})
	r := p.client.json(0, p.remote("bisect", "--plan-only", "--since", "start")...)
	if got := subjects(r); got != "git edit, module.app v1.2.0" {
		t.Errorf("blamed %s", got)
	}
	worker.isClean()
}

func TestSlowFleetListsWhatALostWorkerHolds(t *testing.T) {
	p := newPool(newWorld(t, 3, files{"main.tf": requires + named + second}))
	workers := []workerProcess{p.worker(""), p.worker("")}
	p.hangsOnce(func(int32) {})
	client := p.client.start(p.remote("bisect", byTrial, "--parallel", "1", "--format", "json")...)
	lost := p.holder(workers...)
	lost.kill()
	r := decode[*bisect.Result](client.wait().exits(4))
	if len(r.Leftovers) != 1 || r.Outcome != bisect.Found || !slices.Equal(p.cloud.Things(), []string{"x-" + r.Leftovers[0].TrialID}) {
		t.Fatalf("%s, leftovers %+v, things %v", r.Outcome, r.Leftovers, p.cloud.Things())
	}
	contains(t, p.worker(lost.cache).stderr.String(), r.Leftovers[0].Worker)
	p.holds()
}

func TestSlowFleetWaitsForALostWorkerWhenNamesAreFixed(t *testing.T) {
	p := newPool(newWorld(t, 3, files{"main.tf": requires + thing + second}))
	workers := []workerProcess{p.worker(""), p.worker("")}
	p.hangsOnce(func(int32) {})
	client := p.client.start(p.remote("bisect")...)
	lost := p.holder(workers...)
	lost.kill()
	p.until("the workflow has given the trial up", func() bool {
		_, id, _ := strings.Cut(client.stderr.String(), "tfbisect attach ")
		out, _ := p.server.Command("workflow", "describe", "-w", strings.Fields(id + " none")[0]+"/0").Output()
		return strings.Contains(string(out), "tfbisect.close")
	})
	if created := p.count(testcloud.OpCreate); created != 2 {
		t.Errorf("%d creations: another trial began", created)
	}
	p.worker(lost.cache)
	client.wait().exits(4).says("1.2.0 broke it", "? acme_thing.y").hides("retry")
	p.holds()
}

func TestSlowFleetCancelDetachAndAttach(t *testing.T) {
	p := newPool(newWorld(t, 3, files{"main.tf": requires + thing + second}))
	p.hangsAfterCreating = true
	first := p.worker("")
	for _, args := range [][]string{{"bisect"}, {"bisect", "--upgrade-from", "1.0.0"}} {
		p.hangsOnce(func(int32) {})
		client := p.client.start(p.remote(args...)...)
		p.holder(first)
		client.signal(os.Interrupt)
		client.wait().exits(130)
		p.holds()
	}

	// A worker that is told to stop cleans up, and its trial goes to another.
	p.hangsOnce(func(int32) {})
	id := strings.TrimSpace(p.client.run(p.remote("bisect", "--detach")...).exits(0).stdout)
	p.holder(first).signal(syscall.SIGTERM)
	first.wait().exits(0)
	p.holds()
	p.worker("")
	attach := func(id string) string {
		cmd := exec.Command(testreleases.Binary(t), p.remote("attach", id, "--cache-dir", t.TempDir())...)
		cmd.Env = p.client.env
		out, _ := cmd.CombinedOutput()
		return fmt.Sprintf("%s exit %d", out, cmd.ProcessState.ExitCode())
	}
	for range 2 {
		contains(t, attach(id), "✗ 1.2.0", "1.2.0 broke it", "exit 0")
	}
	contains(t, attach("tfbisect-run-nosuch"), "has no run", "exit 1")
	p.holds()
}

func TestSlowFleetCarriesALargeModuleAndNoSecret(t *testing.T) {
	ballast := make([]byte, 20<<20)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(ballast)
	p := newPool(newWorld(t, 4, files{
		"main.tf":      requires + "variable \"in\" {}\nresource \"acme_thing\" \"x\" {\n  name  = \"x\"\n  value = \"${var.in} ${filemd5(\"ballast\")} ${trimspace(file(\"../../beside.txt\"))}\"\n}\n",
		"ballast":      string(ballast),
		"api":          "#!/bin/sh\necho \"$CLOUD_SECRET\" >\"$SEEN\"\necho http://127.0.0.1:1\nsleep 600\n",
		"tfbisect.hcl": "service \"api\" {\n  command = [\"./api\"]\n}\n", "../../beside.txt": "beside",
	}))
	seen := filepath.Join(t.TempDir(), "seen")
	p.env, p.client.env = append(p.env, "SEEN="+seen), append(p.client.env, "TF_VAR_in=the-clients-variable")
	workers := []workerProcess{p.worker(""), p.worker("")}
	var value sync.Map
	p.cloud.OnCall(func(c call) fault {
		if c.Op == testcloud.OpCreate {
			value.Store(c.Version, c.Value)
		}
		return fault{Drift: map[bool]string{true: "V"}[from(c, testcloud.OpRead, "1.2.0")]}
	})
	p.client.finds("1.1.0", "1.2.0", p.remote("bisect", "--upgrade-from", "1.0.0")...)
	got, _ := value.Load(testcloud.Versions(1)[0])
	started, _ := os.ReadFile(seen)
	contains(t, fmt.Sprint(got, string(started)), "the-clients-variable", " beside", "the-workers-credential")
	used := slices.DeleteFunc(workers, func(w workerProcess) bool { return !strings.Contains(w.stderr.String(), "trial ") })
	if created := p.count(testcloud.OpCreate); len(used) != 1 || created != 2 {
		t.Errorf("%d workers ran trials, and created %d times: want one baseline and the fresh apply on one", len(used), created)
	}
	files, _ := filepath.Glob(p.server.Database + "*")
	var stored []byte
	for _, file := range files {
		content, _ := os.ReadFile(file)
		stored = append(stored, content...)
	}
	for text, want := range map[string]bool{"tfbisect.trial": true, "acme_thing": false, "the-clients-variable": false, "the-workers-credential": false} {
		if strings.Contains(string(stored), text) != want {
			t.Errorf("the server's database has %q: %v", text, !want)
		}
	}
	p.client.stdin = state("x", "v")
	p.client.run(p.remote("bisect", "--state", "-")...).exits(1).says("state never travels")
}

func TestSlowFleetStopsAtLeftoversWithFixedNames(t *testing.T) {
	p := newPool(newWorld(t, 2, files{"a/main.tf": requires + thing, "a/" + lockFile: lock("example/acme", "1.0.0"), "b/main.tf": "resource {{"}))
	p.worker("")
	p.worker("")
	p.breaks(testcloud.OpDelete, "1.0.0", fault{Error: "Not now"})
	id := strings.TrimSpace(p.client.run(p.remote("check", "--recursive", "--detach")...).exits(0).stdout)
	attach := exec.Command(testreleases.Binary(t), p.remote("attach", id, "--cache-dir", t.TempDir())...)
	attach.Env = p.client.env
	out, _ := attach.CombinedOutput()
	contains(t, fmt.Sprint(string(out), attach.ProcessState), "on worker", "- acme_thing.x", "module cannot be read", "exit status 4")
	if created := p.count(testcloud.OpCreate); created != 1 {
		t.Errorf("%d creations", created)
	}
}

func TestSlowFleetPullsStateOnTheWorker(t *testing.T) {
	url, reads := backend(t, state("x", "v"))
	p := newPool(newWorld(t, 4, files{"main.tf": requires + thing, "backend.tf": httpBackend(url)}))
	p.worker("")
	p.worker("")
	p.cloud.Put("x", "v")
	p.breaks(testcloud.OpRead, "1.2.0", fault{Drift: "V"})
	if r := p.client.finds("1.1.0", "1.2.0", p.remote("bisect")...); int(reads.Load()) >= len(r.Trials) {
		t.Errorf("%d reads for %d trials", reads.Load(), len(r.Trials))
	}
	p.onlyRead()
}
