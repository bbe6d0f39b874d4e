package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/tf/tfcli"
	"github.com/tfbisect/tfbisect/internal/tf/tfplan"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// runSteps runs the request's steps from first on, and stops at one that fails and may not.
func (t *workdir) runSteps(ctx context.Context, r trial.Request, first int, obs *finding.Observation) error {
	for i := first; i < len(r.Steps); i++ {
		step := r.Steps[i]
		result, err := t.runStep(ctx, r, i)
		if err != nil {
			return err
		}
		t.readCalls(i)
		obs.Unlike = cmp.Or(obs.Unlike, t.unlikeRemoteRuns(r.Releases.Core, step), t.missed)
		if result.Failed && result.TimedOut {
			return t.timedOut(r, i, result, obs)
		}
		// What a core says on being interrupted is about the interrupt.
		if result.Failed && result.Interrupted {
			return obstacle{reason: fmt.Sprintf("step %d (%s) was interrupted from outside", i+1, step.Kind), transient: true}
		}
		if f, ok := (finding.Observation{Findings: result.Findings}).Blocker(); ok && t.s.refusesState(r.Releases.Core, f) {
			return fmt.Errorf("the state cannot be read by the core: get it anew with `%s state pull`, or pass the --core-version that wrote it\n  %s",
				t.s.cfg.Scenario.Core.Command(), f.Text())
		}
		if result.Failed && step.MayFail && attempted(result) {
			_, troubled := finding.Observation{Findings: result.Findings}.WithClass(finding.Environment)
			obs.Completed, obs.ToleratedTrouble = i+1, obs.ToleratedTrouble || troubled
			continue
		}
		t.observe(r, i, result, obs)
		if result.Failed {
			obs.Stopped, obs.Planned, obs.Valid = true, result.Planned, result.Valid
			obs.Reached = result.Reached(obs.Planned)
			if _, explained := obs.Blocker(); !explained {
				return obstacle{reason: fmt.Sprintf("step %d (%s) failed without saying why", i+1, step.Kind), transient: true}
			}
			return nil
		}
		obs.Completed = i + 1
	}
	return nil
}

// whyNot says why a command failed.
func whyNot(result tfcli.Result) string {
	if f, ok := (finding.Observation{Findings: result.Findings}).Blocker(); ok {
		return f.Text()
	}
	if result.TimedOut {
		return "it timed out"
	}
	return "it failed without saying why"
}

// attempted reports whether a step that failed got as far as trying. A release that could not even load, or read the
// configuration or the state, has not left what the later steps are meant to meet, and must not pass for good.
func attempted(result tfcli.Result) bool {
	refusals := []finding.Class{finding.CannotLoad, finding.NoSchema, finding.StateTooNew, finding.Unsupported, finding.Configuring}
	return !result.Killed && !slices.ContainsFunc(result.Findings, func(f finding.Finding) bool { return slices.Contains(refusals, f.Class) })
}

// observe adds what step i showed to the observation.
func (t *workdir) observe(r trial.Request, i int, result tfcli.Result, obs *finding.Observation) {
	setup := r.Steps[i].Setup || i < scenario.Pinned(r.Steps)
	for _, f := range result.Findings {
		f.Step, f.Setup = i, setup
		// Cores print warnings at the end, so one may as well have come from the last resource.
		f.Applying = result.Planned
		f.Address, f.Provider = t.locate(f, result)
		f.Matched = t.s.match != nil && f.Matches(t.s.match)
		if f.Kind == finding.Change && !t.s.isNew(f) {
			f.Basis = t.s.basis(r, i)
		}
		if !setup || f.Kind == finding.Error || f.Kind == finding.Crash {
			obs.Findings = append(obs.Findings, f)
		}
	}
}

// locate gives the full address of a finding, and the provider behind it.
func (t *workdir) locate(f finding.Finding, result tfcli.Result) (string, release.Provider) {
	config := t.variant.Tree
	// The address is then that of a run block, which stays.
	if f.Test != "" {
		return f.Address, config.ProviderBehind(finding.Finding{Address: result.Tests.About[f.Address], Source: f.Source})
	}
	f.Address = config.FullAddress(f)
	return f.Address, cmp.Or(config.ProviderBehind(f), t.s.state.providerOf[f.Address])
}

// timedOut observes that step i took too long, and returns the obstacle which that is unless a hang is looked for.
func (t *workdir) timedOut(r trial.Request, i int, result tfcli.Result, obs *finding.Observation) error {
	timeout := result.Timeout()
	timeout.Summary = fmt.Sprintf("step %d (%s) took longer than %s", i+1, r.Steps[i].Kind, t.s.cfg.Timeout)
	result.Findings = []finding.Finding{timeout}
	t.observe(r, i, result, obs)
	reason := timeout.Summary
	if timeout.Address != "" {
		reason += ", with " + strings.Join(timeout.Addresses(), ", ") + " still running"
	}
	return obstacle{reason: reason, detail: "raise --timeout if that is normal, or pass --fail-on timeout if the hang is the failure"}
}

var stateUnread = regexp.MustCompile(`(?i)^(error (acquiring the state lock|loading state)|failed to (load|read) state)`)

