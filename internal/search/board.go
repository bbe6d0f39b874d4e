package search

import (
	"slices"

	"github.com/tfbisect/tfbisect/internal/job"
)

// Board is where the roots of one run share what they find. It is behind every [Peers], and never waits itself. Roots go
// by any name that tells them apart. The zero value is empty.
type Board struct {
	guesses []job.Guess
	// named has the origins that some root has searched, or is searching.
	named    []string
	searches []*openSearch
}

// openSearch is one that has shared nothing yet, with the roots that wait for it.
type openSearch struct {
	root, origin string
	waiting      []func([]job.Guess)
}

// Ask has reply called once: when the first root to name the origin has shared, or now if this one is that root.
func (b *Board) Ask(root, origin string, reply func([]job.Guess)) {
	for _, s := range b.searches {
		if s.origin == origin && s.root != root {
			s.waiting = append(s.waiting, reply)
			return
		}
	}
	if !slices.Contains(b.named, origin) {
		b.named, b.searches = append(b.named, origin), append(b.searches, &openSearch{root: root, origin: origin})
	}
	reply(slices.Clone(b.guesses))
}

// Share adds the guesses that are new, and ends the waiting for a root.
func (b *Board) Share(root string, guesses []job.Guess) {
	for _, g := range guesses {
		same := func(known job.Guess) bool {
			return known.Subject == g.Subject && known.Before == g.Before && known.After == g.After && resembles(known.Failure, g.Failure)
		}
		if !slices.ContainsFunc(b.guesses, same) {
			b.guesses = append(b.guesses, g)
		}
	}
	for _, s := range b.searches {
		if s.root != root {
			continue
		}
		for _, reply := range s.waiting {
			reply(slices.Clone(b.guesses))
		}
	}
	b.searches = slices.DeleteFunc(b.searches, func(s *openSearch) bool { return s.root == root })
}
