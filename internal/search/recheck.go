package search

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// recheck answers with a remedy that says only why the job's patch will not do in its root, if it will not.
func (s *Session) recheck() (Answer, error) {
	s.schemas.marks = slices.Clone(s.Job.Patched.Sensitive)
	why, err := s.harmOf(*s.Job.Patched)
	return Answer{Remedy: &Remedy{Why: why}}, err
}

// harmOf says what is worse after a patch than before it. What was before is tried only if there is anything to compare.
func (s *Session) harmOf(p job.Patched) (string, error) {
	at := p.Releases
	at.Core = p.Core
	request := s.plainRequest(at, p.After)
	after, err := s.one(task{wish: newWish(request, p.After.Variant(), trial.Verify, "with the patch")})
	if err != nil {
		return "", err
	}
	if why := s.unfitAfter(p, after); why != "" {
		return why, nil
	}
	var unwanted []finding.Finding
	for _, f := range after.Observation.Findings {
		if judge.Unwanted(f) {
			unwanted = append(unwanted, f.Split()...)
		}
	}
	if len(unwanted) == 0 {
		return "", nil
	}
	request.Releases, request.Plain = p.Releases, p.Before
	before, err := s.one(task{wish: newWish(request, "before the patch", trial.Compare, "without the patch")})
	if err != nil {
		return "", err
	}
	if worse := slices.DeleteFunc(unwanted, before.Shows); len(worse) > 0 {
		return worse[0].Line(), nil
	}
	return "", nil
}

// unfitAfter says what rules a patch out, whatever the root showed before.
func (s *Session) unfitAfter(p job.Patched, after *trial.Trial) string {
	j, obs := s.Job, after.Observation
	if _, blocked := obs.Blocker(); judge.Troubled(after) || obs.Stopped && (p.Mends || !blocked) {
		return cmp.Or(stoppedBy(obs), "its plan does not end")
	}
	for _, m := range p.Moves {
		if other := s.installedInPlaceOf(after, m.Axis, m.To()); other != "" {
			return "init installs " + other
		}
	}
	if j.Present.OutOfReach() && (p.Core != p.Releases.Core || s.otherRelease(after) != "") {
		return fmt.Sprintf("it would get other releases, which were not tried against its present state (%s)", j.Present.Where)
	}
	return ""
}

// plainRequest is for the plain trial of a patch, which is against the module's present state if that can be had.
func (s *Session) plainRequest(at trial.Selection, plain trial.Plain) trial.Request {
	if present := s.Job.Present; !present.InTrials && present.File != "" {
		return s.presentWish(at, "").request.AsPlain(plain)
	}
	return s.Job.Trial(at).AsPlain(plain)
}
