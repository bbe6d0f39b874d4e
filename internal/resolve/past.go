package resolve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/run/sandbox"
	"github.com/tfbisect/tfbisect/internal/run/snapshot"
	"github.com/tfbisect/tfbisect/internal/source/axis"
	"github.com/tfbisect/tfbisect/internal/source/history"
	"github.com/tfbisect/tfbisect/internal/source/modsource"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// ReadHistory reads the module's past into a job that names no subject, and lets its sandbox run earlier commits.
func ReadHistory(ctx context.Context, j *job.Job, box *sandbox.Sandbox) (err error) {
	if !j.NamesNoSubject() {
		if j.Since != "" {
			return errors.New("--since makes it search whatever moved, so it goes with nothing that names a subject or a version: " +
				"leave out --provider, --module, --search-core, --good, --bad, --versions, --find, --flaky, --build and --upgrade-from")
		}
		return nil
	}
	files := box.Files()
	j.History, err = history.Read(ctx, history.Options{
		Dir: j.Dir, Covered: files.Covered(), Core: j.Scenario.Core, Since: j.Since, Env: files.Env, Store: files.AddRevision, Unit: files.Unit,
	})
	if files.Unit != nil && len(j.History.Thens)+len(j.Since) > 0 {
		j.Notes = append(j.Notes, "the unit was rendered only as it is now, so earlier inputs and generated files were not tried")
	}
	if errors.Is(err, history.ErrNew) && j.Goal().Routine {
		j.Notes = append(j.Notes, "the module is new, so there is nothing to compare it with")
		return nil
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, history.ErrSince) {
		err = fmt.Errorf("--since needs the module's history, but %w", err)
	}
	return err
}

// compares reports whether the job searches whatever moved. With one provider, no remote module and no past, that
// provider is all that can have.
func (r *resolver) compares() bool {
	return r.NamesNoSubject() && (!r.Goal().Ends || len(r.History.Thens) > 0 || len(r.Inventory.Calls) > 0 || r.freeProviders() > 1)
}

// freeProviders counts the axes of the providers that are not pinned.
func (r *resolver) freeProviders() (n int) {
	for _, p := range r.providers() {
		if pair := r.withPartner(p).Providers; r.Scenario.Pins[p] == "" && p == slices.Min(pair) {
			n++
		}
	}
	return n
}

// declaration is what an earlier commit's files asked for.
type declaration struct {
	history.Then
	needs map[release.Provider]module.Need
	calls []module.Call
}

// compareWithPast makes the base the present, and works out where each axis stood in each earlier state.
func (r *resolver) compareWithPast(ctx context.Context) error {
	if err := r.holdProviders(ctx, trial.Axis{}); err != nil {
		return err
	}
	if err := r.outgrowLock(ctx); err != nil {
		return err
	}
	// If the past explains nothing, an only provider is searched as it would be if it were named.
	if r.freeProviders() == 1 && r.Goal().Ends {
		if err := r.findCandidates(ctx); err != nil {
			return err
		}
	}
	if points := r.History.Points; len(points) > 0 {
		r.Base.Commit = points[len(points)-1].ID
	}
	var past []declaration
	for _, then := range r.History.Thens {
		// Files that cannot be read ask for nothing, and a trial will say what is wrong with them.
		needs, calls, _ := r.box.Files().Declared(then.Declaring())
		past = append(past, declaration{then, needs, calls})
	}
	axes := r.axesToCompare(past)
	listings, err := r.listAll(ctx, axes)
	if err != nil {
		return err
	}
	r.Comparison = &job.Comparison{}
	for _, d := range past {
		then := job.Then{Commit: d.ID, Selection: r.Base}
		for i, a := range axes {
			then.Selection = a.Move(then.Selection, r.usable(a, listings[i], r.pointAt(d, a, listings[i])))
		}
		same := func(known job.Then) bool { return known.Selection.String() == then.Selection.String() }
		if (r.History.Unrendered || !same(job.Then{Selection: r.Base})) && !slices.ContainsFunc(r.Comparison.Thens, same) {
			r.Comparison.Thens = append(r.Comparison.Thens, then)
		}
	}
	for i, a := range axes {
		r.addLine(ctx, a, listings[i])
	}
	if r.Since != "" && len(r.Comparison.Thens) == 0 && !r.Unmoved() {
		r.Notes = append(r.Notes, "nothing has moved since "+redact.Printable(r.Since))
	}
	return nil
}

