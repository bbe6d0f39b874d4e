package reproduce

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"text/template"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/scenario"
)

// functions keep text from being read as anything else. Whatever comes from a user or a provider goes through one of them.
var functions = template.FuncMap{
	"sh":       func(text any) string { return shellWord(asText(text)) },
	"words":    shellWords,
	"go":       func(text any) string { return goString(asText(text)) },
	"hcl":      func(text any) string { return string(hclwrite.TokensForValue(cty.StringVal(asText(text))).Bytes()) },
	"prefixed": func(prefix string, text any) string { return prefixed(prefix, asText(text)) },
	"join":     strings.Join,
}

func asText(value any) string { return fmt.Sprint(value) }

// variable stands, inside a text, for one of the script's or the test's own variables.
func variable(name string) string { return "\ue000" + name + "\ue001" }

var variables = regexp.MustCompile("\ue000(release|id|service[0-9]+_url|service[0-9]+_address)\ue001")

// expand puts variables in place of a template's placeholders.
func (v *view) expand(t scenario.Template) string {
	values := map[string]string{scenario.TrialID: variable("id")}
	for i, s := range v.Scenario.Services {
		values["service."+s.Name+".url"] = variable(fmt.Sprintf("service%d_url", i))
		values["service."+s.Name+".address"] = variable(fmt.Sprintf("service%d_address", i))
	}
	return t.Expand(values)
}

// Env is the scenario's, with variables for its placeholders.
func (v *view) Env() map[string]string {
	env := map[string]string{}
	for name, value := range v.Scenario.Env {
		env[name] = v.expand(value)
	}
	return env
}

// pieces quotes the parts of a text, and gives the variables between them in a format.
func pieces(text string, quote func(string) string, format string) (all []string) {
	done := 0
	for _, at := range variables.FindAllStringSubmatchIndex(text, -1) {
		if at[0] > done {
			all = append(all, quote(text[done:at[0]]))
		}
		all, done = append(all, fmt.Sprintf(format, text[at[2]:at[3]])), at[1]
	}
	if done < len(text) || done == 0 {
		all = append(all, quote(text[done:]))
	}
	return all
}

var needsNoQuotes = regexp.MustCompile(`^[\w./=:,+@-]+$`)

func shellWord(text string) string {
	if needsNoQuotes.MatchString(text) {
		return text
	}
	quote := func(part string) string { return "'" + strings.ReplaceAll(part, "'", `'\''`) + "'" }
	return strings.Join(pieces(text, quote, `"$%s"`), "")
}

func shellWords(texts []string) string {
	var words []string
	for _, text := range texts {
		words = append(words, shellWord(text))
	}
	return strings.Join(words, " ")
}

func goString(text string) string {
	quote := func(part string) string {
		if strings.ContainsAny(part, "\n\"") && strconv.CanBackquote(strings.ReplaceAll(part, "\n", "")) {
			return "`" + part + "`"
		}
		return strconv.Quote(part)
	}
	return strings.Join(pieces(text, quote, "%s"), " + ")
}

// prefixed makes a text a comment, or with four spaces a block of code in Markdown.
func prefixed(prefix, text string) string {
	text = variables.ReplaceAllString(redact.Printable(text), "$$$1")
	return prefix + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n"+prefix)
}
