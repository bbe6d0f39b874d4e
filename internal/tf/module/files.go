package module

import (
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfbisect/tfbisect/release"
)

// File is one of a module's configuration files.
type File struct {
	Path string
	// Text is what the ranges in Body count in.
	Text []byte
	// Body is nil for a file in JSON syntax.
	Body *hclsyntax.Body
}

// Files lists the module's files, in the order in which the core merges them.
func (m *Module) Files() (all []File) {
	for _, f := range m.files {
		body, _ := f.body.(*hclsyntax.Body)
		all = append(all, File{Path: f.path, Text: f.src, Body: body})
	}
	return all
}

// RemoteCall is the outermost call of a remote module that the node lies in. It is empty for one of the user's own.
func (n *Node) RemoteCall() string { return n.remoteCall() }

// ProviderNamed is the provider behind one of a module's local names.
func (t *Tree) ProviderNamed(n *Node, localName string) release.Provider {
	return t.provider(n.Module, localName)
}
