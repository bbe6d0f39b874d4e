package engine

import (
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/scenario"
)

// explain runs the one further trial that says most about a failure: for a permadiff a second apply, and for a
// failure after an upgrade a fresh apply.
func (r *runner) explain(s *Searched) error {
	if s.Failure == nil || s.Outcome == search.Inconclusive || s.Outcome == search.NotReproduced {
		return nil
	}
	f, request := s.Failure.Finding, r.job.Request(s.Held.With(s.Failure.At, s.Subject...))
	if len(s.Subject) == 0 {
		request.Releases.Core = s.Failure.At
	}
	steps, pinned := slices.Clone(request.Steps[:min(f.Step+1, len(request.Steps))]), scenario.Pinned(request.Steps)
	var purpose search.Purpose
	switch {
	case scenario.Applies(steps[:min(pinned, len(steps))]) && steps[0].Version != s.Failure.At:
		purpose = Fresh
		for i := range steps {
			steps[i].Version = ""
			// What the failure is not about need not be created again.
			if f.Address != "" && len(steps[i].Target) == 0 && !strings.Contains(f.Address, "${") {
				steps[i].Target = []string{f.Address}
			}
		}
	case f.Basis == finding.AfterApply && steps[f.Step].Version == "":
		purpose = Settle
		plan := steps[f.Step]
		steps[f.Step].Kind = scenario.Apply
		steps = append(steps, plan)
	default:
		return nil
	}
	request.Steps, request.Partial = steps, f.Kind != finding.Output && f.Kind != finding.Exec
	results, err := r.all(task{request, string(s.Failure.At), purpose})
	if err != nil {
		return err
	}
	cfg := search.Config{Bad: s.Failure.At, Steps: len(steps), Predicate: func(g finding.Finding) bool { return finding.Same(f, g) }}
	if judged := search.Judge(cfg, results[0]).Trials; len(judged) > 0 {
		s.Extra = &judged[0]
		s.Extra.Purpose = purpose
	}
	return nil
}
