// Package bisect finds the provider or core release that broke a Terraform or OpenTofu module.
//
// Each command of the tfbisect CLI is a function here that takes a [Spec] and returns a [Result]. The package has no
// global state and prints nothing: progress comes as events, and package report renders results.
//
// Cancelling the context stops new trials, lets running applies stop gracefully and destroys what was created,
// which takes time. A function that returns an error may also return a Result, whose Leftovers then say what
// could not be destroyed.
package bisect

import (
	"io"
	"time"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/engine"
	"github.com/tfbisect/tfbisect/internal/run/remote"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// Spec says what to search, and how. The zero value searches the module in the current folder, as `tfbisect bisect`
// does, but refuses to create anything: see AutoApprove.
type Spec struct {
	// Dir is the module's folder. It is only ever read.
	Dir string
	// Scenario can say all that tfbisect.hcl can. What it sets wins over the file in Dir.
	Scenario scenario.Scenario
	// NoFile ignores the tfbisect.hcl in Dir.
	NoFile bool
	// Environment picks one of the scenario's environments. Without it a check takes each in turn.
	Environment string
	// Predicate, if set, says which findings make a release bad, in place of the scenario's failure.
	// It must give the same answer for the same finding. It cannot be used with a Fleet.
	Predicate func(finding.Finding) bool

	// StateFile names a state to plan against, and State holds one. With either, nothing is applied.
	StateFile string
	State     io.Reader
	// PlanOnly plans from empty state.
	PlanOnly bool
	// UpgradeFrom applies with this release, and then plans with each candidate.
	UpgradeFrom release.Version
	// AllowLiveApply permits applying, from empty state, what may meet existing objects: resources that are not named
	// for the trial, and a module that has a backend or local state.
	AllowLiveApply bool
	// Fixture says that the module exists only to be applied and destroyed, so that AutoApprove covers all its resources.
	// One that has a backend or local state still takes AllowLiveApply.
	Fixture bool
	// Workspace is by default the user's with existing state, and otherwise "default".
	Workspace string
	// Target and NoRefresh hold for every step.
	Target    []string
	NoRefresh bool

	// Since is a git ref or a date. A bisect then searches whatever has moved since, and no subject may be named.
	// Without it, a bisect that names no subject finds the commits to compare with by itself.
	Since string
	// Find is by default a regression, or a fix when the bad end is older than the good one.
	Find Side
	// Versions limits the candidates. Prereleases count only if Prereleases is set or they are named.
	Versions    release.Constraint
	Prereleases bool
	// Build is the executable of a provider built locally. It becomes the newest candidate.
	Build string
	// Source is the folder or the URL of the provider's git repository, for its release notes and commits. Without it,
	// that is the one that a public registry names.
	Source string
	// ToCommit builds the commits between a boundary's two releases, and searches them too. It runs their unsigned code.
	ToCommit bool
	// Flaky searches for a failure that shows only some of the time.
	Flaky bool
	// All finds the release of every failure in the range, also where the further trials create real resources.
	// Where they do not, and in a check, that is done anyway.
	All bool
	// Whole runs every trial on all of the module. Without it, a search narrows most trials to the resources that fail.
	Whole bool
	// Resume goes on from the finished trials of an interrupted search, if there is one for the same files,
	// scenario and versions.
	Resume bool

	// Mirror is a filesystem or network mirror, and then the only source of providers.
	Mirror string
	// CoreDir holds terraform/<version>/terraform and opentofu/<version>/tofu, and is then the only source of cores.
	CoreDir string
	// CacheDir holds releases, and the ledger of what trials have created. By default it is in the user's cache folder.
	CacheDir string
	// Env is the environment of trials, and where all settings are read from. Nil means the process's own.
	Env []string

	// Parallel is how many trials run at once. By default that is one, unless they cannot collide.
	Parallel int
	// Timeout limits each step. The default is an hour.
	Timeout time.Duration
	// Logs puts each trial's log in the result.
	Logs bool
	// Excerpt puts the source of the failing resources in the result, for a bug report. Each release that was tried is
	// then asked for its schema, to mask what it calls sensitive.
	Excerpt bool
	// Patch puts the advice in the result as a patch. That may take a trial or two more, since it proposes only a set of
	// versions that has been tried together.
	Patch bool
	// Keep leaves the trials' folders in place until the next clean-up. What they created is still destroyed.
	Keep bool
	// Fleet, if set, runs the trials on other machines. Package fleet makes one.
	Fleet Fleet

	// Approve is shown what is about to happen, one preview for each module, and stops it by returning an error.
	// It stands for a person's yes to all that the previews list, unless AutoApprove is set too.
	Approve func([]Preview) error
	// AutoApprove approves with nobody to ask. Trials then apply only what cannot meet an existing object, and otherwise
	// only plan: see [Result.NotApplied].
	AutoApprove bool
	// OnEvent hears of progress, one call at a time.
	OnEvent func(Event)
	// Abort, once closed, kills every command and skips the clean-up. What is left stays on record for [Cleanup].
	// With a Fleet it only stops following the run, with [ErrDetached].
	Abort <-chan struct{}
}

// Fleet runs trials on other machines. Only package fleet implements it.
type Fleet interface{ Link() engine.Link }

func (spec Spec) remote() remote.Fleet { return engine.Reach(spec.Fleet.Link()) }

// ErrDetached says that a run on a fleet goes on without this client. [Attach] finds it again.
var ErrDetached = remote.ErrLeft

// Side is the side of the bad end that is searched, and the kind of a boundary.
type Side string

// The sides.
const (
	Regression Side = "regression"
	Fix        Side = "fix"
	Both       Side = "both"
)
