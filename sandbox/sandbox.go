// Package sandbox runs trials of a module with no search. Each runs in a private copy of the module, reports what it saw,
// and destroys what it created. A failing plan is a value, and an error means trouble in the harness.
//
// It asks for no approval, and does not check whether the module is live.
package sandbox

import (
	"context"
	"time"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/run/sandbox"
	"github.com/tfbisect/tfbisect/internal/run/snapshot"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/registry"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// Config says what a sandbox runs.
type Config struct {
	// Dir is the module's folder: absolute, with symlinks resolved. It is only ever read.
	Dir string
	// Scenario must be normalised. Its steps say which files trials may need; a [Request] says which steps to run.
	Scenario scenario.Scenario
	// State is existing state to plan against. With it, no step may apply or destroy.
	State     State
	Workspace string
	// Sources says where releases come from. Its Env is also the environment of trials and services.
	Sources registry.Options
	// Timeout limits each command. The default is an hour.
	Timeout time.Duration
	// Logs puts each trial's log in its observation.
	Logs bool
	// Keep leaves the trials' folders in place. What they created is still destroyed.
	Keep bool
	// Abort, once closed, kills every command and skips the clean-up. What is left stays on record for bisect.Cleanup.
	Abort <-chan struct{}
}

// State is where existing state comes from. The zero value is none.
type State struct {
	// Data is the state itself.
	Data []byte
	// Pull reads it from the module's backend, once, before the first trial.
	Pull bool
}

// Request is one trial to run.
type Request struct {
	// Releases are what the steps run with, unless a step has a version of its own.
	Releases release.Set
	// Subject and Module say what the versions in a step or an overlay refer to, unless that names its own subject: some
	// providers, or a module call. With neither it is the core.
	Subject []release.Provider
	Module  string
	// Steps are run in order, until one fails.
	Steps []scenario.Step
}

// Sandbox runs trials of one module. It is safe for concurrent use.
type Sandbox struct{ box *sandbox.Sandbox }

// Open takes a snapshot of the module, so that all trials see the same files. Nothing runs until the first trial.
// Cancelling ctx stops what trials share; [Sandbox.Close] must still be called.
func Open(ctx context.Context, c Config) (*Sandbox, error) {
	box, err := sandbox.Open(ctx, sandbox.Config{
		Dir: c.Dir, Scenario: c.Scenario, State: sandbox.State(c.State), Workspace: c.Workspace, Sources: c.Sources,
		Timeout: c.Timeout, Logs: c.Logs, Keep: c.Keep, Abort: c.Abort,
	})
	if err != nil {
		return nil, err
	}
	return &Sandbox{box}, nil
}

// Try runs one trial. Cancelling ctx stops it gracefully, and what it created is still destroyed.
func (s *Sandbox) Try(ctx context.Context, r Request) (finding.Observation, error) {
	return s.box.Try(ctx, trial.Request{Releases: r.Releases, Subject: r.Subject, Module: r.Module, Steps: r.Steps})
}

// Close finishes the clean-up, ends every process of the run and deletes its files. It returns what could not be
// destroyed, which stays on record for bisect.Cleanup. No trial may be running.
func (s *Sandbox) Close() (leftovers []Leftover, _ error) {
	all, err := s.box.Close()
	for _, left := range all {
		leftovers = append(leftovers, Leftover(left))
	}
	return leftovers, err
}

// Leftover is what one trial created and could not destroy: its Addresses, and the path of the State that is kept.
// It has the fields of its JSON.
type Leftover sandbox.Leftover

// Unaccounted is an object whose creation began, and that is in no state: its Address, the Trial that it may be named
// after, and Why. It may exist, and nothing can destroy it. Lost is set when its creation was broken off.
type Unaccounted sandbox.Unaccounted

// Resource is a resource block that an apply creates objects for: its Address, whether it is Repeated or StateOnly,
// and in Foreign why applying it may meet an object that no trial has made.
type Resource snapshot.Resource

// CleanupResult is what a clean-up did.
type CleanupResult struct {
	Destroyed []Leftover `json:"destroyed"`
	Remaining []Leftover `json:"remaining"`
	// Forgotten is what was dropped from the record.
	Forgotten []Leftover `json:"forgotten,omitempty"`
	// Processes is how many processes of dead runs were ended.
	Processes int `json:"processes_ended"`
}
