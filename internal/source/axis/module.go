package axis

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"time"

	"github.com/tfbisect/tfbisect/internal/source/git"
	"github.com/tfbisect/tfbisect/internal/source/modsource"
	"github.com/tfbisect/tfbisect/internal/sys/memo"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/registry"
	"github.com/tfbisect/tfbisect/release"
)

// module lists the versions of a remote module: a registry's, or the git tags that read as versions.
func (c *Catalog) module(ctx context.Context, a trial.Axis) (l Listing, err error) {
	call, _ := c.Job.Inventory.Call(a.Call)
	l.Axis, l.Source = a, modsource.Parse(call.Source, c.Job.Scenario.Core)
	if l.Source.Kind == modsource.Git {
		l.Releases, err = c.tags(ctx, l.Source)
		// A ref allows only itself.
		_, number, _ := modsource.Number(l.Source.Ref)
		l.Constraint = release.Constraint(number)
	} else {
		l.Listing, err = c.Registry.ModuleReleases(ctx, l.Source.Package)
		l.Constraint = call.Constraint
	}
	if err != nil {
		return l, fmt.Errorf("the versions of %s cannot be listed: %w", a.Call, err)
	}
	l.Name, l.Locked = a.Call, call.Version
	return l, nil
}

const remoteTimeout = time.Minute

// askRemote asks a remote one question, once for all the calls that take their modules from it.
func askRemote[T any](ctx context.Context, c *Catalog, answers *memo.Once[string, T], question string, ask func(context.Context, git.Repository) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, remoteTimeout, git.ErrSlow)
	defer cancel()
	// In another folder, git would read the settings of whichever repository tfbisect runs in.
	nowhere := git.Repository{Dir: os.TempDir(), Env: c.Env}
	return answers.Do(question, func() (T, error) { return ask(ctx, nowhere) })
}

// Tip is the commit at which the branch of a git source stands now. It is empty if the source names no branch.
func (c *Catalog) Tip(ctx context.Context, source modsource.Source) (release.Version, error) {
	if !source.MayBeBranch() {
		return "", nil
	}
	tip, err := askRemote(ctx, c, &c.tips, source.Package+" "+string(source.Ref), func(ctx context.Context, r git.Repository) (string, error) {
		return r.Tip(ctx, source.Package, string(source.Ref))
	})
	return release.Version(tip), err
}

func (c *Catalog) tags(ctx context.Context, source modsource.Source) (all []registry.Release, _ error) {
	tags, err := askRemote(ctx, c, &c.knownTags, source.Package, func(ctx context.Context, r git.Repository) ([]string, error) {
		return r.Tags(ctx, source.Package)
	})
	if err != nil {
		return nil, fmt.Errorf("check that `git ls-remote` works on its source without asking for a password (%w)", err)
	}
	wanted, _, _ := modsource.Number(source.Ref)
	for _, name := range tags {
		tag := release.Version(name)
		if prefix, _, ok := modsource.Number(tag); ok && prefix == wanted {
			all = append(all, registry.Release{Version: tag})
		}
	}
	// Of two tags for one version, such as v1.0 and v1.0.0, the source's own is kept, and else the longer.
	rank := func(r registry.Release) int {
		if r.Version == source.Ref {
			return math.MaxInt
		}
		return len(r.Version)
	}
	slices.SortFunc(all, func(a, b registry.Release) int {
		return cmp.Or(a.Version.Compare(b.Version), cmp.Compare(rank(b), rank(a)))
	})
	return slices.CompactFunc(all, func(a, b registry.Release) bool { return a.Version.Compare(b.Version) == 0 }), nil
}
