package bisect

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// repeat is the shortest search that shows the answer again.
func (p presenter) repeat(r *Result) []string {
	if p.spec.Predicate != nil || r.Failure == nil || p.job.Comparison != nil {
		return nil
	}
	if p.job.Command == job.Sweep && (len(r.Boundaries) != 1 || len(r.Culprits) > 1) {
		return p.command(job.Sweep, r)
	}
	good, bad := p.job.Range.Good, cmp.Or(p.job.Range.Bad, r.Failure.Version)
	if len(r.Boundaries) > 0 {
		good, bad = r.Boundaries[0].Before, r.Boundaries[0].After
		if r.Boundaries[0].Kind == Fix {
			good, bad = bad, good
		}
	}
	// Each further culprit is a regression, and the ends must take them all in.
	for _, c := range r.Culprits[min(1, len(r.Culprits)):] {
		good = slices.MinFunc([]release.Version{good, c.Boundaries[0].Before}, release.Version.Compare)
		bad = slices.MaxFunc([]release.Version{bad, c.Boundaries[0].After}, release.Version.Compare)
	}
	command := p.command(job.Bisect, r)
	if good != "" {
		command = append(command, "--good", string(good))
	}
	command = append(command, "--bad", string(bad))
	if len(r.Boundaries) != 1 && p.job.Find != "" {
		command = append(command, "--find", string(p.job.Find))
	}
	return command
}

// command spells out the spec as flags, but for the ends. It never approves: that is for whoever runs it.
func (p presenter) command(name job.Command, r *Result) []string {
	spec, sc := p.spec, p.spec.Scenario
	args := []string{"tfbisect", string(name)}
	if dir := p.module; strings.HasPrefix(dir, "-") {
		args = append(args, "./"+dir)
	} else if dir != "." {
		args = append(args, dir)
	}
	add := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				args = append(args, flag, p.mask.Text(value))
			}
		}
	}
	set := func(flag string, on bool) {
		if on {
			args = append(args, flag)
		}
	}
	switch _, isModule := p.job.Inventory.Call(r.Subject); {
	case r.Subject == "":
		add("--since", p.job.Since)
		for _, q := range slices.Sorted(maps.Keys(sc.Pins)) {
			add("--pin", string(q)+"="+string(sc.Pins[q]))
		}
		add("--core-version", string(sc.CoreVersion))
	case r.Subject == string(r.Core):
		set("--search-core", true)
	case isModule:
		add("--module", r.Subject)
	default:
		add("--provider", r.Name())
	}
	for _, q := range r.Lockstep {
		add("--lockstep", q.Short(r.Core))
	}
	if r.Core != release.Terraform {
		add("--core", string(r.Core))
	}
	add("--core-version", string(r.CoreVersion))
	for _, q := range slices.Sorted(maps.Keys(r.Held)) {
		add("--pin", q.Short(r.Core)+"="+string(r.Held[q]))
	}
	if add("--state", spec.StateFile); spec.State != nil {
		add("--state", "-")
	}
	set("--plan-only", p.job.PlanOnly)
	add("--upgrade-from", string(p.job.UpgradeFrom))
	set("--allow-live-apply", p.job.AllowLiveApply)
	if p.job.Workspace != "default" {
		add("--workspace", p.job.Workspace)
	}
	add("--environment", p.job.Environment)
	for _, entry := range sc.BackendConfig {
		if name, value, isPair := strings.Cut(entry, "="); isPair {
			entry = name + "=" + p.value(name, scenario.Template(value))
		}
		add("--backend-config", entry)
	}
	add("--target", p.job.Target...)
	set("--refresh=false", p.job.NoRefresh)
	add("--var-file", sc.VarFiles...)
	for _, name := range slices.Sorted(maps.Keys(sc.Variables)) {
		add("--var", name+"="+p.value(name, sc.Variables[name].Text))
	}
	for _, name := range slices.Sorted(maps.Keys(sc.Env)) {
		add("--env", name+"="+p.value(name, sc.Env[name]))
	}
	add("--fail-on", string(sc.Failure.Kind))
	add("--match", sc.Failure.Match)
	add("--address", sc.Failure.Address)
	add("--attribute", sc.Failure.Attribute)
	add("--output", sc.Failure.Name)
	if sc.Failure.Want != nil {
		args = append(args, "--want", p.mask.Text(*sc.Failure.Want))
	}
	for _, arg := range sc.Failure.Command {
		add("--exec", string(arg))
	}
	add("--versions", string(p.job.Versions))
	set("--prereleases", p.job.Prereleases)
	set("--flaky", p.job.Flaky)
	set("--whole", p.job.Whole)
	set("--all", p.job.All)
	add("--build", p.job.Build)
	add("--mirror", spec.Mirror)
	add("--core-dir", spec.CoreDir)
	return args
}

// value hides a secret that is too short to be masked wherever it stands.
func (p presenter) value(name string, t scenario.Template) string {
	if redact.Credential(name) || slices.Contains(p.job.Inventory.Sensitive, name) {
		return finding.Masked
	}
	return string(t)
}

// givenValues lists the values of variables and of the environment that a command to repeat the search would show.
func (spec Spec) givenValues() (values []string) {
	for _, v := range spec.Scenario.Variables {
		values = append(values, string(v.Text))
	}
	for _, text := range spec.Scenario.Env {
		values = append(values, string(text))
	}
	return values
}
