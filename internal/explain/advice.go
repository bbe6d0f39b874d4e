package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/source/history"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// Advice is one thing to do, perhaps with configuration to paste or a command to run.
type Advice struct {
	Text    string
	HCL     string
	Command []string
	// Next, if set, stands for the command.
	Next *Next
	// At is the line to change. Renovate and Dependabot are rules for those tools.
	At                   *finding.Source
	Renovate, Dependabot string
}

// Next is a further search of the same module and axis.
type Next struct {
	Command  job.Command
	Bad      release.Version
	Versions release.Constraint
}

type adviser struct {
	job *job.Job
	search.Search
	// newest is the newest candidate, and newestVerdict its verdict.
	newest        release.Version
	newestVerdict judge.Verdict
}

// Advise says what to do about a search's answer. To upgrade comes before to pin.
func Advise(j *job.Job, s search.Search) []Advice {
	last := len(s.Candidates) - 1
	a := adviser{job: j, Search: s, newest: s.Candidates[last], newestVerdict: s.Verdicts[last]}
	return append(a.aboutBuild(), a.advise()...)
}

func (a adviser) advise() []Advice {
	switch a.Outcome {
	case search.Inconclusive:
		return a.overlay()
	case search.NotReproduced:
		return a.unreproduced()
	}
	if a.Axis.Own() {
		return a.ownChange()
	}
	if a.Floor != nil {
		return a.raise()
	}
	if a.BlamesBuild(a.job.Local) {
		return a.searchFurther()
	}
	all := a.upgrade()
	all = append(all, a.pinBack(len(all) > 0 && a.refusal(a.Upgrade(a.job.Local)) == "")...)
	return append(all, a.searchFurther()...)
}

// ownChange names the user's commits that are culprits. They get no pin.
func (a adviser) ownChange() (all []Advice) {
	for _, c := range a.Blamed() {
		b := c.Boundaries[0]
		advice := Advice{Text: "This is your own change, which is not committed yet. If it is not meant, mend it:", Command: []string{"git", "diff", "HEAD"}}
		if i := slices.IndexFunc(a.job.History.Points, func(c history.Commit) bool { return c.ID == b.After }); b.After != trial.WorkingTree && i >= 0 {
			advice.Text = fmt.Sprintf("This is your own change, in the commit %q. If it is not meant, mend or revert it:", a.job.History.Points[i].Title)
			advice.Command = []string{"git", "show", a.Axis.Short(b.After)}
		}
		if len(b.Untested) > 0 {
			advice = Advice{Text: "This is your own change, in one of several commits that cannot be tried apart:", Command: []string{"git", "diff", a.Axis.Short(b.Before)}}
			if b.After != trial.WorkingTree {
				advice.Command = append(advice.Command, a.Axis.Short(b.After))
			}
		}
		all = append(all, advice)
	}
	return all
}

// refusal says why a release must not be pinned: a remote module forbids it, or it fails on the module's present state.
// It is empty if there is no such reason.
func (a adviser) refusal(v release.Version) string {
	if why := a.PinOf(v).Remote; why != "" && a.Axis.Kind != trial.Module {
		return fmt.Sprintf("Init would refuse a pin of %s, which lacks this failure, since %s. First move that module to a version that allows it.", v, why)
	}
	if doubt := a.DoubtAbout(v); doubt != nil && doubt.Refused {
		return Doubt(a.job, *doubt)
	}
	return ""
}

// alongWith says what else must change for init to accept a release.
func (a adviser) alongWith(v release.Version) (text string) {
	pin := a.PinOf(v)
	var partners, places []string
	for _, c := range pin.Partners {
		partners = append(partners, c.Axis.Label(a.job.Scenario.Core, c.To))
	}
	for _, at := range pin.Own {
		places = append(places, at.String())
	}
	if len(partners) > 0 {
		text += fmt.Sprintf(" Init accepts it only together with %s.", strings.Join(partners, " and "))
	}
	if len(places) > 0 {
		text += fmt.Sprintf(" The constraint at %s must allow %s too.", strings.Join(places, " and at "), v)
	}
	if pin.Remote != "" {
		text += fmt.Sprintf(" Then %s, so that must move too.", pin.Remote)
	}
	return text
}

