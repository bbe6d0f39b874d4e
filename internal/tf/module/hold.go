package module

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/release"
)

// spot is a piece of one of a module's files. The zero value is nowhere.
type spot struct {
	file *file
	at   hcl.Range
	// text is its value, if that is a literal.
	text      string
	isLiteral bool
}

func (f *file) spot(expr hcl.Expression) spot {
	text, isLiteral := literal(expr)
	return spot{f, expr.Range(), text, isLiteral}
}

// Place says where the root module's owner sets a version.
type Place struct {
	finding.Source
	// Missing is set when the line is not there yet, and Source is the block that it goes into.
	Missing bool `json:"missing,omitempty"`
}

func (s spot) place() Place {
	return Place{Source: finding.Source{File: s.at.Filename, Line: s.at.Start.Line}}
}

// Places has a place for each provider and module call by its address, and for the core by its name, if there is one.
func (t *Tree) Places() map[string]Place {
	root, places := t.Root(), map[string]Place{}
	needs, _ := t.Providers()
	for p := range needs {
		if entry := root.requirements[t.localName(root.Module, p)].entry; entry.file != nil {
			places[string(p)] = entry.place()
		} else if root.requiring.file != nil {
			places[string(p)] = Place{root.requiring.place().Source, true}
		}
	}
	for _, c := range root.constraints {
		if c.provider == "" {
			places[string(t.core)] = c.place()
		}
	}
	for _, s := range t.sites() {
		if !s.Nested {
			places[s.Address] = cmp.Or(s.call.versionAt, s.call.sourceAt).place()
		}
	}
	return places
}

// localName is what a module calls a provider, or would.
func (t *Tree) localName(m *Module, p release.Provider) string {
	for _, name := range slices.Sorted(maps.Keys(m.requirements)) {
		if t.provider(m, name) == p {
			return name
		}
	}
	return p.Type()
}

// Splice puts Text in place of the bytes from Start to End of a file, as [textfile.Read] gives it. The file may not exist yet.
type Splice struct {
	Path       string
	Start, End int
	Text       string
	// Was is the constraint that it replaces, if it does.
	Was string
}

// Spliced makes splices in a text. One that starts inside another is left out.
func Spliced(text string, splices []Splice) string {
	var out strings.Builder
	done := 0
	for _, s := range slices.SortedStableFunc(slices.Values(splices), func(a, b Splice) int { return cmp.Or(a.Start-b.Start, a.End-b.End) }) {
		if s.Start >= done {
			out.WriteString(text[done:s.Start] + s.Text)
			done = s.End
		}
	}
	return out.String() + text[done:]
}

func (f *file) splice(at hcl.Range, text string) Splice {
	return Splice{Path: f.path, Start: at.Start.Byte, End: at.End.Byte, Text: text}
}

// keepingLines makes splices in the file, each with as many lines as the text whose place it takes.
func (f *file) keepingLines(splices []Splice) []byte {
	for i, s := range splices {
		lines := strings.Repeat("\n", bytes.Count(f.src[s.Start:s.End], []byte("\n")))
		splices[i].Text += lines
		if s.Text != "" && lines != "" && !f.isJSON() {
			// Outside brackets, a newline after a value would end an object's item before its comma.
			splices[i].Text = "(" + splices[i].Text + ")"
		}
	}
	return []byte(Spliced(string(f.src), splices))
}

func (s spot) become(text string) Splice {
	return Splice{Path: s.file.path, Start: s.at.Start.Byte, End: s.at.End.Byte, Text: strconv.Quote(text), Was: s.text}
}

// keepingOut lists the constraints on a provider, or with none on the core, that keep a release out.
func (t *Tree) keepingOut(p release.Provider, v release.Version) (all []spot) {
	for _, m := range t.Modules {
		for _, c := range m.constraints {
			isHeeded := p != "" || !t.heedsOnlyOwn(v) || c.isOpenTofus
			if t.constrains(m, c, p) && isHeeded && !release.Constraint(c.text).Allows(v) {
				all = append(all, c.spot)
			}
		}
	}
	return all
}

// AlsoKeepingOut says where a release of a provider, or with none of the core, is kept out, other than at its place
// in [Tree.Places].
func (t *Tree) AlsoKeepingOut(p release.Provider, v release.Version) (all []finding.Source) {
	root := t.Root()
	own := t.Places()[string(t.core)]
	if p != "" {
		own = root.requirements[t.localName(root.Module, p)].version.place()
	}
	for _, s := range t.keepingOut(p, v) {
		if s.place() != own {
			all = append(all, s.place().Source)
		}
	}
	return all
}

// AllowProvider edits each constraint that keeps a release of a provider out.
func (t *Tree) AllowProvider(p release.Provider, v release.Version) (edits []Splice) {
	for _, s := range t.keepingOut(p, v) {
		edits = append(edits, s.become(admitting(s.text, v)))
	}
	return edits
}

