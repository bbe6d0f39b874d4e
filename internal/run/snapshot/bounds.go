package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// Bounds say how far a trial of another commit, or of another version of a module, may go.
type Bounds struct {
	// Resources are those that the user was shown, and Hazards the keys of the hazards.
	Resources []Resource `json:"resources,omitempty"`
	Hazards   []string   `json:"hazards,omitempty"`
	// Accounts are those that the user was shown, or that the working tree uses.
	Accounts []module.Account `json:"accounts,omitempty"`
	// OnlyOwn is set when trials may create nothing that could meet an existing object.
	OnlyOwn bool `json:"only_own,omitempty"`
	// Live is set when the user has allowed a module with a backend to be applied.
	Live bool `json:"live,omitempty"`
	// Constraining are the module calls whose constraints on providers and the core are kept.
	Constraining []string `json:"constraining,omitempty"`
	// UsersCore is the one that the user runs. With it, a remote module fails init if it asks for another core, or for a
	// provider that the other constraints forbid.
	UsersCore release.Version `json:"users_core,omitempty"`
	// Cores may read the backend if a newer one cannot. The likeliest is first.
	Cores []release.Version `json:"cores,omitempty"`
	// BaseCore is the core of the present. Trials may have another as a guess, though the core is not known to have moved.
	BaseCore release.Version `json:"base_core,omitempty"`
	// CoreMoves is set when trials differ in their core.
	CoreMoves bool `json:"core_moves,omitempty"`
	// Locks are earlier lock files, the latest first, for the providers that the working tree no longer uses.
	Locks []module.Lock `json:"locks,omitempty"`
}

// Bound sets the bounds of the trials that follow. Without any, no trial is refused.
func (s *Snapshot) Bound(b *Bounds) { s.bounds.Store(b) }

// Bounds returns what [Snapshot.Bound] has set, or else the zero value.
func (s *Snapshot) Bounds() Bounds { return *cmp.Or(s.bounds.Load(), &Bounds{}) }

// NewBounds returns bounds that admit the hazards and the accounts of the working tree.
func (s *Snapshot) NewBounds() *Bounds {
	return &Bounds{Hazards: slices.Compact(slices.Sorted(slices.Values(s.own.Hazards))), Accounts: slices.Clone(s.own.Accounts)}
}

func (b *Bounds) admit(r reach) {
	for _, h := range r.hazards {
		b.Hazards = append(b.Hazards, h.Key)
	}
	for _, a := range r.accounts {
		if !b.hasAccount(a) {
			b.Accounts = append(b.Accounts, a)
		}
	}
}

// hasAccount reports whether trials may do as much in an account as this one does.
func (b *Bounds) hasAccount(a module.Account) bool {
	return slices.ContainsFunc(b.Accounts, func(known module.Account) bool { return known.Key == a.Key && (known.Changed || !a.Changed) })
}

// InspectAlso adds to an inventory, and to the bounds, what trials of another selection may do. Its name is for the user.
func (s *Snapshot) InspectAlso(ctx context.Context, inv *Inventory, b *Bounds, at release.Set, name string) error {
	v, err := s.Variant(ctx, s.Scenario.Layers(), at)
	if err != nil || !v.Moved {
		return err
	}
	r, err := s.reachOf(v)
	if err != nil {
		return err
	}
	s.announce(inv, b, v, r, name)
	return nil
}

// InspectAccounts is [Snapshot.InspectAlso] for only the accounts that a commit's own files name. It fetches nothing.
func (s *Snapshot) InspectAccounts(inv *Inventory, b *Bounds, commit release.Version, name string) error {
	return s.atCommit(commit, func(v *Variant) error {
		if err := s.learn(v); err != nil {
			return err
		}
		r, err := s.reachOf(v)
		s.announce(inv, b, v, reach{accounts: r.accounts}, name)
		return err
	})
}

// announce shows the user what is new in the reach of a variant, and admits it. Three things are never admitted: a file
// outside the copy, which nothing could bring back; an apply in another account than the working tree's, which is the one
// that the user has in mind; and a foreign object where there is no leave for any.
func (s *Snapshot) announce(inv *Inventory, b *Bounds, v *Variant, r reach, name string) {
	r.hazards = slices.DeleteFunc(b.unseen(r.hazards), func(h module.Hazard) bool { return h.Overwrites })
	r.resources = slices.DeleteFunc(r.resources, func(m module.Managed) bool { return b.OnlyOwn && m.Foreign != "" })
	r.accounts = slices.DeleteFunc(r.accounts, func(a module.Account) bool {
		usedToday := slices.ContainsFunc(s.own.Accounts, func(own module.Account) bool { return own.Provider == a.Provider })
		return b.hasAccount(a) || a.Changed && usedToday
	})
	b.admit(r)
	for _, a := range r.accounts {
		r.hazards = append(r.hazards, module.Hazard{Text: s.elsewhere(a)})
	}
	for i, h := range r.hazards {
		r.hazards[i].Text = fmt.Sprintf("with %s: %s", name, h.Text)
	}
	inv.add(v, r)
}

