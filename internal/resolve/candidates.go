package resolve

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/source/axis"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// findCandidates lists the axis's releases, checks those that the user named, and chooses the ends.
func (r *resolver) findCandidates(ctx context.Context) error {
	// A module with no provider is run with its core, which need not be in any listing.
	if r.Axis.Kind == trial.Core && !r.Scenario.SearchCore {
		r.Version, r.Range.Candidates = r.Base.Core, []release.Version{r.Base.Core}
		return nil
	}
	all, err := r.catalog.List(ctx, r.Axis)
	if err != nil {
		return err
	}
	if err := r.addBuild(ctx, &all); err != nil {
		return err
	}
	r.spell(all)
	floor, err := r.floor(all)
	if err != nil {
		return err
	}
	named := r.named()
	for _, v := range named {
		if err := all.Require(v); err != nil {
			return err
		}
		if v.Compare(floor) < 0 {
			return fmt.Errorf("%s is older than %s, with which the scenario sets up: name that release or a later one", v, floor)
		}
	}
	candidates := r.sift(all, append(named, r.Local), floor)
	r.Range = candidates.Range()
	// Nothing orders a branch among the tags, so it counts as the newest.
	var untagged []release.Version
	if r.Goal().Ends {
		untagged = r.beyondTags(ctx, all)
		r.Range.Candidates = append(r.Range.Candidates, untagged...)
	}
	if len(r.Range.Candidates) == 0 {
		return fmt.Errorf("no release of %s is a candidate: see why with `tfbisect versions`, and loosen --versions", all.Name)
	}
	newest := cmp.Or(r.Local, candidates.Newest(all.Constraint), r.Range.Newest())
	if r.Prereleases && all.Constraint.Allows(r.Range.Newest()) {
		newest = r.Range.Newest()
	}
	if len(untagged) > 0 {
		all.Locked, newest = untagged[0], r.Range.Newest()
	}
	if r.Goal().Planner == job.OneTrial {
		r.Version = cmp.Or(r.Version, r.Local, r.Scenario.Pins[r.Axis.Lead()], all.Locked, newest)
		r.Range.Candidates = []release.Version{r.Version}
		// A module's ref may be a branch, which no listing has.
		if r.Version == all.Locked && r.Axis.InFiles() {
			return nil
		}
		return all.Require(r.Version)
	}
	if err := r.chooseEnds(all.Locked, newest); err != nil {
		return err
	}
	// Only a trial of the last release can show whether a build that works has mended anything.
	if r.Local != "" {
		r.Range.BadDefaults, r.Range.TryNewest = r.amongCandidates(append(r.Range.BadDefaults, candidates.Newest(""))...), true
	}
	r.noteRepository(ctx, r.Axis)
	return nil
}

// spell writes the versions that the user gave as the listing does.
func (r *resolver) spell(all axis.Listing) {
	given := []*release.Version{&r.Scenario.Good, &r.Scenario.Bad, &r.Version, &r.From, &r.To}
	for i, step := range r.Scenario.Steps {
		if step.Subject.IsZero() {
			given = append(given, &r.Scenario.Steps[i].Version)
		}
	}
	for _, v := range given {
		*v = all.Spelt(*v)
	}
}

// named lists the releases that the user gave to the command.
func (r *resolver) named() []release.Version {
	given := []release.Version{r.From, r.To, r.Version}
	if r.Goal().Ends {
		given = []release.Version{r.Scenario.Good, r.Scenario.Bad}
	}
	return slices.DeleteFunc(given, func(v release.Version) bool { return v == "" })
}

// pinnedOnAxis lists the releases of the searched axis that some steps are pinned to.
func pinnedOnAxis(steps []scenario.Step) (all []release.Version) {
	for _, step := range steps {
		if step.Version != "" && step.Subject.IsZero() {
			all = append(all, step.Version)
		}
	}
	return all
}

