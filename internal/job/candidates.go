package job

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// findCandidates lists the subject's releases, checks those that the user named, and chooses the ends.
func (r *resolver) findCandidates(ctx context.Context) error {
	sc := r.Scenario
	if len(r.Subject) == 0 && !sc.SearchCore {
		r.Version, r.Search.Candidates = r.Base.Core, []release.Version{r.Base.Core}
		return nil
	}
	all, err := r.list(ctx, r.Subject)
	if err != nil {
		return err
	}
	if err := r.addBuild(&all); err != nil {
		return err
	}
	locked, constraint := release.Version(""), r.coreConstraint
	if len(r.Subject) > 0 {
		locked, constraint = r.Lock.Of(r.Subject[0]), r.constraint(r.Subject)
	} else {
		locked = cmp.Or(sc.CoreVersion, r.CoreFile)
	}
	named := map[Command][]release.Version{UpgradePath: {r.From, r.To}, Run: {r.Version}, Explain: {r.Version}, Versions: {}}[r.Command]
	if named == nil {
		named = []release.Version{sc.Good, sc.Bad}
	}
	named = slices.DeleteFunc(named, func(v release.Version) bool { return v == "" })
	floor := release.Version("")
	for i, step := range sc.Steps {
		if step.Version == "" {
			continue
		}
		if err := all.require(step.Version); err != nil {
			return err
		}
		if i < scenario.Pinned(sc.Steps) && step.Version.Compare(floor) > 0 {
			floor = step.Version
		}
	}
	for _, v := range named {
		if err := all.require(v); err != nil {
			return err
		}
		if v.Compare(floor) < 0 {
			return fmt.Errorf("%s is older than %s, with which the scenario sets up: name that release or a later one", v, floor)
		}
	}
	r.sift(all, append(named, r.Local), floor)
	if len(r.Search.Candidates) == 0 {
		return fmt.Errorf("no release of %s is a candidate: see why with `tfbisect versions`, and loosen --versions", all.name)
	}
	candidates := listing{releases: slices.DeleteFunc(slices.Clone(all.releases), func(e entry) bool { return !slices.Contains(r.Search.Candidates, e.version) })}
	last := r.Search.Candidates[len(r.Search.Candidates)-1]
	newest := cmp.Or(r.Local, candidates.newest(constraint), last)
	if r.Prereleases && constraint.Allows(last) {
		newest = last
	}
	if r.Command == Run || r.Command == Explain {
		r.Version = cmp.Or(r.Version, r.Local, r.Scenario.Pins[cmp.Or(r.Subject...)], locked, newest)
		r.Search.Candidates = []release.Version{r.Version}
		return all.require(r.Version)
	}
	if err := r.chooseEnds(locked, newest); err != nil {
		return err
	}
	r.Repositories[cmp.Or(r.Subject...)] = r.repository(ctx, r.Subject)
	return nil
}

func (r *resolver) constraint(group []release.Provider) (all release.Constraint) {
	for _, p := range group {
		all = all.And(r.Inventory.Providers[p].Constraint)
	}
	return all
}

func (r *resolver) repository(ctx context.Context, group []release.Provider) string {
	switch {
	case len(group) > 0:
		return r.box.Registry().Repository(ctx, group[0])
	case r.Scenario.Core == release.OpenTofu:
		return "https://github.com/opentofu/opentofu"
	}
	return "https://github.com/hashicorp/terraform"
}

// addBuild files a local build as the release after the newest.
func (r *resolver) addBuild(all *listing) error {
	if r.Build == "" {
		return nil
	}
	if info, err := os.Stat(r.Build); err != nil || !info.Mode().IsRegular() {
		return fmt.Errorf("the local build %s is not a file: pass the provider's executable", r.Build)
	}
	var major, minor, patch int
	if n := len(all.releases); n > 0 {
		_, _ = fmt.Sscanf(string(all.releases[n-1].version.Base()), "%d.%d.%d", &major, &minor, &patch)
	}
	r.Local = release.Version(fmt.Sprintf("%d.%d.%d-local", major, minor, patch+1))
	all.releases = append(all.releases, entry{version: r.Local, cached: true})
	return r.box.UseBuild(r.Subject[0], r.Local, r.Build)
}

