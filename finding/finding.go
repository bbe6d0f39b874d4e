// Package finding describes what a trial saw, and says when two findings are the same.
package finding

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sys/memo"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/release"
)

// Kind is the sort of thing that was seen.
type Kind string

// The kinds of finding.
const (
	Error   Kind = "error"
	Crash   Kind = "crash"
	Warning Kind = "warning"
	Change  Kind = "change"
	Output  Kind = "output"
	Exec    Kind = "exec"
	// Timeout is a step that outlasted the time allowed.
	Timeout Kind = "timeout"
)

// Class says what an error is about. An ordinary error has none.
type Class string

// The classes of error.
const (
	// CannotLoad is a plugin that is missing, or was built for another protocol or platform.
	CannotLoad Class = "cannot_load"
	// NoSchema is a plugin that fits the core and the platform, and yet does not start or give its schema.
	NoSchema Class = "no_schema"
	// StateTooNew is a state that a later release wrote.
	StateTooNew Class = "state_too_new"
	// Unsupported is a type, argument or syntax that the release does not know.
	Unsupported Class = "unsupported"
	// Configuring is an error in a provider's own configuration.
	Configuring Class = "configuring"
	// Environment is trouble around the trial: credentials, throttling, a quota, a name in use, the disk, the network.
	Environment Class = "environment"
)

// Action is what a plan would do to a resource.
type Action string

// The actions of a change.
const (
	Create  Action = "create"
	Update  Action = "update"
	Replace Action = "replace"
	Delete  Action = "delete"
	Forget  Action = "forget"
)

// Basis is what a plan came after, which decides whether its changes are unwanted.
type Basis string

// The bases of a plan. One with none starts from empty state or follows an edit, so changes are to be expected.
const (
	// AfterApply is straight after an apply with the same releases and configuration.
	AfterApply Basis = "after_apply"
	// SameConfig is after an apply or import of the same configuration, or from existing state.
	SameConfig Basis = "same_config"
)

// Masked stands in for a sensitive value.
const Masked = "(sensitive)"

// Unknown stands in for a value that the plan does not know yet.
const Unknown = "(known after apply)"

// Finding is one thing that a trial saw. Its Kind says which fields are set.
type Finding struct {
	Kind Kind `json:"kind"`
	// Step counts from 0. Outputs and commands come after the last step, and have the number of steps.
	Step int `json:"step"`
	// Applying is set when it came up after an apply step had finished planning.
	Applying bool `json:"applying,omitempty"`
	// Validating is set for an error of a plan that validate gives too, and that so needs no credentials to show.
	Validating bool `json:"validating,omitempty"`
	// Setup is set for the error of a set-up step, which is never judged.
	Setup    bool             `json:"setup,omitempty"`
	Address  string           `json:"address,omitempty"`
	Provider release.Provider `json:"provider,omitempty"`
	Source   *Source          `json:"source,omitempty"`
	// Test is the file of the test run that an error or a crash came up in. Address is then run.NAME.
	Test string `json:"test,omitempty"`
	// InFlight lists the resources that were being worked on at a crash or a timeout, if there were several. Any of them
	// may be the cause, and Address is merely the first.
	InFlight []string `json:"in_flight,omitempty"`

	// Summary and Detail are a diagnostic's, a crash's panic line and stack, or a command's status and output.
	Summary string `json:"summary,omitempty"`
	Detail  string `json:"detail,omitempty"`
	// Matched is set when they fitted the failure's match before secrets were masked in them.
	Matched bool `json:"matched,omitempty"`
	// Wording is set when a script or a blob was masked in them, and compares them as they were. Results leave it out.
	Wording *Wording `json:"wording,omitempty"`
	Class   Class    `json:"class,omitempty"`
	// InCore is set when the core crashed, not a provider.
	InCore bool `json:"in_core,omitempty"`

	Action Action `json:"action,omitempty"`
	// Reason is the core's action_reason, such as replace_because_tainted.
	Reason     string      `json:"reason,omitempty"`
	Basis      Basis       `json:"basis,omitempty"`
	Attributes []Attribute `json:"attributes,omitempty"`
	// UsesPath is set when what changes is computed from the module's own path, which is another in a trial's copy.
	UsesPath bool `json:"uses_path,omitempty"`
	// Cause leads from the attribute that forces a replacement back to where it starts.
	Cause []Link `json:"cause,omitempty"`

	// Name and Value are an output's. Digest compares values that are masked; results leave it out.
	Name   string `json:"name,omitempty"`
	Value  string `json:"value,omitempty"`
	Digest string `json:"digest,omitempty"`

	// Status is a command's exit code.
	Status int `json:"status,omitempty"`
}

// Attribute is one changed path of a resource. Before and After are JSON, [Masked], [Unknown], or empty when absent.
// A string that may be a script or an encoded blob says only its size, as in "(hidden: 4 lines, 80 bytes)".
type Attribute struct {
	Path   string `json:"path"`
	Before string `json:"before"`
	After  string `json:"after"`
	// Digest compares an After of which a script or a blob is hidden. Results leave it out.
	Digest string `json:"digest,omitempty"`
	// InCommand is set for an item of a list that has a flag, until its values are hidden.
	InCommand bool `json:"-"`
	// Forces is set when this path forces the replacement.
	Forces bool `json:"forces_replacement,omitempty"`
	// Drifted is set when the refresh, not the state, gave the value before.
	Drifted bool `json:"drifted,omitempty"`
	// CopyPath is set when the values differ only because the trial runs in a copy of the module.
	CopyPath bool `json:"copy_path,omitempty"`
	// Follows is set when the configuration does not set this path, and the provider gives it a new value along with
	// another change of the resource.
	Follows bool `json:"follows,omitempty"`
	// Shared is set, in a result's evidence, when the good release at the boundary changes this path too.
	Shared bool `json:"shared,omitempty"`
}

