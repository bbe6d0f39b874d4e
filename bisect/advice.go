package bisect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/engine"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// advise says what to do about an answer. To upgrade comes before to pin.
func (p presenter) advise(r *Result, s engine.Searched) (all []Advice) {
	fixed := r.Newest != nil && r.Newest.Verdict == Good && r.Failure != nil && r.Newest.Version != p.job.Local &&
		!slices.ContainsFunc(r.Failure.Versions, func(v release.Version) bool { return v.Compare(r.Newest.Version) > 0 })
	var fix, regression release.Version
	for _, b := range r.Boundaries {
		if b.Kind == Fix {
			fix = b.After
		} else if regression == "" {
			regression = b.Before
		}
	}
	switch {
	case r.Outcome == Inconclusive:
		return nil
	case r.Outcome == NotReproduced:
		return p.adviseUnreproduced(r)
	case fix != "" && fix == p.job.Local:
		all = append(all, Advice{Text: "The local build fixes it."})
	case fixed:
		newest := "the newest release"
		if p.job.Versions != "" {
			newest += " that --versions allows"
		}
		all = append(all, Advice{Text: fmt.Sprintf("Upgrade: %s, %s, does not have this failure.", newest, r.Newest.Version) + caveat(r, r.Newest.Version), HCL: p.pin(s.Subject, ">= "+string(soundFrom(r, cmp.Or(fix, r.Newest.Version))))})
	case fix != "":
		all = append(all, Advice{Text: fmt.Sprintf("Upgrade to %s, which does not have this failure.", fix) + caveat(r, fix), HCL: p.pin(s.Subject, string(fix))})
	}
	if own := ownFailure(r, regression); own != nil && own.Evidence.Address != "" && finding.StripKeys(own.Evidence.Address) == finding.StripKeys(r.Failure.Evidence.Address) {
		all = append(all, Advice{Text: fmt.Sprintf("Do not pin %s: it lacks this failure, but fails on the same resource in another way (%s). "+
			"`tfbisect sweep` shows whether any release has neither.", regression, own.Summary)})
	} else if regression != "" {
		text := "Pin the last good release."
		if len(all) > 0 {
			text = "Or pin the last good release."
		}
		all = append(all, Advice{Text: text + caveat(r, regression), HCL: p.pin(s.Subject, string(regression))})
	}
	if r.Outcome == AlwaysBad && !fixed && p.job.Search.Good != "" {
		all = append(all, Advice{Text: "If an earlier release did work, leave out --good and let the search look for it."})
	}
	if r.Outcome == AlwaysBad && len(s.Subject) > 0 && r.Failure.Evidence.Kind != finding.Exec && !slices.Contains(s.Subject, r.Failure.Evidence.Provider) {
		all = append(all, Advice{Text: "The failure is not about this provider's resources. If the core has moved too, search that with --search-core."})
	}
	if r.Outcome == Ambiguous && p.job.Scenario.Failure.Kind == scenario.Auto && failsOtherwise(r) {
		all = append(all, Advice{Text: "The releases in between fail too, on the same resource and in other words. If that is the same fault, pass --fail-on error."})
	}
	if r.Newest == nil && p.job.Command == job.Bisect {
		all = append(all, Advice{Text: "The newest release was not tried, since that creates resources: --find both looks for a fix too."})
	}
	return all
}

// failsOtherwise reports whether another error on the failure's resource is what hides a boundary.
func failsOtherwise(r *Result) bool {
	return slices.ContainsFunc(r.OtherFailures, func(f Failure) bool {
		hides := slices.ContainsFunc(r.Boundaries, func(b Boundary) bool { return len(b.Untested) > 0 && slices.Contains(f.Versions, b.Untested[0]) })
		return hides && f.Kind == scenario.Error && r.Failure.Kind == scenario.Error && f.Evidence.Class == "" && finding.SameResource(f.Evidence, r.Failure.Evidence)
	})
}

// ownFailure is a grave failure of a release that is good as far as the one searched for goes.
func ownFailure(r *Result, v release.Version) *Failure {
	for i, f := range r.OtherFailures {
		grave := f.Evidence.Kind != finding.Change || f.Evidence.Action == finding.Replace || f.Evidence.Action == finding.Delete
		if grave && slices.Contains(f.Versions, v) && !slices.Contains(f.Versions, r.Failure.Version) {
			return &r.OtherFailures[i]
		}
	}
	return nil
}

func caveat(r *Result, v release.Version) string {
	if f := ownFailure(r, v); f != nil {
		return fmt.Sprintf(" But mind that %s has a failure of its own (%s): `tfbisect sweep` shows the releases that have none.", v, f.Summary)
	}
	return ""
}

// soundFrom is the oldest good release, from the fix on, after which no release was seen to fail in any grave way.
func soundFrom(r *Result, fix release.Version) release.Version {
	from := r.Newest.Version
	for _, rel := range slices.Backward(r.Releases) {
		if rel.Version.Compare(fix) < 0 || rel.Verdict == Bad || ownFailure(r, rel.Version) != nil {
			break
		}
		if rel.Verdict == Good {
			from = rel.Version
		}
	}
	return from
}

