// Package trial holds the words that planners and runners share: an axis, a selection, a request, a finished trial
// and the table of them.
package trial

import (
	"encoding/json"
	"slices"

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
)

// Axis is something that can move. Its points are releases. The zero value is the core.
type Axis struct {
	Kind Kind
	// Providers are one provider and then those in lockstep with it.
	Providers []release.Provider
}

// AxisOf is the axis of some providers in lockstep. Without any it is the core, as in a [Request] and the ledger.
func AxisOf(providers ...release.Provider) Axis {
	if len(providers) == 0 {
		return Axis{}
	}
	return Axis{Kind: Provider, Providers: providers}
}

// Point is where a selection lies on the axis.
func (a Axis) Point(s Selection) release.Version {
	if a.Kind == Core {
		return s.Core
	}
	return s.Providers[a.Providers[0]]
}

// Move returns a copy of the selection that lies at another point of the axis.
func (a Axis) Move(s Selection, point release.Version) Selection {
	s = s.With(point, a.Providers...)
	if a.Kind == Core {
		s.Core = point
	}
	return s
}

// Others returns what a selection holds on every other axis.
func (a Axis) Others(s Selection) Selection {
	s = a.Move(s, "")
	for _, p := range a.Providers {
		delete(s.Providers, p)
	}
	return s
}

// Subject names the axis in a result: a provider's address, or the core's name.
func (a Axis) Subject(core release.Core) string {
	if a.Kind == Core {
		return string(core)
	}
	return string(a.Providers[0])
}

// Lead is the provider that the axis is named after. The core has none.
func (a Axis) Lead() release.Provider {
	if a.Kind == Core {
		return ""
	}
	return a.Providers[0]
}

// Lockstep lists the providers that move with the lead.
func (a Axis) Lockstep() []release.Provider { return a.Providers[min(1, len(a.Providers)):] }

// Has reports whether a provider moves along the axis.
func (a Axis) Has(p release.Provider) bool { return slices.Contains(a.Providers, p) }

// Equal reports whether two axes are named after the same thing.
func (a Axis) Equal(b Axis) bool { return a.Kind == b.Kind && a.Lead() == b.Lead() }

// MarshalJSON writes the list of providers, which is how journals' fingerprints and fleets' payloads have an axis.
func (a Axis) MarshalJSON() ([]byte, error) { return json.Marshal(a.Providers) }

// UnmarshalJSON reads what MarshalJSON writes.
func (a *Axis) UnmarshalJSON(text []byte) error {
	var providers []release.Provider
	err := json.Unmarshal(text, &providers)
	*a = AxisOf(providers...)
	return err
}

// Named is the axis that the versions of a step or an overlay refer to: its own subject, or else the one searched.
// A provider that the selection does not have keeps the name that it was given.
func Named(subject scenario.Subject, searched Axis, s Selection) Axis {
	if subject.IsZero() {
		return searched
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
