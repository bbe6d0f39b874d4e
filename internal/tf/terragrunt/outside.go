package terragrunt

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/tfbisect/tfbisect/internal/sys/environ"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/module"
)

// A Terragrunt file that is read from outside the copy would run its commands and hooks as it is written. So such a file
// is copied and disarmed like the others, and the copy's files are edited to read no Terragrunt file but in the copy.

// configPaths lists the expressions that name further Terragrunt files.
func (f *file) configPaths() (all []hclsyntax.Expression) {
	for _, block := range f.blocks("include") {
		if a := block.Body.Attributes["path"]; a != nil {
			all = append(all, a.Expr)
		}
	}
	for _, call := range module.CallsIn(f.body, "read_terragrunt_config") {
		all = append(all, call.Args[:min(1, len(call.Args))]...)
	}
	return all
}

// readOutside reads the files that a file names by an absolute path, if that can be told without Terragrunt.
func (r *repository) readOutside(f *file) {
	for _, expr := range f.configPaths() {
		value, diags := expr.Value(r.pathContext(f))
		if diags.HasErrors() || value.IsNull() || !value.IsKnown() || value.Type() != cty.String || !filepath.IsAbs(value.AsString()) {
			continue
		}
		path := filepath.Clean(value.AsString())
		if _, err := os.Stat(path); err != nil || r.holds(path) {
			continue
		}
		// A file may read those beside it. But a folder such as the user's home has far more in it than that.
		folder := filepath.Dir(path)
		if tree.Holds(folder, r.top) || tree.Holds(folder, environ.Get(r.env, "HOME")) || tree.Holds(folder, os.TempDir()) {
			folder = path
		}
		r.named = append(r.named, folder)
		r.walk(folder)
	}
}

// holds reports whether a path is among what is copied.
func (r *repository) holds(path string) bool {
	return slices.ContainsFunc(r.roots, func(root string) bool { return tree.Holds(root, path) })
}

// pathContext has what people make an absolute path from: the environment, their home, and locals made of those.
func (r *repository) pathContext(f *file) *hcl.EvalContext {
	ofStrings := func(impl func(args []cty.Value) string) function.Function {
		return function.New(&function.Spec{
			Params: []function.Parameter{{Type: cty.String}}, VarParam: &function.Parameter{Type: cty.String}, Type: function.StaticReturnType(cty.String),
			Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) { return cty.StringVal(impl(args)), nil },
		})
	}
	context := &hcl.EvalContext{Functions: map[string]function.Function{
		"get_env": ofStrings(func(args []cty.Value) string {
			value := environ.Get(r.env, args[0].AsString())
			if value == "" && len(args) > 1 {
				return args[1].AsString()
			}
			return value
		}),
		"pathexpand": ofStrings(func(args []cty.Value) string {
			if rest, ok := strings.CutPrefix(args[0].AsString(), "~/"); ok {
				return filepath.Join(environ.Get(r.env, "HOME"), rest)
			}
			return args[0].AsString()
		}),
	}}
	locals := map[string]cty.Value{}
	for _, block := range f.blocks("locals") {
		for name, a := range block.Body.Attributes {
			if value, diags := a.Expr.Value(context); !diags.HasErrors() {
				locals[name] = value
			}
		}
	}
	context.Variables = map[string]cty.Value{"local": cty.ObjectVal(locals)}
	return context
}

// confined edits a file's absolute paths of Terragrunt files so that they lead into the copy. One whose file is there,
// and was not copied, becomes an error.
func (f *file) confined(copyDir string, roots []string) (edits []edit) {
	startsWith := func(prefixes ...string) string {
		var forms []string
		for _, prefix := range prefixes {
			forms = append(forms, regexp.QuoteMeta(strings.TrimSuffix(filepath.ToSlash(prefix), "/")))
		}
		return fmt.Sprintf("can(regex(%s, p))", quoted("^(?:"+strings.Join(forms, "|")+")(?:/|$)"))
	}
	const refusal = `file("${p} is outside the repository, where tfbisect cannot switch its hooks off: write its path out, or make it from get_env")`
	choice := fmt.Sprintf(`] : !%s || %s ? p : %s ? format("%%s%%s", %s, p) : !try(fileexists(p), true) ? p : %s][0]`,
		startsWith("/"), startsWith(copyDir), startsWith(roots...), quoted(filepath.ToSlash(copyDir)), refusal)
	for _, expr := range f.configPaths() {
		edits = append(edits, around(expr.Range(), "[for p in [", choice)...)
	}
	return edits
}
