package bisect

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/source/git"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/sandbox"
	"github.com/tfbisect/tfbisect/scenario"
)

// Preview is what is about to be done with one module.
type Preview struct {
	Command string `json:"command"`
	Module  string `json:"module"`
	// Environment and CoreFrom are as in a [Result].
	Environment string `json:"environment,omitempty"`
	CoreFrom    string `json:"core_from,omitempty"`
	// Subject names what is searched, as people write it. It is empty for a bisect that searches whatever moved.
	Subject     string                               `json:"subject"`
	Core        release.Core                         `json:"core"`
	CoreVersion release.Version                      `json:"core_version,omitempty"`
	Held        map[release.Provider]release.Version `json:"held"`
	HeldModules map[string]release.Version           `json:"held_modules,omitempty"`
	// Moved is set for a bisect with no subject. It lists what moved since the commit Since, the first that the present
	// is compared with.
	Moved      []Move            `json:"moved,omitempty"`
	Since      release.Version   `json:"since,omitempty"`
	Candidates []release.Version `json:"candidates"`
	// Good is empty when the search will look for one. Bad lists what will be tried as the bad end, in turn.
	Good      release.Version   `json:"good,omitempty"`
	Bad       []release.Version `json:"bad,omitempty"`
	Steps     []string          `json:"steps"`
	Workspace string            `json:"workspace"`
	// FurtherSteps are those of the other trials that a check of a build runs, such as its upgrade.
	FurtherSteps [][]string `json:"further_steps,omitempty"`
	// Live is the sign by which the module manages real objects, if there is one.
	Live string `json:"live,omitempty"`
	// State says where existing state comes from. With PullsState it will be read from the backend.
	State      string `json:"state,omitempty"`
	PullsState bool   `json:"pulls_state,omitempty"`
	// Applies is set when trials apply. They then create Resources about Times times, and destroy them again.
	Applies   bool               `json:"applies"`
	Resources []sandbox.Resource `json:"resources,omitempty"`
	Times     int                `json:"times"`
	// TimesPerCulprit is set when every failure gets its culprit. Times then allows for one in each subject that moves, and
	// any further one takes about so many more.
	TimesPerCulprit int `json:"times_per_culprit,omitempty"`
	// NotApplied is as in a [Result].
	NotApplied []sandbox.Resource `json:"not_applied,omitempty"`
	// WritesFiles is set when even a plan may write a file outside the module's copy.
	WritesFiles bool `json:"writes_files,omitempty"`
	// RunsPrograms is set when even a plan may run a program that the module names.
	RunsPrograms bool `json:"runs_programs,omitempty"`
	// Warnings say what isolation cannot cover.
	Warnings []string `json:"warnings,omitempty"`
	Parallel int      `json:"parallel"`
	// MayCollide is set when trials at the same time could meet each other's resources.
	MayCollide bool `json:"may_collide,omitempty"`
	// Oldest is set for a check of the lower bounds.
	Oldest bool `json:"oldest,omitempty"`
	// Unchanged is set for a module of a check in which nothing has moved since the commit. It gets no trial.
	Unchanged bool `json:"unchanged,omitempty"`
	// Renders is set in a preview that comes before the usual one: that of rendering a Terragrunt unit which runs
	// commands, or reads the state of its dependencies from a backend. It has only those two flags and the warnings.
	Renders bool `json:"renders,omitempty"`
	// Problem says why a module of a check cannot be checked. Nothing is then done with it, and such previews come last.
	Problem string `json:"problem,omitempty"`
	// Excluded is set beside it for a module that is passed over, and has no fault.
	Excluded bool `json:"excluded,omitempty"`
}

// NeedsApproval reports whether anything would be applied, the backend read, a file of the user's written or a program run.
func (p Preview) NeedsApproval() bool {
	return p.Applies || p.PullsState || p.WritesFiles || p.RunsPrograms
}

// ErrNotApproved is returned when something needs approval and the Spec has no way to give it.
var ErrNotApproved = errors.New("trials would apply the module, read its backend, write outside their copy or run a program: set Spec.AutoApprove, or Spec.Approve")

// approve asks whether the work may start. Nothing is deleted before that, so that a dry run changes nothing.
func (c *call) approve(previews []Preview) (err error) {
	switch {
	case c.spec.Approve != nil:
		err = c.spec.Approve(previews)
	case !c.spec.AutoApprove && slices.ContainsFunc(previews, Preview.NeedsApproval):
		err = ErrNotApproved
	}
	if err == nil {
		c.sweep()
	}
	return err
}

