package mend

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/internal/tf/module"
)

// rewriting writes an argument under its successor's name, and in its form.
func rewriting(name string, next successor) change {
	return func(t text, b body) []module.Splice {
		items := b.named(name)
		switch {
		case len(items) == 0:
			return nil
		case items[0].block != nil && !next.isBlock:
			return t.toAttribute(items, next)
		case items[0].block != nil:
			return t.renameBlocks(items, next.name)
		}
		it := items[0]
		if next.isBlock && !b.isObject {
			return t.replaceByBlocks(b, it, t.asBlocks(next.name, it.value, next.member))
		}
		at := spanOf(it.value.Range())
		value := t.of(at)
		if next.convert != nil && !isNull(it.value) {
			value = next.convert(t.enclosable(at))
		}
		if next.inside == "" {
			return []module.Splice{spanOf(it.nameAt).becomes(next.name), at.becomes(value)}
		}
		if len(b.named(next.inside)) == 0 && !t.startsLine(it.whole.Start.Byte) {
			return t.replaceByBlocks(b, it, t.block(next.inside, next.name+" = "+value))
		}
		return append(adding(next.inside, next.name+" = "+value)(t, b), t.without(spanOf(it.whole)))
	}
}

// enclosable is an expression in a form that a bracket may follow. A heredoc must end its line.
func (t text) enclosable(at span) string {
	if strings.HasPrefix(t.of(at), "<<") {
		return t.of(at) + "\n"
	}
	return t.of(at)
}

func (t text) renameBlocks(items []item, name string) (splices []module.Splice) {
	for _, it := range items {
		if !it.isDynamic() {
			splices = append(splices, spanOf(it.nameAt).becomes(name))
			continue
		}
		splices = append(splices, spanOf(it.nameAt).becomes(strconv.Quote(name)))
		if it.block.Body.Attributes["iterator"] == nil {
			splices = append(splices, t.insert(blockBody(it.block), "iterator = "+it.name, false))
		}
	}
	return splices
}

// toAttribute writes the blocks of one type as one attribute, in the place of the first.
func (t text) toAttribute(blocks []item, next successor) (splices []module.Splice) {
	first := blocks[0]
	if next.nesting == single && len(blocks) == 1 && !first.isDynamic() {
		return []module.Splice{spanOf(first.nameAt).becomes(next.name + " =")}
	}
	margin, unit := t.margin(first.whole.Start.Byte), t.unit()
	opening, closing, join := "[", "]", "concat"
	if next.nesting == keyed {
		opening, closing, join = "{", "}", "merge"
	}
	// Each dynamic block makes a collection of its own, and so does each run of the others.
	var collections []string
	for i, it := range blocks {
		whole := spanOf(it.whole)
		if i > 0 {
			whole = t.withComments(whole)
			splices = append(splices, t.without(whole))
		}
		if i == 0 || it.isDynamic() || blocks[i-1].isDynamic() {
			collections = append(collections, "")
		}
		collections[len(collections)-1] += t.element(it, whole, margin+unit)
	}
	for i, elements := range collections {
		collections[i] = opening + "\n" + elements + margin + closing
	}
	value := collections[0]
	if len(collections) > 1 {
		value = join + "(" + indented("\n"+margin+strings.Join(collections, ",\n"+margin), unit) + ",\n" + margin + ")"
	}
	if next.nesting == single {
		value = "one(" + value + ")"
	}
	return append(splices, spanOf(first.whole).becomes(next.name+" = "+value))
}

// element spells a block as lines of a collection: its object, or the loop that makes the objects. The comments that
// stand around it go above.
func (t text) element(it item, whole span, margin string) string {
	braces := blockBody(it.content()).braces
	if !it.isDynamic() {
		key := ""
		if len(it.block.Labels) > 0 {
			key = strconv.Quote(it.block.Labels[0]) + " = "
		}
		return t.commentLines(whole, margin, braces) + margin + key + indented(t.of(braces), t.unit()) + ",\n"
	}
	settings := it.block.Body.Attributes
	l := loop{text: t, iterator: it.name}
	if a := settings["iterator"]; a != nil {
		l.iterator = hcl.ExprAsKeyword(a.Expr)
	}
	var values []hclsyntax.Expression
	for _, inner := range blockBody(it.content()).items {
		if inner.value != nil {
			values = append(values, inner.value)
		}
	}
	result := l.spell(braces, values...)
	if a := settings["labels"]; a != nil {
		result = l.spell(spanOf(a.Expr.Range()), a.Expr) + "[0] => " + result
	}
	variables, each := l.iterator+"_value", settings["for_each"].Expr
	if l.usesKey {
		variables = l.iterator + "_key, " + variables
	}
	collection := t.of(spanOf(each.Range()))
	if _, isConditional := each.(*hclsyntax.ConditionalExpr); isConditional {
		collection = "(" + collection + ")"
	}
	return fmt.Sprintf("%s%sfor %s in %s : %s\n", t.commentLines(whole, margin, braces, spanOf(each.Range())), margin, variables, collection, result)
}

