package mend

import (
	"cmp"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// body is what stands between the braces of a block or of an object.
type body struct {
	braces   span
	items    []item
	isObject bool
}

// item is an attribute, with its value, or a block. A dynamic block has the name of those that it stands for.
type item struct {
	name          string
	nameAt, whole hcl.Range
	value         hclsyntax.Expression
	block         *hclsyntax.Block
}

func (it item) node() hclsyntax.Node {
	if it.block != nil {
		return it.block.Body
	}
	return it.value
}

func (it item) isDynamic() bool { return it.block != nil && it.block.Type == "dynamic" }

// content is the block that holds a block's arguments: for a dynamic one, that inside it.
func (it item) content() *hclsyntax.Block {
	if it.isDynamic() {
		return it.block.Body.Blocks[0]
	}
	return it.block
}

func blockBody(block *hclsyntax.Block) body {
	b := body{braces: span{block.OpenBraceRange.Start.Byte, block.CloseBraceRange.End.Byte}}
	for _, a := range block.Body.Attributes {
		b.items = append(b.items, item{name: a.Name, nameAt: a.NameRange, whole: a.SrcRange, value: a.Expr})
	}
	for _, inner := range block.Body.Blocks {
		it := item{name: inner.Type, nameAt: inner.TypeRange, whole: inner.Range(), block: inner}
		if it.isDynamic() {
			// The core refuses any other.
			if len(inner.Labels) != 1 || len(inner.Body.Blocks) != 1 || inner.Body.Attributes["for_each"] == nil {
				continue
			}
			it.name, it.nameAt = inner.Labels[0], inner.LabelRanges[0]
		}
		b.items = append(b.items, it)
	}
	slices.SortFunc(b.items, func(x, y item) int { return x.whole.Start.Byte - y.whole.Start.Byte })
	return b
}

// objectBody gives an item whose key is computed the empty name.
func objectBody(object *hclsyntax.ObjectConsExpr) body {
	b := body{braces: spanOf(object.SrcRange), isObject: true}
	for _, pair := range object.Items {
		it := item{nameAt: pair.KeyExpr.Range(), whole: hcl.RangeBetween(pair.KeyExpr.Range(), pair.ValueExpr.Range()), value: pair.ValueExpr}
		if key, diags := pair.KeyExpr.Value(nil); !diags.HasErrors() && key.Type() == cty.String && key.IsKnown() && !key.IsNull() {
			it.name = key.AsString()
		}
		b.items = append(b.items, it)
	}
	return b
}

func (b body) named(name string) []item {
	return slices.DeleteFunc(slices.Clone(b.items), func(it item) bool { return it.name != name })
}

// hop leads from a body to one of those that it has under a name. With keyed, an attribute of that name is a map of objects.
type hop struct {
	name  string
	index int
	keyed bool
}

// inside lists the bodies that a hop chooses from: those of blocks, or of the objects that an attribute spells out.
func (b body) inside(h hop) (all []body) {
	for _, it := range b.named(h.name) {
		if it.block != nil {
			all = append(all, blockBody(it.content()))
		} else {
			all = append(all, objectsIn(it.value, h.keyed)...)
		}
	}
	return all
}

func objectsIn(expr hclsyntax.Expression, keyed bool) (all []body) {
	switch e := expr.(type) {
	case *hclsyntax.ObjectConsExpr:
		if !keyed {
			return []body{objectBody(e)}
		}
		for _, pair := range e.Items {
			all = append(all, objectsIn(pair.ValueExpr, false)...)
		}
	case *hclsyntax.TupleConsExpr:
		for _, element := range e.Exprs {
			all = append(all, objectsIn(element, false)...)
		}
	case *hclsyntax.ForExpr:
		return objectsIn(e.ValExpr, false)
	}
	return all
}

func isNull(expr hclsyntax.Expression) bool {
	literal, ok := expr.(*hclsyntax.LiteralValueExpr)
	return ok && literal.Val.IsNull()
}

// ignoreList is the list of a lifecycle block's ignore_changes. It is nil if there is none.
func ignoreList(lifecycle body) *hclsyntax.TupleConsExpr {
	for _, it := range lifecycle.named("ignore_changes") {
		list, _ := it.value.(*hclsyntax.TupleConsExpr)
		return list
	}
	return nil
}

func ignoredIn(lifecycle body) []hclsyntax.Expression {
	return cmp.Or(ignoreList(lifecycle), &hclsyntax.TupleConsExpr{}).Exprs
}
