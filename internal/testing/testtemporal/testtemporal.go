// Package testtemporal runs the real Temporal server on loopback, for slow tests.
package testtemporal

import (
	"net"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
)

// Server is a development server whose data outlive a restart.
type Server struct {
	// Address is its HOST:PORT, and Database the file that holds its histories.
	Address, Database string

	t   testing.TB
	cmd *exec.Cmd
}

// Start runs a server until the test ends.
func Start(t testing.TB) *Server {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{Address: listener.Addr().String(), Database: filepath.Join(t.TempDir(), "temporal.db"), t: t}
	_ = listener.Close()
	t.Cleanup(s.kill)
	s.start()
	return s
}

// Command is the temporal command with these arguments, aimed at this server.
func (s *Server) Command(args ...string) *exec.Cmd {
	return exec.Command(testreleases.Tool(s.t, "temporal"), append(args, "--address", s.Address)...)
}

func (s *Server) start() {
	s.t.Helper()
	_, port, _ := net.SplitHostPort(s.Address)
	s.cmd = exec.Command(testreleases.Tool(s.t, "temporal"), "server", "start-dev", "--headless", "--ip", "127.0.0.1",
		"--port", port, "--db-filename", s.Database)
	if err := s.cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	for tries := 0; s.Command("workflow", "count").Run() != nil; tries++ {
		if tries == 200 {
			s.t.Fatal("the Temporal server does not come up")
		}
		time.Sleep(300 * time.Millisecond)
	}
}

func (s *Server) kill() {
	if s.cmd != nil && s.cmd.Process != nil {
		_, _ = s.cmd.Process.Kill(), s.cmd.Wait()
	}
}

// Restart kills the server, and starts it again.
func (s *Server) Restart() {
	s.t.Helper()
	s.kill()
	s.start()
}
