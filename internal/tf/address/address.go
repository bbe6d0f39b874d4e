// Package address parses the addresses of resources and module calls, such as module.app["eu"].aws_instance.web[0].
package address

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfbisect/tfbisect/internal/sys/memo"
)

// Address is a resource instance's address, a resource block's, or a module call's.
type Address struct {
	// Calls are the names of the module calls that lead to it, from the root module down.
	Calls []string
	// Mode is the resource block's type: resource, data, ephemeral or action. It is empty for a module call.
	Mode       string
	Type, Name string
}

// Parse reads an address. It reports false for a text that is none.
func Parse(text string) (Address, bool) {
	a := parsed(text)
	if a == nil {
		return Address{}, false
	}
	return *a, true
}

// parsed remembers, since HCL's parser is slow, and each of a large plan's thousands of addresses is read many times.
var parsed = memo.Func(1<<15, parse)

func parse(text string) *Address {
	// An instance key may hold a placeholder such as ${trial.id}, which a traversal does not allow. Keys are not kept.
	traversal, diags := hclsyntax.ParseTraversalAbs([]byte(strings.ReplaceAll(text, "${", "__")), "", hcl.InitialPos)
	if diags.HasErrors() {
		return nil
	}
	a := &Address{}
	names := slices.DeleteFunc(Names(traversal), func(name string) bool { return name == "" })
	for len(names) >= 2 && names[0] == "module" {
		a.Calls, names = append(a.Calls, names[1]), names[2:]
	}
	switch {
	case len(names) == 0:
	case len(names) == 2:
		a.Mode, a.Type, a.Name = "resource", names[0], names[1]
	case len(names) == 3 && (names[0] == "data" || names[0] == "ephemeral" || names[0] == "action"):
		a.Mode, a.Type, a.Name = names[0], names[1], names[2]
	default:
		return nil
	}
	return a
}

// Names has the name in each step of a traversal. That of an index is empty.
func Names(traversal hcl.Traversal) []string {
	names := make([]string, len(traversal))
	for i, step := range traversal {
		switch step := step.(type) {
		case hcl.TraverseRoot:
			names[i] = step.Name
		case hcl.TraverseAttr:
			names[i] = step.Name
		}
	}
	return names
}

// InModule is the resource block's address inside its own module, such as data.aws_ami.base.
func (a Address) InModule() string {
	switch a.Mode {
	case "":
		return ""
	case "resource":
		return a.Type + "." + a.Name
	}
	return a.Mode + "." + a.Type + "." + a.Name
}

// Block is the address of the block behind an address: the same without instance keys. A text that is no address
// stays as it is.
func Block(text string) string {
	if !strings.Contains(text, "[") {
		return text
	}
	a, ok := Parse(text)
	if !ok {
		return text
	}
	var block strings.Builder
	for _, call := range a.Calls {
		block.WriteString("module." + call + ".")
	}
	return strings.TrimSuffix(block.String()+a.InModule(), ".")
}

// UnitSource stands for the source of a Terragrunt unit wherever a module call is named.
const UnitSource = "terragrunt.source"

// Call is the address of a module call, without instance keys, that may be given by its names alone, as in app.ids.
func Call(text string) string {
	if text == "" || text == UnitSource || strings.HasPrefix(text, "module.") {
		return Block(text)
	}
	return Block("module." + strings.ReplaceAll(strings.ReplaceAll(text, ".module.", "."), ".", ".module."))
}
