package scenario

import (
	"slices"

	"github.com/tfbisect/tfbisect/release"
)

// StepKind is the command that a step runs.
type StepKind string

// The kinds of step.
const (
	Apply    StepKind = "apply"
	Plan     StepKind = "plan"
	Validate StepKind = "validate"
	Refresh  StepKind = "refresh"
	Destroy  StepKind = "destroy"
	Import   StepKind = "import"
	Forget   StepKind = "forget"
	// Test runs the module's test files, which have a state of their own.
	Test StepKind = "test"
)

// trait is a set of the things that a kind of step needs or does.
type trait uint

const (
	needsInputs trait = 1 << iota
	readsState
	writesState
	creates
	destroys
	takesAddress
	imports
	runsTests
)

var (
	stepKinds = []StepKind{Apply, Plan, Validate, Refresh, Destroy, Import, Forget, Test}
	traits    = map[StepKind]trait{
		Apply:   needsInputs | readsState | writesState | creates,
		Plan:    needsInputs | readsState,
		Refresh: needsInputs | readsState | writesState,
		Destroy: needsInputs | readsState | writesState | destroys,
		Import:  needsInputs | readsState | writesState | takesAddress | imports,
		Forget:  readsState | writesState | takesAddress,
		Test:    creates | runsTests,
	}
)

// Step is one command of a trial.
type Step struct {
	Kind StepKind `json:"kind"`
	// Version pins the step to this release of Subject.
	Version release.Version `json:"version,omitempty" file:"version"`
	Subject Subject         `json:"subject,omitzero" file:"subject"`
	// Layer lies over the module from this step on.
	Layer
	// Variables hold for this step only.
	Variables map[string]Value `json:"variables,omitempty" file:"variables"`
	Target    []string         `json:"target,omitempty" file:"target"`
	NoRefresh bool             `json:"no_refresh,omitempty" file:"!refresh"`
	// Setup keeps the step from being judged.
	Setup bool `json:"setup,omitempty" file:"setup"`
	// MayFail lets the trial go on if the step fails. Its errors are then not the failure.
	MayFail bool `json:"may_fail,omitempty" file:"may_fail"`
	// Address is what an import or forget step acts on, and ID what is imported.
	Address string   `json:"address,omitempty" file:"address"`
	ID      Template `json:"id,omitempty" file:"id"`
	// OnlyPlans is for a test step, which then refuses to run if any of its runs applies. Package bisect sets it.
	OnlyPlans bool `json:"only_plans,omitempty"`
}

func (s Step) has(t trait) bool { return traits[s.Kind]&t != 0 }

// NeedsInputs reports whether the step fails unless every required variable is given. A test's files may give their own.
func (s Step) NeedsInputs() bool { return s.has(needsInputs) }

// ReadsState reports whether the step depends on the trial's state.
func (s Step) ReadsState() bool { return s.has(readsState) }

// WritesState reports whether the step may change the trial's state.
func (s Step) WritesState() bool { return s.has(writesState) }

// Imports reports whether the step brings an existing object into the trial's state.
func (s Step) Imports() bool { return s.has(imports) }

// RunsTests reports whether the step runs the module's test files. Those have their own targets and refresh.
func (s Step) RunsTests() bool { return s.has(runsTests) }

func (s Step) creates() bool { return s.has(creates) && (!s.RunsTests() || !s.OnlyPlans) }

// Applies reports whether any of the steps may change real objects.
func Applies(steps []Step) bool {
	return slices.ContainsFunc(steps, func(s Step) bool { return s.creates() || s.has(destroys) })
}

// Pinned counts the steps before the first one that uses the candidate. They are set-up.
func Pinned(steps []Step) int {
	if i := slices.IndexFunc(steps, func(s Step) bool { return s.Version == "" }); i >= 0 {
		return i
	}
	return len(steps)
}
