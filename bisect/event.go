package bisect

import (
	"context"
	"errors"
	"time"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/run/local"
	"github.com/tfbisect/tfbisect/internal/run/sandbox"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/registry"
	"github.com/tfbisect/tfbisect/release"
)

// EventKind says what an [Event] is about.
type EventKind string

// The kinds of event.
const (
	// Downloading has Name, Version, Bytes and Total, and Done at the end.
	Downloading EventKind = "download"
	// TrialStarted has Trial, Name and Purpose.
	TrialStarted EventKind = "trial_started"
	// TrialEnded also has the rest of a trial's fields.
	TrialEnded EventKind = "trial_ended"
	// RunStarted has the id of a run on a fleet as its Text.
	RunStarted EventKind = "run_started"
	// Note has Text.
	Note EventKind = "note"
	// Destroying has a trial's id as its Name, Gone and Objects, and Done at the end.
	Destroying EventKind = "destroying"
	// Masking has in Remaining how many releases the answer waits for, to learn from their schemas what it must mask.
	Masking EventKind = "masking"
	// ModuleChecked says that a check has the answer for one module. Results holds it, as it is without the history,
	// the other modules and the clean-up, and only until OnEvent returns.
	ModuleChecked EventKind = "module_checked"
	// Answered has Results, which lack only Leftovers. It comes before the last clean-up, which may be slow.
	// Reduce and runs on a fleet do not send it.
	Answered EventKind = "answered"
)

// Event is progress. Outside Results it never quotes a provider's message or a value, since not every secret is known yet.
type Event struct {
	Kind   EventKind
	Module string
	// Name is what is downloaded, or the release or releases that a trial tries.
	Name string
	Text string

	Version      release.Version
	Bytes, Total int64
	Done         bool

	// Gone counts how many of a trial's Objects have been destroyed.
	Gone, Objects int
	Results       []*Result

	// Trial tells the trials of one module apart.
	Trial   int
	Purpose string
	// Focused is set for a trial of only the resources that fail.
	Focused bool
	// Verdict is by what is known so far, and empty until there is a failure to judge by.
	Verdict Verdict
	// Dropped is set when the trial was stopped because its answer no longer mattered.
	Dropped  bool
	Duration time.Duration
	// Ranges are where the boundaries are known to lie, with Untried candidates in them.
	Ranges  []Boundary
	Untried int
	// Remaining is about how many trials are still to come.
	Remaining int
}

func trialEvent(module string, e search.Event) Event {
	if e.Schemas > 0 {
		return Event{Kind: Masking, Module: module, Remaining: e.Schemas}
	}
	event := Event{
		Kind: TrialStarted, Module: module, Name: e.Label, Text: e.Headline, Trial: e.ID, Purpose: string(e.Purpose), Verdict: Verdict(e.Verdict),
		Focused: e.Focused, Dropped: e.Dropped, Duration: e.Duration, Untried: e.Left, Remaining: e.Remaining,
	}
	if e.Done {
		event.Kind = TrialEnded
	}
	for _, b := range e.Ranges {
		event.Ranges = append(event.Ranges, Boundary{Kind: Side(b.Kind), Before: b.Before, After: b.After})
	}
	return event
}

func (c *call) emit(e Event) {
	if c.spec.OnEvent != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.spec.OnEvent(e)
	}
}

// emitChecked tells of a check's module that has its answer, or an error in place of one.
func (c *call) emitChecked(result Result, err error) {
	if result.Command != string(job.Check) || errors.Is(err, context.Canceled) {
		return
	}
	if err != nil {
		result.failCheck(err)
	}
	c.emit(Event{Kind: ModuleChecked, Module: result.Place(), Results: []*Result{&result}})
}

func (c *call) onDownload(d registry.Download) {
	c.emit(Event{Kind: Downloading, Name: d.Name, Version: d.Version, Bytes: d.Bytes, Total: d.Total, Done: d.Done})
}

// listener passes on the progress of one module.
func (c *call) listener(module string) local.Listener {
	return local.Listener{
		Trial: func(e search.Event) { c.emit(trialEvent(module, e)) },
		Note:  func(text string) { c.emit(Event{Kind: Note, Module: module, Text: text}) },
		Destroy: func(d sandbox.Destroying) {
			c.emit(Event{Kind: Destroying, Module: module, Name: d.TrialID, Gone: d.Gone, Objects: d.Total, Done: d.Done})
		},
	}
}
