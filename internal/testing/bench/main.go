// Command bench times tfbisect beside a script for git bisect run, and measures what the harness itself costs.
// Run it on a machine that does nothing else.
//
//	go run ./internal/testing/bench [BENCHMARK...]
//
// Package testing runs the benchmarks, so that they get releases, servers and temporary folders as the tests do.
package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

func main() {
	var all []testing.InternalTest
	var names []string
	add := func(name string, run func(*testing.T)) {
		names = append(names, name)
		if len(os.Args) == 1 || slices.Contains(os.Args[1:], name) {
			all = append(all, testing.InternalTest{Name: name, F: run})
		}
	}
	for _, w := range workloads() {
		add(w.name, w.race)
	}
	add("pull-request", pullRequest)
	add("calls", calls)
	add("resources", resources)
	add("modules", modules)
	add("roots", roots)
	add("roots-500", tenTimesTheRoots)
	add("secrets", secrets)
	add("diagnostics", diagnostics)
	add("sweep", sweep)
	add("download", download)
	add("fleet", fleet)
	for _, name := range os.Args[1:] {
		if !slices.Contains(names, name) {
			log.Fatalf("there is no benchmark %q, only %q", name, names)
		}
	}
	_ = os.Setenv("TFBISECT_TEST_FETCH", "1") // it fails only for a malformed name
	testing.Main(regexp.MatchString, all, nil, nil)
}

// cost is what one command took.
type cost struct {
	stdout []byte
	wall   time.Duration
	// ownCPU is the process's alone, and allCPU that of its children too.
	ownCPU, allCPU time.Duration
	// memory is its largest resident size, in bytes.
	memory uint64
}

func (c cost) overhead() string {
	return fmt.Sprintf("own CPU %.2f s (%.1f%% of the run's), memory %d MB", c.ownCPU.Seconds(), 100*c.ownCPU.Seconds()/c.allCPU.Seconds(), c.memory/1e6)
}

// measure runs a command. The system's own totals include the children, so the process's share is sampled.
func (b *bench) measure(cmd *exec.Cmd) cost { return b.measureExit(cmd, 0) }

// measureExit is [bench.measure] for a command that must end with some exit code.
func (b *bench) measureExit(cmd *exec.Cmd, code int) (c cost) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	began := time.Now()
	b.must(cmd.Start())
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	p := &process.Process{Pid: int32(cmd.Process.Pid)}
	for {
		select {
		case err := <-done:
			if cmd.ProcessState.ExitCode() != code {
				b.Fatalf("%s: %v\n%s%s", filepath.Base(cmd.Path), err, &stdout, &stderr)
			}
			c.stdout, c.wall, c.allCPU = stdout.Bytes(), time.Since(began), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
			return c
		case <-time.After(20 * time.Millisecond):
		}
		if times, err := p.Times(); err == nil {
			c.ownCPU = max(c.ownCPU, time.Duration((times.User+times.System)*float64(time.Second)))
		}
		if memory, err := p.MemoryInfo(); err == nil {
			c.memory = max(c.memory, memory.RSS)
		}
	}
}

// show measures a command, and prints what it took.
func (b *bench) show(name string, cmd *exec.Cmd) {
	c := b.measure(cmd)
	fmt.Printf("%-14s %.1f s; %s\n", name, c.wall.Seconds(), c.overhead())
}
