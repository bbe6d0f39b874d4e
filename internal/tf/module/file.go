package module

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/release"
)

// File is one parsed configuration file.
type File struct {
	Path string
	// Text is what the ranges of its blocks count in.
	Text []byte
	body hcl.Body
}

// IsJSON reports whether the file is in JSON syntax.
func (f *File) IsJSON() bool { return strings.HasSuffix(f.Path, ".json") }

// Blocks lists the file's top-level blocks. JSON has none.
func (f *File) Blocks() hclsyntax.Blocks { return nested(f.body) }

// Files lists the module's files, in the order in which the core merges them.
func (m *Module) Files() []*File { return m.files }

// IsConfig reports whether either core reads a file of this name.
func IsConfig(name string) bool {
	ending := filepath.Ext(strings.TrimSuffix(name, ".json"))
	return !strings.HasPrefix(name, ".") && (ending == ".tf" || ending == ".tofu")
}

// readBy names the files that a core reads, of those that end in .tf or .tofu and then in one of the endings.
func readBy(core release.Core, entries []fs.DirEntry, endings ...string) (names []string) {
	for _, e := range entries {
		for _, ending := range endings {
			stem, isRead := strings.CutSuffix(e.Name(), ".tf"+ending)
			if core == release.OpenTofu {
				// OpenTofu reads x.tofu in place of x.tf.
				replacesIt := func(other fs.DirEntry) bool { return other.Name() == stem+".tofu"+ending }
				isRead = isRead && !slices.ContainsFunc(entries, replacesIt) || strings.HasSuffix(e.Name(), ".tofu"+ending)
			}
			if isRead && !e.IsDir() && !strings.HasPrefix(e.Name(), ".") {
				names = append(names, e.Name())
			}
		}
	}
	return names
}

var overrideName = regexp.MustCompile(`(^|_)override\.(tf|tofu)(\.json)?$`)

// configFiles names what the core reads in dir, in the order in which it merges them: overrides last.
func configFiles(dir string, core release.Core) ([]string, error) {
	entries, err := os.ReadDir(dir)
	names := readBy(core, entries, "", ".json")
	overrides := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !overrideName.MatchString(name) })
	return append(slices.DeleteFunc(names, overrideName.MatchString), overrides...), err
}

// HasConfig reports whether dir holds a file that the core would read.
func HasConfig(dir string, core release.Core) bool {
	files, err := configFiles(dir, core)
	return err == nil && len(files) > 0
}

// parseFile reads a file. The name is what messages and positions call it.
func parseFile(path, name string) (*File, error) {
	src, err := textfile.Read(path, textfile.MaxConfig)
	if err != nil {
		return nil, err
	}
	return newFile(path, name, src)
}

func newFile(path, name string, src []byte) (*File, error) {
	parsed, diags := textfile.ParseHCL(src, name)
	if diags.HasErrors() {
		return nil, fmt.Errorf("the module cannot be read; mend this first:\n%w", textfile.Errors(diags))
	}
	return &File{Path: path, Text: src, body: parsed.Body}, nil
}

// placedBlock is a block with where it stands, whole, and its body with the braces. JSON tells only where the body opens.
type placedBlock struct {
	*hcl.Block
	whole, braces hcl.Range
}

// blocks returns the blocks of one type. Mistakes in them are for the core to report.
func blocks(body hcl.Body, kind string, labels int) (all []placedBlock) {
	if native, ok := body.(*hclsyntax.Body); ok {
		for _, block := range native.Blocks {
			if block.Type == kind && len(block.Labels) == labels {
				all = append(all, placedBlock{block.AsHCLBlock(), block.Range(), hcl.RangeBetween(block.OpenBraceRange, block.CloseBraceRange)})
			}
		}
		return all
	}
	content, _, _ := body.PartialContent(&hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: kind, LabelNames: make([]string, labels)}}})
	for _, block := range content.Blocks {
		all = append(all, placedBlock{block, block.DefRange, block.DefRange})
	}
	return all
}

// labelCount has the types of block that have labels. In JSON, nothing else tells a label from an argument.
var labelCount = map[string]int{
	"resource": 2, "data": 2, "ephemeral": 2, "action": 2, "module": 1, "provider": 1, "variable": 1, "output": 1, "check": 1,
	"backend": 1, "state_store": 1, "provisioner": 1, "run": 1, "mock_provider": 1, "unit": 1, "component": 1, "generate": 1, "generate_hcl": 1,
	"extra_arguments": 1,
}

// find returns the blocks at some paths of types, such as terraform.backend.
func find(body hcl.Body, paths ...string) (all []placedBlock) {
	for _, path := range paths {
		kind, rest, goesOn := strings.Cut(path, ".")
		for _, block := range blocks(body, kind, labelCount[kind]) {
			if goesOn {
				all = append(all, find(block.Body, rest)...)
			} else {
				all = append(all, block)
			}
		}
	}
	return all
}

// expressions returns the value of one argument in each block at some paths that has it.
func expressions(body hcl.Body, name string, paths ...string) (all []hcl.Expression) {
	for _, block := range find(body, paths...) {
		if a := attribute(block.Body, name); a != nil {
			all = append(all, a.Expr)
		}
	}
	return all
}

func attribute(body hcl.Body, name string) *hcl.Attribute {
	content, _, _ := body.PartialContent(&hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: name}}})
	return content.Attributes[name]
}

// attributes returns a body's own attributes. In JSON, nested blocks count among them.
func attributes(body hcl.Body) hcl.Attributes {
	all, _ := body.JustAttributes()
	return all
}

func sortedAttributes(body hcl.Body) []*hcl.Attribute {
	return slices.SortedFunc(maps.Values(attributes(body)), func(a, b *hcl.Attribute) int { return cmp.Compare(a.Name, b.Name) })
}

// nested returns the blocks inside a body in native syntax, whatever their type.
func nested(body hcl.Body) hclsyntax.Blocks {
	if native, ok := body.(*hclsyntax.Body); ok {
		return native.Blocks
	}
	return nil
}

// NodesIn lists the nodes of one type in a body or an expression, in the order in which they stand. JSON has none.
func NodesIn[T hclsyntax.Node](syntax any) (all []T) {
	if native, ok := syntax.(hclsyntax.Node); ok {
		_ = hclsyntax.VisitAll(native, func(node hclsyntax.Node) hcl.Diagnostics {
			if found, ok := node.(T); ok {
				all = append(all, found)
			}
			return nil
		})
	}
	// A body's arguments are visited in no fixed order.
	slices.SortStableFunc(all, func(a, b T) int { return a.Range().Start.Byte - b.Range().Start.Byte })
	return all
}

// CallsIn is [NodesIn] for the calls of one function.
func CallsIn(syntax any, function string) []*hclsyntax.FunctionCallExpr {
	return slices.DeleteFunc(NodesIn[*hclsyntax.FunctionCallExpr](syntax), func(call *hclsyntax.FunctionCallExpr) bool { return call.Name != function })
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
