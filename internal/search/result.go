package search

import (
	"cmp"
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/release"
)

// Outcome is how a search ended.
type Outcome string

// The outcomes.
const (
	Found         Outcome = "found"
	Ambiguous     Outcome = "ambiguous"
	AlwaysBad     Outcome = "always_bad"
	NotReproduced Outcome = "not_reproduced"
	Inconclusive  Outcome = "inconclusive"
)

// Result is the answer, or as much of it as is known.
type Result struct {
	// Outcome is empty until the search is over.
	Outcome Outcome `json:"outcome"`
	Why     string  `json:"why,omitempty"`
	// Halted is set when the search gave up because of trouble around it, so that it is worth resuming.
	Halted     bool       `json:"halted,omitempty"`
	Boundaries []Boundary `json:"boundaries,omitempty"`
	// Failure is the one that the verdicts are about, as the release at a boundary shows it.
	Failure *Group  `json:"failure,omitempty"`
	Others  []Group `json:"others,omitempty"`
	// Verdicts has one for each candidate.
	Verdicts []Verdict `json:"verdicts"`
	Trials   []Trial   `json:"trials"`
	// Untried counts the candidates beyond the untestable ones that an always_bad leaves open.
	Untried int `json:"untried,omitempty"`
	// Confidence and Rate are a flaky search's.
	Confidence float64 `json:"confidence,omitempty"`
	Rate       float64 `json:"rate,omitempty"`
}

// Boundary is where the verdict changes.
type Boundary struct {
	Kind          Find
	Before, After release.Version
	Untested      []release.Version
}

// Group is a failure and the releases that it was seen in.
type Group struct {
	// Finding is whole, as At showed it. Focus is the part of it that was learnt, if one was.
	Finding  finding.Finding   `json:"finding"`
	Focus    *finding.Finding  `json:"focus,omitempty"`
	At       release.Version   `json:"at"`
	Versions []release.Version `json:"versions"`
	// SetAside is set for what the bad end shows too, and was not taken for the failure.
	SetAside bool `json:"set_aside,omitempty"`
}

// Trial is a finished run, judged against the final failure.
type Trial struct {
	Probe
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason,omitempty"`
	// Headline is the reason without any message or value.
	Headline    string              `json:"headline,omitempty"`
	Observation finding.Observation `json:"observation"`
}

func (v view) trial(r *run) Trial {
	verdict := v.judge(r)
	if verdict == void {
		verdict = Untestable
	}
	return Trial{Probe: r.Probe, Verdict: verdict, Reason: v.reason(r, false), Headline: v.reason(r, true), Observation: r.obs}
}

// Progress is what is worth showing while the search runs.
type Progress struct {
	// Last is the trial that finished last, judged against the failure as it is known now.
	Last Trial
	// Judged is set once there is a failure to judge against.
	Judged bool
	// Ranges are where the boundaries are known to lie, and Left how many candidates in them are untried.
	Ranges []Boundary
	Left   int
	// Remaining is about how many trials are still to come.
	Remaining int
}

// Progress describes the search after at least one trial.
func (s *Search) Progress() Progress {
	a := s.assess(0)
	p := Progress{Last: a.view.trial(s.runs[len(s.runs)-1]), Judged: a.view.point != nil || a.done, Ranges: a.public()}
	for _, b := range a.boundaries {
		left := 0
		for i := min(b.good, b.bad) + 1; i < max(b.good, b.bad); i++ {
			if a.view.verdict(i) == unknown {
				left++
			}
		}
		p.Left, p.Remaining = p.Left+left, p.Remaining+bitsFor(left+1)+2
	}
	if len(a.boundaries) == 0 || s.cfg.Flaky {
		p.Remaining = max(1, s.cfg.Estimate()-len(s.runs))
	}
	if a.done {
		p.Remaining = 0
	}
	return p
}

func (a *assessment) public() (all []Boundary) {
	for _, b := range a.boundaries {
		before, after, kind := b.good, b.bad, Regression
		if before > after {
			before, after, kind = after, before, Fix
		}
		all = append(all, Boundary{Kind: kind, Before: a.cfg.Candidates[before], After: a.cfg.Candidates[after], Untested: slices.Clone(a.cfg.Candidates[before+1 : after])})
	}
	return all
}

// Result is the answer once Next has nothing more to ask and nothing is in flight.
func (s *Search) Result() Result {
	a := s.assess(0)
	v := a.view
	result := Result{Why: a.why, Halted: a.resumable, Untried: a.untried, Confidence: a.confidence, Rate: a.rate, Verdicts: make([]Verdict, len(s.cfg.Candidates))}
	if a.done {
		result.Outcome, result.Boundaries = a.outcome, a.public()
	}
	for i := range result.Verdicts {
		result.Verdicts[i] = v.verdict(i)
	}
	for _, r := range s.runs {
		if v.judge(r) != unknown {
			result.Trials = append(result.Trials, v.trial(r))
		}
	}
	result.Failure, result.Others = a.failures()
	return result
}

// maxOthers keeps a state full of drift from burying the answer.
const maxOthers = 50

// failures groups what the runs showed.
func (a *assessment) failures() (main *Group, others []Group) {
	v := a.view
	runs := slices.Clone(a.runs)
	slices.SortStableFunc(runs, func(x, y *run) int { return x.index - y.index })
	at := a.badEnd
	if len(a.boundaries) > 0 {
		at = a.boundaries[0].bad
	}
	for _, r := range runs {
		if f := v.in(r); f != nil && (main == nil || r.index == at && main.At != r.Version) {
			main = &Group{Finding: *f, Focus: v.sample, At: r.Version}
		}
	}
	// A sweep's failure may be several, which are then told apart.
	isMain := func(r *run, f finding.Finding) bool {
		return main != nil && v.in(r) != nil && judged(f) && v.fits(f) && (finding.Same(main.Finding, f) || f.Kind == finding.Output || !a.cfg.Sweep && v.in(r).Address == f.Address)
	}
	for _, r := range runs {
		for _, f := range r.obs.Findings {
			if isMain(r, f) {
				main.Versions = slices.Compact(append(main.Versions, r.Version))
				continue
			}
			if expected := f.Kind == finding.Change && f.Basis == ""; !v.fits(f) && (expected || gravity(f) >= 20) {
				continue
			}
			i := slices.IndexFunc(others, func(g Group) bool { return finding.Same(g.Finding, f) })
			if i < 0 {
				aside := slices.ContainsFunc(a.passedOver, func(c *criterion) bool { return c.fits(f) })
				i, others = len(others), append(others, Group{Finding: f, At: r.Version, SetAside: aside})
			}
			others[i].Versions = slices.Compact(append(others[i].Versions, r.Version))
		}
	}
	slices.SortStableFunc(others, func(x, y Group) int {
		return cmp.Or(len(x.Finding.Class)-len(y.Finding.Class), gravity(x.Finding)-gravity(y.Finding))
	})
	return main, others[:min(len(others), maxOthers)]
}
