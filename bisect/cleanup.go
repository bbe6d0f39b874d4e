package bisect

import (
	"context"

	"github.com/tfbisect/tfbisect/internal/run/ledger"
	inner "github.com/tfbisect/tfbisect/internal/run/sandbox"
	"github.com/tfbisect/tfbisect/internal/run/snapshot"
	"github.com/tfbisect/tfbisect/internal/sys/environ"
	"github.com/tfbisect/tfbisect/registry"
	"github.com/tfbisect/tfbisect/sandbox"
)

// cacheDir does not read the CLI configuration, so that a broken one hides no leftover.
func (spec Spec) cacheDir() (string, error) { return environ.CacheDir(spec.CacheDir, spec.Env) }

// Leftovers lists what earlier runs created and could not destroy. Of the spec it uses CacheDir and Env.
func Leftovers(spec Spec) ([]sandbox.Leftover, error) {
	dir, err := spec.cacheDir()
	if err != nil {
		return nil, err
	}
	return publicLeftovers(inner.Leftovers(dir)), nil
}

// Cleanup destroys the [Leftovers], ends the processes of runs that were killed, and deletes their files.
// It asks no approval, and never touches a live run. Credentials come from the spec's Env.
func Cleanup(ctx context.Context, spec Spec) (sandbox.CleanupResult, error) {
	return cleanup(ctx, spec, false)
}

// Forget is [Cleanup], and also drops from the record the objects that only a person can look for and delete.
func Forget(ctx context.Context, spec Spec) (sandbox.CleanupResult, error) {
	return cleanup(ctx, spec, true)
}

func cleanup(ctx context.Context, spec Spec, forget bool) (sandbox.CleanupResult, error) {
	c := newCall(spec)
	config := inner.CleanupConfig{Sources: c.host.Sources, Timeout: spec.Timeout, Abort: spec.Abort, Forget: forget, OnDestroy: c.listener("").Destroy}
	var err error
	if config.Sources.CacheDir, err = spec.cacheDir(); err != nil {
		return sandbox.CleanupResult{}, err
	}
	done, err := inner.Cleanup(ctx, config)
	return sandbox.CleanupResult{
		Destroyed: publicLeftovers(done.Destroyed), Remaining: publicLeftovers(done.Remaining), Forgotten: publicLeftovers(done.Forgotten), Processes: done.Processes,
	}, err
}

// PruneCache removes cached releases, except those that a run or a clean-up needs, or that keep accepts.
func PruneCache(spec Spec, keep func(registry.Entry) bool) ([]registry.Entry, error) {
	dir, err := spec.cacheDir()
	if err != nil {
		return nil, err
	}
	// The ledger is asked anew each time, since a run may end, and leave something, while we prune.
	return registry.PruneCache(dir, func(e registry.Entry) bool {
		return keep != nil && keep(e) || ledger.Needed(dir)(e.Name, e.Version)
	})
}

// addLeft adds to a result what its trials have left behind, or may have.
func (r *Result) addLeft(leftovers []inner.Leftover, unaccounted []inner.Unaccounted) {
	r.Leftovers = append(r.Leftovers, publicLeftovers(leftovers)...)
	for _, u := range unaccounted {
		r.Unaccounted = append(r.Unaccounted, sandbox.Unaccounted(u))
	}
}

// publicLeftovers keeps an empty list apart from none, as JSON does.
func publicLeftovers(all []inner.Leftover) []sandbox.Leftover {
	if all == nil {
		return nil
	}
	public := make([]sandbox.Leftover, len(all))
	for i, left := range all {
		public[i] = sandbox.Leftover(left)
	}
	return public
}

func publicResources(all []snapshot.Resource) (public []sandbox.Resource) {
	for _, r := range all {
		public = append(public, sandbox.Resource(r))
	}
	return public
}
