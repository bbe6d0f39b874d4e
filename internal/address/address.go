// Package address parses the addresses of resources and module calls, such as module.app["eu"].aws_instance.web[0].
package address

import (
	"regexp"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// Address is a resource instance's address, a resource block's, or a module call's.
type Address struct {
	// Calls are the names of the module calls that lead to it, from the root module down.
	Calls []string
	// Mode is the resource block's type: resource, data, ephemeral or action. It is empty for a module call.
	Mode       string
	Type, Name string
	// HasKey is set when the resource or a module call above it has an instance key.
	HasKey bool
}

// Parse reads an address. It reports false for a text that is none.
func Parse(text string) (a Address, ok bool) {
	names, hasKey, ok := namesIn(text)
	if a.HasKey = hasKey; !ok {
		return a, false
	}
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
		return Address{}, false
	}
	return a, true
}

// plain matches nearly every address. HCL's own parser is far slower, and a large plan has thousands.
var plain = regexp.MustCompile(`^[A-Za-z_][\w-]*(?:\.[A-Za-z_][\w-]*)*(?:\[\d+\])?$`)

func namesIn(text string) (names []string, hasKey, ok bool) {
	if plain.MatchString(text) {
		block, _, hasKey := strings.Cut(text, "[")
		return strings.Split(block, "."), hasKey, true
	}
	// An instance key may hold a placeholder such as ${trial.id}, which a traversal does not allow. Keys are not kept.
	traversal, diags := hclsyntax.ParseTraversalAbs([]byte(strings.ReplaceAll(text, "${", "__")), "", hcl.InitialPos)
	if diags.HasErrors() {
		return nil, false, false
	}
	for _, step := range traversal {
		switch step := step.(type) {
		case hcl.TraverseRoot:
			names = append(names, step.Name)
		case hcl.TraverseAttr:
			names = append(names, step.Name)
		default:
			hasKey = true
		}
	}
	return names, hasKey, true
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
