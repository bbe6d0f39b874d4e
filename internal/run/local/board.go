package local

import (
	"context"
	"slices"
	"sync"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/search"
)

// Board is where the roots of one run share what they find. It is safe for concurrent use, and its zero value is empty.
type Board struct {
	mu      sync.Mutex
	guesses []job.Guess
	// searched has a channel for each origin that a root has named, which is closed once that root has shared.
	searched map[string]chan struct{}
}

// Peers is the board as one more root sees it. Ctx ends that root's waiting.
func (b *Board) Peers(ctx context.Context) search.Peers { return &peer{Board: b, ctx: ctx} }

type peer struct {
	*Board
	ctx context.Context
	// awaited is the channel of the origin that this root is the first to search. It is nil if there is none.
	awaited chan struct{}
}

func (p *peer) Await(origin string) []job.Guess {
	if shared := p.claim(origin); shared != nil {
		select {
		case <-shared:
		case <-p.ctx.Done():
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.guesses)
}

// claim returns the channel to wait for, or nil if this root is the first.
func (p *peer) claim(origin string) chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	if shared, taken := p.searched[origin]; taken {
		return shared
	}
	if p.searched == nil {
		p.searched = map[string]chan struct{}{}
	}
	p.awaited = make(chan struct{})
	p.searched[origin] = p.awaited
	return nil
}

func (p *peer) Share(guesses []job.Guess) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.guesses = append(p.guesses, guesses...)
	if p.awaited != nil {
		close(p.awaited)
		p.awaited = nil
	}
}
