package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/sys/environ"
	"github.com/tfbisect/tfbisect/internal/sys/procs"
	"github.com/tfbisect/tfbisect/internal/tf/tfcli"
	"github.com/tfbisect/tfbisect/internal/tf/tfplan"
	"github.com/tfbisect/tfbisect/internal/tf/tfstate"
	"github.com/tfbisect/tfbisect/scenario"
)

// skipStatus is how a command says that it cannot tell, as for git bisect run.
const skipStatus = 125

// afterSteps adds what comes after the last step: the output or the command that the scenario's failure is about.
func (t *workdir) afterSteps(ctx context.Context, steps int, obs *finding.Observation) error {
	failure := t.s.cfg.Scenario.Failure
	if !t.s.cfg.judgesOutputs() {
		return nil
	}
	state, err := tfstate.Read(t.statePath())
	if err != nil {
		return err
	}
	outputs := map[string]tfstate.Output{}
	maps.Copy(outputs, state.Outputs)
	for name, planned := range t.planned {
		if tfplan.OutputText(planned.Value) != tfplan.OutputText(outputs[name].Value) {
			outputs[name] = planned
		}
	}
	t.marks.AddOutputs(outputs)
	var f *finding.Finding
	switch {
	case t.s.cfg.Verify != nil:
		f, err = t.verify(ctx, outputs)
	case failure.Kind == scenario.Exec:
		f, err = t.execute(ctx, failure.Command, outputs)
	default:
		f, err = t.output(failure.Name, outputs)
	}
	if f != nil {
		f.Step = steps
		obs.Findings = append(obs.Findings, *f)
	}
	return err
}

func (t *workdir) output(name string, outputs map[string]tfstate.Output) (*finding.Finding, error) {
	output, inState := outputs[name]
	_, inPlan := t.planned[name]
	switch {
	case !t.variant.Tree.HasOutput(name):
		return nil, fmt.Errorf("the module has no output %q: check the failure's name", name)
	case slices.Contains(t.unknown, name), t.planned != nil && !inState && !inPlan:
		return nil, obstacle{reason: "output " + name + " is not known until apply"}
	}
	// The core leaves an output that is null out of the state, and here it comes back as null.
	value := t.anonymous(t.s.unmirror(tfplan.OutputText(output.Value)))
	f := &finding.Finding{Kind: finding.Output, Name: name, Value: value, Digest: finding.Digest(value)}
	if output.Sensitive || redact.Credential(name) {
		f.Value = finding.Masked
	}
	return f, nil
}

func (t *workdir) execute(ctx context.Context, templates []scenario.Template, outputs map[string]tfstate.Output) (*finding.Finding, error) {
	text, err := json.Marshal(outputs)
	if err != nil {
		return nil, err
	}
	file, err := t.tempFile("outputs.json", text)
	if err != nil {
		return nil, err
	}
	var argv []string
	for _, arg := range templates {
		argv = append(argv, arg.Expand(t.placeholders))
	}
	var printed tfcli.Capped
	// A command that runs the core must get the one that set up this folder and wrote its state.
	env, core := t.env(), t.session.Core
	env["PATH"] = filepath.Dir(core.Path) + string(filepath.ListSeparator) + environ.Get(pairs(env), "PATH")
	line := strings.Join(argv, " ")
	if argv[0] == core.Name.Command() {
		argv[0] = core.Path
	}
	cmd := procs.Command(context.WithoutCancel(ctx), argv, t.workDir(), append(pairs(env), "TFBISECT_OUTPUTS="+file))
	cmd.Stdout, cmd.Stderr = &printed, &printed
	if err := t.runGuardingTests(ctx, cmd, line, &printed); err != nil {
		return nil, err
	}
	fmt.Fprintf(&t.log, "$ %q\n%s\n", argv, printed.String())
	f := &finding.Finding{Kind: finding.Exec, Status: cmd.ProcessState.ExitCode(), Summary: cmd.ProcessState.String(), Detail: tail(printed.String())}
	switch f.Status {
	case skipStatus:
		return nil, obstacle{reason: "the command exited 125, which means untestable"}
	case -1:
		return nil, obstacle{reason: "the command was killed", detail: f.Summary, transient: true}
	}
	return f, nil
}

// runCommand runs a user's command to its end. One that must stop is killed, after an interrupt if it has any grace.
func (t *workdir) runCommand(ctx context.Context, cmd *exec.Cmd, grace time.Duration) error {
	p, err := start(cmd, t.mark)
	if err != nil {
		return fmt.Errorf("the failure's command cannot be started: %w", err)
	}
	select {
	case <-p.exited:
		return nil
	case <-ctx.Done():
		err = ctx.Err()
	case <-t.s.cfg.Abort:
		err = context.Canceled
	case <-time.After(t.s.cfg.Timeout):
		err = obstacle{reason: fmt.Sprintf("the command took longer than %s", t.s.cfg.Timeout), detail: "raise --timeout if that is normal"}
	}
	if grace > 0 {
		procs.Interrupt(cmd)
		select {
		case <-p.exited:
		case <-t.s.cfg.Abort:
		case <-time.After(grace):
		}
	}
	p.kill()
	return err
}
