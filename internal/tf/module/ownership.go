package module

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/customdecode"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// The marks stand in values for what is known only once a trial runs. They are private-use characters, which no change
// of case alters, and long enough that a name which is cut to its first letters loses them.
const (
	// TrialMark stands for text that differs from trial to trial.
	TrialMark = "\ue003\ue004\ue003\ue004"
	// ServiceMark stands for the address of one of the scenario's services.
	ServiceMark = "\ue005\ue006\ue005\ue006"
	// unknownMark stands for text of any length.
	unknownMark = "\ue007"
)

// partlyOwn is a text of which only one thing is known: that some part of it differs from trial to trial.
var partlyOwn = cty.StringVal(unknownMark + TrialMark)

// Run is one step of a trial, as far as it is known beforehand.
type Run struct {
	// Inputs are the root module's values, and Env the scenario's environment, both with the marks in them.
	Inputs Inputs
	Env    map[string]string
	// Imports is set when a step imports an object, which may be a random value that is in use.
	Imports   bool
	Workspace string
	// Dir is the root module's folder inside a copy.
	Dir string
}

func (run Run) evaluator() evaluator {
	return newEvaluator(run.Inputs, true, run.Workspace, inCopy(run.Dir))
}

// ownership evaluates expressions with [TrialMark] in every value that names an object of the trial's own.
type ownership struct {
	evaluator
	tree *Tree
	env  map[string]string
	// randomIsNew is unset when a random resource may hold a value from elsewhere.
	randomIsNew bool
}

func newOwnership(t *Tree, run Run) *ownership {
	o := &ownership{evaluator: run.evaluator(), tree: t, env: run.Env, randomIsNew: !run.Imports}
	for _, m := range t.Modules {
		for _, f := range m.files {
			isRandom := func(to hcl.Expression) bool { return bytes.Contains(to.Range().SliceBytes(f.Text), []byte("random_")) }
			o.randomIsNew = o.randomIsNew && !slices.ContainsFunc(expressions(f.body, "to", "import"), isRandom)
		}
	}
	o.created = o.valuesOf
	maps.Copy(o.functions, namingFunctions)
	return o
}

func holds(value cty.Value, mark string) bool {
	return value.IsKnown() && !value.IsNull() && value.Type() == cty.String && strings.Contains(value.AsString(), mark)
}

func allHold(values []cty.Value, mark string) bool {
	return len(values) > 0 && !slices.ContainsFunc(values, func(v cty.Value) bool { return !holds(v, mark) })
}

// always reports whether an argument holds a mark in every instance.
func (o *ownership) always(n *Node, r *Resource, a Argument, mark string) bool {
	return allHold(o.values(n, r.bodies, a.Expr), mark)
}

func (o *ownership) isUnset(n *Node, r *Resource, a Argument) bool {
	return !slices.ContainsFunc(o.values(n, r.bodies, a.Expr), func(v cty.Value) bool { return !v.IsNull() })
}

// hasNoInstance reports whether count or for_each switches a block off, or a call above it.
func (o *ownership) hasNoInstance(n *Node, bodies []hcl.Body) bool {
	count, forEach := lastAttribute(bodies, "count"), lastAttribute(bodies, "for_each")
	isOff := len(o.instances(n, count, countObjects)) == 0 || len(o.instances(n, forEach, eachObjects)) == 0
	return isOff || n.parent != nil && o.hasNoInstance(n.parent, n.via.bodies)
}

// withUnknownParts gives a template that has a mark a known value, whatever its other parts are.
func withUnknownParts(expr hcl.Expression, context *hcl.EvalContext, unknown cty.Value) cty.Value {
	template, isTemplate := expr.(*hclsyntax.TemplateExpr)
	if !isTemplate {
		return unknown
	}
	for _, part := range template.Parts {
		value, diags := part.Value(context)
		if !diags.HasErrors() && holds(value, TrialMark) {
			return partlyOwn
		}
	}
	return unknown
}

