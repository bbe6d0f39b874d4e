package testcloud_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
	"github.com/tfbisect/tfbisect/release"
)

const oneThing = `resource "acme_thing" "x" {
  name   = "x"
  value  = "one"
  memo   = "hunter2"
}`

// workspace is a module that a real Terraform runs against a cloud of its own.
type workspace struct {
	*testcloud.Cloud
	t                 *testing.T
	core, mirror, dir string
}

func newWorkspace(t *testing.T, config string) workspace {
	t.Helper()
	t.Parallel()
	sources := testreleases.Offer(t, nil)
	w := workspace{testcloud.New(t), t, testreleases.Core(t, release.Terraform, "1.8.5"), sources.Mirror, t.TempDir()}
	w.Offer(t, sources, "acme", testcloud.Versions(2)...)
	w.Offer(t, sources, "acme-beta", "2.0.0-rc1")
	w.write("main.tf", config)
	w.use("1.0.0")
	return w
}

func (w workspace) write(name, text string) {
	w.t.Helper()
	if err := os.WriteFile(filepath.Join(w.dir, name), []byte(text+"\n"), 0o644); err != nil {
		w.t.Fatal(err)
	}
}

func (w workspace) use(v release.Version) {
	w.t.Helper()
	w.write("versions.tf", fmt.Sprintf(`terraform {
		required_providers {
			acme      = { source = "example/acme", version = %q }
			acme-beta = { source = "example/acme-beta", version = "2.0.0-rc1" }
		}
	}`, v))
	w.run("init -upgrade", "successfully initialized")
}

func (w workspace) command(line string) *exec.Cmd {
	cmd := exec.CommandContext(w.t.Context(), w.core, strings.Fields(line)...)
	if cmd.Args[1] == "init" {
		cmd.Args = append(cmd.Args, "-plugin-dir", w.mirror)
	}
	cmd.Dir = w.dir
	cmd.Env = append(w.Env(), "HOME="+w.dir, "CHECKPOINT_DISABLE=1", "TF_INPUT=0", "TF_CLI_ARGS=-no-color")
	return cmd
}

// run checks what a command prints, however that is wrapped or aligned.
func (w workspace) run(line string, want ...string) {
	w.t.Helper()
	out, err := w.command(line).CombinedOutput()
	for _, text := range want {
		if !strings.Contains(strings.Join(strings.Fields(string(out)), " "), text) {
			w.t.Fatalf("terraform %s (%v) did not print %q:\n%s", line, err, text, out)
		}
	}
}

func (w workspace) holds(names ...string) {
	w.t.Helper()
	if got := w.Things(); !slices.Equal(got, names) {
		w.t.Fatalf("the cloud holds %q, want %q", got, names)
	}
}

func (w workspace) fail(op testcloud.Op, fault testcloud.Fault) {
	w.OnCall(func(call testcloud.Call) testcloud.Fault {
		if call.Op == op {
			return fault
		}
		return testcloud.Fault{}
	})
}

func (w workspace) saw(call testcloud.Call) {
	w.t.Helper()
	if !slices.Contains(w.Calls(), call) {
		w.t.Errorf("no call %+v among %+v", call, w.Calls())
	}
}

func TestLifeOfAThing(t *testing.T) {
	w := newWorkspace(t, oneThing)
	w.run("apply -auto-approve", "1 added", "hunter2")
	w.holds("x")
	w.saw(testcloud.Call{Op: testcloud.OpCreate, Provider: "acme", Version: "1.0.0", Name: "x", Value: "one", Memo: "hunter2"})
	w.run("plan", "No changes")

	w.Put("x", "meddled")
	w.run("apply -auto-approve", `"meddled" -> "one"`, "1 changed")
	if got := w.Value("x"); got != "one" {
		t.Errorf("the value is %q after the update", got)
	}

	w.write("main.tf", `resource "acme_thing" "x" { name = "y" }`)
	w.run("apply -auto-approve", `"x" -> "y" # forces replacement`, "1 destroyed")
	w.holds("y")
	w.run("plan", "No changes")
	w.run("destroy -auto-approve", "1 destroyed")
	w.holds()
}

func TestExistingThing(t *testing.T) {
	w := newWorkspace(t, `resource "acme_thing" "x" { name = "x" }
		data "acme_thing" "x" { name = "x" }
		output "seen" { value = data.acme_thing.x.value }`)
	w.run("plan", `thing "x" does not exist`)
	w.Put("x", "theirs")
	w.run("apply -auto-approve", `seen = "theirs"`, `thing "x" already exists`)
	w.run("import acme_thing.x x", "Import successful")
	w.run("plan", `value = "theirs" -> null`, "0 to add, 1 to change")
}

func TestOneBuildServesAsAnyTypeAndVersion(t *testing.T) {
	w := newWorkspace(t, oneThing)
	w.write("beta.tf", "resource \"acme_thing\" \"y\" {\n provider = acme-beta\n name = \"y\"\n}")
	w.use("1.1.0")
	w.run("apply -auto-approve", "2 added")
	w.saw(testcloud.Call{Op: testcloud.OpCreate, Provider: "acme-beta", Version: "2.0.0-rc1", Name: "y"})
	w.saw(testcloud.Call{Op: testcloud.OpConfigure, Provider: "acme", Version: "1.1.0"})
}

