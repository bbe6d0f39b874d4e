package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/textfile"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/sandbox"
	"github.com/tfbisect/tfbisect/scenario"
)

// resolver settles a job's releases.
type resolver struct {
	*Job
	box            *sandbox.Sandbox
	coreConstraint release.Constraint
}

// Resolve settles the core, what is searched, its candidates and ends, and the release of every other provider.
func Resolve(ctx context.Context, order Order, box *sandbox.Sandbox) (*Job, error) {
	r := resolver{Job: &Job{Order: order, Repositories: map[release.Provider]string{}}, box: box}
	if err := r.resolve(ctx); err != nil {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, errors.New(box.Redact(err.Error()))
	}
	return r.Job, nil
}

func (r *resolver) resolve(ctx context.Context) (err error) {
	if r.coreConstraint, err = r.box.CoreConstraint(); err != nil {
		return err
	}
	r.Base.Providers = map[release.Provider]release.Version{}
	if r.Base.Core, err = r.chooseCore(ctx); err != nil {
		return err
	}
	if r.Inventory, err = r.box.Inspect(ctx, r.Base.Core); err != nil {
		return err
	}
	r.checkTargets()
	if err := r.chooseSubject(); err != nil {
		return err
	}
	for _, p := range r.providers() {
		if !slices.Contains(r.Subject, p) || r.Command == Check {
			if r.Base.Providers[p], err = r.hold(ctx, p); err != nil {
				return err
			}
		}
	}
	r.Search = search.Config{Steps: len(r.Scenario.Steps), Failure: r.Scenario.Failure, Find: r.Find, Sweep: r.Command == Sweep, Flaky: r.Flaky}
	if r.Command == Check {
		err = r.findMoves(ctx)
	} else {
		err = r.findCandidates(ctx)
	}
	r.chooseSlots()
	return err
}

// checkTargets notes a target that names no resource block, which the core accepts in silence.
func (r *resolver) checkTargets() {
	var addresses []string
	for _, resource := range r.Inventory.Resources {
		addresses = append(addresses, resource.Address)
	}
	for _, target := range r.Target {
		bare := finding.StripKeys(target)
		if !finding.IsData(target) && !slices.ContainsFunc(addresses, func(a string) bool { return finding.Within(a, bare) }) {
			r.Inventory.Hazards = append(r.Inventory.Hazards, fmt.Sprintf("--target %s names no resource of the module.%s", target, textfile.DidYouMean(bare, addresses)))
		}
	}
}

func (r *resolver) providers() []release.Provider {
	return slices.Sorted(maps.Keys(r.Inventory.Providers))
}

func (r *resolver) short(providers ...release.Provider) string {
	var names []string
	for _, p := range providers {
		names = append(names, p.Short(r.Scenario.Core))
	}
	return strings.Join(names, ", ")
}

// chooseCore takes the version that is asked for, else .terraform-version's, else the one on PATH, else the newest.
func (r *resolver) chooseCore(ctx context.Context) (release.Version, error) {
	sc, client := r.Scenario, r.box.Registry()
	v := cmp.Or(sc.CoreVersion, r.CoreFile)
	if v != "" && !sc.SearchCore && !r.coreConstraint.Allows(v) {
		return "", fmt.Errorf("the module requires %s %s, which %s is not: pass another --core-version", sc.Core.Title(), r.coreConstraint, v)
	}
	if v == "" {
		if onPath, ok := client.CoreOnPath(ctx); ok && r.coreConstraint.Allows(onPath) {
			v = onPath
		}
	}
	if v == "" || sc.SearchCore {
		all, err := r.list(ctx, nil)
		if err != nil {
			return "", err
		}
		if v = all.newest(r.coreConstraint); v == "" && sc.SearchCore {
			v = all.newest("")
		}
		if v == "" {
			return "", fmt.Errorf("no release of %s fits %q: check --core-dir, or pass --core-version", sc.Core.Title(), r.coreConstraint)
		}
	}
	if sc.SearchCore || r.Command == Versions {
		return v, nil
	}
	if _, err := client.InstallCore(ctx, v); err != nil {
		return "", fmt.Errorf("%s %s cannot be installed: %w", sc.Core.Title(), v, err)
	}
	return v, nil
}

