package module

import (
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
	file *File
	at   hcl.Range
	// text is its value, if that is a literal.
	text      string
	isLiteral bool
}

func (f *File) spot(expr hcl.Expression) spot {
	text, isLiteral := literal(expr)
	return spot{f, expr.Range(), text, isLiteral}
}

// Place says where the root module's owner sets a version.
type Place struct {
	finding.Source
	// Missing is set when the line is not there yet, and Source is the block that it goes into.
	Missing bool `json:"missing,omitempty"`
}

func (s spot) place() Place { return Place{Source: FirstLine(s.at)} }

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
		if t.ProviderNamed(m, name) == p {
			return name
		}
	}
	return p.Type()
}

func (s spot) become(text string) Splice {
	return Splice{Path: s.file.Path, Start: s.at.Start.Byte, End: s.at.End.Byte, Text: strconv.Quote(text), Was: s.text}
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

// Allow edits each constraint on a provider, or with none on the core, that keeps a release out.
func (t *Tree) Allow(p release.Provider, v release.Version) (edits []Splice) {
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

// PinProvider is [Tree.Allow], and has the root module allow no other release.
func (t *Tree) PinProvider(p release.Provider, v release.Version) []Splice {
	pin := t.requireProvider(p, release.Constraint(v))
	others := slices.DeleteFunc(t.Allow(p, v), func(e Splice) bool { return e.Path == pin.Path && e.Start == pin.Start })
	return append(others, pin)
}

// requireProvider gives the root module a constraint on a provider, in place of any that it has.
func (t *Tree) requireProvider(p release.Provider, c release.Constraint) Splice {
	root, version := t.Root(), strconv.Quote(string(c))
	name, source := t.localName(root.Module, p), strconv.Quote(p.Short(t.core))
	entry := fmt.Sprintf("%s = {\n  source  = %s\n  version = %s\n}", name, source, version)
	switch r := root.requirements[name]; {
	case r.version.file != nil:
		return r.version.become(string(c))
	case r.source.file != nil:
		return r.source.addVersion(c)
	case r.entry.file != nil:
		return r.entry.insert("version = "+version, `"version": `+version)
	case root.requiring.file != nil:
		return root.requiring.insert(entry, fmt.Sprintf(`%q: {"source": %s, "version": %s}`, name, source, version))
	}
	// A module may have only one required_providers block, but may have it beside any other terraform block.
	return Splice{Path: filepath.Join(root.Dir, "versions.tf"), Start: NewBlock, End: NewBlock, Text: indent(entry, "    ") + "\n"}
}

// NewBlock is the start of a splice whose text is an entry for a required_providers block at the end of the file.
const NewBlock = -1

// addVersion puts a version after the source that stands at the spot.
func (s spot) addVersion(v release.Constraint) Splice {
	end := s.at.End.Byte
	margin, rest := s.file.around(end)
	e := Splice{Path: s.file.Path, Start: end, End: end}
	switch {
	case s.file.IsJSON():
		e.Text = fmt.Sprintf(`, "version": %q`, v)
	case endsLine.MatchString(rest):
		e.Start, e.End, e.Text = end+len(rest)+1, end+len(rest)+1, fmt.Sprintf("%sversion = %q\n", margin, v)
	default:
		e.Text = fmt.Sprintf(", version = %q", v)
	}
	return e
}
