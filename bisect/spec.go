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
	"context"
	"io"
	"time"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/run/remote"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// Spec says what to search, and how. The zero value searches the module in the current folder, as `tfbisect bisect`
// does, but refuses to create anything: see AutoApprove. A field's tags declare its flag.
type Spec struct {
	// Dir is the module's folder. It is only ever read.
	Dir string
	// Scenario can say all that tfbisect.hcl can. What it sets wins over the file in Dir.
	Scenario scenario.Scenario
	// NoFile ignores the tfbisect.hcl in Dir.
	NoFile bool
	// Environment picks one of the scenario's environments. Without it a check takes each in turn.
	Environment string `flag:"environment" in:"trials" group:"run" help:"use the environment block of this *name* in tfbisect.hcl (default: the only one, or for check each in turn)"`
	// Predicate, if set, says which findings make a release bad, in place of the scenario's failure.
	// It must give the same answer for the same finding. It cannot be used with a Fleet.
	Predicate func(finding.Finding) bool
	// Verify, if set, is called after a trial's last step, while its resources exist. It gets the module's outputs, sensitive
	// ones too: a string as it is, and any other value as JSON. An error or a panic fails the trial as a failing command
	// does, beside the errors and unwanted changes that fail any trial. Trials may call it at the same time, and it must
	// return once ctx is done. It takes the place of the failure in tfbisect.hcl, and cannot be used with a Fleet or Resume.
	Verify func(ctx context.Context, outputs map[string]string) error

	// StateFile names a state to plan against, and State holds one. With either, nothing is applied.
	StateFile string `flag:"state" in:"trials" group:"start" help:"plan against a copy of this state *file*, or - for stdin, in place of the module's own; nothing is applied"`
	State     io.Reader
	// PlanOnly plans from empty state.
	PlanOnly bool `flag:"plan-only" in:"trials -upgrade-path" group:"start" common:"run explain" help:"only plan, and from empty state; nothing is applied"`
	// UpgradeFrom applies with this release, and then plans with each candidate.
	UpgradeFrom release.Version `flag:"upgrade-from" in:"trials -upgrade-path" group:"start" help:"apply once with this *version*, and plan against that state with each release that is tried"`
	// AllowLiveApply permits applying, from empty state, what may meet existing objects: resources that are not named
	// for the trial, and a module that has a backend or local state.
	AllowLiveApply bool `flag:"allow-live-apply" in:"trials" group:"start" help:"apply, from empty state, even a module that has a backend or state, or resources with fixed names; this may take over real objects and then delete them"`
	// Fixture says that the module exists only to be applied and destroyed, so that AutoApprove covers all its resources.
	// One that has a backend or local state still takes AllowLiveApply.
	Fixture bool
	// Workspace is by default the user's with existing state, and otherwise "default".
	Workspace string `flag:"workspace" in:"trials" group:"run" help:"the *name* of the workspace (default: the selected one if there is state, else default)"`
	// Target and NoRefresh hold for every step.
	Target    []string `flag:"target" in:"trials" group:"run" help:"pass -target with this *address* to every plan and apply (repeatable)"`
	NoRefresh bool     `flag:"!refresh" in:"trials" group:"run" help:"read the real objects before each plan; --refresh=false skips that"`

	// Since is a git ref or a date. A bisect then searches whatever has moved since, and no subject may be named.
	// Without it, a bisect that names no subject finds the commits to compare with by itself.
	Since string `flag:"since" in:"bisect check" group:"search" common:"bisect check" help:"a git *ref* or a date at which the module worked: search whatever has moved since (default: found in the git history)"`
	// Find is by default a regression, or a fix when the bad end is older than the good one.
	Find Side `flag:"find" in:"bisect" group:"search" help:"the *kind* of release to find: regression, fix or both (default: regression, or fix if --bad is older than --good)"`
	// Versions limits the candidates. Prereleases count only if Prereleases is set or they are named.
	Versions    release.Constraint `flag:"versions" in:"modules" group:"search" common:"sweep upgrade-path versions" help:"try only releases that fit this *constraint*, such as '>= 5.0, < 6.0'"`
	Prereleases bool               `flag:"prereleases" in:"modules" group:"search" help:"try prereleases too, such as 6.0.0-beta1"`
	// Build is the executable of a provider built locally. It becomes the newest candidate. A check holds it against the
	// newest release, from empty state and as an upgrade.
	Build string `flag:"build" in:"bisect sweep check run explain reduce" group:"search" help:"try this *executable* of a provider, built locally, as its newest release"`
	// Source is the folder or the URL of the provider's git repository, for its release notes and commits. Without it,
	// that is the one that a public registry names.
	Source string `flag:"source" in:"bisect sweep" group:"source" help:"the provider's git *repository*, a folder or a URL, to read release notes and commits from (default: the one that a public registry names)"`
	// ToCommit builds the commits between a boundary's two releases, and searches them too. It runs their unsigned code.
	ToCommit bool `flag:"to-commit" in:"bisect sweep" group:"source" help:"go on from the bad release to the commit: this builds the provider with Go, and runs that unsigned code"`
	// Flaky searches for a failure that shows only some of the time.
	Flaky bool `flag:"flaky" in:"bisect" group:"failure" help:"the failure shows only some of the time: repeat trials, and say how sure the answer is"`
	// All finds the release of every failure in the range, also where the further trials create real resources.
	// Where they do not, and in a check, that is done anyway.
	All bool `flag:"all" in:"bisect sweep" group:"failure" help:"find the release behind every failure, not only the gravest; where trials create nothing real, that is done anyway"`
	// Whole runs every trial on all of the module. Without it, a search narrows most trials to the resources that fail.
	Whole bool `flag:"whole" in:"trials" group:"approval" help:"run the whole module in every trial; without it, most trials use -target for the resources that fail"`
	// Resume goes on from the finished trials of an interrupted search, if there is one for the same files,
	// scenario and versions.
	Resume bool `flag:"resume" in:"bisect sweep" group:"approval" repeat:"no" help:"go on from the finished trials of an interrupted search, if the files, flags and releases are the same"`

	// Mirror is a filesystem or network mirror, and then the only source of providers.
	Mirror string `flag:"mirror" in:"modules cleanup worker" group:"releases" help:"take providers only from the mirror at this *location*: a folder, or the URL of a network mirror"`
	// CoreDir holds terraform/<version>/terraform and opentofu/<version>/tofu, and is then the only source of cores.
	CoreDir string `flag:"core-dir" in:"modules cleanup worker" group:"releases" help:"take Terraform and OpenTofu only from this *folder*, as terraform/VERSION/terraform or opentofu/VERSION/tofu (default: $TFBISECT_CORE_DIR)"`
	// CacheDir holds releases, and the ledger of what trials have created. By default it is in the user's cache folder.
	CacheDir string `flag:"cache-dir" in:"tfbisect" repeat:"no" help:"the *folder* for downloads, the trials' copies and the record of what they created (default: $TFBISECT_CACHE_DIR, else tfbisect in your cache folder)"`
	// Env is the environment of trials, and where all settings are read from. Nil means the process's own.
	Env []string

	// Parallel is how many trials run at once. By default that is one, unless they cannot collide.
	Parallel int `flag:"parallel" in:"trials worker" group:"approval" repeat:"no" help:"run *N* trials at once (default: 1 if they create objects with fixed names, 2 against your state, else up to 8)"`
	// Timeout limits each step. The default is an hour.
	Timeout time.Duration `flag:"timeout" in:"trials cleanup" group:"approval" help:"stop a plan, apply or other step that takes longer than this, such as 20m"`
	// Logs puts each trial's log in the result.
	Logs bool `flag:"include-logs" in:"trials" group:"reports" repeat:"no" help:"put what Terraform printed in each trial into JSON and HTML reports"`
	// DebugLogs is a folder in which to write the masked debug logs of the two releases of each boundary.
	DebugLogs string `flag:"debug-logs" in:"bisect sweep check reduce" group:"reports" repeat:"no" help:"write the TF_LOG=debug logs of the last good and the first bad release, with secrets masked, into this *folder*"`
	// Excerpt puts the source of the failing resources in the result, for a bug report. Each release that was tried is
	// then asked for its schema, to mask what it calls sensitive.
	Excerpt bool
	// Patch puts the advice in the result as a patch. That may take a trial or two more, since it proposes only a set of
	// versions that has been tried together.
	Patch bool
	// Forward looks for the edits that let the module keep the releases which are to blame, and proves them by a plan.
	// It implies Patch, which then pins only what no edit mends.
	Forward bool `flag:"forward" in:"bisect check" group:"search" repeat:"no" common:"bisect check" help:"in place of a pin, find the edits that let the module keep the new release, and prove them by a plan"`
	// Keep leaves the trials' folders in place until the next clean-up. What they created is still destroyed.
	Keep bool `flag:"keep" in:"run" repeat:"no" help:"leave the trial's folder to look at, until tfbisect cleanup; what the trial created is still destroyed"`
	// Fleet, if set, runs the trials on other machines. Package fleet makes one.
	Fleet Fleet

	// Approve is shown what is about to happen, one preview for each module, and stops it by returning an error.
	// It stands for a person's yes to all that the previews list, unless AutoApprove is set too.
	Approve func([]Preview) error
	// AutoApprove approves with nobody to ask. Trials then apply only what cannot meet an existing object, and otherwise
	// only plan: see [Result.NotApplied].
	AutoApprove bool `flag:"auto-approve" in:"trials cleanup" group:"approval" repeat:"no" common:"trials" help:"do not ask first; trials then apply only what cannot meet an existing object, and otherwise plan"`
	// OnEvent hears of progress, one call at a time.
	OnEvent func(Event)
	// Abort, once closed, kills every command and skips the clean-up. What is left stays on record for [Cleanup].
	// With a Fleet it only stops following the run, with [ErrDetached].
	Abort <-chan struct{}
}

// Fleet runs trials on other machines. Only package fleet implements it.
type Fleet interface{ remote.Fleet }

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
