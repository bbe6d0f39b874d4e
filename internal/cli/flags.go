package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/fleet"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// flags holds what the command line says. Most go straight into the spec.
type flags struct {
	spec                                 bisect.Spec
	lockstep, pins, vars, varFiles, env  []string
	exec, reports, backendConfig         []string
	want, format                         string
	fleet                                fleet.Options
	refresh, dryRun, detach, autoApprove bool
	forget                               bool
}

// text makes a flag of a string type of our own.
func text[S ~string](cmd *cobra.Command, into *S, name, usage string, choices ...string) {
	cmd.Flags().Var(textValue[S]{into}, name, usage)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

type textValue[S ~string] struct{ into *S }

func (v textValue[S]) String() string { return string(*v.into) }
func (v textValue[S]) Type() string   { return "string" }

func (v textValue[S]) Set(s string) error {
	*v.into = S(s)
	return nil
}

// subjectFlags say what is searched, and where its releases come from.
func (f *flags) subjectFlags(cmd *cobra.Command) {
	set, sc := cmd.Flags(), &f.spec.Scenario
	text(cmd, &sc.Provider, "provider", "the `provider` to search, such as hashicorp/aws (default: for bisect whatever moved, else the module's only one)")
	set.StringSliceVar(&f.lockstep, "lockstep", nil, "a `provider` that moves with it (repeatable)")
	if cmd.Name() != "check" {
		set.StringVar(&sc.Module, "module", "", "search the versions of a remote module: its `call`, such as vpc or module.app.module.ids")
		set.BoolVar(&sc.SearchCore, "search-core", false, "search the releases of the core, not of a provider")
	}
	text(cmd, &f.spec.Versions, "versions", "limit the candidates to a `constraint`, such as '>= 5.0, < 6.0'")
	set.BoolVar(&f.spec.Prereleases, "prereleases", false, "count prereleases as candidates")
	set.StringArrayVar(&f.pins, "pin", nil, "hold another provider at a release: `ADDR=VERSION` (repeatable)")
	text(cmd, &sc.Core, "core", "the `program` that runs the module: terraform or opentofu (default: terraform, unless the lock file is OpenTofu's)", "terraform", "opentofu")
	text(cmd, &sc.CoreVersion, "core-version", "the core's `version` (default: your version manager's, else the one on PATH, else the state's)")
	f.sourceFlags(cmd)
}

func (f *flags) sourceFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.spec.Mirror, "mirror", "", "take providers only from this mirror: a `folder or URL`")
	cmd.Flags().StringVar(&f.spec.CoreDir, "core-dir", "", "take cores only from this `folder`, as terraform/<version>/terraform or opentofu/<version>/tofu")
}

func (f *flags) endFlags(cmd *cobra.Command) {
	text(cmd, &f.spec.Scenario.Good, "good", "a `version` that works (default: found by the search)")
	text(cmd, &f.spec.Scenario.Bad, "bad", "a `version` that fails (default: the locked one if it fails, else the newest allowed)")
	cmd.Flags().StringVar(&f.spec.Build, "build", "", "add a provider's `executable`, built locally, as the newest candidate")
}

// trialFlags say what a trial does.
func (f *flags) trialFlags(cmd *cobra.Command) {
	set := cmd.Flags()
	set.StringVar(&f.spec.StateFile, "state", "", "plan against a copy of this state `file`, or - for stdin; nothing is applied")
	if cmd.Name() != "upgrade-path" {
		set.BoolVar(&f.spec.PlanOnly, "plan-only", false, "plan from empty state; nothing is applied")
		text(cmd, &f.spec.UpgradeFrom, "upgrade-from", "apply with this `version`, then plan with each candidate")
		f.failureFlags(cmd)
	}
	set.BoolVar(&f.spec.AllowLiveApply, "allow-live-apply", false, "apply what is not named for the trial, or a module that has a backend or state; it may take over and then delete real objects")
	set.StringVar(&f.spec.Workspace, "workspace", "", "the workspace's `name` (default: yours with existing state, else default)")
	set.StringArrayVar(&f.backendConfig, "backend-config", nil, "complete the backend block, as init does: a `file or KEY=VALUE` (repeatable)")
	set.StringVar(&f.spec.Environment, "environment", "", "the `name` of an environment block in tfbisect.hcl (default for check: each)")
	set.StringArrayVar(&f.vars, "var", nil, "set a variable: `NAME=VALUE`, where ${trial.id} differs in each trial (repeatable)")
	set.StringArrayVar(&f.varFiles, "var-file", nil, "read variables from a `file` (repeatable)")
	set.StringArrayVar(&f.env, "env", nil, "set an environment variable in trials: `NAME=VALUE` (repeatable)")
	set.StringArrayVar(&f.spec.Target, "target", nil, "limit every step to this `address` (repeatable)")
	set.BoolVar(&f.spec.Whole, "whole", false, "never narrow trials to the resources that fail")
	set.BoolVar(&f.refresh, "refresh", true, "read the real objects before planning")
	set.IntVar(&f.spec.Parallel, "parallel", 0, "run `N` trials at once (default: one, unless they cannot collide)")
	f.safetyFlags(cmd)
	f.reportFlags(cmd)
	set.BoolVar(&f.spec.Logs, "include-logs", false, "put each trial's log in JSON and HTML reports")
}

