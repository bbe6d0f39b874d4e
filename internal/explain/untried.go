package explain

import (
	"fmt"
	"path"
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

// widen gives the command that tries the older releases which --good or --versions kept a failing search from.
func (a adviser) widen() []Advice {
	var limits []string
	if a.job.Range.Good != "" {
		limits = append(limits, "--good")
	}
	if a.job.Versions != "" {
		limits = append(limits, "--versions")
	}
	if len(limits) == 0 {
		return nil
	}
	return []Advice{{
		Text: fmt.Sprintf("An earlier release may work. To look for one, leave out %s:", enumerate(limits)),
		Next: &Next{Command: job.Bisect, Bad: withVerdict(a.Search, judge.Bad)[0]},
	}}
}

// overlay shows why the releases next to the testable ones cannot read the configuration, and how to give them one that they can.
func (a adviser) overlay() []Advice {
	blocker, at, found := a.unreadable()
	if !found || a.Axis.Own() {
		return nil
	}
	o := scenario.Overlay{Versions: a.untestableAround(at), Layer: scenario.Layer{Dir: "for-" + string(at)}}
	if !a.job.OneLine() {
		o.Subject = scenario.Subject{Core: a.Axis.Kind == trial.Core, Providers: a.Axis.Providers, Module: a.Axis.Call}
	}
	where, file := "", "the file"
	if blocker.Source != nil {
		where, file = " at "+blocker.Source.String(), blocker.Source.File
	}
	text := fmt.Sprintf("%s cannot read the configuration%s: %s. To search such releases too, put a form of %s that they can read into %s, and this into tfbisect.hcl:",
		at, where, strings.TrimSuffix(blocker.Text(), "."), file, path.Join(o.Dir, path.Dir(file))+"/")
	return []Advice{{Text: text, HCL: string(scenario.Scenario{Overlays: []scenario.Overlay{o}}.HCL())}}
}

// unreadable finds the newest release, of those that the answer leaves open, that does not support the configuration.
func (a adviser) unreadable() (blocker finding.Finding, at release.Version, found bool) {
	for _, t := range a.Trials {
		hides := func(b search.Boundary) bool { return slices.Contains(b.Untested, t.Version) }
		open := len(a.Boundaries) == 0 || slices.ContainsFunc(a.Boundaries, hides)
		f, unsupported := t.Observation.WithClass(finding.Unsupported)
		if open && unsupported && t.Verdict == judge.Untestable && (!found || t.Version.Compare(at) > 0) {
			blocker, at, found = f, t.Version, true
		}
	}
	return blocker, at, found
}

// untestableAround is the constraint for all candidates between the testable ones on both sides of one that is not.
func (a adviser) untestableAround(at release.Version) release.Constraint {
	var above, below []string
	for i, v := range a.Candidates {
		switch {
		case a.Verdicts[i] != judge.Good && a.Verdicts[i] != judge.Bad:
		case v.Compare(at) < 0:
			above = []string{"> " + string(v)}
		case below == nil:
			below = []string{"< " + string(v)}
		}
	}
	if above == nil && below == nil {
		below = []string{"<= " + string(at)}
	}
	return release.Constraint(strings.Join(append(above, below...), ", "))
}

// applying says, of a search that only planned, what it could not see.
func (a adviser) applying() []Advice {
	if scenario.Applies(a.job.Scenario.Steps) || a.job.Scenario.Failure.Kind == scenario.FailedTest || len(a.job.Withheld) > 0 {
		return nil
	}
	update := scenario.Scenario{Steps: []scenario.Step{
		{Kind: scenario.Apply}, {Kind: scenario.Apply, Layer: scenario.Layer{Dir: "edited"}}, {Kind: scenario.Plan},
	}}
	return []Advice{{
		Text: "Only plans were run, so a failure during an apply cannot show. To try an update, copy the resources into a module with no backend, " +
			"put the edited files into edited/, and these steps into tfbisect.hcl:",
		HCL: string(update.HCL()),
	}}
}
