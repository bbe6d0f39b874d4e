package engine

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/scenario"
)

// Marks are attributes that some release calls sensitive, as type.path.
type Marks []string

// Cover reports whether an attribute is, holds or lies in one that is marked.
func (m Marks) Cover(key string) bool {
	key = finding.StripKeys(key)
	return slices.ContainsFunc(m, func(marked string) bool { return finding.Within(key, marked) || finding.Within(marked, key) })
}

// learnSecrets adds what the releases that were tried mark, and the values of that which any trial shows.
func (r *runner) learnSecrets(report *Report) error {
	if err := r.drain(); err != nil {
		return err
	}
	// Asking creates nothing, so it can always share the machine.
	asking := *r.job
	asking.Slots, r.job = max(asking.Slots, 2), &asking
	if _, err := r.all(r.questions()...); err != nil {
		return err
	}
	for _, s := range r.seen {
		report.Sensitive = append(report.Sensitive, s.obs.Sensitive...)
	}
	report.Sensitive = slices.Compact(slices.Sorted(slices.Values(report.Sensitive)))
	for _, s := range r.seen {
		for _, q := range shown(s.obs) {
			if report.Sensitive.Cover(q.Key) {
				report.Secrets = append(report.Secrets, q.Value)
			}
		}
	}
	report.Secrets = slices.Compact(slices.Sorted(slices.Values(report.Secrets)))
	return nil
}

// questions ask releases for their schemas. Old releases mark less than new ones, and a regression may drop a mark,
// so if any value is on show each release that has not said is asked.
func (r *runner) questions() (tasks []task) {
	if !r.job.ShowsArguments && !slices.ContainsFunc(r.seen, func(s seen) bool { return exposes(s.obs) }) {
		return nil
	}
	var asked []string
	for _, s := range r.seen {
		// A plan says nothing of the arguments of what it leaves out.
		if s.obs.Marked && !r.job.ShowsArguments {
			asked = append(asked, s.request.Releases.String())
		}
	}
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
