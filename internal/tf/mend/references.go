package mend

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/internal/tf/module"
)

// link is one step of a reference: a name, an index or a splat.
type link struct {
	name    string
	isSplat bool
	at      hcl.Range
}

// linksOf lists the steps of an expression that is a reference. It reports false for any other.
func linksOf(expr hclsyntax.Expression) ([]link, bool) {
	steps := func(traversal hcl.Traversal) (links []link) {
		for i, name := range address.Names(traversal) {
			links = append(links, link{name: name, at: traversal[i].SourceRange()})
		}
		return links
	}
	switch e := expr.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		return steps(e.Traversal), true
	case *hclsyntax.AnonSymbolExpr:
		return []link{{isSplat: true, at: e.SrcRange}}, true
	case *hclsyntax.RelativeTraversalExpr:
		links, ok := linksOf(e.Source)
		return append(links, steps(e.Traversal)...), ok
	case *hclsyntax.IndexExpr:
		links, ok := linksOf(e.Collection)
		return append(links, link{at: e.BracketRange}), ok
	case *hclsyntax.SplatExpr:
		links, ok := linksOf(e.Source)
		each, _ := linksOf(e.Each)
		return append(links, each...), ok
	}
	return nil, false
}

// reference is a way into the attributes of a block, or into the outputs of a module.
type reference struct {
	target *site
	// links are those after the target's address.
	links []link
	// owner is the argument that it stands in.
	owner string
	// ignored is the whole of it, if it is an entry of ignore_changes.
	ignored hclsyntax.Expression
}

// references looks at all that the block reads, and at its ignore_changes.
func (r reading) references() {
	b := blockBody(r.block)
	for _, it := range b.items {
		longest := map[int][]link{}
		for _, expr := range module.NodesIn[hclsyntax.Expression](it.node()) {
			links, ok := linksOf(expr)
			if ok && links[0].name != "" && len(links) > len(longest[links[0].at.Start.Byte]) {
				longest[links[0].at.Start.Byte] = links
			}
		}
		for _, start := range slices.Sorted(maps.Keys(longest)) {
			target, rest := r.resolve(longest[start])
			r.follow(reference{target: target, links: rest, owner: it.name})
		}
	}
	for _, lifecycle := range b.inside(hop{name: "lifecycle"}) {
		for _, entry := range ignoredIn(lifecycle) {
			links, _ := linksOf(entry)
			r.follow(reference{target: r.site, links: links, ignored: entry})
		}
	}
}

// resolve finds the block that a reference leads to, also by way of self, each.value or the variable of a for
// expression. The site is nil if there is none.
func (r reading) resolve(links []link) (_ *site, rest []link) {
	instanceOf := func(collection hclsyntax.Expression, rest []link) (*site, []link) {
		// What the collection is made from has an earlier place in the file, or names no variable of this expression.
		if source, ok := linksOf(collection); ok && source[0].name != "each" {
			target, path := r.resolve(source)
			return target, slices.Concat(slices.DeleteFunc(path, func(l link) bool { return l.name == "" }), rest)
		}
		return nil, nil
	}
	root := links[0]
	for _, loop := range slices.Backward(module.NodesIn[*hclsyntax.ForExpr](r.block.Body)) {
		inLoop := loop.Range().ContainsOffset(root.at.Start.Byte) && root.at.Start.Byte >= loop.CollExpr.Range().End.Byte
		if inLoop && loop.ValVar == root.name {
			return instanceOf(loop.CollExpr, links[1:])
		}
	}
	if each := r.block.Body.Attributes["for_each"]; each != nil && root.name == "each" && len(links) > 1 && links[1].name == "value" {
		return instanceOf(each.Expr, links[2:])
	}
	if root.name == "self" {
		return r.site, links[1:]
	}
	name := root.name
	for i := 1; i < min(3, len(links)); i++ {
		name += "." + links[i].name
		at := slices.IndexFunc(r.sites, func(s *site) bool { return s.name == name && s.nodes[0] == r.nodes[0] })
		if at >= 0 {
			return r.sites[at], slices.Clone(links[i+1:])
		}
	}
	return nil, nil
}

