package bisect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/engine"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/reduce"
	"github.com/tfbisect/tfbisect/internal/tree"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/sandbox"
)

// DefaultMaxTrials is the budget of [Reduce], unless its options give another.
const DefaultMaxTrials = 100

// lastPair is the trials that verify what was written.
const lastPair = 2

// ReduceOptions are what is particular to [Reduce].
type ReduceOptions struct {
	// Out is the folder to write. It must not exist, or be empty.
	Out string
	// MaxTrials limits the trials after the search, the two that verify the result included.
	MaxTrials int
}

// Reduce finds a boundary as [Bisect] does, and writes the smallest module that it finds to show the same one, with
// its scenario and without secrets. Without a boundary it returns the search's result and writes nothing.
// When the budget runs out or ctx is cancelled, it writes the smallest so far.
func Reduce(ctx context.Context, spec Spec, o ReduceOptions) (*Result, error) {
	switch o.MaxTrials = cmp.Or(o.MaxTrials, DefaultMaxTrials); {
	case o.MaxTrials < lastPair:
		return nil, fmt.Errorf("--max-trials must be at least %d, which it takes to verify the result", lastPair)
	case spec.Fleet != nil || spec.Build != "" || spec.Flaky:
		return nil, errors.New("reduce needs published releases and a steady failure, and runs on this machine: leave out the fleet, --build and --flaky")
	}
	if err := checkOut(o.Out); err != nil {
		return nil, err
	}
	c := newCall(spec)
	defer c.close()
	s, err := c.open(ctx, spec.Dir, job.Options{Command: job.Reduce})
	if err != nil {
		return nil, err
	}
	p := preview(s.job, s.module)
	if p.Applies {
		p.Times += o.MaxTrials
	}
	if err := c.approve([]Preview{p}); err != nil {
		_, closeErr := s.close()
		return nil, errors.Join(err, closeErr)
	}
	r := &reduction{session: s, ReduceOptions: o, result: newResult(s.job, s.module, s.job.Subject, s.job.Base)}
	report, _, err := s.drive(ctx, nil)
	if err == nil {
		if r.result = s.present(report); r.result.Outcome == Found {
			err = r.prepare(ctx, report)
		}
	}
	// The search's own objects must be gone before a candidate creates any with the same names.
	leftovers, closeErr := s.close()
	r.result.Leftovers, r.result.Unaccounted = leftovers, s.box.Unaccounted()
	if err = errors.Join(err, closeErr); err == nil && r.result.Outcome == Found {
		err = r.run(ctx)
	}
	r.result.Seconds = seconds(time.Since(s.began))
	return r.result, err
}

// reduction is the work on one module after its search.
type reduction struct {
	*session
	ReduceOptions
	result *Result
	mask   *mask
	whole  reduce.Module
	// existing is the state that trials plan against, if any.
	existing []byte
	// sample is the failure, which bad shows and good does not.
	sample    finding.Finding
	good, bad release.Version
	// trials counts those that were started, and unsure the candidates that trouble kept from being judged.
	trials, unsure int
}

// prepare takes from the search's sandbox all that is needed once that is closed.
func (r *reduction) prepare(ctx context.Context, report engine.Report) error {
	searched := report.Searches[0]
	b, regressed := r.result.Regression()
	if r.good, r.bad = b.Before, b.After; !regressed {
		r.good, r.bad = r.result.Boundaries[0].After, r.result.Boundaries[0].Before
	}
	r.sample, r.mask = *cmp.Or(searched.Failure.Focus, &searched.Failure.Finding), r.newMask(report)
	exported, err := r.box.Export(ctx, r.job.At(r.bad).Core)
	if err != nil {
		return err
	}
	sc := r.job.Scenario
	sc.Good, sc.Bad, sc.Failure = r.good, r.bad, r.statedFailure(searched)
	sc.CoreVersion, sc.Pins, sc.Variables, sc.VarFiles = r.result.CoreVersion, r.result.Held, over(exported.Variables, sc.Variables), nil
	if len(r.job.Subject) > 0 {
		sc.Provider, sc.Lockstep = r.job.Subject[0], r.job.Subject[1:]
	}
	r.existing = exported.State
	r.whole, err = reduce.Gather(os.DirFS(exported.Dir), filepath.ToSlash(tree.Inside(r.job.Dir)), sc)
	return err
}

