package search

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// Remedy is the present with each release that is to blame replaced by one that is not.
type Remedy struct {
	// Releases were tried together, and work. Why says why there are no such releases, if there are none.
	Releases trial.Selection `json:"releases"`
	Cures    []Cure          `json:"cures,omitempty"`
	Why      string          `json:"why,omitempty"`
}

// Cure is where a remedy has one culprit's axis.
type Cure struct {
	Axis trial.Axis      `json:"axis,omitzero"`
	To   release.Version `json:"to"`
	// Fixed is set for a release that mends the failure, and unset for one from before it.
	Fixed bool `json:"fixed,omitempty"`
}

// remedy prefers the releases that fix the failures to those from before them. It is nil if no release is to blame.
func (s *Session) remedy(searches []Search) (*Remedy, error) {
	blamed := slices.DeleteFunc(slices.Clone(searches), func(found Search) bool { return len(found.Boundaries) == 0 || found.Axis.Own() })
	if len(blamed) == 0 {
		return nil, nil
	}
	r := &Remedy{Why: "the only release without the failure is a local build"}
	for _, preferFix := range []bool{true, false} {
		cures, complete := s.cures(blamed, preferFix)
		if !complete {
			continue
		}
		releases, names := s.Job.Base, []string{}
		for _, c := range cures {
			releases, names = c.Axis.Move(releases, c.To), append(names, c.Axis.Label(s.Job.Scenario.Core, c.To))
		}
		label := strings.Join(names, " + ")
		t, err := s.one(task{wish: newWish(s.Job.Trial(releases), "", trial.Verify, label)})
		if err != nil {
			return nil, err
		}
		if why := s.spoils(t, blamed); why != "" {
			r.Why = fmt.Sprintf("the module does not work with %s and all else as it is now: %s", label, why)
			continue
		}
		onlyProviders := !slices.ContainsFunc(cures, func(c Cure) bool { return c.Axis.Kind != trial.Provider })
		doubt, _, err := s.tryPresent(releases, label, onlyProviders)
		switch {
		case err != nil:
			return nil, err
		case doubt == nil:
			return &Remedy{Releases: releases, Cures: cures}, nil
		case doubt.Why == "":
			r.Why = fmt.Sprintf("%s was not tried against the module's present state (%s), and may be unable to read it", label, s.Job.Present.Where)
		default:
			r.Why = fmt.Sprintf("a plan with %s stops against the module's present state (%s): %s", label, s.Job.Present.Where, doubt.Why)
		}
	}
	return r, nil
}

// cures has one cure for each axis. It reports false if an axis has none.
func (s *Session) cures(blamed []Search, preferFix bool) (cures []Cure, complete bool) {
	for _, found := range blamed {
		c := Cure{Axis: found.Axis, To: s.fixOf(found), Fixed: true}
		if back := found.PinBack(); back != "" && (c.To == "" || !preferFix) {
			c.To, c.Fixed = back, false
		}
		if c.To == "" {
			return nil, false
		}
		// Of two failures on one axis, the earlier has the say.
		i := slices.IndexFunc(cures, func(other Cure) bool { return other.Axis.Equal(c.Axis) })
		if i < 0 {
			cures = append(cures, c)
		} else if c.To.Compare(cures[i].To) < 0 {
			cures[i] = c
		}
	}
	return cures, true
}

// fixOf is the first published release after the last bad one that was seen to be good. It may be empty.
func (s *Session) fixOf(found Search) (fix release.Version) {
	for i, v := range slices.Backward(found.Candidates) {
		switch {
		case v == s.Job.Local:
		case found.Verdicts[i] == judge.Bad:
			return fix
		case found.Verdicts[i] == judge.Good:
			fix = v
		}
	}
	return ""
}

// spoils says what is wrong with the trial of a remedy. It is empty if that shows nothing but drift and the user's own edits.
func (s *Session) spoils(t *trial.Trial, blamed []Search) string {
	q := s.Job.Question()
	if t.Observation.Stopped {
		return judged(q.Gravest(t), t, "").Reason
	}
	now := s.wholeTrial(s.Job.Base)
	q.Ignore = func(f finding.Finding) bool {
		return now != nil && now.Shows(f) && !slices.ContainsFunc(blamed, func(found Search) bool { return found.blames(f) })
	}
	for _, found := range blamed {
		goodSide, badSide := found.Boundaries[0].Before, found.Boundaries[0].After
		if found.Boundaries[0].Kind == job.Fix {
			goodSide, badSide = badSide, goodSide
		}
		good, bad := s.wholeTrial(found.Axis.Move(found.Held, goodSide)), s.wholeTrial(found.Axis.Move(found.Held, badSide))
		if good != nil {
			if verdict, failure := q.Compare(good, t, false); verdict == judge.Bad {
				return failure.In(t).Line()
			}
		}
		// The last good release may have a grave failure of its own.
		for _, f := range t.Observation.Findings {
			if bad != nil && judge.Grave(f) && judge.Unwanted(f) && bad.Observation.Passed(f) && !bad.Shows(f) && !q.Ignore(f) {
				return f.Line()
			}
		}
	}
	return ""
}

// wholeTrial is a trial of the whole scenario that the table has already. It is nil if there is none.
func (s *Session) wholeTrial(at trial.Selection) *trial.Trial {
	t, _ := s.outcome(newWish(s.Job.Trial(at), "", "", ""))
	return t
}

// blames reports whether a finding is one of the search's failures.
func (s Search) blames(f finding.Finding) bool {
	return finding.Same(s.Failure.Sample(), f) || slices.ContainsFunc(s.Culprits, func(c Culprit) bool { return finding.Same(c.Failure.Sample(), f) })
}
