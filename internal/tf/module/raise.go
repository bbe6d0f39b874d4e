package module

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/release"
)

var (
	atLeast = regexp.MustCompile(`>=\s*v?(\d[\w.+-]*)`)
	// lowerBound matches a part of a constraint that sets only a lower bound.
	lowerBound = regexp.MustCompile(`^>=?\s*v?\d`)
)

// LowestNamed is the highest version that a constraint has after >=. It is empty if there is none.
func LowestNamed(c release.Constraint) (lowest release.Version) {
	for _, match := range atLeast.FindAllStringSubmatch(string(c), -1) {
		if v, _ := release.ParseVersion(match[1]); v.Compare(lowest) > 0 {
			lowest = v
		}
	}
	return lowest
}

// Raised is a constraint that keeps out all before a release which it allows, and is otherwise the same.
func Raised(c release.Constraint, floor release.Version) release.Constraint {
	bound := ">= " + string(floor)
	var parts []string
	hasBound := false
	for part := range strings.SplitSeq(string(c), ",") {
		part = strings.TrimSpace(part)
		switch raised := admitting(part, floor); {
		case lowerBound.MatchString(part):
			part, hasBound = bound, true
		// The form ~> 3.0 can say 3.6.0, but not 3.6.1.
		case strings.HasPrefix(raised, "~> ") && release.Version(strings.TrimPrefix(raised, "~> ")).Compare(floor) == 0:
			part, hasBound = raised, true
		}
		if part != "" && !slices.Contains(parts, part) {
			parts = append(parts, part)
		}
	}
	if !hasBound {
		parts = slices.Insert(parts, 0, bound)
	}
	return release.Constraint(strings.Join(parts, ", "))
}

// Raise sets the lower bound of a provider, or with none of the core. It edits the constraints of the first module that
// has any on the way to the address that needs the floor, which is enough for the root, and else gives the root one.
func (t *Tree) Raise(p release.Provider, floor release.Version, neededBy string) (edits []Splice) {
	for _, n := range t.Nodes {
		if n != t.Root() && !address.Within(address.Block(neededBy), n.Address) {
			continue
		}
		for _, c := range n.constraints {
			if t.constrains(n.Module, c, p) && !n.isOfTest() {
				edits = append(edits, c.become(string(Raised(c.constraint(), floor))))
			}
		}
		if len(edits) > 0 {
			return edits
		}
	}
	if p == "" {
		return []Splice{t.Root().requireCore(Raised("", floor))}
	}
	return []Splice{t.requireProvider(p, Raised("", floor))}
}

// isOfTest reports whether only a test's run block calls the module.
func (n *Node) isOfTest() bool { return strings.HasPrefix(n.Address, "run.") }

// requireCore adds a required_version to a module that has none.
func (m *Module) requireCore(c release.Constraint) Splice {
	argument := fmt.Sprintf("required_version = %q", c)
	for _, f := range m.files {
		if settings := find(f.body, "terraform"); len(settings) > 0 {
			return spot{file: f, at: settings[0].braces}.insert(argument, fmt.Sprintf(`"required_version": %q`, c))
		}
	}
	e := Splice{Path: filepath.Join(m.Dir, "versions.tf"), Text: "terraform {\n  " + argument + "\n}\n"}
	if i := slices.IndexFunc(m.files, func(f *File) bool { return f.Path == e.Path }); i >= 0 {
		e.Start, e.End, e.Text = len(m.files[i].Text), len(m.files[i].Text), "\n"+e.Text
	}
	return e
}

// RaiseCall sets the lower bound of a call of a registry's module. It fails where [Tree.PinCall] does.
func (t *Tree) RaiseCall(call Call, floor release.Version) (Splice, error) {
	// For such a call, a pin is any text for its version argument.
	return t.PinCall(call.Address, release.Version(Raised(call.Constraint, floor)))
}
