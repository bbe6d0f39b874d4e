package bisect

import (
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/sandbox"
	"github.com/tfbisect/tfbisect/scenario"
)

// FormatVersion is the version of a result's JSON. Within 1.x, fields are only added.
const FormatVersion = "1.0"

// Outcome is how a search ended.
type Outcome string

// The outcomes.
const (
	// Found is at least one boundary, each between neighbouring candidates.
	Found Outcome = "found"
	// Ambiguous is a boundary that hides among untestable releases.
	Ambiguous Outcome = "ambiguous"
	// AlwaysBad says that every testable release tried fails.
	AlwaysBad Outcome = "always_bad"
	// NotReproduced says that the bad end does not fail.
	NotReproduced Outcome = "not_reproduced"
	// Inconclusive says that repeated trials disagree, or that an end could not be tested.
	Inconclusive Outcome = "inconclusive"
)

// Verdict is what trials say about a release. One that was not tried has the empty verdict.
type Verdict string

// The verdicts.
const (
	Good       Verdict = "good"
	Bad        Verdict = "bad"
	Untestable Verdict = "untestable"
)

// Result is the answer for one module. Secrets are masked in all of it.
type Result struct {
	FormatVersion string `json:"format_version"`
	Command       string `json:"command"`
	// Module is the module's folder, as it was given.
	Module string `json:"module"`
	// Environment is the name of the environment block that it was tried in, if it has any.
	Environment string `json:"environment,omitempty"`
	// Subject is what was searched: a provider's address, a core's name, a module call's address, or git.
	// Where several were, it is the gravest culprit's, and with none it may be empty.
	Subject  string             `json:"subject"`
	Lockstep []release.Provider `json:"lockstep,omitempty"`
	Core     release.Core       `json:"core"`
	// CoreVersion and Held are the releases that every trial had in common.
	CoreVersion release.Version                      `json:"core_version,omitempty"`
	Held        map[release.Provider]release.Version `json:"held"`
	// CoreFrom says what decided on CoreVersion, such as a version manager's file.
	CoreFrom string `json:"core_from,omitempty"`
	// HeldModules are the versions of the remote modules, by the addresses of their calls.
	HeldModules map[string]release.Version `json:"held_modules,omitempty"`
	// Steps says what a trial did, and State which existing state it started from, if any.
	Steps     []string `json:"steps"`
	State     string   `json:"state,omitempty"`
	Workspace string   `json:"workspace,omitempty"`
	// Live is the sign by which the module manages real objects, if there is one.
	Live string `json:"live,omitempty"`
	// NotApplied lists the resources that may meet existing objects, if trials only planned for their sake.
	NotApplied []sandbox.Resource `json:"not_applied,omitempty"`

	Outcome Outcome `json:"outcome,omitempty"`
	// Reason says why, for an outcome other than Found.
	Reason string `json:"reason,omitempty"`
	// Boundaries are those of Failure, the gravest, in version order.
	Boundaries []Boundary `json:"boundaries"`
	Failure    *Failure   `json:"failure"`
	// Moved lists what differs between the two states that a bisect with no subject compared. Those are the commit
	// Since and the present, or without Since the present and what init -upgrade would give.
	Moved []Move          `json:"moved,omitempty"`
	Since release.Version `json:"since,omitempty"`
	// Culprits has an entry for each subject and boundary, the gravest first. Failures that start at the same boundary share one.
	Culprits []Blame `json:"culprits"`
	// OtherFailures are what else the trials met.
	OtherFailures []Failure `json:"other_failures"`
	// Newest is the newest candidate, if it was tried.
	Newest *Release `json:"newest"`
	// Flaky is set by a search for a flaky failure.
	Flaky *Flaky `json:"flaky,omitempty"`
	// Advice says what to do next, the best first.
	Advice []Advice `json:"advice,omitempty"`
	// Patch is set with [Spec.Patch], if a release is to blame.
	Patch *Patch `json:"patch,omitempty"`
	// Edits are those that [Spec.Forward] has proved, and Updates what a plan after them changes in place because of the
	// releases alone.
	Edits   []Edit            `json:"edits,omitempty"`
	Updates []finding.Finding `json:"updates,omitempty"`
	// Unmended is what keeps the other releases out. PendingEdits are those that they call for too, which are in no patch.
	Unmended     []Unmended `json:"unmended,omitempty"`
	PendingEdits []Edit     `json:"pending_edits,omitempty"`
	// TryForward is the command that looks for edits, if none were asked for and the failure looks mendable.
	TryForward []string `json:"try_forward,omitempty"`
	// Repeat is a command that shows the answer again.
	Repeat []string `json:"repeat,omitempty"`
	// Notes say what the answer does not cover.
	Notes []string `json:"notes,omitempty"`
	// Configuration is the source of the resources that the failure is about, with [Spec.Excerpt].
	Configuration string `json:"configuration,omitempty"`

	// Releases are the candidates, in version order.
	Releases []Release `json:"releases"`
	LeftOut  []LeftOut `json:"left_out,omitempty"`
	// Trials are the finished trials of the scenario in the order they ended, judged against the final failure.
	Trials []Trial `json:"trials"`
	// ExtraTrials are the others that only explain, or that compare several providers at once.
	ExtraTrials []Trial `json:"extra_trials,omitempty"`
	// TrialsRun counts all finished trials, also those that have no part in the answer and so are in neither list.
	TrialsRun int `json:"trials_run,omitempty"`

	// UpgradePath has both ends, and Hops says what each of its upgrades changes.
	UpgradePath []release.Version `json:"upgrade_path,omitempty"`
	Hops        []Hop             `json:"hops,omitempty"`
	// NextHop is the farthest release that is safe from existing state.
	NextHop release.Version `json:"next_hop,omitempty"`
	// Changes are what Explain explains.
	Changes   []Failure  `json:"changes,omitempty"`
	Check     *Checked   `json:"check,omitempty"`
	Reduction *Reduction `json:"reduction,omitempty"`

	Leftovers []sandbox.Leftover `json:"leftovers,omitempty"`
	// Unaccounted are the objects whose creation began, and that are in no state. Only a person can tell whether they exist.
	Unaccounted []sandbox.Unaccounted `json:"unaccounted,omitempty"`
	// Resumable is set when the search stopped early and can go on with Spec.Resume.
	Resumable bool    `json:"resumable,omitempty"`
	Seconds   float64 `json:"seconds"`
}

