package axis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/sys/memo"
	"github.com/tfbisect/tfbisect/internal/tf/tfcli"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/registry"
	"github.com/tfbisect/tfbisect/release"
)

// Catalog lists the axes of one module.
type Catalog struct {
	Registry *registry.Client
	// Job must have its core and its inventory before a provider is listed.
	Job *job.Job
	// CoreConstraint is what the module asks of the core.
	CoreConstraint release.Constraint
	// AnyProtocol keeps the releases of providers that the base's core cannot load.
	AnyProtocol bool
	// Env is the environment that git runs in.
	Env []string

	// Each repository is asked only once for the tip of a branch, and for its tags.
	tips      memo.Once[string, string]
	knownTags memo.Once[string, []string]
}

// List lists an axis. Of providers in lockstep, only the releases that all have are usable.
func (c *Catalog) List(ctx context.Context, a trial.Axis) (Listing, error) {
	switch a.Kind {
	case trial.Core:
		return c.core(ctx)
	case trial.Module:
		return c.module(ctx, a)
	case trial.Git:
		return c.commits(), nil
	}
	merged, err := c.provider(ctx, a.Lead())
	merged.Axis = a
	if err != nil {
		return merged, err
	}
	for _, p := range a.Lockstep() {
		partner, err := c.provider(ctx, p)
		if err != nil {
			return merged, err
		}
		merged.narrowTo(partner)
		merged.Constraint = merged.Constraint.And(partner.Constraint)
	}
	return merged, nil
}

// oldestCore is the first Terraform that tfbisect can drive.
const oldestCore release.Version = "0.11.14"

func (c *Catalog) core(ctx context.Context) (Listing, error) {
	all, err := c.Registry.CoreReleases(ctx)
	for i, rel := range all.Releases {
		if rel.Unavailable == "" && rel.Version.Compare(oldestCore) < 0 {
			all.Releases[i].Unavailable = "older than " + string(oldestCore) + ", the first that tfbisect can drive"
		}
	}
	l := Listing{Listing: all, Axis: trial.Axis{Kind: trial.Core}, Name: c.Job.Scenario.Core.Title()}
	l.Locked, l.Constraint = cmp.Or(c.Job.Scenario.CoreVersion, c.Job.CoreFile), c.CoreConstraint
	return l, err
}

func (c *Catalog) provider(ctx context.Context, p release.Provider) (Listing, error) {
	all, err := c.Registry.ProviderReleases(ctx, p)
	// A provider that has never been released may still have a local build.
	onlyBuilt := c.Job.Build != "" && p == c.Job.Axis.Lead() && errors.Is(err, registry.ErrUnknownProvider)
	if err != nil && !onlyBuilt {
		return Listing{}, err
	}
	core := tfcli.Core{Name: c.Job.Scenario.Core, Version: c.Job.Base.Core}
	for i, rel := range all.Releases {
		if rel.Unavailable == "" && !c.Job.Scenario.SearchCore && !c.AnyProtocol && !core.Speaks(rel.Protocols) {
			all.Releases[i].Unavailable = fmt.Sprintf("its plugin protocol %v is not one that %s %s speaks", rel.Protocols, core.Name.Title(), core.Version)
		}
	}
	return Listing{Listing: all, Name: p.Short(core.Name), Locked: c.Job.Lock.Of(p), Constraint: c.Job.Inventory.Providers[p].Constraint}, nil
}

func (c *Catalog) commits() Listing {
	l := Listing{Axis: trial.Axis{Kind: trial.Git}, Name: "git"}
	for _, point := range c.Job.History.Points {
		l.Releases = append(l.Releases, registry.Release{Version: point.ID, Cached: true})
	}
	return l
}

// Repository is the address of an axis's source code, if that is known. Public is set if a public registry names it for a provider.
func (c *Catalog) Repository(ctx context.Context, a trial.Axis) (address string, public bool) {
	switch {
	case a.Kind == trial.Provider:
		if named := c.Registry.NamedRepository(ctx, a.Lead()); named != "" {
			return named, slices.Contains([]string{release.Terraform.Host(), release.OpenTofu.Host()}, a.Lead().Host())
		}
		return registry.UsualRepository(a.Lead()), false
	case a.Kind != trial.Core:
		return "", false
	case c.Job.Scenario.Core == release.OpenTofu:
		return "https://github.com/opentofu/opentofu", false
	}
	return "https://github.com/hashicorp/terraform", false
}