func (r *resolver) setUpSteps() []scenario.Step {
	return r.Scenario.Steps[:scenario.Pinned(r.Scenario.Steps)]
}

// floor is the newest release with which the scenario sets up. No older one can be expected to read its state.
func (r *resolver) floor(all axis.Listing) (floor release.Version, _ error) {
	for _, v := range pinnedOnAxis(r.Scenario.Steps) {
		if err := all.Require(v); err != nil {
			return "", fmt.Errorf("%w\nA step is pinned to it. If that is a release of something else, give the step a subject", err)
		}
	}
	for _, v := range pinnedOnAxis(r.setUpSteps()) {
		if v.Compare(floor) > 0 {
			floor = v
		}
	}
	return floor, nil
}

// sift returns the releases that are candidates, and notes in the job why each other one is left out.
func (r *resolver) sift(all axis.Listing, named []release.Version, floor release.Version) (candidates axis.Listing) {
	r.Notes = append(r.Notes, all.Warnings...)
	for _, skipped := range all.Skipped {
		r.LeftOut = append(r.LeftOut, job.LeftOut(skipped))
	}
	for _, rel := range all.Releases {
		v, why := rel.Version, rel.Unavailable
		switch {
		case why != "" || slices.Contains(named, v):
		case !r.counts(v):
			why = "a prerelease: pass --prereleases, or name it"
		case !r.Versions.Allows(v):
			why = "outside --versions " + string(r.Versions)
		case floor != "" && v.Compare(floor) < 0:
			why = "older than " + string(floor) + ", with which the scenario sets up"
		case r.To != "" && (v.Compare(r.From) < 0 || v.Compare(r.To) > 0):
			why = "not between --from and --to"
		}
		if why != "" {
			r.LeftOut = append(r.LeftOut, job.LeftOut{Version: string(v), Reason: why})
			continue
		}
		candidates.Releases = append(candidates.Releases, rel)
	}
	return candidates
}

// maxHints is how many releases that are thought to work are tried before a search for one.
const maxHints = 3

// chooseEnds takes the locked release, and then the newest that the module allows, for the bad end unless one is given.
func (r *resolver) chooseEnds(locked, newestAllowed release.Version) error {
	ends := &r.Range
	ends.Good, ends.Bad, ends.Find = r.Scenario.Good, r.Scenario.Bad, r.Find
	// The newest that is allowed may be the good end itself, as after a pin.
	goodIsNewest := ends.Good != "" && ends.Good.Compare(newestAllowed) >= 0 && ends.Find != job.Fix
	if goodIsNewest || locked.Compare(newestAllowed) > 0 {
		newestAllowed = ends.Newest()
	}
	ends.BadDefaults = r.amongCandidates(locked, newestAllowed)
	if r.Goal().Planner != job.EveryRelease && ends.Bad == "" && ends.Good == ends.Newest() {
		ends.BadDefaults = r.amongCandidates(locked)
		if len(ends.BadDefaults) == 0 || locked == ends.Good || ends.Find == job.Regression {
			return fmt.Errorf("%s, given as good, is the newest candidate: to find the release that fixed something, name an older one with --bad", ends.Good)
		}
		ends.Find = cmp.Or(ends.Find, job.Fix)
	}
	hints := []release.Version{locked}
	for _, lock := range r.Earlier {
		hints = append(hints, lock.Of(r.Axis.Lead()))
	}
	// The release that set up is known to read its own state.
	hints = r.amongCandidates(append(hints, pinnedOnAxis(r.setUpSteps())...)...)
	ends.GoodHints = hints[:min(len(hints), maxHints)]
	ends.TryNewest = !r.Trial(r.Base).Creates()
	return nil
}

// amongCandidates keeps the versions that are candidates, each once.
func (r *resolver) amongCandidates(versions ...release.Version) (kept []release.Version) {
	for _, v := range versions {
		if slices.Contains(r.Range.Candidates, v) && !slices.Contains(kept, v) {
			kept = append(kept, v)
		}
	}
	return kept
}
