package fleet

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/tfbisect/tfbisect/internal/resolve"
	"github.com/tfbisect/tfbisect/internal/run/sandbox"
)

// session is one module's sandbox on a worker.
type session struct {
	// ctx ends when the session is closed.
	ctx    context.Context
	cancel context.CancelFunc
	users  sync.WaitGroup

	opening sync.Once
	box     *sandbox.Sandbox
	err     error

	// closing is set, under the server's lock, by whoever closes it. closed is closed when that is done.
	closing bool
	closed  chan struct{}
}

func (s *server) openSandbox(ctx context.Context, id string, what shipment) (*sandbox.Sandbox, error) {
	sources := s.sources
	sources.Env = slices.Concat(sources.Env, what.Job.Variables)
	module := s.download(ctx, what.Parts)
	defer module.Close()
	config := resolve.SandboxConfig(what.Job, sources)
	// Once a trial has answered, the workflow counts on its being cleaned up.
	config.Packed, config.Abort, config.Owner, config.CleanFirst = module, s.Abort, s.owner(id), true
	box, err := sandbox.Open(ctx, config)
	if err == nil {
		box.Files().Bound(what.Job.Bounds)
	}
	return box, err
}

// join returns a module's session, which the caller must leave with users.Done. It is nil if the worker is stopping.
func (s *server) join(id string) *session {
	for {
		s.mu.Lock()
		current := s.sessions[id]
		if current == nil && s.serving.Err() == nil {
			current = &session{closed: make(chan struct{})}
			current.ctx, current.cancel = context.WithCancel(s.serving)
			s.sessions[id] = current
		}
		if current == nil || !current.closing {
			if current != nil {
				current.users.Add(1)
			}
			s.mu.Unlock()
			return current
		}
		s.mu.Unlock()
		<-current.closed
	}
}

func (s *server) sessionIDs() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.sessions))
}

func (s *server) closeSession(id string) holding { return s.closeSessionThen(id, func(holding) {}) }

// closeSessionThen stops a module's trials and destroys what they share. Trials that wait for that hear of it after then.
func (s *server) closeSessionThen(id string, then func(holding)) holding {
	s.mu.Lock()
	current := s.sessions[id]
	mine := current != nil && !current.closing
	if mine {
		current.closing = true
	}
	s.mu.Unlock()
	if current != nil && !mine {
		<-current.closed
	}
	var leftovers []sandbox.Leftover
	var unaccounted []sandbox.Unaccounted
	if mine {
		current.cancel()
		if current.users.Wait(); current.box != nil {
			leftovers, _ = current.box.Close()
			unaccounted = current.box.Unaccounted()
		}
	}
	// The ledger also has what this worker left before it started again.
	for _, left := range s.leftovers(id) {
		if !slices.ContainsFunc(leftovers, func(l sandbox.Leftover) bool { return l.TrialID == left.TrialID }) {
			leftovers = append(leftovers, left)
		}
	}
	for _, left := range s.onRecord(id) {
		for _, address := range left.Uncertain {
			unaccounted = addUnaccounted(unaccounted, sandbox.Unaccounted{Address: address, Trial: left.TrialID, Why: "its worker was stopped while creating it", Lost: true})
		}
	}
	s.mu.Lock()
	h := holding{Worker: s.id, Leftovers: leftovers, Unaccounted: unaccounted, Notes: s.uncertain[s.owner(id)]}
	s.mu.Unlock()
	if mine {
		then(h)
		s.mu.Lock()
		delete(s.sessions, id)
		s.mu.Unlock()
		close(current.closed)
	}
	return h
}

// addUnaccounted adds the objects that the list does not have yet.
func addUnaccounted(list []sandbox.Unaccounted, more ...sandbox.Unaccounted) []sandbox.Unaccounted {
	for _, u := range more {
		if !slices.ContainsFunc(list, func(known sandbox.Unaccounted) bool { return known.Trial == u.Trial && known.Address == u.Address }) {
			list = append(list, u)
		}
	}
	return list
}
