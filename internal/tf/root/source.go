package root

import (
	"cmp"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/tf/module"
)

// unknown stands in a source for a part that is computed, and so may be anything.
const unknown = "*"

// source reports whether a module call may lead to a module, at any revision. It errs towards yes, and so reads far
// more than package modsource does, which must be sure of a source before it lists its versions.
type source func(callee) bool

func folder(dir string) source { return func(m callee) bool { return m.dir == dir } }

var (
	gitSource     = regexp.MustCompile(`^(git::|hg::|[\w.-]+@[\w.-]+:|(github\.com|gitlab\.com|bitbucket\.org)/|ssh://)|\.git(//|$)`)
	archiveSource = regexp.MustCompile(`://.*\.(zip|tar\.\w+|tgz)//`)
	// The core lets these hosts' sources name a folder without a double slash.
	hostedSubdir = regexp.MustCompile(`^((?:github\.com|gitlab\.com|bitbucket\.org)/[^/]+/[^/]+)/([^/].*)$`)
)

// parseSource reads the source of a call in dir. Terragrunt, unlike the core, takes any plain name for a path.
func parseSource(text, dir string, terragrunt bool) source {
	text, _, _ = strings.Cut(strings.ReplaceAll(text, `\`, "/"), "?")
	if archiveSource.MatchString(text) || gitSource.MatchString(text) {
		return remoteSource(text)
	}
	text = strings.TrimPrefix(strings.TrimPrefix(text, "file::"), "file://")
	switch {
	case filepath.IsAbs(text), strings.HasPrefix(text, unknown):
	case strings.HasPrefix(text, "./"), strings.HasPrefix(text, "../"), terragrunt && !strings.Contains(text, ":"):
		text = dir + "/" + text
	default:
		return func(callee) bool { return false }
	}
	known, computed, isComputed := strings.Cut(text, unknown)
	if !isComputed {
		return folder(Resolved(text))
	}
	// A computed part may stand for several folders, so what comes before a later ".." says nothing.
	if i := strings.LastIndex(computed, "/../"); i >= 0 {
		known, computed = "", computed[i+len("/.."):]
	}
	pattern := wildcard(path.Clean(filepath.ToSlash(known) + unknown + computed))
	return func(m callee) bool { return pattern.MatchString(filepath.ToSlash(m.dir)) }
}

// remoteSource reads the address of a git repository or an archive.
func remoteSource(text string) source {
	_, address, hasScheme := strings.Cut(text, "://")
	if !hasScheme {
		address = text
	}
	if !strings.Contains(address, "//") {
		address = hostedSubdir.ReplaceAllString(address, "$1//$2")
	}
	address, subdir, _ := strings.Cut(address, "//")
	parts := []string{repositoryName(address)}
	if archiveSource.MatchString(text) {
		// The archive of a repository has its name somewhere in its address, and may have all in one top folder.
		parts = strings.Split(strings.ToLower(address), "/")
		_, subdir, _ = strings.Cut(subdir, "/")
		subdir = unknown + subdir
	}
	pattern := wildcard(path.Clean("./" + subdir))
	return func(m callee) bool { return m.isAt(parts, pattern) }
}

func wildcard(text string) *regexp.Regexp {
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(text, unknown)), `\`+unknown, ".*") + "$")
}

// repositoryName is the last name in a repository's address, which is the same by every protocol and mirror.
func repositoryName(address string) string {
	address = strings.TrimSuffix(strings.TrimRight(address, "/"), ".git")
	address = strings.TrimRight(address, "/")
	return strings.ToLower(address[strings.LastIndexAny(address, `/:\ `)+1:])
}

// isAt reports whether the module may be in a repository that one part of an address names, in a folder that subdir matches.
func (m callee) isAt(address []string, subdir *regexp.Regexp) bool {
	// Without a checkout, any folder above may be the top of the repository that these files came from.
	for top := filepath.Dir(m.dir); m.checkout == "" && top != filepath.Dir(top); top = filepath.Dir(top) {
		if subdir.MatchString(module.Relative(top, m.dir)) {
			return true
		}
	}
	top := cmp.Or(m.checkout, m.dir)
	inside := module.Relative(top, m.dir)
	if !subdir.MatchString(inside) {
		return false
	}
	if len(m.remotes()) == 0 && inside != "." {
		// Without a remote the repository may go by any name, and the folder's path is all there is to tell by.
		return true
	}
	names := append([]string{strings.ToLower(filepath.Base(top))}, m.remotes()...)
	return slices.ContainsFunc(address, func(part string) bool { return slices.ContainsFunc(names, wildcard(part).MatchString) })
}
