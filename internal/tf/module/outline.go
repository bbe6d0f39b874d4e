package module

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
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

// ReadOutline reads the module in dir.
func ReadOutline(dir string) Outline {
	o := Outline{Values: map[string][]hcl.Expression{}}
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		path := filepath.Join(dir, e.Name())
		if strings.HasSuffix(strings.TrimSuffix(e.Name(), ".json"), ".tfvars") {
			o.addValues(parseLeniently(path))
		}
		if !IsConfig(e.Name()) {
			continue
		}
		if real, err := filepath.EvalSymlinks(path); err == nil && filepath.Dir(real) != dir {
			o.LinkedDirs = append(o.LinkedDirs, filepath.Dir(real))
		}
		body := parseLeniently(path)
		o.add(body, "module")
		for _, variable := range find(body, "variable") {
			if a := attribute(variable.Body, "default"); a != nil {
				o.Values[variable.Labels[0]] = append(o.Values[variable.Labels[0]], a.Expr)
			}
		}
		if backend := backendIn(body); backend != nil {
			o.Backend = backend.Type
		}
	}
	return o
}

var generatedSource = regexp.MustCompile(`\bsource\s*=\s*\\?"([^"\n]*?)\\?"`)

// ReadWrapperOutline reads one file of a tool that runs modules: a Terragrunt unit, a file that it includes, or a stack.
func ReadWrapperOutline(path string) Outline {
	o := Outline{Values: map[string][]hcl.Expression{}}
	body := parseLeniently(path)
	o.add(body, "terraform", "unit", "component")
	// Configuration that the file generates may call modules too.
	for _, block := range find(body, "generate", "generate_hcl") {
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

// add takes a file's locals, and the sources of its blocks of some types.
func (o *Outline) add(body hcl.Body, calls ...string) {
	o.Sources = append(o.Sources, expressions(body, "source", calls...)...)
	for _, locals := range find(body, "locals") {
		o.addValues(locals.Body)
	}
}

func (o *Outline) addValues(body hcl.Body) {
	for name, a := range attributes(body) {
		o.Values[name] = append(o.Values[name], a.Expr)
	}
}

// BlockNames lists the labels of a file's blocks at a path of types, such as terraform.extra_arguments.
func BlockNames(file, blocks string) (names []string) {
	for _, block := range find(parseLeniently(file), blocks) {
		names = append(names, block.Labels...)
	}
	return names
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