// Boundary is where the verdict changes.
type Boundary struct {
	// Kind is Regression when Before is good, and Fix when After is.
	Kind   Side            `json:"kind"`
	Before release.Version `json:"before"`
	After  release.Version `json:"after"`
	// Untested are the untestable candidates between the two.
	Untested []release.Version `json:"untested"`
	// Compare is where the changes between the two should be. Unless the repository was read, the link follows a convention.
	Compare string `json:"compare,omitempty"`
	// ConfigurationChanged is set when the overlays differ between the two, so that either may be the cause.
	ConfigurationChanged bool `json:"configuration_changed,omitempty"`
	// Notes are the entries of the release notes that name the failing resource type or attribute. Suspects are the
	// commits that touch its source file or that those entries cite, and for a module all between the two tags.
	// Neither is proof, and both are text from the repository. Each has at most 20 entries.
	Notes    []ReleaseNote `json:"notes,omitempty"`
	Suspects []Suspect     `json:"suspects,omitempty"`
	// Dependencies are the modules that moved in the provider's go.mod: at most 20, the likeliest first.
	Dependencies []Dependency `json:"dependencies,omitempty"`
	// Calls are at most five API calls for the failing resource's type in which the two releases differ, as far as the
	// provider logs its calls.
	Calls []finding.CallDifference `json:"calls,omitempty"`
	// Commit is set when trials of builds have found where the verdict changes.
	Commit *CommitBoundary `json:"commit,omitempty"`
}

// ReleaseNote is one entry of a release's notes.
type ReleaseNote struct {
	Release release.Version `json:"release"`
	Text    string          `json:"text"`
}

// Suspect is a commit that may have brought the change.
type Suspect struct {
	Commit string `json:"commit"`
	Title  string `json:"title"`
	// Link leads to its pull request, or else to the commit. It is empty if the repository's host is not known.
	Link string `json:"link,omitempty"`
}

// Dependency is a Go module that the two releases of a provider require at different versions.
type Dependency struct {
	// Module is its path, or go for the language itself.
	Module string `json:"module"`
	From   string `json:"from"`
	To     string `json:"to"`
	// Imported is set when a source file of the failing resource type imports it.
	Imported bool `json:"imported,omitempty"`
}

