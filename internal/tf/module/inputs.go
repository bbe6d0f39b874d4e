package module

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
)

// Inputs holds every value that any source gives for each variable of the root module, the one that counts last.
type Inputs map[string][]cty.Value

// AutoVarFiles lists the files in dir that the core reads unasked, in its order.
func AutoVarFiles(dir string) []string {
	var plain, auto []string
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if name := strings.TrimSuffix(e.Name(), ".json"); name == "terraform.tfvars" {
			plain = append(plain, filepath.Join(dir, e.Name()))
		} else if strings.HasSuffix(name, ".auto.tfvars") {
			auto = append(auto, filepath.Join(dir, e.Name()))
		}
	}
	return append(plain, auto...)
}

// AddFile adds the values of a .tfvars or .tfvars.json file.
func (in Inputs) AddFile(path string) error {
	f, err := parseFile(path, filepath.Base(path))
	if err != nil {
		return err
	}
	all, diags := f.body.JustAttributes()
	for name, a := range all {
		v, more := a.Expr.Value(nil)
		diags = append(diags, more...)
		in[name] = append(in[name], v)
	}
	return textfile.Errors(diags)
}

// AddText adds a value as the core reads it from -var or TF_VAR_name, or from JSON.
func (in Inputs) AddText(root *Module, name, text string, isJSON bool) error {
	value := cty.StringVal(text)
	switch v := root.Variables[name]; {
	case isJSON:
		var typed ctyjson.SimpleJSONValue
		if err := json.Unmarshal([]byte(text), &typed); err != nil {
			return fmt.Errorf("the value of variable %s is not JSON", name)
		}
		value = typed.Value
		// A scenario file that was written from --var holds a list or a map as text.
		if v != nil && v.collection && value.Type() == cty.String {
			return in.AddText(root, name, value.AsString(), false)
		}
	case v != nil && v.structured:
		f, diags := textfile.ParseHCL([]byte("value = "+text+"\n"), name)
		if !diags.HasErrors() {
			value, diags = attribute(f.Body, "value").Expr.Value(nil)
		}
		if diags.HasErrors() {
			return fmt.Errorf(`variable %s is not a plain string, so write its value as HCL, such as --var '%s=["a"]' (%s)`, name, name, diags[0].Summary)
		}
	}
	in[name] = append(in[name], value)
	return nil
}

// JSON returns the values that count as a .tfvars.json file.
func (in Inputs) JSON() ([]byte, error) {
	file := map[string]ctyjson.SimpleJSONValue{}
	for name, values := range in {
		file[name] = ctyjson.SimpleJSONValue{Value: values[len(values)-1]}
	}
	return json.Marshal(file)
}

// Strings lists the strings and numbers in all values of one variable.
func (in Inputs) Strings(name string) (all []string) {
	for _, v := range in[name] {
		leaves(name, v, func(_, value string) { all = append(all, value) })
	}
	return all
}

// Missing lists the root module's variables that have neither a default nor a value.
func (t *Tree) Missing(in Inputs) (missing []string) {
	for _, name := range slices.Sorted(maps.Keys(t.Root().Variables)) {
		if t.Root().Variables[name].Default == nil && len(in[name]) == 0 {
			missing = append(missing, name)
		}
	}
	return missing
}

// valuer lists what is known, without a plan, of the values of expressions.
type valuer struct {
	in Inputs
	// given has each part of a variable that has been listed, with whom for. Thousands of arguments may refer to one
	// large variable, and to list it for each would take time in proportion to both.
	given map[[3]string]bool
}

// values leaves out the values of variables that it has given for the same purpose before.
func (v valuer) values(n *Node, r *Resource, expr hcl.Expression, purpose string) (all []string) {
	for _, o := range n.Origins(r, expr) {
		if o.Literal != "" {
			all = append(all, o.Literal)
		}
		part := [3]string{purpose, o.Variable, strings.Join(o.key, "\x00")}
		if v.given[part] {
			continue
		}
		v.given[part] = true
		given := slices.Clip(v.in[o.Variable])
		if declared := n.top().Variables[o.Variable]; declared != nil && declared.Default != nil {
			if value, diags := declared.Default.Value(nil); !diags.HasErrors() {
				given = append(given, value)
			}
		}
		for _, value := range given {
			leaves("", narrow(value, o.key), func(_, text string) { all = append(all, text) })
		}
	}
	return all
}

// narrow takes the part of an object that a reference names, so that var.db.password leaves var.db.host in plain sight.
func narrow(v cty.Value, key []string) cty.Value {
	for _, name := range key {
		if v.IsNull() || !v.Type().IsObjectType() {
			break
		}
		if !v.Type().HasAttribute(name) {
			return cty.NullVal(cty.String)
		}
		v = v.GetAttr(name)
	}
	return v
}
