package finding

import (
	"slices"
	"time"

	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/release"
)

// Observation is all that one trial saw. It holds no verdict.
type Observation struct {
	Findings []Finding `json:"findings,omitempty"`
	// Completed is the number of steps that succeeded.
	Completed int `json:"completed"`
	// Planned is set when the step that failed was an apply that had finished planning.
	Planned bool `json:"planned,omitempty"`
	// Valid is set when the step that failed is known to have got past validation, as one without credentials does.
	Valid bool `json:"valid,omitempty"`
	// Stopped is set when a step failed or could not run. Otherwise every requested step succeeded.
	Stopped bool `json:"stopped,omitempty"`
	// Reached lists the resource blocks that the step which failed got through all the same: those that it read or
	// planned, or with Planned those whose changes it applied. It is sorted. Cores before 0.15.3 do not say.
	Reached []string `json:"reached,omitempty"`
	// Installed is what the init of a plain trial chose. It is nil for any other trial, and if init failed.
	Installed *release.Set `json:"installed,omitempty"`
	// Unmet lists the constraints of remote modules that stopped the trial, since its releases do not meet them.
	Unmet []Unmet `json:"unmet,omitempty"`
	// Obstacle says what, other than a diagnostic, stopped the trial: a timeout, a download, a refused apply.
	Obstacle string `json:"obstacle,omitempty"`
	// Gist is the start of the obstacle, as far as that quotes no message or value. It may be empty.
	Gist string `json:"gist,omitempty"`
	// Passing is set when the obstacle may be gone on another try.
	Passing bool `json:"passing,omitempty"`
	// ToleratedTrouble is set when a step that may fail did, with an error that reads like trouble in the environment.
	ToleratedTrouble bool `json:"tolerated_trouble,omitempty"`
	// Halt says why no further trial should create anything.
	Halt string `json:"halt,omitempty"`
	// Unlike says what the trial lacked of the user's own run, such as the account that holds the state's objects.
	Unlike string `json:"unlike,omitempty"`
	// Limits says what this core could not tell.
	Limits []string `json:"limits,omitempty"`
	// Sensitive lists what this release marks sensitive, as type.path without indexes.
	Sensitive []string `json:"sensitive,omitempty"`
	// Marked is set when Sensitive comes from the release's own plan or schema, and so is complete.
	Marked bool `json:"marked,omitempty"`
	// Quotes are the attribute values that the findings or the log repeat, in case another release marks them.
	Quotes   []Quote       `json:"quotes,omitempty"`
	Log      string        `json:"log,omitempty"`
	Duration time.Duration `json:"duration"`
	// Calls are the API calls that providers logged, if the trial asked them to.
	Calls []Call `json:"calls,omitempty"`
	// DebugLog is set if the sandbox keeps the trial's debug log.
	DebugLog LogID `json:"-"`
	// Dir is where a kept trial lies.
	Dir string `json:"dir,omitempty"`
}

// Unmet is a constraint of a remote module that a trial's releases do not meet.
type Unmet struct {
	// Call is the address of the module's call.
	Call string `json:"call"`
	// Provider is empty for a constraint on the core.
	Provider   release.Provider   `json:"provider,omitempty"`
	Constraint release.Constraint `json:"constraint"`
	// Forbidden is set when the caller's other constraints, or the user's core, rule out every release that meets it. Init
	// then fails. Otherwise the trial was not run, and one with another release could be.
	Forbidden bool `json:"forbidden,omitempty"`
}

// Quote is an attribute's value that appears in a message.
type Quote struct {
	// Key is type.path, without indexes.
	Key   string `json:"key"`
	Value string `json:"value"`
}

// Passed reports whether the trial got beyond the point where f came up.
func (o Observation) Passed(f Finding) bool {
	if o.Completed != f.Step {
		return o.Completed > f.Step
	}
	return o.Planned && !f.Applying && f.Kind != Change || o.Valid && f.Validating
}

// WithClass returns the first error of a class.
func (o Observation) WithClass(c Class) (Finding, bool) {
	for i := range o.Findings {
		if o.Findings[i].Class == c {
			return o.Findings[i], true
		}
	}
	return Finding{}, false
}

// Blocker returns the crash or error that stopped the trial.
func (o Observation) Blocker() (Finding, bool) {
	for _, kind := range []Kind{Crash, Error} {
		if i := slices.IndexFunc(o.Findings, func(f Finding) bool { return f.Kind == kind }); i >= 0 {
			return o.Findings[i], true
		}
	}
	return Finding{}, false
}

// Rewrite returns a copy with edit applied to every message, value and key.
func (o Observation) Rewrite(edit func(string) string) Observation {
	o.Obstacle, o.Gist, o.Halt, o.Log = edit(o.Obstacle), edit(o.Gist), edit(o.Halt), edit(o.Log)
	o.Unlike, o.Findings = edit(o.Unlike), slices.Clone(o.Findings)
	for i, f := range o.Findings {
		o.Findings[i] = f.Rewrite(edit)
	}
	return o
}

// Rewrite returns a copy with edit applied to every message and value, and to the keys in addresses and paths.
func (f Finding) Rewrite(edit func(string) string) Finding {
	f.Address = address.RewriteKeys(f.Address, edit)
	f.InFlight = slices.Clone(f.InFlight)
	for i, at := range f.InFlight {
		f.InFlight[i] = address.RewriteKeys(at, edit)
	}
	f.Summary, f.Detail, f.Value = edit(f.Summary), edit(f.Detail), edit(f.Value)
	f.Attributes, f.Cause = slices.Clone(f.Attributes), slices.Clone(f.Cause)
	for i := range f.Attributes {
		a := &f.Attributes[i]
		a.Path, a.Before = address.RewriteKeys(a.Path, edit), edit(a.Before)
		if a.After != Unknown {
			a.After = edit(a.After)
		}
	}
	for i := range f.Cause {
		f.Cause[i].Address, f.Cause[i].Text = address.RewriteKeys(f.Cause[i].Address, edit), edit(f.Cause[i].Text)
	}
	return f
}
