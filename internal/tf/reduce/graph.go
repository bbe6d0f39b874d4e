package reduce

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/release"
)

// id names a node: an address in a folder. Providers belong to no folder.
type id struct{ dir, address string }

func providerID(kind string) id { return id{"", "provider." + kind} }

// node is what is kept or removed as one. Overrides and layers may spread it over several files.
type node struct {
	id
	// kind is the block's type, or "local", "input" (an argument of a call), "json" or "file".
	kind   string
	ranges []hcl.Range
	blocks []*hclsyntax.Block
	// needs must stay while this does. With when, this stays exactly as long as all of those do.
	needs, when []id
	// opaque is set when it brings in configuration that cannot be looked into.
	opaque bool
	// stateOnly is set for a resource that touches nothing but state.
	stateOnly bool
	// callees are the folders that it calls.
	callees []string
}

// graph is a module's nodes, and what each refers to.
type graph struct {
	Module
	nodes map[id]*node
	order []*node
	// bodies holds the files in native syntax, and config every configuration file, of the folders that are called.
	bodies map[string]*hclsyntax.Body
	config map[string][]string
	// sources has the providers by folder and local name.
	sources map[id]release.Provider
}

func (m Module) graph() (*graph, error) {
	g := &graph{Module: m, nodes: map[id]*node{}, bodies: map[string]*hclsyntax.Body{}, config: map[string][]string{}, sources: map[id]release.Provider{}}
	byDir := map[string][]string{}
	for _, name := range m.names() {
		if dir, _ := m.place(name); m.IsConfig(name) {
			byDir[dir] = append(byDir[dir], name)
		}
	}
	for dirs := []string{"."}; len(dirs) > 0; dirs = dirs[1:] {
		dir, first := dirs[0], len(g.order)
		if _, seen := g.config[dir]; seen {
			continue
		}
		g.config[dir] = byDir[dir]
		for _, name := range byDir[dir] {
			if err := g.declare(dir, name); err != nil {
				return nil, err
			}
		}
		for _, n := range g.order[first:] {
			dirs = append(dirs, n.callees...)
		}
	}
	for _, n := range slices.Clone(g.order) {
		g.link(n)
	}
	providers := g.where(func(n *node) bool { return n.kind == "providers" })
	for _, n := range g.order {
		if n.opaque {
			n.needs = append(n.needs, providers...)
		}
	}
	for _, name := range m.names() {
		if dir, _ := m.place(name); !slices.Contains(g.config[dir], name) {
			g.node(id{"", name}, "file")
		}
	}
	return g, nil
}

func (g *graph) node(key id, kind string) *node {
	if g.nodes[key] == nil {
		g.nodes[key] = &node{id: key, kind: kind}
		g.order = append(g.order, g.nodes[key])
	}
	return g.nodes[key]
}

// where lists the nodes that pass a test.
func (g *graph) where(passes func(*node) bool) (all []id) {
	for _, n := range g.order {
		if passes(n) {
			all = append(all, n.id)
		}
	}
	return all
}

// reach adds to a set the nodes in the queue, and all that next leads to from them.
func (g *graph) reach(set map[id]bool, queue []id, next func(*node) []id) map[id]bool {
	for ; len(queue) > 0; queue = queue[1:] {
		if n := g.nodes[queue[0]]; n != nil && !set[n.id] {
			set[n.id], queue = true, append(queue, next(n)...)
		}
	}
	return set
}

// called lists some folders, and those that the calls which count lead to from them.
func (g *graph) called(from []string, counts func(*node) bool) []string {
	dirs := slices.Clone(from)
	for i := 0; i < len(dirs); i++ {
		for _, call := range g.where(func(n *node) bool { return n.dir == dirs[i] && n.callees != nil && counts(n) }) {
			dirs = append(dirs, slices.DeleteFunc(slices.Clone(g.nodes[call].callees), func(dir string) bool { return slices.Contains(dirs, dir) })...)
		}
	}
	return dirs
}

var (
	jsonSource     = regexp.MustCompile(`"source":\s*"(\.\.?/[^"]*)"`)
	providerSource = regexp.MustCompile(`\bsource"?\s*[=:]\s*"([^"]+)"`)
)

