package module

import (
	"bytes"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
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
					source := uncommented(f.extents[body].SliceBytes(f.src))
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

// uncommented leaves comments out, since they may say anything, such as an old password.
func uncommented(src []byte) string {
	tokens, _ := hclsyntax.LexConfig(src, "", hcl.InitialPos)
	var out []byte
	done := 0
	for _, t := range tokens {
		if t.Type != hclsyntax.TokenComment {
			continue
		}
		out, done = bytes.TrimRight(append(out, src[done:t.Range.Start.Byte]...), " \t"), t.Range.End.Byte
		if bytes.HasSuffix(t.Bytes, []byte("\n")) && !bytes.HasSuffix(out, []byte("\n")) {
			out = append(out, '\n')
		}
	}
	return string(append(out, src[done:]...))
}
