package reduce

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfbisect/tfbisect/scenario"
)

// locked is what reaches beyond the state, and all that gives it a value. Without a schema for meaning, any argument
// of those may say where an object lies, what it is called or how it is destroyed.
// The harmless nodes are taken to reach no further than the state.
func (g *graph) locked(harmless []id) map[id]bool {
	applies := scenario.Applies(g.Scenario.Steps)
	queue := g.where(func(n *node) bool {
		reads := slices.Contains([]string{"data", "ephemeral", "action"}, n.kind)
		return n.opaque || !n.stateOnly && (reads || n.kind == "resource" && applies) || slices.Contains([]string{"provider", "import", "removed", "check"}, n.kind)
	})
	queue = slices.DeleteFunc(queue, func(key id) bool { return slices.Contains(harmless, key) })
	for _, step := range g.Scenario.Steps {
		queue = append(queue, g.resolve(".", step.Address)...)
	}
	return g.reach(map[id]bool{}, queue, func(n *node) []id {
		// A call's count decides whether its content exists, and its inputs are its variables' values.
		decides := func(other *node) bool {
			return slices.Contains(other.callees, n.dir) || other.kind == "input" && other.when[1] == n.id
		}
		return append(g.where(decides), n.needs...)
	})
}

// part is an argument or nested block that may be removed, in every file that has it.
type part struct {
	owner  id
	path   string
	ranges []hcl.Range
}

var (
	// steering arguments say how many objects there are, and where.
	steering = []string{"count", "for_each", "provider", "iterator"}
	// describing arguments are all that a locked resource can lose.
	describing = []string{"description", "comment", "tags", "labels", "annotations"}
)

// parts lists what can be taken out of blocks without changing which real objects a trial touches.
func (g *graph) parts() (all []*part) {
	add := func(n *node, path string, r hcl.Range) {
		i := slices.IndexFunc(all, func(p *part) bool { return p.owner == n.id && p.path == path })
		if i < 0 {
			i, all = len(all), append(all, &part{owner: n.id, path: path})
		}
		all[i].ranges = append(all[i].ranges, r)
	}
	var open func(n *node, prefix string, body *hclsyntax.Body, depth int, allowed func(name string, depth int) bool)
	open = func(n *node, prefix string, body *hclsyntax.Body, depth int, allowed func(string, int) bool) {
		for _, a := range attributes(body) {
			if allowed(a.Name, depth) {
				add(n, prefix+a.Name, a.Range())
			}
		}
		seen := map[string]int{}
		for _, b := range body.Blocks {
			seen[b.Type]++
			path := fmt.Sprint(prefix, b.Type, seen[b.Type], ".")
			if allowed(b.Type, depth) && b.Type != "content" {
				add(n, path, b.Range())
			}
			open(n, path, b.Body, depth+1, allowed)
		}
	}
	locked := g.locked(nil)
	for _, n := range g.order {
		if n.kind == "input" && !locked[n.id] && slices.ContainsFunc(g.nodes[n.when[1]].blocks, hasDefault) {
			all = append(all, &part{owner: n.id, ranges: n.ranges})
		}
		for _, b := range n.blocks {
			open(n, "", b.Body, 0, func(name string, depth int) bool {
				switch {
				case n.kind == "variable" || n.kind == "output":
					return depth == 0 && (name == "description" || name == "validation" && !locked[n.id])
				case locked[n.id]:
					a := b.Body.Attributes[name]
					// A value that refers to anything may carry the trial's id.
					return n.kind == "resource" && depth == 0 && slices.Contains(describing, name) && a != nil && len(a.Expr.Variables()) == 0 && !g.needed(n)
				case n.kind == "module":
					return name == "depends_on"
				}
				return isResource(b) && !slices.Contains(steering, name)
			})
		}
	}
	return all
}

func hasDefault(b *hclsyntax.Block) bool { return b.Body.Attributes["default"] != nil }

// needed reports whether anything refers to n, and so may read any of its arguments.
func (g *graph) needed(n *node) bool {
	return slices.ContainsFunc(g.order, func(other *node) bool { return other != n && slices.Contains(other.needs, n.id) })
}
