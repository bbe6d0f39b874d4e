package sandbox

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/tfbisect/tfbisect/internal/sys/procs"
	"github.com/tfbisect/tfbisect/internal/tf/tfcli"
	"github.com/tfbisect/tfbisect/scenario"
)

// maxStartup is how long a service may take to print its URL. It may have to be compiled first.
const maxStartup = 3 * time.Minute

type services struct {
	mu      sync.Mutex
	running map[string]*service
	// failure stays once a service has failed, so that no later trial is judged without it.
	failure error
}

type service struct {
	*process
	url *url.URL
	// stderr may be read once the process has exited.
	stderr tfcli.Capped
}

// process is a program of the user's that has been started. Its children carry its mark.
type process struct {
	cmd    *exec.Cmd
	mark   procs.Mark
	exited chan struct{}
}

func start(cmd *exec.Cmd, mark procs.Mark) (*process, error) {
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{cmd, mark, make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()
	return p, nil
}

func (p *process) kill() {
	p.mark.Kill()
	_ = p.cmd.Process.Kill()
	<-p.exited
}

// serve starts the scenario's services if they are not running, and returns what their placeholders stand for.
// A service that has died is an error, unless revive is set: a clean-up needs one at any rate.
func (s *Sandbox) serve(ctx context.Context, revive bool) (map[string]string, error) {
	s.services.mu.Lock()
	defer s.services.mu.Unlock()
	values := map[string]string{}
	for _, spec := range s.cfg.Scenario.Services {
		running := s.services.running[spec.Name]
		if running != nil && isClosed(running.exited) {
			s.services.failure = running.fault(spec, "stopped while trials were using it")
			running = nil
		}
		if s.services.failure != nil && !revive {
			return nil, s.services.failure
		}
		if running == nil {
			var err error
			if running, err = s.startService(ctx, spec); err != nil {
				s.services.failure = err
				return nil, err
			}
			s.services.running[spec.Name] = running
		}
		values["service."+spec.Name+".url"], values["service."+spec.Name+".address"] = running.url.String(), running.url.Host
	}
	return values, nil
}

func (s *Sandbox) startService(ctx context.Context, spec scenario.Service) (*service, error) {
	dir := s.cfg.Dir
	if _, err := os.Stat(dir); err != nil || s.cfg.Files != nil {
		dir = s.files.Path(".")
	}
	v, mark := &service{}, procs.Mark{Run: s.run.ID, Owner: "service." + spec.Name}
	cmd := procs.Command(context.WithoutCancel(ctx), spec.Command, dir, append(pairs(s.env), mark.Env(), "TMPDIR="+s.temp))
	stdout, toStdout := io.Pipe()
	cmd.Stdout, cmd.Stderr = toStdout, &v.stderr
	var err error
	if v.process, err = start(cmd, mark); err != nil {
		return nil, fmt.Errorf("service %q cannot be started: %w", spec.Name, err)
	}
	firstLine := make(chan string, 1)
	go func() {
		if line, err := bufio.NewReaderSize(stdout, 4096).ReadSlice('\n'); !errors.Is(err, io.EOF) {
			firstLine <- strings.TrimSpace(string(line))
		}
		_, _ = io.Copy(io.Discard, stdout)
	}()
	go func() {
		<-v.exited
		_ = toStdout.Close()
	}()
	limit := min(s.cfg.Timeout, maxStartup)
	select {
	case line := <-firstLine:
		v.url, _ = url.Parse(line)
		if v.url != nil && v.url.Scheme != "" && v.url.Host != "" {
			return v, nil
		}
		return nil, v.fault(spec, fmt.Sprintf("must print its URL as its first line, and printed %q", line))
	case <-v.exited:
		return nil, v.fault(spec, "ended without printing its URL")
	case <-time.After(limit):
		return nil, v.fault(spec, fmt.Sprintf("printed no URL within %s (does it flush its output?)", limit))
	case <-s.cfg.Abort:
	case <-ctx.Done():
	}
	v.kill()
	return nil, context.Canceled
}

func (v *service) fault(spec scenario.Service, what string) error {
	v.kill()
	return fmt.Errorf("service %q %s (%s). Its stderr:\n%s", spec.Name, what, v.cmd.ProcessState, tail(v.stderr.String()))
}

// tail keeps the last lines of a program's output, which usually say what went wrong.
func tail(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-20):], "\n")
}

func (all *services) stop() {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, v := range all.running {
		v.kill()
	}
}