// refusesState reports whether the user's own core cannot read the user's state, which no provider's release could change.
func (s *Sandbox) refusesState(core release.Version, f finding.Finding) bool {
	base := s.files.Bounds().BaseCore
	return s.cfg.State.exists() && (base == "" || base == core) && !s.coreMoves() && stateUnread.MatchString(f.Summary)
}

// runStep is the one place that knows which commands each kind of step runs.
func (t *workdir) runStep(ctx context.Context, r trial.Request, i int) (tfcli.Result, error) {
	step, w := r.Steps[i], t.s.writer(r, i)
	if result, err := t.prepare(ctx, w, step.NeedsInputs()); err != nil || result.Failed {
		return result, err
	}
	if result, err := t.finishInit(ctx, w); err != nil || result.Failed {
		return result, err
	}
	t.planned, t.unknown = nil, nil
	options := tfcli.Options{VarFile: t.varFile, Target: step.Target, NoRefresh: step.NoRefresh}
	switch step.Kind {
	case scenario.Validate:
		return t.session.Validate(ctx, options, t.planFile())
	case scenario.Plan:
		return t.plan(ctx, options, r.Brief || step.Setup)
	case scenario.Apply:
		return t.create(ctx, w, options)
	case scenario.Destroy:
		options.Destroy = true
		return t.apply(ctx, w, options)
	case scenario.Forget:
		if err := t.checkpoint(); err != nil {
			return tfcli.Result{}, err
		}
		return t.session.Forget(ctx, step.Address)
	case scenario.Test:
		return t.test(ctx, w, step)
	case scenario.Import:
		return t.importObject(ctx, w, step)
	}
	return t.refresh(ctx, w, options)
}

func (t *workdir) plan(ctx context.Context, options tfcli.Options, brief bool) (tfcli.Result, error) {
	result, err := t.session.Plan(ctx, options, t.planFile())
	if err == nil {
		err = t.compareWithValidate(ctx, &result)
	}
	// Nothing that a plan finds comes from applying.
	result.Planned = false
	if err != nil || result.Failed {
		return result, err
	}
	hasAttributes := slices.ContainsFunc(result.Changes, func(f finding.Finding) bool { return f.Action == finding.Update || f.Action == finding.Replace })
	detailed := t.wantsValues || !result.ChangesKnown || hasAttributes && !brief || t.s.cfg.judgesOutputs()
	var plan *tfjson.Plan
	if detailed || t.s.state.mayHaveMissed(result.Changes) {
		if plan, err = t.show(ctx); err != nil {
			return result, err
		}
	}
	if plan != nil {
		t.missed = t.s.state.missedBy(plan, len(options.Target) > 0)
	}
	if plan != nil && detailed {
		result.Changes = tfplan.Changes(plan, t.variant.Tree, t.s.unmirror)
		t.planned, t.unknown = tfplan.Outputs(plan)
	}
	if plan != nil && t.wantsValues {
		result.Changes = tfplan.WithValues(plan, result.Changes, func(text string) string { return t.anonymous(t.s.unmirror(text)) })
	}
	result.Findings = append(result.Findings, result.Changes...)
	return result, nil
}

// show reads the saved plan, and learns its secrets. It is nil for a core that cannot show one.
func (t *workdir) show(ctx context.Context) (*tfjson.Plan, error) {
	plan, result, err := t.session.Show(ctx, t.planFile(), t.marks.AddChange)
	if err != nil {
		return nil, err
	}
	if result.Failed {
		why := whyNot(result)
		return nil, obstacle{reason: "the plan cannot be read", detail: why, transient: tfcli.Environmental(why)}
	}
	if plan != nil {
		t.marks.AddPlan(plan)
		t.marks.Complete = t.session.Core.MarksSensitive()
	}
	return plan, nil
}

// isNew reports whether a change creates what the user's state never had. That is an edit not yet applied, whereas
// creating what the state has means that the provider no longer finds it.
func (s *Sandbox) isNew(f finding.Finding) bool {
	_, inState := s.state.providerOf[f.Address]
	return f.Action == finding.Create && s.cfg.State.exists() && !s.state.encrypted && !inState
}

// basis says what the plan at step i comes after.
func (s *Sandbox) basis(r trial.Request, i int) finding.Basis {
	plan, straight := r.Steps[i], true
	for j, step := range slices.Backward(r.Steps[:i]) {
		if !step.WritesState() {
			continue
		}
		switch step.Kind {
		case scenario.Refresh:
			straight = false
		case scenario.Apply, scenario.Import:
			covered := len(step.Target) == 0 || len(plan.Target) > 0 && !slices.ContainsFunc(plan.Target, func(a string) bool { return !slices.Contains(step.Target, a) })
			if !covered || step.MayFail || !maps.Equal(step.Variables, plan.Variables) || len(stepLayers(r.Steps[j+1:i+1])) > 0 {
				return ""
			}
			if straight && step.Kind == scenario.Apply && s.writer(r, j).Releases.String() == s.writer(r, i).Releases.String() {
				return finding.AfterApply
			}
			return finding.SameConfig
		default:
			return ""
		}
	}
	if s.cfg.State.exists() {
		return finding.SameConfig
	}
	return ""
}
