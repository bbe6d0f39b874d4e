package module

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/release"
)

// file is one parsed configuration file, with the edits that a copy of it may need.
type file struct {
	path  string
	src   []byte
	body  hcl.Body
	edits []edit
	// extents holds the range of the block around each body in native syntax.
	extents map[*hclsyntax.Body]hcl.Range
}

// stem returns a configuration file's name without its ending, and whether it is one for this core.
func stem(name string, core release.Core) (string, bool) {
	if strings.HasPrefix(name, ".") {
		return "", false
	}
	base := strings.TrimSuffix(name, ".json")
	if s, ok := strings.CutSuffix(base, ".tf"); ok {
		return s, true
	}
	s, ok := strings.CutSuffix(base, ".tofu")
	return s, ok && core == release.OpenTofu
}

func isOverride(name string) bool {
	s, _ := stem(name, release.OpenTofu)
	return s == "override" || strings.HasSuffix(s, "_override")
}

// merge gives what holds once this file's constraint has joined an earlier one. An override's takes its place.
func (f *file) merge(earlier, own release.Constraint) release.Constraint {
	if isOverride(filepath.Base(f.path)) {
		return own
	}
	return earlier.And(own)
}

// configFiles lists what the core reads in dir, in the order in which it merges them: overrides last.
func configFiles(dir string, core release.Core) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var primary, overrides []string
	for _, e := range entries {
		s, ok := stem(e.Name(), core)
		if !ok || e.IsDir() {
			continue
		}
		// OpenTofu reads x.tofu in place of x.tf.
		if rest, isTF := strings.CutPrefix(e.Name(), s+".tf"); isTF && core == release.OpenTofu &&
			slices.ContainsFunc(entries, func(o os.DirEntry) bool { return o.Name() == s+".tofu"+rest }) {
			continue
		}
		if isOverride(e.Name()) {
			overrides = append(overrides, filepath.Join(dir, e.Name()))
		} else {
			primary = append(primary, filepath.Join(dir, e.Name()))
		}
	}
	return append(primary, overrides...), nil
}

// HasConfig reports whether dir holds a file that the core would read.
func HasConfig(dir string, core release.Core) bool {
	files, err := configFiles(dir, core)
	return err == nil && len(files) > 0
}

// parseFile reads a file. The name is what messages and positions call it.
func parseFile(path, name string) (*file, error) {
	src, err := textfile.Read(path, textfile.MaxConfig)
	if err != nil {
		return nil, err
	}
	return newFile(path, name, src)
}

func newFile(path, name string, src []byte) (*file, error) {
	parsed, diags := textfile.ParseHCL(src, name)
	if diags.HasErrors() {
		return nil, fmt.Errorf("the module cannot be read; mend this first:\n%w", textfile.Errors(diags))
	}
	f := &file{path: path, src: src, body: parsed.Body, extents: map[*hclsyntax.Body]hcl.Range{}}
	f.measure(f.body)
	return f, nil
}

// measure fills in extents. A body's own range will not do: in a block on one line it leaves out the braces.
func (f *file) measure(body hcl.Body) {
	for _, block := range nested(body) {
		f.extents[block.Body] = block.Range()
		f.measure(block.Body)
	}
}

// blocks returns the blocks of one type. Mistakes in them are for the core to report.
func blocks(body hcl.Body, kind string, labels int) hcl.Blocks {
	content, _, _ := body.PartialContent(&hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: kind, LabelNames: make([]string, labels)}}})
	if content == nil {
		return nil
	}
	return content.Blocks
}

func attribute(body hcl.Body, name string) *hcl.Attribute {
	content, _, _ := body.PartialContent(&hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: name}}})
	if content == nil {
		return nil
	}
	return content.Attributes[name]
}

// attributes returns a body's own attributes. In JSON, nested blocks count among them.
func attributes(body hcl.Body) hcl.Attributes {
	all, _ := body.JustAttributes()
	return all
}

// nested returns the blocks inside a body in native syntax, whatever their type.
func nested(body hcl.Body) hclsyntax.Blocks {
	if native, ok := body.(*hclsyntax.Body); ok {
		return native.Blocks
	}
	return nil
}

// literal is the value of an expression that needs nothing else to be known, as a string.
func literal(expr hcl.Expression) (string, bool) {
	v, diags := expr.Value(&hcl.EvalContext{})
	if diags.HasErrors() || !v.IsWhollyKnown() || v.IsNull() {
		return "", false
	}
	// The conversion of a number looks for its shortest spelling, which is slow.
	if v.Type() == cty.Number && v.AsBigFloat().IsInt() {
		whole, _ := v.AsBigFloat().Int(nil)
		return whole.String(), true
	}
	s, err := convert.Convert(v, cty.String)
	if err != nil {
		return "", false
	}
	return s.AsString(), true
}

func literalOf(body hcl.Body, name string) string {
	if a := attribute(body, name); a != nil {
		s, _ := literal(a.Expr)
		return s
	}
	return ""
}

// keyword is a bare word, or the same in quotes, as old modules and JSON write it.
func keyword(expr hcl.Expression) string {
	quoted, _ := literal(expr)
	return cmp.Or(hcl.ExprAsKeyword(expr), quoted)
}
