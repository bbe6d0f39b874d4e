package scenario

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/release"
)

// While the file is evaluated, trial.id and service.* stand between these private-use characters. That tells them
// from the same text written with an escape.
const markOpen, markClose = "\ue000", "\ue001"

// decoder turns attributes into values and gathers the mistakes.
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

// fill sets the fields of the struct that into points to.
func (d *decoder) fill(into any, content *hcl.BodyContent) {
	for _, attr := range attributesOf(into) {
		a := content.Attributes[attr.name]
		if a == nil {
			continue
		}
		switch field := attr.field.Addr().Interface().(type) {
		case *bool:
			v, ok := d.value(a, cty.Bool, false)
			*field = ok && v.True() != attr.opposite
		case *Subject:
			*field = d.subject(a)
		case *map[string]Value:
			*field = d.variables(a)
		case **string:
			*field = d.want(a)
		default:
			if a.Name == "backend_config" {
				attr.field.Set(reflect.ValueOf(d.backendConfig(a)))
			} else {
				d.texts(a, field)
			}
		}
	}
}

// value evaluates an attribute. Only templates may refer to the trial and the services.
func (d *decoder) value(a *hcl.Attribute, want cty.Type, template bool) (cty.Value, bool) {
	var scope *hcl.EvalContext
	if template {
		if !d.knownNames(a) {
			return cty.NilVal, false
		}
		scope = d.scope
	}
	v, diags := a.Expr.Value(scope)
	d.diags = append(d.diags, diags...)
	if diags.HasErrors() || v.IsNull() {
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

// texts reads a string of any type, or a list or a map of them: whichever into points to.
func (d *decoder) texts(a *hcl.Attribute, into any) {
	field := reflect.ValueOf(into).Elem()
	want, itemType := cty.String, field.Type()
	switch field.Kind() {
	case reflect.Slice:
		want, itemType = cty.List(cty.String), itemType.Elem()
	case reflect.Map:
		want, itemType = cty.Map(cty.String), itemType.Elem()
	}
	isVersion := itemType == reflect.TypeFor[release.Version]() || itemType == reflect.TypeFor[release.Constraint]()
	// As a number, 2.10 would become 2.1.
	if isVersion && hasNumber(a.Expr) {
		d.check(a.Expr.Range(), "Invalid version", errors.New(`write the version in quotes, as in "2.10.0"`))
		return
	}
	v, ok := d.value(a, want, itemType == reflect.TypeFor[Template]())
	if !ok {
		return
	}
	read := func(text cty.Value, as reflect.Type) reflect.Value {
		return reflect.ValueOf(d.text(a, reflect.ValueOf(text.AsString()).Convert(as).Interface()))
	}
	switch field.Kind() {
	case reflect.Slice:
		for _, item := range v.Elements() {
			field.Set(reflect.Append(field, read(item, itemType)))
		}
	case reflect.Map:
		field.Set(reflect.MakeMap(field.Type()))
		for key, item := range v.Elements() {
			field.SetMapIndex(read(key, field.Type().Key()), read(item, itemType))
		}
	default:
		field.Set(read(v, itemType))
	}
}

func hasNumber(expr hcl.Expression) bool {
	value, _ := expr.Value(nil)
	for _, v := range cty.DeepValues(value) {
		if v.Type() == cty.Number {
			return true
		}
	}
	return false
}

// text checks one string of an attribute by its type, and returns it as a scenario holds it.
func (d *decoder) text(a *hcl.Attribute, written any) any {
	at := a.Expr.Range()
	switch text := written.(type) {
	case Template:
		return toTemplate(string(text))
	case release.Version:
		v, err := canonical(text)
		d.check(at, "Invalid version", err)
		return v
	case release.Provider:
		// It stays as written, since its host depends on a core that a flag may change.
		if text != "" {
			_, err := release.ParseProvider(string(text), release.Terraform)
			d.check(at, "Invalid provider", err)
		}
	case release.Core:
		_, err := release.ParseCore(string(text))
		d.check(at, "Invalid core", err)
	case string:
		if a.Name == "env" {
			d.check(at, "Invalid value", checkEnvName(text))
		}
		if (a.Name == "dir" || a.Name == "var_files") && !d.exists(text) {
			d.check(at, "Not found", fmt.Errorf("there is no %q, counted from the module's folder", text))
		}
	}
	return written
}

// backendConfig reads one entry, a list of them, or an object of settings.
func (d *decoder) backendConfig(a *hcl.Attribute) (entries []string) {
	value, ok := d.value(a, cty.DynamicPseudoType, false)
	var settings map[string]string
	switch {
	case !ok:
	case value.Type() == cty.String:
		entries = []string{value.AsString()}
	case value.Type().IsObjectType():
		d.texts(a, &settings)
	default:
		d.texts(a, &entries)
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		entries = append(entries, name+"="+settings[name])
	}
	return entries
}

// coreSubject is how a file names the core as a subject.
const coreSubject = "core"

// subject reads "core", a module call's address, a provider, or a list of providers in lockstep.
func (d *decoder) subject(a *hcl.Attribute) (s Subject) {
	var names []string
	if _, diags := hcl.ExprList(a.Expr); diags.HasErrors() {
		names = make([]string, 1)
		d.texts(a, &names[0])
	} else {
		d.texts(a, &names)
	}
	if slices.Equal(names, []string{coreSubject}) {
		return Subject{Core: true}
	}
	if len(names) == 1 && (strings.HasPrefix(names[0], "module.") || names[0] == address.UnitSource) {
		return Subject{Module: names[0]}
	}
	for _, name := range names {
		d.text(a, release.Provider(name))
		s.Providers = append(s.Providers, release.Provider(name))
	}
	return s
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
