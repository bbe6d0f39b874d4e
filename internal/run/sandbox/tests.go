package sandbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/run/ledger"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/tfcli"
	"github.com/tfbisect/tfbisect/scenario"
)

const whyTestKilled = "a test may have created it, and did not get to destroy all that it held in memory"

// test runs the module's test files. Their state is in the core's memory alone, so all that they may create is on
// record as unaccounted for until the core has said that it is gone.
func (t *workdir) test(ctx context.Context, w ledger.Writer, step scenario.Step) (tfcli.Result, error) {
	core, tests := t.session.Core, t.variant.Tree.Tests
	switch {
	case !core.RunsTests():
		return tfcli.Result{}, obstacle{reason: fmt.Sprintf("%s %s cannot run test files, which takes 1.6 or later", core.Name.Title(), core.Version)}
	case tests.Runs == 0:
		return tfcli.Result{}, obstacle{reason: "these files have no test with a run block"}
	case tests.Applies && step.OnlyPlans:
		return tfcli.Result{}, obstacle{reason: "it was not run, since a test in these files applies, and only tests that plan were approved"}
	}
	if err := t.checkTests(t.variant.Tree); err != nil {
		return tfcli.Result{}, obstacle{reason: "it was not run, since " + err.Error()}
	}
	atRisk := createdByTests(t.variant.Tree)
	earlier := t.entry.Unaccounted
	if len(atRisk) > 0 {
		t.onRecord, t.entry.Unaccounted = true, slices.Concat(earlier, atRisk)
		if err := t.record(w); err != nil {
			return tfcli.Result{}, err
		}
	}
	result, err := t.session.Test(ctx, t.varFile, tests.Applies)
	for i, f := range result.Findings {
		if about := (finding.Finding{Address: result.Tests.About[f.Address], Source: f.Source}); f.Test != "" {
			result.Findings[i].Provider = t.variant.Tree.ProviderBehind(about)
		}
	}
	if len(atRisk) == 0 {
		return result, err
	}
	t.entry.Unaccounted = earlier
	if result.Tests.TornDown {
		atRisk = nil
	}
	for _, o := range atRisk {
		// A test that ends before its clean-up for no known cause counts as killed.
		lost := !result.CutShort() || t.isLost(o.Address, result)
		if lost {
			t.entry.Unaccounted = append(t.entry.Unaccounted, o)
		}
		t.s.orphans.add(orphan{Unaccounted: Unaccounted{Address: o.Address, Trial: t.entry.TrialID, Why: o.Why, Lost: lost}})
	}
	for _, left := range result.Tests.Left {
		if config, n, r := t.block(left); r == nil || !module.StateOnly(config.ProviderOf(n, r)) {
			t.entry.Abandoned = merged(t.entry.Abandoned, []ledger.Object{{Address: left, Why: "a test whose own clean-up failed"}})
		}
	}
	if result.Tests.Begun() {
		t.entry.Abandoned = merged(t.entry.Abandoned, keptAfterTests(t.variant.Tree))
	}
	return result, errors.Join(err, t.entry.Save(t.dir))
}

// checkTests says why the tests of a configuration must not run in this trial, if that is so.
func (t *workdir) checkTests(config *module.Tree) error {
	switch {
	case config.Tests.Applies && len(t.entry.Imported) > 0:
		return errors.New("the tests apply, and could take over and destroy what an earlier step imported: give each run `command = plan`")
	case config.Tests.Applies && t.s.cfg.State.exists():
		return errors.New("the tests apply, and could take over and destroy what the module's state holds: give each run `command = plan`")
	}
	return config.CheckTests()
}

// createdByTests lists the blocks whose objects a test holds in memory alone.
func createdByTests(config *module.Tree) (objects []ledger.Object) {
	for _, m := range config.Managed() {
		if config.Tests.Applies && !m.StateOnly {
			objects = append(objects, ledger.Object{Address: m.Address, Why: whyTestKilled})
		}
	}
	return objects
}

func keptAfterTests(config *module.Tree) (objects []ledger.Object) {
	kept := config.KeptAfterTests()
	for _, address := range slices.Sorted(maps.Keys(kept)) {
		objects = append(objects, ledger.Object{Address: address, Why: kept[address]})
	}
	return objects
}
