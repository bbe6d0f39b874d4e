// Package mend works out the edits that may let a module keep new releases, and makes them in the text of its files.
//
// Candidates come from evidence alone: the two schemas of a provider, the two versions of a remote module, and how a
// plan differs from the old one. The package runs nothing, so only a trial can say whether an edit is right.
package mend

import (
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/release"
)

// Evidence is what is known of the old releases and the new ones.
type Evidence struct {
	// Own is the user's part of the module, whose files are edited.
	Own *module.Tree
	// IsGenerated reports whether one of those files is written by another tool.
	IsGenerated func(path string) bool
	Old, New    Side
	// Schema returns nil for a release that gives none. It is asked only for those that matter.
	Schema func(release.Provider, release.Version) *tfjson.ProviderSchema

	// Planned is what a plan with the old releases found, with the values of its objects and outputs.
	Planned []finding.Finding
	// IsBlamed reports whether a finding is one of the failures that are to be mended.
	IsBlamed func(finding.Finding) bool
}

// Side is some releases, and the whole module with the remote modules at those.
type Side struct {
	Releases release.Set
	Tree     *module.Tree
}

// Edit is one change to one file. Its reason quotes no value.
type Edit struct {
	Source finding.Source `json:"source"`
	Reason string         `json:"reason"`
	// Subject is the provider or the module call whose Release needs it.
	Subject string          `json:"subject"`
	Release release.Version `json:"release"`
	// Drops is set if it takes a setting away, Ignores if it ignores changes, and Deprecation if it mends only a warning.
	Drops       bool `json:"drops,omitempty"`
	Ignores     bool `json:"ignores,omitempty"`
	Deprecation bool `json:"deprecation,omitempty"`
	// Needed is set when the evidence shows that it cannot be left out, so that no trial has to.
	Needed bool `json:"needed,omitempty"`

	file *module.File
	// ranges are the parts of the file that it is about.
	ranges []hcl.Range
	// The splices are made first, then the steps, and then the appendix goes at the end of the file.
	splices  []module.Splice
	steps    []step
	appendix string

	// sets is the argument that it writes, as a path without indexes after the address of the block in its module.
	sets string
	// reach is what may change in a plan if the edit is wrong.
	reach []spot
	// renames is set when the reach is only a resource's argument, under its two names.
	renames bool
	moves   []move
}

// Same reports whether two edits are about one place, for one reason.
func (e Edit) Same(other Edit) bool {
	return e.ranges[0] == other.ranges[0] && e.Reason == other.Reason
}

// choice is the edits that may mend one thing, the likeliest first.
type choice struct {
	key     string
	options []Edit
	// current is the option that is being tried. It is beyond the last once all have been given up.
	current int
	// required is set when one of the options must be taken, and settled once no trial is to change which.
	required, settled bool
}

// Mender keeps the best guess at the edits, and revises it after each trial.
type Mender struct {
	Evidence
	sites              []*site
	oldFlows, newFlows flows
	// warnings are those that either release has given.
	warnings []finding.Finding

	choices []*choice
	// latest are the choices that the last revision changed.
	latest []*choice
	// hasPlanned is set once some trial has had no error.
	hasPlanned bool
}

// New starts with all the edits that the schemas and the modules call for.
func New(e Evidence) *Mender {
	m := &Mender{Evidence: e, oldFlows: flowsIn(e.Old.Tree), newFlows: flowsIn(e.New.Tree)}
	m.sites = m.findSites()
	m.warnings = slices.DeleteFunc(slices.Clone(e.Planned), func(f finding.Finding) bool { return !IsDeprecation(f) })
	m.readFiles(nil)
	return m
}

// IsDeprecation reports whether a finding warns that something is deprecated.
func IsDeprecation(f finding.Finding) bool {
	return f.Kind == finding.Warning && strings.Contains(strings.ToLower(f.Text()), "deprecat")
}

// readFiles adds the choices for what the new releases refuse in the files, and for what they have warned of.
func (m *Mender) readFiles(warned []finding.Finding) {
	for _, s := range m.sites {
		if s.fixed != "" {
			continue
		}
		r := reading{Mender: m, site: s, warned: warned}
		r.arguments()
		r.references()
	}
}

// Edits is the best guess so far.
func (m *Mender) Edits() (edits []Edit) {
	for _, c := range m.choices {
		if c.current < len(c.options) {
			edits = append(edits, c.options[c.current])
		}
	}
	return slices.DeleteFunc(slices.Clone(edits), func(e Edit) bool {
		return slices.ContainsFunc(edits, func(other Edit) bool { return other.Drops && other.encloses(e) })
	})
}

func (e Edit) encloses(inner Edit) bool {
	at := inner.ranges[0]
	return slices.ContainsFunc(e.ranges, func(r hcl.Range) bool { return r != at && r.Filename == at.Filename && r.ContainsOffset(at.Start.Byte) })
}

