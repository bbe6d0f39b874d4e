package sandbox

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/run/ledger"
	"github.com/tfbisect/tfbisect/internal/tf/tfcli"
	"github.com/tfbisect/tfbisect/internal/tf/tfplan"
	"github.com/tfbisect/tfbisect/internal/tf/tfstate"
	"github.com/tfbisect/tfbisect/scenario"
)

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
	if t.onRecord {
		readErr = errors.Join(readErr, t.entry.Save(t.dir))
	}
	return result, errors.Join(err, readErr)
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
