package fleet

import (
	"encoding/json"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/search"
)

// A run's workflow keeps the board on which its modules share what they find, and they talk to it by signals. A module
// that waits has no activity under way, and so takes no worker's slot.
const (
	// maxWait is how long a module waits for another's search before it searches for itself.
	maxWait = 10 * time.Minute
	// maxGuesses is the size of the guesses in one signal, since the run's history gets them once for each module.
	maxGuesses = 32 << 10
)

// posting is a module's word to the board: the origin that it would search, or else what it has found.
type posting struct {
	Module  string      `json:"module"`
	Origin  string      `json:"origin,omitempty"`
	Guesses []job.Guess `json:"guesses,omitempty"`
}

// hearPostings has the run's selector take each posting to the board.
func hearPostings(ctx workflow.Context, events workflow.Selector, board *search.Board) {
	events.AddReceive(workflow.GetSignalChannel(ctx, postSignal), func(c workflow.ReceiveChannel, _ bool) {
		var p posting
		switch {
		case !c.ReceiveAsync(&p) || p.Module == "":
		case p.Origin == "":
			board.Share(p.Module, p.Guesses)
		default:
			board.Ask(p.Module, p.Origin, func(guesses []job.Guess) {
				workflow.SignalExternalWorkflow(ctx, p.Module, "", guessesSignal, fitting(guesses))
			})
		}
	})
}

// fitting leaves out the guesses that a signal has no room for.
func fitting(guesses []job.Guess) (kept []job.Guess) {
	room := maxGuesses
	for _, g := range guesses {
		if text, err := json.Marshal(g); err == nil && len(text) <= room {
			kept, room = append(kept, g), room-len(text)
		}
	}
	return kept
}

// siblings are the [search.Peers] of one module's workflow.
type siblings struct {
	ctx workflow.Context
	// asked is set while other modules may be waiting for this one.
	asked bool
}

// post reports whether the run has taken the posting.
func (s *siblings) post(p posting) bool {
	info := workflow.GetInfo(s.ctx)
	p.Module = info.WorkflowExecution.ID
	return workflow.SignalExternalWorkflow(s.ctx, info.ParentWorkflowExecution.ID, "", postSignal, p).Get(s.ctx, nil) == nil
}

func (s *siblings) Await(origin string) (guesses []job.Guess) {
	s.asked = true
	if s.post(posting{Origin: origin}) {
		workflow.GetSignalChannel(s.ctx, guessesSignal).ReceiveWithTimeout(s.ctx, maxWait, &guesses)
	}
	return guesses
}

func (s *siblings) Share(guesses []job.Guess) {
	if s.asked || len(guesses) > 0 {
		s.asked = false
		s.post(posting{Guesses: fitting(guesses)})
	}
}
