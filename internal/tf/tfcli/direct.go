package tfcli

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/hashicorp/terraform-exec/tfexec"

	"github.com/tfbisect/tfbisect/internal/sys/procs"
)

// direct runs a command in a way that tfexec cannot: with TF_WORKSPACE, with options that it drops, or with output
// that is too large to hold. What the command prints goes to stdout, or if that is nil into the result.
func (s *Session) direct(ctx context.Context, name string, e effect, format format, stdout io.Writer, args ...string) (Result, error) {
	return s.run(ctx, name, e, format, func(ctx context.Context, _ *tfexec.Terraform, out *output) error {
		cmd := exec.CommandContext(ctx, s.Core.Path, append(strings.Fields(name), args...)...)
		cmd.Dir, cmd.Stdout, cmd.Stderr = s.Dir, cmp.Or[io.Writer](stdout, out), &out.stderr
		cmd.Env = []string{"TF_IN_AUTOMATION=1", "TF_INPUT=0"}
		if pluginsArePrivate {
			cmd.Env = append(cmd.Env, "TF_DISABLE_PLUGIN_TLS=1")
		}
		cmd.Env = append(cmd.Env, s.logging().env()...)
		for name, value := range s.Env {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
		// supervise decides when to kill.
		cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
		// As with tfexec, the core hears the terminal's Ctrl-C itself on other systems, and supervise counts on that.
		if runtime.GOOS == "linux" {
			procs.Detach(cmd)
		}
		return cmd.Run()
	})
}

// InitBackend sets up the backend with these values of -backend-config, and fetches no module. It fails once it
// comes to a provider, since pluginDir has none.
func (s *Session) InitBackend(ctx context.Context, pluginDir string, config []string) (Result, error) {
	args := []string{"-no-color", "-input=false", "-get=false", "-plugin-dir=" + pluginDir}
	for _, entry := range config {
		args = append(args, "-backend-config="+entry)
	}
	return s.direct(ctx, "init", reads, plainText, nil, args...)
}

// Workspaces lists the backend's workspaces.
func (s *Session) Workspaces(ctx context.Context) (names []string, _ Result, _ error) {
	var printed strings.Builder
	result, err := s.direct(ctx, "workspace list", reads, plainText, &printed, "-no-color")
	for line := range strings.Lines(printed.String()) {
		// Names are marked or indented, unlike the note that follows them when TF_WORKSPACE is set.
		listed := strings.HasPrefix(line, "* ") || strings.HasPrefix(line, "  ")
		name := strings.TrimSpace(strings.TrimPrefix(line, "*"))
		if listed && name != "" && !strings.Contains(name, " ") {
			names = append(names, name)
		}
	}
	return names, result, err
}

// PullState reads the state from the backend.
func (s *Session) PullState(ctx context.Context) ([]byte, Result, error) {
	var state bytes.Buffer
	result, err := s.direct(ctx, "state pull", reads, plainText, &state, "-no-color")
	return bytes.TrimSpace(state.Bytes()), result, err
}
