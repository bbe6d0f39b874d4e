package module

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfbisect/tfbisect/finding"
)

// maxExcerpt is how many blocks a bug report can hold and still be read.
const maxExcerpt = 20

// Excerpt returns the source of the resource blocks with the given addresses, which have no instance keys, or else of
// the block that a place is in. With them come the resources, locals and variables that they need. With neither an
// address nor a place it takes the first resources of the tree.
func (t *Tree) Excerpt(addresses []string, at *finding.Source) string {
	e := excerpt{tree: t, seen: map[hcl.Range]bool{}}
	for _, address := range addresses {
		e.addResource(address)
	}
	for _, n := range t.Nodes {
		if len(e.queue) == 0 {
			e.addBlock(n, func(b *hclsyntax.Block) bool { return HasLine(b.Range(), at) })
		}
	}
	if len(e.queue) == 0 {
		for _, n := range t.Nodes {
			for _, r := range n.Resources {
				e.addResource(n.Qualify(r.Address()))
			}
		}
	}
	var parts []string
	for i := 0; i < len(e.queue) && i < maxExcerpt; i++ {
		parts = append(parts, e.queue[i].text)
		e.addNeeds(e.queue[i])
	}
	return strings.Join(parts, "\n")
}

// excerpt gathers pieces of source, each once, in the order in which they are first needed.
type excerpt struct {
	tree  *Tree
	queue []piece
	seen  map[hcl.Range]bool
}

// piece is a block or a local, and the module that it is in.
type piece struct {
	in     *Node
	syntax hclsyntax.Node
	text   string
}

func (e *excerpt) add(n *Node, syntax hclsyntax.Node, name, before, after string) {
	at := syntax.Range()
	for _, f := range n.files {
		if !e.seen[at] && Relative(e.tree.Root().Dir, f.Path) == at.Filename {
			e.seen[at] = true
			source := strings.ReplaceAll(uncommented(withoutScripts(f.Text, syntax, name)), "\r\n", "\n")
			e.queue = append(e.queue, piece{n, syntax, "# " + at.Filename + "\n" + before + source + after + "\n"})
		}
	}
}

func (e *excerpt) addBlock(n *Node, wanted func(*hclsyntax.Block) bool) {
	for _, f := range n.files {
		if i := slices.IndexFunc(f.Blocks(), wanted); i >= 0 {
			e.add(n, f.Blocks()[i], "", "", "")
		}
	}
}

func (e *excerpt) addResource(address string) {
	if n, r := e.tree.Find(address); r != nil {
		e.addBlock(n, func(b *hclsyntax.Block) bool { return hcl.Body(b.Body) == r.bodies[0] })
	}
}

// addNeeds adds what a piece refers to.
func (e *excerpt) addNeeds(p piece) {
	for _, reference := range NodesIn[*hclsyntax.ScopeTraversalExpr](p.syntax) {
		ref := names(reference.Traversal)
		if len(ref) < 2 {
			continue
		}
		for _, o := range p.in.Origins(nil, reference) {
			e.addResource(o.Resource)
		}
		switch ref[0] {
		case "var":
			e.addVariable(p.in, ref[1])
		case "local":
			e.addLocal(p.in, ref[1:])
		}
	}
}

// addVariable adds a variable's block, and in a called module the value that the call gives it. A sensitive one is only
// named, since masking by value cannot find what is short or escaped.
func (e *excerpt) addVariable(n *Node, name string) {
	if v := n.Variables[name]; v != nil && v.Sensitive {
		text := fmt.Sprintf("variable %q {\n  sensitive = true\n}\n", name)
		if !slices.ContainsFunc(e.queue, func(p piece) bool { return p.text == text }) {
			e.queue = append(e.queue, piece{in: n, syntax: &hclsyntax.Body{}, text: text})
		}
		return
	}
	e.addBlock(n, func(b *hclsyntax.Block) bool { return b.Type == "variable" && slices.Equal(b.Labels, []string{name}) })
	if n.parent == nil {
		return
	}
	if given := lastAttribute(n.via.bodies, name); given != nil {
		e.addValue(n.parent, given.Expr, name, fmt.Sprintf("module %q {\n  %s = ", n.via.name, name), "\n}")
	}
}

// addLocal adds a local, and of one that is written as an object only the item that a path of names leads to.
func (e *excerpt) addLocal(n *Node, path []string) {
	local := n.locals[path[0]]
	if local == nil {
		return
	}
	expr, before, after := local.Expr, "locals {\n  "+path[0]+" = ", "\n}"
	name := path[0]
	for _, key := range path[1:] {
		pairs, _ := hcl.ExprMap(expr)
		i := slices.IndexFunc(pairs, func(pair hcl.KeyValuePair) bool {
			own, _ := literal(pair.Key)
			return own == key
		})
		if i < 0 {
			break
		}
		name += "." + key
		expr, before, after = pairs[i].Value, before+fmt.Sprintf("{ %q = ", key), " }"+after
	}
	e.addValue(n, expr, name, before, after)
}

func (e *excerpt) addValue(n *Node, expr hcl.Expression, name, before, after string) {
	if native, ok := expr.(hclsyntax.Expression); ok {
		e.add(n, native, name, before, after)
	}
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
