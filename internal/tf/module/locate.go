package module

import (
	"path"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/tf/address"
)

// FullAddress is a diagnostic's address with the module calls that lead to it. The core leaves those out when it
// objects to a module's text, and names only the file. What lies in no resource block gets the address of the call.
func (t *Tree) FullAddress(f finding.Finding) string {
	if a, _ := address.Parse(f.Address); f.Source == nil || len(a.Calls) > 0 || f.Class == finding.Configuring {
		return f.Address
	}
	var calls []*Node
	for _, n := range t.Nodes {
		if Relative(t.Root().Dir, n.Dir) == path.Dir(f.Source.File) {
			calls = append(calls, n)
		}
	}
	switch {
	// What a release does not support is so in every call of a module. Any other error may come from just one of them.
	case len(calls) == 0, len(calls) > 1 && f.Class != finding.Unsupported:
		return f.Address
	case f.Address == "":
		return calls[0].Address
	}
	return calls[0].Qualify(f.Address)
}
