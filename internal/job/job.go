// Package job says what is to be done with one root module. Package bisect makes the [Request], and package resolve
// works out the [Root] and the [Space] from it.
package job

import (
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/run/snapshot"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// Job is plain data. Its JSON travels to a fleet, whose server keeps it, so a field's name never changes.
type Job struct {
	Request
	Root
	Space
	// Slots is how many trials run at once. MayCollide is set when it would not be safe to run more unasked.
	Slots      int      `json:"slots"`
	MayCollide bool     `json:"may_collide,omitempty"`
	Notes      []string `json:"notes,omitempty"`
	// Patched is what a recheck tries.
	Patched *Patched `json:"patched,omitempty"`
}

// OneLine reports whether one axis is all that is searched, between its two ends.
func (j *Job) OneLine() bool { return j.Goal().Ends && !j.SearchesPast() }

// Unmoved reports whether the past is all that there is to compare the present with, and is the same.
func (j *Job) Unmoved() bool {
	goal := j.Goal()
	return goal.Past && !goal.Ends && !goal.Upgrade && len(j.Thens()) == 0
}

// MayFeed reports whether a finding may come from a dependency: it is inside that module, gets a value from it, or is
// at a place that says nothing about that.
func (j *Job) MayFeed(dependency string, f finding.Finding) bool {
	fed, traced := j.Feeds[dependency]
	if !traced || f.Class == finding.Configuring || trial.ModuleAxis(dependency).Covers(f) {
		return true
	}
	blocks := slices.Concat(j.Inventory.Resources, j.Inventory.DataSources)
	return slices.ContainsFunc(f.Addresses(), func(at string) bool {
		block := address.Block(at)
		placed := f.Kind == finding.Change || slices.ContainsFunc(blocks, func(r snapshot.Resource) bool { return r.Address == block })
		return !placed || slices.Contains(fed, block)
	})
}

// Label names a point with its axis, as in "aws 5.1.0".
func (j *Job) Label(a trial.Axis, point release.Version) string {
	return a.Label(j.Scenario.Core, point)
}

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
	listsChanges := !j.Goal().Searches() || j.SearchesPast()
	return !slices.Contains(aboutChanges, j.Scenario.Failure.Kind) && j.Predicate == nil && !listsChanges
}

// AttributesAll reports whether every failure gets its own release. Unasked it does only where the further trials
// create nothing outside the state.
func (j *Job) AttributesAll() bool {
	return j.All || j.Goal().Routine || !j.HasRealResources() || !j.Trial(j.Base).Creates()
}

// ForWorker is the part of the job that opening a sandbox takes, which a fleet sends along with every trial.
func (j *Job) ForWorker() *Job {
	return &Job{
		Request: Request{Dir: j.Dir, Scenario: j.Scenario, Workspace: j.Workspace, Timeout: j.Timeout, Logs: j.Logs},
		Root:    Root{Pull: j.Pull, Lock: j.Lock, Variables: j.Variables, Bounds: j.Bounds, BackendHost: j.BackendHost},
	}
}
