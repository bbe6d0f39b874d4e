package search

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/scenario"
)

// schemas is the asking of releases for what they mark sensitive. Old releases mark less than new ones, and a regression
// may drop a mark, so once any value is on show each release that the answer rests on, and that has not said, is asked.
// That leaves out those which only narrowed a range and show no value, since a large provider takes seconds to say.
type schemas struct {
	// rows is how many of the table's have been looked at, and needed is set once a value is on show.
	rows   int
	needed bool
	// known has the releases that have said or been asked, and waiting the requests that are yet to be started.
	known   map[string]bool
	waiting []trial.Request
	// running has the ids of those that have been.
	running []int
	marks   trial.Marks
}

// askForSchemas starts requests only while trials leave a slot idle: beside a full set of trials, they would take
// processors from those that the next trials wait for. It then starts several, or the last would run alone at the end.
func (s *Session) askForSchemas() {
	q := &s.schemas
	for _, t := range s.Table.Rows[q.rows:] {
		q.needed = q.needed || s.Job.ShowsArguments || exposes(t.Observation)
		if !s.onlyNarrowed(t) {
			q.note(t, s.Job.ShowsArguments)
		}
	}
	q.rows = len(s.Table.Rows)
	idle := len(s.flights) < max(s.Job.Slots, 1)
	for q.needed && idle && len(q.running) < max(s.Job.Slots, 2) && len(q.waiting) > 0 {
		s.lastID++
		q.running = append(q.running, s.lastID)
		s.Runner.Start(s.lastID, q.waiting[0], 0)
		q.waiting = q.waiting[1:]
	}
}

// onlyNarrowed reports whether an answer has no more of a trial than its verdict, and the trial has no marks to tell.
func (s *Session) onlyNarrowed(t *trial.Trial) bool {
	showsAll := s.Job.Goal().Planner == job.EveryRelease || s.Job.ShowsArguments
	return t.Purpose == trial.Narrow && !showsAll && !t.Observation.Marked && !exposes(t.Observation)
}

// note queues the releases of a trial that have not said what they mark.
func (q *schemas) note(t *trial.Trial, showsArguments bool) {
	if q.known == nil {
		q.known = map[string]bool{}
	}
	lastOf := func(r trial.Request) string { return r.ReleasesAt(len(r.Steps) - 1).String() }
	// A plan says nothing of the arguments of what it leaves out.
	if t.Observation.Marked && !showsArguments {
		q.known[t.Request.Releases.String()] = true
		q.waiting = slices.DeleteFunc(q.waiting, func(r trial.Request) bool { return lastOf(r) == t.Request.Releases.String() })
	}
	// A request for marks runs with the releases of its last step, and each pinned step has releases of its own.
	lengths := []int{len(t.Request.Steps)}
	for i := range scenario.Pinned(t.Request.Steps) {
		lengths = append(lengths, i+1)
	}
	for _, n := range lengths {
		request := t.Request
		request.Steps, request.MarksOnly = request.Steps[:n], true
		if !q.known[lastOf(request)] && t.Observation.Obstacle == "" {
			q.known[lastOf(request)], q.waiting = true, append(q.waiting, request)
		}
	}
}

// takeSchema reports whether what has ended is a request for a schema, and then notes its marks.
func (s *Session) takeSchema(ended trial.Ended) bool {
	i := slices.Index(s.schemas.running, ended.ID)
	if i >= 0 {
		s.schemas.running = slices.Delete(s.schemas.running, i, i+1)
		s.schemas.marks = append(s.schemas.marks, ended.Observation.Sensitive...)
	}
	return i >= 0
}

func (s *Session) awaitSchemas() error {
	for q := &s.schemas; ; {
		s.askForSchemas()
		if len(q.running) == 0 {
			return nil
		}
		if s.OnEvent != nil {
			s.OnEvent(Event{Schemas: len(q.running) + len(q.waiting)})
		}
		ended, err := s.Runner.Wait()
		if err != nil {
			return err
		}
		s.takeSchema(ended)
	}
}

// noteSides queues the releases at a search's boundaries, which may have had no trial but one that narrowed the range.
func (s *Session) noteSides(found Search) {
	for _, culprit := range found.Blamed() {
		for _, b := range culprit.Boundaries {
			for _, t := range slices.Concat(s.Table.Of(trial.KeyOf(found.At(b.Before), "")), s.Table.Of(trial.KeyOf(found.At(b.After), ""))) {
				s.schemas.note(t, s.Job.ShowsArguments)
			}
		}
	}
}

// learnSecrets adds what the releases mark, and the values of that which any trial shows.
func (s *Session) learnSecrets(answer *Answer) error {
	if err := s.drain(); err != nil {
		return err
	}
	for _, found := range answer.Searches {
		s.noteSides(found)
	}
	if err := s.awaitSchemas(); err != nil {
		return err
	}
	answer.Sensitive = s.schemas.marks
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
				var text string
				if strings.HasPrefix(value, `"`) && json.Unmarshal([]byte(value), &text) == nil {
					all = append(all, finding.Quote{Key: f.Type() + "." + a.Path, Value: text})
				}
			}
		}
	}
	return all
}
