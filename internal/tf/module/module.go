// Package module reads a module tree as far as tfbisect needs to, and rewrites copies of it.
// Whatever else is wrong with a configuration is left for the core to report.
package module

import (
	"bytes"
	"cmp"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfbisect/tfbisect/internal/source/modsource"
	"github.com/tfbisect/tfbisect/release"
)

// Module is the content of one folder, however often it is called.
type Module struct {
	Dir       string
	Resources []*Resource
	Variables map[string]*Variable
	// Backend is nil when the state is a file in the module's folder.
	Backend *Backend

	imports, removes bool
	// importsRandom is set when a random value may be one that is in use, and not a new one.
	importsRandom bool
	encrypts      bool
	files         []*file
	byAddress     map[string]*Resource
	requirements  map[string]requirement
	// legacy holds the version arguments of provider blocks, by local name.
	legacy map[string]release.Constraint
	// constraints are where the module limits providers, by their local names, and the core, under the empty name.
	constraints map[string][]spot
	// requiring is the opening brace of its required_providers block, if it has one.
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
		constraints: map[string][]spot{}, legacy: map[string]release.Constraint{}, locals: map[string]*hcl.Attribute{}, outputs: map[string][]hcl.Body{},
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
	if r.Mode == "resource" {
		return r.Type + "." + r.Name
	}
	return r.Mode + "." + r.Type + "." + r.Name
}

// Variable is an input variable.
type Variable struct {
	Sensitive bool
	// Structured is set when the core reads a value given as text as HCL.
	Structured bool
	Default    hcl.Expression

	// collection is set when no string can be its value.
	collection bool
	constraint hcl.Expression
}

type requirement struct {
	source     string
	constraint release.Constraint
	// entry is its whole value in required_providers. The others are its source and its constraint, if it has them.
	entry, sourceAt, version spot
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
	// sourceIn is the one of the bodies that has the source which holds.
	sourceIn hcl.Body
	// sourceAt and versionAt are where those arguments stand.
	sourceAt, versionAt spot
}

func (m *Module) read(f *file) {
	m.files = append(m.files, f)
	for _, block := range blocks(f.body, "terraform", 0) {
		m.readSettings(f, block.Body)
	}
	for _, block := range blocks(f.body, "provider", 1) {
		name := block.Labels[0]
		at := block.DefRange
		if body, ok := block.Body.(*hclsyntax.Body); ok {
			at = f.extents[body]
		}
		m.providers = append(m.providers, providerBlock{name, block.Body, at})
		if a := attribute(block.Body, "version"); a != nil {
			m.legacy[name] = f.merge(m.legacy[name], f.loosen(a.Expr))
			m.constraints[name] = append(m.constraints[name], f.spot(a.Expr))
		}
	}
	for _, mode := range []string{"resource", "data", "ephemeral", "action"} {
		for _, block := range blocks(f.body, mode, 2) {
			m.readResource(f, block)
		}
	}
	for _, check := range blocks(f.body, "check", 1) {
		for _, block := range blocks(check.Body, "data", 2) {
			m.readResource(f, block)
		}
	}
	for _, block := range blocks(f.body, "module", 1) {
		m.readCall(f, block)
	}
	for _, block := range blocks(f.body, "variable", 1) {
		m.readVariable(block)
	}
	for _, block := range blocks(f.body, "locals", 0) {
		for name, a := range attributes(block.Body) {
			m.locals[name] = a
		}
	}
	for _, block := range blocks(f.body, "output", 1) {
		m.outputs[block.Labels[0]] = append(m.outputs[block.Labels[0]], block.Body)
	}
	for _, block := range blocks(f.body, "import", 0) {
		m.imports = true
		if to := attribute(block.Body, "to"); to != nil {
			m.importsRandom = m.importsRandom || bytes.Contains(to.Expr.Range().SliceBytes(f.src), []byte("random_"))
		}
		f.drop(Protections, block)
	}
	for _, block := range blocks(f.body, "removed", 0) {
		m.removes = true
		for _, lifecycle := range blocks(block.Body, "lifecycle", 0) {
			if a := attribute(lifecycle.Body, "destroy"); a != nil {
				f.edits = append(f.edits, edit{Protections, a.Expr.Range(), "true"})
			}
		}
	}
	f.dropAllButBackend()
}

