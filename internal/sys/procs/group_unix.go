//go:build unix

package procs

import (
	"os/exec"
	"runtime"
	"syscall"
)

// Detach keeps a terminal's Ctrl-C from reaching the command, which may be needed for the clean-up.
func Detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

// killGroup reaches children that have cleared their environment. Only on Linux does every command that we start
// have a group of its own; elsewhere the group may hold the user's shell.
func killGroup(pid int) {
	if group, err := syscall.Getpgid(pid); runtime.GOOS == "linux" && err == nil && group > 1 && group != syscall.Getpgrp() {
		_ = syscall.Kill(-group, syscall.SIGKILL)
	}
}

// Interrupt does to a detached command what a terminal's Ctrl-C would.
func Interrupt(cmd *exec.Cmd) { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGINT) }
