package resolve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/run/sandbox"
	"github.com/tfbisect/tfbisect/internal/source/axis"
	"github.com/tfbisect/tfbisect/internal/source/modsource"
	"github.com/tfbisect/tfbisect/internal/sys/disk"
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/registry"
	"github.com/tfbisect/tfbisect/release"
)

// SandboxConfig configures a sandbox for a job whose folder has been read, apart from a state that is at hand.
func SandboxConfig(j *job.Job, sources registry.Options) sandbox.Config {
	sources.BackendHost = j.BackendHost
	return sandbox.Config{
		Dir: j.Dir, Scenario: j.Scenario, State: sandbox.State{Pull: j.Pull}, Workspace: j.Workspace, Sources: sources,
		Timeout: j.Timeout, Logs: j.Logs, Locked: j.Lock, Verify: j.Verify,
	}
}

// resolver settles a job's releases.
type resolver struct {
	*job.Job
	box     *sandbox.Sandbox
	catalog axis.Catalog
}

// Releases settles the core, the axis that is searched, its candidates and ends, and the release of every other provider.
func Releases(ctx context.Context, j *job.Job, box *sandbox.Sandbox) error {
	j.Repositories, j.Sources = map[release.Provider]string{}, map[release.Provider]string{}
	r := resolver{Job: j, box: box, catalog: axis.Catalog{Registry: box.Registry(), Job: j, Env: box.Files().Env}}
	err := r.resolve(ctx)
	if err == nil {
		err = r.takeSource(ctx)
	}
	if err == nil || errors.Is(err, ErrNotUsed) {
		return err
	}
	err = disk.Blame(err, box.Registry().CacheDir())
	return cmp.Or(ctx.Err(), errors.New(box.Redact(err.Error())))
}

func (r *resolver) resolve(ctx context.Context) (err error) {
	if r.catalog.CoreConstraint, err = r.box.Files().CoreConstraint(); err != nil {
		return err
	}
	r.Base.Providers = map[release.Provider]release.Version{}
	if err = r.chooseCore(ctx); err != nil {
		return err
	}
	if !r.Scenario.SearchCore && r.Goal().Planner != job.NoTrials {
		if err = r.installCore(ctx); err != nil {
			return err
		}
	}
	if err := r.inspect(ctx); err != nil {
		return err
	}
	if err := r.withholdApply(ctx); err != nil {
		return err
	}
	r.checkTargets()
	if r.NoState {
		r.Notes = append(r.Notes, fmt.Sprintf("the module is live (%s) and has no state to plan against, so trials only plan, from empty state", redact.Printable(r.Live)))
	}
	if r.BackendHost != "" && !r.Pull && r.Goal().Planner != job.NoTrials {
		r.Notes = append(r.Notes, "the workspace was not read, so trials may lack its variables and its release of the core")
	}
	if err := r.resolvePins(); err != nil {
		return err
	}
	r.holdModules(ctx)
	if r.Axis, err = r.chooseAxis(); err != nil {
		return err
	}
	if err := r.resolveSubjects(ctx); err != nil {
		return err
	}
	if err := r.findSelections(ctx); err != nil {
		return err
	}
	r.lookFurther(ctx)
	r.bound(ctx)
	r.chooseSlots()
	return ctx.Err()
}

// findSelections holds the providers in the base, and works out what the goal compares it with.
func (r *resolver) findSelections(ctx context.Context) (err error) {
	goal := r.Goal()
	// Unless the base is the present, the providers that are searched get their releases from the axis.
	baseIsPresent := r.compares() || goal.Upgrade && !goal.Ends && !goal.Build
	for _, p := range r.providers() {
		if !baseIsPresent && r.Axis.Has(p) {
			continue
		}
		if r.Base.Providers[p], err = r.hold(ctx, p); err != nil {
			return err
		}
	}
	switch {
	case goal.Build:
		return r.moveToBuild(ctx)
	case r.compares():
		return r.compareWithPast(ctx)
	case goal.Oldest:
		return r.findMovesDown(ctx)
	case baseIsPresent:
		return r.findMoves(ctx)
	}
	return r.findCandidates(ctx)
}

// holdModules gives each remote module its version in the base: the installed one, else the last that a check saw
// work, else the one that init gives.
func (r *resolver) holdModules(ctx context.Context) {
	installed := r.box.Files().HasInstalledModules()
	for _, call := range r.Inventory.Calls {
		v, lastGood := call.Version, r.LastGoodModules[call.Address]
		if !installed && lastGood != "" && r.sourceOf(call).Kind == modsource.Registry && call.Constraint.Allows(lastGood) {
			v = lastGood
		}
		if v == "" {
			v = r.commitToSearchFrom(ctx, call)
		}
		if v != "" {
			r.Base = trial.ModuleAxis(call.Address).Move(r.Base, v)
		}
	}
}

// checkTargets notes a target that names no resource block, which the core accepts in silence.
func (r *resolver) checkTargets() {
	var addresses []string
	for _, resource := range r.Inventory.Resources {
		addresses = append(addresses, resource.Address)
	}
	for _, target := range r.Target {
		bare := address.Block(target)
		if !address.IsData(target) && !slices.ContainsFunc(addresses, func(a string) bool { return address.Within(a, bare) }) {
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

// ownConstraint is what the user's own modules ask of a provider.
func (r *resolver) ownConstraint(p release.Provider) (release.Constraint, error) {
	owned, err := r.box.Files().Owned()
	if err != nil {
		return "", err
	}
	needs, err := owned.Providers()
	return needs[p].Constraint, err
}

// hold picks the one release of a provider that is not searched: its pin, else the locked one, else the newest allowed.
func (r *resolver) hold(ctx context.Context, p release.Provider) (release.Version, error) {
	all, err := r.catalog.List(ctx, trial.AxisOf(p))
	if err != nil {
		return "", err
	}
	constraint := all.Constraint
	// A remote module that asks for what the others forbid is a failure, which trials are to show.
	if !module.Satisfiable(constraint) {
		if constraint, err = r.ownConstraint(p); err != nil {
			return "", err
		}
	}
	lastGood := r.LastGood.Of(p)
	if !constraint.Allows(lastGood) {
		lastGood = ""
	}
	v := cmp.Or(r.Scenario.Pins[p], all.Locked, lastGood, all.Newest(constraint))
	if v == "" {
		return "", fmt.Errorf("no release of %s that can run here fits %q: choose one with --pin %[1]s=VERSION", r.short(p), constraint)
	}
	if err := all.Require(v); err != nil {
		return "", fmt.Errorf("%w\nTo hold it at another release, pass --pin %s=VERSION", err, r.short(p))
	}
	return v, nil
}
