package mend

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/release"
)

// spot is a part of the configuration: an argument of a resource, or all of a block, a local, a variable or an output.
type spot struct {
	// block is a full address without keys. In its place, provider stands for all the resources of one.
	block    string
	provider release.Provider
	// path has no indexes. It is empty for all of the block.
	path string
	// isResource is set where a value stops, since a change there shows in a plan.
	isResource bool
	only       changes
}

// changes are those of a spot that count.
type changes int

const (
	anyChange changes = iota
	// lost is a change from one known value to another, or to none.
	lost
	// lostUnset is such a change of what the files leave out.
	lostUnset
)

// spotOf is where the value of one of a block's arguments goes.
func spotOf(n *module.Node, block *hclsyntax.Block, path string) spot {
	first, _, _ := strings.Cut(path, ".")
	whole, repeats := n.Qualify(nameOf(block)), first == "count" || first == "for_each"
	switch {
	case block.Type == "locals":
		return spot{block: n.Qualify("local." + first)}
	case block.Type == "module" && !repeats:
		return spot{block: whole + ".var." + first}
	case block.Type == "resource" && !repeats:
		return spot{block: whole, path: path, isResource: true}
	}
	return spot{block: whole, isResource: block.Type == "resource"}
}

// flows has, for the address of all that has a value, the spots that read it.
type flows map[string][]spot

// anything stands for what a resource in JSON syntax reads, which is not looked into.
const anything = ""

func flowsIn(tree *module.Tree) flows {
	f := flows{}
	for _, n := range tree.Nodes {
		for _, r := range n.Resources {
			if strings.HasSuffix(r.Range.Filename, ".json") {
				f[anything] = append(f[anything], spot{block: n.Qualify(r.Address()), isResource: true})
			}
		}
		for _, file := range n.Files() {
			for _, block := range file.Blocks() {
				f.addBlock(n, block)
			}
		}
	}
	return f
}

func (f flows) addBlock(n *module.Node, block *hclsyntax.Block) {
	for _, it := range blockBody(block).items {
		for _, reference := range module.NodesIn[*hclsyntax.ScopeTraversalExpr](it.node()) {
			names := slices.DeleteFunc(address.Names(reference.Traversal), func(name string) bool { return name == "" })
			length := 2
			switch {
			case names[0] == "data", names[0] == "ephemeral":
				length = 3
			case names[0] == "module" && len(names) > 2:
				names, length = slices.Insert(names, 2, "output"), 4
			}
			read := n.Qualify(strings.Join(names[:min(length, len(names))], "."))
			f[read] = append(f[read], spotOf(n, block, it.name))
		}
	}
}

// onward lists some spots, and all that get their values from those without a resource in between.
func (f flows) onward(spots ...spot) (all []spot) {
	seen := map[spot]bool{}
	for spots = slices.Clone(spots); len(spots) > 0; spots = spots[1:] {
		s := spots[0]
		if seen[s] {
			continue
		}
		seen[s], all = true, append(all, s)
		if s.isResource {
			continue
		}
		spots = append(spots, slices.Concat(f[s.block], f[anything])...)
		// A module's output is also read with the call as a whole.
		if parent, _ := cutLast(s.block); strings.HasSuffix(parent, ".output") {
			spots = append(spots, f[strings.TrimSuffix(parent, ".output")]...)
		}
	}
	return all
}

// useOf names the arguments that a variable ends up in, by the types of their resources.
func (f flows) useOf(variable string) string {
	var uses []string
	for _, s := range f.onward(spot{block: variable}) {
		if a, _ := address.Parse(s.block); s.isResource && s.path != "" {
			uses = append(uses, a.Type+"."+s.path)
		}
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(uses))), " ")
}

// reach lists where an argument of a site goes, in every call of its module.
func (m *Mender) reach(s *site, f flows, path string) []spot {
	var spots []spot
	for _, n := range s.nodes {
		spots = append(spots, spotOf(n, s.block, path))
	}
	return f.onward(spots...)
}

// reaches reports whether a finding is about one of some spots.
func (m *Mender) reaches(spots []spot, f finding.Finding) bool {
	block := address.Block(f.Address)
	if f.Kind == finding.Output {
		block = "output." + f.Name
	}
	return slices.ContainsFunc(spots, func(s spot) bool {
		switch {
		case !address.Within(block, s.block) && (s.provider == "" || s.provider != f.Provider):
			return false
		case f.Kind != finding.Change:
			return true
		case f.Action != finding.Update && f.Action != finding.Replace:
			return s.path == "" && s.only == anyChange
		}
		return slices.ContainsFunc(f.Attributes, func(a finding.Attribute) bool { return m.counts(s, f.Address, a) })
	})
}

func (m *Mender) counts(s spot, resource string, a finding.Attribute) bool {
	if s.only == anyChange {
		return s.path == "" || related(s.path, address.StripKeys(a.Path))
	}
	return !isEmpty(a.Before) && a.After != finding.Unknown && (s.only == lost || !m.configures(resource, a.Path))
}

// configures reports whether the files, as they are without any edit, set an attribute of a resource.
func (m *Mender) configures(resource, path string) bool {
	_, r := m.New.Tree.Find(resource)
	return r != nil && slices.ContainsFunc(r.Arguments(), func(a module.Argument) bool { return related(a.Path, address.StripKeys(path)) })
}

func related(a, b string) bool { return address.Within(a, b) || address.Within(b, a) }

// isEmpty reports whether a value of a plan says only that there is none.
func isEmpty(value string) bool {
	return slices.Contains([]string{"", "null", `""`, "[]", "{}"}, value)
}
