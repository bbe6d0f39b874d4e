package root

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/tf/module"
)

// unknown stands in a source for a part that is computed, and so may be anything.
const unknown = "*"

// source is where a module call may lead. The zero source leads out of the repository.
type source struct {
	// path is a folder on this machine.
	path string
	// pattern matches the folders that a path with computed parts may be.
	pattern *regexp.Regexp
	// address has the parts of a git repository's or an archive's address, and subdir matches the folder in it.
	address []string
	subdir  *regexp.Regexp
}

var (
	gitSource     = regexp.MustCompile(`^(git::|hg::|[\w.-]+@[\w.-]+:|(github\.com|gitlab\.com|bitbucket\.org)/|ssh://)|\.git(//|$)`)
	archiveSource = regexp.MustCompile(`://.*\.(zip|tar\.\w+|tgz)//`)
	// The core lets these hosts' sources name a folder without a double slash.
	hostedSubdir = regexp.MustCompile(`^((?:github\.com|gitlab\.com|bitbucket\.org)/[^/]+/[^/]+)/([^/].*)$`)
)

// parseSource reads the source of a call in dir. Terragrunt, unlike the core, takes any plain name for a path.
func parseSource(text, dir string, terragrunt bool) source {
	text, _, _ = strings.Cut(strings.ReplaceAll(text, `\`, "/"), "?")
	if isArchive := archiveSource.MatchString(text); isArchive || gitSource.MatchString(text) {
		_, address, hasScheme := strings.Cut(text, "://")
		if !hasScheme {
			address = text
		}
		if !strings.Contains(address, "//") {
			address = hostedSubdir.ReplaceAllString(address, "$1//$2")
		}
		address, subdir, _ := strings.Cut(address, "//")
		parts := []string{repositoryName(address)}
		if isArchive {
			// The archive of a repository has its name somewhere in its address, and may have all in one top folder.
			parts = strings.Split(strings.ToLower(address), "/")
			_, subdir, _ = strings.Cut(subdir, "/")
			subdir = unknown + subdir
		}
		return source{address: parts, subdir: wildcard(path.Clean("./" + subdir))}
	}
	text = strings.TrimPrefix(strings.TrimPrefix(text, "file::"), "file://")
	switch {
	case filepath.IsAbs(text), strings.HasPrefix(text, unknown):
	case strings.HasPrefix(text, "./"), strings.HasPrefix(text, "../"), terragrunt && !strings.Contains(text, ":"):
		text = dir + "/" + text
	default:
		return source{}
	}
	known, computed, isComputed := strings.Cut(text, unknown)
	if !isComputed {
		return source{path: resolved(text)}
	}
	// A computed part may stand for several folders, so what comes before a later ".." says nothing.
	if i := strings.LastIndex(computed, "/../"); i >= 0 {
		known, computed = "", computed[i+len("/.."):]
	}
	return source{pattern: wildcard(path.Clean(filepath.ToSlash(known) + unknown + computed))}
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

// leadsTo reports whether a source may be the module in dir, at any revision.
func (r *repository) leadsTo(src source, dir string) bool {
	switch {
	case src.pattern != nil:
		return src.pattern.MatchString(filepath.ToSlash(dir))
	case src.subdir == nil:
		return src.path == dir
	}
	checkout := CheckoutOf(dir)
	if checkout == "" {
		// Any folder above may be the top of the repository that these files came from.
		for top := filepath.Dir(dir); top != filepath.Dir(top); top = filepath.Dir(top) {
			if src.subdir.MatchString(module.Relative(top, dir)) {
				return true
			}
		}
		checkout = dir
	}
	inside := module.Relative(checkout, dir)
	if !src.subdir.MatchString(inside) {
		return false
	}
	names := r.remoteNames(checkout)
	if len(names) == 0 && inside != "." {
		// Without a remote the repository may go by any name, and the folder's path is all there is to tell by.
		return true
	}
	names = append(slices.Clip(names), strings.ToLower(filepath.Base(checkout)))
	return slices.ContainsFunc(src.address, func(part string) bool { return slices.ContainsFunc(names, wildcard(part).MatchString) })
}
