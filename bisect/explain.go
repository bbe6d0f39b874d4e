package bisect

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/engine"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/module"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/textfile"
	"github.com/tfbisect/tfbisect/internal/tfplan"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// ExplainPlan says why a plan changes what it does, from the output of `terraform show -json`. It runs nothing.
// If dir holds the module, the causes have files and lines.
func ExplainPlan(dir, planFile string) (*Result, error) {
	src, err := textfile.Read(planFile, textfile.MaxState)
	if err != nil {
		return nil, err
	}
	plan, err := tfplan.Parse(src, planFile)
	if err != nil {
		return nil, err
	}
	r := newResult(&job.Job{Order: job.Order{Options: job.Options{Command: job.Explain, Scenario: scenario.Scenario{Core: release.Terraform}}}},
		cmp.Or(dir, "."), nil, release.Set{Core: release.Version(redact.Printable(plan.TerraformVersion))})
	r.Steps, r.Outcome = []string{}, NotReproduced
	source, err := module.LoadInstalled(r.Module, release.OpenTofu)
	if err != nil || !tfplan.Describes(source, plan) {
		source = nil
		r.Notes = append(r.Notes, "the module's source is not in "+r.Module+", so causes have no files and lines, and what passes through locals is inferred")
	}
	var marks tfplan.Marks
	var secrets redact.Redactor
	marks.AddPlan(plan)
	secrets.Add(marks.Secrets...)
	for _, f := range tfplan.Changes(plan, source, func(text string) string { return text }) {
		r.Changes, r.Outcome = append(r.Changes, explained(redact.Diff(f.Rewrite(secrets.Text)), scenario.Auto)), AlwaysBad
	}
	return r, nil
}

func kindOf(f finding.Finding, stated scenario.FailureKind) scenario.FailureKind {
	switch {
	case f.Kind != finding.Change:
		return scenario.FailureKind(f.Kind)
	case stated == scenario.Permadiff || stated == scenario.Diff || stated == scenario.Replace && f.Action == finding.Replace:
		return stated
	case f.Basis == finding.AfterApply:
		return scenario.Permadiff
	case f.Action == finding.Replace:
		return scenario.Replace
	}
	return scenario.Diff
}

// explained is a failure with what its finding says by itself.
func explained(f finding.Finding, stated scenario.FailureKind) Failure {
	out := Failure{Kind: kindOf(f, stated), Summary: f.Line(), Evidence: f}
	say := func(format string, args ...any) {
		out.Explanation = append(out.Explanation, fmt.Sprintf(format, args...))
	}
	telling := f.Telling()
	var forcing []string
	for _, a := range telling {
		if a.Forces {
			forcing = append(forcing, a.Path)
		}
	}
	switch {
	case len(forcing) > 0 && len(f.Attributes) > len(forcing) && slices.ContainsFunc(f.Attributes, func(a finding.Attribute) bool { return !a.Forces && a.After == finding.Unknown }):
		say("The replacement is forced by %s. The other attributes that become unknown are its effects.", enumerate(forcing))
	case len(forcing) > 0:
		say("The replacement is forced by %s.", enumerate(forcing))
	case f.Action == finding.Create && f.Basis != "":
		say("The provider reports %s as gone when it reads it back, or it was never saved.", f.Address)
	}
	if len(telling) > 0 && !slices.ContainsFunc(telling, func(a finding.Attribute) bool { return !a.CopyPath }) {
		say("This differs only because trials run in a copy of the module, at another path. It is not counted as a failure.")
	} else if slices.ContainsFunc(telling, func(a finding.Attribute) bool { return a.Drifted }) {
		say("The value before is what the provider read back, and is not what the state held.")
	}
	return out
}

// enumerate writes "a, b and c".
func enumerate(items []string) string {
	last := len(items) - 1
	return strings.TrimPrefix(strings.Join(items[:last], ", ")+" and "+items[last], " and ")
}

// explain adds what the other trials say about the failure.
func (p presenter) explain(r *Result, s engine.Searched) {
	f := r.Failure
	say := func(format string, args ...any) { f.Explanation = append(f.Explanation, fmt.Sprintf(format, args...)) }
	if extra := s.Extra; extra != nil {
		switch other, blocked := extra.Observation.Blocker(); {
		case extra.Purpose == engine.Settle && extra.Verdict == search.Good:
			say("Another apply settles it: the plan after that no longer has this change.")
		case extra.Purpose == engine.Settle && extra.Verdict == search.Bad:
			say("Another apply does not settle it: the next plan has the change again.")
		case extra.Verdict == search.Good && !blocked && len(s.Subject) > 0 && f.Evidence.Provider != "" && !slices.Contains(s.Subject, f.Evidence.Provider):
			say("A fresh apply with %s works: it gives this resource another value than the release that made the state did.", f.Version)
		case extra.Verdict == search.Good && !blocked:
			say("A fresh apply with %s works, so the fault is in how it takes over state from an earlier release.", f.Version)
		case extra.Verdict == search.Bad:
			say("A fresh apply with %s fails the same way, so the old state is not the cause.", f.Version)
		case blocked:
			say("A %s with %s ends in another failure: %s", extra.Purpose, f.Version, p.mask.finding(other).Line())
		default:
			say("What a %s does is not known: %s", extra.Purpose, p.mask.text(extra.Reason))
		}
	}
	for _, t := range r.Trials {
		if i := slices.IndexFunc(t.Findings, func(g finding.Finding) bool { return g.Kind == finding.Output }); i >= 0 && t.Verdict == Good {
			say("With %s it is %s", t.Version, t.Findings[i].Value)
			break
		}
	}
	for _, b := range r.Boundaries {
		if b.ConfigurationChanged {
			say("The configuration changed between %s and %s too, since an overlay starts or ends there: the cause may be in either.", b.Before, b.After)
		}
	}
	for _, other := range s.Together {
		say("It shows only together with %s %s.", other.Short(r.Core), s.Held.Providers[other])
	}
	if c := p.job.Command; r.Outcome != AlwaysBad || c != job.Bisect && c != job.Sweep && c != job.Reduce {
		return
	}
	if i := slices.IndexFunc(r.Releases, func(rel Release) bool { return rel.Verdict == Bad }); i >= 0 {
		f.Since = r.Releases[i].Version
		say("It is present since at least %s.", f.Since)
	}
	var why string
	f.PointsTo, why = pointsTo(f.Evidence, s.Subject)
	say("The evidence points to %s", why)
}

