package module

import (
	"path"
	"regexp"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/release"
)

// FirstLine is the line in which a piece of a file starts.
func FirstLine(r hcl.Range) finding.Source {
	return finding.Source{File: r.Filename, Line: r.Start.Line}
}

// HasLine reports whether a piece of a file takes in a line, which may be nil.
func HasLine(r hcl.Range, line *finding.Source) bool {
	return line != nil && line.File == r.Filename && r.Start.Line <= line.Line && line.Line <= r.End.Line
}

// NodesAt lists the places in the tree of the module that a line, which may be nil, is in.
func (t *Tree) NodesAt(line *finding.Source) []*Node {
	return slices.DeleteFunc(slices.Clone(t.Nodes), func(n *Node) bool { return line == nil || Relative(t.Root().Dir, n.Dir) != path.Dir(line.File) })
}

// FullAddress is a diagnostic's address with the module calls that lead to it. The core leaves those out when it
// objects to a module's text, and names only the file. What lies in no resource block gets the address of the call.
func (t *Tree) FullAddress(f finding.Finding) string {
	if a, _ := address.Parse(f.Address); f.Source == nil || len(a.Calls) > 0 || f.Class == finding.Configuring {
		return f.Address
	}
	calls := t.NodesAt(f.Source)
	switch {
	// What a release does not support is so in every call of a module. Any other error may come from just one of them.
	case len(calls) == 0, len(calls) > 1 && f.Class != finding.Unsupported:
		return f.Address
	case f.Address == "":
		return calls[0].Address
	}
	return calls[0].Qualify(f.Address)
}

var (
	providerFunction = regexp.MustCompile(`provider::([\w-]+)::`)
	unloadedProvider = regexp.MustCompile(`provider "?([\w.:-]+/[\w-]+/[\w-]+)`)
)

// ProviderBehind is the provider of the resource, the provider block or the function that a finding is about. It is
// empty if there is none.
func (t *Tree) ProviderBehind(f finding.Finding) release.Provider {
	if n, r := t.Find(f.Address); r != nil {
		return t.ProviderOf(n, r)
	}
	if match := unloadedProvider.FindStringSubmatch(f.Text()); match != nil && f.Class == finding.NoSchema {
		return release.Provider(match[1])
	}
	in := append(t.NodesAt(f.Source), t.Root())[0].Module
	if match := providerFunction.FindStringSubmatch(f.Text()); match != nil {
		return t.ProviderNamed(in, match[1])
	}
	for _, block := range in.providers {
		if HasLine(block.at, f.Source) {
			return t.ProviderNamed(in, block.name)
		}
	}
	return ""
}
