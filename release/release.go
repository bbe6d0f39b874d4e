// Package release names what tfbisect searches: cores, providers and their versions.
// Its types are comparable strings in a canonical form, so they serve as map keys and serialise as they are.
package release

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"
)

// Core is the program that runs a module.
type Core string

// The cores that tfbisect drives.
const (
	Terraform Core = "terraform"
	OpenTofu  Core = "opentofu"
)

// ParseCore reads a core's name. The empty string is Terraform.
func ParseCore(s string) (Core, error) {
	switch strings.ToLower(strings.TrimSpace(s)) {
	case "", "terraform":
		return Terraform, nil
	case "opentofu", "tofu":
		return OpenTofu, nil
	}
	return "", fmt.Errorf("unknown core %q: use terraform or opentofu", s)
}

// Command is the name of the core's executable, without an extension.
func (c Core) Command() string {
	if c == OpenTofu {
		return "tofu"
	}
	return "terraform"
}

// Title is the core's name in prose.
func (c Core) Title() string {
	if c == OpenTofu {
		return "OpenTofu"
	}
	return "Terraform"
}

// Host is the registry that the core assumes for a provider source without one.
func (c Core) Host() string {
	if c == OpenTofu {
		return "registry.opentofu.org"
	}
	return tfaddr.DefaultProviderRegistryHost.String()
}

// Provider is a provider's address. [ParseProvider] gives its canonical form, host/namespace/type in lower case.
type Provider string

// ParseProvider reads a source address as the core would: "random", "HashiCorp/Random" or one with a host.
func ParseProvider(source string, core Core) (Provider, error) {
	full := strings.TrimSpace(source)
	switch strings.Count(full, "/") {
	case 0:
		full = core.Host() + "/hashicorp/" + full
	case 1:
		full = core.Host() + "/" + full
	}
	addr, err := tfaddr.ParseProviderSource(full)
	// The parser lets a host through that is not UTF-8, and then panics on printing it.
	if err != nil || !utf8.ValidString(full) || !addr.HasKnownNamespace() || addr.IsLegacy() {
		return "", fmt.Errorf("%q is not a provider address: write it as in required_providers, such as hashicorp/aws", source)
	}
	return Provider(addr.String()), nil
}

func (p Provider) part(fromEnd int) string {
	parts := strings.Split(string(p), "/")
	if fromEnd >= len(parts) {
		return ""
	}
	return parts[len(parts)-1-fromEnd]
}

// Host is the provider's registry.
func (p Provider) Host() string { return p.part(2) }

// Namespace is the provider's publisher.
func (p Provider) Namespace() string { return p.part(1) }

// Type is the last part of the address.
func (p Provider) Type() string { return p.part(0) }

// Short is the address as people write it for this core: without the default host.
func (p Provider) Short(core Core) string { return strings.TrimPrefix(string(p), core.Host()+"/") }

// Version is a release's number. [ParseVersion] gives its canonical form: three segments and no "v".
type Version string

// ParseVersion reads a version such as "3.5.0", "v3.5.0" or "3.5".
func ParseVersion(s string) (Version, error) {
	v, err := version.NewSemver(strings.TrimSpace(s))
	if err != nil || len(v.Segments()) > 3 {
		return "", fmt.Errorf("%q is not a version: write one such as 3.5.0", s)
	}
	return Version(v.String()), nil
}

// tagPrefix is what a git tag may have before its version, as in vpc/v1.2.0.
var tagPrefix = regexp.MustCompile(`^.*?[/_@-]([vV]?\d+(?:\.\d+){0,2}(?:[-+].+)?)$`)

// parsed takes what is no version for 0.0.0, so that comparing never fails.
func (v Version) parsed() *version.Version {
	p, err := version.NewSemver(string(v))
	if err != nil {
		p, err = version.NewSemver(strings.ToLower(tagPrefix.ReplaceAllString(string(v), "$1")))
	}
	if err != nil {
		return version.Must(version.NewSemver("0.0.0"))
	}
	return p
}

// Compare orders versions by semantic versioning, giving -1, 0 or 1.
func (v Version) Compare(w Version) int { return v.parsed().Compare(w.parsed()) }

// Prerelease reports whether the version has a suffix such as "-beta1".
func (v Version) Prerelease() bool { return v.parsed().Prerelease() != "" }

// Base is the version without a prerelease or build suffix.
func (v Version) Base() Version { return Version(v.parsed().Core().String()) }

// Constraint is a version constraint in Terraform's syntax, such as ">= 3.0, < 4.0". The empty one allows all.
type Constraint string

// Validate reports a constraint that cannot be read.
func (c Constraint) Validate() error {
	if _, err := version.NewConstraint(string(c)); err != nil && c != "" {
		return fmt.Errorf("%q is not a version constraint: write one such as \">= 3.0, < 4.0\"", string(c))
	}
	return nil
}

// For a provider "~> 3" stops short of 4.0.0, whereas go-version gives it no upper limit.
var majorOnly = regexp.MustCompile(`(~>\s*v?\d+)\s*(,|$)`)

// Allows reports whether v fits. A prerelease fits where the release that it leads to does, or where it is named.
func (c Constraint) Allows(v Version) bool {
	if c == "" {
		return true
	}
	cs, err := version.NewConstraint(majorOnly.ReplaceAllString(string(c), "${1}.0$2"))
	return err == nil && (cs.Check(v.parsed()) || cs.Check(v.parsed().Core()))
}

// And is the constraint that allows what both do.
func (c Constraint) And(d Constraint) Constraint {
	switch {
	case c == "" || c == d:
		return d
	case d == "":
		return c
	}
	return c + ", " + d
}

// Set is one release of the core and of each provider: all that a trial runs with.
type Set struct {
	Core      Version              `json:"core"`
	Providers map[Provider]Version `json:"providers"`
	// Modules holds remote module calls, such as module.app.module.ids, at a registry's version or a git ref. A call
	// that is left out gets what init would give it.
	Modules map[string]Version `json:"modules,omitempty"`
	// Commit is the commit of the repository that the module's own files come from, in a search of its history.
	Commit Version `json:"commit,omitempty"`
}

// With returns a copy of the set in which the given providers are at v.
func (s Set) With(v Version, providers ...Provider) Set {
	out := Set{Core: s.Core, Providers: make(map[Provider]Version, len(s.Providers)), Modules: maps.Clone(s.Modules), Commit: s.Commit}
	maps.Copy(out.Providers, s.Providers)
	for _, p := range providers {
		out.Providers[p] = v
	}
	return out
}

// Sorted lists the set's providers by address.
func (s Set) Sorted() []Provider { return slices.Sorted(maps.Keys(s.Providers)) }

// String is the same for equal sets, and differs for others.
func (s Set) String() string {
	parts := []string{"core=" + string(s.Core)}
	for _, p := range s.Sorted() {
		parts = append(parts, string(p)+"="+string(s.Providers[p]))
	}
	for _, call := range slices.Sorted(maps.Keys(s.Modules)) {
		parts = append(parts, call+"="+string(s.Modules[call]))
	}
	if s.Commit != "" {
		parts = append(parts, "git="+string(s.Commit))
	}
	return strings.Join(parts, " ")
}
