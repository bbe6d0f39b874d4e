package sandbox

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/run/ledger"
	"github.com/tfbisect/tfbisect/internal/run/snapshot"
	"github.com/tfbisect/tfbisect/internal/tf/tfcli"
)

// init runs the core's init, or does in its place what that would do.
func (t *workdir) init(ctx context.Context, plugins []tfcli.Plugin) (tfcli.Result, error) {
	if t.plain != nil {
		return t.initPlainly(ctx, plugins)
	}
	// Only init says what is wrong with a state from before Terraform 0.13.
	return t.session.UsePlugins(ctx, plugins, t.pluginDir(), t.s.coreMoves() || t.s.state.legacy)
}

func (s *Sandbox) coreMoves() bool { return s.cfg.Scenario.SearchCore || s.files.Bounds().CoreMoves }

// finishInit fails as the user's init would over what was taken out of a prepared copy: the backend, and constraints.
func (t *workdir) finishInit(ctx context.Context, w ledger.Writer) (tfcli.Result, error) {
	if reader := t.s.state.reader; reader != "" && w.Releases.Core.Compare(reader) > 0 {
		objections, err := t.s.backendObjections(w.Releases.Core)
		if err != nil || len(objections) > 0 {
			return tfcli.Result{Failed: true, Findings: objections}, err
		}
	}
	forbidden := slices.DeleteFunc(t.s.files.Unmet(t.variant, w.Releases), func(u finding.Unmet) bool { return !u.Forbidden })
	if len(forbidden) == 0 {
		return tfcli.Result{}, nil
	}
	result, err := t.initConstrained(ctx, w, forbidden)
	block := snapshot.BlockOf(forbidden[0].Call)
	for i, f := range result.Findings {
		// The core does not say which module's constraint on a provider is in the way.
		if f.Source == nil {
			result.Findings[i].Address = cmp.Or(block, f.Address)
		}
	}
	return result, err
}

// initConstrained runs init with the constraints that are in the way. It has a copy of its own, since they would keep
// a clean-up from running in the trial's.
func (t *workdir) initConstrained(ctx context.Context, w ledger.Writer, forbidden []finding.Unmet) (tfcli.Result, error) {
	scratch, err := t.s.newTrial()
	if err != nil {
		return tfcli.Result{}, err
	}
	defer scratch.discard()
	scratch.variant, scratch.placeholders = t.variant, t.placeholders
	plugins, err := t.s.plugins(ctx, w.Releases)
	err = errors.Join(err, t.variant.CopyConstrained(scratch.copyDir(), forbidden))
	if err := errors.Join(err, scratch.writeVariables(w.Variables, false), scratch.useCore(ctx, w.Releases.Core)); err != nil {
		return tfcli.Result{}, err
	}
	scratch.session.Log = &t.log
	return scratch.session.UsePlugins(ctx, plugins, scratch.pluginDir(), true)
}
