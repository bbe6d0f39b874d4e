// Package backoff says how long to wait before trying again, and waits on a clock that a test can replace.
package backoff

import (
	"context"
	"time"

	"github.com/jonboulle/clockwork"
)

// After is the wait that follows some failures in a row: 2 s after the first, 8 s after the second, and so on.
func After(failures int) time.Duration { return 2 * time.Second << (2 * (failures - 1)) }

// Timer fires once d has passed on the clock that [clockwork.AddToContext] has put in ctx, or else in real time.
func Timer(ctx context.Context, d time.Duration) <-chan time.Time {
	return clockwork.FromContext(ctx).After(d)
}
