package local

import (
	"context"
	"strconv"
	"sync"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/search"
)

// Board is a [search.Board] that is safe for concurrent use. Its zero value is empty.
type Board struct {
	mu    sync.Mutex
	board search.Board
	roots int
}

// Peers is the board as one more root sees it. Ctx ends that root's waiting.
func (b *Board) Peers(ctx context.Context) search.Peers {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.roots++
	return peer{b, ctx, strconv.Itoa(b.roots)}
}

type peer struct {
	*Board
	ctx  context.Context
	root string
}

// Await has no limit: on one machine, a root that searched for itself would only take the first one's slots.
func (p peer) Await(origin string) []job.Guess {
	reply := make(chan []job.Guess, 1)
	p.mu.Lock()
	p.board.Ask(p.root, origin, func(guesses []job.Guess) { reply <- guesses })
	p.mu.Unlock()
	select {
	case guesses := <-reply:
		return guesses
	case <-p.ctx.Done():
		return nil
	}
}

func (p peer) Share(guesses []job.Guess) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.board.Share(p.root, guesses)
}
