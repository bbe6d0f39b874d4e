package unit

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/tf/module"
)

// The names that Terragrunt's stacks use.
const (
	// StackFileName is the file that makes a folder a stack.
	StackFileName = "terragrunt.stack.hcl"
	// GeneratedName is the folder in a stack that its units are generated into.
	GeneratedName = ".terragrunt-stack"

	valuesFileName = "terragrunt.values.hcl"
)

func exists(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil
}

// IsStack reports whether a folder is a stack.
func IsStack(dir string) bool { return exists(dir, StackFileName) }

// IsGenerated reports whether a stack has written the unit in a folder, and will write it again.
func IsGenerated(dir string) bool {
	return slices.Contains(strings.Split(filepath.ToSlash(dir), "/"), GeneratedName) || exists(dir, ".terragrunt-stack-manifest")
}

// parse is nil for a file that cannot be read.
func parse(path string) *hclsyntax.Body {
	src, err := textfile.Read(path, textfile.MaxConfig)
	if err != nil {
		return nil
	}
	return textfile.ParseNative(src, path)
}

// LacksUnits reports whether the stack in a folder declares a unit or a further stack that has not been generated.
func LacksUnits(dir string) bool {
	body := parse(filepath.Join(dir, StackFileName))
	return body == nil || slices.ContainsFunc(body.Blocks, func(block *hclsyntax.Block) bool {
		name := map[string]string{"unit": FileName, "stack": StackFileName}[block.Type]
		if name == "" || block.Body.Attributes["path"] == nil {
			return false
		}
		path, diags := block.Body.Attributes["path"].Expr.Value(nil)
		// Only Terragrunt can work out a computed path.
		if diags.HasErrors() || path.Type() != cty.String || path.IsNull() {
			return !exists(dir, GeneratedName) && block.Body.Attributes["no_dot_terragrunt_stack"] == nil
		}
		return !exists(dir, GeneratedName, path.AsString(), name) && (block.Body.Attributes["no_dot_terragrunt_stack"] == nil || !exists(dir, path.AsString(), name))
	})
}

// LacksValues reports whether the file of a unit or a stack reads the values that a stack gives, and has none beside it.
func LacksValues(path string) bool {
	body := parse(path)
	if body == nil || exists(filepath.Dir(path), valuesFileName) {
		return false
	}
	return slices.ContainsFunc(module.NodesIn[*hclsyntax.Attribute](body), func(a *hclsyntax.Attribute) bool {
		return slices.ContainsFunc(a.Expr.Variables(), func(t hcl.Traversal) bool { return t.RootName() == "values" })
	})
}