func (s *session) preview() Preview {
	frame := emptyResult(s.job, s.module)
	if s.job.Unmoved() {
		return Preview{Command: frame.Command, Module: s.module, Environment: frame.Environment, Core: frame.Core, Candidates: []release.Version{}, Steps: []string{}, Unchanged: true}
	}
	p := Preview{
		Command: frame.Command, Module: s.module, Environment: frame.Environment, CoreFrom: frame.CoreFrom, Subject: frame.Name(), Core: frame.Core, CoreVersion: frame.CoreVersion, Held: frame.Held, HeldModules: frame.HeldModules,
		Candidates: s.job.Range.Candidates, Good: s.job.Range.Good, Bad: s.job.Range.BadDefaults, Steps: frame.Steps, Workspace: s.job.Workspace,
		Live: frame.Live, State: s.job.StateFrom, PullsState: s.job.Pull, Applies: scenario.Applies(s.job.Scenario.Steps), Parallel: s.job.Slots, MayCollide: s.job.MayCollide,
	}
	p.NotApplied = frame.NotApplied
	for _, round := range s.job.Rounds()[1:] {
		p.FurtherSteps = append(p.FurtherSteps, describeSteps(round))
	}
	for _, q := range frame.Lockstep {
		p.Subject += " and " + q.Short(p.Core)
	}
	if s.job.Range.Bad != "" {
		p.Bad = []release.Version{s.job.Range.Bad}
	}
	if s.job.Goal().Routine && !s.job.SearchesPast() {
		var moves []string
		if s.job.Goal().Build && len(s.job.Moves) == 0 {
			moves = append(moves, frame.Name()+" "+string(s.job.Local))
		}
		for _, m := range s.job.Moves {
			moves = append(moves, fmt.Sprintf("%s %s → %s", release.Provider(m.Axis.Subject(p.Core)).Short(p.Core), m.From(), m.To()))
		}
		p.Subject, p.Held, p.HeldModules = strings.Join(moves, ", "), nil, nil
		p.Oldest = s.job.Goal().Oldest
		if s.job.Upgraded().Core != s.job.Base.Core {
			p.CoreVersion, p.CoreFrom = "", ""
		}
	}
	if s.job.SearchesPast() {
		now := newResult(s.job, s.module, trial.Axis{Kind: trial.Git}, s.job.Base)
		p.Subject, p.Candidates, p.Bad = "", []release.Version{}, nil
		p.CoreVersion, p.CoreFrom, p.Held, p.HeldModules = now.CoreVersion, now.CoreFrom, now.Held, now.HeldModules
	}
	if thens := s.job.Thens(); len(thens) > 0 {
		p.Since = thens[0].Commit
		for _, m := range s.job.MovedSince(thens[0]) {
			p.Moved = append(p.Moved, Move{Subject: m.Axis.Subject(p.Core), From: m.From(), To: m.To()})
		}
	}
	if p.Applies {
		p.Times, p.Resources = s.job.Creations(), publicResources(s.job.Inventory.Resources)
		p.TimesPerCulprit = s.job.CreationsPerCulprit()
		if s.job.ToCommit {
			p.Times += commitTrials
		}
	}
	p.WritesFiles, p.RunsPrograms = s.job.Inventory.PlanWrites, s.job.Inventory.PlanRuns || s.job.ToCommit
	p.Warnings = warnings(s.job)
	return p
}

// warnings say what the isolation of a job's trials cannot cover.
func warnings(j *job.Job) (all []string) {
	applies := scenario.Applies(j.Scenario.Steps)
	if applies && j.Live != "" {
		all = append(all, "the module is live ("+redact.Printable(j.Live)+"): applying it from empty state can take over its real objects, and the clean-up then deletes them")
	}
	if applies && j.Live == "" && len(j.Inventory.Foreign()) > 0 {
		all = append(all, "what is not named for the trial may exist already: a trial can then take it over, and the clean-up deletes it")
	}
	if applies && j.MayCollide && j.Slots > 1 {
		all = append(all, "trials run at the same time and none is given trial.id, so their names may collide")
	}
	if slices.ContainsFunc(j.Scenario.Steps, func(step scenario.Step) bool { return step.RunsTests() && !step.OnlyPlans }) && j.HasRealResources() {
		all = append(all, "a test keeps its state only in memory: if it is killed, what it has created stays, and tfbisect can name that but not destroy it")
	}
	for _, service := range j.Scenario.Services {
		all = append(all, redact.Printable(fmt.Sprintf("service %q runs %s in the module's own folder", service.Name, service.Command[0])))
	}
	if command := j.Scenario.Failure.Command; len(command) > 0 {
		all = append(all, redact.Printable(fmt.Sprintf("each trial ends by running %s", command[0])))
	}
	if j.ToCommit {
		sources := git.WithoutCredentials(strings.Join(slices.Sorted(maps.Values(j.Sources)), ", "))
		all = append(all, redact.Printable("--to-commit builds commits of "+sources+", and runs that unsigned code with your credentials"))
	}
	for _, hazard := range slices.Concat(j.Inventory.Hazards, j.Dropped) {
		all = append(all, redact.Printable(hazard))
	}
	return all
}

func describeSteps(j *job.Job) (all []string) {
	if j.Goal().Planner == job.Upgrades && j.StateFrom == "" {
		return []string{"apply with each release of a chain", "plan with the next"}
	}
	for _, step := range j.Scenario.Steps {
		text := strings.TrimSpace(string(step.Kind) + " " + step.Address)
		if step.Version != "" {
			text += " with " + pinnedTo(step, j.Scenario.Core)
		}
		if !step.Empty() || len(step.Variables) > 0 {
			text += " after an edit"
		}
		all = append(all, text)
	}
	return all
}

// pinnedTo names a step's release, with its subject if that is not what is searched.
func pinnedTo(step scenario.Step, core release.Core) string {
	switch {
	case step.Subject.IsZero():
		return string(step.Version)
	case step.Subject.Module != "":
		return step.Subject.Module + " " + string(step.Version)
	case step.Subject.Core:
		return core.Title() + " " + string(step.Version)
	}
	return step.Subject.Providers[0].Short(core) + " " + string(step.Version)
}

// commitTrials is about what a release of 64 first-parent commits takes: two tags, six halvings and two confirmations.
const commitTrials = 10
