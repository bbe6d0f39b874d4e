package registry

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/tfbisect/tfbisect/release"
)

// Release is one release in a [Listing].
type Release struct {
	Version     release.Version
	Protocols   []int  // the major versions of the plugin protocol that it speaks; nil if unknown
	Cached      bool   // it can be used with no download
	Unavailable string // why it cannot run here; empty if nothing is known against it
}

// Skipped is an entry in a source's list that names no release.
type Skipped struct {
	Version string
	Reason  string
}

// Listing is what the sources have of a provider or a core.
type Listing struct {
	Releases []Release // in ascending order
	Skipped  []Skipped
	Warnings []string
}

const noBuild = "no build for " + platform

// unlessBuilt is a release's Unavailable, given whether it has a build for this platform.
func unlessBuilt(built bool) string {
	if built {
		return ""
	}
	return noBuild
}

// add enters a release under the canonical form of its version, or records that it has none.
func (l *Listing) add(version string, r Release) {
	var err error
	if r.Version, err = release.ParseVersion(version); err != nil {
		l.skip(version, "not a version")
		return
	}
	l.Releases = append(l.Releases, r)
}

func (l *Listing) skip(version, reason string) {
	l.Skipped = append(l.Skipped, Skipped{printable(version), reason})
}

// tidy sorts the listing. Of several entries for one version it keeps the first that is available.
func (l *Listing) tidy() {
	slices.SortStableFunc(l.Releases, func(a, b Release) int {
		return cmp.Or(a.Version.Compare(b.Version), cmp.Compare(a.Version, b.Version), cmp.Compare(a.Unavailable, b.Unavailable))
	})
	l.Releases = slices.CompactFunc(l.Releases, func(a, b Release) bool { return a.Version == b.Version })
	slices.SortStableFunc(l.Skipped, func(a, b Skipped) int { return cmp.Compare(a.Version, b.Version) })
}

// clone keeps a caller's changes out of the remembered listing.
func (l Listing) clone() Listing {
	out := Listing{slices.Clone(l.Releases), slices.Clone(l.Skipped), slices.Clone(l.Warnings)}
	for i := range out.Releases {
		out.Releases[i].Protocols = slices.Clone(out.Releases[i].Protocols)
	}
	return out
}

// printable makes a server's text fit for a terminal.
func printable(s string) string {
	const limit = 500
	runes := []rune(s)
	if len(runes) > limit {
		runes = append(runes[:limit], '…')
	}
	for i, r := range runes {
		if !unicode.IsPrint(r) {
			runes[i] = ' '
		}
	}
	return string(runes)
}

// source is a place that has releases of providers, or of a core. A name is a provider's address or a core's name.
type source interface {
	// list gives the releases in any order, or an ErrUnknownProvider.
	list(ctx context.Context, name string) (Listing, error)
	// install gives the folder that holds the release, or an errAbsent if another source is worth asking.
	install(ctx context.Context, a artifact) (string, error)
}

// providerSource is a source of providers.
type providerSource interface {
	source
	// hashes gives what a lock file records of the release's builds, or an errAbsent.
	hashes(ctx context.Context, a artifact) ([]string, error)
}

// artifact is one release of a provider or a core.
type artifact struct {
	name    string
	version release.Version
}

func (a artifact) provider() release.Provider { return release.Provider(a.name) }
func (a artifact) isCore() bool               { return !strings.Contains(a.name, "/") }

// isIn reports whether a folder holds the artifact's executable.
func (a artifact) isIn(dir string) bool {
	if a.isCore() {
		return isExecutable(filepath.Join(dir, executableName(release.Core(a.name))))
	}
	entries, _ := os.ReadDir(dir) // a folder that cannot be read holds nothing of use
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool {
		return strings.HasPrefix(e.Name(), providerPrefix) && isExecutable(filepath.Join(dir, e.Name()))
	})
}

// canonical reports whether the name and version are in their parsed forms, which are safe in paths and URLs.
func (a artifact) canonical() bool {
	v, err := release.ParseVersion(string(a.version))
	return err == nil && v == a.version && canonicalName(a.name)
}

func canonicalName(name string) bool {
	if name == string(release.Terraform) || name == string(release.OpenTofu) {
		return true
	}
	p, err := release.ParseProvider(name, release.Terraform)
	return err == nil && string(p) == name && strings.Trim(p.Host(), ".") != ""
}
