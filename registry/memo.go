package registry

import (
	"context"
	"errors"
	"sync"
)

// memo runs one piece of work for each key at a time, and remembers results that cannot change.
// Unlike with singleflight, a caller that is cancelled does not fail those that wait: the next one takes over.
type memo[K comparable, V any] struct {
	mu    sync.Mutex
	cells map[K]*cell[V]
}

type cell[V any] struct {
	turn    chan struct{} // holding its one place guards the other fields
	settled bool
	value   V
	err     error
}

func (m *memo[K, V]) do(ctx context.Context, key K, work func() (V, error)) (V, error) {
	m.mu.Lock()
	c := m.cells[key]
	if c == nil {
		if m.cells == nil {
			m.cells = map[K]*cell[V]{}
		}
		c = &cell[V]{turn: make(chan struct{}, 1)}
		m.cells[key] = c
	}
	m.mu.Unlock()

	// A remembered result is given even to a cancelled caller, who may need it to clean up.
	select {
	case c.turn <- struct{}{}:
	default:
		select {
		case c.turn <- struct{}{}:
		case <-ctx.Done():
			var zero V
			return zero, ctx.Err()
		}
	}
	defer func() { <-c.turn }()
	if !c.settled {
		c.value, c.err = work()
		c.settled = c.err == nil || errors.Is(c.err, ErrUnavailable) || errors.Is(c.err, ErrUnknownProvider)
	}
	return c.value, c.err
}
