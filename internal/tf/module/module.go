// Package module reads a module tree as far as tfbisect needs to, and rewrites copies of it.
// Whatever else is wrong with a configuration is left for the core to report.
package module

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/release"
)

// Module is the content of one folder, however often it is called.
type Module struct {
	Dir       string
	Resources []*Resource
	Variables map[string]*Variable
	// Backend is nil when the state is a file in the module's folder.
	Backend *Backend

	files        []*File
	byAddress    map[string]*Resource
	requirements map[string]requirement
	// legacy holds the version arguments of provider blocks, by local name.
	legacy      map[string]release.Constraint
	constraints []constraint
	// requiring is the body of its required_providers block, if it has one.
	requiring spot
	providers []providerBlock
	core      release.Constraint
	calls     []*call
	locals    map[string]*hcl.Attribute
	outputs   map[string][]hcl.Body
	// testVariables are the blocks in which a root module's tests give it values.
	testVariables []hcl.Body
}

func newModule(dir string) *Module {
	return &Module{
		Dir: dir, Variables: map[string]*Variable{}, byAddress: map[string]*Resource{}, requirements: map[string]requirement{},
		legacy: map[string]release.Constraint{}, locals: map[string]*hcl.Attribute{}, outputs: map[string][]hcl.Body{},
	}
}

// Resource is a resource, data, ephemeral or action block.
type Resource struct {
	// Mode is the block's type.
	Mode, Type, Name string
	Range            hcl.Range
	Provisioned      bool

	// provider is the local name of its provider, and alias that of the configuration.
	provider, alias string
	// bodies holds the block's own, then those of its overrides.
	bodies []hcl.Body
}

// Address is the resource's address inside its module.
func (r *Resource) Address() string {
	return address.Address{Mode: r.Mode, Type: r.Type, Name: r.Name}.InModule()
}

// Variable is an input variable.
type Variable struct {
	Sensitive bool
	// These are nil where neither its block nor an override has the argument.
	Type, Default, Description hcl.Expression

	// structured is set when the core reads a value given as text as HCL.
	structured bool
	// collection is set when no string can be its value.
	collection bool
}

type requirement struct {
	// entry is its whole value in required_providers. The others are its source and its constraint, if it has them.
	entry, source, version spot
}

// constraint is where a module limits a provider, by its local name, or else the core.
type constraint struct {
	spot
	provider string
	// isOpenTofus is set for one on the core that only OpenTofu reads.
	isOpenTofus bool
}

type providerBlock struct {
	name string
	body hcl.Body
	at   hcl.Range
}

type call struct {
	name string
	// source is empty when it is not a literal, which only the core can resolve.
	source     string
	constraint release.Constraint
	bodies     []hcl.Body
	// sourceAt and versionAt are the values of those arguments, and sourceArgument is the first with its name.
	sourceAt, versionAt spot
	sourceArgument      hcl.Range
}

func (m *Module) read(f *File) {
	m.files = append(m.files, f)
	m.Backend = cmp.Or(backendIn(f.body), m.Backend)
	m.readCore(f)
	for _, block := range find(f.body, "terraform.required_providers") {
		m.requiring = cmp.Or(m.requiring, spot{file: f, at: block.braces})
		for _, a := range sortedAttributes(block.Body) {
			m.requirements[a.Name] = f.requirement(a.Expr)
			m.constrain(constraint{spot: m.requirements[a.Name].version, provider: a.Name})
		}
	}
	for _, block := range find(f.body, "provider") {
		name := block.Labels[0]
		m.providers = append(m.providers, providerBlock{name, block.Body, block.whole})
		if a := attribute(block.Body, "version"); a != nil {
			m.legacy[name] = m.constrain(constraint{spot: f.spot(a.Expr), provider: name}).joining(m.legacy[name])
		}
	}
	for _, block := range find(f.body, "resource", "data", "ephemeral", "action", "check.data") {
		m.readResource(block.Block)
	}
	for _, block := range find(f.body, "module") {
		m.readCall(f, block.Block)
	}
	for _, block := range find(f.body, "variable") {
		m.readVariable(block.Block)
	}
	for _, block := range find(f.body, "locals") {
		maps.Copy(m.locals, attributes(block.Body))
	}
	for _, block := range find(f.body, "output") {
		m.outputs[block.Labels[0]] = append(m.outputs[block.Labels[0]], block.Body)
	}
}

