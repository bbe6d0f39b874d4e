package mend

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/tf/module"
)

// reading holds one of the user's blocks against the old releases and the new.
type reading struct {
	*Mender
	*site
	// warned are deprecations that the new releases have given.
	warned []finding.Finding
}

// matters reports whether what a block may hold is worth finding out.
func (r reading) matters(s *site) bool {
	isHere := func(f finding.Finding) bool { return module.HasLine(r.block.Range(), f.Source) }
	return r.hasMoved(s) || slices.ContainsFunc(r.warned, isHere)
}

func (r reading) isWarnedOf(at hcl.Range) bool {
	return slices.ContainsFunc(r.warned, func(f finding.Finding) bool { return module.HasLine(at, f.Source) })
}

// saidOf is the text of the warnings about a member of a block, which stands at some place.
func (r reading) saidOf(s *site, name string, at hcl.Range) (said string) {
	for _, f := range r.warnings {
		if module.HasLine(at, f.Source) || s.provider != "" && f.Type() == s.block.Labels[0] && mentions(f.Text(), name) {
			said += " " + f.Text()
		}
	}
	return said
}

// argument is an attribute in one of the user's blocks or objects, or all the blocks of one type there.
type argument struct {
	item
	// parent holds it, lies at the end of the hops, and has the shapes.
	parent body
	hops   []hop
	shapes pair
}

func (a argument) pathOf(name string) string {
	var names []string
	for _, h := range a.hops {
		names = append(names, h.name)
	}
	return strings.Join(append(names, name), ".")
}

func (r reading) arguments() {
	if r.matters(r.site) {
		r.walk(blockBody(r.block), nil, r.shapesOf(r.site).written)
		r.addRequiredInputs()
	}
}

func (r reading) walk(b body, hops []hop, shapes pair) {
	for _, it := range b.items {
		was, now := shapes.was[it.name], shapes.now[it.name]
		if was == nil || b.named(it.name)[0].whole != it.whole {
			continue
		}
		a := argument{it, b, hops, shapes}
		if now != nil && now.settable {
			r.addReshaping(a)
			r.addDeprecated(a)
		} else {
			now = r.addGone(a)
		}
		if now == nil || now.inner == nil {
			continue
		}
		next := hop{name: it.name, keyed: was.nesting == keyed}
		for i, inner := range b.inside(next) {
			next.index = i
			r.walk(inner, append(slices.Clip(hops), next), pair{was.inner, now.inner})
		}
	}
}

// edit starts an edit of an argument.
func (r reading) edit(a argument, change change, format string, args ...any) Edit {
	var ranges []hcl.Range
	for _, it := range a.parent.named(a.name) {
		ranges = append(ranges, it.whole)
	}
	e := r.newEdit(r.site, r.subject(), ranges...)
	e.Reason = r.name + ": " + a.pathOf(a.name) + " " + fmt.Sprintf(format, args...)
	e.steps = []step{{r.index, a.hops, change}}
	return e
}

func (a argument) key(kind string) string {
	return fmt.Sprint(kind, a.whole.Filename, a.whole.Start.Byte)
}

// addReshaping is for an argument that keeps its name, and must be written in another way.
func (r reading) addReshaping(a argument) {
	was, now := a.shapes.was[a.name], a.shapes.now[a.name]
	convert, compatible := conversion(a.name, was, a.name, now)
	change := rewriting(a.name, successor{name: a.name, member: now, convert: convert})
	var e Edit
	switch {
	case !compatible:
		return
	case a.block != nil && !now.isBlock && (was.isBlock || now.isNested):
		e = r.edit(a, change, "is now an attribute, not a block")
		// The core may let a plain list of objects be written as blocks.
		e.Needed = now.isNested || now.nesting != listed
		e.steps = append(e.steps, r.nulls(a, now)...)
	case a.block == nil && now.isBlock && !a.parent.isObject:
		e = r.edit(a, change, "is now a block, not an attribute")
		e.Needed = true
	case a.block == nil && !was.isBlock && convert != nil:
		e = r.edit(a, change, "now takes another type of value")
	default:
		return
	}
	r.add(choice{key: a.key("reshape"), options: []Edit{e}, required: e.Needed})
}

// nulls are the steps that give blocks all the attributes of the plain objects which they become.
func (r reading) nulls(a argument, now *member) (steps []step) {
	for i, inner := range a.parent.inside(hop{name: a.name}) {
		for _, name := range now.inner.names() {
			if !now.isNested && len(inner.named(name)) == 0 && a.shapes.was[a.name].inner[name] != nil {
				steps = append(steps, step{r.index, append(slices.Clip(a.hops), hop{name: a.name, index: i}), adding("", name+" = null")})
			}
		}
	}
	return steps
}

