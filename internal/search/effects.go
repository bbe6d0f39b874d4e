package search

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/tf/mend"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// Effects are what one regression means for the module, as a list of things to do.
type Effects struct {
	// Brings is every error and change that the first bad release shows and the last good one does not, the gravest first.
	Brings []Alike `json:"brings,omitempty"`
	// Deprecations are the warnings of that kind which the last good release already gives.
	Deprecations []Alike `json:"deprecations,omitempty"`
}

// Alike is a finding, and all the resources on which it reads the same.
type Alike struct {
	Finding   finding.Finding `json:"finding"`
	Addresses []trial.Address `json:"addresses,omitempty"`
}

// effects compares the two sides of a regression.
func (l *line) effects(b boundary) (e Effects) {
	bad, _ := l.witnesses(b.bad)
	good, _ := l.witnesses(b.good)
	if b.good > b.bad || len(bad) == 0 || len(good) == 0 {
		return e
	}
	for _, f := range bad[0].Observation.Findings {
		isNew := func(part finding.Finding) bool {
			failure := l.question.Like(part)
			failure.Study(good[0])
			return failure.Verdict(good[0]) == judge.Good
		}
		if !judge.Unwanted(f) || f.Setup || !slices.ContainsFunc(f.Split(), isNew) {
			continue
		}
		// An update may also hold old drift.
		if f.Action == finding.Update {
			f.Attributes = slices.DeleteFunc(slices.Clone(f.Attributes), func(a finding.Attribute) bool {
				part := f
				part.Attributes = []finding.Attribute{a}
				return !isNew(part)
			})
		}
		e.Brings = addAlike(e.Brings, f)
	}
	slices.SortStableFunc(e.Brings, func(x, y Alike) int {
		return cmp.Or(judge.Gravity(x.Finding)-judge.Gravity(y.Finding), strings.Compare(x.Finding.Address, y.Finding.Address))
	})
	for _, f := range good[0].Observation.Findings {
		if mend.IsDeprecation(f) {
			e.Deprecations = addAlike(e.Deprecations, f)
		}
	}
	e.Brings, e.Deprecations = e.Brings[:min(len(e.Brings), maxOthers)], e.Deprecations[:min(len(e.Deprecations), maxOthers)]
	return e
}

func addAlike(groups []Alike, f finding.Finding) []Alike {
	i := slices.IndexFunc(groups, func(g Alike) bool { return alike(g.Finding, f) })
	if i < 0 {
		i = len(groups)
		groups = append(groups, Alike{Finding: f})
	}
	// The core reports in no fixed order, and the same finding should stand for the group each time.
	if f.Address < groups[i].Finding.Address {
		groups[i].Finding = f
	}
	at, known := slices.BinarySearch(groups[i].Addresses, trial.Address(f.Address))
	if !known && f.Address != "" {
		groups[i].Addresses = slices.Insert(groups[i].Addresses, at, trial.Address(f.Address))
	}
	return groups
}

// alike reports whether two findings read the same but for their resources: diagnostics on one type of resource, or
// changes of the same attributes.
func alike(a, b finding.Finding) bool {
	if a.Kind != b.Kind || a.Action != b.Action {
		return false
	}
	if a.Kind == finding.Change {
		return slices.EqualFunc(a.Telling(), b.Telling(), func(x, y finding.Attribute) bool { return x.Path == y.Path })
	}
	sameType := a.Type() == b.Type()
	a.Address, b.Address = "", ""
	return sameType && finding.Same(a, b)
}
