package registry

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/semaphore"
)

// memo runs one piece of work for each key at a time, and remembers results that cannot change.
// Unlike with singleflight, a caller that is cancelled does not fail those that wait: the next one takes over.
type memo[K comparable, V any] struct{ cells sync.Map }

type cell[V any] struct {
	turn    *semaphore.Weighted // guards the other fields
	settled bool
	value   V
	err     error
}

func (m *memo[K, V]) do(ctx context.Context, key K, work func() (V, error)) (none V, _ error) {
	stored, _ := m.cells.LoadOrStore(key, &cell[V]{turn: semaphore.NewWeighted(1)})
	c := stored.(*cell[V])
	// A remembered result is given even to a cancelled caller, who may need it to clean up.
	if !c.turn.TryAcquire(1) {
		if err := c.turn.Acquire(ctx, 1); err != nil {
			return none, err
		}
	}
	defer c.turn.Release(1)
	if !c.settled {
		c.value, c.err = work()
		c.settled = c.err == nil || errors.Is(c.err, ErrUnavailable) || errors.Is(c.err, ErrUnknownProvider)
	}
	return c.value, c.err
}
