package mend

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/tf/address"
)

// Difference is something that a trial with the new releases shows, and the plan with the old ones does not.
type Difference struct {
	finding.Finding
	// Tolerable is set for a deprecation, and for an update in place that the release makes by itself.
	Tolerable bool
}

// Tolerable reports whether all of some differences are.
func Tolerable(all []Difference) bool {
	return !slices.ContainsFunc(all, func(d Difference) bool { return !d.Tolerable })
}

// rank orders differences so that none follows from one of a later rank.
type rank int

const (
	stops rank = iota
	comesOrGoes
	getsValue
	follows
	warns
)

func (d Difference) rank() rank {
	isKnown := func(a finding.Attribute) bool { return a.After != finding.Unknown }
	switch {
	case d.Kind == finding.Warning:
		return warns
	case d.Kind == finding.Output:
		return follows
	case d.Kind != finding.Change:
		return stops
	case d.Action != finding.Update && d.Action != finding.Replace:
		return comesOrGoes
	case slices.ContainsFunc(d.Attributes, isKnown):
		return getsValue
	}
	return follows
}

// Differences holds what a trial of some edits found against what the old releases planned. What may be a cause comes
// before what may follow from it.
func (m *Mender) Differences(edits []Edit, found []finding.Finding) (all []Difference) {
	for _, f := range found {
		if d := (Difference{Finding: f}); d.rank() == stops {
			all = append(all, d)
		}
	}
	if len(all) == 0 {
		all = comparison{m, edits}.of(found)
	}
	// The core reports in no fixed order.
	slices.SortStableFunc(all, func(a, b Difference) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Address, b.Address), cmp.Compare(a.Text(), b.Text()))
	})
	return all
}

type comparison struct {
	*Mender
	edits []Edit
}

func (c comparison) of(found []finding.Finding) (all []Difference) {
	changes, outputs := map[string]finding.Finding{}, map[string]finding.Finding{}
	for _, f := range c.Planned {
		switch f.Kind {
		case finding.Change:
			changes[c.movedTo(f.Address)] = f
		case finding.Output:
			outputs[f.Name] = f
		}
	}
	for _, f := range found {
		switch was := outputs[f.Name]; {
		case f.Kind == finding.Change:
			all = append(all, c.ofChange(changes[f.Address], f)...)
			delete(changes, f.Address)
		case f.Kind == finding.Output && was.Digest != "" && was.Digest != f.Digest:
			f.Value = cmp.Or(f.Value, "changed")
			all = append(all, Difference{Finding: f})
		case f.Kind == finding.Warning && (IsDeprecation(f) || c.IsBlamed(f)):
			all = append(all, Difference{f, !c.IsBlamed(f)})
		}
	}
	// An object that is no longer created is as good as deleted.
	for _, f := range changes {
		if f.Action == finding.Create {
			f.Action, f.Attributes = finding.Delete, slices.Clone(f.Attributes)
			for i, a := range f.Attributes {
				f.Attributes[i] = finding.Attribute{Path: a.Path, Before: a.After}
			}
			all = append(all, Difference{Finding: f})
		}
	}
	return all
}

// movedTo is the address that the edits give an object.
func (c comparison) movedTo(object string) string {
	for _, e := range c.edits {
		for _, m := range e.moves {
			if m.from == object {
				return m.to
			}
		}
	}
	return object
}

// ofChange compares one object's change with its old one, which may be the zero value.
func (c comparison) ofChange(was, now finding.Finding) []Difference {
	switch {
	case now.Action == finding.Forget && c.movedTo(now.Address) != now.Address:
		return nil
	case now.Action == finding.Create && was.Action == finding.Create:
		return c.updates(now, c.otherValues(was, now))
	case now.Action == finding.Update, now.Action == finding.Replace && was.Action == finding.Replace:
		// What both plan is drift, or a change of the user's own.
		return c.updates(now, slices.DeleteFunc(slices.Clone(now.Telling()), func(a finding.Attribute) bool {
			return slices.ContainsFunc(was.Attributes, func(old finding.Attribute) bool { return unindexed(old.Path) == unindexed(a.Path) && old.SameAfter(a) })
		}))
	case now.Action == was.Action:
		return nil
	case now.Action == finding.Replace:
		now.Attributes = now.Telling()
	}
	return []Difference{{Finding: now}}
}

// updates parts an object's new values into those that the release gives it by itself, and the rest.
func (c comparison) updates(f finding.Finding, attributes []finding.Attribute) (all []Difference) {
	f.Action, f.Cause, f.Attributes = finding.Update, nil, nil
	own, rest := Difference{f, true}, Difference{f, false}
	for _, a := range attributes {
		f.Attributes = []finding.Attribute{a}
		if c.IsBlamed(f) || c.causes(c.edits, f) {
			rest.Attributes = append(rest.Attributes, a)
		} else {
			own.Attributes = append(own.Attributes, a)
		}
	}
	return slices.DeleteFunc([]Difference{rest, own}, func(d Difference) bool { return len(d.Attributes) == 0 })
}

// causes reports whether one of some edits may be why a plan has a change.
func (m *Mender) causes(edits []Edit, f finding.Finding) bool {
	return slices.ContainsFunc(edits, func(e Edit) bool { return m.reaches(e.reach, f) })
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

// unindexed is the same for a path in a set, in a list and in a single object.
func unindexed(path string) string { return listIndex.ReplaceAllString(path, "") }

// otherValues lists the attributes that two plans, which both create an object, are known to give different values.
func (c comparison) otherValues(was, now finding.Finding) (changed []finding.Attribute) {
	valuesIn := func(f finding.Finding, path string) (values []string, has bool) {
		for _, a := range f.Attributes {
			own := unindexed(a.Path)
			has = has || own == path || isEmpty(a.After) && address.Within(path, own)
			if own == path && !isEmpty(a.After) {
				values = append(values, a.After)
			}
		}
		return slices.Sorted(slices.Values(values)), has && !slices.Contains(values, finding.Unknown)
	}
	seen := map[string]bool{}
	for _, a := range slices.Concat(now.Attributes, was.Attributes) {
		path := unindexed(a.Path)
		if seen[path] {
			continue
		}
		seen[path] = true
		before, hadIt := valuesIn(was, path)
		after, hasIt := valuesIn(now, path)
		now := finding.Finding{Kind: finding.Change, Action: finding.Update, Address: now.Address, Attributes: []finding.Attribute{a}}
		isRenamed := func(e Edit) bool { return e.renames && c.reaches(e.reach, now) }
		if hadIt && hasIt && !slices.Equal(before, after) && !slices.ContainsFunc(c.edits, isRenamed) {
			changed = append(changed, finding.Attribute{Path: a.Path, Before: strings.Join(before, ", "), After: strings.Join(after, ", ")})
		}
	}
	return changed
}
