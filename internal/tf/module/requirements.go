package module

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/release"
)

// Requirement is what one module of a tree asks of a provider, or of the core.
type Requirement struct {
	// Call is the outermost call of a remote module that the module lies in. It is empty for one of the user's own.
	Call string
	// Provider is empty for the core.
	Provider   release.Provider
	Constraint release.Constraint

	module string
	// alone is a tree of only that module.
	alone *Tree
}

// Requirements lists the constraints of all modules that can be read, the root's first.
func (t *Tree) Requirements() (all []Requirement) {
	for _, n := range t.Nodes {
		alone := &Tree{core: t.core, Modules: []*Module{n.Module}}
		add := func(p release.Provider, c release.Constraint) {
			if c != "" && c.Validate() == nil {
				all = append(all, Requirement{Call: n.RemoteCall(), Provider: p, Constraint: c, module: n.Address, alone: alone})
			}
		}
		add("", n.core)
		names := slices.AppendSeq(slices.Collect(maps.Keys(n.requirements)), maps.Keys(n.legacy))
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
			if p := t.ProviderNamed(n.Module, name); p != "" {
				add(p, n.requirements[name].version.constraint().And(n.legacy[name]))
			}
		}
	}
	return all
}

// Inside reports whether it is the requirement of the module behind a call, or of one inside that.
func (r Requirement) Inside(call string) bool {
	return r.Call == call || address.Within(r.module, call)
}

func (r Requirement) heldIn(releases release.Set) release.Version {
	if r.Provider == "" {
		return releases.Core
	}
	return releases.Providers[r.Provider]
}

// MetBy reports whether a set has no release that the requirement keeps out.
func (r Requirement) MetBy(releases release.Set) bool {
	held := r.heldIn(releases)
	if r.Provider == "" {
		return r.alone.CoreConstraintOn(held).Allows(held)
	}
	return held == "" || r.Constraint.Allows(held)
}

// Forbids says which release of a set the module behind a call, or one inside it, does not allow. It is empty if there is none.
func (t *Tree) Forbids(call string, releases release.Set) string {
	for _, r := range t.Requirements() {
		if !r.Inside(call) || r.MetBy(releases) {
			continue
		}
		name := t.core.Title()
		if r.Provider != "" {
			name = r.Provider.Short(t.core)
		}
		return fmt.Sprintf("requires %s %s, which is held at %s", name, r.Constraint, r.heldIn(releases))
	}
	return ""
}

var namedVersion = regexp.MustCompile(`\d[\w.+-]*`)

// Satisfiable reports whether any version at all fits a constraint, released or not.
func Satisfiable(c release.Constraint) bool {
	// The lowest version that fits is one that the constraint names, the next after one, or the lowest of all.
	candidates := []release.Version{"0.0.0"}
	for _, text := range namedVersion.FindAllString(string(c), -1) {
		var major, minor, patch int
		_, _ = fmt.Sscanf(string(release.Version(text).Base()), "%d.%d.%d", &major, &minor, &patch)
		candidates = append(candidates, release.Version(text), release.Version(fmt.Sprintf("%d.%d.%d", major, minor, patch+1)))
	}
	// Part by part, since a prerelease that one part names need only lead to a release that fits the others.
	parts := strings.Split(string(c), ",")
	return slices.ContainsFunc(candidates, func(v release.Version) bool {
		return !slices.ContainsFunc(parts, func(part string) bool { return !release.Constraint(part).Allows(v) })
	})
}

// Constraining is the edit that puts back the constraints on some providers, or for the empty one on the core, once
// [Tree.Rewrite] has taken them out. The tree must lie in the copy whose folder is copyDir.
func (t *Tree) Constraining(copyDir string, providers []release.Provider) tree.Edit {
	return t.edit(copyDir, func(m *Module, f *File) ([]byte, bool) {
		var kept []int
		for _, c := range m.constraints {
			isKept := slices.ContainsFunc(providers, func(p release.Provider) bool { return t.constrains(m, c, p) })
			if c.file == f && isKept {
				kept = append(kept, c.at.Start.Byte)
			}
		}
		splices := slices.DeleteFunc(m.removing(Constraints|Backends, f, ""), func(s Splice) bool { return slices.Contains(kept, s.Start) })
		return f.keepingLines(splices), len(kept) > 0
	})
}

// constrains reports whether one of a module's constraints is on a provider, or with none on the core.
func (t *Tree) constrains(m *Module, c constraint, p release.Provider) bool {
	if c.provider == "" || p == "" {
		return c.provider == "" && p == ""
	}
	return t.ProviderNamed(m, c.provider) == p
}
