package module

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// maxExcerpt is how many blocks a bug report can hold and still be read.
const maxExcerpt = 12

// Excerpt returns the source of the blocks with the given addresses, which have no instance keys, and of the
// resources that they refer to. With no address it takes the first blocks of the tree.
func (t *Tree) Excerpt(addresses []string) string {
	queue := slices.Clone(addresses)
	if len(queue) == 0 {
		for _, n := range t.Nodes {
			for _, r := range n.Resources {
				queue = append(queue, n.Qualify(r.Address()))
			}
		}
	}
	var parts []string
	seen := map[*Resource]bool{}
	for ; len(queue) > 0 && len(parts) < maxExcerpt; queue = queue[1:] {
		n, r := t.Find(queue[0])
		if r == nil || seen[r] {
			continue
		}
		seen[r] = true
		if body, ok := r.bodies[0].(*hclsyntax.Body); ok {
			for _, f := range n.files {
				if Relative(t.Root().Dir, f.path) == r.Range.Filename {
					source := string(f.extents[body].SliceBytes(f.src))
					parts = append(parts, "# "+r.Range.Filename+"\n"+strings.ReplaceAll(source, "\r\n", "\n")+"\n")
				}
			}
		}
		for _, a := range r.Arguments() {
			for _, o := range n.Origins(r, a.Expr) {
				queue = append(queue, o.Resource)
			}
		}
	}
	return strings.Join(parts, "\n")
}
