// Package scenario describes what a trial does and which failure is looked for. It loads and writes tfbisect.hcl.
// A Scenario is plain data: it can be built in Go, and it survives JSON.
package scenario

import (
	"slices"

	"github.com/tfbisect/tfbisect/release"
)

// FileName is the scenario file in a module's folder.
const FileName = "tfbisect.hcl"

// Scenario holds all that tfbisect.hcl can say. Every field is optional.
type Scenario struct {
	// Provider is what is searched. With no subject, a bisect searches whatever moved.
	Provider release.Provider `json:"provider,omitempty" file:"provider" flag:"provider" in:"modules" group:"search" common:"modules -check" help:"search the releases of this *provider*, such as hashicorp/aws (default: for bisect whatever moved, else the module's only one)"`
	// Lockstep providers take the same version as Provider.
	Lockstep []release.Provider `json:"lockstep,omitempty" file:"lockstep" flag:"lockstep" in:"modules" group:"search" help:"give this *provider* the same version as the one that is searched, as google-beta has google's (repeatable)"`
	// Module is a call of a remote module, such as vpc or module.app.module.ids, whose versions are searched instead.
	Module string `json:"module,omitempty" file:"module" flag:"module" in:"modules -check" group:"search" common:"versions" help:"search the versions of the remote module of this *name*, such as vpc or module.app.module.ids"`
	// SearchCore searches the releases of Terraform or OpenTofu instead of a provider's.
	SearchCore  bool            `json:"search_core,omitempty" file:"search_core" flag:"search-core" in:"modules -check" group:"search" common:"versions" help:"search the releases of Terraform or OpenTofu itself"`
	Core        release.Core    `json:"core,omitempty" file:"core" flag:"core" in:"modules" group:"run" help:"the *program* that runs the module: terraform or opentofu (default: terraform, unless the module's files point to OpenTofu)"`
	CoreVersion release.Version `json:"core_version,omitempty" file:"core_version" flag:"core-version" in:"modules" group:"run" help:"run this *version* of Terraform or OpenTofu (default: your version manager's, else the one on PATH, else the state's, else the newest allowed)"`
	Good        release.Version `json:"good,omitempty" file:"good" flag:"good" in:"bisect sweep reduce" group:"search" common:"bisect reduce" help:"a *version* that works (default: found by the search)"`
	Bad         release.Version `json:"bad,omitempty" file:"bad" flag:"bad" in:"bisect sweep reduce" group:"search" common:"bisect sweep reduce" help:"a *version* that fails (default: the locked one if it fails, else the newest allowed)"`
	// Pins hold other providers at a version, whatever the lock file says.
	Pins map[release.Provider]release.Version `json:"pins,omitempty" file:"pins" flag:"pin" in:"modules" group:"run" help:"keep a provider at one release in every trial: *NAME=VERSION*, such as hashicorp/null=3.2.4 (repeatable)"`

	Services  []Service           `json:"services,omitempty"`
	Env       map[string]Template `json:"env,omitempty" file:"env" flag:"env" in:"trials" group:"run" help:"set an environment variable in trials: *NAME=VALUE* (repeatable)"`
	Variables map[string]Value    `json:"variables,omitempty" file:"variables" flag:"var" in:"trials" group:"run" help:"set an input variable: *NAME=VALUE*; ${trial.id} in the value differs in each trial, for unique names (repeatable)"`
	// VarFiles are relative to the module's folder.
	VarFiles []string `json:"var_files,omitempty" file:"var_files" flag:"var-file" in:"trials" group:"run" common:"trials" help:"read input variables from a *file* (repeatable)"`
	// Workspace is the one whose state trials plan against.
	Workspace string `json:"workspace,omitempty" file:"workspace"`
	// BackendConfig completes the backend block as init's -backend-config does: each is KEY=VALUE, or a file relative to
	// the module's folder.
	BackendConfig []string `json:"backend_config,omitempty" file:"backend_config" flag:"backend-config" in:"trials" group:"run" common:"trials" help:"complete the backend block, as init does, with a *setting* KEY=VALUE or a file of them (repeatable)"`
	// Environments are the places that the module is deployed to, such as dev and prod.
	Environments []Environment `json:"environments,omitempty"`

	Overlays []Overlay `json:"overlays,omitempty"`
	Steps    []Step    `json:"steps,omitempty"`
	Failure  Failure   `json:"failure,omitzero"`
}

// Service is a program that runs in the module's folder for the whole search. Its first line of output is its URL.
type Service struct {
	Name    string   `json:"name"`
	Command []string `json:"command" file:"command"`
}

