package textfile

import (
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
)

// ParseHCL parses native or, by the name's ending, JSON syntax. The parsers recurse without a limit, so it checks
// the nesting first.
func ParseHCL(src []byte, name string) (*hcl.File, hcl.Diagnostics) {
	isJSON := strings.HasSuffix(name, ".json")
	start := &hcl.Range{Filename: name, Start: hcl.InitialPos, End: hcl.InitialPos}
	if isJSON && JSONDepth(src) > MaxNesting || !isJSON && nativeTooDeep(src) {
		return nil, hcl.Diagnostics{{
			Severity: hcl.DiagError,
			Summary:  "Nested too deeply",
			Detail:   fmt.Sprintf("The limit is %d levels. Check that it is the file you meant.", MaxNesting),
			Subject:  start,
		}}
	}
	if isJSON {
		return hcljson.Parse(src, name)
	}
	file, diags := hclsyntax.ParseConfig(src, name, hcl.InitialPos)
	if err := CheckLineEnds(src); err != nil {
		diags = hcl.Diagnostics{{Severity: hcl.DiagError, Summary: "Wrong line ends", Detail: "The file cannot be read, since " + err.Error() + ".", Subject: start}}
	}
	return file, diags
}

// ParseNative is [ParseHCL] for native syntax alone. It returns nil for a text that has any mistake.
func ParseNative(src []byte, name string) *hclsyntax.Body {
	file, diags := ParseHCL(src, name)
	if diags.HasErrors() {
		return nil
	}
	body, _ := file.Body.(*hclsyntax.Body)
	return body
}

// JSONDepth is the deepest nesting of brackets outside strings.
func JSONDepth(src []byte) int {
	depth, deepest, inString := 0, 0, false
	for i := 0; i < len(src); i++ {
		switch c := src[i]; {
		case inString && c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '{' || c == '[':
			depth++
			deepest = max(deepest, depth)
		case c == '}' || c == ']':
			depth--
		}
	}
	return deepest
}

func nativeTooDeep(src []byte) bool {
	tokens, _ := hclsyntax.LexConfig(src, "", hcl.InitialPos)
	depth, unary := 0, 0
	for _, t := range tokens {
		unary++
		if t.Type != hclsyntax.TokenBang && t.Type != hclsyntax.TokenMinus {
			unary = 0
		}
		switch t.Type {
		case hclsyntax.TokenOBrace, hclsyntax.TokenOBrack, hclsyntax.TokenOParen, hclsyntax.TokenTemplateInterp, hclsyntax.TokenTemplateControl:
			depth++
		case hclsyntax.TokenCBrace, hclsyntax.TokenCBrack, hclsyntax.TokenCParen, hclsyntax.TokenTemplateSeqEnd:
			depth = max(0, depth-1)
		}
		if depth+unary > MaxNesting {
			return true
		}
	}
	return false
}

// Errors joins the first few errors among diagnostics, one a line, each with its file and line.
func Errors(diags hcl.Diagnostics) error {
	var lines []string
	for _, d := range diags {
		if d.Severity != hcl.DiagError || len(lines) == 5 {
			continue
		}
		where := ""
		if d.Subject != nil {
			where = fmt.Sprintf("%s:%d: ", d.Subject.Filename, d.Subject.Start.Line)
		}
		lines = append(lines, where+d.Summary+". "+d.Detail)
	}
	if len(lines) == 0 {
		return nil
	}
	return &diagnosticsError{diags, strings.Join(lines, "\n")}
}

type diagnosticsError struct {
	diags hcl.Diagnostics
	text  string
}

func (e *diagnosticsError) Error() string { return e.text }

// Unwrap lets errors.As find the hcl.Diagnostics.
func (e *diagnosticsError) Unwrap() error { return e.diags }
