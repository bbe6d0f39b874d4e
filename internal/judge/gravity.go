package judge

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/scenario"
)

// The ranks of gravity. A lower one is graver.
const (
	crashes  = 0
	errs     = 1
	destroys = 2
	updates  = 4
	// A value that merely becomes unknown is most likely another change's effect.
	onlyUnknown = 3
	// A plan from empty state or after an edit is expected to have changes.
	expected = 10
	harmless = 20
)

// Gravity ranks a finding. The gravest has the lowest rank.
func Gravity(f finding.Finding) int {
	switch f.Kind {
	case finding.Crash:
		return crashes
	case finding.Error, finding.Timeout:
		return errs
	case finding.Exec:
		if f.Unverified() {
			return errs
		}
	case finding.Change:
		rank := updates
		if Grave(f) {
			rank = destroys
		}
		if telling := f.Telling(); len(telling) > 0 && telling[0].After == finding.Unknown {
			rank += onlyUnknown
		}
		if Expected(f) {
			rank += expected
		}
		return rank
	}
	return harmless
}

// Expected reports whether a change may be no failure at all: its plan starts from empty state or follows an edit, or
// it may come from comparing the copy's path with the one that the state was made at.
func Expected(f finding.Finding) bool {
	return f.Kind == finding.Change && (f.Basis == "" || f.UsesPath && f.Basis == finding.SameConfig)
}

// Grave reports whether a finding is anything but a change that leaves its object in place.
func Grave(f finding.Finding) bool {
	return f.Kind != finding.Change || f.Action == finding.Replace || f.Action == finding.Delete
}

// Unwanted reports whether a finding is worth a mention though nobody asked about it.
func Unwanted(f finding.Finding) bool { return Gravity(f) < expected || f.Basis != "" }

// Distinct lists the distinct failures that some trials show, the gravest first. A change counts once for each
// attribute. Trouble in the environment counts only with ownTrouble, which says that it stays with these trials' release.
func (q Question) Distinct(trials []*trial.Trial, ownTrouble bool) (all []finding.Finding) {
	narrowed := newFilter(q.Stated)
	narrowed.Kind = scenario.Auto
	var known trial.Index[int]
	byPlace := map[place][]finding.Finding{}
	for _, t := range trials {
		for _, whole := range t.Observation.Findings {
			for _, f := range append(whole.Split(), besideReplacement(whole)...) {
				if !counts(f) || !narrowed.ofKind(f) || !narrowed.narrows(f) || f.Class == finding.Environment && !ownTrouble {
					continue
				}
				if q.Ignore != nil && q.Ignore(f) {
					continue
				}
				// Releases differ in how many of a change's effects they show. It is the change itself that is a suspect.
				if f.Action == finding.Update && len(f.Attributes) == 1 && f.Attributes[0].Follows && q.Stated.Attribute == "" {
					continue
				}
				at := placeOf(f)
				if !slices.ContainsFunc(known.Like(f), func(i int) bool { return placeOf(all[i]) == at && finding.Same(f, all[i]) }) {
					known.Add(f, len(all))
					all = append(all, f)
					byPlace[at] = append(byPlace[at], f)
				}
			}
		}
	}
	// The core reports errors in no fixed order.
	slices.SortStableFunc(all, func(a, b finding.Finding) int {
		return cmp.Or(Gravity(a)-Gravity(b), a.Step-b.Step, strings.Compare(a.Address, b.Address))
	})
	return withWholeReplacements(all, byPlace)
}

// besideReplacement has an update for each attribute that a replacement takes from one value to another without being
// forced by it. A new default would else hide behind an edit that replaces the resource.
func besideReplacement(f finding.Finding) (updates []finding.Finding) {
	if f.Action != finding.Replace || f.Basis != finding.SameConfig || !slices.ContainsFunc(f.Attributes, func(a finding.Attribute) bool { return a.Forces }) {
		return nil
	}
	unset := []string{"", "null", `""`, "[]", "{}", finding.Unknown, finding.Masked}
	for _, a := range f.Attributes {
		if !a.Forces && !a.Drifted && !slices.Contains(unset, a.Before) && !slices.Contains(unset, a.After) {
			update := f
			update.Action, update.Attributes, update.Reason, update.Cause = finding.Update, []finding.Attribute{a}, "", nil
			updates = append(updates, update)
		}
	}
	return updates
}

// place is the plan and the resource that a change is in. All other findings share the zero place.
type place struct {
	step    int
	address string
}

func placeOf(f finding.Finding) place {
	if f.Kind != finding.Change {
		return place{}
	}
	return place{f.Step, f.Address}
}

// withWholeReplacements puts a replacement that several attributes force before its parts. A release that drops
// only some of them still replaces the resource, so one part alone is the failure only if no release is free of all.
func withWholeReplacements(parts []finding.Finding, byPlace map[place][]finding.Finding) (all []finding.Finding) {
	for _, f := range parts {
		if f.Action == finding.Replace {
			whole := f
			whole.Attributes = slices.Clone(f.Attributes)
			for _, other := range byPlace[placeOf(f)] {
				if other.Action == finding.Replace && !slices.Equal(other.Attributes, f.Attributes) {
					whole.Attributes = append(whole.Attributes, other.Attributes...)
				}
			}
			delete(byPlace, placeOf(f))
			if len(whole.Attributes) > 1 {
				all = append(all, whole)
			}
		}
		all = append(all, f)
	}
	return all
}

// WholeFirst orders two failures of equal gravity: a replacement that several attributes force comes before one that
// a single attribute does.
func WholeFirst(x, y *Failure) int {
	whole := func(f *Failure) int { return min(max(len(f.Sample.Attributes), 1), 2) }
	return whole(y) - whole(x)
}