// outgrowLock moves each provider whose locked release the module no longer allows to where init -upgrade must take it.
func (r *resolver) outgrowLock(ctx context.Context) error {
	for _, p := range r.providers() {
		all, err := r.catalog.List(ctx, trial.AxisOf(p))
		if err != nil {
			return err
		}
		newest := all.Newest(all.Constraint)
		if r.Scenario.Pins[p] == "" && all.Locked != "" && !all.Constraint.Allows(all.Locked) && newest != "" {
			r.Base.Providers[p] = newest
			r.Notes = append(r.Notes, fmt.Sprintf("the lock file has %s %s, which %q does not allow, so init fails: %s is taken for the present", r.short(p), all.Locked, all.Constraint, newest))
		}
	}
	return nil
}

func (r *resolver) axesToCompare(past []declaration) (axes []trial.Axis) {
	if len(r.History.Points) > 1 {
		axes = append(axes, trial.Axis{Kind: trial.Git})
	}
	// A core that was chosen in another way than by the version file did not move with it.
	if r.Scenario.CoreVersion == "" && r.History.Core == r.Base.Core && slices.ContainsFunc(past, func(d declaration) bool { return d.Core != "" && d.Core != r.Base.Core }) {
		axes = append(axes, trial.Axis{Kind: trial.Core})
	}
	return slices.Concat(axes, r.providerAxes(), r.moduleAxes(func(now module.Call) bool {
		return r.floats(now) || len(past) == 0 && !now.Nested || slices.ContainsFunc(past, func(d declaration) bool {
			then, called := r.callAt(d, now)
			return called && (then.Source != now.Source || then.Constraint != now.Constraint)
		})
	}))
}

// callAt finds an earlier commit's call of the same module.
func (r *resolver) callAt(d declaration, now module.Call) (module.Call, bool) {
	then, called := snapshot.Inventory{Calls: d.calls}.Call(now.Address)
	return then, called && modsource.Parse(then.Source, r.Scenario.Core).SameModule(modsource.Parse(now.Source, r.Scenario.Core))
}

// pointAt is where an axis stood at an earlier commit. Where that recorded only a constraint, it is taken to stand
// where it does now if the constraint allows that, and else at the newest release that it allows.
func (r *resolver) pointAt(d declaration, a trial.Axis, all axis.Listing) release.Version {
	now := a.Point(r.Base)
	var recorded release.Version
	var allowed release.Constraint
	switch a.Kind {
	case trial.Git:
		return d.Point
	case trial.Core:
		recorded = d.Core
	case trial.Provider:
		recorded, allowed = d.Lock.Of(a.Lead()), d.needs[a.Lead()].Constraint
	case trial.Module:
		call, _ := r.Inventory.Call(a.Call)
		if then, called := r.callAt(d, call); called {
			recorded, allowed = then.Version, then.Constraint
		}
	}
	if recorded != "" || allowed.Allows(now) {
		return cmp.Or(recorded, now)
	}
	exact, _ := release.ParseVersion(strings.TrimPrefix(string(allowed), "="))
	return cmp.Or(exact, all.Newest(allowed), now)
}

// usable replaces an earlier release of a provider or the core that cannot be had with the nearest toward the present.
func (r *resolver) usable(a trial.Axis, all axis.Listing, then release.Version) release.Version {
	now := a.Point(r.Base)
	if a.InFiles() || then == now || all.Require(then) == nil {
		return then
	}
	nearest := now
	for _, rel := range all.Releases {
		if rel.Unusable == "" && rel.Version.Compare(then)*rel.Version.Compare(nearest) < 0 {
			nearest = rel.Version
		}
	}
	if note := fmt.Sprintf("%s %s, which an earlier commit had, cannot be used here, so %s stands for it", all.Name, then, nearest); !slices.Contains(r.Notes, note) {
		r.Notes = append(r.Notes, note)
	}
	return nearest
}

// addLine adds an axis to the comparison, and its move to what init -upgrade would give.
func (r *resolver) addLine(ctx context.Context, a trial.Axis, all axis.Listing) {
	line := job.Line{Axis: a}
	named := []release.Version{a.Point(r.Base)}
	for _, then := range r.Comparison.Thens {
		named = append(named, a.Point(then.Selection))
	}
	for _, rel := range all.Releases {
		if rel.Unusable != "" || !a.Own() && rel.Version.Prerelease() && !r.Prereleases && !slices.Contains(named, rel.Version) {
			continue
		}
		line.Range.Candidates = append(line.Range.Candidates, rel.Version)
		if rel.Cached {
			line.Range.Cached = append(line.Range.Cached, rel.Version)
		}
	}
	r.Comparison.Lines = append(r.Comparison.Lines, line)
	r.noteRepository(ctx, a)
	call, _ := r.Inventory.Call(a.Call)
	if r.Goal().Upgrade && (a.Kind == trial.Provider || r.floats(call)) {
		r.addMove(ctx, a, all)
	}
}
