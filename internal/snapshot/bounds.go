package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/internal/module"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// Bounds say how far a trial of another commit, or of another version of a module, may go.
type Bounds struct {
	// Resources are those that the user was shown, and Hazards the keys of the hazards.
	Resources []Resource `json:"resources,omitempty"`
	Hazards   []string   `json:"hazards,omitempty"`
	// Live is set when the user has allowed a module with a backend to be applied.
	Live bool `json:"live,omitempty"`
	// Constraining are the module calls whose constraints on providers and the core are kept.
	Constraining []string `json:"constraining,omitempty"`
	// CoreMoves is set when trials differ in their core.
	CoreMoves bool `json:"core_moves,omitempty"`
	// Locks are earlier lock files, the latest first, for the providers that the working tree no longer uses.
	Locks []module.Lock `json:"locks,omitempty"`
}

// Bound sets the bounds of the trials that follow. Without any, no trial is refused.
func (s *Snapshot) Bound(b *Bounds) { s.bounds.Store(b) }

// Bounds returns what [Snapshot.Bound] has set, or else the zero value.
func (s *Snapshot) Bounds() Bounds { return *cmp.Or(s.bounds.Load(), &Bounds{}) }

// NewBounds returns bounds that admit the hazards of the working tree.
func (s *Snapshot) NewBounds() *Bounds {
	return &Bounds{Hazards: slices.Compact(slices.Sorted(slices.Values(s.ownHazards)))}
}

// InspectAlso adds to an inventory, and to the bounds, what trials of another selection may do. Its name is for the
// user. A file outside the copy that only such a selection writes is never approved: nothing could bring it back.
func (s *Snapshot) InspectAlso(ctx context.Context, inv *Inventory, b *Bounds, at release.Set, name string) error {
	v, err := s.Variant(ctx, s.Scenario.Layers(), at)
	if err != nil || !v.Moved {
		return err
	}
	hazards, err := s.hazards(v)
	hazards = slices.DeleteFunc(b.unseen(hazards), func(h module.Hazard) bool { return h.Overwrites })
	for i, h := range hazards {
		b.Hazards = append(b.Hazards, h.Key)
		hazards[i].Text = fmt.Sprintf("with %s: %s", name, h.Text)
	}
	inv.add(v, hazards)
	return err
}

// unseen lists the hazards that the user was not shown.
func (b *Bounds) unseen(hazards []module.Hazard) []module.Hazard {
	return slices.DeleteFunc(hazards, func(h module.Hazard) bool { return slices.Contains(b.Hazards, h.Key) })
}

// Admit returns an [Untestable] if a step of a variant, run with these releases, goes beyond the bounds.
func (s *Snapshot) Admit(v *Variant, releases release.Set, step scenario.Step) error {
	b := s.bounds.Load()
	if b == nil {
		return nil
	}
	for _, call := range b.Constraining {
		if why := v.Tree.Forbids(call, releases); why != "" {
			return Untestable{fmt.Errorf("%s %s %s", call, releases.Modules[call], why)}
		}
	}
	if !v.Moved {
		return nil
	}
	hazards, err := s.hazards(v)
	if err == nil && NeedsInputs(step) {
		_, err = s.CheckedInputs(v, step.Variables, nil)
	}
	if err == nil {
		err = b.check(hazards, v, scenario.Applies(s.Scenario.Steps))
	}
	if err != nil {
		return Untestable{err}
	}
	return nil
}

func (b *Bounds) check(hazards []module.Hazard, v *Variant, applies bool) error {
	const beyond = "it was not run, since it goes beyond what was approved"
	for _, h := range b.unseen(hazards) {
		if applies || h.PlanWrites || h.PlanRuns {
			return fmt.Errorf("%s: %s", beyond, h.Text)
		}
	}
	if !applies {
		return nil
	}
	if v.Tree.Root().Backend != nil && !b.Live {
		return errors.New("it was not applied, since the module has a backend there: pass --allow-live-apply if it cannot take over real objects")
	}
	for _, r := range v.Tree.Managed() {
		shown := func(a Resource) bool { return a.Address == r.Address && !a.StateOnly && (a.Repeated || !r.Repeated) }
		if !r.StateOnly && !slices.ContainsFunc(b.Resources, shown) {
			return fmt.Errorf("%s: it would create %s", beyond, r.Address)
		}
	}
	return nil
}
