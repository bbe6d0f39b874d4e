// Package reduce makes a module smaller while an oracle still accepts it. It runs nothing and writes nothing.
package reduce

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// Module is a root module with all that it needs. Its methods and this package's functions never change one.
type Module struct {
	// Files are named by slashed paths below the module's folder.
	Files    map[string]File
	Scenario scenario.Scenario
}

// File is the content of one.
type File struct {
	Text       string
	Executable bool
}

func (m Module) names() []string { return slices.Sorted(maps.Keys(m.Files)) }

// Lines counts the lines of the module's configuration files.
func (m Module) Lines() (n int) {
	for name, f := range m.Files {
		if m.IsConfig(name) {
			n += len(slices.Collect(strings.Lines(f.Text)))
		}
	}
	return n
}

func (m Module) digest() [sha256.Size]byte {
	sum := sha256.New()
	for _, name := range m.names() {
		fmt.Fprint(sum, name, "\x00", len(m.Files[name].Text), "\x00", m.Files[name].Text)
	}
	fmt.Fprint(sum, m.Scenario.Pins)
	return [sha256.Size]byte(sum.Sum(nil))
}

// clone can be edited: its files, variables, environment, pins and steps are its own.
func (m Module) clone() Module {
	sc := &m.Scenario
	m.Files, sc.Variables, sc.Env, sc.Pins = maps.Clone(m.Files), maps.Clone(sc.Variables), maps.Clone(sc.Env), maps.Clone(sc.Pins)
	sc.Steps, sc.Overlays, sc.Services = slices.Clone(sc.Steps), slices.Clone(sc.Overlays), slices.Clone(sc.Services)
	for i := range sc.Steps {
		sc.Steps[i].Variables = maps.Clone(sc.Steps[i].Variables)
	}
	if sc.Variables == nil {
		sc.Variables = map[string]scenario.Value{}
	}
	return m
}

// variableSets are the scenario's own values, and each step's.
func (m Module) variableSets() []map[string]scenario.Value {
	sets := []map[string]scenario.Value{m.Scenario.Variables}
	for _, step := range m.Scenario.Steps {
		sets = append(sets, step.Variables)
	}
	return sets
}

// changeValues edits the texts of a clone's variables and environment.
func (m Module) changeValues(change func(string) string) {
	for _, values := range m.variableSets() {
		for name, v := range values {
			values[name] = scenario.Value{Text: scenario.Template(change(string(v.Text))), JSON: v.JSON}
		}
	}
	for name, value := range m.Scenario.Env {
		m.Scenario.Env[name] = scenario.Template(change(string(value)))
	}
}

// Changed is the module with a change made to the text of each file, variable and environment variable.
func (m Module) Changed(change func(string) string) Module {
	m = m.clone()
	m.changeValues(change)
	for name, f := range m.Files {
		m.Files[name] = File{change(f.Text), f.Executable}
	}
	return m
}

// place is the folder that a file is in when a trial runs: a layer's files lie over the module's.
func (m Module) place(name string) (dir string, layered bool) {
	longest := ""
	for _, l := range m.Scenario.Layers() {
		if prefix := path.Clean(l.Dir) + "/"; strings.HasPrefix(name, prefix) && len(prefix) > len(longest) {
			longest = prefix
		}
	}
	return path.Dir(name[len(longest):]), longest != ""
}

// IsConfig reports whether the core reads a file of this name as configuration.
func (m Module) IsConfig(name string) bool {
	ext := path.Ext(strings.TrimSuffix(name, ".json"))
	return !strings.HasPrefix(path.Base(name), ".") && (ext == ".tf" || ext == ".tofu" && m.Scenario.Core == release.OpenTofu)
}

func isJSON(name string) bool { return strings.HasSuffix(name, ".json") }

// at replaces a range of a file.
func at(r hcl.Range, with string) module.Splice {
	return module.Splice{Path: r.Filename, Start: r.Start.Byte, End: r.End.Byte, Text: with}
}

// edited applies edits to a clone. One that starts inside another is dropped.
func (m Module) edited(edits []module.Splice) Module {
	m = m.clone()
	byFile := map[string][]module.Splice{}
	for _, e := range edits {
		text := m.Files[e.Path].Text
		lineStart := strings.LastIndex(text[:e.Start], "\n") + 1
		// What had its lines to itself takes them along.
		if e.Text == "" && strings.TrimSpace(text[lineStart:e.Start]) == "" && strings.HasPrefix(text[e.End:], "\n") {
			e.Start, e.End = lineStart, e.End+1
		}
		byFile[e.Path] = append(byFile[e.Path], e)
	}
	for name, splices := range byFile {
		m.Files[name] = File{tidy(module.Spliced(m.Files[name].Text, splices)), m.Files[name].Executable}
	}
	return m
}

// without is the module less some pieces of its files.
func (m Module) without(pieces []hcl.Range) Module {
	var edits []module.Splice
	for _, r := range pieces {
		edits = append(edits, at(r, ""))
	}
	return m.edited(edits)
}

var hollow = regexp.MustCompile(`\A(locals|terraform|required_providers)\s*\{\s*(required_providers\s*\{\s*\}\s*)?\}\z`)

var nesting = map[hclsyntax.TokenType]int{hclsyntax.TokenOBrace: 1, hclsyntax.TokenCBrace: -1}

// tidy takes out comments, which may say anything, and the empty lines and blocks that edits leave.
func tidy(text string) string {
	tokens, _ := hclsyntax.LexConfig([]byte(text), "", hcl.InitialPos)
	var out []byte
	done, newlines, depth, opened := 0, 2, 0, false
	for _, t := range tokens {
		gap, own := text[done:t.Range.Start.Byte], string(t.Bytes)
		done = t.Range.End.Byte
		switch {
		case t.Type == hclsyntax.TokenComment && !strings.HasSuffix(own, "\n"):
			out = append(out, ' ')
		case t.Type == hclsyntax.TokenComment && newlines > 0:
		case t.Type == hclsyntax.TokenComment || t.Type == hclsyntax.TokenNewline:
			newlines++
			if newlines == 1 || newlines == 2 && !opened {
				out = append(out, '\n')
			}
		default:
			if t.Type == hclsyntax.TokenCBrace && newlines > 1 && !opened {
				out = out[:len(out)-1]
			} else if depth == 0 && newlines == 1 {
				out = append(out, '\n')
			}
			depth += nesting[t.Type]
			out, newlines, opened = append(out, gap+own...), 0, t.Type == hclsyntax.TokenOBrace
		}
	}
	if body := textfile.ParseNative(out, ""); body != nil {
		for _, b := range body.Blocks {
			if r := b.Range(); hollow.Match(r.SliceBytes(out)) {
				return tidy(string(out[:r.Start.Byte]) + string(out[r.End.Byte:]))
			}
		}
	}
	text = strings.TrimSpace(string(hclwrite.Format(out)))
	if text != "" {
		text += "\n"
	}
	return text
}

// attributes are in the order of their names, so that every run tries the same candidates.
func attributes(body *hclsyntax.Body) []*hclsyntax.Attribute {
	return slices.SortedFunc(maps.Values(body.Attributes), func(a, b *hclsyntax.Attribute) int { return strings.Compare(a.Name, b.Name) })
}

// textAt is a piece of one of the module's files.
func (m Module) textAt(r hcl.Range) string { return m.Files[r.Filename].Text[r.Start.Byte:r.End.Byte] }

// word is an expression's text without quotes, for those that old cores quote and new ones do not.
func (m Module) word(expr hcl.Expression) string { return strings.Trim(m.textAt(expr.Range()), `"`) }