// SameAfter reports whether two attributes get the same value, even one that is hidden.
func (a Attribute) SameAfter(b Attribute) bool {
	return cmp.Or(a.Digest, Digest(a.After)) == cmp.Or(b.Digest, Digest(b.After))
}

// Source is a place in the module, relative to its folder.
type Source struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

func (s Source) String() string { return fmt.Sprintf("%s:%d", s.File, s.Line) }

// Link is one step in the chain of causes behind a replacement.
type Link struct {
	// Address is a resource, data source, variable, local or module output.
	Address string  `json:"address"`
	Text    string  `json:"text"`
	Source  *Source `json:"source,omitempty"`
}

// Digest identifies a value without showing it.
func Digest(value string) string {
	sum := sha256.Sum256([]byte(value))
	return hex.EncodeToString(sum[:])
}

// Text is the summary and detail on one line, so that wrapping makes no difference to a match.
func (f Finding) Text() string {
	return onOneLine([2]string{f.Summary, f.Detail})
}

// onOneLine remembers, since a long message is asked about many times in a row.
var onOneLine = memo.Func(8, func(parts [2]string) string {
	return strings.Join(strings.Fields(parts[0]+" "+parts[1]), " ")
})

// Headline names the finding without quoting any value or message, so it is safe to print at any time.
func (f Finding) Headline() string { return f.headline(1) }

// headline is for a finding that some number of resources have alike.
func (f Finding) headline(resources int) string {
	verb := "is"
	if resources > 1 {
		f.Address, verb = fmt.Sprintf("%d resources", resources), "are"
	}
	switch f.Kind {
	case Change:
		done := map[Action]string{Create: "created", Update: "updated", Replace: "replaced", Delete: "deleted", Forget: "forgotten"}
		return f.Address + " " + verb + " " + done[f.Action]
	case Output:
		return "output " + f.Name
	case Exec:
		if f.Unverified() {
			return Verify + " fails"
		}
		return fmt.Sprintf("the command exits %d", f.Status)
	}
	switch {
	case f.Test != "" && f.Kind == Error:
		return fmt.Sprintf("%s in %s fails", f.Address, f.Test)
	case len(f.InFlight) > 0:
		return fmt.Sprintf("%s with %s in flight", f.Kind, firstFew(f.InFlight))
	case f.Address == "":
		return string(f.Kind)
	}
	return string(f.Kind) + " on " + f.Address
}

// Addresses lists what the finding may be about: the resources in flight, or else its one address, which may be empty.
func (f Finding) Addresses() []string {
	if len(f.InFlight) > 0 {
		return f.InFlight
	}
	return []string{f.Address}
}

// firstFew keeps a list short enough for a headline.
func firstFew(items []string) string {
	const few = 3
	if len(items) > few {
		return strings.Join(items[:few], ", ") + ", ..."
	}
	return strings.Join(items, ", ")
}

// Line is the headline with the gist of the message or the paths that change.
func (f Finding) Line() string { return f.LineOf(1) }

// LineOf is the line for a finding that some number of resources have alike.
func (f Finding) LineOf(resources int) string {
	headline := f.headline(resources)
	switch f.Kind {
	case Error, Warning, Crash, Timeout:
		summary, _, _ := strings.Cut(f.Summary, "\n")
		return headline + ": " + summary
	case Output:
		return headline + " is " + f.Value
	}
	var paths []string
	for _, a := range f.Telling() {
		paths = append(paths, a.Path)
	}
	if len(paths) == 0 {
		return headline
	}
	return headline + " (" + firstFew(paths) + ")"
}

// Matches reports whether a diagnostic's summary, its detail or both together fit a pattern.
func (f Finding) Matches(pattern *regexp.Regexp) bool {
	return f.Kind != Change && slices.ContainsFunc([]string{f.Text(), f.Summary + "\n" + f.Detail, f.Detail, f.Summary}, pattern.MatchString)
}

// Telling lists the attributes that say most about a change: those that force it, else those with known values, else all.
func (f Finding) Telling() []Attribute {
	var forcing, known []Attribute
	for _, a := range f.Attributes {
		if a.Forces {
			forcing = append(forcing, a)
		}
		if a.After != Unknown {
			known = append(known, a)
		}
	}
	switch {
	case len(forcing) > 0:
		return forcing
	case len(known) > 0:
		return known
	}
	return f.Attributes
}

// ChangedOutside reports whether a change only puts back what a refresh found gone, or other than the state had it.
func (f Finding) ChangedOutside() bool {
	telling := f.Telling()
	drifted := len(telling) > 0 && !slices.ContainsFunc(telling, func(a Attribute) bool { return !a.Drifted })
	return f.Basis == SameConfig && (f.Action == Create || drifted)
}

// Type is the resource type in the finding's address.
func (f Finding) Type() string {
	a, _ := address.Parse(f.Address)
	return a.Type
}
