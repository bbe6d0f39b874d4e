package search

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/scenario"
)

// learnSecrets adds what the releases that were tried mark, and the values of that which any trial shows.
func (s *Session) learnSecrets(answer *Answer) error {
	if err := s.drain(); err != nil {
		return err
	}
	// Asking creates nothing, so it can always share the machine.
	if _, err := s.gather(max(s.Plan.Slots, 2), s.schemaTasks()...); err != nil {
		return err
	}
	for _, t := range s.Table.Rows {
		answer.Sensitive = append(answer.Sensitive, t.Observation.Sensitive...)
	}
	answer.Sensitive = slices.Compact(slices.Sorted(slices.Values(answer.Sensitive)))
	for _, t := range s.Table.Rows {
		for _, q := range shown(t.Observation) {
			if answer.Sensitive.Cover(q.Key) {
				answer.Secrets = append(answer.Secrets, q.Value)
			}
		}
	}
	answer.Secrets = slices.Compact(slices.Sorted(slices.Values(answer.Secrets)))
	return nil
}

// schemaTasks ask releases for their schemas. Old releases mark less than new ones, and a regression may drop a mark,
// so if any value is on show each release that has not said is asked.
func (s *Session) schemaTasks() (tasks []task) {
	rows := s.Table.Rows
	if !s.Plan.ShowsArguments && !slices.ContainsFunc(rows, func(t *trial.Trial) bool { return exposes(t.Observation) }) {
		return nil
	}
	asked := map[string]bool{}
	for _, t := range rows {
		// A plan says nothing of the arguments of what it leaves out.
		if t.Observation.Marked && !s.Plan.ShowsArguments {
			asked[t.Request.Releases.String()] = true
		}
	}
	for _, t := range rows {
		// A request for marks runs with the releases of its last step, and each pinned step has releases of its own.
		lengths := []int{len(t.Request.Steps)}
		for i := range scenario.Pinned(t.Request.Steps) {
			lengths = append(lengths, i+1)
		}
		for _, n := range lengths {
			request := t.Request
			request.Steps, request.MarksOnly = request.Steps[:n], true
			if releases := request.ReleasesAt(n - 1).String(); !asked[releases] && t.Observation.Obstacle == "" {
				asked[releases] = true
				tasks = append(tasks, task{wish: newWish(request, "marks of "+releases, "", ""), tries: 1})
			}
		}
	}
	return tasks
}

// exposes reports whether an observation shows a value that some release may mark sensitive.
func exposes(obs finding.Observation) bool {
	return len(obs.Quotes) > 0 || slices.ContainsFunc(obs.Findings, func(f finding.Finding) bool {
		return !strings.HasPrefix(f.Type(), "terraform_") && slices.ContainsFunc(f.Attributes, func(a finding.Attribute) bool {
			return len(a.Before) > 2 && strings.Contains(a.Before, `"`) || len(a.After) > 2 && strings.Contains(a.After, `"`)
		})
	})
}

// shown lists the strings that an observation has from attributes.
func shown(obs finding.Observation) []finding.Quote {
	all := slices.Clone(obs.Quotes)
	for _, f := range obs.Findings {
		for _, a := range f.Attributes {
			for _, value := range []string{a.Before, a.After} {
				if q := (finding.Quote{Key: f.Type() + "." + a.Path}); json.Unmarshal([]byte(value), &q.Value) == nil {
					all = append(all, q)
				}
			}
		}
	}
	return all
}