// valuesOf lists what a resource, a module call or a test's run may be, with only the attributes that tell something.
func (o *ownership) valuesOf(n *Node, ref reference) (all []cty.Value) {
	if child := n.children[ref.name]; ref.root == "module" && child != nil {
		return o.repeated(n, child.via.bodies, o.outputs(child))
	}
	if r := n.byAddress[ref.root+"."+ref.name]; r != nil {
		return o.repeated(n, r.bodies, o.attributes(n, r))
	}
	for _, helper := range o.tree.Nodes {
		if ref.root == "run" && helper.Address == "run."+ref.name {
			all = append(all, o.outputs(helper))
		}
	}
	if len(all) == 0 {
		return anyValue
	}
	return all
}

func (o *ownership) outputs(n *Node) cty.Value {
	all := map[string]cty.Value{}
	// The order decides which of two outputs that lead to each other is unknown.
	for _, name := range slices.Sorted(maps.Keys(n.outputs)) {
		if a := lastAttribute(n.outputs[name], "value"); a != nil {
			all[name] = common(o.values(n, nil, a.Expr))
		}
	}
	return cty.ObjectVal(all)
}

// common is one value that can stand for all of these.
func common(values []cty.Value) cty.Value {
	switch {
	case len(values) == 1:
		return values[0]
	case allHold(values, TrialMark):
		return partlyOwn
	}
	return cty.DynamicVal
}

func (o *ownership) attributes(n *Node, r *Resource) cty.Value {
	all := map[string]cty.Value{}
	set := func(value cty.Value, names ...string) {
		for _, name := range names {
			all[name] = value
		}
	}
	switch provider := o.tree.ProviderOf(n, r); {
	// A prefix is the same in every trial, and the first word of a pet in many.
	case isOfficial(provider, "random") && (r.Type == "random_pet" || lastAttribute(r.bodies, "prefix") != nil):
		set(partlyOwn, o.randomAttributes(n, r)...)
	case isOfficial(provider, "random"):
		set(cty.StringVal(TrialMark), o.randomAttributes(n, r)...)
	case StateOnly(provider):
	case writesOnlyFiles(provider):
		for _, a := range r.effectiveArguments() {
			if fileArgument.MatchString(a.Path) {
				all[a.Path] = common(o.values(n, r.bodies, a.Expr))
			}
		}
	// An object on a service may have a fixed name, which means something else to another provider.
	case o.whyObjectIsForeign(n, r) == "":
		set(partlyOwn, "id", "arn", "url", "self_link", "zone_id")
		for _, a := range r.identity().names {
			name := common(o.values(n, r.bodies, a.Expr))
			if !holds(name, TrialMark) {
				continue
			}
			set(name, a.Path, strings.TrimSuffix(a.Path, "_prefix"))
			if strings.HasPrefix(a.Path, "metadata.") {
				all["metadata"] = cty.TupleVal([]cty.Value{cty.ObjectVal(map[string]cty.Value{"name": name})})
			}
		}
	}
	return cty.ObjectVal(all)
}

// randomAttributes lists those of a random resource that two runs are not likely to share.
func (o *ownership) randomAttributes(n *Node, r *Resource) []string {
	// number is an argument's value, or zero if that is not known.
	number := func(name string) (whole int64) {
		a := lastAttribute(r.bodies, name)
		if a == nil {
			return 0
		}
		value, err := convert.Convert(common(o.values(n, r.bodies, a.Expr)), cty.Number)
		if err == nil && value.IsKnown() && !value.IsNull() {
			whole, _ = value.AsBigFloat().Int64()
		}
		return whole
	}
	switch {
	case !o.randomIsNew || lastAttribute(r.bodies, "seed") != nil:
	case r.Type == "random_pet" && (lastAttribute(r.bodies, "length") == nil || number("length") >= 2), strings.HasPrefix(r.Type, "random_uuid"):
		return []string{"id", "result"}
	case r.Type == "random_id" && number("byte_length") >= 2:
		return []string{"id", "hex", "dec", "b64_url", "b64_std"}
	case r.Type == "random_bytes" && number("length") >= 2:
		return []string{"hex", "base64"}
	case r.Type == "random_string" && number("length") >= 3, r.Type == "random_integer" && number("max")-number("min") >= 999:
		return []string{"id", "result"}
	case r.Type == "random_password" && number("length") >= 3:
		return []string{"result"}
	}
	return nil
}

