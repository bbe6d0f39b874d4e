package bisect

import (
	"errors"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/source/axis"
	"github.com/tfbisect/tfbisect/internal/tf/mend"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// checkForward refuses the options with which no edit could be proved.
func (spec Spec) checkForward(r job.Request) error {
	switch {
	case !r.Forward:
	case spec.Fleet != nil:
		return errors.New("--forward edits your files between trials, and a fleet's workers do not have them: run without --temporal")
	case r.Flaky:
		return errors.New("--forward takes one plan for proof, which it is not if the failure is flaky: leave out one of --forward and --flaky")
	case r.Build != "":
		return errors.New("--forward keeps published releases, and no patch can name a local build: leave out one of --forward and --build")
	case r.Oldest:
		return errors.New("--forward keeps new releases, and --oldest tries old ones: leave out one of them")
	}
	return nil
}

// Evidence implements [search.Files].
func (f userFiles) Evidence(old, now trial.Selection) (mend.Evidence, error) {
	files := f.local.Box.Files()
	own, err := files.Owned()
	if err != nil {
		return mend.Evidence{}, err
	}
	was, err := files.Variant(f.ctx, nil, old)
	if err != nil {
		return mend.Evidence{}, err
	}
	will, err := files.Variant(f.ctx, nil, now)
	if err != nil {
		return mend.Evidence{}, err
	}
	return mend.Evidence{
		Own: own, IsGenerated: func(path string) bool { return files.Unmirror(path) == "" },
		Old: mend.Side{Releases: old, Tree: was.Tree}, New: mend.Side{Releases: now, Tree: will.Tree}, Schema: f.schema,
	}, nil
}

// schema asks each release once for all the modules of a call. Without an answer there are only fewer edits to try.
func (f userFiles) schema(p release.Provider, v release.Version) *tfjson.ProviderSchema {
	if v == "" {
		return nil
	}
	schema, _ := f.schemas.Do(string(p)+" "+string(v), func() (*tfjson.ProviderSchema, error) {
		return f.local.Box.Schema(f.ctx, f.job.Base.Core, p, v)
	})
	return schema
}

// Draft implements [search.Files].
func (f userFiles) Draft(r search.Remedy) (search.Draft, error) { return f.patchable().Draft(f.ctx, r) }

// Releases implements [search.Files].
func (f userFiles) Releases(a trial.Axis) []release.Version {
	catalog := axis.Catalog{Registry: f.local.Box.Registry(), Job: f.job, Env: f.spec.Env}
	// The answer says so if there are none.
	listing, _ := catalog.List(f.ctx, a)
	return slices.DeleteFunc(listing.Usable(), release.Version.Prerelease)
}