func (p presenter) adviseUnreproduced(r *Result) (all []Advice) {
	if f := p.job.Scenario.Failure; f.Match+f.Address+f.Attribute != "" && len(r.OtherFailures) > 0 {
		all = append(all, Advice{Text: "Something else did show, and does not fit --match, --address or --attribute: check their spelling."})
	}
	if newest := r.Releases[len(r.Releases)-1]; p.job.Command == job.Bisect && p.job.Search.Bad == "" && !slices.Contains(p.job.Search.BadDefaults, newest.Version) && newest.Verdict != Good {
		all = append(all, Advice{
			Text:    "The module's constraint kept the search from newer releases. If you pinned back from one, name it as the bad end:",
			Command: append(p.command(job.Bisect, r), "--bad", string(newest.Version)),
		})
	}
	if p.job.Command == job.Bisect {
		command := p.command(job.Sweep, r)
		if good, bad := p.job.Search.Good, p.job.Search.Bad; good != "" && bad != "" && p.job.Versions == "" {
			ends := []release.Version{good, bad}
			slices.SortFunc(ends, release.Version.Compare)
			command = append(command, "--versions", fmt.Sprintf(">= %s, <= %s", ends[0], ends[1]))
		}
		all = append(all, Advice{Text: "A bad window with good releases on both sides is common. A sweep tries them all:", Command: command})
	}
	if p.job.StateFrom == "" && scenario.Pinned(p.job.Scenario.Steps) == 0 {
		all = append(all,
			Advice{Text: "If it takes state from an older release to fail, pass --upgrade-from VERSION."},
			Advice{Text: "If it takes your real state, pass --state FILE."})
	}
	return append(all, Advice{Text: "If it shows only some of the time, pass --flaky. A warning counts only with --fail-on warning."})
}

func (p presenter) pin(subject []release.Provider, constraint string) string {
	if len(subject) == 0 {
		return fmt.Sprintf("terraform {\n  required_version = %q\n}\n", constraint)
	}
	text := "terraform {\n  required_providers {\n"
	for _, provider := range subject {
		text += fmt.Sprintf("    %s = {\n      source  = %q\n      version = %q\n    }\n",
			cmp.Or(p.job.Inventory.Providers[provider].LocalName, provider.Type()), provider.Short(p.job.Scenario.Core), constraint)
	}
	return text + "  }\n}\n"
}

// repeat is the shortest search that shows the answer again.
func (p presenter) repeat(r *Result) []string {
	if p.spec.Predicate != nil || r.Failure == nil {
		return nil
	}
	if p.job.Command == job.Sweep && len(r.Boundaries) != 1 {
		return p.command(job.Sweep, r)
	}
	good, bad := p.job.Search.Good, cmp.Or(p.job.Search.Bad, r.Failure.Version)
	if len(r.Boundaries) > 0 {
		if good, bad = r.Boundaries[0].Before, r.Boundaries[0].After; r.Boundaries[0].Kind == Fix {
			good, bad = bad, good
		}
	}
	command := p.command(job.Bisect, r)
	if good != "" {
		command = append(command, "--good", string(good))
	}
	if command = append(command, "--bad", string(bad)); len(r.Boundaries) != 1 && p.job.Find != "" {
		command = append(command, "--find", string(p.job.Find))
	}
	return command
}

// command spells out the spec as flags, but for the ends. It never approves: that is for whoever runs it.
func (p presenter) command(name job.Command, r *Result) []string {
	spec, sc, j := p.spec, p.spec.Scenario, p.job
	args := []string{"tfbisect", string(name)}
	if dir := p.module; strings.HasPrefix(dir, "-") {
		args = append(args, "./"+dir)
	} else if dir != "." {
		args = append(args, dir)
	}
	add := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				args = append(args, flag, p.mask.text(value))
			}
		}
	}
	set := func(flag string, on bool) {
		if on {
			args = append(args, flag)
		}
	}
	if set("--search-core", r.Subject == string(r.Core)); r.Subject != string(r.Core) {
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
	set("--plan-only", j.PlanOnly)
	add("--upgrade-from", string(j.UpgradeFrom))
	set("--allow-live-apply", j.AllowLiveApply)
	if j.Workspace != "default" {
		add("--workspace", j.Workspace)
	}
	add("--target", j.Target...)
	set("--refresh=false", j.NoRefresh)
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
		args = append(args, "--want", p.mask.text(*sc.Failure.Want))
	}
	for _, arg := range sc.Failure.Command {
		add("--exec", string(arg))
	}
	add("--versions", string(j.Versions))
	set("--prereleases", j.Prereleases)
	set("--flaky", j.Flaky)
	add("--build", j.Build)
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
