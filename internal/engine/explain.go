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

// exposes reports whether an observation shows a value that some release may mark sensitive.
func exposes(obs finding.Observation) bool {
	return len(obs.Quotes) > 0 || slices.ContainsFunc(obs.Findings, func(f finding.Finding) bool {
		return !strings.HasPrefix(f.Type(), "terraform_") && slices.ContainsFunc(f.Attributes, func(a finding.Attribute) bool {
			return len(a.Before) > 2 && strings.Contains(a.Before, `"`) || len(a.After) > 2 && strings.Contains(a.After, `"`)
		})
	})
}

// sensitive gathers what the releases that were tried mark. Old releases mark less than new ones, and a regression
// may drop a mark, so if any value is on show each release that has not said is asked.
func (r *runner) sensitive() ([]string, error) {
	var asked []string
	var tasks []task
	for _, s := range r.seen {
		if s.obs.Marked {
			asked = append(asked, s.request.Releases.String())
		}
	}
	if slices.ContainsFunc(r.seen, func(s seen) bool { return exposes(s.obs) }) {
		for _, s := range r.seen {
			requests := []task{{request: s.request}}
			for i := range s.request.Steps[:scenario.Pinned(s.request.Steps)] {
				pinned := s.request
				pinned.Steps = pinned.Steps[:i+1]
				requests = append(requests, task{request: pinned})
			}
			for _, t := range requests {
				if key := t.request.ReleasesAt(len(t.request.Steps) - 1).String(); !slices.Contains(asked, key) && s.obs.Obstacle == "" {
					t.request.MarksOnly = true
					asked, tasks = append(asked, key), append(tasks, t)
				}
			}
		}
	}
	// Asking creates nothing, so it can always share the machine.
	asking := *r.job
	asking.Slots, r.job = max(asking.Slots, 2), &asking
	if _, err := r.all(tasks...); err != nil {
		return nil, err
	}
	var keys []string
	for _, s := range r.seen {
		keys = append(keys, s.obs.Sensitive...)
	}
	slices.Sort(keys)
	return slices.Compact(keys), nil
}
