package module

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// maxValues is how many values of one expression are told apart. Past that, it may have any.
const maxValues = 256

var anyValue = []cty.Value{cty.DynamicVal}

// evaluator works out, without a plan, every value that an expression may have in any step of a trial.
// Whatever only a provider can tell is unknown.
type evaluator struct {
	inputs    Inputs
	workspace string
	// final is set when the inputs are those of one run, so that the last takes the place of the others and of the default.
	final bool
	// cwd is the absolute path of the root module.
	cwd string
	// known has the values of each local and variable that has been met, by its module and its name.
	known map[string][]cty.Value
	// functions are those that can be evaluated. A call of any other is an error, which leaves the value unknown.
	functions map[string]function.Function
	// created gives the values of a resource, a module call or a test's run. Without it, they are unknown.
	created func(*Node, reference) []cty.Value
}

func newEvaluator(inputs Inputs, final bool, workspace, cwd string) evaluator {
	e := evaluator{inputs: inputs, final: final, workspace: workspace, cwd: cwd, known: map[string][]cty.Value{}, functions: maps.Clone(pureFunctions)}
	e.functions["abspath"] = pathFunction(e.absolute)
	return e
}

// reference is a name that an expression needs a value for, such as var.region. For each and count it is the first alone.
type reference struct{ root, name string }

// values evaluates expr in module n. The scope holds the bodies whose count and for_each it may refer to.
func (e evaluator) values(n *Node, scope []hcl.Body, expr hcl.Expression) (all []cty.Value) {
	expr = Native(expr)
	combinations := []map[reference]cty.Value{{}}
	seen := map[reference]bool{}
	for _, traversal := range expr.Variables() {
		ref := reference{root: traversal.RootName()}
		parts := names(traversal)
		if len(parts) > 1 && ref.root != "each" && ref.root != "count" {
			ref.name = parts[1]
		}
		if seen[ref] {
			continue
		}
		seen[ref] = true
		var longer []map[reference]cty.Value
		for _, value := range e.resolve(n, scope, ref) {
			for _, combination := range combinations {
				combination = maps.Clone(combination)
				combination[ref] = value
				longer = append(longer, combination)
			}
		}
		combinations = longer
		if len(combinations) > maxValues {
			return anyValue
		}
	}
	for _, combination := range combinations {
		context := &hcl.EvalContext{Variables: variables(combination), Functions: e.functions}
		value, diags := expr.Value(context)
		// The core would fail too, so it cannot be with these values that anything is created.
		if e.created != nil && indexesNothing(diags) {
			continue
		}
		if diags.HasErrors() {
			value = cty.DynamicVal
		}
		if !value.IsKnown() && e.created != nil {
			value = withUnknownParts(expr, context, value)
		}
		if !slices.ContainsFunc(all, value.RawEquals) {
			all = append(all, value)
		}
	}
	if len(all) == 0 && len(combinations) > 0 {
		return anyValue
	}
	return all
}

// indexesNothing reports whether an expression failed for taking an item of an empty list.
func indexesNothing(diags hcl.Diagnostics) bool {
	return slices.ContainsFunc(diags, func(d *hcl.Diagnostic) bool { return strings.HasSuffix(d.Detail, "the collection has no elements.") })
}

func variables(combination map[reference]cty.Value) map[string]cty.Value {
	all, objects := map[string]cty.Value{}, map[string]map[string]cty.Value{}
	for ref, value := range combination {
		if ref.name == "" {
			all[ref.root] = value
			continue
		}
		if objects[ref.root] == nil {
			objects[ref.root] = map[string]cty.Value{}
		}
		objects[ref.root][ref.name] = value
	}
	for root, attributes := range objects {
		all[root] = cty.ObjectVal(attributes)
	}
	return all
}

func (e evaluator) resolve(n *Node, scope []hcl.Body, ref reference) []cty.Value {
	text := func(s string) []cty.Value { return []cty.Value{cty.StringVal(s)} }
	switch ref {
	case reference{"path", "module"}:
		return text(Relative(n.top().Dir, n.Dir))
	case reference{"path", "root"}:
		return text(".")
	case reference{"path", "cwd"}:
		return text(e.cwd)
	case reference{"terraform", "workspace"}:
		return text(e.workspace)
	case reference{root: "each"}:
		return e.instances(n, lastAttribute(scope, "for_each"), eachObjects)
	case reference{root: "count"}:
		return e.instances(n, lastAttribute(scope, "count"), countObjects)
	}
	// The runs of two test files may have one address, but never one key.
	address := n.key + " " + ref.root + "." + ref.name
	if e.known[address] == nil {
		// A name that leads back to itself finds this.
		e.known[address] = anyValue
		switch {
		case ref.root == "local" && n.locals[ref.name] != nil:
			e.known[address] = e.values(n, nil, n.locals[ref.name].Expr)
		case ref.root == "var" && n.Variables[ref.name] != nil:
			e.known[address] = e.variable(n, ref.name)
		case e.created != nil:
			e.known[address] = e.created(n, ref)
		}
	}
	return e.known[address]
}

