package e2e_test

import (
	"os"
	"os/signal"
	"syscall"
)

// A signal that this process ignores, as under nohup or in the background, would be ignored by the commands that it
// starts. One that it handles starts out as usual in them.
func init() {
	for _, s := range []os.Signal{syscall.SIGHUP, os.Interrupt} {
		if signal.Ignored(s) {
			signal.Notify(make(chan os.Signal, 1), s)
		}
	}
}
