package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/redact"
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
	if r.NoState {
		r.Notes = append(r.Notes, fmt.Sprintf("the module is live (%s) and has no state to plan against, so trials only plan, from empty state", redact.Printable(r.Live)))
	}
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
