//go:build unix

package e2e_test

import (
	"io"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
)

// onTerminal runs a command on a terminal, and types the answer to its question.
func (w *world) onTerminal(answer string, args ...string) ran {
	w.Helper()
	cmd := exec.Command(testreleases.Binary(w.T), w.args(args)...)
	cmd.Env = w.env
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 120})
	w.must(err)
	defer terminal.Close()
	var screen output
	closed := make(chan struct{})
	go func() {
		_, _ = io.Copy(&screen, terminal)
		close(closed)
	}()
	created := w.count(testcloud.OpCreate)
	w.until("it asks", func() bool { return strings.Contains(screen.String(), "[y/N]") })
	if w.count(testcloud.OpCreate) > created {
		w.Error("something was created before the answer")
	}
	_, _ = io.WriteString(terminal, answer)
	limit := time.AfterFunc(patience, func() { _, _ = cmd.Process.Kill(), terminal.Close() })
	defer limit.Stop()
	_ = cmd.Wait()
	<-closed
	return ran{T: w.T, code: cmd.ProcessState.ExitCode(), stdout: screen.String()}
}

func TestOnlyAClearYesApproves(t *testing.T) {
	w := newWorld(t, 2, files{"main.tf": requires + thing})
	w.breaks(testcloud.OpCreate, "1.1.0", fault{Error: "Refused"})
	for answer, code := range map[string]int{"n\n": 1, "\n": 1, "yesterday\n": 1, "\x04": 1, "\x03": 130} {
		if w.onTerminal(answer, "!", "bisect").exits(code); w.count(testcloud.OpCreate) > 0 {
			t.Fatalf("%q approved", answer)
		}
	}
	const red = "\x1b[31m"
	if r := w.onTerminal("Yes\n", "!", "bisect").exits(0).says("1.1.0 broke it", "is not named for the trial (name)", red); strings.Count(r.stdout, "[y/N]") != 1 {
		t.Errorf("it did not ask once:\n%s", r.stdout)
	}
	w.env = append(w.env, "NO_COLOR=1")
	w.onTerminal("y\n", "!", "bisect").exits(0).says("1.1.0 broke it").hides(red, "\x1b[0m")
	w.holds()
}
