package root

import (
	"regexp"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/internal/tf/module"
)

// speller writes out the texts that a source's expression may give, with [unknown] for what it cannot tell.
type speller struct {
	// locals are the expressions that a name may stand for.
	locals map[string][]hcl.Expression
	// functions are the results of those functions that are known.
	functions map[string]string
	// spelt has the texts of each name that has been met.
	spelt map[string][]string
}

func newSpeller(locals map[string][]hcl.Expression, functions map[string]string) speller {
	return speller{locals: locals, functions: functions, spelt: map[string][]string{}}
}

// maxSpellings is how many texts are told apart. Past that, a source may be anything.
const maxSpellings = 64

var formatVerb = regexp.MustCompile(`%[sdv]`)

// sources are all that the source arguments of some calls in dir may be.
func (s speller) sources(arguments []hcl.Expression, dir string, terragrunt bool) (all []source) {
	for _, expr := range arguments {
		for _, text := range s.spell(expr) {
			all = append(all, parseSource(text, dir, terragrunt))
		}
	}
	return all
}

func (s speller) spell(expr hcl.Expression) []string {
	if value, diags := expr.Value(&hcl.EvalContext{}); !diags.HasErrors() && value.Type() == cty.String && value.IsKnown() && !value.IsNull() {
		return []string{value.AsString()}
	}
	switch e := module.Native(expr).(type) {
	case *hclsyntax.TemplateWrapExpr:
		return s.spell(e.Wrapped)
	case *hclsyntax.ParenthesesExpr:
		return s.spell(e.Expression)
	case *hclsyntax.ConditionalExpr:
		return s.spellAny(e.TrueResult, e.FalseResult)
	case *hclsyntax.ScopeTraversalExpr:
		return s.spellName(valueName(e.Traversal))
	case *hclsyntax.RelativeTraversalExpr:
		return s.spellName(valueName(e.Traversal))
	case *hclsyntax.TemplateExpr:
		return s.spellTemplate(e)
	case *hclsyntax.FunctionCallExpr:
		return s.spellCall(e)
	}
	return []string{unknown}
}

func (s speller) spellAny(choices ...hcl.Expression) (texts []string) {
	for _, choice := range choices {
		texts = append(texts, s.spell(choice)...)
	}
	return fewSpellings(texts)
}

func (s speller) spellTemplate(template *hclsyntax.TemplateExpr) []string {
	texts := []string{""}
	for _, part := range template.Parts {
		var longer []string
		for _, end := range s.spell(part) {
			for _, start := range texts {
				longer = append(longer, start+end)
			}
		}
		texts = fewSpellings(longer)
	}
	return texts
}

func (s speller) spellName(name string) []string {
	texts, met := s.spelt[name]
	if met {
		return texts
	}
	// A local may refer to another file's of the same name, which must not lead back here.
	s.spelt[name] = nil
	texts = s.spellAny(s.locals[name]...)
	if len(texts) == 0 {
		texts = []string{unknown}
	}
	s.spelt[name] = texts
	return texts
}

func (s speller) spellCall(call *hclsyntax.FunctionCallExpr) (texts []string) {
	if result, ok := s.functions[call.Name]; ok {
		return []string{result}
	}
	if len(call.Args) == 0 || call.Name != "format" && call.Name != "find_in_parent_folders" {
		return []string{unknown}
	}
	for _, text := range s.spell(call.Args[0]) {
		if call.Name == "format" {
			texts = append(texts, formatVerb.ReplaceAllString(text, unknown))
		} else {
			texts = append(texts, unknown+"/"+text)
		}
	}
	return texts
}

func fewSpellings(texts []string) []string {
	texts = slices.Compact(slices.Sorted(slices.Values(texts)))
	if len(texts) > maxSpellings {
		return []string{unknown}
	}
	return texts
}

// valueName is the name in local.NAME, var.NAME, or another Terragrunt file's ….locals.NAME. For any other reference it is empty.
func valueName(traversal hcl.Traversal) string {
	names := address.Names(traversal)
	if last := len(names) - 1; last > 0 && slices.Contains([]string{"local", "var", "locals"}, names[last-1]) {
		return names[last]
	}
	return ""
}