func (g *graph) declare(dir, name string) error {
	if isJSON(name) {
		n := g.node(id{dir, name}, "json")
		n.opaque = true
		for _, match := range jsonSource.FindAllStringSubmatch(g.Files[name].Text, -1) {
			n.callees = append(n.callees, path.Join(dir, match[1]))
		}
		return nil
	}
	body := textfile.ParseNative([]byte(g.Files[name].Text), name)
	if body == nil {
		return fmt.Errorf("%s cannot be read as HCL, so the module cannot be reduced", name)
	}
	g.bodies[name] = body
	for _, b := range body.Blocks {
		switch b.Type {
		case "terraform":
			g.declareProviders(dir, b)
		case "locals":
			for _, a := range attributes(b.Body) {
				alone := &hclsyntax.Block{Type: b.Type, Body: &hclsyntax.Body{Attributes: hclsyntax.Attributes{a.Name: a}}}
				n := g.node(id{dir, "local." + a.Name}, "local")
				n.ranges, n.blocks = append(n.ranges, a.Range()), append(n.blocks, alone)
			}
		default:
			g.declareBlock(dir, b)
		}
	}
	return nil
}

func (g *graph) declareProviders(dir string, settings *hclsyntax.Block) {
	n := g.node(id{dir, "terraform"}, "terraform")
	n.blocks = append(n.blocks, settings)
	for _, b := range settings.Body.Blocks {
		for _, a := range attributes(b.Body) {
			if match := providerSource.FindStringSubmatch(g.word(a.Expr)); match != nil && b.Type == "required_providers" {
				g.sources[id{dir, a.Name}], _ = release.ParseProvider(match[1], g.Scenario.Core)
			}
		}
	}
}

func (g *graph) declareBlock(dir string, b *hclsyntax.Block) {
	address := strings.Join(append([]string{b.Type}, b.Labels...), ".")
	switch {
	case b.Type == "resource":
		address = strings.Join(b.Labels, ".")
	case b.Type == "variable":
		address = "var." + strings.Join(b.Labels, ".")
	case len(b.Labels) == 0:
		address += " at " + b.Range().String()
	}
	n := g.node(id{dir, address}, b.Type)
	n.ranges, n.blocks = append(n.ranges, b.Range()), append(n.blocks, b)
	if a := b.Body.Attributes["source"]; a != nil && b.Type == "module" {
		if source := g.word(a.Expr); (strings.HasPrefix(source, "./") || strings.HasPrefix(source, "../")) && !strings.Contains(source, "${") {
			n.callees = append(n.callees, path.Join(dir, source))
		} else {
			n.opaque = true
		}
	}
}

// source is the provider behind a local name, perhaps with an alias.
func (g *graph) source(dir, name string) release.Provider {
	name, _, _ = strings.Cut(name, ".")
	if name == "terraform" {
		return module.Builtin
	}
	implied, _ := release.ParseProvider(name, g.Scenario.Core)
	return cmp.Or(g.sources[id{dir, name}], implied, module.Builtin)
}

// provider stands for all blocks and requirements of one type of provider. Dropping only some could leave a
// resource with another configuration than it had.
func (g *graph) provider(dir, name string) *node {
	return g.node(providerID(g.source(dir, name).Type()), "providers")
}

func (g *graph) link(n *node) {
	switch n.kind {
	case "json":
		g.linkJSON(n)
	case "provider":
		p := g.provider(n.dir, strings.TrimPrefix(n.address, "provider."))
		p.needs, n.when = append(p.needs, n.id), []id{p.id}
	}
	for _, b := range n.blocks {
		switch b.Type {
		case "terraform":
			g.linkSettings(n, b)
		case "module":
			g.linkCall(n, b)
		case "import", "moved":
			for _, a := range attributes(b.Body) {
				if a.Name == "to" {
					n.when = g.resolve(n.dir, g.word(a.Expr))
				}
				if a.Name != "from" {
					g.refer(n, a)
				}
			}
		default:
			g.linkBody(n, b)
		}
	}
	n.stateOnly = n.kind != "action" && !slices.ContainsFunc(n.blocks, func(b *hclsyntax.Block) bool {
		return !isResource(b) || !module.StateOnly(g.source(n.dir, g.providerName(b))) || b.Labels[0] == "terraform_remote_state" ||
			slices.ContainsFunc(b.Body.Blocks, func(inner *hclsyntax.Block) bool { return inner.Type == "provisioner" })
	})
}

func isResource(b *hclsyntax.Block) bool { return len(b.Labels) == 2 }

// providerName is the local name of a resource's provider. It is empty for any other block.
func (g *graph) providerName(b *hclsyntax.Block) string {
	if !isResource(b) {
		return ""
	}
	if a := b.Body.Attributes["provider"]; a != nil {
		return g.word(a.Expr)
	}
	name, _, _ := strings.Cut(b.Labels[0], "_")
	return name
}

func (g *graph) linkBody(n *node, b *hclsyntax.Block) {
	if isResource(b) {
		n.needs = append(n.needs, g.provider(n.dir, g.providerName(b)).id)
	}
	for _, a := range attributes(b.Body) {
		g.refer(n, a)
	}
	for _, inner := range b.Body.Blocks {
		g.linkBody(n, inner)
	}
}

