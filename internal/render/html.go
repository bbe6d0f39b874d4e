package render

import (
	_ "embed"
	"html/template"
	"reflect"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/redact"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
)

// HTML prints results as one page that loads nothing.
func HTML(results []*bisect.Result) (string, error) {
	page := template.Must(template.New("page").Funcs(template.FuncMap{
		"css":   func() template.CSS { return template.CSS(pageCSS) },
		"type":  func(b block) string { return reflect.Indirect(reflect.ValueOf(b)).Type().Name() },
		"count": count, "remark": remark, "structure": structure, "shown": shown,
	}).Parse(pageHTML))
	var out strings.Builder
	err := page.Execute(&out, compose(archive, results))
	return inertMarkup(redact.Printable(out.String())), err
}
