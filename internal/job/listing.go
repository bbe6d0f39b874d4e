package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/tfcli"
	"github.com/tfbisect/tfbisect/registry"
	"github.com/tfbisect/tfbisect/release"
)

// listing is the releases of the core, or of providers that move together.
type listing struct {
	name     string
	releases []entry
	skipped  []LeftOut
	warnings []string
}

type entry struct {
	version release.Version
	cached  bool
	// why says that it cannot be used.
	why string
}

// oldestCore is the first Terraform that tfbisect can drive.
const oldestCore release.Version = "0.11.14"

func (r *resolver) list(ctx context.Context, group []release.Provider) (listing, error) {
	if len(group) == 0 {
		all, err := r.box.Registry().CoreReleases(ctx)
		return convert(r.Scenario.Core.Title(), all, func(rel registry.Release) string {
			if rel.Version.Compare(oldestCore) < 0 {
				return "older than " + string(oldestCore) + ", the first that tfbisect can drive"
			}
			return ""
		}), err
	}
	var merged listing
	for i, p := range group {
		all, err := r.box.Registry().ProviderReleases(ctx, p)
		// A provider that has never been released may still have a local build.
		if err != nil && (r.Build == "" || p != r.Subject[0] || !errors.Is(err, registry.ErrUnknownProvider)) {
			return merged, err
		}
		core := tfcli.Core{Name: r.Scenario.Core, Version: r.Base.Core}
		own := convert(r.short(p), all, func(rel registry.Release) string {
			if !r.Scenario.SearchCore && !core.Speaks(rel.Protocols) {
				return fmt.Sprintf("its plugin protocol %v is not one that %s %s speaks", rel.Protocols, core.Name.Title(), core.Version)
			}
			return ""
		})
		if i == 0 {
			merged = own
		} else {
			merged.narrowTo(own)
		}
	}
	return merged, nil
}

func convert(name string, all registry.Listing, unusable func(registry.Release) string) listing {
	l := listing{name: name, warnings: all.Warnings}
	for _, rel := range all.Releases {
		e := entry{version: rel.Version, cached: rel.Cached, why: rel.Unavailable}
		if e.why == "" {
			e.why = unusable(rel)
		}
		l.releases = append(l.releases, e)
	}
	for _, s := range all.Skipped {
		l.skipped = append(l.skipped, LeftOut{s.Version, s.Reason})
	}
	return l
}

func (l listing) find(v release.Version) (int, bool) {
	return slices.BinarySearchFunc(l.releases, v, func(e entry, v release.Version) int { return e.version.Compare(v) })
}

// narrowTo leaves usable only what a provider in lockstep has too.
func (l *listing) narrowTo(other listing) {
	for i := range l.releases {
		e := &l.releases[i]
		switch j, ok := other.find(e.version); {
		case e.why != "":
		case !ok:
			e.why = other.name + ", which moves with it, has no such release"
		case other.releases[j].why != "":
			e.why = other.name + ", which moves with it: " + other.releases[j].why
		default:
			e.cached = e.cached && other.releases[j].cached
		}
	}
	for _, e := range other.releases {
		if i, ok := l.find(e.version); !ok {
			l.releases = slices.Insert(l.releases, i, entry{version: e.version, why: "only " + other.name + " has this release, not " + l.name})
		}
	}
}

// newest is the last usable release that fits, prereleases aside. It is empty if there is none.
func (l listing) newest(c release.Constraint) release.Version {
	for _, e := range slices.Backward(l.releases) {
		if e.why == "" && !e.version.Prerelease() && c.Allows(e.version) {
			return e.version
		}
	}
	return ""
}

// require says why a release that the user named cannot be used.
func (l listing) require(v release.Version) error {
	i, ok := l.find(v)
	if ok && l.releases[i].why == "" {
		return nil
	}
	if ok {
		return fmt.Errorf("%s %s cannot be used: %s. Name another release; `tfbisect versions` lists them", l.name, v, l.releases[i].why)
	}
	var near []string
	for _, e := range l.releases[max(0, i-2):min(len(l.releases), i+2)] {
		near = append(near, string(e.version))
	}
	return fmt.Errorf("%s has no release %s. The nearest are %s; `tfbisect versions` lists them all", l.name, v, strings.Join(near, ", "))
}
