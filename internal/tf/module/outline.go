package module

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/release"
)

// Outline is what a configuration calls, and whether it has a backend. It is read from the files of both cores, and
// from as much of a broken file as can be parsed, since it is for configurations that are not the one being tried.
type Outline struct {
	Backend string
	Sources []hcl.Expression
	// Values are the locals, and the variables' defaults and values in .tfvars files, by name.
	Values map[string][]hcl.Expression
	// LinkedDirs are the other folders that its files are links into.
	LinkedDirs []string
}

// IsConfig reports whether either core reads a file of this name.
func IsConfig(name string) bool {
	_, ok := stem(name, release.OpenTofu)
	return ok
}

// ReadOutline reads the module in dir.
func ReadOutline(dir string) Outline {
	o := Outline{Values: map[string][]hcl.Expression{}}
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		path := filepath.Join(dir, e.Name())
		if strings.HasSuffix(strings.TrimSuffix(e.Name(), ".json"), ".tfvars") {
			for name, a := range attributes(parseLeniently(path)) {
				o.Values[name] = append(o.Values[name], a.Expr)
			}
		}
		if !IsConfig(e.Name()) {
			continue
		}
		if real, err := filepath.EvalSymlinks(path); err == nil && filepath.Dir(real) != dir {
			o.LinkedDirs = append(o.LinkedDirs, filepath.Dir(real))
		}
		body := parseLeniently(path)
		o.add(body, blocks(body, "module", 1))
		for _, variable := range blocks(body, "variable", 1) {
			if a := attribute(variable.Body, "default"); a != nil {
				o.Values[variable.Labels[0]] = append(o.Values[variable.Labels[0]], a.Expr)
			}
		}
		for _, settings := range blocks(body, "terraform", 0) {
			for _, backend := range blocks(settings.Body, "backend", 1) {
				o.Backend = backend.Labels[0]
			}
			for _, backend := range append(blocks(settings.Body, "cloud", 0), blocks(settings.Body, "state_store", 1)...) {
				o.Backend = backend.Type
			}
		}
	}
	return o
}

var generatedSource = regexp.MustCompile(`\bsource\s*=\s*\\?"([^"\n]*?)\\?"`)

// ReadWrapperOutline reads one file of a tool that runs modules: a Terragrunt unit, a file that it includes, or a stack.
func ReadWrapperOutline(path string) Outline {
	o := Outline{Values: map[string][]hcl.Expression{}}
	body := parseLeniently(path)
	o.add(body, slices.Concat(blocks(body, "terraform", 0), blocks(body, "unit", 1), blocks(body, "component", 1)))
	// Configuration that the file generates may call modules too.
	for _, block := range append(blocks(body, "generate", 1), blocks(body, "generate_hcl", 1)...) {
		native, isNative := block.Body.(*hclsyntax.Body)
		if !isNative {
			continue
		}
		src, _ := textfile.Read(path, textfile.MaxConfig)
		for _, match := range generatedSource.FindAllSubmatch(native.Range().SliceBytes(src), -1) {
			if template, diags := hclsyntax.ParseTemplate(match[1], path, hcl.InitialPos); !diags.HasErrors() {
				o.Sources = append(o.Sources, template)
			}
		}
	}
	return o
}

func (o *Outline) add(body hcl.Body, calls hcl.Blocks) {
	for _, call := range calls {
		if a := attribute(call.Body, "source"); a != nil {
			o.Sources = append(o.Sources, a.Expr)
		}
	}
	for _, locals := range blocks(body, "locals", 0) {
		for name, a := range attributes(locals.Body) {
			o.Values[name] = append(o.Values[name], a.Expr)
		}
	}
}

func parseLeniently(path string) hcl.Body {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return hcl.EmptyBody()
	}
	src, _ := textfile.Read(path, textfile.MaxConfig)
	if parsed, _ := textfile.ParseHCL(src, path); parsed != nil && parsed.Body != nil {
		return parsed.Body
	}
	return hcl.EmptyBody()
}

// Native gives a string of a JSON file as the template that it holds, and any other expression as it is.
func Native(expr hcl.Expression) hcl.Expression {
	if _, ok := expr.(hclsyntax.Expression); ok {
		return expr
	}
	// Without a context, the JSON syntax leaves templates as they are written.
	text, diags := expr.Value(nil)
	if diags.HasErrors() || text.Type() != cty.String || text.IsNull() {
		return expr
	}
	template, diags := hclsyntax.ParseTemplate([]byte(text.AsString()), expr.Range().Filename, expr.Range().Start)
	if diags.HasErrors() {
		return expr
	}
	return template
}
