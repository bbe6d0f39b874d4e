package resolve

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/run/sandbox"
	"github.com/tfbisect/tfbisect/internal/source/axis"
	"github.com/tfbisect/tfbisect/internal/source/history"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

const moduleIsNew = "the module is new, so there is nothing to compare it with"

// ReadHistory reads the module's past into a job that names no subject, and lets its sandbox run earlier commits.
func ReadHistory(ctx context.Context, j *job.Job, box *sandbox.Sandbox) (err error) {
	if !j.NamesNoSubject() {
		if j.Since != "" {
			return errors.New("--since makes it search whatever moved, so it goes with nothing that names a subject or a version: " +
				"leave out --provider, --module, --search-core, --good, --bad, --versions, --find, --build and --upgrade-from")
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
		j.History.New = true
		j.Notes = append(j.Notes, moduleIsNew)
		return nil
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, history.ErrSince) {
		err = fmt.Errorf("--since needs the module's history, but %w", err)
	}
	return err
}

// compares reports whether the job searches whatever moved. With one provider, no remote module and no bump in its past, that
// provider is searched as if it were named.
func (r *resolver) compares() bool {
	return r.NamesNoSubject() && (!r.Goal().Ends || len(r.History.Thens) > 0 || len(r.Inventory.Calls) > 0 || r.freeProviders() > 1 || len(r.Inventory.Providers) == 0)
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

// compareWithPast works out where each axis stood in each earlier state.
func (r *resolver) compareWithPast(ctx context.Context) error {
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
	if r.Goal().Upgrade {
		r.addBranchMoves(ctx)
	}
	past, err := r.declarations(ctx)
	if err != nil {
		return err
	}
	listings, err := r.listAll(ctx, r.axesToCompare(past))
	if err != nil {
		return err
	}
	r.Comparison = &job.Comparison{}
	for _, d := range past {
		then := job.Then{Commit: d.ID, Selection: r.Base}
		for _, all := range listings {
			point := r.usable(all, r.pointAt(ctx, d, all))
			then.Selection = all.Axis.Move(then.Selection, point)
		}
		same := func(known job.Then) bool { return known.Selection.String() == then.Selection.String() }
		if !same(job.Then{Selection: r.Base}) && !slices.ContainsFunc(r.Comparison.Thens, same) {
			r.Comparison.Thens = append(r.Comparison.Thens, then)
		}
	}
	for _, all := range listings {
		r.addLine(ctx, all)
	}
	r.findGaps(ctx, past)
	if r.Since == "" || len(r.Comparison.Thens) > 0 {
		return nil
	}
	switch {
	// The present is then its own past, which gets it a trial.
	case r.Unmoved() && !r.staysTheSame(ctx):
		r.Comparison.Thens = []job.Then{{Selection: r.Base}}
		if len(past) > 0 {
			r.Comparison.Thens[0].Commit = past[0].ID
		}
	case !r.Unmoved() && len(r.Gaps.Untried) == 0:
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
		if r.Scenario.Pins[p] != "" || all.Locked == "" || all.Constraint.Allows(all.Locked) {
			continue
		}
		newest := all.Newest(all.Constraint)
		if newest == "" {
			r.Gaps.Unmet = unmet(all)
			continue
		}
		r.Base.Providers[p] = newest
		r.Notes = append(r.Notes, fmt.Sprintf("the lock file has %s %s, which %q does not allow, so init fails: %s is taken for the present", r.short(p), all.Locked, all.Constraint, newest))
	}
	return nil
}

func (r *resolver) axesToCompare(past []declaration) (axes []trial.Axis) {
	if slices.ContainsFunc(past, func(d declaration) bool { return d.Point != r.Base.Commit }) {
		axes = append(axes, trial.Axis{Kind: trial.Git})
	}
	if slices.ContainsFunc(past, func(d declaration) bool { return d.core != r.Base.Core }) {
		axes = append(axes, trial.Axis{Kind: trial.Core})
	}
	return slices.Concat(axes, r.providerAxes(), r.moduleAxes(func(now module.Call) bool {
		return r.floats(now) || r.Goal().Ends && !now.Nested || slices.ContainsFunc(past, func(d declaration) bool {
			then, called := r.callAt(d, now)
			return called && !sameSource(then, now)
		})
	}))
}

// usable replaces an earlier release of a provider or the core that cannot be had with the nearest toward the present.
func (r *resolver) usable(all axis.Listing, then release.Version) release.Version {
	now := all.Axis.Point(r.Base)
	if all.Axis.InFiles() || then == now || all.Require(then) == nil {
		return then
	}
	nearest := now
	for _, v := range all.Usable() {
		if v.Compare(then)*v.Compare(nearest) < 0 {
			nearest = v
		}
	}
	note := fmt.Sprintf("%s %s, which an earlier commit had, cannot be used here, so %s stands for it", all.Name, then, nearest)
	if !slices.Contains(r.Notes, note) {
		r.Notes = append(r.Notes, note)
		r.noteUntried(note)
	}
	return nearest
}

// lineOf has the usable releases of an axis. Of prereleases it has only those that are named or asked for.
func (r *resolver) lineOf(all axis.Listing, named ...release.Version) job.Line {
	kept := all.Where(func(v release.Version) bool { return all.Axis.Own() || r.counts(v) || slices.Contains(named, v) })
	return job.Line{Axis: all.Axis, Range: kept.Range()}
}

// addLine adds an axis to the comparison, and its move to what init -upgrade would give.
func (r *resolver) addLine(ctx context.Context, all axis.Listing) {
	a := all.Axis
	named := []release.Version{a.Point(r.Base)}
	for _, then := range r.Comparison.Thens {
		named = append(named, a.Point(then.Selection))
	}
	r.Comparison.Lines = append(r.Comparison.Lines, r.lineOf(all, named...))
	r.noteRepository(ctx, a)
	call, _ := r.Inventory.Call(a.Call)
	if r.Goal().Upgrade && (a.Kind == trial.Provider || r.floats(call)) {
		r.moveUp(ctx, all)
	}
}
