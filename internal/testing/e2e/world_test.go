// Package e2e_test runs the command against real cores, and a provider whose faults each test chooses.
package e2e_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/jonboulle/clockwork"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/cli"
	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
	"github.com/tfbisect/tfbisect/internal/tf/root"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

const core release.Version = "1.8.5"

const (
	requires = "terraform {\n  required_providers {\n    acme = { source = \"example/acme\" }\n  }\n}\n"
	thing    = "resource \"acme_thing\" \"x\" {\n  name  = \"x\"\n  value = \"v\"\n}\n"
	// named is a thing whose name differs from trial to trial, with byTrial.
	named   = "variable \"name\" {}\nresource \"acme_thing\" \"x\" {\n  name  = var.name\n  value = \"v\"\n}\n"
	byTrial = "--var=name=x-${trial.id}"
)

type (
	files    map[string]string
	releases map[string][]release.Version
	call     = testcloud.Call
	fault    = testcloud.Fault
)

// world is a module, a cloud and the releases on offer.
type world struct {
	*testing.T
	cloud   *testcloud.Cloud
	sources testreleases.Sources
	// base holds dir, which is the module, and whatever lies beside it.
	base, dir, cache string
	env              []string
	stdin            string
	// shared is set when the cloud may hold other people's things, so that commands get --auto-approve and no more.
	shared bool
}

// newWorld offers acme 1.0.0 and on, n releases in all.
func newWorld(t *testing.T, n int, module files, more ...releases) *world {
	t.Helper()
	t.Parallel()
	offered := releases{"terraform": {core}}
	for _, m := range more {
		for name, versions := range m {
			offered[name] = versions
		}
	}
	w := &world{T: t, cloud: testcloud.New(t), sources: testreleases.Offer(t, offered), base: t.TempDir(), cache: filepath.Join(t.TempDir(), "cache")}
	w.cloud.Offer(t, w.sources, "acme", testcloud.Versions(n)...)
	w.dir = filepath.Join(w.base, "envs", "my módule")
	w.env = append(w.cloud.Env(), "PATH="+os.Getenv("PATH"), "HOME="+t.TempDir())
	w.write(module)
	return w
}

func (w *world) write(module files) {
	w.Helper()
	for name, content := range module {
		path := filepath.Join(w.dir, name)
		w.must(os.MkdirAll(filepath.Dir(path), 0o755))
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			w.must(os.Symlink(target, path))
		} else {
			w.must(os.WriteFile(path, []byte(content), 0o755))
		}
	}
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// from reports whether a call is of one operation, by a release at or after first.
func from(c call, op testcloud.Op, first release.Version) bool {
	return c.Op == op && c.Version.Compare(first) >= 0
}

// breaks gives one operation a fault from a release on.
func (w *world) breaks(op testcloud.Op, first release.Version, f fault) {
	w.cloud.OnCall(func(c call) fault {
		if from(c, op, first) {
			return f
		}
		return fault{}
	})
}

func (w *world) count(op testcloud.Op) int {
	return len(slices.DeleteFunc(w.cloud.Calls(), func(c call) bool { return c.Op != op }))
}

// args completes a command line with the module, its sources and approval. A "!" first leaves the approval out.
func (w *world) args(args []string) []string {
	approve := []string{"--auto-approve"}
	if args[0] == "!" {
		args, approve = args[1:], nil
	}
	switch args[0] {
	case "cleanup":
		return slices.Concat(args, approve, []string{"--cache-dir", w.cache})
	case "cache", "version":
		return append(args, "--cache-dir", w.cache)
	case "versions":
		approve = nil
	}
	// Most modules give their things fixed names. The flag would make a live one apply, where it otherwise plans.
	if approve != nil && !w.shared && !slices.Contains(args, "--plan-only") && !w.isLive() {
		approve = append(approve, "--allow-live-apply")
	}
	return slices.Concat(args[:1], []string{w.dir, "--mirror", w.sources.Mirror, "--core-dir", w.sources.CoreDir, "--cache-dir", w.cache}, approve, args[1:])
}

func (w *world) isLive() bool {
	state, err := root.FindState(w.dir, w.dir, scenario.Scenario{Core: release.Terraform}, "", w.env)
	return err != nil || state.Live != "" || (&root.Survey{Env: w.env}).Sign(w.dir) != ""
}

// ran is how a command ended.
type ran struct {
	*testing.T
	code           int
	stdout, stderr string
}

// run runs the command in this process, where the race detector sees it, and checks that it wrote nothing of the user's.
func (w *world) run(args ...string) ran {
	w.Helper()
	before := w.snapshot()
	var stdout, stderr output
	ctx, cancel := context.WithTimeout(clockwork.AddToContext(w.Context(), noBackOff{}), 3*patience)
	defer cancel()
	code := cli.Main(ctx, cli.Process{Args: w.args(args), Env: w.env, Stdin: strings.NewReader(w.stdin), Stdout: &stdout, Stderr: &stderr})
	if diff := cmp.Diff(before, w.snapshot()); diff != "" {
		w.Errorf("the user's files were changed:\n%s", diff)
	}
	return ran{w.T, code, stdout.String(), stderr.String()}
}