func (s *Snapshot) elsewhere(a module.Account) string {
	return s.Redact(fmt.Sprintf("%s may act in another account than it does today (%s)", a.Provider.Short(s.Scenario.Core), cmp.Or(a.Settings, "the default one")))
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
	// What is forbidden is for the trial's init to report.
	if unmet := s.Unmet(v, releases); len(unmet) > 0 && !slices.ContainsFunc(unmet, func(u finding.Unmet) bool { return u.Forbidden }) {
		call := unmet[0].Call
		return Untestable{Cause: fmt.Errorf("%s %s %s", call, releases.Modules[call], v.Tree.Forbids(call, releases))}
	}
	if !v.Moved {
		return nil
	}
	r, err := s.reachOf(v)
	if err == nil && step.NeedsInputs() {
		_, err = s.CheckedInputs(v, step.Variables, nil)
	}
	if err != nil {
		return Untestable{Cause: err}
	}
	return s.check(b, v, r)
}

func unapproved(format string, args ...any) error {
	return Untestable{"it was not run, since it goes beyond what was approved", fmt.Errorf(format, args...)}
}

func (s *Snapshot) check(b *Bounds, v *Variant, r reach) error {
	applies := (v.plain == nil || v.plain.Applies) && scenario.Applies(s.Scenario.Steps)
	for _, h := range b.unseen(r.hazards) {
		if applies || h.PlanWrites || h.PlanRuns {
			return unapproved("%s", h.Text)
		}
	}
	for _, a := range r.accounts {
		if !b.hasAccount(a) {
			return unapproved("%s", s.elsewhere(a))
		}
	}
	if !applies {
		return nil
	}
	if v.Tree.Root().Backend != nil && !b.Live {
		return Untestable{"it was not applied, since the module has a backend there", errors.New("pass --allow-live-apply if it cannot take over real objects")}
	}
	for _, m := range r.resources {
		i := slices.IndexFunc(b.Resources, func(shown Resource) bool { return shown.Address == m.Address })
		var shown Resource
		if i >= 0 {
			shown = b.Resources[i]
		}
		switch {
		case m.Foreign != "" && shown.Foreign == "":
			return unapproved("it would create %s, which %s", m.Address, m.Foreign)
		case m.StateOnly:
		case i < 0, shown.StateOnly, m.Repeated && !shown.Repeated:
			return unapproved("it would create %s", m.Address)
		}
	}
	return nil
}

// runs lists what is known beforehand of each step, as it is run in a variant.
func (s *Snapshot) runs(v *Variant) (all []module.Run, _ error) {
	marks := map[string]string{scenario.TrialID: module.TrialMark}
	for _, service := range s.Scenario.Services {
		marks["service."+service.Name+".url"] = module.ServiceMark
		marks["service."+service.Name+".address"] = module.ServiceMark
	}
	env := map[string]string{}
	for name, value := range s.Scenario.Env {
		env[name] = value.Expand(marks)
	}
	ambient, err := s.ambientInputs(v, marks)
	if err != nil {
		return nil, err
	}
	imports := slices.ContainsFunc(s.Scenario.Steps, scenario.Step.Imports)
	for _, step := range s.Scenario.Steps {
		given, err := s.Inputs(v, step.Variables, marks)
		if err != nil {
			return nil, err
		}
		inputs := maps.Clone(ambient)
		maps.Copy(inputs, given)
		all = append(all, module.Run{Inputs: inputs, Env: env, Imports: imports, Workspace: s.Workspace, Dir: s.Root()})
	}
	return all, nil
}

// reach is what trials of a variant can touch outside their sandbox.
type reach struct {
	resources []module.Managed
	hazards   []module.Hazard
	accounts  []module.Account
}

func (s *Snapshot) reachOf(v *Variant) (reach, error) {
	runs, err := s.runs(v)
	if err != nil {
		return reach{}, err
	}
	r, steps := reach{resources: v.Tree.Managed()}, s.Scenario.Steps
	for i, run := range runs {
		for _, a := range v.Tree.Accounts(run) {
			a.Changed = a.Changed && scenario.Applies(steps)
			r.accounts = append(r.accounts, a)
		}
		if !scenario.Applies(steps[i : i+1]) {
			continue
		}
		foreign := v.Tree.Foreign(run)
		for j, m := range r.resources {
			r.resources[j].Foreign = cmp.Or(m.Foreign, foreign[m.Address])
		}
	}
	r.hazards, err = s.hazards(v)
	return r, err
}

// hazards lists what a trial of the variant can touch outside its sandbox.
func (s *Snapshot) hazards(v *Variant) ([]module.Hazard, error) {
	inputs, err := s.allInputs(v)
	if err != nil {
		return nil, err
	}
	var unique []string
	for name := range inputs {
		if slices.ContainsFunc(inputs.Strings(name), func(s string) bool { return strings.Contains(s, "${"+scenario.TrialID+"}") }) {
			unique = append(unique, name)
		}
	}
	setting := module.Setting{Inputs: s.ledInputs(inputs), Unique: unique, Applying: scenario.Applies(s.Scenario.Steps), Workspace: s.Workspace, Dir: s.Root()}
	return v.Tree.Hazards(setting), nil
}
