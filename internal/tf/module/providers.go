package module

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tfbisect/tfbisect/release"
)

// Builtin is the provider inside the core.
const Builtin release.Provider = "terraform.io/builtin/terraform"

// Need is what the tree asks of one provider.
type Need struct {
	// Constraint is what all modules allow together.
	Constraint release.Constraint `json:"constraint,omitempty"`
	// LocalName is what the module nearest the root calls it.
	LocalName string `json:"local_name"`
}

// ProviderNamed is the one behind a local name. It is empty if its source is none, which [Tree.Providers] reports.
func (t *Tree) ProviderNamed(m *Module, localName string) release.Provider {
	p, _ := t.parseProvider(m, localName)
	return p
}

func (t *Tree) parseProvider(m *Module, localName string) (release.Provider, error) {
	source := m.requirements[localName].source.text
	if source == "" && localName == "terraform" {
		return Builtin, nil
	}
	return release.ParseProvider(cmp.Or(source, localName), t.core)
}

// ProviderOf is the provider that a resource of this module belongs to.
func (t *Tree) ProviderOf(n *Node, r *Resource) release.Provider {
	return t.ProviderNamed(n.Module, r.provider)
}

// Providers lists what the tree needs installed, whether it declares it or only implies it.
func (t *Tree) Providers() (map[release.Provider]Need, error) {
	needs := map[release.Provider]Need{}
	for _, m := range t.Modules {
		names := slices.Collect(maps.Keys(m.requirements))
		for _, p := range m.providers {
			names = append(names, p.name)
		}
		for _, r := range m.Resources {
			names = append(names, r.provider)
		}
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			p, err := t.parseProvider(m, name)
			if err != nil {
				return nil, fmt.Errorf("in %s: %w", Relative(t.Root().Dir, m.Dir), err)
			}
			constraint := m.requirements[name].version.constraint().And(m.legacy[name])
			if err := constraint.Validate(); err != nil {
				return nil, fmt.Errorf("provider %s in %s: %w", name, Relative(t.Root().Dir, m.Dir), err)
			}
			if p != Builtin {
				needs[p] = Need{Constraint: needs[p].Constraint.And(constraint), LocalName: cmp.Or(needs[p].LocalName, name)}
			}
		}
	}
	return needs, nil
}
