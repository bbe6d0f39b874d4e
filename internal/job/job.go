// Package job has the one type that says what is to be done with a module. Package bisect starts a [Job] from a
// spec, package resolve completes it, and the planners, the runners and the reports all read it.
package job

import (
	"slices"
	"time"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/run/snapshot"
	"github.com/tfbisect/tfbisect/internal/source/history"
	"github.com/tfbisect/tfbisect/internal/tf/corefile"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// Command is what is to be done.
type Command string

// The commands.
const (
	Bisect      Command = "bisect"
	Sweep       Command = "sweep"
	Check       Command = "check"
	UpgradePath Command = "upgrade-path"
	Run         Command = "run"
	Explain     Command = "explain"
	Versions    Command = "versions"
	Reduce      Command = "reduce"
)

// SearchesLine reports whether the command looks for boundaries along the job's one axis.
func (c Command) SearchesLine() bool { return c == Bisect || c == Sweep || c == Reduce }

// Single reports whether the command runs one trial.
func (c Command) Single() bool { return c == Run || c == Explain }

// Job is plain data. Its JSON travels to a fleet, whose server keeps it, so a field's name never changes.
type Job struct {
	// What the user asks for.

	Command Command `json:"command"`
	// Dir is absolute, with symlinks resolved, and the scenario is normalised and has steps, once the folder has been read.
	Dir      string            `json:"dir"`
	Scenario scenario.Scenario `json:"scenario"`
	// Environment names the one of the file's environments that the scenario has been given the settings of.
	Environment string `json:"environment,omitempty"`
	// Predicate, if set, says in place of the scenario's failure which findings make a release bad.
	Predicate func(finding.Finding) bool `json:"-"`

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
	// Version is the one release that run and explain use. From and To are the ends of an upgrade path.
	Version release.Version `json:"version,omitempty"`
	From    release.Version `json:"from,omitempty"`
	To      release.Version `json:"to,omitempty"`
	// LastGood is what check compares with where the lock file is silent.
	LastGood module.Lock `json:"last_good,omitempty"`
	// LastGoodModules is the same for remote modules that are not installed.
	LastGoodModules map[string]release.Version `json:"last_good_modules,omitempty"`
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
	// Patch asks for a set of versions that mends the module and has been tried.
	Patch bool `json:"patch,omitempty"`
	// ShowsArguments is set when the result will show values of the module's arguments, whatever the trials say.
	ShowsArguments bool `json:"shows_arguments,omitempty"`

	// What the module's folder says.

	// Live is why the module counts as live, if it does.
	Live string `json:"live,omitempty"`
	// NoState is set when the module is live and has no state to plan against, so that trials plan from empty state.
	NoState bool `json:"no_state,omitempty"`
	// StateFrom says where existing state comes from, if trials have any. With Pull that is the backend.
	StateFrom string      `json:"state_from,omitempty"`
	Pull      bool        `json:"pull,omitempty"`
	Lock      module.Lock `json:"lock,omitempty"`
	// Present is the module's own state, which need not be that of the trials.
	Present PresentState `json:"present,omitzero"`
	// FromInit names the settings that the backend got from -backend-config, which other machines do not know.
	FromInit []string `json:"-"`
	// Earlier holds the lock file's past, the latest first.
	Earlier []module.Lock `json:"earlier,omitempty"`
	// History is read for a bisect that names no subject.
	History history.History `json:"history,omitzero"`
	// CoreWish is what a version manager's file asks for, and CoreFile the release that this comes to.
	CoreWish corefile.Wish   `json:"core_wish,omitzero"`
	CoreFile release.Version `json:"core_file,omitempty"`
	// StateWriter is the release of the core that wrote the state, if that is known before the backend is read.
	StateWriter release.Version `json:"state_writer,omitempty"`
	// BackendHost is that of a cloud or remote backend.
	BackendHost string `json:"backend_host,omitempty"`
	// Dropped says which of the user's arguments to the core trials do not get.
	Dropped []string `json:"dropped,omitempty"`
	// Variables are the TF_VAR_* of the user's environment.
	Variables []string `json:"variables,omitempty"`

	// What the sources of releases say.

	// Axis is what is searched, and Range the part of it that is.
	Axis  trial.Axis `json:"subject,omitzero"`
	Range Range      `json:"search"`
	// Base holds every release that is not searched.
	Base trial.Selection `json:"base"`
	// CoreFrom says what decided on the base's core.
	CoreFrom string    `json:"core_from,omitempty"`
	LeftOut  []LeftOut `json:"left_out,omitempty"`
	// Moves lead from the base to what init -upgrade would give.
	Moves     []Move             `json:"moves,omitempty"`
	Inventory snapshot.Inventory `json:"inventory"`
	// Withheld are the resources for whose sake trials only plan, where they would have applied.
	Withheld []snapshot.Resource `json:"withheld,omitempty"`
	// Comparison is set for a bisect that searches whatever moved. Base is then the present.
	Comparison *Comparison `json:"comparison,omitempty"`
	// Bounds are set when trials may have other files than the working tree with its installed modules, or another core.
	Bounds *snapshot.Bounds `json:"bounds,omitempty"`
	// Repositories has the source of providers, for links, and that of the core under the empty address.
	Repositories map[release.Provider]string `json:"repositories,omitempty"`
	// Sources has the repositories of providers that may be read: the one that the user names, and those that a public registry does.
	Sources map[release.Provider]string `json:"-"`
	// Local is the version that stands for a local build.
	Local release.Version `json:"local,omitempty"`
	// Slots is how many trials run at once. MayCollide is set when it would not be safe to run more unasked.
	Slots      int  `json:"slots"`
	MayCollide bool `json:"may_collide,omitempty"`
	// RealNames is set when real objects are created whose names do not differ from trial to trial.
	RealNames bool     `json:"real_names,omitempty"`
	Notes     []string `json:"notes,omitempty"`
}

// LeftOut is a release that is no candidate.
type LeftOut struct {
	Version string `json:"version"`
	Reason  string `json:"reason"`
}

// At is the selection with the job's axis at one point.
func (j *Job) At(point release.Version) trial.Selection { return j.Axis.Move(j.Base, point) }

// OnAxis reports whether a selection has every other axis where the base has it.
func (j *Job) OnAxis(s trial.Selection) bool { return j.At(j.Axis.Point(s)).String() == s.String() }

// Trial is a trial of the whole scenario.
func (j *Job) Trial(s trial.Selection) trial.Request {
	return j.FirstSteps(s, len(j.Scenario.Steps))
}

// FirstSteps is a trial of the scenario's first n steps.
func (j *Job) FirstSteps(s trial.Selection, n int) trial.Request {
	steps := j.Scenario.Steps
	return trial.Request{Releases: s, Subject: j.Axis.Providers, Module: j.Axis.Call, Steps: steps[:n], Partial: n < len(steps), Brief: j.brief()}
}

// brief reports whether no answer can depend on a change's attributes. With a large provider it takes seconds to read
// them, and then to ask each release which of them are sensitive.
func (j *Job) brief() bool {
	aboutChanges := []scenario.FailureKind{"", scenario.Auto, scenario.Permadiff, scenario.Diff, scenario.Replace}
	listsChanges := j.Command.Single() || j.Command == UpgradePath || j.Comparison != nil
	return !slices.Contains(aboutChanges, j.Scenario.Failure.Kind) && j.Predicate == nil && !listsChanges
}

// Question says which findings may be the failure.
func (j *Job) Question() judge.Question {
	return judge.Question{Stated: j.Scenario.Failure, Predicate: j.Predicate, Steps: len(j.Scenario.Steps)}
}

// HasRealResources reports whether an apply of the module creates anything outside the state.
func (j *Job) HasRealResources() bool {
	return slices.ContainsFunc(j.Inventory.Resources, func(r snapshot.Resource) bool { return !r.StateOnly })
}

// AttributesAll reports whether every failure gets its own release. Unasked it does only where the further trials
// create nothing outside the state.
func (j *Job) AttributesAll() bool {
	return j.All || j.Command == Check || !j.HasRealResources() || !j.Trial(j.Base).Creates()
}

// ForWorker is the part of the job that opening a sandbox takes, which a fleet sends along with every trial.
func (j *Job) ForWorker() *Job {
	return &Job{
		Dir: j.Dir, Scenario: j.Scenario, Pull: j.Pull, Workspace: j.Workspace, Timeout: j.Timeout, Logs: j.Logs, Lock: j.Lock,
		Variables: j.Variables, Bounds: j.Bounds, BackendHost: j.BackendHost,
	}
}