func (e evaluator) variable(n *Node, name string) (all []cty.Value) {
	declared, passed := n.Variables[name], false
	if n.parent == nil {
		all, passed = slices.Clone(e.inputs[name]), e.final && len(e.inputs[name]) > 0
		if passed {
			all = all[len(all)-1:]
		}
		for _, body := range n.testVariables {
			if a := attribute(body, name); a != nil {
				all = append(all, e.values(n, nil, a.Expr)...)
			}
		}
	} else if a := lastAttribute(n.via.bodies, name); a != nil {
		all, passed = e.values(n.parent, n.via.bodies, a.Expr), true
	}
	// A step may leave a root module's variable unset, and a caller's null may stand for the default.
	if declared.Default != nil && (!passed || slices.ContainsFunc(all, cty.Value.IsNull)) {
		all = append(all, e.values(n, nil, declared.Default)...)
	}
	if len(all) == 0 && !passed {
		return anyValue
	}
	if declared.Type == nil {
		return all
	}
	wanted, defaults, diags := typeexpr.TypeConstraintWithDefaults(declared.Type)
	var typed []cty.Value
	for _, value := range all {
		if defaults != nil {
			value = defaults.Apply(value)
		}
		value, err := convert.Convert(value, wanted)
		if err != nil || diags.HasErrors() {
			return anyValue
		}
		typed = append(typed, value)
	}
	return typed
}

// instances lists the values of each or count, which objects makes from one value of for_each or count.
func (e evaluator) instances(n *Node, repetition *hcl.Attribute, objects func(cty.Value) []cty.Value) (all []cty.Value) {
	if repetition == nil {
		return anyValue
	}
	for _, value := range e.values(n, nil, repetition.Expr) {
		if !value.IsKnown() || value.IsNull() {
			return anyValue
		}
		all = append(all, objects(value)...)
	}
	return all
}

func eachObjects(collection cty.Value) (all []cty.Value) {
	if !collection.CanIterateElements() {
		return anyValue
	}
	for key, value := range collection.Elements() {
		// The core takes a list only after toset.
		if key.Type() == cty.Number {
			key = value
		}
		all = append(all, cty.ObjectVal(map[string]cty.Value{"key": key, "value": value}))
	}
	return all
}

func countObjects(count cty.Value) (all []cty.Value) {
	if count.Type() != cty.Number {
		return anyValue
	}
	n, _ := count.AsBigFloat().Int64()
	for index := range min(n, maxValues+1) {
		all = append(all, cty.ObjectVal(map[string]cty.Value{"index": cty.NumberIntVal(index)}))
	}
	return all
}

// pureFunctions are those of the core's functions that paths are made with.
// Some of cty's fail where the core's do not, so try and can, which would hide that, are not among them.
var pureFunctions = map[string]function.Function{
	"compact": stdlib.CompactFunc, "concat": stdlib.ConcatFunc, "contains": stdlib.ContainsFunc,
	"distinct": stdlib.DistinctFunc, "element": stdlib.ElementFunc, "flatten": stdlib.FlattenFunc, "format": stdlib.FormatFunc,
	"join": stdlib.JoinFunc, "keys": stdlib.KeysFunc, "length": stdlib.LengthFunc, "lookup": stdlib.LookupFunc, "lower": stdlib.LowerFunc,
	"merge": stdlib.MergeFunc, "split": stdlib.SplitFunc, "substr": stdlib.SubstrFunc, "tostring": stdlib.MakeToFunc(cty.String),
	"toset": stdlib.MakeToFunc(cty.Set(cty.DynamicPseudoType)), "trimprefix": stdlib.TrimPrefixFunc, "trimspace": stdlib.TrimSpaceFunc,
	"trimsuffix": stdlib.TrimSuffixFunc, "upper": stdlib.UpperFunc, "values": stdlib.ValuesFunc,
	"basename": pathFunction(path.Base), "dirname": pathFunction(path.Dir), "replace": replaceFunc, "coalesce": coalesceFunc,
}

func pathFunction(change func(string) string) function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Type: cty.String}},
		Type:   function.StaticReturnType(cty.String),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			return cty.StringVal(change(args[0].AsString())), nil
		},
	})
}

// replaceFunc is the core's replace, but for regular expressions.
var replaceFunc = function.New(&function.Spec{
	Params: []function.Parameter{{Type: cty.String}, {Type: cty.String}, {Type: cty.String}},
	Type:   function.StaticReturnType(cty.String),
	Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
		if strings.HasPrefix(args[1].AsString(), "/") && len(args[1].AsString()) > 1 {
			return cty.UnknownVal(cty.String), nil
		}
		return stdlib.Replace(args[0], args[1], args[2])
	},
})

// coalesceFunc passes over empty strings too, as the core's does and cty's does not.
var coalesceFunc = function.New(&function.Spec{
	VarParam: &function.Parameter{Type: cty.DynamicPseudoType, AllowNull: true, AllowUnknown: true, AllowDynamicType: true},
	Type:     function.StaticReturnType(cty.DynamicPseudoType),
	Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
		for _, value := range args {
			if !value.IsNull() && !value.RawEquals(cty.StringVal("")) {
				return value, nil
			}
		}
		return cty.DynamicVal, nil
	},
})

func (e evaluator) absolute(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(e.cwd, name)
}

// top is the root module of the tree that n is in.
func (n *Node) top() *Node {
	for n.parent != nil {
		n = n.parent
	}
	return n
}
