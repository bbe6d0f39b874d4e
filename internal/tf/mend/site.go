package mend

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/release"
)

// site is a top-level block in one of the user's files.
type site struct {
	file  *module.File
	block *hclsyntax.Block
	// index is its place among the file's blocks.
	index int
	// name is its address in its module, and nodes are the calls of that module.
	name  string
	nodes []*module.Node
	// provider is empty unless it is a resource, a data source or a provider's configuration.
	provider release.Provider
	// fixed says why it cannot be edited, if that is so.
	fixed string
	// shapes is nil until they are asked for.
	shapes *shapes
}

func (m *Mender) findSites() (all []*site) {
	for _, own := range m.Own.Modules {
		nodes := slices.DeleteFunc(slices.Clone(m.Own.Nodes), func(n *module.Node) bool { return n.Module != own })
		for _, f := range own.Files() {
			for i, block := range f.Blocks() {
				s := &site{file: f, block: block, index: i, name: nameOf(block), nodes: nodes, fixed: m.whyFixed(nodes[0], f.Path)}
				if n, r := m.Own.Find(nodes[0].Qualify(s.name)); r != nil {
					s.provider = m.Own.ProviderOf(n, r)
				} else if block.Type == "provider" && len(block.Labels) == 1 {
					s.provider = m.Own.ProviderNamed(own, block.Labels[0])
				}
				all = append(all, s)
			}
		}
	}
	return all
}

func nameOf(block *hclsyntax.Block) string {
	return strings.TrimPrefix(strings.Join(append([]string{block.Type}, block.Labels...), "."), "resource.")
}

// whyFixed says why one of the user's files cannot be edited. It is empty if it can.
func (m *Mender) whyFixed(n *module.Node, path string) string {
	switch {
	case m.IsGenerated(path):
		return "Terragrunt fetches or generates its file, which is not edited"
	case n.RemoteCall() != "":
		return "it lies in a remote module, which is not edited"
	case strings.HasSuffix(path, ".json"):
		return "its file is in JSON syntax, which is not edited"
	}
	return ""
}

// siteAt finds the user's block behind an address. It is nil if there is none.
func (m *Mender) siteAt(at string) *site {
	block := address.Block(at)
	for _, s := range m.sites {
		if slices.ContainsFunc(s.nodes, func(n *module.Node) bool { return n.Qualify(s.name) == block }) {
			return s
		}
	}
	return nil
}

// subject is the provider or the module call whose releases decide what the block may hold.
func (s *site) subject() string { return cmp.Or(string(s.provider), s.nodes[0].Qualify(s.name)) }

func (side Side) releaseOf(subject string) release.Version {
	return cmp.Or(side.Releases.Providers[release.Provider(subject)], side.Releases.Modules[subject])
}

func (m *Mender) hasMoved(s *site) bool {
	return m.Old.releaseOf(s.subject()) != m.New.releaseOf(s.subject())
}

// newEdit starts an edit about some parts of a site.
func (m *Mender) newEdit(s *site, subject string, ranges ...hcl.Range) Edit {
	return Edit{Source: module.FirstLine(ranges[0]), Subject: subject, Release: m.New.releaseOf(subject), file: s.file, ranges: ranges}
}

// Place is where a finding lies.
type Place struct {
	// Source may be nil.
	Source *finding.Source
	// Call is that of the remote module which it is in, if it is in one.
	Call string
	// Fixed says why no edit can be made there, if that is so.
	Fixed string
}

// Place finds what a finding is about, in the module with the new releases.
func (m *Mender) Place(f finding.Finding) Place {
	tree, p := m.New.Tree, Place{Source: f.Source}
	n, r := tree.Find(f.Address)
	if output := m.siteAt("output." + f.Name); output != nil {
		p.Source = new(module.FirstLine(output.block.TypeRange))
	} else if p.Source == nil && r != nil {
		p.Source = new(module.FirstLine(r.Range))
	}
	calls := tree.NodesAt(p.Source)
	if len(calls) > 0 && !slices.Contains(calls, n) {
		n = calls[0]
	}
	switch {
	case n != nil && n.RemoteCall() != "":
		p.Call = n.RemoteCall()
		p.Fixed = fmt.Sprintf("it lies in %s, which is remote and so not edited", p.Call)
	case p.Source != nil:
		p.Fixed = m.whyFixed(m.Own.Root(), filepath.Join(m.Own.Root().Dir, p.Source.File))
	}
	return p
}
