package module

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// In a pattern, these stand for path.module, and for path.root or path.cwd.
const moduleMark, rootMark = "\ue000", "\ue001"

// folders lists those of the modules that a module calls by path.
func (m *Module) folders() (dirs []string) {
	for _, c := range m.calls {
		if dir, ok := localSource(m.Dir, c.source); ok {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// Sources lists the folders of the modules that are called by path, as they are written, with links unresolved.
func (t *Tree) Sources() (dirs []string) {
	for _, m := range t.Modules {
		dirs = append(dirs, m.folders()...)
	}
	// A test's module is in no call.
	for _, n := range t.Nodes[1:] {
		if dir, ok := localSource(n.parent.Dir, n.via.source); ok && !slices.Contains(n.parent.calls, n.via) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// eachPattern visits the values given and the tree's strings, each with its module's folder. The root module's is root.
func (t *Tree) eachPattern(root string, values []string, visit func(pattern, dir string)) {
	for i, m := range t.Modules {
		dir, patterns := m.Dir, []string(nil)
		if i == 0 {
			dir, patterns = root, slices.Clone(values)
		}
		for _, f := range m.files {
			patterns = append(patterns, f.patterns()...)
		}
		for _, pattern := range patterns {
			visit(pattern, dir)
		}
	}
}

// Mentions lists the files and folders that the tree's strings, or the values given, seem to name by a path that
// leaves a module or ends in a state file. What is computed in such a path matches anything. The strings are
// resolved as if the root module lay in root, and count only if something is there. Folders are those that the module
// is given, in which its strings may name the rest of a path.
func (t *Tree) Mentions(root string, values []string, folders ...string) []string {
	var found, tails []string
	above := slices.Clone(folders)
	t.eachPattern(root, values, func(pattern, dir string) {
		found = append(found, resolve(pattern, dir, root)...)
		if folder, ok := folderAbove(pattern, dir, root); ok && !slices.Contains(above, folder) {
			above = append(above, folder)
		}
		if tail, ok := strings.CutPrefix(wildcards.Replace(pattern), "*/"); ok && strings.Trim(tail, "*/.") != "" {
			tails = append(tails, tail)
		}
	})
	// A variable or a local may hold just the way up, and another string the rest of the path.
	for _, folder := range above {
		for _, tail := range tails {
			tail, _, _ = strings.Cut(tail, "/**")
			found = append(found, glob(folder, tail)...)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// Named lists the files and folders that the tree's strings, or the values given, seem to name by any relative path.
func (t *Tree) Named(values []string) (found []string) {
	root := t.Root().Dir
	t.eachPattern(root, values, func(pattern, dir string) { found = append(found, namedFiles(pattern, dir, root)...) })
	return found
}

// folderAbove resolves a pattern that does nothing but lead up, such as ../.., from a module in dir.
func folderAbove(pattern, dir, root string) (folder string, ok bool) {
	base := root
	if rest, inModule := strings.CutPrefix(pattern, moduleMark); inModule {
		base, pattern = dir, rest
	}
	pattern = wildcards.Replace(strings.TrimPrefix(pattern, rootMark))
	return filepath.Join(base, pattern), strings.Contains(pattern, "..") && strings.Trim(pattern, "./") == ""
}

// wildcards makes what format() fills in match anything.
var wildcards = strings.NewReplacer(`\`, "/", "%s", "*", "%d", "*", "%v", "*")

func resolve(pattern, dir, root string) (found []string) {
	if !strings.Contains(pattern, "..") && !strings.HasSuffix(pattern, ".tfstate") {
		return nil
	}
	// The whole string may be a path with spaces, or a command with paths in it.
	words := strings.FieldsFunc(pattern, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"'=;", r) })
	for _, word := range append(words, pattern) {
		word = wildcards.Replace(word)
		bases := []string{root, dir}
		if _, rest, ok := strings.Cut(word, moduleMark); ok {
			bases, word = bases[1:], "."+rest
		} else if _, rest, ok := strings.Cut(word, rootMark); ok {
			bases, word = bases[:1], "."+rest
		} else {
			word = strings.TrimPrefix(word, "*/")
			if !strings.Contains(word, "/") && word != filepath.Base(pattern) || word == ".." {
				continue
			}
		}
		if filepath.IsAbs(word) || !strings.Contains("/"+word+"/", "/../") && !strings.HasSuffix(word, ".tfstate") {
			continue
		}
		// From a ** on, the whole folder may be meant.
		word, _, _ = strings.Cut(word, "/**")
		for _, base := range bases {
			found = append(found, glob(base, word)...)
		}
	}
	return found
}

// glob lets only the * in pattern be special, since folders and files may have brackets in their names.
func glob(base, pattern string) []string {
	escape := strings.NewReplacer("[", "[[]", "?", "[?]")
	matches, _ := filepath.Glob(filepath.Join(strings.ReplaceAll(escape.Replace(base), "*", "[*]"), escape.Replace(pattern)))
	return matches
}

// patterns renders every string in the file.
func (f *File) patterns() (out []string) {
	collect := func(root hclsyntax.Node) {
		// A call inside a string gives only the start of a path, and that folder may hold far more than is meant.
		partial := map[hclsyntax.Expression]bool{}
		_ = hclsyntax.VisitAll(root, func(n hclsyntax.Node) hcl.Diagnostics {
			switch n := n.(type) {
			case *hclsyntax.TemplateExpr:
				out = append(out, render(n))
				for _, part := range n.Parts {
					partial[part] = true
				}
			case *hclsyntax.FunctionCallExpr:
				if !partial[n] {
					out = append(out, render(n))
				}
			}
			return nil
		})
	}
	if body, ok := f.body.(*hclsyntax.Body); ok {
		collect(body)
		return out
	}
	for decoder := json.NewDecoder(strings.NewReader(string(f.Text))); ; {
		token, err := decoder.Token()
		if err != nil {
			return out
		}
		if s, ok := token.(string); ok {
			if expr, diags := hclsyntax.ParseTemplate([]byte(s), "", hcl.InitialPos); !diags.HasErrors() {
				collect(expr)
			}
		}
	}
}

func render(expr hclsyntax.Expression) string {
	switch e := expr.(type) {
	case *hclsyntax.LiteralValueExpr:
		s, _ := literal(e)
		return s
	case *hclsyntax.TemplateWrapExpr:
		return render(e.Wrapped)
	case *hclsyntax.TemplateExpr:
		return renderAll(e.Parts, "")
	case *hclsyntax.ScopeTraversalExpr:
		switch strings.Join(names(e.Traversal), ".") {
		case "path.module":
			return moduleMark
		case "path.root", "path.cwd":
			return rootMark
		}
	case *hclsyntax.FunctionCallExpr:
		switch {
		case (e.Name == "abspath" || e.Name == "pathexpand") && len(e.Args) == 1:
			return render(e.Args[0])
		case e.Name == "dirname" && len(e.Args) == 1:
			return render(e.Args[0]) + "/.."
		case e.Name == "join" && len(e.Args) == 2:
			if list, ok := e.Args[1].(*hclsyntax.TupleConsExpr); ok {
				return renderAll(list.Exprs, render(e.Args[0]))
			}
		}
	}
	return "*"
}

func renderAll(parts []hclsyntax.Expression, separator string) string {
	rendered := make([]string, len(parts))
	for i, part := range parts {
		rendered[i] = render(part)
	}
	return strings.Join(rendered, separator)
}