func (f *flags) safetyFlags(cmd *cobra.Command) {
	set := cmd.Flags()
	set.DurationVar(&f.spec.Timeout, "timeout", time.Hour, "the limit for each step")
	set.BoolVar(&f.autoApprove, "auto-approve", false, "do not ask first; trials then apply only what cannot meet an existing object")
	set.BoolVar(&f.dryRun, "dry-run", false, "say what would be done, and stop")
}

func (f *flags) failureFlags(cmd *cobra.Command) {
	set, failure := cmd.Flags(), &f.spec.Scenario.Failure
	var kinds []string
	for _, kind := range scenario.FailureKinds() {
		kinds = append(kinds, string(kind))
	}
	text(cmd, &failure.Kind, "fail-on", "the `kind` of failure: "+strings.Join(kinds, ", ")+" (default auto)", kinds...)
	set.StringVar(&failure.Match, "match", "", "only a diagnostic or panic that fits this `regexp`")
	set.StringVar(&failure.Address, "address", "", "only a failure of resources that fit this `glob`")
	set.StringVar(&failure.Attribute, "attribute", "", "only a change of this attribute's `path`")
	set.StringVar(&failure.Name, "output", "", "with --fail-on output: the output's `name`")
	set.StringVar(&f.want, "want", "", "with --fail-on output: its right `value` (default: the good end's)")
	set.StringArrayVar(&f.exec, "exec", nil, "with --fail-on exec: the program, and then each `argument` (repeatable)")
}

func (f *flags) reportFlags(cmd *cobra.Command) {
	text(cmd, &f.format, "format", "the `format` on stdout: text, json, markdown, comment, patch, junit or html (default text)", "text", "json", "markdown", "comment", "patch", "junit", "html")
	cmd.Flags().StringArrayVar(&f.reports, "report", nil, "also write a `file`: .txt, .json, .md, .patch, .xml or .html (repeatable)")
}

// assignments splits NAME=VALUE arguments. A message never quotes one, since it may be a secret.
func assignments(flag string, given []string, set func(name, value string)) error {
	for _, pair := range given {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			return fmt.Errorf("--%s takes %s", flag, map[bool]string{true: "ADDR=VERSION, such as hashicorp/null=3.2.4", false: "NAME=VALUE"}[flag == "pin"])
		}
		set(strings.TrimSpace(name), value)
	}
	return nil
}

// buildSpec completes the spec from the flags that need reading.
func (a *app) buildSpec(cmd *cobra.Command) (bisect.Spec, error) {
	spec := a.spec
	sc := &spec.Scenario
	spec.Env, spec.Abort, spec.NoRefresh = a.Env, a.Abort, cmd.Flags().Changed("refresh") && !a.refresh
	spec.AutoApprove = a.autoApprove
	if spec.StateFile == "-" {
		if _, typed := terminal(a.Stdin); typed {
			return spec, errors.New("--state - reads a pipe: `terraform state pull | tfbisect ... --state -`")
		}
		spec.StateFile, spec.State = "", a.Stdin
	}
	for _, p := range a.lockstep {
		sc.Lockstep = append(sc.Lockstep, release.Provider(p))
	}
	for _, arg := range a.exec {
		sc.Failure.Command = append(sc.Failure.Command, scenario.Template(arg))
	}
	if cmd.Flags().Changed("want") {
		sc.Failure.Want = &a.want
	}
	for _, name := range a.varFiles {
		path, err := filepath.Abs(name)
		if err != nil {
			return spec, err
		}
		sc.VarFiles = append(sc.VarFiles, path)
	}
	for _, entry := range a.backendConfig {
		if path, err := filepath.Abs(entry); err == nil && !strings.Contains(entry, "=") {
			entry = path
		}
		sc.BackendConfig = append(sc.BackendConfig, entry)
	}
	if cmd.Flags().Changed("parallel") && spec.Parallel < 1 || spec.Timeout <= 0 {
		return spec, errors.New("--parallel and --timeout must be more than 0")
	}
	sc.Pins, sc.Variables, sc.Env = map[release.Provider]release.Version{}, map[string]scenario.Value{}, map[string]scenario.Template{}
	return spec, errors.Join(
		assignments("pin", a.pins, func(name, value string) { sc.Pins[release.Provider(name)] = release.Version(value) }),
		assignments("var", a.vars, func(name, value string) { sc.Variables[name] = scenario.Text(scenario.Template(value)) }),
		assignments("env", a.env, func(name, value string) { sc.Env[name] = scenario.Template(value) }),
	)
}
