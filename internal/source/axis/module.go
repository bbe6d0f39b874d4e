package axis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tfbisect/tfbisect/internal/source/modsource"
	"github.com/tfbisect/tfbisect/internal/sys/environ"
	"github.com/tfbisect/tfbisect/internal/sys/procs"
	"github.com/tfbisect/tfbisect/registry"
	"github.com/tfbisect/tfbisect/release"
)

// module lists the versions of a remote module: a registry's, or the git tags that read as versions.
func (c *Catalog) module(ctx context.Context, address string) (l Listing, err error) {
	call, _ := c.Job.Inventory.Call(address)
	source := modsource.Parse(call.Source, c.Job.Scenario.Core)
	if source.Kind == modsource.Git {
		l, err = c.tags(ctx, source)
		// A ref allows only itself.
		_, number, _ := modsource.Number(source.Ref)
		l.Constraint = release.Constraint(number)
	} else {
		var all registry.Listing
		all, err = c.Registry.ModuleReleases(ctx, source.Package)
		l = convert("", all, func(registry.Release) string { return "" })
		l.Constraint = call.Constraint
	}
	if err != nil {
		return l, fmt.Errorf("the versions of %s cannot be listed: %w", address, err)
	}
	l.Name, l.Locked = address, call.Version
	return l, nil
}

const tagsTimeout = time.Minute

// tagList gives a repository's tags, and asks for them only once.
type tagList = func() ([]release.Version, error)

func (c *Catalog) askForTags(ctx context.Context, repository string) (tags []release.Version, _ error) {
	ctx, cancel := context.WithTimeout(ctx, tagsTimeout)
	defer cancel()
	// In another folder git would read the settings of whatever repository tfbisect runs in.
	cmd := procs.Command(ctx, []string{"git", "ls-remote", "--tags", "--refs", "--", repository}, os.TempDir(), environ.ForGit(c.Env))
	out, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		said, _, _ := strings.Cut(string(failed.Stderr), "\n")
		return nil, fmt.Errorf("check that `git ls-remote` works on its source without asking for a password (%s)", said)
	}
	for line := range strings.Lines(string(out)) {
		_, name, _ := strings.Cut(strings.TrimSpace(line), "refs/tags/")
		tags = append(tags, release.Version(name))
	}
	return tags, err
}

func (c *Catalog) tags(ctx context.Context, source modsource.Source) (l Listing, _ error) {
	ask := sync.OnceValues(func() ([]release.Version, error) { return c.askForTags(ctx, source.Package) })
	first, _ := c.tagLists.LoadOrStore(source.Package, ask)
	tags, err := first.(tagList)()
	wanted, _, _ := modsource.Number(source.Ref)
	for _, tag := range tags {
		if prefix, _, ok := modsource.Number(tag); ok && prefix == wanted {
			l.Releases = append(l.Releases, Release{Version: tag})
		}
	}
	// Of two tags for one version, such as v1.0 and v1.0.0, the source's own is kept, and else the longer.
	rank := func(r Release) int {
		if r.Version == source.Ref {
			return math.MaxInt
		}
		return len(r.Version)
	}
	slices.SortFunc(l.Releases, func(a, b Release) int { return cmp.Or(a.Version.Compare(b.Version), cmp.Compare(rank(b), rank(a))) })
	l.Releases = slices.CompactFunc(l.Releases, func(a, b Release) bool { return a.Version.Compare(b.Version) == 0 })
	return l, err
}