var pessimistic = regexp.MustCompile(`^\s*~>\s*(\d+(?:\.\d+){1,2})\s*$`)

// admitting keeps the form of a constraint such as ~> 5.1 on the way up. Any other becomes the release itself.
func admitting(constraint string, v release.Version) string {
	match := pessimistic.FindStringSubmatch(constraint)
	if match == nil || v.Prerelease() || v.Compare(release.Version(match[1])) < 0 {
		return string(v)
	}
	return "~> " + strings.Join(strings.Split(string(v), ".")[:strings.Count(match[1], ".")+1], ".")
}

// AllowCore edits each required_version that keeps a release of the core out.
func (t *Tree) AllowCore(v release.Version) []Splice { return t.AllowProvider("", v) }

// PinProvider is [Tree.AllowProvider], and has the root module allow no other release.
func (t *Tree) PinProvider(p release.Provider, v release.Version) []Splice {
	pin := t.requireProvider(p, release.Constraint(v))
	others := slices.DeleteFunc(t.AllowProvider(p, v), func(e Splice) bool { return e.Path == pin.Path && e.Start == pin.Start })
	return append(others, pin)
}

// requireProvider gives the root module a constraint on a provider, in place of any that it has.
func (t *Tree) requireProvider(p release.Provider, c release.Constraint) Splice {
	root, version := t.Root(), strconv.Quote(string(c))
	name, source := t.localName(root.Module, p), strconv.Quote(p.Short(t.core))
	entry := fmt.Sprintf("%s = {\n  source  = %s\n  version = %s\n}", name, source, version)
	var pin Splice
	switch r := root.requirements[name]; {
	case r.version.file != nil:
		pin = r.version.become(string(c))
	case r.source.file != nil:
		pin = r.source.addVersion(c)
	case r.entry.file != nil:
		pin = r.entry.insert("version = "+version, `"version": `+version)
	case root.requiring.file != nil:
		pin = root.requiring.insert(entry, fmt.Sprintf(`%q: {"source": %s, "version": %s}`, name, source, version))
	default:
		// A module may have only one required_providers block, but may have it beside any other terraform block.
		pin = Splice{Path: filepath.Join(root.Dir, "versions.tf"), Text: indent(entry, "    ") + "\n"}
		pin.Start, pin.End = NewBlock, NewBlock
	}
	return pin
}

// NewBlock is the start of a splice whose text is an entry for a required_providers block at the end of the file.
const NewBlock = -1

func indent(text, by string) string { return by + strings.ReplaceAll(text, "\n", "\n"+by) }

// endsLine matches the rest of a line that has no further item.
var endsLine = regexp.MustCompile(`^[\s,]*(#|//|$)`)

// around is the margin of the line that has an offset, and what follows the offset there.
func (f *file) around(offset int) (margin, rest string) {
	line := string(f.src[bytes.LastIndexByte(f.src[:offset], '\n')+1 : offset])
	rest, _, _ = strings.Cut(string(f.src[offset:]), "\n")
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))], rest
}

// addVersion puts a version after the source that stands at the spot.
func (s spot) addVersion(v release.Constraint) Splice {
	end := s.at.End.Byte
	margin, rest := s.file.around(end)
	e := Splice{Path: s.file.path, Start: end, End: end}
	switch {
	case s.file.isJSON():
		e.Text = fmt.Sprintf(`, "version": %q`, v)
	case endsLine.MatchString(rest):
		e.Start, e.End, e.Text = end+len(rest)+1, end+len(rest)+1, fmt.Sprintf("%sversion = %q\n", margin, v)
	default:
		e.Text = fmt.Sprintf(", version = %q", v)
	}
	return e
}

// insert adds an item to the object or the block's body at the spot, in the syntax of its file.
func (s spot) insert(native, asJSON string) Splice {
	// JSON may have a list of objects in the place of one.
	src := s.file.src
	after := s.at.Start.Byte + bytes.IndexByte(src[s.at.Start.Byte:], '{') + 1
	e := Splice{Path: s.file.path, Start: after, End: after}
	margin, rest := s.file.around(after)
	empty := bytes.HasPrefix(bytes.TrimSpace(src[after:]), []byte("}"))
	switch {
	case s.file.isJSON() && empty:
		e.Text = asJSON
	case s.file.isJSON():
		e.Text = asJSON + ", "
	case endsLine.MatchString(rest):
		e.Start, e.End, e.Text = after+len(rest)+1, after+len(rest)+1, indent(native, margin+"  ")+"\n"
	case s.at.End.Line > s.at.Start.Line:
		e.Text = "\n" + indent(native, margin+"  ") + "\n" + margin + " "
	default:
		// A block on one line has room for one argument only, so what it has goes on a line of its own.
		closing := s.at.End.Byte - 1
		items := strings.TrimSpace(native + "\n" + strings.TrimSpace(string(src[after:closing])))
		e.End, e.Text = closing, "\n"+indent(items, margin+"  ")+"\n"+margin
	}
	return e
}
