package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// sameInterrupt is how far apart two signals must be to count as two. timeout(1) signals its child and then the
// child's group, and a wrapper may pass on a Ctrl-C that the terminal has already delivered.
const sameInterrupt = 500 * time.Millisecond

// ListenForSignals returns a context that the first interrupt cancels, and a channel that the second closes.
// A third ends the process.
func ListenForSignals() (context.Context, <-chan struct{}) {
	ctx, interrupt := context.WithCancelCause(context.Background())
	abort := make(chan struct{})
	signals, hangups := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	// Neither a closed pipe nor a closed terminal may end us in mid-apply. A terminal may hang up more than once.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(hangups, syscall.SIGHUP)
	}
	go func() {
		select {
		case <-signals:
			interrupt(nil)
		case <-hangups:
			interrupt(ErrHangup)
		}
		discardFor(signals, sameInterrupt)
		<-signals
		close(abort)
		discardFor(signals, sameInterrupt)
		signal.Reset(os.Interrupt, syscall.SIGTERM)
	}()
	return ctx, abort
}

func discardFor(signals <-chan os.Signal, d time.Duration) {
	time.Sleep(d)
	select {
	case <-signals:
	default:
	}
}
