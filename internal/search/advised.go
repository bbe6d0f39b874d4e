package search

import (
	"cmp"
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// Doubt is about a release that would be advised, and was not seen to read the module's present state.
type Doubt struct {
	Version release.Version `json:"version"`
	// Refused is set when a plan against that state fails because of the release.
	Refused bool `json:"refused,omitempty"`
	// Why is what stopped that plan. It is empty if the state could not be had, so that there was none.
	Why string `json:"why,omitempty"`
}

// Pin says what else it takes for init to accept a release that is advised.
type Pin struct {
	Version release.Version `json:"version"`
	// Partners must move with it.
	Partners []Cure `json:"partners,omitempty"`
	Objections
}

// PinOf returns what it takes to pin a release, which may be nothing.
func (s Search) PinOf(v release.Version) Pin {
	i := slices.IndexFunc(s.Pins, func(p Pin) bool { return p.Version == v })
	if i < 0 {
		return Pin{}
	}
	return s.Pins[i]
}

// DoubtAbout returns the doubt about a release, or nil.
func (s Search) DoubtAbout(v release.Version) *Doubt {
	i := slices.IndexFunc(s.Doubts, func(d Doubt) bool { return d.Version == v })
	if i < 0 {
		return nil
	}
	return &s.Doubts[i]
}

// Fix is the release that mends the failure. It may be empty.
func (s Search) Fix() release.Version {
	fix := s.NotedFix
	for _, b := range s.Boundaries {
		if b.Kind == job.Fix {
			fix = b.After
		}
	}
	return fix
}

// Upgrade is the published release to go forward to: the newest if that lacks the failure, or else the fix. It may be empty.
func (s Search) Upgrade(local release.Version) release.Version {
	last := len(s.Candidates) - 1
	switch fix := s.Fix(); {
	case fix != "" && fix == local:
		return ""
	case last >= 0 && s.Verdicts[last] == judge.Good && s.Candidates[last] != local:
		return s.Candidates[last]
	default:
		return fix
	}
}

// PinBack is the release to go back to. It is empty if there is no regression.
func (s Search) PinBack() release.Version {
	regression, regressed := Regression(s.Boundaries)
	if !regressed {
		return ""
	}
	return cmp.Or(s.LastSound, regression.Before)
}

// vet holds each release that the answer leads the user to against the constraints, and the module's present state.
func (s *Session) vet(answer *Answer) error {
	for i := range answer.Searches {
		found := &answer.Searches[i]
		for _, v := range s.advised(*found, answer.Path) {
			r, err := s.withPartners([]Cure{{Axis: found.Axis, To: v}})
			if err != nil {
				return err
			}
			pin := Pin{Version: v, Partners: r.Cures[1:]}
			if s.Files != nil {
				pin.Objections = s.Files.Objections(r)
			}
			found.Pins = append(found.Pins, pin)
			doubt, err := s.doubtAboutPin(*found, r.Releases)
			if err != nil {
				return err
			}
			if doubt != nil {
				doubt.Version = v
				found.Doubts = append(found.Doubts, *doubt)
			}
		}
	}
	return nil
}

// advised lists the releases that a search leads the user to. Path is nil unless it is the search for one.
func (s *Session) advised(found Search, path *Path) []release.Version {
	switch {
	case path != nil && len(path.Versions) > 1:
		return path.Versions[1:2]
	case !s.Job.Goal().Searches(), found.Axis.Own(), found.BlamesBuild(s.Job.Local), found.Floor != nil, found.Outcome == Inconclusive, found.Outcome == NotReproduced:
		return nil
	}
	return slices.DeleteFunc([]release.Version{found.Upgrade(s.Job.Local), found.PinBack()}, func(v release.Version) bool { return v == "" })
}

// doubtAboutPin is nil if the module has no state, or the present with a search's axis pinned reads it.
func (s *Session) doubtAboutPin(found Search, pinned trial.Selection) (*Doubt, error) {
	j, axis, v := s.Job, found.Axis, found.Axis.Point(pinned)
	if j.Present.Where != "" && axis.InFiles() && j.IgnoreConstraints && len(j.Room) == 0 {
		return &Doubt{Why: "with --ignore-constraints, trials do not have the providers that it asks for"}, nil
	}
	if slices.ContainsFunc(s.Table.Rows, func(t *trial.Trial) bool { return axis.Point(t.Request.Releases) == v && s.readPresent(t) }) {
		return nil, nil
	}
	label := j.Label(axis, v)
	doubt, t, err := s.planPresentState(pinned, label, axis.Kind == trial.Provider)
	if doubt == nil || t == nil {
		return doubt, err
	}
	if f, refused := s.refusal(t, found); refused {
		return &Doubt{Refused: true, Why: f.Line()}, nil
	}
	// Another culprit may have stopped that plan, or a module's version may need other providers. The search had neither trouble.
	held := found.At(v)
	held.Commit = j.Base.Commit
	if held.String() == pinned.String() {
		return doubt, nil
	}
	takesAlong := t.Observation.Obstacle != ""
	again, t, err := s.planPresentState(held, label, false)
	if again == nil {
		return nil, err
	}
	if f, refused := s.refusal(t, found); refused && (takesAlong || axis.Has(f.Provider)) {
		return &Doubt{Refused: true, Why: f.Line()}, nil
	}
	return doubt, nil
}

// planPresentState plans a selection against the present state, and has a doubt unless that works. The trial is nil if none
// was run. OnlyProviders says that the core and the modules are as the user has them.
func (s *Session) planPresentState(at trial.Selection, label string, onlyProviders bool) (*Doubt, *trial.Trial, error) {
	j := s.Job
	if !j.Present.InTrials && j.Present.File == "" {
		moves := slices.ContainsFunc(at.Sorted(), func(q release.Provider) bool { return at.Providers[q] != j.Lock.Of(q) })
		// To hold what is locked already can do no harm.
		if j.Present.Where == "" || onlyProviders && !moves {
			return nil, nil, nil
		}
		return &Doubt{}, nil, nil
	}
	t, err := s.one(task{wish: s.presentWish(at, label)})
	if err != nil || !t.Observation.Stopped {
		return nil, t, err
	}
	return &Doubt{Why: stoppedBy(t.Observation)}, t, nil
}

// presentWish is for a trial that has the providers read every object of the present state. That takes no refresh.
func (s *Session) presentWish(at trial.Selection, label string) wish {
	request, inTrials := s.Job.Trial(at), s.Job.Present.InTrials
	if inTrials && slices.ContainsFunc(request.Steps, readsWholeState) {
		return newWish(request, "", trial.Verify, label)
	}
	whole := scenario.Step{Kind: scenario.Plan, NoRefresh: true, Variables: request.Steps[len(request.Steps)-1].Variables}
	if !inTrials {
		request.Steps, request.PresentState = nil, true
	}
	request.Steps, request.Partial, request.Brief = append(slices.Clip(request.Steps), whole), true, true
	return newWish(request, "against the present state", trial.Verify, label+" on the present state")
}

func readsWholeState(step scenario.Step) bool {
	return step.Kind == scenario.Plan && step.Version == "" && len(step.Target) == 0 && !step.MayFail
}

// readPresent reports whether a trial's own releases got through a whole plan against the present state.
func (s *Session) readPresent(t *trial.Trial) bool {
	done := t.Request.Steps[:min(t.Observation.Completed, len(t.Request.Steps))]
	return (s.Job.Present.InTrials || t.Request.PresentState) && slices.ContainsFunc(done, readsWholeState)
}

// refusal finds, in a plan against the present state, an error that the pin brings upon that state: one that the
// module has neither without the pin, nor with the pin and another state.
func (s *Session) refusal(t *trial.Trial, found Search) (finding.Finding, bool) {
	showsAnyway := func(f finding.Finding) bool {
		return slices.ContainsFunc(s.Table.Rows, func(other *trial.Trial) bool {
			at := other.Request.Releases
			unpinned := at.String() == s.Job.Base.String() || found.Failure != nil && found.Axis.Point(at) == found.Failure.At
			otherState := !s.Job.Present.InTrials && !other.Request.PresentState && found.Axis.Point(at) == found.Axis.Point(t.Request.Releases)
			return (unpinned || otherState) && other.Shows(f)
		})
	}
	for _, f := range t.Observation.Findings {
		// Trouble around the plan, or with a provider's start, says nothing of the state.
		around := slices.Contains([]finding.Class{finding.Environment, finding.Configuring, finding.CannotLoad, finding.NoSchema}, f.Class)
		stops := f.Kind == finding.Crash || f.Kind == finding.Error && !around
		if f.Class == finding.StateTooNew || stops && !showsAnyway(f) {
			return f, true
		}
	}
	return finding.Finding{}, false
}
