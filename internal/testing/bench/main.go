// Command bench times tfbisect beside a script for git bisect run, and measures what the harness itself costs.
// Run it from the project's root, on a machine that does nothing else.
//
//	go run ./internal/testing/bench [BENCHMARK...]
package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// bench is a scratch folder with the built command in it.
type bench struct {
	dir, tfbisect string
	// chosen names what to measure. With none, it is everything.
	chosen []string
}

func main() {
	dir, err := os.MkdirTemp("", "tfbisect-bench-")
	if err == nil {
		b := bench{dir: dir, tfbisect: filepath.Join(dir, "tfbisect"), chosen: os.Args[1:]}
		err = b.run()
		_ = os.RemoveAll(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b bench) run() error {
	var known []string
	for _, other := range others {
		known = append(known, other.name)
	}
	for _, w := range workloads {
		known = append(known, w.name)
	}
	if i := slices.IndexFunc(b.chosen, func(name string) bool { return !slices.Contains(known, name) }); i >= 0 {
		return fmt.Errorf("there is no benchmark %q, only %q", b.chosen[i], known)
	}
	if err := goTool("build", "-o", b.dir, "./cmd/tfbisect", "./fixtures/standin"); err != nil {
		return err
	}
	for _, w := range workloads {
		if b.wants(w.name) {
			if err := b.race(w); err != nil {
				return fmt.Errorf("%s: %w", w.name, err)
			}
		}
	}
	for _, other := range others {
		if b.wants(other.name) {
			if err := other.run(b); err != nil {
				return fmt.Errorf("%s: %w", other.name, err)
			}
		}
	}
	return nil
}

// others are the benchmarks that are no race.
var others = []struct {
	name string
	run  func(bench) error
}{{"resources", bench.resources}, {"modules", bench.modules}, {"secrets", bench.secrets}, {"download", bench.download}, {"fleet", bench.fleet}}

func (b bench) wants(name string) bool { return len(b.chosen) == 0 || slices.Contains(b.chosen, name) }

func goTool(args ...string) error {
	cmd := exec.Command("go", args...)
	cmd.Stderr = os.Stderr
	return cmd.Run()
}

// offer fetches releases, given as name=v1,v2, and returns the folder that holds their mirror and cores.
func (b bench) offer(name string, releases ...string) (string, error) {
	dir := filepath.Join(b.dir, name)
	return dir, goTool(append([]string{"run", "./internal/testing/testreleases/fetch", "-offer", dir}, releases...)...)
}

// command is tfbisect with its defaults and an empty cache.
func (b bench) command(offered string, args ...string) *exec.Cmd {
	cache := filepath.Join(offered, "cache")
	_ = os.RemoveAll(cache)
	return exec.Command(b.tfbisect, append(args, "--mirror", filepath.Join(offered, "mirror"), "--core-dir", filepath.Join(offered, "cores"),
		"--cache-dir", cache, "--auto-approve", "--format", "json")...)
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
func measure(cmd *exec.Cmd) (c cost, err error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return c, err
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	p := &process.Process{Pid: int32(cmd.Process.Pid)}
	for {
		select {
		case err := <-done:
			c.stdout, c.wall, c.allCPU = stdout.Bytes(), time.Since(began), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
			if err != nil {
				err = fmt.Errorf("%s: %w\n%s%s", filepath.Base(cmd.Path), err, &stdout, &stderr)
			}
			return c, err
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