func TestEachOperationCanFail(t *testing.T) {
	w := newWorkspace(t, oneThing+"\n"+`data "acme_thing" "d" { name = "d" }`)
	w.Put("d", "")
	fails := func(op testcloud.Op, line string) {
		t.Helper()
		w.fail(op, testcloud.Fault{Error: "Broken " + string(op), Detail: "the reason"})
		w.run(line, "Broken "+string(op), "the reason")
	}
	for _, op := range []testcloud.Op{testcloud.OpSchema, testcloud.OpConfigure, testcloud.OpValidate, testcloud.OpReadData, testcloud.OpPlan, testcloud.OpCreate} {
		fails(op, "apply -auto-approve")
	}
	fails(testcloud.OpImport, "import acme_thing.x d")
	w.holds("d")

	w.fail(testcloud.OpCreate, testcloud.Fault{Warning: "Careful"})
	w.run("apply -auto-approve", "Warning: Careful", "1 added")
	w.Put("x", "meddled")
	fails(testcloud.OpRead, "plan")
	fails(testcloud.OpUpdate, "apply -auto-approve")
	fails(testcloud.OpDelete, "destroy -auto-approve")
	w.holds("d", "x")

	w.fail(testcloud.OpPlan, testcloud.Fault{Panic: true, Error: "boom"})
	w.run("plan", "panic: boom")
}

func TestErrorAfterCreateLeavesAThingInState(t *testing.T) {
	w := newWorkspace(t, oneThing)
	w.fail(testcloud.OpCreate, testcloud.Fault{Error: "Half done", AfterCreate: true})
	w.run("apply -auto-approve", "Error: Half done")
	w.holds("x")
	w.run("destroy -auto-approve", "1 destroyed")
	w.holds()
}

func TestUnwantedChanges(t *testing.T) {
	w := newWorkspace(t, oneThing)
	w.run("apply -auto-approve", "1 added")
	for fault, want := range map[testcloud.Fault]string{
		{Drift: "two"}:                "will be updated in-place",
		{Drift: "two", Replace: true}: `value = "two" -> "one" # forces replacement`,
		{Replace: true}:               "(known after apply) # forces replacement",
	} {
		w.OnCall(func(testcloud.Call) testcloud.Fault { return fault })
		w.run("plan", want)
	}
}

func TestSchemaFollowsTheRelease(t *testing.T) {
	w := newWorkspace(t, oneThing)
	w.OnCall(func(call testcloud.Call) testcloud.Fault {
		if call.Version == "1.0.0" {
			return testcloud.Fault{SchemaVersion: 1}
		}
		return testcloud.Fault{SchemaVersion: 3, SensitiveMemo: true}
	})
	w.run("apply -auto-approve", `memo = "hunter2"`)
	w.use("1.1.0")
	w.run("apply -auto-approve -replace acme_thing.x", "1 added")
	w.saw(testcloud.Call{Op: testcloud.OpUpgrade, Provider: "acme", Version: "1.1.0", Name: "x", Value: "one", Memo: "hunter2", StateVersion: 1})
	w.run("plan -destroy", "memo = (sensitive value)")
	w.use("1.0.0")
	w.run("plan", "managed by newer provider version")
}

// interruptApply interrupts an apply once ready says so, and waits for it to end.
func (w workspace) interruptApply(ready func() bool) {
	w.t.Helper()
	var out bytes.Buffer
	cmd := w.command("apply -auto-approve")
	cmd.Stdout, cmd.Stderr = &out, &out
	if err := cmd.Start(); err != nil {
		w.t.Fatal(err)
	}
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	for !ready() {
		select {
		case err := <-done:
			w.t.Fatalf("the apply ended by itself (%v):\n%s", err, &out)
		case <-time.After(10 * time.Millisecond):
		}
	}
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		w.t.Fatal(err)
	}
	if err := <-done; err == nil || !strings.Contains(out.String(), "Interrupt received") {
		w.t.Fatalf("the apply was not interrupted (%v):\n%s", err, &out)
	}
}

func TestInterruptEndsACallToABlockedHook(t *testing.T) {
	w := newWorkspace(t, oneThing)
	creating := func(call testcloud.Call) bool { return call.Op == testcloud.OpCreate }
	w.OnCall(func(call testcloud.Call) testcloud.Fault {
		if creating(call) {
			<-t.Context().Done()
		}
		return testcloud.Fault{}
	})
	w.interruptApply(func() bool { return slices.ContainsFunc(w.Calls(), creating) })
	w.holds()
}

func TestInterruptedHangSavesWhatItCreated(t *testing.T) {
	w := newWorkspace(t, oneThing)
	w.fail(testcloud.OpCreate, testcloud.Fault{Hang: true, AfterCreate: true})
	w.interruptApply(func() bool { return len(w.Things()) > 0 })
	w.run("destroy -auto-approve", "1 destroyed")
	w.holds()
}
