package sandbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfbisect/tfbisect/internal/run/ledger"
	"github.com/tfbisect/tfbisect/internal/sys/atomicfile"
	"github.com/tfbisect/tfbisect/internal/tf/tfcli"
)

// record notes that the state is about to be written as w says.
func (t *workdir) record(w ledger.Writer) error {
	t.entry.Writers = append(t.entry.Writers, w)
	t.entry.Acting = slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.entry.Acting, t.variant.Acting))))
	if t.onRecord {
		return t.entry.Save(t.dir)
	}
	return nil
}

func (t *workdir) apply(ctx context.Context, w ledger.Writer, options tfcli.Options) (tfcli.Result, error) {
	if t.borrowed {
		return tfcli.Result{}, errors.New("refusing to apply or destroy with a state that is not the trial's own")
	}
	run := func() (tfcli.Result, error) { return t.session.Apply(ctx, options) }
	if len(t.entry.Imported) > 0 || t.variant.Tree.Imports() {
		planned, err := t.guardImports(ctx, options, t.entry.Imported)
		if err != nil || planned.Failed {
			planned.Planned = false
			return planned, err
		}
		run = func() (tfcli.Result, error) {
			result, err := t.session.ApplyPlan(ctx, t.planFile())
			result.Planned, result.Findings = true, append(planned.Findings, result.Findings...)
			return result, err
		}
	}
	// A removed block may make this apply forget objects, which the clean-up must still find.
	if t.variant.Tree.Forgets() {
		if err := t.checkpoint(); err != nil {
			return tfcli.Result{}, err
		}
	}
	t.onRecord = true
	if err := t.record(w); err != nil {
		return tfcli.Result{}, err
	}
	if len(t.entry.Acting) == 0 {
		return run()
	}
	return t.accounting(ctx, run)
}

// checkpoint keeps the state as it is, so that what the next command forgets can still be destroyed.
func (t *workdir) checkpoint() error {
	if !t.onRecord {
		return nil
	}
	state, err := os.ReadFile(t.statePath())
	if err != nil {
		return nil //nolint:nilerr // With no state there is nothing to forget.
	}
	c := ledger.Checkpoint{File: "checkpoint-" + ledger.NewID() + ".tfstate", Writers: len(t.entry.Writers), Imported: slices.Clone(t.entry.Imported)}
	if err := atomicfile.Write(filepath.Join(t.dir, c.File), state, 0o600); err != nil {
		return err
	}
	t.entry.Checkpoints = append(t.entry.Checkpoints, c)
	return t.entry.Save(t.dir)
}
