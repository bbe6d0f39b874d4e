package bisect

import (
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/search"
)

// addBuild turns the result of a check into that of a check of a build.
func (p presenter) addBuild(r *Result, c search.Compared) {
	j, checked, rounds := p.job, r.Check, p.job.Rounds()
	build := &CheckedBuild{
		Provider: j.Axis.Lead(), Version: j.Local, Release: j.BeforeBuild(), Works: checked.Status == Clean, Mends: c.Mended && checked.Status == Clean,
		UpgradeTried: c.Round > 0 && c.Round == len(rounds)-1 && (c.Unknown == "" || checked.Status == Regressed),
	}
	checked.Build = build
	name := build.Provider.Short(r.Core)
	release := name + " " + string(build.Release)
	if build.Release != "" && !build.UpgradeTried {
		r.Notes = append(slices.Clip(r.Notes), "the build was not tried as an upgrade of a state that "+release+" wrote")
	}
	checked.Working, checked.Modules.Working = nil, nil
	switch {
	case checked.Status == Regressed:
		r.Steps = describeSteps(rounds[c.Round])
		for _, x := range checked.Regressions {
			x.Steps = r.Steps
		}
	case checked.Status == Broken && build.Release == "":
		r.Reason, r.Advice = fmt.Sprintf("the module fails with the build, and %s has no release here to compare with", name), nil
	case checked.Status == Broken:
		r.Reason, r.Advice = fmt.Sprintf("the module fails with the newest release too, %s, so the build is not blamed", release), nil
	case checked.Status == Clean:
		r.Reason, r.Newest = passed(j, *build, release), &Release{j.Local, Good}
		if gap := p.keepsFromPassing(*build); gap != "" {
			checked.Status, r.Outcome, r.Reason = Unknown, Inconclusive, r.Reason+", but "+gap+", so this is no all-clear"
		} else {
			checked.Working, checked.Modules.Working = checked.Newest, checked.Modules.Newest
		}
	}
	if build.Mends {
		r.Notes = append(slices.Clip(r.Notes), fmt.Sprintf("the build mends what fails with %s: %s", release, c.Now.Failure.Summary()))
	}
}

// passed says what a build was seen to do in a module that it does not break.
func passed(j *job.Job, build CheckedBuild, release string) string {
	switch {
	case build.Mends:
		return "the build mends it: it fails with " + release + ", and works with the build"
	case build.UpgradeTried:
		return "the build works, from empty state and as an upgrade of " + release
	case j.StateFrom != "" && build.Release != "":
		return "against its state, the build plans nothing that " + release + " does not"
	}
	return "no failure shows with the build"
}

// keepsFromPassing says why a build that showed no failure is not cleared. It is empty if it is. Where trials were kept
// from applying for the sake of existing objects, [presenter.qualifyPlanOnly] has the say.
func (p presenter) keepsFromPassing(build CheckedBuild) string {
	switch {
	case build.Release == "":
		return "there is no release here to upgrade from"
	case p.job.PlanOnly || p.job.NoState:
		return "nothing was applied and the upgrade was not tried"
	case p.job.StateFrom != "" || len(p.job.Withheld) > 0 || len(p.job.Inventory.Resources) == 0:
	case len(p.job.Rounds()) == 1:
		return "the upgrade was not tried, which takes an apply among the module's steps, no step with a subject, and no files beside a version"
	}
	return ""
}