// noBackOff is a clock on which every wait before a retry is over at once.
type noBackOff struct{ clockwork.Clock }

func (noBackOff) After(time.Duration) <-chan time.Time { return time.After(0) }

// json runs a command, and checks its exit code.
func (w *world) json(code int, args ...string) *bisect.Result {
	w.Helper()
	return decode[*bisect.Result](w.run(append(args, "--format", "json")...).exits(code))
}

func decode[T any](r ran) (value T) {
	r.Helper()
	if err := json.Unmarshal([]byte(r.stdout), &value); err != nil {
		r.Fatalf("%v\n%s\n%s", err, r.stdout, r.stderr)
	}
	return value
}

// finds checks that a search ends with one regression, and leaves nothing.
func (w *world) finds(before, after release.Version, args ...string) *bisect.Result {
	w.Helper()
	things := w.cloud.Things()
	r := w.json(0, args...)
	if len(r.Boundaries) != 1 || r.Boundaries[0].Before != before || r.Boundaries[0].After != after {
		w.Errorf("got %s %+v, want %s to %s", r.Outcome, r.Boundaries, before, after)
	}
	w.holds(things...)
	return r
}

// holds checks that the cloud has just these things, and that no run has left files.
func (w *world) holds(things ...string) {
	w.Helper()
	if got := w.cloud.Things(); !slices.Equal(got, things) {
		w.Errorf("the cloud holds %q, want %q", got, things)
	}
	if left, _ := os.ReadDir(filepath.Join(w.cache, "runs")); len(left) > 0 {
		w.Errorf("the cache still has %v", left)
	}
}

func (w *world) snapshot() map[string]string {
	all := map[string]string{}
	w.must(filepath.WalkDir(w.base, func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := d.Info()
		all[path] = fmt.Sprint(info.Mode(), info.Size(), info.ModTime())
		return err
	}))
	return all
}

func (r ran) exits(code int) ran {
	r.Helper()
	if r.code != code {
		r.Fatalf("exit code %d, want %d\nstdout:\n%s\nstderr:\n%s", r.code, code, r.stdout, r.stderr)
	}
	return r
}

func (r ran) says(phrases ...string) ran {
	r.Helper()
	contains(r.T, r.stdout+r.stderr, phrases...)
	return r
}

func (r ran) hides(phrases ...string) ran {
	r.Helper()
	for _, phrase := range phrases {
		if strings.Contains(r.stdout+r.stderr, phrase) {
			r.Errorf("%q shows in:\n%s\n%s", phrase, r.stdout, r.stderr)
		}
	}
	return r
}

func contains(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is missing from:\n%s", phrase, text)
		}
	}
}

// output is a buffer that may be read while it is written.
type output struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buf.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buf.String()
}

// process is the built command, for tests that send signals.
type process struct {
	*world
	cmd            *exec.Cmd
	stdout, stderr output
}

func (w *world) start(args ...string) *process {
	w.Helper()
	p := &process{world: w, cmd: exec.Command(testreleases.Binary(w.T), w.args(args)...)}
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = w.env, &p.stdout, &p.stderr, time.Second
	w.must(p.cmd.Start())
	w.Cleanup(func() { _ = p.cmd.Process.Kill() })
	return p
}

func (p *process) signal(s os.Signal) { p.must(p.cmd.Process.Signal(s)) }

// patience only keeps a broken test from hanging.
const patience = 3 * time.Minute

func (p *process) wait() ran {
	p.Helper()
	limit := time.AfterFunc(patience, func() { _ = p.cmd.Process.Kill() })
	if _ = p.cmd.Wait(); !limit.Stop() {
		p.Fatalf("gave up waiting for the command to end:\n%s", p.stderr.String())
	}
	return ran{p.T, p.cmd.ProcessState.ExitCode(), p.stdout.String(), p.stderr.String()}
}

// interruptTwice sends two interrupts that count as two.
func (p *process) interruptTwice() {
	p.Helper()
	p.signal(os.Interrupt)
	p.interruptAgain()
}

func (p *process) interruptAgain() {
	p.Helper()
	p.until("it has heard", func() bool { return strings.Contains(p.stderr.String(), "Interrupt again") })
	p.signal(os.Interrupt)
}

// until waits for something to happen.
func (w *world) until(what string, done func() bool) {
	w.Helper()
	for limit := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(limit) {
			w.Fatalf("gave up waiting until %s", what)
		}
	}
}

// state is what Terraform writes for one thing.
func state(name, value string) string {
	return fmt.Sprintf(`{"version":4,"terraform_version":"1.8.5","serial":1,"lineage":"0f1e2d3c-4b5a-4978-8695-a4b3c2d1e0f9","outputs":{},"resources":[
{"mode":"managed","type":"acme_thing","name":"x","provider":"provider[\"registry.terraform.io/example/acme\"]",
"instances":[{"schema_version":0,"attributes":{"id":%[1]q,"name":%[1]q,"value":%q,"memo":null}}]}]}`, name, value)
}

func lock(provider string, v release.Version) string {
	return fmt.Sprintf("provider \"registry.terraform.io/%s\" {\n  version = %q\n}\n", provider, v)
}