// CommitBoundary is the commit at which the verdict changes.
type CommitBoundary struct {
	// Before is the first parent of After. Title and Link are those of After.
	Before string `json:"before"`
	After  string `json:"after"`
	Title  string `json:"title"`
	Link   string `json:"link,omitempty"`
	// Untested are the commits right before After that cannot be tested, so that any of them may be the one.
	Untested []string `json:"untested"`
}

// Blame is one of a result's culprits: a failure, and the releases between which it starts or ends.
type Blame struct {
	// Subject is what moved, named as in a [Result].
	Subject string `json:"subject"`
	// Source is where a module comes from. Unlike its call's address, that is the same in every root.
	Source     string     `json:"source,omitempty"`
	Boundaries []Boundary `json:"boundaries"`
	Failure    Failure    `json:"failure"`
	// Together are the subjects that must also have moved for it to show.
	Together []string `json:"together,omitempty"`
	// Releases are the subject's candidates, with their verdicts on this failure.
	Releases []Release `json:"releases"`
	// Brings is every error and change that starts with it, the gravest first, and Deprecations the warnings of that
	// kind which the last good release already gives. Each has at most 50 entries.
	Brings       []Effect `json:"brings,omitempty"`
	Deprecations []Effect `json:"deprecations,omitempty"`
}

// Effect is one diagnostic or change, on all the resources that have it alike.
type Effect struct {
	Summary   string          `json:"summary"`
	Addresses []string        `json:"addresses,omitempty"`
	Evidence  finding.Finding `json:"evidence"`
}

// Move is one thing that moved.
type Move struct {
	Subject string          `json:"subject"`
	From    release.Version `json:"from"`
	To      release.Version `json:"to"`
	// Cleared is set when a trial with it moved, and the culprits held back, showed no new failure.
	Cleared bool `json:"cleared,omitempty"`
}

// Failure is one thing that went wrong, with its evidence.
type Failure struct {
	Kind    scenario.FailureKind `json:"kind"`
	Summary string               `json:"summary"`
	// Evidence is the finding as the release Version showed it.
	Evidence finding.Finding `json:"evidence"`
	Version  release.Version `json:"version,omitempty"`
	// Versions are the releases that it was seen in.
	Versions    []release.Version `json:"versions,omitempty"`
	Explanation []string          `json:"explanation,omitempty"`
	// Since is set when the search found no release that lacks the failure. So is PointsTo, if the failure itself shows
	// which program is at fault, as a crash does.
	Since    release.Version `json:"since,omitempty"`
	PointsTo Culprit         `json:"points_to,omitempty"`
	// SetAside is set when the bad end shows it too, and it was not taken for the failure.
	SetAside bool `json:"set_aside,omitempty"`
}

// Culprit is what a failure with no boundary shows to be at fault.
type Culprit string

// The culprits.
const (
	TheProvider Culprit = "provider"
	TheCore     Culprit = "core"
)

// Release is a candidate and its verdict.
type Release struct {
	Version release.Version `json:"version"`
	Verdict Verdict         `json:"verdict,omitempty"`
}

// LeftOut is a release that is no candidate. Its version may be malformed.
type LeftOut struct {
	Version string `json:"version"`
	Reason  string `json:"reason"`
}

// Trial is one run of the scenario.
type Trial struct {
	// Number counts the command's trials from 1, in the order in which they ended.
	Number  int             `json:"number,omitempty"`
	Version release.Version `json:"version"`
	// From is the release that an upgrade started from, and Releases the providers of a trial that moves several.
	From     release.Version                      `json:"from,omitempty"`
	Releases map[release.Provider]release.Version `json:"releases,omitempty"`
	// Selection has, in a search of several subjects, the point of each that was not where the present has it.
	Selection map[string]release.Version `json:"selection,omitempty"`
	Verdict   Verdict                    `json:"verdict"`
	Reason    string                     `json:"reason,omitempty"`
	// Purpose says why it was run, such as "end", "search" or "confirm".
	Purpose string `json:"purpose"`
	// Whole is set when it covered all of the module. Otherwise it covered Targets, and what they depend on.
	Whole   bool     `json:"whole"`
	Targets []string `json:"targets,omitempty"`
	// Plain is set when it ran the module's own files after a real init, with none of a search's short cuts.
	Plain    bool              `json:"plain,omitempty"`
	Findings []finding.Finding `json:"findings,omitempty"`
	Seconds  float64           `json:"seconds"`
	Log      string            `json:"log,omitempty"`
	// Dir is its folder, if that was kept.
	Dir string `json:"dir,omitempty"`
}

