package procs

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/tfbisect/tfbisect/internal/sys/environ"
)

// Command looks for the program as a shell in dir with that environment would.
func Command(ctx context.Context, argv []string, dir string, env []string) *exec.Cmd {
	name := argv[0]
	if filepath.Base(name) == name {
		for _, folder := range filepath.SplitList(environ.Get(env, "PATH")) {
			if path, err := exec.LookPath(filepath.Join(folder, name)); err == nil && filepath.IsAbs(path) {
				name = path
				break
			}
		}
	}
	cmd := exec.CommandContext(ctx, name, argv[1:]...)
	// A child that outlives the command must not keep us waiting on its pipes.
	cmd.Dir, cmd.Env, cmd.WaitDelay = dir, append(slices.Clip(env), "PWD="+dir), 200*time.Millisecond
	Detach(cmd)
	// Programs such as git and go leave their work to children, which must end with them.
	cmd.Cancel = func() error {
		killGroup(cmd.Process.Pid)
		return cmd.Process.Kill()
	}
	return cmd
}
