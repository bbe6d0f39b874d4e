// Package judge says what a trial means. A [Question] is what the user asks, a [Failure] is one answer to "what
// exactly is wrong?", and a [Verdict] is what a trial says about one failure. It has no I/O and no clock.
package judge

import (
	"cmp"
	"slices"

	"github.com/tfbisect/tfbisect/internal/tf/address"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// Question says which findings may be the failure. Its regular expression must be valid.
type Question struct {
	Stated scenario.Failure
	// Predicate, if set, says in place of Stated which findings make a release bad.
	Predicate func(finding.Finding) bool
	// Only, if set, is the one failure that is looked for.
	Only *finding.Finding
	// Ignore, if set, says which findings are not to be learnt as a failure.
	Ignore func(finding.Finding) bool
	// Steps is how many steps a whole trial has.
	Steps int
	// Present, if set, is the commit whose failures are asked about, in trials that all start from one state. Another
	// commit shows the same change only if it plans the same values: otherwise it is another edit of that attribute.
	Present release.Version
}

// Ignoring is the question that also leaves out some more findings.
func (q Question) Ignoring(more func(finding.Finding) bool) Question {
	before := q.Ignore
	q.Ignore = func(f finding.Finding) bool { return more(f) || before != nil && before(f) }
	return q
}

// Open reports whether the failure is left to be learnt from the trials.
func (q Question) Open() bool {
	return q.Predicate == nil && q.Only == nil && cmp.Or(q.Stated.Kind, scenario.Auto) == scenario.Auto
}

// ComparesOutput reports whether the failure is an output that differs from the good end's.
func (q Question) ComparesOutput() bool {
	return q.Predicate == nil && q.Stated.Kind == scenario.Output && q.Stated.Want == nil
}

// Output is the judged output as the first of some trials gave it. It is nil unless outputs are compared.
func (q Question) Output(trials []*trial.Trial) *finding.Finding {
	if !q.ComparesOutput() {
		return nil
	}
	for _, t := range trials {
		if i := slices.IndexFunc(t.Observation.Findings, func(f finding.Finding) bool { return f.Kind == finding.Output }); i >= 0 {
			return &t.Observation.Findings[i]
		}
	}
	return nil
}

// Matching is the failure that any finding which fits makes.
func (q Question) Matching(fits func(finding.Finding) bool) *Failure {
	return &Failure{fits: fits, steps: q.Steps, found: map[*trial.Trial]*finding.Finding{}, verdicts: map[*trial.Trial]Verdict{}}
}

// AnyOf is the failure that any of some others makes, each of which has a sample.
func (q Question) AnyOf(parts []*Failure) *Failure {
	var filed trial.Index[*Failure]
	for _, f := range parts {
		filed.Add(*f.Sample, f)
	}
	// These fit more than what is the same as their sample.
	withNames := slices.DeleteFunc(slices.Clone(parts), func(f *Failure) bool { return f.steadyWords == nil })
	return q.Matching(func(found finding.Finding) bool {
		return slices.ContainsFunc(append(filed.Like(found), withNames...), func(f *Failure) bool { return f.Fits(found) })
	})
}

// Nothing stands for the failure while none is known: a trial that runs to its end is good.
func (q Question) Nothing() *Failure { return q.Matching(func(finding.Finding) bool { return false }) }

// Like is the failure that one finding is a sample of.
func (q Question) Like(sample finding.Finding) *Failure {
	failure := q.Matching(func(f finding.Finding) bool {
		// The plan that first creates a resource is not the one that keeps wanting to.
		sameStep := f.Kind != finding.Change || f.Step == sample.Step
		return f.Kind == sample.Kind && sameStep && (finding.Same(sample, f) || worsens(sample, f))
	})
	failure.Sample, failure.point, failure.present = &sample, &sample, q.Present
	failure.Tentative = sample.Kind == finding.Output || Expected(sample)
	return failure
}

// worsens reports whether f replaces a resource, and changes the very attribute that sample only updates. The update is
// then a milder form of the same change, and the release with the replacement is not the one to pin.
func worsens(sample, f finding.Finding) bool {
	if sample.Action != finding.Update || f.Action != finding.Replace || sample.Address != f.Address {
		return false
	}
	return slices.ContainsFunc(f.Attributes, func(changed finding.Attribute) bool {
		// A replacement makes every computed attribute unknown, which says nothing of any one of them.
		telling := changed.Forces || changed.After != finding.Unknown
		return telling && slices.ContainsFunc(sample.Attributes, func(a finding.Attribute) bool {
			return address.Within(a.Path, changed.Path) || address.Within(changed.Path, a.Path)
		})
	})
}

// SameValues reports whether two findings agree on the new value of each attribute for which both know one.
func SameValues(a, b finding.Finding) bool {
	differs := func(x finding.Attribute) bool {
		return slices.ContainsFunc(b.Attributes, func(y finding.Attribute) bool {
			return x.Path == y.Path && !x.SameAfter(y) && x.After != finding.Unknown && y.After != finding.Unknown
		})
	}
	return !slices.ContainsFunc(a.Attributes, differs)
}

// DiffersFrom is the failure of an output that is not the given one.
func (q Question) DiffersFrom(output finding.Finding) *Failure {
	return q.Matching(func(f finding.Finding) bool { return f.Kind == finding.Output && !finding.Same(output, f) })
}

// Unfit reports whether an error says that a release cannot take on the configuration at all. That is a failure where
// the bad end shows it. In any other release it only keeps the failure from showing.
func Unfit(f finding.Finding) bool {
	return f.Class == finding.Unsupported || f.Class == finding.NoSchema
}

// AsStated is the failure as the scenario or the predicate states it. Trouble in the environment, and without a match
// an error that is [Unfit], are not what anyone means by it, unless they are among the accepted.
func (q Question) AsStated(accepted []finding.Finding) *Failure {
	stated := newFilter(q.Stated)
	return q.Matching(func(f finding.Finding) bool {
		doubtful := f.Class == finding.Environment || Unfit(f) && stated.Match == "" && q.Predicate == nil
		if doubtful && !slices.ContainsFunc(accepted, func(a finding.Finding) bool { return finding.Same(a, f) }) {
			return false
		}
		if q.Predicate != nil {
			return q.Predicate(f)
		}
		return stated.ofKind(f) && stated.narrows(f)
	})
}

// Suspects lists what the failure may be, the gravest first, given trials of the bad end and of the good one.
// OwnTrouble is as in [Question.Distinct].
func (q Question) Suspects(bad, good []*trial.Trial, ownTrouble bool) (all []*Failure) {
	switch {
	case q.Only != nil:
		only := q.Like(*q.Only)
		only.Tentative = false
		return []*Failure{only}
	case q.Output(good) != nil:
		return []*Failure{q.DiffersFrom(*q.Output(good))}
	case q.Output(bad) != nil:
		return []*Failure{q.Like(*q.Output(bad))}
	case q.ComparesOutput():
		return nil
	case !q.Open():
		return []*Failure{q.AsStated(q.Distinct(bad, ownTrouble))}
	}
	for _, f := range q.Distinct(bad, ownTrouble) {
		all = append(all, q.Like(f))
	}
	return all
}

// Shown lists the failures that a trial shows by itself, the gravest first.
func (q Question) Shown(t *trial.Trial) []*Failure {
	if Troubled(t) && q.Only == nil {
		return nil
	}
	return slices.DeleteFunc(q.shown(t, nil, false), func(f *Failure) bool { return f.Tentative })
}

func (q Question) shown(t *trial.Trial, good []*trial.Trial, ownTrouble bool) []*Failure {
	all := slices.DeleteFunc(q.Suspects([]*trial.Trial{t}, good, ownTrouble), func(f *Failure) bool {
		f.Study(t)
		return f.In(t) == nil
	})
	slices.SortStableFunc(all, func(x, y *Failure) int {
		if x.Sample == nil {
			return 0
		}
		return cmp.Or(Gravity(*x.Sample)-Gravity(*y.Sample), WholeFirst(x, y))
	})
	return all
}

// Gravest is the gravest failure that a trial shows by itself, or else [Question.Nothing].
func (q Question) Gravest(t *trial.Trial) *Failure {
	if shown := q.Shown(t); len(shown) > 0 {
		return shown[0]
	}
	return q.Nothing()
}

// Compare judges one trial against an earlier state of things, from which it may differ on several axes. The verdict
// is bad if it shows a failure that before is seen to lack, and good if it shows nothing but what before does too.
// The failure is the one that decided. OwnTrouble is as in [Question.Distinct].
func (q Question) Compare(before, after *trial.Trial, ownTrouble bool) (Verdict, *Failure) {
	nothing := q.Nothing()
	if Troubled(after) && !ownTrouble {
		return Untestable, nothing
	}
	var undecided *Failure
	for _, f := range q.shown(after, []*trial.Trial{before}, ownTrouble) {
		f.Study(before)
		switch verdict := f.Verdict(before); {
		case verdict == Good:
			return Bad, f
		case undecided == nil && (verdict != Bad || !f.Tentative):
			undecided = f
		// Drift that both share must not pass for the answer on a resource that the earlier files lack.
		case !f.Tentative && f.lacksResource(before):
			undecided = f
		}
	}
	switch {
	case undecided != nil && undecided.Verdict(before) == Bad:
		return Good, undecided
	case undecided != nil:
		return Untestable, undecided
	}
	return nothing.Verdict(after).Public(), nothing
}
