package local

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/reproduce"
	"github.com/tfbisect/tfbisect/internal/run/sandbox"
	"github.com/tfbisect/tfbisect/internal/run/snapshot"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/tf/reduce"
	"github.com/tfbisect/tfbisect/scenario"
)

var errLeftovers = errors.New("a trial could not be cleaned up, so no more were started")

// Reduction makes a module smaller, once its search has found a boundary.
type Reduction struct {
	// Out is the folder to write, and MaxTrials the budget.
	Out       string
	MaxTrials int
	// Approve asks whether a job may apply up to some number of times, where the search only planned.
	Approve func(j *job.Job, times int) error

	// Written is set once Out holds a module, which has Resources of the ResourcesBefore.
	Written         bool
	Resources       []string
	ResourcesBefore int
	Trials          int
	// Public is the module as it was written, and Reproduction what lies beside it.
	Public       reduce.Module
	Reproduction reproduce.Reproduction
	// Minimal is unset when the reduction stopped early.
	Minimal bool
	// Notes say what someone who is handed the folder must know.
	Notes       []string
	Leftovers   []sandbox.Leftover
	Unaccounted []sandbox.Unaccounted

	module  *Module
	planner *search.Reducer
	mask    *redact.Mask
	// whole is the module as it was gathered from the export.
	whole  reduce.Module
	export *snapshot.Export
	// state is the existing one that trials plan against, if any.
	state   []byte
	upgrade upgrade
	// staged runs the trials of the smaller module that is being tried.
	staged *pool
	// verifying is set once the module is the one that was written.
	verifying bool
}

// Prepare takes from the search's sandbox all that is needed once that is closed. Kind is what the result calls the failure.
func (r *Reduction) Prepare(ctx context.Context, m *Module, answer search.Answer, kind scenario.FailureKind) error {
	j, files := m.session.Job, m.Box.Files()
	r.module, r.mask = m, Mask(m, answer)
	r.planner = m.session.Reducer(answer.Searches[0], r.MaxTrials, func(smaller reduce.Module) error { return r.stage(ctx, smaller) })
	bad := j.At(r.planner.Bad)
	var err error
	if r.state, err = m.Box.State(bad); err != nil {
		return err
	}
	if r.export, err = files.Export(ctx, bad.Core); err != nil {
		return err
	}
	sc, held := j.Scenario, j.Axis.Others(j.Base)
	sc.Good, sc.Bad, sc.Failure = r.planner.Good, r.planner.Bad, r.planner.StatedFailure(kind)
	sc.Provider, sc.Lockstep, sc.CoreVersion, sc.Pins = j.Axis.Lead(), j.Axis.Lockstep(), held.Core, held.Providers
	maps.Copy(r.export.Variables, sc.Variables)
	sc.Variables, sc.VarFiles, sc.BackendConfig = r.export.Variables, nil, nil
	r.whole, err = reduce.Gather(os.DirFS(r.export.Dir), filepath.ToSlash(files.Root()), sc)
	return err
}

// Run writes the smallest module that it finds. The search's sandbox must be closed by now, so that its objects are
// gone before a smaller module creates any with the same names.
func (r *Reduction) Run(ctx context.Context) (err error) {
	defer func() {
		r.Trials = r.planner.Trials
		err = errors.Join(err, r.unstage())
	}()
	best, stopped := r.planner.Minimize(r.whole, r.stateOptions())
	if errors.Is(stopped, reduce.ErrNotShown) {
		return fmt.Errorf("%w, so nothing was written: it may depend on its folder's path, or fail only some of the time", stopped)
	}
	if stopped == nil && r.state != nil {
		best, stopped = r.dropState(ctx, best)
	}
	concealed, err := reduce.Conceal(best, r.mask.Text)
	r.Public = concealed.Public
	// An apply step would make the folder a fixture, which --auto-approve alone applies, with the names of the user's objects.
	if err == nil && r.upgrade.foreign {
		r.Public.Scenario.Steps = r.Public.Scenario.Steps[1:]
	}
	if err == nil {
		err = writeModule(r.Out, r.Public)
	}
	if err != nil {
		return errors.Join(stopped, err)
	}
	r.Written, r.Minimal = true, stopped == nil && r.planner.Unsure == 0
	r.Resources, r.ResourcesBefore = append([]string{}, best.Resources()...), len(r.whole.Resources())
	r.describe(concealed, stopped)
	if stopped == nil || errors.Is(stopped, search.ErrBudget) {
		stopped = r.verify(concealed)
	}
	if err := r.writeReproduction(concealed, stopped); err != nil || stopped == nil {
		return errors.Join(stopped, err)
	}
	r.note("the reduced module was not verified: %v", stopped)
	if errors.Is(stopped, errLeftovers) {
		return nil
	}
	r.module.hear.Note("the smallest module so far is in " + r.Out + ", without secrets and not verified")
	return stopped
}

