package fleet

import (
	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/run/remote"
	"github.com/tfbisect/tfbisect/internal/run/sandbox"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// The names by which the server knows our workflows, activities, queries and signals.
const (
	partWorkflow    = "tfbisect.part"
	resolveWorkflow = "tfbisect.resolve"
	runWorkflow     = "tfbisect.run"
	moduleWorkflow  = "tfbisect.module"

	resolveActivity = "tfbisect.resolve"
	locateActivity  = "tfbisect.locate"
	trialActivity   = "tfbisect.trial"
	secretsActivity = "tfbisect.secrets"
	closeActivity   = "tfbisect.close"

	statusQuery  = "status"
	eventsQuery  = "events"
	closedSignal = "closed"
	// A module sends the first to its run, which answers with the second.
	postSignal    = "post"
	guessesSignal = "guesses"
)

// workerID names a worker. It stays the same when the worker starts again with the same cache.
type workerID string

// ownQueue is the task queue that only one worker of a pool serves.
func ownQueue(pool string, id workerID) string { return pool + "@" + string(id) }

// shipment is what a worker needs to open a module's sandbox.
type shipment struct {
	Job *job.Job `json:"order"`
	// Version is the client's.
	Version string `json:"version,omitempty"`
	// Parts name the workflows whose inputs, joined, are the packed module.
	Parts []string `json:"parts"`
}

type trialInput struct {
	shipment
	Request trial.Request `json:"request"`
}

// trialOutput carries an error as text: it is an answer, and no reason to try again.
type trialOutput struct {
	holding
	Observation finding.Observation `json:"observation"`
	Error       string              `json:"error,omitempty"`
	// Stopped is set when the trial was cut short, and cleaned up: by a cancellation, or because its worker stops.
	Stopped bool `json:"stopped,omitempty"`
}

// holding is all that one worker could not destroy of one module's trials.
type holding struct {
	Worker      workerID              `json:"worker"`
	Leftovers   []sandbox.Leftover    `json:"leftovers,omitempty"`
	Unaccounted []sandbox.Unaccounted `json:"unaccounted,omitempty"`
	// Notes name what it was creating when it was killed, which no state knows of.
	Notes []string `json:"notes,omitempty"`
}

// pulse is a heartbeat's detail. If the worker dies, it says who had the trial.
type pulse struct {
	Worker  workerID `json:"worker"`
	TrialID string   `json:"trial_id,omitempty"`
}

// moduleOutput has the events too, for a client that comes when no worker is left to ask.
type moduleOutput struct {
	Outcome remote.Outcome `json:"outcome"`
	Events  []search.Event `json:"events"`
}

// runStatus is where a run stands, and at the end its result. Each module's result is its own workflow's,
// since together they could be too large for one payload.
type runStatus struct {
	Command job.Command `json:"command"`
	Dirs    []string    `json:"dirs"`
	// Started is how many modules have been, and Done lists those that have ended.
	Started int   `json:"started"`
	Done    []int `json:"done"`
}