// successorsOf lists those that the user has not set already.
func (r reading) successorsOf(a argument) []successor {
	said := r.saidOf(r.site, a.name, a.nameAt)
	return r.successors(r.site, a.shapes, a.name, said, func(next successor) bool {
		holders := []body{a.parent}
		if next.inside != "" {
			holders = a.parent.inside(hop{name: next.inside})
		}
		isSet := slices.ContainsFunc(holders, func(b body) bool { return len(b.named(next.name)) > 0 })
		return next.settable && !isSet && len(holders) <= 1 && (next.inside == "" || !a.parent.isObject)
	})
}

func (r reading) renaming(a argument, next successor, why string) Edit {
	from, to := a.pathOf(a.name), a.pathOf(next.path())
	e := r.edit(a, rewriting(a.name, next), "%s, and %s takes its place", why, to)
	e.sets, e.renames = r.name+"."+to, r.block.Type == "resource"
	e.reach = slices.Concat(r.reach(r.site, r.oldFlows, from), r.reach(r.site, r.newFlows, to))
	// A wrong guess drops the setting too.
	if next.score < sameInName {
		e.reach = append(e.reach, r.leftOut()...)
	}
	return e
}

func (r reading) dropping(a argument, why string) Edit {
	e := r.edit(a, removing(a.name), "%s, and is dropped", why)
	e.Drops, e.reach = true, slices.Concat(r.reach(r.site, r.oldFlows, a.pathOf(a.name)), r.leftOut())
	return e
}

// leftOut is the arguments that may have a say in place of a setting that is dropped. In a module, the files show where it went.
func (r reading) leftOut() (spots []spot) {
	switch r.block.Type {
	case "provider":
		return []spot{{provider: r.provider, only: lostUnset}}
	case "resource":
		for _, n := range r.nodes {
			spots = append(spots, spot{block: n.Qualify(r.name), only: lostUnset})
		}
	}
	return spots
}

// addGone is for an argument that can no longer be set. It returns its likeliest successor, or nil.
func (r reading) addGone(a argument) (likeliest *member) {
	why := "is gone"
	if a.shapes.now[a.name] != nil {
		why = "is now read-only"
	}
	var likely, unlikely []Edit
	successors := r.successorsOf(a)
	for _, next := range successors {
		if next.score >= newlyRequired {
			likely, likeliest = append(likely, r.renaming(a, next, why)), cmp.Or(likeliest, next.member)
		} else {
			unlikely = append(unlikely, r.renaming(a, next, why))
		}
	}
	// The core passes over a key of an object that it does not know, and over a read-only argument that is null.
	if a.parent.isObject || isNull(a.value) && a.shapes.now[a.name] != nil {
		r.add(choice{key: a.key("gone"), options: likely})
		return likeliest
	}
	// That only the type fits is reason enough for a new name once a plan has shown that the setting matters.
	options := slices.Concat(likely, []Edit{r.dropping(a, why)}, unlikely)
	// Any other name would leave a required argument without a value. The drop is for when another has taken that.
	isRequired := func(next successor) bool { return next.required && next.inside == "" && next.score >= newlyRequired }
	settled := len(successors) > 0 && isRequired(successors[0]) && !slices.ContainsFunc(successors[1:], isRequired)
	if settled {
		options = []Edit{likely[0], r.dropping(a, why)}
	}
	for i := range options {
		options[i].Needed = true
	}
	r.add(choice{key: a.key("gone"), options: options, required: true, settled: settled})
	return likeliest
}

var doesNothing = regexp.MustCompile(`(?i)\b(ignored|no effect|no longer (used|needed|required|necessary)|not used|unused)\b`)

// addDeprecated is for an argument that works, and that a warning says what to do about.
func (r reading) addDeprecated(a argument) {
	if !a.shapes.now[a.name].deprecated || !r.isWarnedOf(a.nameAt) {
		return
	}
	var options []Edit
	for _, next := range r.successorsOf(a) {
		if next.score >= sameInName || next.inside != "" {
			options = append(options, r.renaming(a, next, "is deprecated"))
		}
	}
	if len(options) == 0 && !a.parent.isObject && doesNothing.MatchString(r.saidOf(r.site, a.name, a.nameAt)) {
		options = append(options, r.dropping(a, "is deprecated as having no effect"))
	}
	for i := range options {
		options[i].Deprecation, options[i].Needed = true, true
	}
	r.add(choice{key: a.key("deprecated"), options: options})
}