func (g *graph) linkSettings(n *node, settings *hclsyntax.Block) {
	for _, b := range settings.Body.Blocks {
		if b.Type != "required_providers" {
			g.refer(n, b)
			continue
		}
		for _, a := range attributes(b.Body) {
			p := g.provider(n.dir, a.Name)
			p.ranges = append(p.ranges, a.Range())
		}
	}
}

var aliasOrName = regexp.MustCompile(`[\w.-]+`)

func (g *graph) linkCall(n *node, b *hclsyntax.Block) {
	for _, a := range attributes(b.Body) {
		var declared []id
		for _, dir := range n.callees {
			n.opaque = n.opaque || slices.ContainsFunc(g.config[dir], isJSON)
			declared = append(declared, id{dir, "var." + a.Name})
		}
		switch {
		case a.Name == "providers":
			for _, name := range aliasOrName.FindAllString(g.word(a.Expr), -1) {
				n.needs = append(n.needs, g.provider(n.dir, name).id)
			}
		case len(declared) == 1 && g.nodes[declared[0]] != nil:
			input := g.node(id{n.dir, n.address + " " + a.Name}, "input")
			input.ranges, input.when = append(input.ranges, a.Range()), []id{n.id, declared[0]}
			g.refer(input, a)
		default:
			n.needs = append(n.needs, declared...)
			g.refer(n, a)
		}
	}
}

// linkJSON keeps whatever the file's text may name, and all of the modules that it calls.
func (g *graph) linkJSON(n *node) {
	text := g.Files[n.address].Text
	for _, other := range g.order {
		last := other.address[strings.LastIndex(other.address, ".")+1:]
		if slices.Contains(n.callees, other.dir) {
			n.needs = append(n.needs, other.id)
		} else if other.dir == n.dir && (strings.Contains(text, other.address) || strings.Contains(text, `"`+last+`"`)) {
			n.needs = append(append(n.needs, other.id), g.inside(other.callees, "output")...)
		}
	}
}

// refer notes what an attribute or block refers to.
func (g *graph) refer(n *node, syntax hclsyntax.Node) {
	a, _ := syntax.(*hclsyntax.Attribute)
	waits := a != nil && a.Name == "depends_on"
	for _, e := range module.NodesIn[hclsyntax.Expression](syntax) {
		switch e := e.(type) {
		case *hclsyntax.FunctionCallExpr:
			if parts := strings.Split(e.Name, "::"); len(parts) == 3 {
				n.needs = append(n.needs, g.provider(n.dir, parts[1]).id)
			}
		case *hclsyntax.ScopeTraversalExpr:
			n.needs = append(n.needs, g.named(n.dir, g.word(e), waits)...)
		case *hclsyntax.TemplateExpr:
			if waits {
				n.needs = append(n.needs, g.named(n.dir, g.word(e), waits)...)
			}
		}
	}
}

// named is what one reference needs. To wait for a module is to need all that is in it.
func (g *graph) named(dir, reference string, waits bool) []id {
	names := strings.Split(address.StripKeys(reference), ".")
	for length := min(3, len(names)); length >= 2; length-- {
		n := g.nodes[id{dir, strings.Join(names[:length], ".")}]
		if n == nil {
			continue
		}
		if waits {
			dirs := g.called(n.callees, func(call *node) bool { return call.kind == "module" })
			return append(g.inside(dirs, "resource", "module"), n.id)
		}
		outputs := g.inside(n.callees, "output")
		if len(names) > 2 {
			one := slices.DeleteFunc(slices.Clone(outputs), func(o id) bool { return o.address != "output."+names[2] })
			if len(one) > 0 {
				outputs = one
			}
		}
		return append(outputs, n.id)
	}
	return nil
}

// inside lists the nodes of some kinds in some folders.
func (g *graph) inside(dirs []string, kinds ...string) (all []id) {
	for _, dir := range dirs {
		all = append(all, g.where(func(n *node) bool { return n.dir == dir && slices.Contains(kinds, n.kind) })...)
	}
	return all
}

// resolve lists the calls on the way to a full address, and its block, as far as they can be seen.
func (g *graph) resolve(dir, text string) (all []id) {
	a, _ := address.Parse(text)
	var blocks []string
	for _, call := range a.Calls {
		blocks = append(blocks, "module."+call)
	}
	for _, block := range append(blocks, a.InModule()) {
		n := g.nodes[id{dir, block}]
		if n == nil {
			break
		}
		all = append(all, n.id)
		if len(n.callees) == 0 {
			break
		}
		dir = n.callees[len(n.callees)-1]
	}
	return all
}
