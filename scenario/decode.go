package scenario

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/release"
)

// While the file is evaluated, trial.id and service.* stand between these private-use characters. That tells them
// from the same text written with an escape.
const markOpen, markClose = "\ue000", "\ue001"

// decoder turns attributes into values and gathers the mistakes. A nil attribute gives the zero value.
type decoder struct {
	diags  hcl.Diagnostics
	scope  *hcl.EvalContext
	names  []string
	exists func(string) bool
}

func (d *decoder) declare(services []Service) {
	mark := func(name string) cty.Value {
		d.names = append(d.names, name)
		return cty.StringVal(markOpen + name + markClose)
	}
	byName := map[string]cty.Value{}
	for _, s := range services {
		byName[s.Name] = cty.ObjectVal(map[string]cty.Value{
			"url": mark("service." + s.Name + ".url"), "address": mark("service." + s.Name + ".address"),
		})
	}
	d.scope = &hcl.EvalContext{Variables: map[string]cty.Value{
		"trial": cty.ObjectVal(map[string]cty.Value{"id": mark(TrialID)}), "service": cty.ObjectVal(byName),
	}}
}

func toTemplate(marked string) Template {
	escaped := placeholder.ReplaceAllStringFunc(marked, func(m string) string { return "$" + m })
	return Template(strings.NewReplacer(markOpen, "${", markClose, "}").Replace(escaped))
}

// check records err, if there is one, as a sentence.
func (d *decoder) check(at hcl.Range, summary string, err error) {
	if err == nil {
		return
	}
	detail := err.Error()
	if !strings.HasSuffix(detail, ".") && !strings.HasSuffix(detail, "?") {
		detail += "."
	}
	d.diags = append(d.diags, &hcl.Diagnostic{
		Severity: hcl.DiagError, Summary: summary, Detail: strings.ToUpper(detail[:1]) + detail[1:], Subject: &at,
	})
}

func (d *decoder) content(body hcl.Body, attributes []string, blocks ...hcl.BlockHeaderSchema) *hcl.BodyContent {
	schema := &hcl.BodySchema{Blocks: blocks}
	for _, name := range attributes {
		schema.Attributes = append(schema.Attributes, hcl.AttributeSchema{Name: name})
	}
	content, diags := body.Content(schema)
	d.diags = append(d.diags, diags...)
	return content
}

// value evaluates an attribute. Only templates may refer to the trial and the services.
func (d *decoder) value(a *hcl.Attribute, want cty.Type, template bool) (cty.Value, bool) {
	if a == nil {
		return cty.NilVal, false
	}
	var scope *hcl.EvalContext
	if template {
		if scope = d.scope; !d.knownNames(a) {
			return cty.NilVal, false
		}
	}
	v, diags := a.Expr.Value(scope)
	if d.diags = append(d.diags, diags...); diags.HasErrors() || v.IsNull() {
		return cty.NilVal, false
	}
	v, err := convert.Convert(v, want)
	if err == nil && want.IsCollectionType() && slices.ContainsFunc(v.AsValueSlice(), cty.Value.IsNull) {
		err = fmt.Errorf("it holds null")
	}
	if err != nil {
		d.check(a.Expr.Range(), "Invalid value", fmt.Errorf("attribute %s must be a %s: %w", a.Name, want.FriendlyName(), err))
		return cty.NilVal, false
	}
	return v, true
}

func (d *decoder) knownNames(a *hcl.Attribute) bool {
	for _, traversal := range a.Expr.Variables() {
		name := traversal.RootName()
		for _, part := range traversal[1:] {
			switch part := part.(type) {
			case hcl.TraverseAttr:
				name += "." + part.Name
			case hcl.TraverseIndex:
				if part.Key.Type() == cty.String {
					name += "." + part.Key.AsString()
				}
			}
		}
		if !slices.Contains(d.names, name) {
			d.check(traversal.SourceRange(), "Unknown reference",
				fmt.Errorf("there is no %s, only %s.%s", name, strings.Join(d.names, ", "), textfile.DidYouMean(name, d.names)))
			return false
		}
	}
	return true
}

func (d *decoder) string(a *hcl.Attribute) string {
	if v, ok := d.value(a, cty.String, false); ok {
		return v.AsString()
	}
	return ""
}

