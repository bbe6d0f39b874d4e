// Package job turns what a user asks for into plain data that a search can run from: first an Order, from the
// module's folder alone, then a Job, with the releases that its sources have.
package job

import (
	"slices"
	"time"

	"github.com/tfbisect/tfbisect/internal/module"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/registry"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/sandbox"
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

// Options are the choices that no scenario file can make.
type Options struct {
	Command Command `json:"command"`
	// Dir is absolute, with symlinks resolved, once the order has been read.
	Dir      string            `json:"dir"`
	Scenario scenario.Scenario `json:"scenario"`

	PlanOnly       bool            `json:"plan_only,omitempty"`
	UpgradeFrom    release.Version `json:"upgrade_from,omitempty"`
	AllowLiveApply bool            `json:"allow_live_apply,omitempty"`
	Workspace      string          `json:"workspace,omitempty"`
	Target         []string        `json:"target,omitempty"`
	NoRefresh      bool            `json:"no_refresh,omitempty"`

	Find              search.Find        `json:"find,omitempty"`
	Versions          release.Constraint `json:"versions,omitempty"`
	Prereleases       bool               `json:"prereleases,omitempty"`
	Flaky             bool               `json:"flaky,omitempty"`
	IgnoreConstraints bool               `json:"ignore_constraints,omitempty"`
	// Version is the one release that run and explain use. From and To are the ends of an upgrade path.
	Version release.Version `json:"version,omitempty"`
	From    release.Version `json:"from,omitempty"`
	To      release.Version `json:"to,omitempty"`
	// LastGood is what check compares with where the lock file is silent.
	LastGood module.Lock `json:"last_good,omitempty"`
	// Build is the path of a locally built provider, to be the newest candidate.
	Build string `json:"build,omitempty"`

	Parallel int           `json:"parallel,omitempty"`
	Timeout  time.Duration `json:"timeout,omitempty"`
	Logs     bool          `json:"logs,omitempty"`
	// ShowsArguments is set when the result will show values of the module's arguments, whatever the trials say.
	ShowsArguments bool `json:"shows_arguments,omitempty"`
}

// Order is the options with all that the module's folder says. Its scenario is normalised and has steps.
type Order struct {
	Options
	// Live is why the module counts as live, if it does.
	Live string `json:"live,omitempty"`
	// NoState is set when the module is live and has no state to plan against, so that trials plan from empty state.
	NoState bool `json:"no_state,omitempty"`
	// StateFrom says where existing state comes from, if trials have any. With Pull that is the backend.
	StateFrom string      `json:"state_from,omitempty"`
	Pull      bool        `json:"pull,omitempty"`
	Lock      module.Lock `json:"lock,omitempty"`
	// FromInit names the settings that the backend got from -backend-config, which other machines do not know.
	FromInit []string `json:"-"`
	// Earlier holds the lock file's past, the latest first.
	Earlier []module.Lock `json:"earlier,omitempty"`
	// CoreFile is the version in .terraform-version.
	CoreFile release.Version `json:"core_file,omitempty"`
	// Variables are the TF_VAR_* of the user's environment.
	Variables []string `json:"variables,omitempty"`
}

// Job is an order with its releases settled.
type Job struct {
	Order
	// Subject is what is searched: these providers, or if none the core.
	Subject []release.Provider `json:"subject,omitempty"`
	// Base holds every release that is not searched.
	Base      release.Set       `json:"base"`
	Search    search.Config     `json:"search"`
	LeftOut   []LeftOut         `json:"left_out,omitempty"`
	Moves     []Move            `json:"moves,omitempty"`
	Inventory sandbox.Inventory `json:"inventory"`
	// Repositories has the source of each subject, for links. The core's is under the empty address.
	Repositories map[release.Provider]string `json:"repositories,omitempty"`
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

// Move is a provider, or several in lockstep, that check finds newer releases of.
type Move struct {
	Providers []release.Provider `json:"providers"`
	// Candidates run from the locked release to the newest.
	Candidates []release.Version `json:"candidates"`
}

// At returns the base with the subject at v.
func (j *Job) At(v release.Version) release.Set {
	set := j.Base.With(v, j.Subject...)
	if len(j.Subject) == 0 {
		set.Core = v
	}
	return set
}

// Request is a trial of the whole scenario.
func (j *Job) Request(releases release.Set) sandbox.Request {
	kind := j.Scenario.Failure.Kind
	aboutChanges := slices.Contains([]scenario.FailureKind{scenario.Auto, scenario.Permadiff, scenario.Diff, scenario.Replace}, kind)
	return sandbox.Request{
		Releases: releases, Subject: j.Subject, Steps: j.Scenario.Steps,
		Brief: !aboutChanges && j.Search.Predicate == nil && j.Command != Run && j.Command != Explain,
	}
}

// Creations is about how often the module's resources will be created, the trials that explain included.
func (j *Job) Creations() int {
	steps := j.Scenario.Steps
	trials := j.Search.Estimate()
	switch j.Command {
	case Versions:
		return 0
	case Run:
		trials = 0
	case Explain:
		trials = 1
	case Check:
		trials = 1 + min(len(j.Moves), 1)
		for _, m := range j.Moves {
			// The ends are known by then, and one trial finds which provider is to blame.
			trials += search.Config{Candidates: m.Candidates, Good: m.Candidates[0], Bad: m.Candidates[len(m.Candidates)-1]}.Estimate() - 1
		}
	case UpgradePath:
		if j.StateFrom == "" {
			return len(j.Search.Candidates)
		}
	}
	const explaining = 1
	switch r := j.Request(j.Base); {
	case !scenario.Applies(steps):
		return 0
	case !r.Creates():
		return min(trials, 1) + explaining
	}
	return trials + explaining
}

// Sandbox is the configuration of a sandbox for this order, apart from a state that is at hand.
func (o Order) Sandbox(sources registry.Options) sandbox.Config {
	return sandbox.Config{
		Dir: o.Dir, Scenario: o.Scenario, State: sandbox.State{Pull: o.Pull}, Workspace: o.Workspace, Sources: sources, Timeout: o.Timeout, Logs: o.Logs,
		Locked: o.Lock,
	}
}
