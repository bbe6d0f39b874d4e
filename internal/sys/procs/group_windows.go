package procs

import (
	"os/exec"
	"syscall"
)

// Detach keeps a terminal's Ctrl-C from reaching the command, which may be needed for the clean-up.
func Detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func killGroup(int) {}

// Interrupt does nothing, since Windows has no way to interrupt another process group.
func Interrupt(*exec.Cmd) {}