// repeated lists the values of a block whose instances are all alike.
func (o *ownership) repeated(n *Node, bodies []hcl.Body, instance cty.Value) (all []cty.Value) {
	count, forEach := lastAttribute(bodies, "count"), lastAttribute(bodies, "for_each")
	switch {
	case count != nil:
		for _, value := range o.values(n, nil, count.Expr) {
			// A module may fall back on an existing object if there is no instance, so an unknown count is also zero.
			lengths := []int{0, 1, 2}
			if value.IsKnown() && !value.IsNull() && value.Type() == cty.Number {
				lengths = []int{len(countObjects(value))}
			}
			for _, length := range lengths {
				all = append(all, cty.TupleVal(slices.Repeat([]cty.Value{instance}, length)))
			}
		}
	case forEach != nil:
		for _, value := range o.values(n, nil, forEach.Expr) {
			all = append(all, byKey(value, instance))
		}
	default:
		all = append(all, instance)
	}
	return all
}

// byKey is the value of a block with one value of for_each.
func byKey(forEach, instance cty.Value) cty.Value {
	if !forEach.IsKnown() || forEach.IsNull() {
		return cty.DynamicVal
	}
	all := map[string]cty.Value{}
	for _, each := range eachObjects(forEach) {
		if !each.IsKnown() {
			return cty.DynamicVal
		}
		key := each.GetAttr("key")
		if !key.IsKnown() || key.IsNull() || key.Type() != cty.String {
			return cty.DynamicVal
		}
		all[key.AsString()] = instance
	}
	return cty.ObjectVal(all)
}

// namingFunctions join the [pureFunctions], or take their place, where values have marks.
var namingFunctions = map[string]function.Function{"substr": cutting(stdlib.SubstrFunc), "split": cutting(stdlib.SplitFunc), "try": tryFunc, "one": oneFunc}

// cutting leaves a function's result unknown where it is not known which part of a text it keeps.
func cutting(cut function.Function) function.Function {
	return function.New(&function.Spec{
		Params: cut.Params(),
		Type:   cut.ReturnTypeForValues,
		Impl: func(args []cty.Value, result cty.Type) (cty.Value, error) {
			if slices.ContainsFunc(args, func(v cty.Value) bool { return holds(v, unknownMark) }) {
				return cty.UnknownVal(result), nil
			}
			return cut.Call(args)
		},
	})
}

// tryFunc passes over only a block that has no instance. Any other error may be one that the core does not have.
var tryFunc = function.New(&function.Spec{
	VarParam: &function.Parameter{Type: customdecode.ExpressionClosureType},
	Type:     function.StaticReturnType(cty.DynamicPseudoType),
	Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
		for _, arg := range args {
			value, diags := customdecode.ExpressionClosureFromVal(arg).Value()
			if !diags.HasErrors() {
				return value, nil
			}
			if !indexesNothing(diags) {
				break
			}
		}
		return cty.DynamicVal, nil
	},
})

var oneFunc = function.New(&function.Spec{
	Params: []function.Parameter{{Type: cty.DynamicPseudoType}},
	Type:   function.StaticReturnType(cty.DynamicPseudoType),
	Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
		if args[0].CanIterateElements() && args[0].LengthInt() == 1 {
			return args[0].AsValueSlice()[0], nil
		}
		return cty.DynamicVal, nil
	},
})
