package search

import (
	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/release"
)

// Judge judges one trial by itself, against the stated failure or else the gravest that it shows.
func Judge(cfg Config, obs finding.Observation) Result {
	cfg = Config{Candidates: []release.Version{cfg.Bad}, Steps: cfg.Steps, Failure: cfg.Failure, Predicate: cfg.Predicate, Suspect: cfg.Suspect, Bad: cfg.Bad}
	s := New(cfg)
	obs.Halt = ""
	s.Restore(Probe{Version: cfg.Bad, Steps: cfg.Steps, Purpose: End}, obs)
	return s.final()
}

// Compare judges two trials that need not differ by one release. Its failure is the gravest that the second shows
// and the first does not, and its two verdicts are against that. If there is none, they are against what both show.
func Compare(cfg Config, first, second finding.Observation) Result {
	ends := []release.Version{"first", "second"}
	s := New(Config{Candidates: ends, Steps: cfg.Steps, Failure: cfg.Failure, Predicate: cfg.Predicate, Suspect: cfg.Suspect, Good: ends[0], Bad: ends[1]})
	// Confirming is the caller's business, so each counts twice.
	for range 2 {
		s.Restore(Probe{Version: ends[0], Steps: cfg.Steps}, first)
		s.Restore(Probe{Version: ends[1], Steps: cfg.Steps}, second)
	}
	return s.final()
}

// final is the result when there will be no more trials, so that one spoilt by trouble stays so.
func (s *Search) final() Result {
	result := s.Result()
	if result.Outcome == "" {
		result.Outcome = Inconclusive
	}
	return result
}
