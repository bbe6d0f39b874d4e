package module

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/redact"
)

// Origin is somewhere that a value comes from: a resource, a variable of the root module, or a literal.
type Origin struct {
	// Resource is a full address without instance keys, and Attribute the first name after it, if any.
	Resource, Attribute string
	Variable            string
	Literal             string
	// Via lists the locals, variables and outputs on the way, the nearest first.
	Via []Hop

	// key is the part of the variable that is referred to.
	key []string
}

// Hop is a local, a module's variable or a module's output that passes a value on.
type Hop struct {
	Address string
	Range   hcl.Range
}

// Argument is an argument of a block, or of a block inside it.
type Argument struct {
	// Path is its names joined by dots.
	Path string
	Expr hcl.Expression
}

// Arguments lists the resource's arguments. A dynamic block's for_each has the block's path.
func (r *Resource) Arguments() (all []Argument) {
	for _, body := range r.bodies {
		all = append(all, arguments(body, "")...)
	}
	return all
}

func arguments(body hcl.Body, prefix string) (all []Argument) {
	for _, a := range sortedAttributes(body) {
		all = append(all, spread(prefix+a.Name, a.Expr)...)
	}
	for _, block := range nested(body) {
		if block.Type != "dynamic" || len(block.Labels) == 0 {
			all = append(all, arguments(block.Body, prefix+block.Type+".")...)
			continue
		}
		if a := attribute(block.Body, "for_each"); a != nil {
			all = append(all, Argument{prefix + block.Labels[0], a.Expr})
		}
		for _, content := range nested(block.Body) {
			all = append(all, arguments(content.Body, prefix+block.Labels[0]+".")...)
		}
	}
	return all
}

// spread takes an object or list that is written out apart, so that each key has its own expression.
func spread(path string, expr hcl.Expression) (all []Argument) {
	if pairs, diags := hcl.ExprMap(expr); !diags.HasErrors() && len(pairs) > 0 {
		for _, pair := range pairs {
			if key, ok := literal(pair.Key); ok {
				all = append(all, spread(path+"."+key, pair.Value)...)
			} else {
				all = append(all, Argument{path, pair.Key}, Argument{path, pair.Value})
			}
		}
		return all
	}
	if items, diags := hcl.ExprList(expr); !diags.HasErrors() && len(items) > 0 {
		for _, item := range items {
			all = append(all, spread(path, item)...)
		}
		return all
	}
	return []Argument{{path, expr}}
}

// names lists the names and map keys of a reference, and passes over list indexes and instance keys.
func names(traversal hcl.Traversal) []string {
	out := []string{traversal.RootName()}
	for _, step := range traversal[1:] {
		switch step := step.(type) {
		case hcl.TraverseAttr:
			out = append(out, step.Name)
		case hcl.TraverseIndex:
			inValue := out[0] == "var" || out[0] == "local" || out[0] == "module" && len(out) > 2
			if inValue && step.Key.Type() == cty.String {
				out = append(out, step.Key.AsString())
			}
		}
	}
	return out
}

// Origins follows an expression of resource r, which may be nil, through locals, variables and outputs.
func (n *Node) Origins(r *Resource, expr hcl.Expression) []Origin {
	t := tracer{seen: map[string]bool{}}
	t.expression(n, cmp.Or(r, &Resource{}).bodies, expr, nil)
	return t.found
}

// UsesPath reports whether an expression of resource r is computed from the absolute path at which the module lies.
func (n *Node) UsesPath(r *Resource, expr hcl.Expression) (uses bool) {
	isCwd := func(reference hcl.Traversal) bool { return slices.Equal(names(reference), []string{"path", "cwd"}) }
	t := tracer{seen: map[string]bool{}, visit: func(_ *Node, _ []hcl.Body, part hcl.Expression) {
		uses = uses || len(CallsIn(part, "abspath")) > 0 || slices.ContainsFunc(part.Variables(), isCwd)
	}}
	t.expression(n, r.bodies, expr, nil)
	return uses
}

// Dependencies lists what the depends_on of a resource, and of each module call above it, names.
func (n *Node) Dependencies(r *Resource) []Origin {
	t := tracer{seen: map[string]bool{}, wholeModules: true}
	for bodies := r.bodies; ; bodies, n = n.via.bodies, n.parent {
		for _, body := range bodies {
			if a := attribute(body, "depends_on"); a != nil {
				items, _ := hcl.ExprList(a.Expr)
				for _, item := range items {
					if traversal, diags := hcl.AbsTraversalForExpr(item); !diags.HasErrors() {
						t.reference(n, nil, names(traversal), []Hop{{"depends_on", item.Range()}})
					}
				}
			}
		}
		if n.parent == nil {
			return t.found
		}
	}
}

type tracer struct {
	found []Origin
	seen  map[string]bool
	// wholeModules makes a reference to a module mean its resources, as in depends_on, and not its outputs.
	wholeModules bool
	// visit, if set, hears of each expression on the way.
	visit func(n *Node, scope []hcl.Body, expr hcl.Expression)
}

// expression traces expr. The scope holds the bodies whose count and for_each it may refer to.
func (t *tracer) expression(n *Node, scope []hcl.Body, expr hcl.Expression, via []Hop) {
	for _, part := range spread("", expr) {
		if t.visit != nil {
			t.visit(n, scope, part.Expr)
		}
		for _, s := range literals(part.Expr) {
			t.found = append(t.found, Origin{Literal: s, Via: via})
		}
		for _, traversal := range part.Expr.Variables() {
			t.reference(n, scope, names(traversal), via)
		}
	}
}

