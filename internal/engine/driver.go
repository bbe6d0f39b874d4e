package engine

import (
	"context"
	"errors"
	"io"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/sandbox"
)

// Remote runs jobs on other machines.
type Remote interface {
	// Submit sends a module and has a worker resolve its order.
	Submit(ctx context.Context, order job.Order, pack func(io.Writer) error) (Submitted, error)
	// Start begins a run of the jobs, and returns its id.
	Start(ctx context.Context, jobs []Submitted) (id string, err error)
	// Follow reports a run's events from the first on, and returns an outcome for each job. Cancelling ctx cancels
	// the run and waits for its clean-up. Closing leave only stops following, with [ErrLeft].
	Follow(ctx context.Context, id string, leave <-chan struct{}, onEvent func(dir string, e Event)) ([]Outcome, error)
}

// Link lets a Remote pass through public packages without its methods and types becoming theirs.
type Link struct{ remote Remote }

// LinkTo wraps a remote.
func LinkTo(r Remote) Link { return Link{r} }

// Reach unwraps one.
func Reach(l Link) Remote { return l.remote }

// Submitted is a job whose module the workers can fetch.
type Submitted struct {
	Job *job.Job `json:"job"`
	// Module names the parts of the packed module.
	Module []string `json:"module"`
	// Error is set for a module of a check that could not be sent. It becomes the outcome's.
	Error string `json:"error,omitempty"`
}

// Outcome is how one job of a run ended.
type Outcome struct {
	Job         *job.Job              `json:"job"`
	Report      Report                `json:"report"`
	Leftovers   []sandbox.Leftover    `json:"leftovers,omitempty"`
	Unaccounted []sandbox.Unaccounted `json:"unaccounted,omitempty"`
	Notes       []string              `json:"notes,omitempty"`
	// Error is why there is no report. Interrupted is set if that is because the run was cancelled.
	Error       string `json:"error,omitempty"`
	Interrupted bool   `json:"interrupted,omitempty"`
}

// ErrLeft says that a remote run goes on without its client.
var ErrLeft = errors.New("the run goes on without this client")
