package search

import (
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// remedyWithMorePartners goes on from a remedy that brings a failure of its own, by taking back what that failure is in.
// A module seldom says which later releases of its provider it cannot work with, so no constraint ties the two. It is
// nil if that gives no remedy. Taken are the axes that it has taken back already.
func (s *Session) remedyWithMorePartners(r Remedy, blamed []Search, taken ...trial.Axis) (*Remedy, error) {
	back, found := s.nextPartner(r, blamed, taken)
	if !found {
		return nil, nil
	}
	r, err := s.withPartners(r.with(back.Axis, back.To()).Cures)
	if err != nil {
		return nil, err
	}
	why, err := s.tryRemedy(r, blamed)
	if err != nil || why == "" {
		return &r, err
	}
	return s.remedyWithMorePartners(r, blamed, append(taken, back.Axis)...)
}

// nextPartner finds the provider or the module of a failure that a remedy's trial has and the present lacks, and the
// release that it had where a culprit's last good release worked.
func (s *Session) nextPartner(r Remedy, blamed []Search, taken []trial.Axis) (back job.Move, found bool) {
	tried, now := s.wholeTrial(r.Releases), s.wholeTrial(s.Job.Base)
	if !s.Job.SearchesPast() || tried == nil || now == nil {
		return job.Move{}, false
	}
	brought := slices.DeleteFunc(slices.Clone(tried.Observation.Findings), func(f finding.Finding) bool { return !judge.Unwanted(f) || now.Shows(f) })
	for _, culprit := range blamed {
		if culprit.PinBack() == "" {
			continue
		}
		for _, m := range except(s.Job.Comparison.Between(r.Releases, culprit.At(culprit.PinBack())), taken...) {
			isBlamed := slices.ContainsFunc(blamed, func(other Search) bool { return other.Axis.Equal(m.Axis) })
			if !isBlamed && slices.ContainsFunc(brought, m.Axis.Covers) {
				return m, true
			}
		}
	}
	return job.Move{}, false
}
