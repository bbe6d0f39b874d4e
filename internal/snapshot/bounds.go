package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/tfbisect/tfbisect/internal/module"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// Bounds say how far a trial of another commit, or of another version of a module, may go.
type Bounds struct {
	// Approved is what the user was shown.
	Approved Inventory `json:"approved"`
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

// InspectAlso adds to an inventory what trials of another selection may do.
func (s *Snapshot) InspectAlso(ctx context.Context, inv *Inventory, at release.Set) error {
	v, err := s.Variant(ctx, s.Scenario.Layers(), at)
	if err != nil || !v.Moved {
		return err
	}
	also := Inventory{Resources: inv.Resources, Sensitive: inv.Sensitive, PlanWrites: inv.PlanWrites, PlanRuns: inv.PlanRuns}
	if err := s.addEffects(&also, v); err != nil {
		return err
	}
	inv.Resources, inv.Sensitive, inv.PlanWrites, inv.PlanRuns = also.Resources, also.Sensitive, also.PlanWrites, also.PlanRuns
	inv.Hazards = append(inv.Hazards, unseen(also.Hazards, inv.Hazards)...)
	return nil
}

var position = regexp.MustCompile(` \([^()]*:\d+\)`)

// unseen lists the hazards that are not among the shown ones, wherever in a file they stand.
func unseen(hazards, shown []string) []string {
	return slices.DeleteFunc(hazards, func(h string) bool {
		return slices.ContainsFunc(shown, func(old string) bool { return position.ReplaceAllString(old, "") == position.ReplaceAllString(h, "") })
	})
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
	var own Inventory
	err := s.addEffects(&own, v)
	if err == nil && step.Kind != scenario.Validate && step.Kind != scenario.Forget {
		_, err = s.CheckedInputs(v, step.Variables, nil)
	}
	if err == nil {
		err = b.check(own, v, scenario.Applies(s.Scenario.Steps))
	}
	if err != nil {
		return Untestable{err}
	}
	return nil
}

func (b *Bounds) check(own Inventory, v *Variant, applies bool) error {
	const beyond = "it was not run, since it goes beyond what was approved"
	if hazards := unseen(own.Hazards, b.Approved.Hazards); len(hazards) > 0 && (applies || own.PlanWrites || own.PlanRuns) {
		return fmt.Errorf("%s: %s", beyond, hazards[0])
	}
	if !applies {
		return nil
	}
	if v.Tree.Root().Backend != nil && !b.Live {
		return errors.New("it was not applied, since the module has a backend there: pass --allow-live-apply if it cannot take over real objects")
	}
	for _, r := range own.Resources {
		shown := func(a Resource) bool { return a.Address == r.Address && !a.StateOnly && (a.Repeated || !r.Repeated) }
		if !r.StateOnly && !slices.ContainsFunc(b.Approved.Resources, shown) {
			return fmt.Errorf("%s: it would create %s", beyond, r.Address)
		}
	}
	return nil
}
