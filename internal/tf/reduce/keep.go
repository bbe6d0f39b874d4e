package reduce

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// pinned lists what no candidate goes without.
func (g *graph) pinned(o Options) (all []id) {
	sc := g.Scenario
	addresses := []string{o.Address}
	for _, step := range sc.Steps {
		addresses = append(append(addresses, step.Address), step.Target...)
	}
	for _, address := range addresses {
		all = append(all, g.resolve(".", address)...)
	}
	for _, p := range append(slices.Clone(sc.Lockstep), sc.Provider) {
		if p != "" {
			all = append(all, providerID(p.Type()))
		}
	}
	all = append(all, id{".", "output." + sc.Failure.Name})
	// Objects in existing state are still read, with their provider's settings, after their block is gone.
	stays := func(n *node) bool {
		return !n.optional() && n.when == nil && (n.kind != "providers" || o.readsState(n.id))
	}
	return append(all, g.where(stays)...)
}

// optional reports whether the node may go by itself. A kind of block that is not known here stays.
func (n *node) optional() bool {
	return slices.Contains([]string{"resource", "data", "ephemeral", "action", "module", "variable", "local", "output", "check", "file"}, n.kind)
}

// closure adds all that the roots need, so that no reference dangles.
func (g *graph) closure(roots []id) map[id]bool {
	kept := map[id]bool{}
	isGone := func(key id) bool { return !kept[key] }
	for len(roots) > 0 {
		g.reach(kept, roots, func(n *node) []id { return n.needs })
		roots = g.where(func(n *node) bool { return n.when != nil && !kept[n.id] && !slices.ContainsFunc(n.when, isGone) })
	}
	return kept
}

// keep is the module with only the roots, what is pinned, and what those need.
func (g *graph) keep(roots []id, o Options) Module {
	roots = slices.Concat(roots, g.pinned(o))
	needed := g.closure(roots)
	dirs := g.called([]string{"."}, func(call *node) bool { return needed[call.id] })
	kept := g.closure(slices.DeleteFunc(roots, func(r id) bool { return r.dir != "" && !slices.Contains(dirs, r.dir) }))
	var gone []hcl.Range
	opaque := false
	for _, n := range g.order {
		opaque = opaque || n.opaque && kept[n.id]
		if !kept[n.id] {
			gone = append(gone, n.ranges...)
		}
	}
	m := g.without(gone)
	for _, values := range m.variableSets() {
		maps.DeleteFunc(values, func(name string, _ scenario.Value) bool { return !kept[id{".", "var." + name}] && !g.inJSON(name) })
	}
	maps.DeleteFunc(m.Scenario.Pins, func(p release.Provider, _ release.Version) bool {
		return !opaque && !o.readsState(providerID(p.Type())) && !kept[providerID(p.Type())]
	})
	g.dropConfig(m, dirs)
	g.dropFiles(m, kept)
	return m
}

// inJSON reports whether a file of the root module in JSON may declare a name.
func (g *graph) inJSON(name string) bool {
	return slices.ContainsFunc(g.config["."], func(file string) bool { return isJSON(file) && strings.Contains(g.Files[file].Text, `"`+name+`"`) })
}

// dropConfig removes the folders that nothing calls, and empty files unless they matter: a layer's or a .tofu
// file hides another, and a module needs one.
func (g *graph) dropConfig(m Module, called []string) {
	for dir, names := range g.config {
		left, isCalled := len(names), slices.Contains(called, dir)
		for _, name := range names {
			if !isCalled || m.Files[name].Text == "" && left > 1 && len(m.Scenario.Layers()) == 0 && path.Ext(name) == ".tf" {
				delete(m.Files, name)
				left--
			}
		}
	}
}

var readUnasked = regexp.MustCompile(`^(terraform|[^/]*\.auto)\.tfvars(\.json)?$`)

