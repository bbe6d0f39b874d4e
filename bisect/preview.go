package bisect

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/internal/engine"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/sandbox"
	"github.com/tfbisect/tfbisect/scenario"
)

// Preview is what is about to be done with one module.
type Preview struct {
	Command string `json:"command"`
	Module  string `json:"module"`
	// Subject names what is searched, as people write it.
	Subject     string                               `json:"subject"`
	Core        release.Core                         `json:"core"`
	CoreVersion release.Version                      `json:"core_version,omitempty"`
	Held        map[release.Provider]release.Version `json:"held"`
	Candidates  []release.Version                    `json:"candidates"`
	// Good is empty when the search will look for one. Bad lists what will be tried as the bad end, in turn.
	Good      release.Version   `json:"good,omitempty"`
	Bad       []release.Version `json:"bad,omitempty"`
	Steps     []string          `json:"steps"`
	Workspace string            `json:"workspace"`
	// Live is the sign by which the module manages real objects, if there is one.
	Live string `json:"live,omitempty"`
	// State says where existing state comes from. With PullsState it will be read from the backend.
	State      string `json:"state,omitempty"`
	PullsState bool   `json:"pulls_state,omitempty"`
	// Applies is set when trials apply. They then create Resources about Times times, and destroy them again.
	Applies   bool               `json:"applies"`
	Resources []sandbox.Resource `json:"resources,omitempty"`
	Times     int                `json:"times"`
	// WritesFiles is set when even a plan may write a file outside the module's copy.
	WritesFiles bool `json:"writes_files,omitempty"`
	// RunsPrograms is set when even a plan may run a program that the module names.
	RunsPrograms bool `json:"runs_programs,omitempty"`
	// Warnings say what isolation cannot cover.
	Warnings []string `json:"warnings,omitempty"`
	Parallel int      `json:"parallel"`
	// MayCollide is set when trials at the same time could meet each other's resources.
	MayCollide bool `json:"may_collide,omitempty"`
}

// NeedsApproval reports whether anything would be applied, the backend read, a file of the user's written or a program run.
func (p Preview) NeedsApproval() bool {
	return p.Applies || p.PullsState || p.WritesFiles || p.RunsPrograms
}

// ErrNotApproved is returned when something needs approval and the Spec has no way to give it.
var ErrNotApproved = errors.New("trials would apply the module, read its backend, write outside their copy or run a program: set Spec.AutoApprove, or Spec.Approve")

// approve asks whether the work may start. Nothing is deleted before that, so that a dry run changes nothing.
func (c *call) approve(previews []Preview) (err error) {
	switch {
	case c.spec.Approve != nil:
		err = c.spec.Approve(previews)
	case !c.spec.AutoApprove && slices.ContainsFunc(previews, Preview.NeedsApproval):
		err = ErrNotApproved
	}
	if err == nil {
		c.sweep()
	}
	return err
}

func preview(j *job.Job, module string) Preview {
	frame := newResult(j, module, j.Subject, j.Base)
	p := Preview{
		Command: frame.Command, Module: module, Subject: frame.Name(), Core: frame.Core, CoreVersion: frame.CoreVersion, Held: frame.Held,
		Candidates: j.Search.Candidates, Good: j.Search.Good, Bad: j.Search.BadDefaults, Steps: frame.Steps, Workspace: j.Workspace,
		Live: frame.Live, State: j.StateFrom, PullsState: j.Pull, Applies: scenario.Applies(j.Scenario.Steps), Parallel: j.Slots, MayCollide: j.MayCollide,
	}
	for _, q := range frame.Lockstep {
		p.Subject += " and " + q.Short(p.Core)
	}
	if j.Search.Bad != "" {
		p.Bad = []release.Version{j.Search.Bad}
	}
	if j.Command == job.Check {
		var moves []string
		for _, m := range j.Moves {
			moves = append(moves, fmt.Sprintf("%s %s → %s", m.Providers[0].Short(p.Core), m.Candidates[0], m.Candidates[len(m.Candidates)-1]))
		}
		p.Subject, p.Held = strings.Join(moves, ", "), nil
	}
	if p.Applies {
		p.Resources, p.Times = j.Inventory.Resources, j.Creations()
	}
	if p.Applies && j.Live != "" {
		p.Warnings = append(p.Warnings, "the module is live ("+p.Live+"): applying it from empty state can take over its real objects, and the clean-up then deletes them")
	}
	if p.Applies && j.MayCollide && j.Slots > 1 {
		p.Warnings = append(p.Warnings, "trials run at the same time and none is given trial.id, so their names may collide")
	}
	for _, service := range j.Scenario.Services {
		p.Warnings = append(p.Warnings, redact.Printable(fmt.Sprintf("service %q runs %s in the module's own folder", service.Name, service.Command[0])))
	}
	if command := j.Scenario.Failure.Command; len(command) > 0 {
		p.Warnings = append(p.Warnings, redact.Printable(fmt.Sprintf("each trial ends by running %s", command[0])))
	}
	p.WritesFiles, p.RunsPrograms = j.Inventory.PlanWrites, j.Inventory.PlanRuns
	for _, hazard := range j.Inventory.Hazards {
		p.Warnings = append(p.Warnings, redact.Printable(hazard))
	}
	return p
}

func describeSteps(j *job.Job) (all []string) {
	if j.Command == job.UpgradePath && j.StateFrom == "" {
		return []string{"apply with each release of a chain", "plan with the next"}
	}
	for _, step := range j.Scenario.Steps {
		text := strings.TrimSpace(string(step.Kind) + " " + step.Address)
		if step.Version != "" {
			text += " with " + string(step.Version)
		}
		if !step.Empty() || len(step.Variables) > 0 {
			text += " after an edit"
		}
		all = append(all, text)
	}
	return all
}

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
	// Answered has Results, which lack only Leftovers. It comes before the last clean-up, which may be slow.
	// Reduce and runs on a fleet do not send it.
	Answered EventKind = "answered"
)

// Event is progress. Until it is [Answered] it never quotes a provider's message or a value, since not every secret is known yet.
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

func trialEvent(module string, e engine.Event) Event {
	event := Event{
		Kind: TrialStarted, Module: module, Name: e.Label, Text: e.Headline, Trial: e.ID, Purpose: string(e.Purpose), Verdict: Verdict(e.Verdict),
		Dropped: e.Dropped, Duration: e.Duration, Untried: e.Left, Remaining: e.Remaining,
	}
	if e.Done {
		event.Kind = TrialEnded
	}
	for _, b := range e.Ranges {
		event.Ranges = append(event.Ranges, Boundary{Kind: Side(b.Kind), Before: b.Before, After: b.After})
	}
	return event
}