// inModule finds what the user means by a provider's name among those that the module has.
func (r *resolver) inModule(p release.Provider) (release.Provider, error) {
	all := r.providers()
	if slices.Contains(all, p) {
		return p, nil
	}
	// A bare name, such as github, was read as hashicorp's.
	alike := slices.DeleteFunc(slices.Clone(all), func(q release.Provider) bool {
		bare := p.Namespace() == "hashicorp" && (q.Type() == p.Type() || r.Inventory.Providers[q].LocalName == p.Type())
		return p.Host() != r.Scenario.Core.Host() || !bare && (q.Namespace() != p.Namespace() || q.Type() != p.Type())
	})
	if len(alike) == 1 {
		return alike[0], nil
	}
	return "", fmt.Errorf("the module does not use %s, only: %s.%s", r.short(p), cmp.Or(r.short(all...), "no provider"),
		textfile.DidYouMean(r.short(p), strings.Split(r.short(all...), ", ")))
}

// group is a provider with those that move with it.
func (r *resolver) group(p release.Provider) []release.Provider {
	group := []release.Provider{p}
	partner := map[string]string{"google": "google-beta", "google-beta": "google"}[p.Type()]
	twin := release.Provider(p.Host() + "/hashicorp/" + partner)
	if _, used := r.Inventory.Providers[twin]; used && p.Namespace() == "hashicorp" && r.Scenario.Pins[twin] == "" {
		group = append(group, twin)
	}
	return group
}

func (r *resolver) chooseSubject() error {
	sc := &r.Scenario
	pins := map[release.Provider]release.Version{}
	for _, name := range slices.Sorted(maps.Keys(sc.Pins)) {
		p, err := r.inModule(name)
		if err != nil && r.Command != Check {
			return fmt.Errorf("cannot pin: %w", err)
		}
		pins[p] = sc.Pins[name]
	}
	sc.Pins = pins
	all := r.providers()
	// One trial, or a check, needs no subject, unless steps or overlays name its versions.
	optional := (r.Command == Check || r.Version == "" && (r.Command == Explain || r.Command == Run)) &&
		len(sc.Overlays) == 0 && !slices.ContainsFunc(sc.Steps, func(s scenario.Step) bool { return s.Version != "" })
	free := slices.DeleteFunc(slices.Clone(all), func(p release.Provider) bool { return pins[p] != "" || slices.Contains(sc.Lockstep, p) })
	switch {
	case sc.SearchCore && r.Build != "":
		return errors.New("a local build can stand for a provider, not for the core")
	case sc.SearchCore:
		return nil
	case sc.Provider != "":
		p, err := r.inModule(sc.Provider)
		if err != nil {
			return fmt.Errorf("%w Name one with --provider", err)
		}
		r.Subject = r.group(p)
	case len(all) == 0 && optional:
		return nil
	case len(all) == 0:
		return errors.New("the module uses no provider: pass --search-core to search the releases of the core")
	case len(free) > 0 && (len(r.group(free[0])) == len(free) || optional):
		r.Subject = r.group(free[0])
	case optional || len(all) == 1:
		r.Subject = all[:1]
	default:
		return fmt.Errorf("the module uses several providers (%s): name the suspect, as in --provider %s, or let `tfbisect check` find it",
			r.short(all...), r.short(all[0]))
	}
	for _, name := range sc.Lockstep {
		p, err := r.inModule(name)
		if err != nil {
			return fmt.Errorf("lockstep: %w", err)
		}
		if !slices.Contains(r.Subject, p) {
			r.Subject = append(r.Subject, p)
		}
	}
	return nil
}

// hold picks the one release of a provider that is not searched: its pin, else the locked one, else the newest allowed.
func (r *resolver) hold(ctx context.Context, p release.Provider) (release.Version, error) {
	all, err := r.list(ctx, []release.Provider{p})
	if err != nil {
		return "", err
	}
	constraint := r.Inventory.Providers[p].Constraint
	lastGood := r.LastGood.Of(p)
	if !constraint.Allows(lastGood) {
		lastGood = ""
	}
	v := cmp.Or(r.Scenario.Pins[p], r.Lock.Of(p), lastGood, all.newest(constraint))
	if v == "" {
		return "", fmt.Errorf("no release of %s that can run here fits %q: choose one with --pin %[1]s=VERSION", r.short(p), constraint)
	}
	if err := all.require(v); err != nil {
		return "", fmt.Errorf("%w\nTo hold it at another release, pass --pin %s=VERSION", err, r.short(p))
	}
	return v, nil
}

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
