package tfcli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/hashicorp/terraform-exec/tfexec"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/sys/procs"
)

// Session runs one core's commands in one folder, one at a time.
type Session struct {
	Core Core
	Dir  string
	// Env is the whole environment, with Mark in it.
	Env  map[string]string
	Mark procs.Mark
	// Timeout limits each command.
	Timeout time.Duration
	// Abort, once closed, kills even a command that is changing real objects.
	Abort <-chan struct{}
	// Log gets what a person would have seen. It may be nil.
	Log io.Writer
	// DebugLog, if set, is the file to which commands add their debug log.
	DebugLog string
	// OnProgress hears of each object that an apply starts or finishes creating or deleting. It may be nil.
	OnProgress func(Progress)

	tf *tfexec.Terraform
}

// Stage is how far the work on one object has got, in the words of the core's JSON output.
type Stage string

// The stages.
const (
	Started   Stage = "apply_start"
	Completed Stage = "apply_complete"
	Errored   Stage = "apply_errored"
)

// Progress is a step in the creation or deletion of one object.
type Progress struct {
	Address string `json:"address"`
	Stage   Stage  `json:"stage"`
	ID      string `json:"id,omitempty"`
	// Deleting is unset for a creation.
	Deleting bool `json:"deleting,omitempty"`
}

// Result is how a command went. A command that fails is a result, not an error.
type Result struct {
	Failed bool
	// Killed is set when the core could not finish or save its state.
	Killed   bool
	TimedOut bool
	// Interrupted is set when the core said that it had been told to stop, by us or by anyone else.
	Interrupted bool
	// Planned is set when an apply finished planning.
	Planned bool
	// Valid is set when a command that failed is known to have got past validation.
	Valid bool
	// Findings are its crash and diagnostics.
	Findings []finding.Finding
	// Changes are the planned changes, if ChangesKnown. Only Terraform 0.11's have attributes.
	Changes      []finding.Finding
	ChangesKnown bool
	// Unsaved is the state, if the core could write it nowhere and printed it.
	Unsaved []byte
	Tests   Tests

	work work
}

// pluginsArePrivate says that a plugin needs no TLS, whose certificates are half of a small provider's command: its
// socket is private by its folder. On Windows it is a port, which anyone could reach.
const pluginsArePrivate = runtime.GOOS != "windows"

func (s *Session) terraform() (*tfexec.Terraform, error) {
	if s.tf == nil {
		tf, err := tfexec.NewTerraform(s.Dir, s.Core.Path)
		if err != nil {
			return nil, err
		}
		_ = tf.SetDisablePluginTLS(pluginsArePrivate)
		s.tf = tf
	}
	env := tfexec.CleanEnv(maps.Clone(s.Env))
	if err := s.tf.SetEnv(env); err != nil {
		return nil, err
	}
	// SetEnv refuses TF_VAR_*, but keeps the map. Nothing else has their low precedence and way of parsing.
	for name, value := range s.Env {
		if strings.HasPrefix(name, "TF_VAR_") {
			env[name] = value
		}
	}
	// supervise decides when to kill. Windows does not take the setting.
	_ = s.tf.SetWaitDelay(2*s.Timeout + time.Hour)
	return s.tf, nil
}

// effect says how carefully a command must be stopped.
type effect bool

const (
	reads   effect = false
	changes effect = true
)

// run runs a command. The error is the context's, or trouble in starting the core.
func (s *Session) run(ctx context.Context, name string, e effect, format format, command func(context.Context, *tfexec.Terraform, *output) error) (Result, error) {
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	tf, err := s.terraform()
	if err != nil {
		return Result{}, err
	}
	logStart := s.startLogging(tf)
	out := newOutput(format)
	out.log, out.onProgress = s.Log, s.OnProgress
	if e == reads {
		out.pacer = newPacer()
	}
	out.logf("$ %s %s", s.Core.Name.Command(), name)
	tf.SetStderr(&out.stderr)
	tf.SetStdout(io.Discard)

	commandCtx, interrupt := context.WithCancel(context.WithoutCancel(ctx))
	defer interrupt()
	done, stopped := make(chan struct{}), make(chan Result)
	go func() { stopped <- s.supervise(ctx, e, interrupt, out.interrupted, done) }()
	err = command(commandCtx, tf, out)
	close(done)
	how := <-stopped

	s.endLogging(logStart, err != nil, &out.stderr)
	exit, exited := errors.AsType[*exec.ExitError](err)
	signalled := exited && exit.ExitCode() < 0
	result := out.result(err != nil && !how.TimedOut, signalled)
	result.Failed, result.TimedOut, result.Killed = err != nil, how.TimedOut, how.Killed || signalled || result.Killed
	if result.Failed {
		// A core that dies leaves its providers behind.
		if result.Killed || !exited || exit.ExitCode() != 1 {
			s.Mark.Kill()
		}
		switch {
		case ctx.Err() != nil:
			return result, ctx.Err()
		case how.Killed && !how.TimedOut:
			return result, context.Canceled
		case !exited && !how.TimedOut && len(result.Findings) == 0:
			return result, fmt.Errorf("running %s %s %s: %w", s.Core.Name.Command(), s.Core.Version, name, err)
		}
	}
	return result, nil
}

// maxGrace is how long a command that has timed out may take to save its state.
const maxGrace = 2 * time.Minute

// echoWait is how long a core may take to say that it got the same signal as we did.
const echoWait = 300 * time.Millisecond

// supervise stops a command: at once if it only reads, and otherwise with an interrupt and time to finish.
// The channel heard is closed once the core says that it has had an interrupt.
func (s *Session) supervise(ctx context.Context, e effect, interrupt func(), heard, done <-chan struct{}) (how Result) {
	timeout := time.NewTimer(s.Timeout)
	defer timeout.Stop()
	cancelled := ctx.Done()
	var passOn <-chan time.Time
	for !how.Killed {
		select {
		case <-done:
			return how
		case <-s.Abort:
			how.Killed = true
		case <-cancelled:
			cancelled, how.Killed = nil, e == reads
			// A second interrupt makes the core leave without its state. On other systems than Linux it hears the
			// terminal's Ctrl-C itself, and a service manager signals every process at once.
			if runtime.GOOS == "linux" {
				passOn = time.After(echoWait)
			}
		case <-passOn:
			select {
			case <-heard:
			default:
				interrupt()
			}
		case <-timeout.C:
			how.Killed, how.TimedOut = how.TimedOut || e == reads, true
			interrupt()
			timeout.Reset(min(max(s.Timeout, 5*time.Second), maxGrace))
		}
	}
	interrupt()
	for {
		s.Mark.Kill()
		select {
		case <-done:
			return how
		case <-time.After(100 * time.Millisecond):
		}
	}
}