func (r *Reduction) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

func (r *Reduction) describe(concealed reduce.Concealed, stopped error) {
	j := r.module.session.Job
	for _, missing := range concealed.Missing {
		r.note("in the reduced module, %s", missing)
	}
	if r.state != nil {
		r.note("the reduced module needs the state from %s, which is not in it: pass --state FILE --workspace %s. "+
			"Never apply it with that state: it would destroy all that was removed", j.StateFrom, j.Workspace)
	} else if r.upgrade.foreign {
		r.note("the reduced module has the same names as yours, so its %s only plans. To apply it first, as the script does, pass --upgrade-from %s",
			scenario.FileName, concealed.Public.Scenario.Steps[0].Version)
	} else if len(j.Inventory.Foreign()) > 0 && j.AllowLiveApply {
		r.note("the reduced module is a fixture, so applying it no longer takes --allow-live-apply, though it has the same names as yours")
	}
	if r.upgrade.refusal != nil {
		r.note("to try the script's steps in an account that lacks your objects, reduce the reduced module with --upgrade-from %s --allow-live-apply", r.planner.Good)
	}
	if errors.Is(stopped, search.ErrBudget) {
		r.note("the budget of %d trials ran out, so the module may get smaller still: raise --max-trials", r.MaxTrials)
	}
	if r.planner.Unsure > 0 {
		r.note("trouble in the environment kept %d smaller modules from being judged", r.planner.Unsure)
	}
}

// verify runs what is on disk, with the secrets that it lacks.
func (r *Reduction) verify(concealed reduce.Concealed) error {
	m, err := readModule(r.Out, concealed.Public)
	if err != nil {
		return err
	}
	if len(concealed.Missing) > 0 || r.upgrade.foreign {
		m.Scenario = concealed.Whole.Scenario
		maps.Copy(m.Files, concealed.Whole.Files)
	}
	r.verifying = true
	shown, err := r.planner.Verify(m)
	if err == nil && !shown {
		err = fmt.Errorf("the module in %s did not show the boundary in a last pair of trials: the failure may show only some of the time", r.Out)
	}
	return err
}

// stage has the trials that follow run a smaller module, as if it lay in the module's own folder, which is what the
// ledger then names.
func (r *Reduction) stage(ctx context.Context, m reduce.Module) error {
	if err := errors.Join(r.unstage(), ctx.Err()); err != nil {
		return err
	}
	if len(r.Leftovers) > 0 {
		return errLeftovers
	}
	m = m.Changed(r.export.Lead)
	config := r.module.config(r.module.Box.Registry(), r.export.LeadState(r.state))
	config.Files = r.export.Reduced(func(moduleDir string) error { return writeFiles(moduleDir, m) })
	config.Scenario, config.State.Pull, config.Logs = m.Scenario, false, false
	box, err := sandbox.Open(ctx, config)
	if err != nil {
		return err
	}
	r.staged = newPool(ctx, box, nil)
	r.staged.lenient = !r.verifying && len(m.Scenario.Services) > 0 && len(m.Files) < len(r.whole.Files)
	r.module.session.Runner = r.staged
	return nil
}

func (r *Reduction) unstage() error {
	if r.staged == nil {
		return nil
	}
	r.staged.close()
	leftovers, err := r.staged.box.Close()
	r.Leftovers, r.Unaccounted = append(r.Leftovers, leftovers...), append(r.Unaccounted, r.staged.box.Unaccounted()...)
	r.staged = nil
	return err
}
