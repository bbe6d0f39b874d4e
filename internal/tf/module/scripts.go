package module

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/redact"
)

// Text is a quoted string or a heredoc in a module's source.
type Text struct {
	Expr  *hclsyntax.TemplateExpr
	Place redact.Place
	// Content has [interpolated] in place of all that is computed.
	Content string
}

// interpolated is a number, which may stand both inside and outside a string of a JSON document.
const interpolated = "0"

// Texts lists the strings in a piece of source, each before those that it interpolates. The piece is the value of name.
func Texts(piece hclsyntax.Node, name string) []Text {
	w := &textWalker{places: []redact.Place{{Path: name}}, keys: map[hclsyntax.Node]string{}}
	_ = hclsyntax.Walk(piece, w)
	slices.SortStableFunc(w.texts, func(a, b Text) int { return a.Expr.Range().Start.Byte - b.Expr.Range().Start.Byte })
	return w.texts
}

type textWalker struct {
	// places has the place of each node that the walk is inside.
	places []redact.Place
	// keys has the key of each value of an object.
	keys  map[hclsyntax.Node]string
	texts []Text
}

func (w *textWalker) Enter(node hclsyntax.Node) hcl.Diagnostics {
	place := w.places[len(w.places)-1]
	if expr, isExpression := node.(hclsyntax.Expression); isExpression && w.keys[expr] != "" {
		place = redact.Place{Path: place.Path + "." + w.keys[expr]}
	}
	switch n := node.(type) {
	case *hclsyntax.Block:
		if n.Type == "variable" {
			place.Path = strings.Join(n.Labels, "")
		}
	case *hclsyntax.Attribute:
		if n.Name != "default" {
			place.Path = n.Name
		}
	case *hclsyntax.ObjectConsKeyExpr:
		place = redact.Place{Path: "name"}
	case *hclsyntax.FunctionCallExpr:
		if slices.Contains([]string{"file", "filebase64", "templatefile"}, n.Name) {
			place = redact.Place{Path: "file"}
		}
	case *hclsyntax.ObjectConsExpr:
		for _, item := range n.Items {
			w.keys[item.ValueExpr], _ = literal(item.KeyExpr)
		}
	case *hclsyntax.TupleConsExpr:
		place.InCommand = slices.ContainsFunc(n.Exprs, func(item hclsyntax.Expression) bool {
			template, isText := item.(*hclsyntax.TemplateExpr)
			return isText && redact.IsFlag(templateContent(template))
		})
	case *hclsyntax.TemplateExpr:
		w.texts = append(w.texts, Text{n, place, templateContent(n)})
	}
	w.places = append(w.places, place)
	return nil
}

func (w *textWalker) Exit(hclsyntax.Node) hcl.Diagnostics {
	w.places = w.places[:len(w.places)-1]
	return nil
}

func templateContent(template *hclsyntax.TemplateExpr) string {
	var out strings.Builder
	for _, part := range template.Parts {
		if fixed, ok := part.(*hclsyntax.LiteralValueExpr); ok && fixed.Val.Type() == cty.String {
			out.WriteString(fixed.Val.AsString())
		} else {
			out.WriteString(interpolated)
		}
	}
	return out.String()
}

// scripts lists those among a file's strings.
func (f *File) scripts() (all []string) {
	body, native := f.body.(*hclsyntax.Body)
	if !native {
		return redact.Place{}.Scripts(string(f.Text))
	}
	for _, text := range Texts(body, "") {
		all = append(all, text.Place.Scripts(text.Content)...)
	}
	return all
}

// withoutScripts is the source of a piece with only the size of each string that is not safe to show.
func withoutScripts(src []byte, piece hclsyntax.Node, name string) []byte {
	var out []byte
	done := piece.Range().Start.Byte
	for _, text := range Texts(piece, name) {
		at, shown := text.Expr.Range(), text.Place.Hide(text.Content)
		if at.Start.Byte < done || shown == text.Content {
			continue
		}
		source := string(at.SliceBytes(src))
		replacement := strconv.Quote(shown)
		// Of a heredoc with a JSON document, all but the scripts inside it stays as it is written.
		opening, rest, _ := strings.Cut(source, "\n")
		if end := strings.LastIndex(rest, "\n"); strings.HasPrefix(opening, "<<") && end >= 0 {
			replacement = opening + "\n" + text.Place.Hide(rest[:end]) + rest[end:]
		}
		out = append(append(out, src[done:at.Start.Byte]...), replacement...)
		done = at.End.Byte
	}
	return append(out, src[done:max(done, piece.Range().End.Byte)]...)
}
