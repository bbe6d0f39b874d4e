package bisect

import (
	"errors"
	"slices"

	"github.com/tfbisect/tfbisect/release"
)

// CheckOptions say which modules [Check] looks at, and how far.
type CheckOptions struct {
	// Dirs are the modules' folders. Without any it is the spec's.
	Dirs []string
	// Recursive takes every root module below them.
	Recursive bool `flag:"recursive" help:"check every root module and Terragrunt unit in and below the folders"`
	// IgnoreConstraints tries the newest releases of all, and not only those that a module allows.
	IgnoreConstraints bool `flag:"ignore-constraints" help:"try the newest releases, even if the module's version constraints rule them out"`
	// Oldest tries the lowest releases that a module allows, in place of the newest.
	Oldest bool `flag:"oldest" help:"try the oldest providers, modules and Terraform that the constraints allow, and find the oldest that work"`
	// History is a file that carries results from one check to the next. It need not exist yet.
	History string `flag:"history" help:"keep results from run to run in this *file*, so that only new regressions exit 2"`
}

// conflict refuses options that ask for different checks.
func (o CheckOptions) conflict(spec Spec) error {
	switch {
	case spec.Build != "" && (o.Oldest || spec.Since != ""):
		return errors.New("--build holds a build against the newest release: leave out --oldest and --since")
	case spec.Build != "" && o.History != "":
		return errors.New("a history records releases, and would let a build pass that has failed before: leave out --history")
	case spec.Build != "" && spec.Scenario.Provider == "" && (o.Recursive || len(o.Dirs) > 1):
		return errors.New("say whose build it is, as in --provider hashicorp/aws")
	case o.Oldest && (spec.Since != "" || o.IgnoreConstraints):
		return errors.New("--oldest tries the lowest releases that the constraints allow now: leave out --since and --ignore-constraints")
	case o.Oldest && o.History != "":
		return errors.New("a history records the newest releases that work, which --oldest does not try: leave out --history")
	case spec.Since != "" && (o.History != "" || o.IgnoreConstraints):
		return errors.New("--since checks what a change moves, not newer releases: leave out --history and --ignore-constraints")
	}
	return nil
}

// Status is what a check says about a module.
type Status string

// The statuses.
const (
	// Clean says that the newest releases work, or the lowest or the build where those are checked.
	Clean Status = "clean"
	// Regressed says that a newer release breaks the module, or that a lower bound is false.
	Regressed Status = "regressed"
	// Broken says that the module fails at its locked versions, or with the release before a build.
	Broken Status = "broken"
	// Unknown says that the check could not tell.
	Unknown Status = "unknown"
	// Failed says that the module could not be checked at all.
	Failed Status = "error"
	// Excluded says that a recursive check left a unit out, as Terragrunt does, or that the module does not use
	// the provider of a build.
	Excluded Status = "excluded"
)

// Checked is the part of a result that only a check has.
type Checked struct {
	Status Status `json:"status"`
	// Since is set for a check of what has moved since that ref. Locked is then what the ref had, and Newest what is there now.
	Since string `json:"since,omitempty"`
	// Locked is what was compared with, unless a note says that it was not tried, and Newest what was tried against it.
	Locked map[release.Provider]release.Version `json:"locked"`
	Newest map[release.Provider]release.Version `json:"newest"`
	// Working is the newest set of versions that was tried and works. With Oldest it is the lowest, and has the core
	// under its name if Oldest does.
	Working map[release.Provider]release.Version `json:"working"`
	// KeptOut has, for each provider or module call, the newest release that the constraints keep out.
	KeptOut map[string]release.Version `json:"kept_out,omitempty"`
	// TryKeptOut is the command that tries those releases.
	TryKeptOut []string `json:"try_kept_out,omitempty"`
	// Oldest is set for a check of the lower bounds. It has the lowest release that is allowed of each subject.
	Oldest map[string]release.Version `json:"oldest,omitempty"`
	// Build is set for a check of a build. Locked then has the newest release, and Newest the build.
	Build *CheckedBuild `json:"build,omitempty"`
	// Modules has the same three for remote modules, by the addresses of their calls.
	Modules ModuleVersions `json:"modules,omitzero"`
	// Regressions has one entry for each release that is to blame. The result itself repeats the first.
	Regressions []Regressor `json:"regressions"`
	// Unfinished says why the check stopped after those regressions, before the newest releases of the rest were judged.
	Unfinished string `json:"unfinished,omitempty"`
	// Fixed are the regressions in the history that no longer show.
	Fixed []Remembered `json:"fixed,omitempty"`

	// night is the job's Tonight, if its locked releases were tried and all its regressions found.
	night string
}

// CheckedBuild is how far a provider's build was tried in one module.
type CheckedBuild struct {
	Provider release.Provider `json:"provider"`
	// Version stands for the build, and Release is what it was held against. That is empty if the provider has none.
	Version release.Version `json:"version"`
	Release release.Version `json:"release,omitempty"`
	// Works is set when the build passed all that was tried, and Mends when the release did not.
	Works bool `json:"works"`
	Mends bool `json:"mends,omitempty"`
	// UpgradeTried is set when the build was judged by its plan against a state that the release had written.
	UpgradeTried bool `json:"upgrade_tried"`
}

// ModuleVersions are the versions of remote modules that a check compared.
type ModuleVersions struct {
	Locked  map[string]release.Version `json:"locked,omitempty"`
	Newest  map[string]release.Version `json:"newest,omitempty"`
	Working map[string]release.Version `json:"working,omitempty"`
}

// Regressor is one regression that a check found.
type Regressor struct {
	// KnownSince is the date on which the history first saw it. It is empty for a new one.
	KnownSince string `json:"known_since,omitempty"`
	// Together are the providers that must also have moved for it to show.
	Together []release.Provider `json:"together,omitempty"`
	*Result
}

// New reports whether the module has a regression that the history did not know.
func (c *Checked) New() bool {
	return slices.ContainsFunc(c.Regressions, func(r Regressor) bool { return r.KnownSince == "" })
}