// Flaky is how sure a search for a flaky failure is.
type Flaky struct {
	// Confidence is the probability that the answer is right, and Rate how often a bad release fails.
	Confidence float64 `json:"confidence"`
	Rate       float64 `json:"failure_rate"`
}

// Advice is one thing to do, perhaps with configuration to paste or a command to run.
type Advice struct {
	Text    string   `json:"text"`
	HCL     string   `json:"hcl,omitempty"`
	Command []string `json:"command,omitempty"`
	// At is the line that HCL changes, or the block that it goes into, from the module's folder.
	At *finding.Source `json:"at,omitempty"`
	// Renovate is an entry for packageRules, and Dependabot entries for ignore.
	Renovate   string `json:"renovate,omitempty"`
	Dependabot string `json:"dependabot,omitempty"`
}

// Patch is the advice as a change to the user's files.
type Patch struct {
	// Moved lists the versions that it changes or pins. From is empty where the files named none.
	Moved []Move `json:"moved,omitempty"`
	// Files is empty if there is no patch, and Reason then says why.
	Files  []PatchedFile `json:"files,omitempty"`
	Reason string        `json:"reason,omitempty"`
	// Notes say what is left to do after it is applied. The result's notes have them too.
	Notes []string `json:"notes,omitempty"`
}

// PatchedFile is the change to one file.
type PatchedFile struct {
	// Path is from the repository's top, or without a repository from the module's folder. That is where git apply takes Diff.
	Path string `json:"path"`
	Diff string `json:"diff"`
}

// Hop is one upgrade of a path.
type Hop struct {
	From    release.Version   `json:"from"`
	To      release.Version   `json:"to"`
	Updates []finding.Finding `json:"updates,omitempty"`
}

// Reduction is what Reduce wrote.
type Reduction struct {
	// Dir holds the smaller module and its scenario.
	Dir string `json:"dir"`
	// Resources are the blocks that are left, of ResourcesBefore.
	Resources       []string `json:"resources"`
	ResourcesBefore int      `json:"resources_before"`
	Trials          int      `json:"trials"`
	// Minimal is unset when the reduction stopped early.
	Minimal bool `json:"minimal"`
	// Script names the one in Dir that runs the module with only the core. Tried is set when its steps are those of
	// trials that showed the boundary. Otherwise a note says why not.
	Script string `json:"script,omitempty"`
	Tried  bool   `json:"tried,omitempty"`
	// Test names the file in Dir with the same steps for terraform-plugin-testing, if there is one.
	Test string `json:"test,omitempty"`
	// Files are the module's, and Commands run it by hand with the bad release.
	Files    []ReducedFile `json:"files,omitempty"`
	Commands string        `json:"commands,omitempty"`
}

// ReducedFile is one file of a reduced module.
type ReducedFile struct {
	Name string `json:"name"`
	Text string `json:"text"`
	// Omitted is set for a file that is large or no text, and so only in the folder.
	Omitted bool `json:"omitted,omitempty"`
}

// Regression returns the first boundary that is one.
func (r *Result) Regression() (Boundary, bool) {
	for _, b := range r.Boundaries {
		if b.Kind == Regression {
			return b, true
		}
	}
	return Boundary{}, false
}

// Place is the module's folder, and its environment if it has one.
func (r *Result) Place() string { return place(r.Module, r.Environment) }

func place(module, environment string) string {
	if environment == "" {
		return module
	}
	return module + " (" + environment + ")"
}

// Name is the subject as people write it.
func (r *Result) Name() string {
	if r.Subject == string(r.Core) {
		return r.Core.Title()
	}
	return release.Provider(r.Subject).Short(r.Core)
}

// Lost lists the unaccounted objects whose creation was broken off. Like leftovers, they make a command exit 4.
func (r *Result) Lost() []sandbox.Unaccounted {
	return slices.DeleteFunc(slices.Clone(r.Unaccounted), func(u sandbox.Unaccounted) bool { return !u.Lost })
}
