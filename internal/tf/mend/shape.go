package mend

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/release"
)

// shape is what a block or an object may hold, by name: a provider's schema says so, or a module's variables or outputs.
type shape map[string]*member

// member is an attribute or a type of block.
type member struct {
	isBlock bool
	// isNested is set for an attribute that has a schema of its own. Unlike a list of objects, it is never written as blocks.
	isNested bool
	// inner is nil unless it holds objects, and nesting then says how.
	inner   shape
	nesting nesting
	// valueType is that of an attribute which holds no objects.
	valueType cty.Type

	settable, required, sensitive, deprecated bool
	description                               string
	// use says what a module does with a variable, or what it makes an output of, whatever it calls its resources.
	use string
	// fallback is a variable's default, as an expression. It is empty if there is none.
	fallback string
}

type nesting int

const (
	single nesting = iota + 1
	listed
	keyed
)

func nestingOf(mode tfjson.SchemaNestingMode) nesting {
	switch mode {
	case tfjson.SchemaNestingModeList, tfjson.SchemaNestingModeSet:
		return listed
	case tfjson.SchemaNestingModeMap:
		return keyed
	}
	return single
}

func (s shape) names() []string { return slices.Sorted(maps.Keys(s)) }

// pair is a shape in the old release and in the new one.
type pair struct{ was, now shape }

// shapes are what may be written in a block, and what may be read from it.
type shapes struct{ written, read pair }

func (m *Mender) shapesOf(s *site) *shapes {
	switch {
	case s.shapes != nil:
	case s.provider != "":
		both := pair{m.schemaOf(s, m.Old), m.schemaOf(s, m.New)}
		s.shapes = &shapes{both, both}
	case s.block.Type == "module":
		s.shapes = &shapes{}
		s.shapes.written.was, s.shapes.read.was = interfaceOf(m.Old.Tree, m.oldFlows, s.subject())
		s.shapes.written.now, s.shapes.read.now = interfaceOf(m.New.Tree, m.newFlows, s.subject())
	}
	// Without both there is nothing to compare.
	if s.shapes == nil || s.shapes.written.was == nil || s.shapes.written.now == nil {
		s.shapes = &shapes{}
	}
	return s.shapes
}

func (m *Mender) schemaOf(s *site, side Side) shape {
	all := m.Schema(s.provider, side.Releases.Providers[s.provider])
	if all == nil {
		return nil
	}
	schema := map[string]*tfjson.Schema{
		"provider": all.ConfigSchema, "resource": all.ResourceSchemas[s.block.Labels[0]],
		"data": all.DataSourceSchemas[s.block.Labels[0]], "ephemeral": all.EphemeralResourceSchemas[s.block.Labels[0]],
	}[s.block.Type]
	if schema == nil || schema.Block == nil {
		return nil
	}
	return blockShape(schema.Block)
}

func blockShape(block *tfjson.SchemaBlock) shape {
	s := attributeShape(block.Attributes)
	for name, nested := range block.NestedBlocks {
		inner := cmp.Or(nested.Block, &tfjson.SchemaBlock{})
		s[name] = &member{
			isBlock: true, inner: blockShape(inner), nesting: nestingOf(nested.NestingMode),
			settable: true, required: nested.MinItems > 0, deprecated: inner.Deprecated, description: inner.Description,
		}
	}
	return s
}

func attributeShape(attributes map[string]*tfjson.SchemaAttribute) shape {
	s := shape{}
	for name, a := range attributes {
		var one *member
		if nested := a.AttributeNestedType; nested != nil {
			one = &member{isNested: true, inner: attributeShape(nested.Attributes), nesting: nestingOf(nested.NestingMode)}
		} else {
			one = ofType(a.AttributeType)
		}
		one.settable, one.required, one.sensitive = a.Required || a.Optional, a.Required, a.Sensitive || a.WriteOnly
		one.deprecated, one.description = a.Deprecated, a.Description
		s[name] = one
	}
	return s
}

func ofType(t cty.Type) *member {
	m, object := &member{settable: true, nesting: single}, t
	switch {
	case t.IsMapType():
		m.nesting, object = keyed, t.ElementType()
	case t.IsCollectionType():
		m.nesting, object = listed, t.ElementType()
	}
	if !object.IsObjectType() {
		return &member{settable: true, valueType: t}
	}
	m.inner = shape{}
	for name, inner := range object.AttributeTypes() {
		m.inner[name] = ofType(inner)
	}
	return m
}

// interfaceOf reads the variables and the outputs of the module behind a call. Both are nil if it is not there, or has
// a file that cannot be looked into.
func interfaceOf(tree *module.Tree, f flows, call string) (variables, outputs shape) {
	n, _ := tree.Find(call)
	if n == nil || slices.ContainsFunc(n.Files(), (*module.File).IsJSON) {
		return nil, nil
	}
	variables, outputs = shape{}, shape{}
	for name, v := range n.Variables {
		variables[name] = variable(v)
		variables[name].use = f.useOf(n.Qualify("var." + name))
	}
	for _, file := range n.Files() {
		for _, block := range file.Blocks() {
			if block.Type == "output" && len(block.Labels) == 1 {
				outputs[block.Labels[0]] = output(block.Body)
			}
		}
	}
	return variables, outputs
}

func variable(v *module.Variable) *member {
	m := ofType(cty.DynamicPseudoType)
	if v.Type != nil {
		if t, _, diags := typeexpr.TypeConstraintWithDefaults(v.Type); !diags.HasErrors() {
			m = ofType(t)
		}
	}
	m.fallback, m.description = constant(v.Default), constant(v.Description)
	m.required, m.sensitive = v.Default == nil, v.Sensitive
	return m
}

func output(body *hclsyntax.Body) *member {
	var read []string
	for _, reference := range module.NodesIn[*hclsyntax.ScopeTraversalExpr](body) {
		names := address.Names(reference.Traversal)
		read = append(read, names[0]+"."+names[len(names)-1])
	}
	m := &member{valueType: cty.DynamicPseudoType, use: strings.Join(read, " ")}
	if a := body.Attributes["description"]; a != nil {
		m.description = constant(a.Expr)
	}
	return m
}

// constant spells the value of an expression, which may be nil, if that needs nothing else to be known.
func constant(expr hcl.Expression) string {
	if expr == nil {
		return ""
	}
	value, diags := expr.Value(nil)
	if diags.HasErrors() || !value.IsWhollyKnown() {
		return ""
	}
	return string(hclwrite.TokensForValue(value).Bytes())
}

// manyTypes is how many of a provider's resource types must gain an argument for it to be no one's new name.
const manyTypes = 20

// isGainedByMany reports whether a release gives an argument to many of its resource types at once.
func (m *Mender) isGainedByMany(p release.Provider, name string) bool {
	if p == "" {
		return false
	}
	has := func(s *tfjson.Schema) bool { return s != nil && s.Block != nil && s.Block.Attributes[name] != nil }
	old, gained := m.Schema(p, m.Old.Releases.Providers[p]).ResourceSchemas, 0
	for resourceType, now := range m.Schema(p, m.New.Releases.Providers[p]).ResourceSchemas {
		if old[resourceType] != nil && !has(old[resourceType]) && has(now) {
			gained++
		}
	}
	return gained >= manyTypes
}