func (d *decoder) template(a *hcl.Attribute) Template {
	if v, ok := d.value(a, cty.String, true); ok {
		return toTemplate(v.AsString())
	}
	return ""
}

func (d *decoder) bool(a *hcl.Attribute, otherwise bool) bool {
	if v, ok := d.value(a, cty.Bool, false); ok {
		return v.True()
	}
	return otherwise
}

func (d *decoder) strings(a *hcl.Attribute) (out []string) {
	if v, ok := d.value(a, cty.List(cty.String), false); ok {
		for _, item := range v.AsValueSlice() {
			out = append(out, item.AsString())
		}
	}
	return out
}

func (d *decoder) templates(a *hcl.Attribute) (out []Template) {
	if v, ok := d.value(a, cty.List(cty.String), true); ok {
		for _, item := range v.AsValueSlice() {
			out = append(out, toTemplate(item.AsString()))
		}
	}
	return out
}

// quoted refuses versions that are written as numbers, since 2.10 would become 2.1.
func (d *decoder) quoted(a *hcl.Attribute) *hcl.Attribute {
	if a == nil {
		return nil
	}
	value, _ := a.Expr.Value(nil)
	for _, v := range cty.DeepValues(value) {
		if v.Type() == cty.Number {
			d.check(a.Expr.Range(), "Invalid version", errors.New(`write the version in quotes, as in "2.10.0"`))
			return nil
		}
	}
	return a
}

func (d *decoder) version(a *hcl.Attribute) release.Version {
	return d.parseVersion(a, d.string(d.quoted(a)))
}

func (d *decoder) parseVersion(a *hcl.Attribute, text string) release.Version {
	if text == "" {
		return ""
	}
	v, err := release.ParseVersion(text)
	d.check(a.Expr.Range(), "Invalid version", err)
	return v
}

// provider checks an address but keeps it as written, since its host depends on a core that a flag may change.
func (d *decoder) provider(a *hcl.Attribute, text string) release.Provider {
	if text != "" {
		_, err := release.ParseProvider(text, release.Terraform)
		d.check(a.Expr.Range(), "Invalid provider", err)
	}
	return release.Provider(text)
}

func (d *decoder) pins(a *hcl.Attribute) map[release.Provider]release.Version {
	v, ok := d.value(d.quoted(a), cty.Map(cty.String), false)
	if !ok {
		return nil
	}
	pins, given := map[release.Provider]release.Version{}, v.AsValueMap()
	for _, name := range slices.Sorted(maps.Keys(given)) {
		pins[d.provider(a, name)] = d.parseVersion(a, given[name].AsString())
	}
	return pins
}

func (d *decoder) env(a *hcl.Attribute) map[string]Template {
	v, ok := d.value(a, cty.Map(cty.String), true)
	if !ok {
		return nil
	}
	env := map[string]Template{}
	for name, value := range v.AsValueMap() {
		d.check(a.Expr.Range(), "Invalid value", checkEnvName(name))
		env[name] = toTemplate(value.AsString())
	}
	return env
}

func (d *decoder) variables(a *hcl.Attribute) map[string]Value {
	v, ok := d.value(a, cty.DynamicPseudoType, true)
	if !ok {
		return nil
	}
	if !v.Type().IsObjectType() && !v.Type().IsMapType() {
		d.check(a.Expr.Range(), "Invalid value", fmt.Errorf(`attribute variables must be an object, such as { name = "x" }`))
		return nil
	}
	values := map[string]Value{}
	for name, value := range v.AsValueMap() {
		values[name] = JSON(toTemplate(d.json(a, value)))
	}
	return values
}

func (d *decoder) json(a *hcl.Attribute, v cty.Value) string {
	text, err := json.Marshal(ctyjson.SimpleJSONValue{Value: v})
	d.check(a.Expr.Range(), "Invalid value", err)
	return string(text)
}

func (d *decoder) want(a *hcl.Attribute) *string {
	v, ok := d.value(a, cty.DynamicPseudoType, false)
	switch {
	case !ok:
		return nil
	case v.Type() == cty.String:
		return new(v.AsString())
	}
	return new(d.json(a, v))
}

func (d *decoder) mustExist(a *hcl.Attribute, name string) {
	if !d.exists(name) {
		d.check(a.Expr.Range(), "Not found", fmt.Errorf("there is no %q, counted from the module's folder", name))
	}
}
