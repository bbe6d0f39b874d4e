package reduce

import (
	"encoding/json"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/scenario"
)

// gatherer moves what lies outside a module's folder into it.
type gatherer struct {
	copy fs.FS
	// root is the module's folder in the copy. What else lies below common goes into the folder outside.
	root, common, outside string
	files                 map[string]File
}

// Gather reads the module whose folder is root in a copy that mirrors absolute paths. Whatever else the copy holds
// is moved inside, and the paths that lead there are rewritten. Comments are left out.
func Gather(copy fs.FS, root string, sc scenario.Scenario) (Module, error) {
	g := &gatherer{copy: copy, root: root, common: root, outside: "external", files: map[string]File{}}
	if err := g.read(".", 0); err != nil {
		return Module{}, err
	}
	for g.exists(path.Join(root, g.outside)) {
		g.outside += "_"
	}
	for name := range g.files {
		for !within(name, g.common) {
			g.common = path.Dir(g.common)
		}
	}
	m := Module{Files: map[string]File{}, Scenario: sc}.clone()
	g.moveScenario(&m)
	for name, f := range g.files {
		moved := g.moved(name)
		if path.Base(name) == scenario.FileName {
			continue
		}
		if m.IsConfig(name) {
			dir, layered := m.place(moved)
			from := path.Dir(name)
			if layered {
				from = path.Join(root, dir)
			}
			f.Text = plain(name, g.movePaths(string(textfile.Decode([]byte(f.Text))), from))
		}
		m.Files[moved] = f
	}
	_, err := m.graph()
	return m, err
}

func within(name, dir string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

func (g *gatherer) exists(name string) bool {
	_, err := fs.Stat(g.copy, name)
	return err == nil
}

// read follows links, so that the result has none. It stops at one that is reached through two others: it may loop.
func (g *gatherer) read(dir string, links int) error {
	entries, err := fs.ReadDir(g.copy, dir)
	for _, e := range entries {
		name, through := path.Join(dir, e.Name()), links
		if e.Type()&fs.ModeSymlink != 0 {
			through++
		}
		switch info, missing := fs.Stat(g.copy, name); {
		case err != nil:
			return err
		case missing != nil:
		case len(g.files) > tree.MaxFiles:
			return tree.ErrTooLarge
		case info.IsDir() && through <= 2:
			err = g.read(name, through)
		case info.Mode().IsRegular():
			var data []byte
			data, err = fs.ReadFile(g.copy, name)
			g.files[name] = File{string(data), info.Mode()&0o100 != 0}
		}
	}
	return err
}

func (g *gatherer) moved(name string) string {
	if within(name, g.root) {
		return relative(g.root, name)
	}
	return path.Join(g.outside, relative(g.common, name))
}

func relative(from, to string) string { return module.Relative("/"+from, "/"+to) }

// upward finds a path that goes up a folder, as far as it is written out, and what it is relative to.
var upward = regexp.MustCompile(`(\bsource"?\s*[=:]\s*"|\$\{path\.(?:module|root|cwd)\}/|^|["\s=])((?:\./)?(?:\.\./)+[^"$%*\\\s]*)`)

// movePaths rewrites the paths in the text of a module that lay in dir.
func (g *gatherer) movePaths(text, dir string) string {
	return upward.ReplaceAllStringFunc(text, func(match string) string {
		parts := upward.FindStringSubmatch(match)
		base := g.root
		if strings.HasPrefix(parts[1], "source") || strings.Contains(parts[1], "path.module") {
			base = dir
		}
		// Only the folder is moved, since the last name may be cut short by an interpolation.
		folder, rest := path.Split(parts[2])
		if whole := path.Join(base, parts[2]); rest == ".." || rest != "" && whole == g.root {
			folder, rest = parts[2], ""
		}
		target := path.Join(base, folder)
		if !g.exists(target) || !within(target, g.common) {
			return match
		}
		to := relative(g.moved(base), g.moved(target)) + "/"
		if !strings.HasPrefix(to, "../") && to != "./" && !strings.HasSuffix(parts[1], "/") {
			to = "./" + to
		}
		return parts[1] + to + rest
	})
}

func (g *gatherer) moveScenario(m *Module) {
	sc := &m.Scenario
	move := func(text string) string { return g.movePaths(text, g.root) }
	layer := func(l *scenario.Layer) {
		if filepath.IsAbs(l.Dir) {
			l.Dir = g.moved(filepath.ToSlash(tree.Inside(l.Dir)))
		} else if l.Dir != "" {
			l.Dir = g.moved(path.Join(g.root, filepath.ToSlash(l.Dir)))
		}
	}
	for i := range sc.Overlays {
		layer(&sc.Overlays[i].Layer)
	}
	for i := range sc.Steps {
		layer(&sc.Steps[i].Layer)
	}
	m.changeValues(move)
	for i, s := range sc.Services {
		sc.Services[i].Command = each(s.Command, move)
	}
	sc.Failure.Command = each(sc.Failure.Command, func(t scenario.Template) scenario.Template { return scenario.Template(move(string(t))) })
}

func each[T any](items []T, change func(T) T) []T {
	items = slices.Clone(items)
	for i := range items {
		items[i] = change(items[i])
	}
	return items
}

var anyVersion = regexp.MustCompile(`(?m)^[ \t]*(required_)?version\s*=\s*">= 0\.0\.0",?[ \t]*\n|,[ \t]*version\s*=\s*">= 0\.0\.0"`)

// plain is a configuration without comments, and without constraints that allow anything.
func plain(name, text string) string {
	if !isJSON(name) {
		return tidy(anyVersion.ReplaceAllString(strings.ReplaceAll(text, "\r\n", "\n"), ""))
	}
	var value any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return text
	}
	uncomment(value)
	if out, err := textfile.JSON(value); err == nil {
		return out
	}
	return text
}

func uncomment(value any) {
	children, _ := value.([]any)
	if object, ok := value.(map[string]any); ok {
		delete(object, "//")
		children = slices.Collect(maps.Values(object))
	}
	for _, child := range children {
		uncomment(child)
	}
}