func (r *reduction) run(ctx context.Context) error {
	options := reduce.Options{Address: r.sample.Address, State: r.job.StateFrom != ""}
	best, stopped := reduce.Reduce(r.whole, options, func(m reduce.Module) (bool, error) {
		if r.trials+2+lastPair > r.MaxTrials {
			return false, errBudget
		}
		return r.shows(ctx, m, "reduce")
	})
	if errors.Is(stopped, reduce.ErrNotShown) {
		return fmt.Errorf("%w, so nothing was written: it may depend on its folder's path, or fail only some of the time", stopped)
	}
	concealed, err := reduce.Conceal(best, r.mask.text)
	if err == nil {
		err = writeModule(r.Out, concealed.Public)
	}
	if err != nil {
		return errors.Join(stopped, err)
	}
	x := &Reduction{Dir: r.Out, Resources: append([]string{}, best.Resources()...), ResourcesBefore: len(r.whole.Resources()), Minimal: stopped == nil && r.unsure == 0}
	r.result.Reduction = x
	defer func() { x.Trials = r.trials }()
	r.describe(concealed, stopped)
	if stopped == nil || errors.Is(stopped, errBudget) {
		if stopped = r.verify(ctx, concealed); stopped == nil {
			return nil
		}
	}
	r.result.Notes = append(r.result.Notes, "the reduced module was not verified: "+stopped.Error())
	if errors.Is(stopped, errLeftovers) {
		return nil
	}
	r.emit(Event{Kind: Note, Module: r.module, Text: "the smallest module so far is in " + r.Out + ", without secrets and not verified"})
	return stopped
}

// describe says what someone who is handed the folder must know.
func (r *reduction) describe(concealed reduce.Concealed, stopped error) {
	notes := &r.result.Notes
	for _, missing := range concealed.Missing {
		*notes = append(*notes, "in the reduced module, "+missing)
	}
	if r.job.StateFrom != "" {
		*notes = append(*notes, fmt.Sprintf("the reduced module needs the state from %s, which is not in it: pass --state FILE --workspace %s. "+
			"Never apply it with that state: it would destroy all that was removed", r.job.StateFrom, r.job.Workspace))
	} else if r.job.Live != "" && r.job.AllowLiveApply {
		*notes = append(*notes, "the reduced module has no backend, so applying it no longer takes --allow-live-apply, though its names are still those of your live objects")
	}
	if errors.Is(stopped, errBudget) {
		*notes = append(*notes, fmt.Sprintf("the budget of %d trials ran out, so the module may get smaller still: raise --max-trials", r.MaxTrials))
	}
	if r.unsure > 0 {
		*notes = append(*notes, fmt.Sprintf("trouble in the environment kept %d smaller modules from being judged", r.unsure))
	}
}

// verify runs what is on disk, with the secrets that it lacks.
func (r *reduction) verify(ctx context.Context, concealed reduce.Concealed) error {
	m, err := readModule(r.Out, concealed.Public)
	if err != nil {
		return err
	}
	if len(concealed.Missing) > 0 {
		m.Scenario = concealed.Whole.Scenario
		maps.Copy(m.Files, concealed.Whole.Files)
	}
	shown, err := r.shows(ctx, m, "verify")
	if err == nil && !shown {
		err = fmt.Errorf("the module in %s did not show the boundary in a last pair of trials: the failure may show only some of the time", r.Out)
	}
	return err
}

// sandboxFor runs a candidate as if it lay in the module's own folder, which is what the ledger then names.
func (r *reduction) sandboxFor(ctx context.Context, m reduce.Module) (*sandbox.Sandbox, error) {
	packed, err := packModule(m, tree.Inside(r.job.Dir))
	if err != nil {
		return nil, err
	}
	config := r.job.Sandbox(r.sources())
	config.Packed, config.Scenario, config.State, config.Logs = packed, m.Scenario, sandbox.State{Data: r.existing}, false
	config.Registry, config.Abort = r.box.Registry(), r.spec.Abort
	config.OnDestroy = r.onDestroy(r.module)
	return sandbox.Open(ctx, config)
}
