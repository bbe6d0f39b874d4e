package bisect

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/option"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/run/sandbox"
	"github.com/tfbisect/tfbisect/internal/source/git"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// repeat is the shortest search that shows the answer again.
func (p presenter) repeat(r *Result) []string {
	if p.spec.judgesInGo() || r.Failure == nil || p.job.SearchesPast() {
		return nil
	}
	spec := p.sameSearch(r)
	if p.job.Goal().Planner == job.EveryRelease && (len(r.Boundaries) != 1 || len(r.Culprits) > 1) {
		return p.command(job.Sweep, spec)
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
	spec.Scenario.Good, spec.Scenario.Bad = good, bad
	if len(r.Boundaries) != 1 {
		spec.Find = Side(p.job.Find)
	}
	return p.command(job.Bisect, spec)
}

// asked is the spec that gave the result. A client that attaches to a run has none, so the job has the last word.
func (p presenter) asked() Spec {
	spec, request := p.spec, p.job.Request
	request.Scenario = spec.Scenario
	option.Copy(&spec, request)
	spec.Dir, spec.Source = p.module, git.WithoutCredentials(spec.Source)
	if spec.State != nil {
		spec.StateFile = "-"
	}
	if spec.Workspace == "default" {
		spec.Workspace = ""
	}
	if spec.Timeout == sandbox.DefaultTimeout {
		spec.Timeout = 0
	}
	spec.Scenario.Core = p.job.Scenario.Core
	if spec.Scenario.Core == release.Terraform {
		spec.Scenario.Core = ""
	}
	return spec
}

// sameSearch is a spec that names a result's subject and holds all else as the result did. It has no ends.
func (p presenter) sameSearch(r *Result) Spec {
	spec := p.asked()
	sc := &spec.Scenario
	spec.Since, spec.Find, sc.Good, sc.Bad = "", "", "", ""
	sc.Provider, sc.Lockstep, sc.Module, sc.SearchCore = "", nil, "", r.Subject == string(r.Core)
	if _, isModule := p.job.Inventory.Call(r.Subject); isModule {
		sc.Module = r.Subject
	} else if !sc.SearchCore {
		sc.Provider = release.Provider(r.Name())
	}
	if sc.Provider == "" {
		spec.Source, spec.ToCommit = "", false
	}
	for _, partner := range r.Lockstep {
		sc.Lockstep = append(sc.Lockstep, release.Provider(partner.Short(r.Core)))
	}
	sc.CoreVersion, sc.Pins = r.CoreVersion, map[release.Provider]release.Version{}
	for held, v := range r.Held {
		sc.Pins[release.Provider(held.Short(r.Core))] = v
	}
	return spec
}

// applying is the command that gave the result, with leave to apply.
func (p presenter) applying() []string {
	name, spec := p.job.Command, p.asked()
	if name == job.Reduce {
		name = job.Bisect
	}
	spec.AllowLiveApply = true
	command := p.command(name, spec)
	if p.job.Goal().Planner == job.OneTrial {
		command = append(command, "--version", string(p.job.Version))
	}
	return append(command, option.Args(string(name), p.mask.Text, &CheckOptions{IgnoreConstraints: p.job.IgnoreConstraints, Oldest: p.job.Oldest})...)
}

// command spells out a spec as one command's flags. It never approves: that is for whoever runs it.
func (p presenter) command(name job.Command, spec Spec) []string {
	args := []string{"tfbisect", string(name)}
	if strings.HasPrefix(spec.Dir, "-") {
		args = append(args, "./"+spec.Dir)
	} else if spec.Dir != "." {
		args = append(args, spec.Dir)
	}
	p.hideSecrets(&spec.Scenario)
	return append(args, option.Args(string(name), p.mask.Text, &spec)...)
}

// hideSecrets goes by names, since a secret may be too short to be masked wherever it stands.
func (p presenter) hideSecrets(sc *scenario.Scenario) {
	isSecret := func(name string) bool {
		return redact.Credential(name) || slices.Contains(p.job.Inventory.Sensitive, name)
	}
	sc.Variables, sc.Env, sc.BackendConfig = maps.Clone(sc.Variables), maps.Clone(sc.Env), slices.Clone(sc.BackendConfig)
	for name := range sc.Variables {
		if isSecret(name) {
			sc.Variables[name] = scenario.Text(finding.Masked)
		}
	}
	for name := range sc.Env {
		if isSecret(name) {
			sc.Env[name] = finding.Masked
		}
	}
	for i, entry := range sc.BackendConfig {
		if name, _, isPair := strings.Cut(entry, "="); isPair && isSecret(name) {
			sc.BackendConfig[i] = name + "=" + finding.Masked
		}
	}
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
