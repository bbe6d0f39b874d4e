// Package remote is what package bisect needs of a fleet, without linking Temporal.
package remote

import (
	"context"
	"errors"
	"io"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/run/sandbox"
	"github.com/tfbisect/tfbisect/internal/search"
)

// Fleet carries out jobs on other machines.
type Fleet interface {
	// Submit sends a module, and has a worker settle its job's releases.
	Submit(ctx context.Context, j *job.Job, pack func(io.Writer) error) (Submitted, error)
	// Start begins a run of the modules, and returns its id.
	Start(ctx context.Context, modules []Submitted) (id string, err error)
	// Follow reports a run's events from the first on, and returns an outcome for each module. Cancelling ctx cancels
	// the run and waits for its clean-up. Closing leave only stops following, with [ErrLeft].
	Follow(ctx context.Context, id string, leave <-chan struct{}, hear Listener) ([]Outcome, error)
}

// Listener hears how a run is getting on, one call at a time.
type Listener struct {
	Trial func(dir string, e search.Event)
	// Ended is called once for each module, with its index in the run. It may be nil.
	Ended func(module int, o Outcome)
}

// Submitted is a job whose module the workers can fetch.
type Submitted struct {
	Job *job.Job `json:"job"`
	// Module names the parts of the packed module.
	Module []string `json:"module"`
	// Version is the client's, which the workers must share.
	Version string `json:"version,omitempty"`
	// Error is set for a module of a check that could not be sent. It becomes the outcome's.
	Error string `json:"error,omitempty"`
}

// Outcome is how the work on one module ended.
type Outcome struct {
	Job         *job.Job              `json:"job"`
	Answer      search.Answer         `json:"report"`
	Leftovers   []sandbox.Leftover    `json:"leftovers,omitempty"`
	Unaccounted []sandbox.Unaccounted `json:"unaccounted,omitempty"`
	Notes       []string              `json:"notes,omitempty"`
	// Error is why there is no answer. Interrupted is set if that is because the run was cancelled.
	Error       string `json:"error,omitempty"`
	Interrupted bool   `json:"interrupted,omitempty"`
}

// ErrLeft says that a remote run goes on without its client.
var ErrLeft = errors.New("the run goes on without this client")