// sift sorts the releases into candidates and those left out.
func (r *resolver) sift(all listing, named []release.Version, floor release.Version) {
	r.LeftOut, r.Notes = all.skipped, append(r.Notes, all.warnings...)
	for _, e := range all.releases {
		v, why := e.version, e.why
		switch {
		case why != "" || slices.Contains(named, v):
		case v.Prerelease() && !r.Prereleases:
			why = "a prerelease: pass --prereleases, or name it"
		case !r.Versions.Allows(v):
			why = "outside --versions " + string(r.Versions)
		case floor != "" && v.Compare(floor) < 0:
			why = "older than " + string(floor) + ", with which the scenario sets up"
		case r.Command == UpgradePath && (v.Compare(r.From) < 0 || v.Compare(r.To) > 0):
			why = "not between --from and --to"
		}
		if why != "" {
			r.LeftOut = append(r.LeftOut, LeftOut{string(v), why})
			continue
		}
		if r.Search.Candidates = append(r.Search.Candidates, v); e.cached {
			r.Search.Cached = append(r.Search.Cached, v)
		}
	}
}

func (r *resolver) chooseEnds(locked, newest release.Version) error {
	c := &r.Search
	c.Good, c.Bad = r.Scenario.Good, r.Scenario.Bad
	usable := func(versions ...release.Version) (out []release.Version) {
		for _, v := range versions {
			if slices.Contains(c.Candidates, v) && !slices.Contains(out, v) {
				out = append(out, v)
			}
		}
		return out
	}
	if c.BadDefaults = usable(locked, newest); locked.Compare(newest) > 0 {
		c.BadDefaults = usable(locked, c.Candidates[len(c.Candidates)-1])
	}
	// The newest that is allowed may be the good end itself, as after a pin.
	if c.Good != "" && c.Good.Compare(newest) >= 0 && c.Find != search.Fix {
		c.BadDefaults = usable(locked, c.Candidates[len(c.Candidates)-1])
	}
	if r.Command != Sweep && c.Bad == "" && c.Good == c.Candidates[len(c.Candidates)-1] {
		if c.BadDefaults = usable(locked); len(c.BadDefaults) == 0 || locked == c.Good || c.Find == search.Regression {
			return fmt.Errorf("%s, given as good, is the newest candidate: to find the release that fixed something, name an older one with --bad", c.Good)
		}
		c.Find = cmp.Or(c.Find, search.Fix)
	}
	hints := []release.Version{locked}
	for _, lock := range r.Earlier {
		hints = append(hints, lock.Of(cmp.Or(r.Subject...)))
	}
	// The release that set up is known to read its own state.
	for _, step := range r.Scenario.Steps[:scenario.Pinned(r.Scenario.Steps)] {
		hints = append(hints, step.Version)
	}
	c.GoodHints = usable(hints...)
	c.GoodHints = c.GoodHints[:min(len(c.GoodHints), 3)]
	c.TryNewest = !r.Request(r.Base).Creates()
	return nil
}

// findMoves lists the providers that have newer releases than the ones held.
func (r *resolver) findMoves(ctx context.Context) error {
	var seen []release.Provider
	for _, p := range append(slices.Clone(r.Subject), r.providers()...) {
		group := r.group(p)
		if slices.Contains(r.Subject, p) {
			group = r.Subject
		}
		// Providers that the lock file has apart are not in step, and moving one to the other's release is a move too.
		if slices.ContainsFunc(group, func(q release.Provider) bool {
			return r.Base.Providers[q] != r.Base.Providers[p] || r.Scenario.Pins[q] != ""
		}) {
			group = []release.Provider{p}
		}
		if slices.Contains(seen, p) || r.Scenario.Pins[p] != "" {
			continue
		}
		seen = append(seen, group...)
		all, err := r.list(ctx, group)
		if err != nil {
			return err
		}
		constraint := r.Versions
		if !r.IgnoreConstraints {
			constraint = constraint.And(r.constraint(group))
		}
		move := Move{Providers: group, Candidates: []release.Version{r.Base.Providers[p]}}
		for _, e := range all.releases {
			if e.why == "" && e.version.Compare(move.Candidates[0]) > 0 && constraint.Allows(e.version) && (r.Prereleases || !e.version.Prerelease()) {
				move.Candidates = append(move.Candidates, e.version)
			}
		}
		if len(move.Candidates) > 1 {
			r.Moves, r.Repositories[p] = append(r.Moves, move), r.repository(ctx, group)
		}
	}
	return nil
}