// constrain notes a version constraint, unless only the core can work it out.
func (m *Module) constrain(c constraint) spot {
	if c.isLiteral {
		m.constraints = append(m.constraints, c)
	}
	return c.spot
}

func (s spot) constraint() release.Constraint { return release.Constraint(strings.TrimSpace(s.text)) }

// joining gives what holds once the constraint at a spot has joined an earlier one. An override's takes its place.
func (s spot) joining(earlier release.Constraint) release.Constraint {
	if overrideName.MatchString(filepath.Base(s.file.Path)) {
		return s.constraint()
	}
	return earlier.And(s.constraint())
}

func (f *File) requirement(expr hcl.Expression) requirement {
	r := requirement{entry: f.spot(expr)}
	pairs, diags := hcl.ExprMap(expr)
	if diags.HasErrors() {
		r.version = r.entry
	}
	for _, pair := range pairs {
		switch key, _ := literal(pair.Key); key {
		case "source":
			r.source = f.spot(pair.Value)
		case "version":
			r.version = f.spot(pair.Value)
		}
	}
	return r
}

func (m *Module) readResource(block *hcl.Block) {
	r := &Resource{Mode: block.Type, Type: block.Labels[0], Name: block.Labels[1], Range: block.DefRange}
	if first, ok := m.byAddress[r.Address()]; ok {
		r = first
	} else {
		r.provider, _, _ = strings.Cut(r.Type, "_")
		m.byAddress[r.Address()] = r
		m.Resources = append(m.Resources, r)
	}
	r.bodies = append(r.bodies, block.Body)
	if a := attribute(block.Body, "provider"); a != nil {
		if name, alias := providerReference(a.Expr); name != "" {
			r.provider, r.alias = name, alias
		}
	}
	r.Provisioned = r.Provisioned || len(find(block.Body, "provisioner")) > 0
}

func (m *Module) readCall(f *File, block *hcl.Block) {
	c := &call{name: block.Labels[0]}
	if i := slices.IndexFunc(m.calls, func(first *call) bool { return first.name == c.name }); i >= 0 {
		c = m.calls[i]
	} else {
		m.calls = append(m.calls, c)
	}
	c.bodies = append(c.bodies, block.Body)
	if a := attribute(block.Body, "source"); a != nil {
		c.sourceAt, c.sourceArgument = f.spot(a.Expr), a.Range
		c.source = c.sourceAt.text
	}
	if a := attribute(block.Body, "version"); a != nil {
		c.versionAt = f.spot(a.Expr)
		c.constraint = cmp.Or(c.versionAt.constraint(), c.constraint)
	}
}

func (m *Module) readVariable(block *hcl.Block) {
	v := m.Variables[block.Labels[0]]
	if v == nil {
		v = &Variable{}
		m.Variables[block.Labels[0]] = v
	}
	if a := attribute(block.Body, "default"); a != nil {
		v.Default = a.Expr
	}
	if a := attribute(block.Body, "description"); a != nil {
		v.Description = a.Expr
	}
	if a := attribute(block.Body, "type"); a != nil {
		v.Type = a.Expr
		name := keyword(a.Expr)
		v.structured = name != "string" && name != "number" && name != "bool"
		v.collection = v.structured && name != "any"
	}
	v.Sensitive = v.Sensitive || literalOf(block.Body, "sensitive") == "true" || literalOf(block.Body, "ephemeral") == "true"
}
