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
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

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

// withPartner is a provider's axis: google and google-beta move together unless one is pinned.
func (r *resolver) withPartner(p release.Provider) trial.Axis {
	partner := map[string]string{"google": "google-beta", "google-beta": "google"}[p.Type()]
	twin := release.Provider(p.Host() + "/hashicorp/" + partner)
	if _, used := r.Inventory.Providers[twin]; used && p.Namespace() == "hashicorp" && r.Scenario.Pins[twin] == "" {
		return trial.AxisOf(p, twin)
	}
	return trial.AxisOf(p)
}

// inLockstep adds the named providers to an axis.
func (r *resolver) inLockstep(a trial.Axis, names []release.Provider) (trial.Axis, error) {
	for _, name := range names {
		p, err := r.inModule(name)
		if err != nil {
			return a, fmt.Errorf("lockstep: %w", err)
		}
		if !a.Has(p) {
			a.Providers = append(a.Providers, p)
		}
	}
	return a, nil
}

// resolvePins gives each pin the address that its provider has in the module. One pin may serve all the modules of a
// check, so there a module need not use it.
func (r *resolver) resolvePins() error {
	pins := map[release.Provider]release.Version{}
	for _, name := range slices.Sorted(maps.Keys(r.Scenario.Pins)) {
		p, err := r.inModule(name)
		if err != nil && !r.Goal().Routine {
			return fmt.Errorf("cannot pin: %w", err)
		}
		pins[p] = r.Scenario.Pins[name]
	}
	r.Scenario.Pins = pins
	return nil
}

// needsSubject reports whether anything refers to the axis: a search, a build or a version to run, or a step or an overlay.
func (r *resolver) needsSubject() bool {
	searches := !r.Goal().Routine && r.Goal().Planner != job.OneTrial && !r.compares()
	return searches || r.Goal().Build || r.Version != "" || r.HasVersionsOfAxis()
}

// moduleAxis finds a call of a remote module.
func (r *resolver) moduleAxis(call string) (trial.Axis, error) {
	var all []string
	for _, c := range r.Inventory.Calls {
		all = append(all, c.Address)
	}
	if !slices.Contains(all, call) {
		return trial.Axis{}, fmt.Errorf("%s is no call of a module from a registry or from git. Those are: %s.%s For a module in your own repository, pass --since",
			call, cmp.Or(strings.Join(all, ", "), "none"), textfile.DidYouMean(call, all))
	}
	return trial.ModuleAxis(call), nil
}

func (r *resolver) chooseAxis() (a trial.Axis, err error) {
	sc, all := r.Scenario, r.providers()
	free := slices.DeleteFunc(slices.Clone(all), func(p release.Provider) bool { return sc.Pins[p] != "" || slices.Contains(sc.Lockstep, p) })
	switch needed := r.needsSubject(); {
	case (sc.SearchCore || sc.Module != "") && r.Build != "":
		return a, errors.New("a local build can stand for a provider, not for the core or a module")
	case sc.Module != "":
		return r.moduleAxis(sc.Module)
	case sc.SearchCore:
		return trial.Axis{Kind: trial.Core}, nil
	case sc.Provider != "":
		p, err := r.inModule(sc.Provider)
		if err != nil {
			return a, fmt.Errorf("%w Name one with --provider", err)
		}
		a = r.withPartner(p)
	case len(all) == 0 && !needed:
		return trial.Axis{Kind: trial.Core}, nil
	case len(all) == 0:
		return a, errors.New("the module uses no provider: pass --search-core to search the releases of the core")
	case len(free) > 0 && (len(r.withPartner(free[0]).Providers) == len(free) || !needed):
		a = r.withPartner(free[0])
	case !needed || len(all) == 1:
		a = trial.AxisOf(all[0])
	default:
		return a, fmt.Errorf("the module uses several providers (%s): name the suspect, as in --provider %s, or let a plain `tfbisect bisect` find it",
			r.short(all...), r.short(all[0]))
	}
	return r.inLockstep(a, sc.Lockstep)
}

// resolveSubjects checks the subjects that steps and overlays name. Afterwards a step has one only if it is not the
// axis that is searched.
func (r *resolver) resolveSubjects(ctx context.Context) error {
	// Overlays are laid by the sandbox, which knows the providers only by the releases that a trial has.
	all := trial.Selection{}.With("", r.providers()...)
	for _, o := range r.Scenario.Overlays {
		if o.Subject.Module != "" {
			if _, err := r.moduleAxis(o.Subject.Module); err != nil {
				return fmt.Errorf("an overlay's subject: %w", err)
			}
		}
		for _, p := range trial.Named(o.Subject, r.Axis, all).Providers {
			if _, used := all.Providers[p]; !used {
				return fmt.Errorf("an overlay is for releases of %s, which the module does not use: give its subject as one of %s", r.short(p), r.short(r.providers()...))
			}
		}
	}
	r.Scenario.Steps = slices.Clone(r.Scenario.Steps)
	for i, step := range r.Scenario.Steps {
		if step.Subject.IsZero() {
			continue
		}
		if err := r.resolveStep(ctx, &r.Scenario.Steps[i]); err != nil {
			return fmt.Errorf("step %d: %w", i+1, err)
		}
	}
	return nil
}

func (r *resolver) resolveStep(ctx context.Context, step *scenario.Step) error {
	a, err := r.axisOf(step.Subject)
	if err != nil {
		return err
	}
	listing, err := r.catalog.List(ctx, a)
	if err != nil {
		return err
	}
	step.Version, step.Subject.Providers = listing.Spelt(step.Version), a.Providers
	// A comparison moves every axis, so there a step's subject is never the only one that is searched.
	if a.Equal(r.Axis) && !r.compares() {
		step.Subject = scenario.Subject{}
	}
	return listing.Require(step.Version)
}

func (r *resolver) axisOf(subject scenario.Subject) (trial.Axis, error) {
	switch {
	case subject.Core:
		return trial.Axis{Kind: trial.Core}, nil
	case subject.Module != "":
		return r.moduleAxis(subject.Module)
	}
	lead, err := r.inModule(subject.Providers[0])
	if err != nil {
		return trial.Axis{}, err
	}
	return r.inLockstep(r.withPartner(lead), subject.Providers[1:])
}
