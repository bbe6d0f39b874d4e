// Command tfbisect finds the provider or core release that broke a Terraform or OpenTofu module.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/tfbisect/tfbisect/internal/cli"
)

// version is set by a release's build. Otherwise the build's own information says.
var version string

func main() {
	ctx, interrupt := context.WithCancelCause(context.Background())
	abort := make(chan struct{})
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	// Neither a closed pipe nor a closed terminal may end us in mid-apply. A terminal may hang up more than once.
	hangups := make(chan os.Signal, 1)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(hangups, syscall.SIGHUP)
	}
	go func() {
		select {
		case <-signals:
			interrupt(nil)
		case <-hangups:
			interrupt(cli.ErrHangup)
		}
		<-signals
		close(abort)
		signal.Reset(os.Interrupt, syscall.SIGTERM)
	}()
	os.Exit(cli.Main(ctx, cli.Process{
		Args: os.Args[1:], Env: os.Environ(), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Abort: abort, Version: version,
	}))
}
