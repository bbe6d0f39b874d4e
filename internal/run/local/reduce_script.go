package local

import (
	"cmp"
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/reproduce"
	"github.com/tfbisect/tfbisect/internal/run/sandbox"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/reduce"
)

// writeReproduction adds to the written module what runs it without tfbisect. Unverified says why the last pair of
// trials did not show the boundary, if it did not.
func (r *Reduction) writeReproduction(concealed reduce.Concealed, unverified error) error {
	j, steps := r.module.session.Job, concealed.Public.Scenario.Steps
	added := len(steps) - len(j.Scenario.Steps)
	failure, found, good := r.planner.Evidence()
	good.Findings = slices.Clone(good.Findings)
	for i, f := range good.Findings {
		good.Findings[i] = r.masked(f)
	}
	c := reproduce.Case{
		Concealed: concealed, Root: &module.Module{}, Axis: j.Axis, Candidates: j.Range.Candidates, Base: j.Base,
		Workspace: j.Workspace, Timeout: cmp.Or(j.Timeout, sandbox.DefaultTimeout),
		SetUp: steps[:added], Steps: steps[added:], Failure: r.masked(failure), Found: r.masked(found), Good: good,
	}
	// The failure may be that the module does not load.
	if tree, err := module.Load(r.Out, j.Scenario.Core); err == nil {
		c.Root = tree.Root().Module
	}
	if unverified != nil {
		c.Untried = "no last pair of trials showed the boundary in this folder"
	}
	if r.state != nil {
		c.SetUp, c.NeedsState, c.Unapproved = applyingWith(r.planner.Good, steps), r.upgrade.failed, j.HasRealResources()
		c.Untried = "its first step stands in for the reporter's state, and the reduction stopped before it was run"
		if r.upgrade.refusal != nil {
			c.Untried = "its first step stands in for the reporter's state, and was not run: " + r.upgrade.refusal.Error()
		}
	}
	var err error
	if r.Reproduction, err = reproduce.Write(c); err != nil {
		return err
	}
	r.Notes = append(r.Notes, r.Reproduction.Notes...)
	return writeFiles(r.Out, reduce.Module{Files: r.Reproduction.Files})
}

// masked hides a finding's secrets. An output's value is either whole, so that it can be compared, or masked as a whole.
func (r *Reduction) masked(f finding.Finding) finding.Finding {
	public := r.mask.Finding(f)
	if f.Kind == finding.Output && finding.Digest(public.Value) != f.Digest {
		public.Value = finding.Masked
	}
	return public
}
