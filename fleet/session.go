package fleet

import (
	"context"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tfbisect/tfbisect/internal/resolve"
	"github.com/tfbisect/tfbisect/internal/run/sandbox"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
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
	module, w := io.Pipe()
	defer module.Close()
	go func() { _ = w.CloseWithError(s.download(ctx, "module", what.Parts, w)) }()
	config := resolve.SandboxConfig(what.Job, sources)
	// Once a trial has answered, the workflow counts on its being cleaned up.
	config.Abort, config.Owner, config.CleanFirst = s.Abort, s.owner(id), true
	config.Files = func(copyDir string) error { return tree.Unpack(module, copyDir) }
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

// closeSession stops a module's trials, destroys what they share, and says what is left. If that is unasked, it tells
// the workflow before any trial can answer, which saves the workflow from taking this worker for lost.
func (s *server) closeSession(id string, unasked bool) holding {
	s.mu.Lock()
	current := s.sessions[id]
	mine := current != nil && !current.closing
	if mine {
		current.closing = true
	}
	s.mu.Unlock()
	h := holding{Worker: s.id}
	if !mine {
		if current != nil {
			<-current.closed
		}
		return s.addLedger(id, h)
	}
	current.cancel()
	current.users.Wait()
	if current.box != nil {
		h.Leftovers, _ = current.box.Close()
		h.Unaccounted = current.box.Unaccounted()
	}
	h = s.addLedger(id, h)
	if unasked {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		_ = s.temporal.SignalWorkflow(ctx, id, "", closedSignal, h)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.sessions, id)
	close(current.closed)
	return h
}

// addLedger adds what this worker left of a module before it started again.
func (s *server) addLedger(id string, h holding) holding {
	for _, left := range s.leftovers(id) {
		if !slices.ContainsFunc(h.Leftovers, func(l sandbox.Leftover) bool { return l.TrialID == left.TrialID }) {
			h.Leftovers = append(h.Leftovers, left)
		}
	}
	for _, left := range s.onRecord(id) {
		for _, address := range left.Uncertain {
			h.Unaccounted = addUnaccounted(h.Unaccounted, sandbox.Unaccounted{Address: address, Trial: left.TrialID, Why: "its worker was stopped while creating it", Lost: true})
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	h.Notes = s.uncertain[s.owner(id)]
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
