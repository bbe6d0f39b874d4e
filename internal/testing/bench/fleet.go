package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	fleetModules = 24
	// workerSlots is each worker's --parallel.
	workerSlots = "2"
)

// fleet times a check of modules that mostly wait, on one worker and on four.
func (b bench) fleet() error {
	offered, err := b.offer("fleet", "terraform=1.8.5", "random=3.4.1,3.4.2")
	if err != nil {
		return err
	}
	modules := filepath.Join(offered, "modules")
	files := lockedModules(fleetModules, slowResource)
	if err := writeFiles(modules, files); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	address := listener.Addr().(*net.TCPAddr)
	server := exec.Command("temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", strconv.Itoa(address.Port))
	if err := errors.Join(listener.Close(), server.Start()); err != nil {
		return fmt.Errorf("the fleet's benchmark needs the temporal command: %w", err)
	}
	defer end(server)
	for tries := 0; exec.Command("temporal", "workflow", "count", "--address", address.String()).Run() != nil; tries++ {
		if time.Sleep(300 * time.Millisecond); tries == 100 {
			return errors.New("the Temporal server does not come up")
		}
	}
	one, err := b.checkOn(1, address.String(), offered, modules)
	if err != nil {
		return err
	}
	four, err := b.checkOn(4, address.String(), offered, modules)
	if err == nil {
		fmt.Printf("%-14s %d modules: 1 worker %.1f s, 4 workers %.1f s: %.2fx\n", "fleet", fleetModules, one.Seconds(), four.Seconds(), one.Seconds()/four.Seconds())
	}
	return err
}

func (b bench) checkOn(workers int, address, offered, modules string) (time.Duration, error) {
	env := append(os.Environ(), "TFBISECT_FLEET_KEY=only for this benchmark")
	pool := []string{"--temporal", address, "--task-queue", fmt.Sprint("pool-of-", workers)}
	for i := range workers {
		worker := exec.Command(b.tfbisect, append([]string{
			"worker", "--parallel", workerSlots, "--mirror", filepath.Join(offered, "mirror"), "--core-dir", filepath.Join(offered, "cores"),
			"--cache-dir", filepath.Join(offered, fmt.Sprint("worker-", workers, "-", i)),
		}, pool...)...)
		worker.Env = env
		if err := worker.Start(); err != nil {
			return 0, err
		}
		defer end(worker)
	}
	check := b.command(offered, append([]string{"check", "--recursive", modules}, pool...)...)
	check.Env = env
	c, err := measure(check)
	if clean := strings.Count(string(c.stdout), `"status": "clean"`); err == nil && clean != fleetModules {
		err = fmt.Errorf("only %d modules are clean", clean)
	}
	return c.wall, err
}

func end(cmd *exec.Cmd) { _, _ = cmd.Process.Signal(syscall.SIGTERM), cmd.Wait() }
