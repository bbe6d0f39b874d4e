package module

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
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

// provider is the one behind a local name. It is empty if its source is none, which [Tree.Providers] reports.
func (t *Tree) provider(m *Module, localName string) release.Provider {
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
	return t.provider(n.Module, r.provider)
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

// CoreConstraint is what all modules' required_version allow together.
func (t *Tree) CoreConstraint() release.Constraint {
	var all release.Constraint
	for _, m := range t.Modules {
		if m.core.Validate() == nil {
			all = all.And(m.core)
		}
	}
	return all
}

// LockFile is the name of the dependency lock file.
const LockFile = ".terraform.lock.hcl"

// Lock is the version of each provider in a lock file.
type Lock map[release.Provider]release.Version

// ReadLock reads the lock file in dir. Without one the lock is empty.
func ReadLock(dir string) (Lock, error) {
	src, err := textfile.Read(filepath.Join(dir, LockFile), textfile.MaxConfig)
	if errors.Is(err, fs.ErrNotExist) {
		return Lock{}, nil
	}
	if err != nil {
		return nil, err
	}
	return ParseLock(src)
}

// ParseLock reads the text of a lock file.
func ParseLock(src []byte) (Lock, error) {
	f, diags := textfile.ParseHCL(textfile.Decode(src), LockFile)
	if diags.HasErrors() {
		return nil, fmt.Errorf("the lock file cannot be read; mend it, or delete it and run init:\n%w", textfile.Errors(diags))
	}
	lock := Lock{}
	for _, block := range find(f.Body, "provider") {
		p, errProvider := release.ParseProvider(block.Labels[0], release.Terraform)
		v, errVersion := release.ParseVersion(literalOf(block.Body, "version"))
		if err := errors.Join(errProvider, errVersion); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", LockFile, block.DefRange.Start.Line, err)
		}
		lock[p] = v
	}
	return lock, nil
}

// Text is a lock file with these versions, and no hashes.
func (l Lock) Text() (text []byte) {
	for _, p := range slices.Sorted(maps.Keys(l)) {
		text = fmt.Appendf(text, "provider %q {\n  version = %q\n}\n", p, l[p])
	}
	return text
}

// LockedHashes lists the hashes that the text of a lock file has for one release.
func LockedHashes(src []byte, p release.Provider, v release.Version) (hashes []string) {
	f, diags := textfile.ParseHCL(textfile.Decode(src), LockFile)
	if diags.HasErrors() {
		return nil
	}
	for _, block := range find(f.Body, "provider") {
		if a := attribute(block.Body, "hashes"); a != nil && block.Labels[0] == string(p) && literalOf(block.Body, "version") == string(v) {
			items, _ := hcl.ExprList(a.Expr)
			for _, item := range items {
				hashes = append(hashes, literals(item)...)
			}
		}
	}
	return hashes
}

// Of is a provider's locked version, also when the other core wrote the lock file under its own registry's name.
func (l Lock) Of(p release.Provider) release.Version {
	other := map[string]release.Core{release.Terraform.Host(): release.OpenTofu, release.OpenTofu.Host(): release.Terraform}
	if core, isPublic := other[p.Host()]; isPublic && l[p] == "" {
		p = release.Provider(core.Host() + "/" + p.Namespace() + "/" + p.Type())
	}
	return l[p]
}
