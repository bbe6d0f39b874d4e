package module

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfbisect/tfbisect/internal/tf/address"
)

// Feeds has, for each call of a remote module, the blocks outside it that get a value from it, directly or through other blocks.
func (t *Tree) Feeds() map[string][]string {
	// readers has, for each module and each block, the blocks that refer to it.
	readers := map[string][]string{}
	for _, n := range t.Nodes {
		for _, r := range n.Resources {
			for _, read := range t.readBy(n, r) {
				readers[read] = append(readers[read], n.Qualify(r.Address()))
			}
		}
	}
	feeds, reached := map[string][]string{}, map[*Module]int{}
	for _, n := range t.Nodes {
		reached[n.Module]++
	}
	for _, n := range t.Nodes[1:] {
		// The calls in a folder that is called twice go by one address, which cannot tell what each of them feeds.
		if n.RemoteCall() == "" || reached[n.parent.Module] > 1 {
			continue
		}
		inside := func(a string) bool { return address.Within(a, n.Address) }
		open := slices.DeleteFunc(slices.Collect(maps.Keys(readers)), func(a string) bool { return !inside(a) })
		fed := map[string]bool{}
		for ; len(open) > 0; open = open[1:] {
			for _, block := range readers[open[0]] {
				if !fed[block] && !inside(block) {
					fed[block], open = true, append(open, block)
				}
			}
		}
		feeds[n.Address] = slices.Sorted(maps.Keys(fed))
	}
	return feeds
}

// readBy lists the modules and the blocks that a block draws on: in its arguments, in those of its provider, or in the
// count or for_each of a call above it.
func (t *Tree) readBy(n *Node, r *Resource) []string {
	read := map[string]bool{}
	trace := tracer{seen: map[string]bool{}, visit: func(at *Node, _ []hcl.Body, _ hcl.Expression) { read[at.Address] = true }}
	for _, a := range r.Arguments() {
		trace.expression(n, r.bodies, a.Expr, nil)
	}
	config := t.configOf(n, r)
	for _, a := range config.arguments {
		trace.expression(config.node, nil, a.Expr, nil)
	}
	for at := n; at.parent != nil; at = at.parent {
		for _, name := range []string{"count", "for_each"} {
			if a := lastAttribute(at.via.bodies, name); a != nil {
				trace.expression(at.parent, nil, a.Expr, nil)
			}
		}
	}
	for _, origin := range trace.found {
		read[origin.Resource] = true
	}
	return slices.Collect(maps.Keys(read))
}
