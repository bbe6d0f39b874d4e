// Package modsource reads the source of a remote module call, as far as it takes to list its versions and to choose one.
package modsource

import (
	"cmp"
	"maps"
	"net/url"
	"path"
	"regexp"
	"strings"

	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/source/git"
	"github.com/tfbisect/tfbisect/release"
)

// Kind says where a module's versions come from.
type Kind int

// The kinds of source.
const (
	// Unversioned is any other source, such as an archive's URL.
	Unversioned Kind = iota
	Registry
	Git
)

// Source is a parsed source.
type Source struct {
	Kind Kind
	// Package is a registry's HOST/NAMESPACE/NAME/SYSTEM, or the address of a git repository as git takes it.
	Package string
	// Subdir is the module's folder in the package.
	Subdir string
	// Ref is the git ref, if the source names one.
	Ref release.Version

	// bare is the source as it is written, up to its query.
	bare  string
	query url.Values
}

var (
	// The core takes these for git repositories without being told.
	hosted = regexp.MustCompile(`^((?:github\.com|bitbucket\.org)/[^/]+/[^/]+)(?:/(.*))?$`)
	scp    = regexp.MustCompile(`^git@[\w.-]+:`)
)

// Parse reads a source as the given core would.
func Parse(text string, core release.Core) Source {
	if m, err := tfaddr.ParseModuleSource(text); err == nil {
		address, _, _ := strings.Cut(text, "//")
		host := m.Package.Host.ForDisplay()
		if namesHost := strings.Count(address, "/") == 3; !namesHost {
			host = core.Host()
		}
		return Source{Kind: Registry, Package: host + "/" + m.Package.ForRegistryProtocol(), Subdir: m.Subdir}
	}
	bare, rawQuery, _ := strings.Cut(text, "?")
	query, err := url.ParseQuery(rawQuery)
	address, forced := strings.CutPrefix(bare, "git::")
	if err != nil || !forced && !hosted.MatchString(address) && !scp.MatchString(address) {
		return Source{}
	}
	s := Source{Kind: Git, bare: bare, query: query}
	// Some write the folder after the query.
	ref, lateSubdir, _ := strings.Cut(query.Get("ref"), "//")
	if lateSubdir != "" {
		s.bare += "//" + lateSubdir
	}
	scheme := ""
	if i := strings.Index(address, "://"); i >= 0 {
		scheme, address = address[:i+len("://")], address[i+len("://"):]
	}
	address, s.Subdir, _ = strings.Cut(address, "//")
	if m := hosted.FindStringSubmatch(address); m != nil && scheme == "" {
		scheme, address, s.Subdir = "https://", strings.TrimSuffix(m[1], ".git")+".git", path.Join(m[2], s.Subdir)
	}
	s.Package, s.Ref, s.Subdir = scheme+address, release.Version(ref), cmp.Or(s.Subdir, lateSubdir)
	return s
}

// SameModule reports whether two sources name versions of one module.
func (s Source) SameModule(other Source) bool {
	return s.Kind != Unversioned && s.Kind == other.Kind && s.Package == other.Package && s.Subdir == other.Subdir
}

var commitOrRelease = regexp.MustCompile(`^[0-9a-f]{7,64}$|\d+\.\d+\.\d+`)

// MayBeBranch reports whether a git source has no ref, or one that reads as neither a commit nor a release.
func (s Source) MayBeBranch() bool {
	return s.Kind == Git && !commitOrRelease.MatchString(string(s.Ref))
}

// Shallow reports whether the core clones only the newest commits of a git source, and so cannot fetch one by its hash.
func (s Source) Shallow() bool { return s.query.Has("depth") }

// At writes a git source with another ref.
func (s Source) At(ref release.Version) string {
	query := maps.Clone(s.query)
	query.Set("ref", string(ref))
	// A slash needs no escaping in a query, and people do not escape it in a tag.
	return s.bare + "?" + strings.ReplaceAll(query.Encode(), "%2F", "/")
}

var versionedTag = regexp.MustCompile(`^(|.*?[/_@-])[vV]?(\d+(?:\.\d+){0,2}(?:[-+][\w.+-]+)?)$`)

// Number reads the version in a git tag. A repository of several modules puts a prefix before it, as in vpc/v1.2.0,
// and only tags with the same prefix are versions of one module.
func Number(tag release.Version) (prefix string, number release.Version, ok bool) {
	m := versionedTag.FindStringSubmatch(string(tag))
	if m == nil {
		return "", "", false
	}
	number, err := release.ParseVersion(m[2])
	return m[1], number, err == nil
}

// Origin names the module whatever its version, and without credentials.
func (s Source) Origin() string {
	return strings.TrimSuffix(git.WithoutCredentials(s.Package)+"//"+s.Subdir, "//")
}