func (a adviser) upgrade() []Advice {
	fix, to := a.Fix(), a.Upgrade(a.job.Local)
	switch {
	case fix != "" && fix == a.job.Local:
		return nil
	case a.refusal(to) != "":
		return []Advice{{Text: a.refusal(to)}}
	case to == a.newest && a.newestVerdict == judge.Good:
		newest := "the newest release"
		if a.job.Versions != "" {
			newest += " that --versions allows"
		}
		text := fmt.Sprintf("Upgrade: %s, %s, does not have this failure.", newest, a.newest)
		pin := ">= " + string(a.soundFrom(cmp.Or(fix, a.newest)))
		if a.Axis.InFiles() {
			pin = string(a.newest)
		}
		return []Advice{a.pin(text+a.caveat(a.newest), pin)}
	case fix != "":
		return []Advice{a.pin(fmt.Sprintf("Upgrade to %s, which does not have this failure.", fix)+a.caveat(fix), string(fix))}
	}
	return nil
}

func (a adviser) pinBack(alternative bool) []Advice {
	regression, regressed := search.Regression(a.Boundaries)
	if !regressed {
		return nil
	}
	pinned := a.PinBack()
	if own := a.ownFailure(pinned); own != nil && own.Finding.Address != "" && address.Block(own.Finding.Address) == address.Block(a.Failure.Finding.Address) {
		return []Advice{{Text: fmt.Sprintf("Do not pin %s: it lacks this failure, but fails on the same resource in another way (%s). "+
			"`tfbisect sweep` shows whether any release has neither.", pinned, own.Summary())}}
	}
	if why := a.refusal(pinned); why != "" {
		return []Advice{{Text: why}}
	}
	text := "Pin the last good release."
	if alternative {
		text = "Or pin the last good release."
	}
	if a.LastSound != "" {
		text += fmt.Sprintf(" That is %s, since another failure starts after it.", pinned)
	}
	return append([]Advice{a.pin(text+a.caveat(pinned), string(pinned))}, a.skip(regression)...)
}

func (a adviser) searchFurther() (all []Advice) {
	say := func(text string) { all = append(all, Advice{Text: text}) }
	if a.Outcome == search.AlwaysBad && a.job.Goal().Ends {
		all = a.widen()
	}
	all = append(all, a.overlay()...)
	if a.Outcome == search.AlwaysBad && a.job.OneLine() && len(a.job.Further) == 0 {
		all = append(all, a.otherAxis()...)
	}
	if a.Outcome == search.AlwaysBad && a.job.NamesNoSubject() && a.job.Since == "" && a.job.History.Cut == "" {
		say("Only your latest commits were tried. If the module did work at some commit or date, pass it as --since. " +
			"Untracked files, submodules and modules at a branch are in every trial as they are now.")
	}
	if a.Outcome == search.Ambiguous && a.job.Scenario.Failure.Kind == scenario.Auto && a.failsOtherwise() {
		say("The releases in between fail too, on the same resource and in other words. If that is the same fault, pass --fail-on error.")
	}
	if !a.job.Goal().Widens {
		return all
	}
	if len(a.Boundaries) > 0 && a.job.OneLine() && !a.job.AttributesAll() && !a.job.Flaky && slices.ContainsFunc(a.Others, a.separate) {
		say("The bad end has other failures too. To find where each starts, which creates resources again, pass --all.")
	}
	if a.newestVerdict == judge.Unknown {
		say("The newest release was not tried, since that creates resources: --find both looks for a fix too.")
	}
	return all
}

// otherAxis says what to search when the failure is at every point of the axis that was.
func (a adviser) otherAxis() []Advice {
	f, core := a.Failure.Finding, a.job.Scenario.Core
	_, held := a.Held.Providers[f.Provider]
	switch {
	// The provider of a resource whose block is gone may not be known.
	case f.Kind == finding.Exec, f.Provider == "" && f.Action == finding.Delete:
	case held && !a.Axis.Has(f.Provider):
		return []Advice{{Text: fmt.Sprintf("The failure is on a resource of %s: search that with --provider %[1]s, or name no subject to search whatever moved.", f.Provider.Short(core))}}
	case a.Axis.Kind == trial.Provider && !a.Axis.Has(f.Provider):
		return []Advice{{Text: "The failure is not about this provider's resources. If the core has moved too, search that with --search-core, or name no subject to search whatever moved."}}
	}
	for _, call := range a.job.Inventory.Calls {
		if in := trial.ModuleAxis(call.Address); in.Covers(f) && !in.Equal(a.Axis) {
			return []Advice{{Text: fmt.Sprintf("The failure is inside %s: search that with --module %[1]s, or name no subject to search whatever moved.", call.Address)}}
		}
	}
	return nil
}

// separate reports whether another failure of the bad end was seen to start elsewhere than the one that was searched for.
func (a adviser) separate(other search.Group) bool {
	return other.SetAside && !slices.Equal(other.Versions, a.Failure.Versions) && !slices.Contains(other.Versions, a.job.Range.Good)
}

