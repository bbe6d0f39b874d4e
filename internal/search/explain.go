package search

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/scenario"
)

// single runs the scenario once.
func (s *Session) single() (Answer, error) {
	j := s.Job
	t, err := s.one(s.taskAt(j.At(j.Version), trial.Single, string(j.Version)).once())
	if err != nil {
		return Answer{}, err
	}
	q := j.Question()
	// A replacement is worth explaining, wanted or not.
	replaces := func(f finding.Finding) bool { return f.Action == finding.Replace }
	if j.Goal().Explains && q.Open() && slices.ContainsFunc(t.Observation.Findings, replaces) {
		q.Predicate = replaces
	}
	return Answer{Searches: []Search{alone(q, j.Axis, t)}}, nil
}

// explain runs the one further trial that says most about a failure, if there is one.
func (s *Session) explain(found *Search) error {
	if found.Failure == nil || found.Guessed || found.Outcome == Inconclusive || found.Outcome == NotReproduced {
		return nil
	}
	f, at := found.Failure.Finding, found.Failure.At
	request := s.Job.Trial(found.At(at))
	steps, purpose := explainingSteps(request, f)
	if steps == nil {
		return nil
	}
	request.Steps, request.Partial = steps, f.Kind != finding.Output && f.Kind != finding.Exec
	t, err := s.one(task{wish: newWish(request, fmt.Sprint(purpose, f.Step, f.Address), purpose, string(at))})
	if err != nil {
		return err
	}
	q := judge.Question{Steps: len(steps), Predicate: func(g finding.Finding) bool { return finding.Same(f, g) }}
	found.Extra = new(judged(q.Gravest(t), t, at))
	found.Extra.Purpose = purpose
	return nil
}

// explainingSteps are, for a failure after an upgrade, a fresh apply, and for a permadiff a second apply.
func explainingSteps(whole trial.Request, f finding.Finding) ([]scenario.Step, trial.Purpose) {
	steps := slices.Clone(whole.Steps[:min(f.Step+1, len(whole.Steps))])
	setUp := steps[:scenario.Pinned(steps)]
	upgrades := scenario.Applies(setUp) && setUp[0].Subject.IsZero() && whole.ReleasesAt(0).String() != whole.Releases.String()
	switch {
	case upgrades:
		for i := range steps {
			if steps[i].Subject.IsZero() {
				steps[i].Version = ""
			}
			// What the failure is not about need not be created again.
			if f.Address != "" && f.Test == "" && len(steps[i].Target) == 0 && !strings.Contains(f.Address, "${") {
				steps[i].Target = []string{f.Address}
			}
		}
		return steps, trial.Fresh
	case f.Basis == finding.AfterApply && steps[f.Step].Version == "":
		planAgain := steps[f.Step]
		steps[f.Step].Kind = scenario.Apply
		return append(steps, planAgain), trial.Settle
	}
	return nil, ""
}
