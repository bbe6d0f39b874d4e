// Package trial holds the words that planners and runners share: an axis, a selection, a request, a finished trial
// and the table of them.
package trial

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// Selection is one point on every axis: all that a trial runs with.
type Selection = release.Set

// Kind is the sort of thing that moves along an axis.
type Kind int

// The kinds of axis.
const (
	Core Kind = iota
	Provider
	// Module is a call of a remote module.
	Module
	// Git is the repository's own files.
	Git
)

// WorkingTree is the last point of the git axis, when the files differ from the last commit's.
const WorkingTree release.Version = "working tree"

// Axis is something that can move. Its points are ordered by their place in a range, since commits have no other
// order. The zero value is the core.
type Axis struct {
	Kind Kind
	// Providers are one provider and then those in lockstep with it.
	Providers []release.Provider
	// Call is a module call's address, without instance keys.
	Call string
}

// AxisOf is the axis of some providers in lockstep. Without any it is the core, as in a [Request] and the ledger.
func AxisOf(providers ...release.Provider) Axis {
	if len(providers) == 0 {
		return Axis{}
	}
	return Axis{Kind: Provider, Providers: providers}
}

// ModuleAxis is the axis of a module call.
func ModuleAxis(call string) Axis { return Axis{Kind: Module, Call: call} }

// Point is where a selection lies on the axis.
func (a Axis) Point(s Selection) release.Version {
	switch a.Kind {
	case Provider:
		return s.Providers[a.Providers[0]]
	case Module:
		return s.Modules[a.Call]
	case Git:
		return s.Commit
	}
	return s.Core
}

// Move returns a copy of the selection that lies at another point of the axis.
func (a Axis) Move(s Selection, point release.Version) Selection {
	s = s.With(point, a.Providers...)
	switch a.Kind {
	case Core:
		s.Core = point
	case Module:
		if s.Modules == nil {
			s.Modules = map[string]release.Version{}
		}
		s.Modules[a.Call] = point
	case Git:
		s.Commit = point
	}
	return s
}

// Others returns what a selection holds on every other axis.
func (a Axis) Others(s Selection) Selection {
	s = a.Move(s, "")
	for _, p := range a.Providers {
		delete(s.Providers, p)
	}
	delete(s.Modules, a.Call)
	return s
}

// Subject names the axis in a result: a provider's address, the core's name, a module call's address, or git.
func (a Axis) Subject(core release.Core) string {
	switch a.Kind {
	case Provider:
		return string(a.Providers[0])
	case Module:
		return a.Call
	case Git:
		return "git"
	}
	return string(core)
}

// ShortHash is as much of a commit's hash as people are shown.
func ShortHash(commit string) string { return commit[:min(len(commit), 10)] }

// Short is a point as people write it.
func (a Axis) Short(point release.Version) string {
	if commit := CommitOf(point); commit != "" {
		return ShortHash(commit)
	}
	if a.Kind == Git && point != WorkingTree {
		return ShortHash(string(point))
	}
	return string(point)
}

// Label names a point with its axis, as in "aws 5.1.0".
func (a Axis) Label(core release.Core, point release.Version) string {
	return path.Base(a.Subject(core)) + " " + a.Short(point)
}

// Own reports whether the axis is the user's own changes, which have no releases and cannot be pinned.
func (a Axis) Own() bool { return a.Kind == Git }

// InFiles reports whether a move along the axis gives a trial other files, and not another program. Such a point may be
// any ref, so a listing need not have it, and no other point can stand for it.
func (a Axis) InFiles() bool { return a.Kind == Git || a.Kind == Module }

// Lead is the provider that the axis is named after. Other kinds have none.
func (a Axis) Lead() release.Provider { return cmp.Or(a.Providers...) }

// Lockstep lists the providers that move with the lead.
func (a Axis) Lockstep() []release.Provider { return a.Providers[min(1, len(a.Providers)):] }

// Has reports whether a provider moves along the axis.
func (a Axis) Has(p release.Provider) bool { return slices.Contains(a.Providers, p) }

// Equal reports whether two axes are named after the same thing.
func (a Axis) Equal(b Axis) bool { return a.Kind == b.Kind && a.Lead() == b.Lead() && a.Call == b.Call }

// Covers reports whether a finding is about a resource of the axis's providers, or one inside its module.
func (a Axis) Covers(f finding.Finding) bool {
	return a.Has(f.Provider) || a.Call == address.UnitSource || a.Kind == Module && address.Within(address.Block(f.Address), a.Call)
}

// MarshalJSON writes the core and providers as a list of providers, which is how journals' fingerprints and fleets'
// payloads have them, and any other axis as its subject.
func (a Axis) MarshalJSON() ([]byte, error) {
	if a.Kind == Core || a.Kind == Provider {
		return json.Marshal(a.Providers)
	}
	return json.Marshal(a.Subject(""))
}

// UnmarshalJSON reads what MarshalJSON writes.
func (a *Axis) UnmarshalJSON(text []byte) error {
	var providers []release.Provider
	if json.Unmarshal(text, &providers) == nil {
		*a = AxisOf(providers...)
		return nil
	}
	var subject string
	err := json.Unmarshal(text, &subject)
	*a = (Axis{Kind: Git})
	if subject != a.Subject("") {
		*a = ModuleAxis(subject)
	}
	return err
}

// Named is the axis that the versions of a step or an overlay refer to: its own subject, or else the one searched.
// A provider that the selection does not have keeps the name that it was given.
func Named(subject scenario.Subject, searched Axis, s Selection) Axis {
	if subject.IsZero() {
		return searched
	}
	if subject.Module != "" {
		return ModuleAxis(subject.Module)
	}
	providers := slices.Clone(subject.Providers)
	for i, p := range providers {
		// A bare name, such as github, was read as hashicorp's.
		alike := slices.DeleteFunc(s.Sorted(), func(q release.Provider) bool { return q.Type() != p.Type() })
		if len(alike) == 1 && (p.Namespace() == "hashicorp" || p.Namespace() == alike[0].Namespace()) {
			providers[i] = alike[0]
		}
	}
	return AxisOf(providers...)
}

// Overlays lists the layers that lie over the module at a selection.
func Overlays(overlays []scenario.Overlay, searched Axis, s Selection) (layers []scenario.Layer) {
	for _, o := range overlays {
		if o.Versions.Allows(Named(o.Subject, searched, s).Point(s)) {
			layers = append(layers, o.Layer)
		}
	}
	return layers
}