// passOn are the functions whose result holds their arguments, as opposed to what those name.
var passOn = []string{
	"sensitive", "nonsensitive", "coalesce", "coalescelist", "try", "merge", "concat", "flatten", "compact", "one", "tostring", "tolist", "toset", "tomap",
	"trimspace", "chomp", "lower", "upper", "base64encode", "base64decode", "jsonencode", "yamlencode", "urlencode", "bcrypt", "md5", "sha1", "sha256", "sha512",
}

// literals lists the written-out values that an expression may give, or be made from.
func literals(expr hcl.Expression) (all []string) {
	if s, ok := literal(expr); ok {
		return []string{s}
	}
	var sources []hclsyntax.Expression
	pieces := false
	switch e := expr.(type) {
	case *hclsyntax.ParenthesesExpr:
		sources = append(sources, e.Expression)
	case *hclsyntax.TemplateWrapExpr:
		sources = append(sources, e.Wrapped)
	case *hclsyntax.TemplateExpr:
		sources, pieces = e.Parts, true
	case *hclsyntax.ConditionalExpr:
		sources = append(sources, e.TrueResult, e.FalseResult)
	case *hclsyntax.FunctionCallExpr:
		if slices.Contains(passOn, e.Name) {
			sources = e.Args
		} else if e.Name == "format" || e.Name == "join" {
			sources, pieces = e.Args, true
		} else if e.Name == "lookup" && len(e.Args) == 3 {
			sources = append(sources, e.Args[0], e.Args[2])
		}
	}
	for _, source := range sources {
		for _, part := range spread("", source) {
			all = append(all, literals(part.Expr)...)
		}
	}
	// Most pieces of a text are words such as "Bearer" or "projects/", which would be masked wherever they stand.
	return slices.DeleteFunc(all, func(s string) bool { return pieces && !redact.Unusual(s) })
}

func (t *tracer) hop(n *Node, scope []hcl.Body, address string, a *hcl.Attribute, key []string, via []Hop) {
	if a == nil {
		return
	}
	// The for_each of all blocks in a module has one address, so the place tells them apart.
	id := address + "." + strings.Join(key, ".") + " " + a.Range.String()
	if t.seen[id] {
		return
	}
	t.seen[id] = true
	via = append(slices.Clip(via), Hop{address, a.Range})
	wanted := strings.Join(append([]string{""}, key...), ".") + "."
	for _, part := range spread("", a.Expr) {
		if path := part.Path + "."; strings.HasPrefix(wanted, path) || strings.HasPrefix(path, wanted) {
			t.expression(n, scope, part.Expr, via)
		}
	}
}

func lastAttribute(bodies []hcl.Body, name string) *hcl.Attribute {
	for _, body := range slices.Backward(bodies) {
		if a := attribute(body, name); a != nil {
			return a
		}
	}
	return nil
}

func (t *tracer) reference(n *Node, scope []hcl.Body, ref []string, via []Hop) {
	if len(ref) < 2 {
		return
	}
	address := ref[0] + "." + ref[1]
	switch ref[0] {
	case "each":
		t.hop(n, nil, n.Qualify("for_each"), lastAttribute(scope, "for_each"), nil, via)
	case "local":
		t.hop(n, nil, n.Qualify(address), n.locals[ref[1]], ref[2:], via)
	case "var":
		t.variable(n, ref[1], ref[2:], via)
	case "module":
		t.module(n.children[ref[1]], ref[2:], via)
	default:
		if len(ref) > 2 && (ref[0] == "data" || ref[0] == "ephemeral") {
			address, ref = address+"."+ref[2], ref[1:]
		}
		if n.byAddress[address] != nil {
			t.found = append(t.found, Origin{Resource: n.Qualify(address), Attribute: strings.Join(ref[2:min(3, len(ref))], ""), Via: via})
		}
	}
}

func (t *tracer) variable(n *Node, name string, key []string, via []Hop) {
	if n.parent == nil {
		t.found = append(t.found, Origin{Variable: name, Via: via, key: key})
	} else if a := lastAttribute(n.via.bodies, name); a != nil {
		t.hop(n.parent, n.via.bodies, n.Qualify("var."+name), a, key, via)
	} else if v := n.Variables[name]; v != nil && v.Default != nil {
		t.expression(n, nil, v.Default, via)
	}
}

func (t *tracer) module(child *Node, rest []string, via []Hop) {
	if child == nil {
		return
	}
	if t.wholeModules {
		for _, r := range child.Resources {
			t.found = append(t.found, Origin{Resource: child.Qualify(r.Address()), Via: via})
		}
		for _, c := range child.calls {
			t.module(child.children[c.name], nil, via)
		}
		return
	}
	for _, name := range slices.Sorted(maps.Keys(child.outputs)) {
		if len(rest) == 0 || rest[0] == name {
			t.hop(child, nil, child.Qualify("output."+name), lastAttribute(child.outputs[name], "value"), rest[min(1, len(rest)):], via)
		}
	}
}

// leaves lists the strings and numbers in a value, each with the name nearest to it.
func leaves(name string, v cty.Value, visit func(name, value string)) {
	switch {
	case v.IsNull() || !v.IsKnown():
	case v.Type() == cty.String:
		visit(name, v.AsString())
	case v.Type() == cty.Number:
		visit(name, v.AsBigFloat().Text('f', -1))
	case v.CanIterateElements():
		for key, item := range v.Elements() {
			inner := name
			if key.Type() == cty.String && !v.Type().IsSetType() {
				inner = key.AsString()
			}
			leaves(inner, item, visit)
		}
	}
}
