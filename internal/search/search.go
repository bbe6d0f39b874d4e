// Package search learns the failure, judges trials and picks the next ones.
//
// It is a state machine with no I/O, goroutines or clock. Its only state is the list of finished runs and of those
// in flight: every call works the answer out afresh from them. So a run that changes the picture, say by showing
// that the failure first learnt is in every release, simply leads to other conclusions.
package search

import (
	"slices"
	"time"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// Find says on which side of the bad end to search.
type Find string

// The sides. The empty one is a fix when the bad end is older than the good one, and else a regression.
const (
	Regression Find = "regression"
	Fix        Find = "fix"
	Both       Find = "both"
)

// Config is what a search starts from. Every version in it must be a candidate, or it is ignored.
type Config struct {
	// Candidates are in ascending order.
	Candidates []release.Version `json:"candidates"`
	// Cached are the candidates that need no download.
	Cached []release.Version `json:"cached,omitempty"`
	// Steps is how many the scenario has.
	Steps   int              `json:"steps"`
	Failure scenario.Failure `json:"failure"`
	// Predicate, if set, says in place of Failure which findings make a release bad.
	Predicate func(finding.Finding) bool `json:"-"`
	// Suspect, if set, is the one failure that is looked for.
	Suspect *finding.Finding `json:"suspect,omitempty"`

	Good release.Version `json:"good,omitempty"`
	Bad  release.Version `json:"bad,omitempty"`
	// BadDefaults are tried in turn when no bad end is given. Without any, it is the newest candidate.
	BadDefaults []release.Version `json:"bad_defaults,omitempty"`
	// GoodHints are tried first when no good end is given.
	GoodHints []release.Version `json:"good_hints,omitempty"`

	Find      Find `json:"find,omitempty"`
	Sweep     bool `json:"sweep,omitempty"`
	TryNewest bool `json:"try_newest,omitempty"`
	Flaky     bool `json:"flaky,omitempty"`
}

// Purpose says why a trial is run.
type Purpose string

// The purposes of a trial.
const (
	End     Purpose = "end"
	Narrow  Purpose = "search"
	Confirm Purpose = "confirm"
	Retry   Purpose = "retry"
	Control Purpose = "control"
	Newest  Purpose = "newest"
)

// Probe is a trial to run.
type Probe struct {
	ID      int             `json:"id"`
	Version release.Version `json:"version"`
	// Steps is how many of the scenario's steps it needs.
	Steps   int     `json:"steps"`
	Purpose Purpose `json:"purpose"`
	// Wait is how long to back off before it starts.
	Wait time.Duration `json:"wait,omitempty"`
}

type run struct {
	Probe
	index int
	// after is how many runs had finished when this one started, and seq its own place among them.
	after, seq int
	obs        finding.Observation
}

// Search is one search. It is not safe for concurrent use.
type Search struct {
	cfg       Config
	index     map[release.Version]int
	cached    []bool
	good, bad int
	runs      []*run
	byIndex   [][]*run
	flying    []*run
	lastID    int
	// known keeps criteria from call to call, and with them what they have already judged.
	known map[string][]*criterion
}

// New starts a search. The failure's regular expression must be valid.
func New(cfg Config) *Search {
	n := len(cfg.Candidates)
	s := &Search{cfg: cfg, index: make(map[release.Version]int, n), cached: make([]bool, n), byIndex: make([][]*run, n), known: map[string][]*criterion{}}
	for i, v := range cfg.Candidates {
		s.index[v] = i
	}
	for _, i := range s.indexes(cfg.Cached...) {
		s.cached[i] = true
	}
	s.good, s.bad = s.at(cfg.Good), s.at(cfg.Bad)
	if s.cfg.Find == "" {
		s.cfg.Find = Regression
		if s.bad >= 0 && s.bad < s.good {
			s.cfg.Find = Fix
		}
	}
	return s
}

// none is the index of no candidate.
const none = -1

func (s *Search) at(v release.Version) int {
	if i, ok := s.index[v]; ok {
		return i
	}
	return none
}

func (s *Search) indexes(versions ...release.Version) (all []int) {
	for _, v := range versions {
		if i := s.at(v); i != none {
			all = append(all, i)
		}
	}
	return all
}

// Next returns up to free trials to start now, and takes them as started. When it returns none and none is in
// flight, the search is over.
func (s *Search) Next(free int) []Probe {
	var probes []Probe
	for _, r := range s.assess(free).wants {
		s.lastID++
		r.ID, r.after = s.lastID, len(s.runs)
		s.flying = append(s.flying, r)
		probes = append(probes, r.Probe)
	}
	return probes
}

// Ahead lists releases that the search is likely to want once it has n more slots, for fetching them early.
func (s *Search) Ahead(n int) (versions []release.Version) {
	for _, r := range s.assess(n).wants {
		if !s.cached[r.index] && len(s.byIndex[r.index]) == 0 {
			versions = append(versions, r.Version)
		}
	}
	return versions
}

// Fetched says that a release needs no more downloading, which makes it the better of two equally good choices.
func (s *Search) Fetched(v release.Version) {
	if i := s.at(v); i != none {
		s.cached[i] = true
	}
}

// Record takes what a trial saw.
func (s *Search) Record(id int, obs finding.Observation) {
	if r := s.land(id); r != nil {
		s.add(r, obs)
	}
}

// Drop forgets a trial that was cancelled.
func (s *Search) Drop(id int) { s.land(id) }

func (s *Search) land(id int) *run {
	i := slices.IndexFunc(s.flying, func(r *run) bool { return r.ID == id })
	if i < 0 {
		return nil
	}
	r := s.flying[i]
	s.flying = slices.Delete(s.flying, i, i+1)
	return r
}

// Restore takes a trial that finished before the search began.
func (s *Search) Restore(p Probe, obs finding.Observation) {
	if i := s.at(p.Version); i != none {
		s.lastID++
		p.ID = s.lastID
		s.add(&run{Probe: p, index: i, after: len(s.runs)}, obs)
	}
}

func (s *Search) add(r *run, obs finding.Observation) {
	r.obs, r.seq = obs, len(s.runs)
	s.runs, s.byIndex[r.index] = append(s.runs, r), append(s.byIndex[r.index], r)
}

// Obsolete lists the trials in flight whose answer no longer matters.
func (s *Search) Obsolete() (ids []int) {
	a := s.assess(0)
	for _, r := range s.flying {
		if !a.matters(r.index) {
			ids = append(ids, r.ID)
		}
	}
	return ids
}

// Estimate is about how many trials the search will take, run one at a time.
func (c Config) Estimate() int {
	s := New(c)
	n, halvings := len(c.Candidates), func(n int) int { return bitsFor(max(n, 1)) }
	trials := 2 + 2*halvings(n)
	switch {
	case c.Sweep:
		return n + 2
	case s.good != none && s.bad != none:
		trials = 4 + halvings(max(s.good, s.bad)-min(s.good, s.bad))
	case s.good != none:
		trials = 4 + halvings(n-s.good)
	}
	if c.Find == Both {
		trials += 3 + halvings(n)
	}
	if trials = min(trials, n+4); c.Flaky {
		return 8 * trials
	}
	return trials
}
