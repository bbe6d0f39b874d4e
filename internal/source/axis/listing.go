// Package axis lists the points of an axis, and says what the module's files ask of it. It is the one place that
// knows how the kinds of axis differ in that.
package axis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/source/modsource"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/registry"
	"github.com/tfbisect/tfbisect/release"
)

// Listing is the releases of one axis, the oldest first. One that this job cannot use is marked as unavailable.
type Listing struct {
	registry.Listing
	Axis trial.Axis
	// Name is the axis as people write it.
	Name string
	// Source is that of a module's call.
	Source modsource.Source
	// Locked is the release that the module's files name, if they do, and Constraint what they allow.
	Locked     release.Version
	Constraint release.Constraint
}

func (l Listing) find(v release.Version) (int, bool) {
	return slices.BinarySearchFunc(l.Releases, v, func(e registry.Release, v release.Version) int { return e.Version.Compare(v) })
}

// narrowTo leaves usable only what a provider in lockstep has too.
func (l *Listing) narrowTo(other Listing) {
	for i := range l.Releases {
		e := &l.Releases[i]
		switch j, ok := other.find(e.Version); {
		case e.Unavailable != "":
		case !ok:
			e.Unavailable = other.Name + ", which moves with it, has no such release"
		case other.Releases[j].Unavailable != "":
			e.Unavailable = other.Name + ", which moves with it: " + other.Releases[j].Unavailable
		default:
			e.Cached = e.Cached && other.Releases[j].Cached
		}
	}
	for _, e := range other.Releases {
		if i, ok := l.find(e.Version); !ok {
			l.Releases = slices.Insert(l.Releases, i, registry.Release{Version: e.Version, Unavailable: "only " + other.Name + " has this release, not " + l.Name})
		}
	}
}

// Newest is the last usable release that fits, prereleases aside. It is empty if there is none.
func (l Listing) Newest(c release.Constraint) release.Version {
	return trial.NewestAllowed(l.Usable(), c)
}

// Where is the listing with only the releases that keep accepts, whether or not they are usable.
func (l Listing) Where(keep func(release.Version) bool) Listing {
	l.Releases = slices.DeleteFunc(slices.Clone(l.Releases), func(e registry.Release) bool { return !keep(e.Version) })
	return l
}

// Range has the releases that can be used.
func (l Listing) Range() (usable job.Range) {
	for _, e := range l.Releases {
		if e.Unavailable != "" {
			continue
		}
		usable.Candidates = append(usable.Candidates, e.Version)
		if e.Cached {
			usable.Cached = append(usable.Cached, e.Version)
		}
	}
	return usable
}

// Usable lists the versions of the releases that can be used.
func (l Listing) Usable() []release.Version { return l.Range().Candidates }

// OffTags reports whether a point is a branch or a commit of a module from git. Nothing orders those among its tags.
func (l Listing) OffTags(point release.Version) bool {
	return l.Source.Kind == modsource.Git && !slices.Contains(l.Usable(), point)
}

// Require says why a release that the user named cannot be used.
func (l Listing) Require(v release.Version) error {
	i, ok := l.find(v)
	if ok && l.Releases[i].Unavailable == "" {
		return nil
	}
	if ok {
		return fmt.Errorf("%s %s cannot be used: %s. Name another release; `tfbisect versions` lists them", l.Name, v, l.Releases[i].Unavailable)
	}
	var near []string
	for _, e := range l.Releases[max(0, i-2):min(len(l.Releases), i+2)] {
		near = append(near, string(e.Version))
	}
	return fmt.Errorf("%s has no release %s. The nearest are %s; `tfbisect versions` lists them all", l.Name, v, strings.Join(near, ", "))
}

// Spelt is a version as the listing has it, which for a git tag may differ from the canonical form.
func (l Listing) Spelt(v release.Version) release.Version {
	if _, _, isNumber := modsource.Number(v); isNumber {
		if i, ok := l.find(v); ok {
			return l.Releases[i].Version
		}
	}
	return v
}
