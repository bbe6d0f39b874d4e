package mend

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty/gocty"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/tf/address"
)

// oldValues has a choice for each attribute of a change that the user's own resource leaves out.
func (m *Mender) oldValues(d Difference) (all []choice) {
	s := m.siteAt(d.Address)
	if s == nil || s.fixed != "" || d.Action != finding.Update && d.Action != finding.Replace {
		return nil
	}
	for _, a := range d.Attributes {
		path := address.StripKeys(a.Path)
		// An attribute that only becomes unknown follows from another change.
		if a.After == finding.Unknown && !a.Forces || !isShown(a.Path) || m.configures(d.Address, a.Path) {
			continue
		}
		if m.willSet(s, path, d.Finding) {
			continue
		}
		c := choice{key: fmt.Sprint("value ", s.file.Path, s.name, a.Path)}
		base := m.newEdit(s, s.subject(), s.block.DefRange())
		base.sets, base.reach = s.name+"."+path, m.reach(s, m.newFlows, path)
		if write, ok := m.writing(s, a); ok {
			e := base
			e.Reason, e.steps = fmt.Sprintf("%s: %s is left out and would get a new value, so the old one is written out", s.name, a.Path), []step{write}
			c.options = append(c.options, e)
		}
		// To ignore what another edit has caused would only hide that the edit is wrong.
		first, _, _ := strings.Cut(path, ".")
		if argument := m.shapesOf(s).written.now[first]; argument != nil && argument.settable && !d.Tolerable && !m.causes(m.Edits(), d.Finding) {
			e := base
			e.Reason, e.Ignores = fmt.Sprintf("%s: %s is left out and would get a new value, so changes to it are ignored", s.name, a.Path), true
			e.steps = []step{{block: s.index, change: ignoring(a.Path)}}
			c.options = append(c.options, e)
		}
		all = append(all, c)
	}
	return all
}

// standIn matches what a trial puts in place of a value that is secret, too long to show, or its own.
var standIn = regexp.MustCompile(regexp.QuoteMeta(finding.Masked) + `|\(hidden: |bytes left out\)|\$\{trial\.id\}`)

func isShown(text string) bool { return !standIn.MatchString(text) }

// oldValue spells the value that an attribute had, unless that is not known or may not be shown.
func oldValue(a finding.Attribute) (string, bool) {
	var value ctyjson.SimpleJSONValue
	if !json.Valid([]byte(a.Before)) || !isShown(a.Before+a.After) || value.UnmarshalJSON([]byte(a.Before)) != nil || value.IsNull() {
		return "", false
	}
	return string(hclwrite.TokensForValue(value.Value).Bytes()), true
}

// writing is the step that gives an attribute its old value. It may add the one block that holds the attribute.
func (m *Mender) writing(s *site, a finding.Attribute) (step, bool) {
	value, known := oldValue(a)
	traversal, diags := hclsyntax.ParseTraversalAbs([]byte(a.Path), "", hcl.InitialPos)
	if !known || diags.HasErrors() {
		return step{}, false
	}
	b, shapes, write, missing := blockBody(s.block), m.shapesOf(s).written, step{block: s.index}, ""
	for names := address.Names(traversal); len(names) > 0; {
		name, now, was := names[0], shapes.now[names[0]], cmp.Or(shapes.was[names[0]], &member{})
		if now == nil || !now.settable || now.sensitive || was.sensitive {
			break
		}
		if len(names) == 1 {
			write.change = adding(missing, name+" = "+value)
			return write, !now.isBlock && !now.inner.hasSensitive() && !was.inner.hasSensitive()
		}
		next := hop{name: name}
		names, traversal, shapes = names[1:], traversal[1:], pair{was.inner, now.inner}
		if index, isIndex := traversal[0].(hcl.TraverseIndex); isIndex {
			_ = gocty.FromCtyValue(index.Key, &next.index)
			names, traversal = names[1:], traversal[1:]
		}
		switch inner := b.inside(next); {
		case next.index < len(inner):
			b, write.hops = inner[next.index], append(write.hops, next)
		case missing == "" && now.isBlock && len(inner) == 0:
			b, missing = body{}, name
		default:
			return step{}, false
		}
	}
	return step{}, false
}