// dropFiles removes the other files that are not kept, unless what is left may name them: a provider that misses its
// file of settings can fall back on another account.
func (g *graph) dropFiles(m Module, kept map[id]bool) {
	var text strings.Builder
	text.Write(m.Scenario.HCL())
	var loose []string
	for _, name := range m.names() {
		if key := (id{"", name}); g.nodes[key] != nil && !kept[key] {
			loose = append(loose, name)
		} else if g.nodes[key] == nil {
			text.WriteString(m.Files[name].Text)
		}
	}
	if strings.Contains(text.String(), "fileset(") || strings.Contains(text.String(), "fileexists(") {
		return
	}
	for before := -1; before != len(loose); {
		before = len(loose)
		computed := computedNames(text.String())
		loose = slices.DeleteFunc(loose, func(name string) bool {
			_, layered := m.place(name)
			needed := layered || readUnasked.MatchString(name) || g.mentioned(name, text.String()) || slices.ContainsFunc(computed, func(pattern string) bool {
				fits, _ := path.Match(pattern, path.Base(name))
				return fits
			})
			if needed {
				text.WriteString(m.Files[name].Text)
			}
			return needed
		})
	}
	for _, name := range loose {
		delete(m.Files, name)
	}
}

// spareFiles lists the other files that nothing locked may name. An archive is not locked for this, since a missing
// file changes only what it packs.
func (g *graph) spareFiles() []string {
	locked := g.locked(g.where(func(n *node) bool {
		return n.kind == "data" && !slices.ContainsFunc(n.blocks, func(b *hclsyntax.Block) bool { return !module.IsArchive(g.source(n.dir, g.providerName(b))) })
	}))
	var unlocked []hcl.Range
	for _, n := range g.order {
		if n.optional() && !locked[n.id] {
			unlocked = append(unlocked, n.ranges...)
		}
	}
	rest := g.without(unlocked)
	g.dropFiles(rest, nil)
	return slices.DeleteFunc(g.names(), func(name string) bool {
		_, stays := rest.Files[name]
		return stays
	})
}

var (
	moduleFolder = regexp.MustCompile(`\$\{path\.\w+\}`)
	filledIn     = regexp.MustCompile(`\$\{[^}]*\}|%[sdv]`)
	pathLike     = regexp.MustCompile(`[\w.*/-]+`)
)

// computedNames lists, as patterns, the names of files that the text builds: those with an ending, or in a module's folder.
func computedNames(text string) (patterns []string) {
	for _, word := range pathLike.FindAllString(filledIn.ReplaceAllString(moduleFolder.ReplaceAllString(text, "."), "*"), -1) {
		if name := path.Base(word); strings.Contains(name, "*") && (strings.Contains(name, ".") || strings.HasPrefix(word, "./")) {
			patterns = append(patterns, name)
		}
	}
	return patterns
}

// mentioned reports whether the text names a file, or a folder above it that holds no module.
func (g *graph) mentioned(name, text string) bool {
	if strings.Contains(text, path.Base(name)) {
		return true
	}
	for dir := path.Dir(name); dir != "." && g.config[dir] == nil; dir = path.Dir(dir) {
		for _, form := range []string{`/%"`, `/%/"`, `"%"`, "%/$", "%/*"} {
			if strings.Contains(text, strings.Replace(form, "%", path.Base(dir), 1)) {
				return true
			}
		}
	}
	return false
}

// Resources lists the full addresses of the module's resource blocks, and of the calls that cannot be looked into.
func (m Module) Resources() (all []string) {
	g, err := m.graph()
	if err != nil {
		return nil
	}
	var list func(prefix string, above []string)
	list = func(prefix string, above []string) {
		for _, n := range g.order {
			if n.dir != above[len(above)-1] {
				continue
			}
			if n.kind == "resource" || n.opaque && len(n.callees) == 0 {
				all = append(all, prefix+n.address)
			}
			for _, dir := range n.callees {
				if !slices.Contains(above, dir) {
					list(prefix+n.address+".", append(slices.Clone(above), dir))
				}
			}
		}
	}
	list("", []string{"."})
	slices.Sort(all)
	return slices.Compact(all)
}
