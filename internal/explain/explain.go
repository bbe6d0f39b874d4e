// Package explain puts into words what the trials say about a failure, and what to do about it. It is given answers
// that are masked already.
package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// Kind is what a result calls a failure, given the kind that the scenario states.
func Kind(f finding.Finding, stated scenario.FailureKind) scenario.FailureKind {
	switch {
	case f.Test != "" && f.Kind == finding.Error:
		return scenario.FailedTest
	case f.Kind != finding.Change:
		return scenario.FailureKind(f.Kind)
	case stated == scenario.Diff || stated == scenario.Replace && f.Action == finding.Replace:
		return stated
	case f.Basis == finding.AfterApply:
		return scenario.Permadiff
	case f.Action == finding.Replace:
		return scenario.Replace
	}
	return scenario.Diff
}

// sentences is an explanation in the making.
type sentences []string

func (s *sentences) say(format string, args ...any) { *s = append(*s, fmt.Sprintf(format, args...)) }

// Finding is what a finding says by itself.
func Finding(f finding.Finding) []string {
	var out sentences
	telling := f.Telling()
	var forcing []string
	for _, a := range telling {
		if a.Forces {
			forcing = append(forcing, a.Path)
		}
	}
	switch {
	case len(forcing) > 0 && len(f.Attributes) > len(forcing) && slices.ContainsFunc(f.Attributes, func(a finding.Attribute) bool { return !a.Forces && a.After == finding.Unknown }):
		out.say("The replacement is forced by %s. The other attributes that become unknown are its effects.", enumerate(forcing))
	case len(forcing) > 0:
		out.say("The replacement is forced by %s.", enumerate(forcing))
	case f.Kind == finding.Exec && (f.Status == 126 || f.Status == 127):
		out.say("Exit code %d is a shell's for a program that it cannot find or run.", f.Status)
	case len(f.InFlight) > 0:
		out.say("It may come from any of the %d resources that were in flight.", len(f.InFlight))
	case f.Action == finding.Create && f.Basis != "":
		out.say("The provider reports %s as gone when it reads it back, or it was never saved.", f.Address)
	}
	if len(telling) > 0 && !slices.ContainsFunc(telling, func(a finding.Attribute) bool { return !a.CopyPath }) {
		out.say("This differs only because trials run in a copy of the module, at another path. It is not counted as a failure.")
	} else if slices.ContainsFunc(telling, func(a finding.Attribute) bool { return a.Drifted }) {
		out.say("The value before is what the provider read back, and is not what the state held.")
	}
	return out
}

// enumerate writes "a, b and c".
func enumerate(items []string) string {
	last := len(items) - 1
	return strings.TrimPrefix(strings.Join(items[:last], ", ")+" and "+items[last], " and ")
}

// Trials is what a search's other trials say about its failure.
func Trials(j *job.Job, s search.Search) []string {
	var out sentences
	if s.Extra != nil {
		out.say("%s", extraTrial(s))
	}
	for _, t := range s.Trials {
		findings := t.Observation.Findings
		if i := slices.IndexFunc(findings, func(g finding.Finding) bool { return g.Kind == finding.Output }); i >= 0 && t.Verdict == judge.Good {
			out.say("With %s it is %s", t.Version, findings[i].Value)
			break
		}
	}
	out = append(out, Overlays(j, s, s.Boundaries)...)
	for _, other := range s.Together {
		out.say("It shows only together with %s %s.", other.Short(j.Scenario.Core), s.Held.Providers[other])
	}
	for _, partner := range s.Partners {
		if partner.Kind != trial.Provider {
			out.say("It shows only together with %s.", partner.Label(j.Scenario.Core, partner.Point(s.Held)))
		}
	}
	if b, regressed := search.Regression(s.Boundaries); regressed {
		var tied []string
		for _, partner := range s.Partners {
			if point := partner.Point(s.At(b.Before)); point != partner.Point(s.At(b.After)) {
				tied = append(tied, partner.Label(j.Scenario.Core, point))
			}
		}
		if len(tied) > 0 {
			out.say("Constraints tie them to each other, and %s was tried with %s.", s.Axis.Short(b.Before), enumerate(tied))
		}
	}
	return out
}

func extraTrial(s search.Search) string {
	extra, at, provider := s.Extra, s.Failure.At, s.Failure.Finding.Provider
	other, blocked := extra.Observation.Blocker()
	switch works := extra.Verdict == judge.Good && !blocked; {
	case extra.Purpose == trial.Settle && extra.Verdict == judge.Good:
		return "Another apply settles it: the plan after that no longer has this change."
	case extra.Purpose == trial.Settle && extra.Verdict == judge.Bad:
		return "Another apply does not settle it: the next plan has the change again."
	case works && ofAnotherProvider(s.Axis, provider):
		return fmt.Sprintf("A fresh apply with %s works: it gives this resource another value than the release that made the state did.", at)
	case works:
		return fmt.Sprintf("A fresh apply with %s works, so the fault is in how it takes over state from an earlier release.", at)
	case extra.Verdict == judge.Bad:
		return fmt.Sprintf("A fresh apply with %s fails the same way, so the old state is not the cause.", at)
	case blocked:
		return fmt.Sprintf("A %s with %s ends in another failure: %s", extra.Purpose, at, other.Line())
	}
	return fmt.Sprintf("What a %s does is not known: %s", extra.Purpose, extra.Reason)
}

// ofAnotherProvider reports whether one provider was searched, and the failure is on a resource of another.
func ofAnotherProvider(searched trial.Axis, p release.Provider) bool {
	return searched.Kind == trial.Provider && p != "" && !searched.Has(p)
}

// ConfigurationChanged reports whether the overlays differ between the two sides of one of a search's boundaries.
func ConfigurationChanged(j *job.Job, s search.Search, b search.Boundary) bool {
	return slices.ContainsFunc(j.Scenario.Overlays, func(o scenario.Overlay) bool {
		lies := func(v release.Version) bool {
			return len(trial.Overlays([]scenario.Overlay{o}, j.Axis, s.At(v))) > 0
		}
		return lies(b.Before) != lies(b.After)
	})
}

// Overlays warns of each boundary at which the configuration changed too.
func Overlays(j *job.Job, s search.Search, boundaries []search.Boundary) []string {
	var out sentences
	for _, b := range boundaries {
		if ConfigurationChanged(j, s, b) {
			out.say("The configuration changed between %s and %s too, since an overlay starts or ends there: the cause may be in either.", b.Before, b.After)
		}
	}
	return out
}