// loop turns the iterator of a dynamic block into the two variables of a for expression.
type loop struct {
	text
	iterator string
	usesKey  bool
}

// spell is a span of the text, in whose expressions the variables stand in place of the iterator.
func (l *loop) spell(s span, expressions ...hclsyntax.Expression) string {
	var splices []module.Splice
	for _, expr := range expressions {
		for _, traversal := range expr.Variables() {
			if traversal.RootName() != l.iterator {
				continue
			}
			at, part := spanOf(traversal[0].SourceRange()), append(address.Names(traversal), "")[1]
			variable := fmt.Sprintf("({ key = %s_key, value = %[1]s_value })", l.iterator)
			if part != "" {
				at.to, variable = traversal[1].SourceRange().End.Byte, l.iterator+"_"+part
			}
			l.usesKey = l.usesKey || part != "value"
			splices = append(splices, span{at.from - s.from, at.to - s.from}.becomes(variable))
		}
	}
	return module.Spliced(l.of(s), splices)
}

// replaceByBlocks puts blocks, which are spelt with no margin, in the place of an attribute.
func (t text) replaceByBlocks(b body, it item, blocks string) []module.Splice {
	at := spanOf(it.whole)
	if blocks == "" {
		return []module.Splice{t.without(at)}
	}
	margin := t.margin(at.from)
	if t.startsLine(at.from) || t.lineStart(at.from) > b.braces.from {
		return []module.Splice{at.becomes(indented(blocks, margin))}
	}
	// A block on one line cannot hold another.
	inner := span{b.braces.from + 1, b.braces.to - 1}
	return []module.Splice{inner.becomes("\n" + t.commentLines(inner, margin+t.unit(), at) + margin + t.unit() + indented(blocks, margin+t.unit()) + "\n" + margin)}
}

// asBlocks spells an attribute's value as blocks: one for each object that it spells out, or else a dynamic one.
func (t text) asBlocks(name string, value hclsyntax.Expression, m *member) string {
	elements, at := []hclsyntax.Expression{value}, spanOf(value.Range())
	if list, isList := value.(*hclsyntax.TupleConsExpr); isList {
		elements = list.Exprs
	}
	if isNull(value) {
		return ""
	}
	var blocks []string
	done := at.from
	for _, element := range elements {
		object, isObject := element.(*hclsyntax.ObjectConsExpr)
		if !isObject || m.nesting == keyed || len(objectBody(object).named("")) > 0 {
			return t.asDynamic(name, t.of(at), m)
		}
		b := objectBody(object)
		blocks = append(blocks, t.commentLines(span{done, b.braces.from}, "")+t.asBlock(name, b, m.inner))
		done = b.braces.to
	}
	return t.commentLines(span{done, at.to}, "") + strings.Join(blocks, "\n\n")
}

func (t text) asBlock(name string, object body, inner shape) string {
	lines, done := "", object.braces.from
	for i, it := range object.items {
		value, end := spanOf(it.value.Range()), min(t.nextLine(it.whole.End.Byte), object.braces.to)
		if i+1 < len(object.items) {
			end = min(end, object.items[i+1].whole.Start.Byte)
		}
		lines += t.commentLines(span{done, end}, "", value)
		if m := inner[it.name]; m != nil && m.isBlock {
			lines += t.asBlocks(it.name, it.value, m) + "\n"
		} else {
			lines += it.name + " = " + t.of(value) + "\n"
		}
		done = end
	}
	lines = strings.TrimRight(lines+t.commentLines(span{done, object.braces.to}, ""), "\n")
	if lines == "" {
		return name + " {}"
	}
	return t.block(name, lines)
}

// asDynamic spells the dynamic block that makes a block of each object in a value.
func (t text) asDynamic(name, value string, m *member) string {
	settings := "for_each = " + value + "\n"
	switch m.nesting {
	case keyed:
		settings += "labels = [" + name + ".key]\n"
	default:
		// A splat makes a list of one object, and an empty one of null.
		settings = "for_each = try(" + operand(value) + "[*], [])\n"
	}
	var lines []string
	for _, inner := range m.inner.names() {
		read := name + ".value." + inner
		switch one := m.inner[inner]; {
		case one.isBlock:
			lines = append(lines, t.asDynamic(inner, read, one))
		case one.required:
			lines = append(lines, inner+" = "+read)
		case one.settable:
			lines = append(lines, inner+" = try("+read+", null)")
		}
	}
	return t.block("dynamic "+strconv.Quote(name), settings+t.block("content", strings.Join(lines, "\n")))
}
