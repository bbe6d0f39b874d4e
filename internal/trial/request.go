package trial

import (
	"slices"

	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// Request is one trial to run.
type Request struct {
	// Releases are what the steps run with, unless they are pinned.
	Releases Selection `json:"releases"`
	// Subject is what a step's version and an overlay's versions refer to, unless they name their own: these
	// providers, or if none the core.
	Subject []release.Provider `json:"subject,omitempty"`
	// Module, if set, is the module call that they refer to in place of Subject.
	Module string `json:"module,omitempty"`
	// Steps are run in order, until one fails.
	Steps []scenario.Step `json:"steps"`
	// Partial says that the steps are only the first of the scenario's, so that outputs are not judged.
	Partial bool `json:"partial,omitempty"`
	// Brief leaves the attributes out of changes, which saves a command.
	Brief bool `json:"brief,omitempty"`
	// Values has a plan also give the attributes of what it creates and deletes, and a digest of each output.
	Values bool `json:"values,omitempty"`
	// Calls has the providers log, and the observation list the API calls in their logs.
	Calls bool `json:"calls,omitempty"`
	// TrialID, if set, is the trial's id: a letter, then letters and digits, and never the same twice.
	TrialID string `json:"trial_id,omitempty"`
	// PresentState has the runner choose a sandbox with the module's present state. A sandbox itself has only one state.
	PresentState bool `json:"present_state,omitempty"`
	// Plain is set for a plain trial, by [Request.AsPlain].
	Plain *Plain `json:"plain,omitempty"`
	// MarksOnly runs no step, and only asks the providers what they mark sensitive.
	MarksOnly bool `json:"marks_only,omitempty"`
	// UnmetOnly, beside MarksOnly, asks not even that, but only which constraints of remote modules the releases do not meet.
	UnmetOnly bool `json:"unmet_only,omitempty"`
}

// Shared counts the first steps that are run once for all requests that begin with them: pinned steps that create
// something, after which the candidate only plans. A step that pins another subject still runs with the candidate,
// so it is not shared.
func (r Request) Shared() int {
	n := scenario.Pinned(r.Steps)
	pinsAnother := slices.ContainsFunc(r.Steps[:n], func(s scenario.Step) bool { return !s.Subject.IsZero() })
	if !pinsAnother && scenario.Applies(r.Steps[:n]) && n < len(r.Steps) && !scenario.Applies(r.Steps[n:]) {
		return n
	}
	return 0
}

// Creates reports whether the trial itself, apart from what it shares, may change real objects.
func (r Request) Creates() bool { return !r.MarksOnly && scenario.Applies(r.Steps[r.Shared():]) }

// ReleasesAt returns what step i runs with.
func (r Request) ReleasesAt(i int) Selection {
	step := r.Steps[i]
	if step.Version == "" {
		return r.Releases
	}
	return Named(step.Subject, Searched(r.Subject, r.Module), r.Releases).Move(r.Releases, step.Version)
}

// Targeting limits the steps to some resources, unless there are none. Steps that trials share stay whole, since they
// have been run already.
func (r Request) Targeting(addresses []string) Request {
	r.Steps = slices.Clone(r.Steps)
	for i := r.Shared(); i < len(r.Steps) && len(addresses) > 0; i++ {
		if r.Steps[i].Kind != scenario.Validate {
			r.Steps[i].Target = addresses
		}
	}
	return r
}

// Searched is the axis that a request, or the ledger, names with these two fields.
func Searched(subject []release.Provider, module string) Axis {
	if module != "" {
		return ModuleAxis(module)
	}
	return AxisOf(subject...)
}
