package search

import (
	"cmp"
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// searches is the line's answer once it wants no more trials: first for the gravest failure, with all the culprits,
// and then for each further failure that has a boundary.
func (l *line) searches() []Search {
	a := l.assess(l.session.newRound(0))
	main := l.conclude(a.conclusion)
	main.Guessed = len(a.boundaries) > 0 && a.guessed(a.view, a.boundaries[0])
	main.Halted, main.Notes = a.resumable, append(main.Notes, a.unsettled...)
	var further []Search
	for _, c := range a.others {
		further = append(further, l.conclude(c))
	}
	if len(further) == 0 {
		return []Search{main}
	}
	isMain := func(s Search) bool { return finding.Same(s.Failure.Finding, main.Failure.Finding) }
	rank := func(s Search) int {
		if isMain(s) {
			return -1
		}
		return judge.Gravity(s.Failure.Finding)
	}
	slices.SortStableFunc(further, func(x, y Search) int { return rank(x) - rank(y) })
	all := append([]Search{main}, further...)
	// A sweep's failure is the sum of the further ones.
	culprits := all
	if l.sweep {
		culprits = further
	}
	for _, s := range culprits {
		all[0].Culprits = append(all[0].Culprits, Culprit{Boundaries: s.Boundaries, Failure: *s.Failure, Verdicts: s.Verdicts, Effects: s.Effects})
	}
	if !l.sweep {
		all[0].LastSound = l.lastSound(a)
	}
	return all
}

// lastSound is the oldest of the culprits' last good releases, if the gravest failure is not in it either.
func (l *line) lastSound(a *assessment) release.Version {
	oldest := slices.MinFunc(a.others, func(x, y conclusion) int { return x.boundaries[0].good - y.boundaries[0].good }).boundaries[0].good
	if oldest < a.boundaries[0].good && a.view.verdict(oldest) == judge.Good {
		return l.Candidates[oldest]
	}
	return ""
}

func (l *line) conclude(c conclusion) Search {
	v := c.view
	s := Search{
		Axis: l.axis, Held: l.axis.Move(l.held, l.Candidates[0]), Candidates: l.Candidates,
		Outcome: c.outcome, Why: c.why, Untried: c.untried, Confidence: c.confidence, Rate: c.rate,
	}
	for _, b := range c.boundaries {
		public := l.public(b)
		l.addEvidence(&public, v, b)
		s.Boundaries = append(s.Boundaries, public)
	}
	if len(c.boundaries) > 0 {
		l.noteTakenAlong(&s, c.boundaries[0])
	}
	for i, point := range l.Candidates {
		s.Verdicts = append(s.Verdicts, v.verdict(i))
		if len(l.byIndex[i]) > 0 && l.selections[i].String() != s.At(point).String() {
			s.Apart = append(s.Apart, l.selections[i])
		}
	}
	for _, t := range l.trials {
		if v.Verdict(t) != judge.Unknown {
			s.Trials = append(s.Trials, judged(v.Failure, t, l.version(t)))
		}
	}
	g := grouping{failure: v.Failure, passedOver: c.passedOver, several: l.sweep, version: l.version}
	if len(c.boundaries) > 0 {
		g.at, s.Effects = l.Candidates[c.boundaries[0].bad], l.effects(c.boundaries[0])
	} else if c.badEnd != none {
		g.at = l.Candidates[c.badEnd]
	}
	// Evidence comes from whole trials, where there are any, and so they go first.
	var counted []*trial.Trial
	for _, trials := range l.byIndex {
		counted = append(counted, slices.DeleteFunc(slices.Clone(trials), func(t *trial.Trial) bool { return t.Focus != nil })...)
		counted = append(counted, slices.DeleteFunc(slices.Clone(trials), func(t *trial.Trial) bool { return t.Focus == nil || v.Verdict(t) == judge.Unknown })...)
	}
	s.Failure, s.Others = g.of(counted)
	if v.trust == distrusted && l.focus != nil && v.In(l.focus.witness) != nil {
		s.Notes = append(s.Notes, "trials of only the failing resources did not show what the whole module does, so the search went on whole")
	}
	if s.Failure != nil && len(c.boundaries) > 0 {
		s.Failure.Finding = withShared(s.Failure.Finding, l.byIndex[c.boundaries[0].good])
	}
	return s
}

// withShared marks the attributes of a change that a good release's trials change too, and puts the others first.
func withShared(f finding.Finding, good []*trial.Trial) finding.Finding {
	shared := map[string]bool{}
	for _, t := range good {
		for _, other := range t.Observation.Findings {
			if other.Address == f.Address && other.Step == f.Step {
				for _, a := range other.Attributes {
					shared[a.Path] = !slices.ContainsFunc(f.Attributes, func(b finding.Attribute) bool { return b.Path == a.Path && b.Forces && !a.Forces })
				}
			}
		}
	}
	var own, rest []finding.Attribute
	for _, a := range f.Attributes {
		a.Shared = shared[a.Path]
		if a.Shared {
			rest = append(rest, a)
		} else {
			own = append(own, a)
		}
	}
	f.Attributes = append(own, rest...)
	return f
}

func (l *line) public(b boundary) Boundary {
	before, after, kind := b.good, b.bad, job.Regression
	if before > after {
		before, after, kind = after, before, job.Fix
	}
	return Boundary{Kind: kind, Before: l.Candidates[before], After: l.Candidates[after], Untested: slices.Clone(l.Candidates[before+1 : after])}
}

// grouping sorts what some trials showed into the failure and the rest.
type grouping struct {
	failure    *judge.Failure
	passedOver []*judge.Failure
	// several is set when the failure may be several, which are then told apart.
	several bool
	// at is the release whose evidence is preferred.
	at      release.Version
	version func(*trial.Trial) release.Version
}

// maxOthers keeps a state full of drift from burying the answer.
const maxOthers = 50

// of groups the findings of trials that are in the order of their releases.
func (g grouping) of(trials []*trial.Trial) (main *Group, others []Group) {
	for _, t := range trials {
		if f := g.failure.In(t); f != nil && (main == nil || g.version(t) == g.at && main.At != g.at) {
			main = &Group{Finding: *f, Focus: g.failure.Sample, At: g.version(t)}
		}
	}
	var places trial.Index[int]
	for _, t := range trials {
		for _, f := range t.Observation.Findings {
			if main != nil && g.isMain(main.Finding, t, f) {
				main.Versions = slices.Compact(append(main.Versions, g.version(t)))
				continue
			}
			if !judge.Unwanted(f) && !g.failure.Fits(f) {
				continue
			}
			like, i := places.Like(f), len(others)
			if at := slices.IndexFunc(like, func(i int) bool { return finding.Same(others[i].Finding, f) }); at >= 0 {
				i = like[at]
			} else {
				places.Add(f, i)
				others = append(others, Group{Finding: f, At: g.version(t)})
			}
			// A brief trial may have been the first to show it.
			if len(others[i].Finding.Attributes) == 0 && len(f.Attributes) > 0 {
				others[i].Finding, others[i].At = f, g.version(t)
			}
			others[i].Versions = slices.Compact(append(others[i].Versions, g.version(t)))
		}
	}
	slices.SortStableFunc(others, func(x, y Group) int {
		return cmp.Or(len(x.Finding.Class)-len(y.Finding.Class), judge.Gravity(x.Finding)-judge.Gravity(y.Finding))
	})
	others = others[:min(len(others), maxOthers)]
	for i, o := range others {
		others[i].SetAside = slices.ContainsFunc(g.passedOver, func(suspect *judge.Failure) bool { return suspect.Fits(o.Finding) })
	}
	return main, others
}

// isMain reports whether one of a trial's findings is the failure of which evidence is the chosen showing.
func (g grouping) isMain(evidence finding.Finding, t *trial.Trial, f finding.Finding) bool {
	first := g.failure.In(t)
	if first == nil || !g.failure.Fits(f) {
		return false
	}
	return finding.Same(evidence, f) || f.Kind == finding.Output || !g.several && first.Address == f.Address
}

// alone is the answer that one trial gives by itself.
func alone(q judge.Question, axis trial.Axis, t *trial.Trial) Search {
	point := axis.Point(t.Request.Releases)
	failure, shown := q.Nothing(), q.Shown(t)
	if len(shown) > 0 {
		failure, shown = shown[0], shown[1:]
	}
	one := judged(failure, t, point)
	s := Search{Axis: axis, Held: t.Request.Releases, Candidates: []release.Version{point}, Verdicts: []judge.Verdict{one.Verdict}, Trials: []Judged{one}}
	s.Outcome = map[judge.Verdict]Outcome{judge.Good: NotReproduced, judge.Bad: AlwaysBad, judge.Untestable: Inconclusive}[one.Verdict]
	g := grouping{failure: failure, passedOver: shown, at: point, version: func(*trial.Trial) release.Version { return point }}
	s.Failure, s.Others = g.of([]*trial.Trial{t})
	return s
}
