package axis

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/tfbisect/tfbisect/internal/source/git"
	"github.com/tfbisect/tfbisect/internal/source/modsource"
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

const remoteTimeout = time.Minute

// nowhere runs git in no repository. In another folder it would read the settings of whichever tfbisect runs in.
func (c *Catalog) nowhere() git.Repository { return git.Repository{Dir: os.TempDir(), Env: c.Env} }

// Tip is the commit at which the branch of a git source stands now. It is empty if the source names no branch.
func (c *Catalog) Tip(ctx context.Context, source modsource.Source) (release.Version, error) {
	if !source.MayBeBranch() {
		return "", nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, remoteTimeout, git.ErrSlow)
	defer cancel()
	ask := sync.OnceValues(func() (string, error) { return c.nowhere().Tip(ctx, source.Package, string(source.Ref)) })
	first, _ := c.tips.LoadOrStore(source.Package+" "+string(source.Ref), ask)
	tip, err := first.(func() (string, error))()
	return release.Version(tip), err
}

// tagList gives a repository's tags, and asks for them only once.
type tagList = func() ([]string, error)

func (c *Catalog) tags(ctx context.Context, source modsource.Source) (l Listing, _ error) {
	ctx, cancel := context.WithTimeoutCause(ctx, remoteTimeout, git.ErrSlow)
	defer cancel()
	ask := sync.OnceValues(func() ([]string, error) { return c.nowhere().Tags(ctx, source.Package) })
	first, _ := c.tagLists.LoadOrStore(source.Package, ask)
	tags, err := first.(tagList)()
	if err != nil {
		return l, fmt.Errorf("check that `git ls-remote` works on its source without asking for a password (%w)", err)
	}
	wanted, _, _ := modsource.Number(source.Ref)
	for _, name := range tags {
		tag := release.Version(name)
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
	return l, nil
}