// follow adds a choice for each step of a reference that the new release has no more, or has in another form.
func (r reading) follow(ref reference) {
	if ref.target == nil || !r.matters(ref.target) {
		return
	}
	shapes := r.shapesOf(ref.target).read
	for i, l := range ref.links {
		if l.name == "" {
			continue
		}
		was, now := shapes.was[l.name], shapes.now[l.name]
		if was == nil {
			return
		}
		if now == nil || now.deprecated && r.isWarnedOf(l.at) {
			now = cmp.Or(r.addNewName(ref, l, shapes), now)
		}
		if now == nil {
			return
		}
		r.addNewNesting(ref, i, was.nesting, now.nesting)
		shapes = pair{was.inner, now.inner}
	}
}

func (r reading) editLink(ref reference, l link, at span, text, reason string) Edit {
	e := r.newEdit(r.site, ref.target.subject(), l.at)
	e.Reason, e.splices = fmt.Sprintf("%s.%s %s", ref.target.name, l.name, reason), []module.Splice{at.becomes(text)}
	if ref.ignored != nil {
		e.Reason = fmt.Sprintf("%s: %s in ignore_changes %s", ref.target.name, l.name, reason)
	}
	return e
}

// addNewName is for a name that is gone or deprecated. It returns the likeliest successor, or nil.
func (r reading) addNewName(ref reference, l link, shapes pair) (likeliest *member) {
	isGone, why, least := shapes.now[l.name] == nil, "is deprecated", float64(sameInName)
	if isGone {
		why, least = "is gone", alikeInName
	}
	if ref.target.provider == "" && r.showsValue(ref) {
		least = ofSameType
	}
	fits := func(next successor) bool {
		return next.score >= least && next.inside == "" && (next.convert == nil || next.inner != nil)
	}
	var options []Edit
	for _, next := range r.successors(ref.target, shapes, l.name, r.saidOf(ref.target, l.name, hcl.Range{}), fits) {
		e := r.editLink(ref, l, span{l.at.End.Byte - len(l.name), l.at.End.Byte}, next.name, fmt.Sprintf("%s, and %s takes its place", why, next.name))
		if ref.ignored == nil {
			e.reach = r.reach(r.site, r.newFlows, ref.owner)
		}
		options, likeliest = append(options, e), cmp.Or(likeliest, next.member)
	}
	if isGone && ref.ignored != nil {
		e := r.editLink(ref, l, span{}, "", "is gone, and is taken out")
		e.splices, e.steps = nil, []step{{r.index, []hop{{name: "lifecycle"}}, heeding(text(r.file.Text).of(spanOf(ref.ignored.Range())))}}
		options = append(options, e)
	}
	for i := range options {
		options[i].Needed, options[i].Deprecation = true, !isGone
	}
	r.add(choice{key: fmt.Sprint("name", l.at.Filename, l.at.Start.Byte), options: options, required: isGone})
	return likeliest
}

// showsValue reports whether a plan can tell if another output of a module has the value that a reference had. For
// that the module's objects must exist, and the value must end in a resource or in one of the root's outputs.
func (r reading) showsValue(ref reference) bool {
	isCreated := func(f finding.Finding) bool {
		return f.Action == finding.Create && address.Within(address.Block(f.Address), ref.target.subject())
	}
	isPlanned := func(s spot) bool { return s.isResource || strings.HasPrefix(s.block, "output.") }
	return !slices.ContainsFunc(r.Planned, isCreated) && slices.ContainsFunc(r.reach(r.site, r.newFlows, ref.owner), isPlanned)
}

// addNewNesting is for link i, if that was a list of one object and is now the object, or the reverse.
func (r reading) addNewNesting(ref reference, i int, was, now nesting) {
	l, isLast := ref.links[i], i == len(ref.links)-1
	next, end := ref.links[min(i+1, len(ref.links)-1)], span{l.at.End.Byte, l.at.End.Byte}
	isIndexed := !isLast && next.name == "" && !next.isSplat
	var e Edit
	switch {
	// A link that a loop stands between is no part of this expression.
	case isLast && ref.ignored != nil, !isLast && next.at.Start.Byte > l.at.End.Byte:
		return
	case was == listed && now == single && isIndexed:
		e = r.editLink(ref, l, spanOf(next.at), "", "is now one object, not a list")
	case was == listed && now == single && isLast:
		e = r.editLink(ref, l, end, "[*]", "is now one object, not a list")
	case was == single && now == listed && !isIndexed && !next.isSplat:
		e = r.editLink(ref, l, end, "[0]", "is now a list, not one object")
	default:
		return
	}
	e.Needed = !isLast
	r.add(choice{key: fmt.Sprint("nesting", l.at.Filename, l.at.Start.Byte), options: []Edit{e}, required: e.Needed})
}
