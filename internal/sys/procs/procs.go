// Package procs marks the processes of a run through their environment, which their children inherit, so that
// they can be found and ended without knowing their ids, also after the run itself was killed.
package procs

import (
	"os"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// Mark names the processes of one owner, such as a trial, within a run.
type Mark struct{ Run, Owner string }

// Env is the variable that carries the mark. The run is in its name, so that a nested run keeps both marks.
func (m Mark) Env() string { return "TFBISECT_RUN_" + strings.ToUpper(m.Run) + "=" + m.Owner }

func (m Mark) carriedBy(env []string) bool {
	want := m.Env()
	return slices.ContainsFunc(env, func(pair string) bool {
		return pair == want || m.Owner == "" && strings.HasPrefix(pair, want)
	})
}

// Kill ends every process with the mark, or without an owner every process of the run, and returns how many.
func (m Mark) Kill() int {
	killed := map[int32]bool{}
	// A process may fork while we look, so look again until none is left.
	for range 100 {
		pids, _ := process.Pids()
		found := false
		for _, pid := range pids {
			p := &process.Process{Pid: pid}
			if env, err := p.Environ(); err == nil && int(pid) != os.Getpid() && m.carriedBy(env) {
				killGroup(int(pid))
				_ = p.Kill()
				killed[pid], found = true, true
			}
		}
		if !found {
			break
		}
		time.Sleep(5 * time.Millisecond)
	}
	return len(killed)
}