func (m *Module) readSettings(f *file, body hcl.Body) {
	if a := attribute(body, "required_version"); a != nil {
		m.core = f.merge(m.core, f.loosen(a.Expr))
		m.constraints[""] = append(m.constraints[""], f.spot(a.Expr))
	}
	for _, block := range blocks(body, "required_providers", 0) {
		for name, a := range attributes(block.Body) {
			m.requirements[name] = f.requirement(a.Expr)
			if version := m.requirements[name].version; version.file != nil {
				m.constraints[name] = append(m.constraints[name], version)
			}
		}
		if m.requiring.file == nil {
			m.requiring = f.brace(block)
		}
		f.drop(AllButBackend, block)
	}
	for _, block := range blocks(body, "backend", 1) {
		m.Backend = &Backend{Type: block.Labels[0], Settings: settingsOf(block.Body), body: block.Body}
		f.drop(Backends, block)
	}
	for _, block := range append(blocks(body, "cloud", 0), blocks(body, "state_store", 1)...) {
		m.Backend = &Backend{Type: block.Type, Settings: settingsOf(block.Body)}
		for _, workspaces := range blocks(block.Body, "workspaces", 0) {
			m.Backend.Workspace = literalOf(workspaces.Body, "name")
		}
		f.drop(Backends, block)
	}
	for _, block := range blocks(body, "encryption", 0) {
		m.encrypts = true
		f.dropEncryption(block.Body)
	}
}

func (f *file) requirement(expr hcl.Expression) requirement {
	pairs, diags := hcl.ExprMap(expr)
	if diags.HasErrors() {
		return requirement{constraint: f.loosen(expr), entry: f.spot(expr), version: f.spot(expr)}
	}
	r := requirement{entry: f.spot(expr)}
	for _, pair := range pairs {
		switch key, _ := literal(pair.Key); key {
		case "source":
			r.sourceAt = f.spot(pair.Value)
			r.source = r.sourceAt.text
		case "version":
			r.constraint, r.version = f.loosen(pair.Value), f.spot(pair.Value)
		}
	}
	return r
}

func (m *Module) readResource(f *file, block *hcl.Block) {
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
	r.Provisioned = r.Provisioned || len(blocks(block.Body, "provisioner", 1)) > 0
	for _, lifecycle := range blocks(block.Body, "lifecycle", 0) {
		if a := attribute(lifecycle.Body, "prevent_destroy"); a != nil {
			f.edits = append(f.edits, edit{Protections, a.Expr.Range(), "false"})
		}
	}
}

func (m *Module) readCall(f *file, block *hcl.Block) {
	c := &call{name: block.Labels[0]}
	if first := m.call(c.name); first != nil {
		c = first
	} else {
		m.calls = append(m.calls, c)
	}
	c.bodies = append(c.bodies, block.Body)
	if a := attribute(block.Body, "source"); a != nil {
		c.source, _ = literal(a.Expr)
		c.sourceAt, c.sourceIn = f.spot(a.Expr), block.Body
		if path, ok := absoluteSource(c.source); ok {
			f.edits = append(f.edits, edit{absoluteSources, a.Expr.Range(), path})
		}
		if git := modsource.Parse(c.source, release.Terraform); git.Kind == modsource.Git {
			f.edits = append(f.edits, edit{moduleVersions, a.Expr.Range(), strconv.Quote(git.At(""))})
		}
	}
	version := attribute(block.Body, "version")
	if version != nil {
		c.versionAt = f.spot(version.Expr)
		f.edits = append(f.edits, edit{moduleVersions, version.Expr.Range(), `""`})
	}
	constraint := release.Constraint(strings.TrimSpace(literalOf(block.Body, "version")))
	c.constraint = cmp.Or(constraint, c.constraint)
}

func (m *Module) call(name string) *call {
	for _, c := range m.calls {
		if c.name == name {
			return c
		}
	}
	return nil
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
	if a := attribute(block.Body, "type"); a != nil {
		v.constraint = a.Expr
		name := hcl.ExprAsKeyword(a.Expr)
		if _, quoted := a.Expr.(*hclsyntax.TemplateExpr); quoted {
			name, _ = literal(a.Expr)
		}
		v.Structured = name != "string" && name != "number" && name != "bool"
		v.collection = v.Structured && name != "any"
	}
	v.Sensitive = v.Sensitive || literalOf(block.Body, "sensitive") == "true" || literalOf(block.Body, "ephemeral") == "true"
}