// Layer is a set of files that lie over the module.
type Layer struct {
	// Dir is relative to the module's folder.
	Dir string `json:"dir,omitempty" file:"dir"`
	// Remove lists files or folders of the module to take away.
	Remove []string `json:"remove,omitempty" file:"remove"`
}

// Empty reports whether the layer changes nothing.
func (l Layer) Empty() bool { return l.Dir == "" && len(l.Remove) == 0 }

// Subject is what the versions of a step or an overlay refer to. The zero value is whatever is searched.
type Subject struct {
	Core bool `json:"core,omitempty"`
	// Providers are one provider, or several in lockstep.
	Providers []release.Provider `json:"providers,omitempty"`
	// Module is a call of a remote module.
	Module string `json:"module,omitempty"`
}

// IsZero reports whether the subject names nothing.
func (s Subject) IsZero() bool { return !s.Core && len(s.Providers) == 0 && s.Module == "" }

// Overlay lies over the module while the step's release of Subject fits Versions.
type Overlay struct {
	Versions release.Constraint `json:"versions" file:"versions"`
	Subject  Subject            `json:"subject,omitzero" file:"subject"`
	Layer
}

// FailureKind says which findings make a release bad.
type FailureKind string

// The kinds of failure.
const (
	Auto      FailureKind = "auto"
	Error     FailureKind = "error"
	Crash     FailureKind = "crash"
	Warning   FailureKind = "warning"
	Permadiff FailureKind = "permadiff"
	Diff      FailureKind = "diff"
	Replace   FailureKind = "replace"
	Output    FailureKind = "output"
	Exec      FailureKind = "exec"
	Timeout   FailureKind = "timeout"
	// FailedTest is a run of a test file that fails, by an assertion or with an error.
	FailedTest FailureKind = "test"
)

// FailureKinds lists every kind of failure.
func FailureKinds() []FailureKind {
	return []FailureKind{Auto, Error, Crash, Warning, Permadiff, Diff, Replace, Output, Exec, Timeout, FailedTest}
}

// Failure is what is looked for. The zero value learns it at the bad end.
type Failure struct {
	Kind FailureKind `json:"kind,omitempty" flag:"fail-on" in:"trials -upgrade-path" group:"failure" common:"bisect sweep reduce run" help:"the *kind* of failure to look for: auto, error, crash, warning, permadiff, diff, replace, output, exec, timeout or test (default auto: the gravest that shows)"`
	// Match is a regular expression over a diagnostic's summary and detail, or a crash's panic.
	Match string `json:"match,omitempty" file:"match" flag:"match" in:"trials -upgrade-path" group:"failure" help:"count only an error, warning or crash whose message fits this *regexp*"`
	// Address is a resource or module address, in which * stands for anything.
	Address string `json:"address,omitempty" file:"address" flag:"address" in:"trials -upgrade-path" group:"failure" help:"count only a failure of resources whose address fits this *glob*, such as aws_instance.web or module.db"`
	// Attribute narrows a change to this path or what lies inside it.
	Attribute string `json:"attribute,omitempty" file:"attribute" flag:"attribute" in:"trials -upgrade-path" group:"failure" help:"count only a planned change of the attribute at this *path*, such as engine_version"`
	// Name is the output that is judged. Without Want it must keep its value at the good end.
	Name string `json:"name,omitempty" file:"name" flag:"output" in:"trials -upgrade-path" group:"failure" help:"with --fail-on output: the *name* of the module's output to judge by"`
	// Want is a string as it is, or any other value as compact JSON.
	Want *string `json:"want,omitempty" file:"want" flag:"want" in:"trials -upgrade-path" group:"failure" help:"with --fail-on output: the *value* that it should have (default: the good release's)"`
	// Command runs in the trial's folder after the last step. Exit code 0 is good, 125 untestable, any other bad.
	Command []Template `json:"command,omitempty" file:"command" flag:"exec" in:"trials -upgrade-path" group:"failure" help:"with --fail-on exec: the program that tests a trial, and then each *argument* (repeatable; or put them all last, after --). It exits 0 for good, 125 for untestable"`
}

// Layers lists every overlay's and step's layer that changes something.
func (s Scenario) Layers() []Layer {
	var layers []Layer
	for _, o := range s.Overlays {
		layers = append(layers, o.Layer)
	}
	for _, step := range s.Steps {
		layers = append(layers, step.Layer)
	}
	return slices.DeleteFunc(layers, Layer.Empty)
}