var (
	fromAPI = regexp.MustCompile(`(?i)googleapi: |status ?code|api error|\bHTTP[ /]?\d|request ?id|unexpected status|\b[45]\d\d (bad|forbidden|not found|conflict|internal)`)
	// These are the core's own words, about the language or its rules.
	fromLanguage = regexp.MustCompile(`^(Reference to undeclared|Invalid (reference|index|function|for_each|count|value|operand|template|expression)|Error in function call|Cycle|Duplicate|Output refers to sensitive|Inconsistent conditional|\w+ (pre|post)condition failed|Unreadable module)`)
	fromRule     = regexp.MustCompile(`(?i)provider configuration not present|configuration for \S+ is not present|instance cannot be destroyed`)
)

// pointsTo guesses what is at fault when every release fails. It is a reading of the evidence, not a proof.
func pointsTo(f finding.Finding, subject []release.Provider) (Culprit, string) {
	text := f.Text()
	drifted := slices.ContainsFunc(f.Telling(), func(a finding.Attribute) bool { return a.Drifted })
	unknown := len(f.Attributes) > 0 && f.Telling()[0].After == finding.Unknown
	switch {
	case f.Kind == finding.Exec && (f.Status == 126 || f.Status == 127):
		return TheConfiguration, fmt.Sprintf("the scenario's command: exit code %d is a shell's for a program that it cannot find or run.", f.Status)
	case f.Kind == finding.Exec || f.Kind == finding.Output:
		return TheConfiguration, "the scenario or the configuration, since no release gives what is expected. If those are right, it is a long-standing bug."
	case f.InCore:
		return TheCore, "the core: it is the core that crashes."
	case f.Kind == finding.Crash || strings.HasPrefix(f.Summary, "Provider produced"):
		return TheProvider, "a long-standing bug in the provider: no configuration should make it do this."
	case fromRule.MatchString(text):
		return TheCore, "a long-standing rule of the core, which the configuration has to follow."
	case len(f.Cause) > 1 && !unknown && finding.IsData(f.Cause[len(f.Cause)-1].Address):
		return TheRemoteAPI, fmt.Sprintf("%s, which gives another value than before: what it reads has changed, or its provider reads it unsteadily.", f.Cause[len(f.Cause)-1].Address)
	case len(f.Cause) > 1:
		return TheConfiguration, fmt.Sprintf("the configuration: the change starts at %s, and any release would pass it on.", f.Cause[len(f.Cause)-1].Address)
	case f.Kind == finding.Change && (f.Provider == module.Builtin || f.Basis == "" || unknown && f.Action == finding.Replace):
		return TheConfiguration, "the configuration: it gives a value that changes, or that is not known when planning."
	case f.Class == finding.Unsupported || f.Class == finding.Configuring || fromLanguage.MatchString(f.Summary):
		return TheConfiguration, "the configuration: it is refused before the provider acts on it."
	case drifted || f.Kind == finding.Error && fromAPI.MatchString(text):
		return TheRemoteAPI, "the remote API: it is its answer that differs from the configuration, in every release."
	case f.Action == finding.Replace && len(f.Attributes) > 0 && f.Telling()[0].Before == f.Telling()[0].After && f.Telling()[0].After != finding.Masked:
		return TheProvider, "the provider, which asks for this in every release. With this configuration that may be by design."
	case f.Kind == finding.Change && f.Basis == finding.SameConfig:
		return TheConfiguration, "the configuration: it differs from the state, whichever release compares them."
	case len(subject) == 0 && f.Provider == "":
		return TheCore, "the core: it has long behaved this way."
	case f.Kind == finding.Error && !f.Applying:
		return TheConfiguration, "the configuration: every release refuses it when planning."
	case f.Provider != "" && len(subject) > 0 && !slices.Contains(subject, f.Provider):
		return TheProvider, fmt.Sprintf("another provider, %s, which was held at one release: search it with --provider.", f.Provider)
	}
	return TheProvider, "a long-standing bug in the provider."
}