// add takes in a choice that has options and is not known.
func (m *Mender) add(c choice) {
	if len(c.options) == 0 || slices.ContainsFunc(m.choices, func(known *choice) bool { return known.key == c.key }) {
		return
	}
	m.skipTaken(&c)
	c.settled = c.settled || c.current == len(c.options) || c.required && len(c.options) == 1
	m.choices, m.latest = append(m.choices, &c), append(m.latest, &c)
}

// advance goes on to a choice's next option. After the last, one that is required goes back to its likeliest.
func (m *Mender) advance(c *choice) {
	if c.settled {
		return
	}
	c.current++
	m.skipTaken(c)
	c.settled = c.current == len(c.options)
	if c.settled && c.required {
		c.current = 0
		m.skipTaken(c)
	}
	m.latest = append(m.latest, c)
}

// skipTaken passes over the options that write an argument which another choice does.
func (m *Mender) skipTaken(c *choice) {
	takesIt := func(other *choice) bool {
		if other == c || other.current == len(other.options) {
			return false
		}
		own, theirs := c.options[c.current], other.options[other.current]
		return own.sets != "" && own.sets == theirs.sets && own.file.Path == theirs.file.Path && slices.Equal(own.steps[0].hops, theirs.steps[0].hops)
	}
	for c.current < len(c.options) && slices.ContainsFunc(m.choices, takesIt) {
		c.current++
	}
}

// Revise takes in how a trial of the best guess differs from the old plan, and reports whether there is another guess.
// It answers only the kind of difference that comes first, since the others may follow from that.
func (m *Mender) Revise(all []Difference) bool {
	tried, stopped := m.latest, slices.ContainsFunc(all, func(d Difference) bool { return d.rank() == stops })
	m.latest, m.hasPlanned = nil, m.hasPlanned || !stopped
	for r := stops; r <= warns && len(m.latest) == 0; r++ {
		m.answer(slices.DeleteFunc(slices.Clone(all), func(d Difference) bool {
			// A warning can wait until all else is mended.
			return d.rank() != r || r == warns && d.Tolerable && !Tolerable(all)
		}))
	}
	// An error that points at no edit, and that an earlier trial did not have, comes from what was changed last.
	if len(m.latest) == 0 && stopped && m.hasPlanned {
		for _, c := range tried {
			m.advance(c)
		}
	}
	return len(m.latest) > 0
}

// answer adds the choices that some differences of one rank give. If there is none, it doubts the edits behind them.
func (m *Mender) answer(differences []Difference) {
	// All that reads an object which is created anew differs too.
	m.addMoves(differences)
	if len(m.latest) > 0 {
		return
	}
	var warned []finding.Finding
	for _, d := range differences {
		if d.Kind == finding.Warning {
			warned = append(warned, d.Finding)
			continue
		}
		for _, c := range slices.Concat(m.oldValues(d), m.oldDefaults(d)) {
			m.add(c)
		}
	}
	if len(warned) > 0 {
		m.warnings = append(m.warnings, warned...)
		m.readFiles(warned)
	}
	if len(m.latest) > 0 {
		return
	}
	var doubted []*choice
	for _, d := range differences {
		if c := m.suspect(d.Finding); c != nil && !slices.Contains(doubted, c) {
			doubted = append(doubted, c)
		}
	}
	for _, c := range doubted {
		m.advance(c)
	}
}

// suspect is the latest open choice whose edit may be the cause of a finding. It is nil if there is none.
func (m *Mender) suspect(f finding.Finding) *choice {
	pointedAt := func(e Edit) bool {
		_, name := cutLast(e.sets)
		named := name != "" && f.Kind == finding.Error && mentions(f.Text(), name) && m.reaches(e.reach, f)
		return f.Kind != finding.Change && (named || slices.ContainsFunc(e.ranges, func(r hcl.Range) bool { return module.HasLine(r, f.Source) }))
	}
	reached := func(e Edit) bool { return m.reaches(e.reach, f) }
	clues := []func(Edit) bool{pointedAt, reached}
	if f.Kind == finding.Warning {
		clues = []func(Edit) bool{func(e Edit) bool { return e.Deprecation && pointedAt(e) }}
	}
	for _, fits := range clues {
		for _, c := range slices.Backward(m.choices) {
			if !c.settled && fits(c.options[c.current]) {
				return c
			}
		}
	}
	return nil
}

// willSet reports whether an edit writes an argument of a block, or will once a finding has told against the one before it.
func (m *Mender) willSet(s *site, path string, f finding.Finding) bool {
	sets := func(e Edit) bool { return e.file.Path == s.file.Path && e.sets == s.name+"."+path }
	return slices.ContainsFunc(m.choices, func(c *choice) bool {
		left := c.options[c.current:]
		if len(left) > 0 && (c.settled || !m.reaches(left[0].reach, f)) {
			left = left[:1]
		}
		return slices.ContainsFunc(left, sets)
	})
}

// cutLast parts a path at its last dot. Without one, all of it is the name.
func cutLast(path string) (parent, name string) {
	i := strings.LastIndexByte(path, '.')
	return path[:max(i, 0)], path[i+1:]
}
