package scenario

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

// HCL returns the scenario as a tfbisect.hcl that [Load] reads back.
func (s Scenario) HCL() []byte {
	text := body(&s)
	block := func(header string, of any) { text += "\n" + header + " {\n" + body(of) + "}\n" }
	for _, e := range s.Environments {
		block("environment "+quote(e.Name), &e)
	}
	for _, service := range s.Services {
		block("service "+quote(service.Name), &service)
	}
	for _, o := range s.Overlays {
		block("overlay", &o)
	}
	for _, step := range s.Steps {
		block("step "+quote(string(step.Kind)), &step)
	}
	f := s.Failure
	if kind := cmp.Or(f.Kind, Auto); kind != Auto || f.Match+f.Address+f.Attribute != "" {
		block("failure "+quote(string(kind)), &f)
	}
	return hclwrite.Format([]byte(strings.TrimLeft(strings.ReplaceAll(text, "{\n}", "{}"), "\n")))
}

// body writes the attributes that are set in the struct that block points to.
func body(block any) (text string) {
	for _, a := range attributesOf(block) {
		if a.field.IsZero() {
			continue
		}
		if a.field.Kind() == reflect.Bool {
			text += fmt.Sprintf("%s = %t\n", a.name, !a.opposite)
		} else if expr := expression(a.field.Interface()); expr != "[]" && expr != "{\n}" {
			text += a.name + " = " + expr + "\n"
		}
	}
	return text
}

func expression(value any) string {
	switch v := value.(type) {
	case Template:
		return revive(quote(string(v)))
	case *string:
		return quote(*v)
	case Value:
		return v.expression()
	case Subject:
		if v.Core {
			return quote(coreSubject)
		}
		if v.Module != "" {
			return quote(v.Module)
		}
		return expression(v.Providers)
	}
	var items []string
	v := reflect.ValueOf(value)
	switch v.Kind() {
	case reflect.Slice:
		for _, item := range v.Seq2() {
			items = append(items, expression(item.Interface()))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case reflect.Map:
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return cmp.Compare(a.String(), b.String()) })
		for _, key := range keys {
			items = append(items, quote(key.String())+" = "+expression(v.MapIndex(key).Interface())+"\n")
		}
		return "{\n" + strings.Join(items, "") + "}"
	}
	return quote(v.String())
}

func (v Value) expression() string {
	var typed ctyjson.SimpleJSONValue
	if !v.JSON || json.Unmarshal([]byte(v.Text), &typed) != nil {
		typed.Value = cty.StringVal(string(v.Text))
	}
	tokens := hclwrite.TokensForValue(typed.Value)
	for _, t := range tokens {
		// As an object's first key it would start a for expression.
		if t.Type == hclsyntax.TokenIdent && string(t.Bytes) == "for" {
			t.Bytes = []byte(`"for"`)
		}
	}
	return revive(string(tokens.Bytes()))
}

func quote(s string) string { return string(hclwrite.TokensForValue(cty.StringVal(s)).Bytes()) }

// revive takes back the $ that quoting put before each placeholder.
func revive(quoted string) string {
	return placeholder.ReplaceAllStringFunc(quoted, func(m string) string { return m[1:] })
}