// failsOtherwise reports whether another error on the failure's resource is what hides a boundary.
func (a adviser) failsOtherwise() bool {
	f := a.Failure.Finding
	return slices.ContainsFunc(a.Others, func(other search.Group) bool {
		hides := slices.ContainsFunc(a.Boundaries, func(b search.Boundary) bool {
			return len(b.Untested) > 0 && slices.Contains(other.Versions, b.Untested[0])
		})
		return hides && other.Finding.Kind == finding.Error && f.Kind == finding.Error && other.Finding.Class == "" && finding.SameResource(other.Finding, f)
	})
}

// ownFailure is a failure of a release that is good as far as the one searched for goes: one that has a culprit of its
// own, an error or a crash, or a grave change that the failing release does not share.
func (a adviser) ownFailure(v release.Version) *search.Group {
	for i, c := range a.Culprits {
		if slices.Contains(c.Failure.Versions, v) {
			return &a.Culprits[i].Failure
		}
	}
	for i, other := range a.Others {
		drift := other.Finding.Kind == finding.Change && slices.Contains(other.Versions, a.Failure.At)
		// Any release that gets as far as a plan replaces a tainted resource.
		tainted := other.Finding.Reason == "replace_because_tainted"
		if judge.Grave(other.Finding) && slices.Contains(other.Versions, v) && !drift && !tainted {
			return &a.Others[i]
		}
	}
	return nil
}

// caveat says all that stands against a release which is advised.
func (a adviser) caveat(v release.Version) string {
	text := a.alongWith(v) + a.shortfall(v)
	if doubt := a.DoubtAbout(v); doubt != nil {
		text += " " + Doubt(a.job, *doubt)
	}
	return text
}

// shortfall says why the search's own trials do not show that the module works with a release, if they do not.
func (a adviser) shortfall(v release.Version) string {
	if f := a.ownFailure(v); f != nil {
		return fmt.Sprintf(" But mind that %s has a failure of its own (%s): `tfbisect sweep` shows the releases that have none.", v, f.Summary())
	}
	if a.Held.Commit != a.job.Base.Commit {
		return fmt.Sprintf(" But mind that %s was seen to work only with the files of commit %s, not with today's.", v, trial.Axis{Kind: trial.Git}.Short(a.Held.Commit))
	}
	return ""
}

// soundFrom is the oldest good release, from the fix on, after which no release was seen to fail in any grave way.
func (a adviser) soundFrom(fix release.Version) release.Version {
	from := a.newest
	for i, v := range slices.Backward(a.Candidates) {
		if v.Compare(fix) < 0 || a.Verdicts[i] == judge.Bad || a.ownFailure(v) != nil {
			break
		}
		if a.Verdicts[i] == judge.Good {
			from = v
		}
	}
	return from
}

func (a adviser) unreproduced() (all []Advice) {
	j := a.job
	if f := j.Scenario.Failure; f.Match+f.Address+f.Attribute != "" && len(a.Others) > 0 {
		all = append(all, Advice{Text: "Something else did show, and does not fit --match, --address or --attribute: check their spelling."})
	}
	if j.Goal().Widens && j.Range.Bad == "" && !slices.Contains(j.Range.BadDefaults, a.newest) && a.newestVerdict != judge.Good {
		all = append(all, Advice{
			Text: "The module's constraint kept the search from newer releases. If you pinned back from one, name it as the bad end:",
			Next: &Next{Command: job.Bisect, Bad: a.newest, Versions: j.Versions},
		})
	}
	if j.Goal().Widens {
		sweep := &Next{Command: job.Sweep, Versions: j.Versions}
		if good, bad := j.Range.Good, j.Range.Bad; good != "" && bad != "" && j.Versions == "" {
			ends := []release.Version{good, bad}
			slices.SortFunc(ends, release.Version.Compare)
			sweep.Versions = release.Constraint(fmt.Sprintf(">= %s, <= %s", ends[0], ends[1]))
		}
		all = append(all, Advice{Text: "A bad window with good releases on both sides is common. A sweep tries them all:", Next: sweep})
	}
	all = append(all, a.applying()...)
	if j.StateFrom == "" && scenario.Pinned(j.Scenario.Steps) == 0 {
		all = append(all,
			Advice{Text: "If it takes state from an older release to fail, pass --upgrade-from VERSION."},
			Advice{Text: "If it takes your real state, pass --state FILE."})
	}
	return append(all, Advice{Text: "If it shows only some of the time, pass --flaky. A warning counts only with --fail-on warning."})
}
