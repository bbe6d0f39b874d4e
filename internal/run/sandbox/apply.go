package sandbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/run/ledger"
	"github.com/tfbisect/tfbisect/internal/sys/atomicfile"
	"github.com/tfbisect/tfbisect/internal/tf/tfcli"
	"github.com/tfbisect/tfbisect/internal/tf/tfplan"
	"github.com/tfbisect/tfbisect/internal/tf/tfstate"
	"github.com/tfbisect/tfbisect/scenario"
)

// record notes that the state is about to be written as w says.
func (t *workdir) record(w ledger.Writer) error {
	t.entry.Writers = append(t.entry.Writers, w)
	t.entry.Acting = slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.entry.Acting, t.variant.Acting))))
	return t.save()
}

// save brings the ledger up to date, if the trial is on record.
func (t *workdir) save() error {
	if !t.onRecord {
		return nil
	}
	return t.entry.Save(t.dir)
}

// create applies, and looks into a failure that may be another trial's doing, or that validate may show too.
func (t *workdir) create(ctx context.Context, w ledger.Writer, options tfcli.Options) (tfcli.Result, error) {
	result, err := t.apply(ctx, w, options)
	switch {
	case err != nil || !result.Failed || result.TimedOut || result.Interrupted:
	case result.Planned:
		err = t.collision(result.Findings)
	default:
		err = t.compareWithValidate(ctx, &result)
	}
	return result, err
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

func (t *workdir) importObject(ctx context.Context, w ledger.Writer, step scenario.Step) (tfcli.Result, error) {
	before, err := tfstate.Read(t.statePath())
	if err != nil {
		return tfcli.Result{}, err
	}
	// Should we be killed during the import, the object must already be known as not ours.
	if !slices.Contains(before.Managed(), step.Address) {
		t.entry.Imported = append(t.entry.Imported, step.Address)
	}
	if err := t.record(w); err != nil {
		return tfcli.Result{}, err
	}
	result, err := t.session.Import(ctx, step.Address, step.ID.Expand(t.placeholders), t.varFile)
	// One import may bring in several objects, and the state spells addresses its own way.
	after, readErr := tfstate.Read(t.statePath())
	for _, address := range after.Managed() {
		if !slices.Contains(before.Managed(), address) && !slices.Contains(t.entry.Imported, address) {
			t.entry.Imported = append(t.entry.Imported, address)
		}
	}
	return result, errors.Join(err, readErr, t.save())
}

func (t *workdir) refresh(ctx context.Context, w ledger.Writer, options tfcli.Options) (tfcli.Result, error) {
	// A refresh changes no object, but it does carry out moved blocks, which may rename an imported one.
	if len(t.entry.Imported) > 0 {
		if result, _, err := t.followImports(ctx, options, t.entry.Imported); err != nil || result.Failed {
			return result, err
		}
	}
	if err := t.record(w); err != nil {
		return tfcli.Result{}, err
	}
	return t.session.Refresh(ctx, options)
}

// followImports plans, notes the further objects that are not ours, and lists what the plan would do to any of them.
func (t *workdir) followImports(ctx context.Context, options tfcli.Options, imported []string) (result tfcli.Result, endangered []string, err error) {
	if result, err = t.session.Plan(ctx, options, t.planFile()); err != nil || result.Failed {
		return result, nil, err
	}
	plan, err := t.show(ctx)
	if plan != nil {
		more, endangered := tfplan.Imports(plan, imported)
		t.entry.Imported = append(t.entry.Imported, more...)
		return result, endangered, nil
	}
	for _, c := range result.Changes {
		if slices.Contains(imported, c.Address) {
			endangered = append(endangered, string(c.Action)+" "+c.Address)
		}
	}
	return result, endangered, err
}

// guardImports plans, and refuses a plan that would change an object which the trial only imported.
func (t *workdir) guardImports(ctx context.Context, options tfcli.Options, imported []string) (tfcli.Result, error) {
	result, endangered, err := t.followImports(ctx, options, imported)
	if err == nil && len(endangered) > 0 {
		err = obstacle{planned: true, reason: "not applied, since it would " + strings.Join(endangered, " and ") +
			", and imported objects are never changed: use a plan step to see the change"}
	}
	return result, err
}
