package job

import (
	"slices"
	"time"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// Request is what the user asks. A field that has the name of one in bisect.Spec is given its value.
type Request struct {
	Command Command `json:"command"`
	// Dir is absolute, with symlinks resolved, and the scenario is normalised and has steps, once the folder has been read.
	Dir      string            `json:"dir"`
	Scenario scenario.Scenario `json:"scenario"`
	// Environment names the one of the file's environments that the scenario has been given the settings of.
	Environment string `json:"environment,omitempty"`
	// Predicate, if set, says in place of the scenario's failure which findings make a release bad.
	Predicate func(finding.Finding) bool `json:"-"`
	// Verify, if set, may fail a trial for its outputs.
	Verify finding.Verifier `json:"-"`

	PlanOnly       bool            `json:"plan_only,omitempty"`
	UpgradeFrom    release.Version `json:"upgrade_from,omitempty"`
	AllowLiveApply bool            `json:"allow_live_apply,omitempty"`
	// OnlyOwn is set when trials may apply nothing that could meet an existing object, since nobody is asked.
	OnlyOwn   bool     `json:"only_own,omitempty"`
	Workspace string   `json:"workspace,omitempty"`
	Target    []string `json:"target,omitempty"`
	NoRefresh bool     `json:"no_refresh,omitempty"`

	Find        Side               `json:"find,omitempty"`
	Versions    release.Constraint `json:"versions,omitempty"`
	Prereleases bool               `json:"prereleases,omitempty"`
	Flaky       bool               `json:"flaky,omitempty"`
	All         bool               `json:"all,omitempty"`
	// Whole keeps a search from narrowing its trials to the resources that fail.
	Whole             bool `json:"whole,omitempty"`
	IgnoreConstraints bool `json:"ignore_constraints,omitempty"`
	// Oldest has a check try the lower bounds.
	Oldest bool `json:"oldest,omitempty"`
	// Version is the one release that run and explain use. From and To are the ends of an upgrade path.
	Version release.Version `json:"version,omitempty"`
	From    release.Version `json:"from,omitempty"`
	To      release.Version `json:"to,omitempty"`
	// LastGood is what check compares with where the lock file is silent.
	LastGood module.Lock `json:"last_good,omitempty"`
	// LastGoodModules is the same for remote modules that are not installed.
	LastGoodModules map[string]release.Version `json:"last_good_modules,omitempty"`
	// Guesses are the regressions that the history knows, and LastNight is the [Job.Tonight] of the night that last found them all.
	Guesses   []Guess `json:"guesses,omitempty"`
	LastNight string  `json:"last_night,omitempty"`
	// Since is the ref or the date that a bisect compares the present with.
	Since string `json:"since,omitempty"`
	// Build is the path of a locally built provider, to be the newest candidate.
	Build string `json:"build,omitempty"`
	// Source is the folder or the URL of a provider's repository. With ToCommit its commits are built and searched.
	Source   string `json:"-"`
	ToCommit bool   `json:"-"`

	Parallel int           `json:"parallel,omitempty"`
	Timeout  time.Duration `json:"timeout,omitempty"`
	Logs     bool          `json:"logs,omitempty"`
	// DebugLogs is the folder for the debug logs of each boundary's two sides.
	DebugLogs string `json:"-"`
	// Patch asks for a set of versions that mends the module and has been tried.
	Patch bool `json:"patch,omitempty"`
	// Forward asks, beside Patch, for the edits that let the releases which are to blame stay.
	Forward bool `json:"forward,omitempty"`
	// ShowsArguments is set when the result will show values of the module's arguments, whatever the trials say.
	ShowsArguments bool `json:"shows_arguments,omitempty"`
}

// NamesNoSubject reports whether the past may be searched, since nothing names an axis, or a version of one.
func (r *Request) NamesNoSubject() bool {
	sc := r.Scenario
	named := sc.Provider != "" || sc.Module != "" || sc.SearchCore || len(sc.Lockstep) > 0
	oneLine := sc.Good != "" || sc.Bad != "" || r.Build != "" || r.Versions != "" || r.Find != ""
	return r.Goal().Past && !named && !oneLine && !r.HasVersionsOfAxis()
}

// HasVersionsOfAxis reports whether a step or an overlay names a version of whatever is searched.
func (r *Request) HasVersionsOfAxis() bool {
	return slices.ContainsFunc(r.Scenario.Overlays, func(o scenario.Overlay) bool { return o.Subject.IsZero() }) ||
		slices.ContainsFunc(r.Scenario.Steps, func(s scenario.Step) bool { return s.Version != "" && s.Subject.IsZero() })
}

// Question says which findings may be the failure.
func (r *Request) Question() judge.Question {
	return judge.Question{Stated: r.Scenario.Failure, Predicate: r.Predicate, Steps: len(r.Scenario.Steps)}
}

// ForVerdicts is the request without the options that cannot change what a finished trial has seen. A search may be
// resumed with other values of those. The journal weighs the timeout trial by trial.
func (r Request) ForVerdicts() Request {
	r.All, r.Whole, r.Patch, r.Logs, r.ShowsArguments, r.OnlyOwn = false, false, false, false, false, false
	r.Parallel, r.Timeout, r.Since, r.Forward = 0, 0, "", false
	return r
}