func (s shape) hasSensitive() bool {
	return slices.ContainsFunc(s.names(), func(name string) bool { return s[name].sensitive || s[name].inner.hasSensitive() })
}

// leftOutInputs lists the variables of a module's new release that a call does not set.
func (m *Mender) leftOutInputs(s *site) []string {
	if s.block.Type != "module" || s.fixed != "" || !m.hasMoved(s) {
		return nil
	}
	variables := m.shapesOf(s).written.now
	called, _ := m.New.Tree.Find(s.subject())
	return slices.DeleteFunc(variables.names(), func(name string) bool { return called.IsGiven(name) || variables[name].sensitive })
}

// oldDefault is what a variable that a call leaves out used to default to, under this name or another. It may be empty.
func (m *Mender) oldDefault(s *site, name string) string {
	shapes := m.shapesOf(s).written
	was := shapes.was[name]
	called, _ := m.New.Tree.Find(s.subject())
	for _, gone := range shapes.was.names() {
		if was != nil || shapes.now[gone] != nil || called.IsGiven(gone) {
			continue
		}
		next := m.successors(s, shapes, gone, "", func(next successor) bool { return next.score >= alikeInName && next.convert == nil })
		if len(next) > 0 && next[0].name == name {
			was = shapes.was[gone]
		}
	}
	if was == nil || was.sensitive {
		return ""
	}
	return was.fallback
}

func (m *Mender) inputChoice(s *site, name, value, reason string) choice {
	e := m.newEdit(s, s.subject(), s.block.DefRange())
	e.Reason, e.sets = s.name+": "+name+" "+reason, s.name+"."+name
	e.steps = []step{{block: s.index, change: adding("", name+" = "+value)}}
	return choice{key: fmt.Sprint("input ", s.file.Path, s.name, name), options: []Edit{e}}
}

// addRequiredInputs is for the variables that have lost their defaults.
func (r reading) addRequiredInputs() {
	for _, name := range r.leftOutInputs(r.site) {
		if !r.shapesOf(r.site).written.now[name].required {
			continue
		}
		if value := r.oldDefault(r.site, name); value != "" {
			c := r.inputChoice(r.site, name, value, "is now required, so its old default is written out")
			c.required, c.options[0].Needed = true, true
			r.add(c)
		}
	}
}

// oldDefaults has a choice for each variable that a call leaves out, and whose new default may be behind a difference.
func (m *Mender) oldDefaults(d Difference) (all []choice) {
	for _, s := range m.sites {
		for _, name := range m.leftOutInputs(s) {
			variables, reach := m.shapesOf(s).written, m.reach(s, m.newFlows, name)
			if !m.reaches(reach, d.Finding) || m.willSet(s, name, d.Finding) {
				continue
			}
			if old := m.oldDefault(s, name); old != "" && old != variables.now[name].fallback {
				all = append(all, m.inputChoice(s, name, old, "has a new default, so the old one is written out"))
			} else if value := m.undoing(s, name, d); old == "" && variables.was[name] == nil && value != "" {
				c := m.inputChoice(s, name, value, "is new, and is set so that the module does as it did")
				c.options[0].reach = reach
				all = append(all, c)
			}
		}
	}
	return all
}

// undoing is the value of a new variable that may undo a difference: that which the attribute had, if it now has the
// variable's default, or else the other position of a switch. It is empty if there is none.
func (m *Mender) undoing(s *site, name string, d Difference) string {
	fallback := m.shapesOf(s).written.now[name].fallback
	for _, a := range d.Attributes {
		if value, known := oldValue(a); known && a.After == fallback && !m.isSensitive(d.Finding, a.Path) {
			return value
		}
	}
	if d.rank() == comesOrGoes && (fallback == "true" || fallback == "false") {
		return negated(fallback)
	}
	return ""
}

// isSensitive reports whether either release of a provider marks anything in the argument that an attribute lies in.
func (m *Mender) isSensitive(f finding.Finding, path string) bool {
	first, _, _ := strings.Cut(address.StripKeys(path), ".")
	s := &site{provider: f.Provider, block: &hclsyntax.Block{Type: "resource", Labels: []string{f.Type()}}}
	return slices.ContainsFunc([]Side{m.Old, m.New}, func(side Side) bool {
		argument := m.schemaOf(s, side)[first]
		return argument != nil && (argument.sensitive || argument.inner.hasSensitive())
	})
}
