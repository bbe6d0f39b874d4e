package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// Inventory is what the module holds, with every overlay and step of the scenario.
type Inventory struct {
	Providers map[release.Provider]module.Need `json:"providers"`
	Resources []Resource                       `json:"resources,omitempty"`
	// DataSources are the blocks that every plan reads.
	DataSources []Resource `json:"data_sources,omitempty"`
	// Calls are those of remote modules that have versions.
	Calls []module.Call `json:"calls,omitempty"`
	// Places say where the owner sets the version of each subject, by paths from the folder that the user named.
	Places map[string]module.Place `json:"places,omitempty"`
	// Sensitive names the variables that are declared so.
	Sensitive []string `json:"sensitive,omitempty"`
	// Hazards say what trials can touch that the sandbox does not protect.
	Hazards []string `json:"hazards,omitempty"`
	// PlanWrites is set when even a plan may write a file outside the copy.
	PlanWrites bool `json:"plan_writes,omitempty"`
	// PlanRuns is set when even a plan may run a program that the module names.
	PlanRuns bool `json:"plan_runs,omitempty"`
}

// Call finds a call by its address.
func (inv Inventory) Call(address string) (module.Call, bool) {
	i := slices.IndexFunc(inv.Calls, func(c module.Call) bool { return c.Address == address })
	if i < 0 {
		return module.Call{}, false
	}
	return inv.Calls[i], true
}

// Resource is a resource block that an apply creates objects for.
type Resource = module.Managed

// Foreign lists the resources whose creation may meet an object that no trial has made.
func (inv Inventory) Foreign() []Resource {
	return slices.DeleteFunc(slices.Clone(inv.Resources), func(r Resource) bool { return r.Foreign == "" })
}

// CoreConstraint is what the module and those that it calls by path ask of the core.
func (s *Snapshot) CoreConstraint() (release.Constraint, error) {
	t, err := module.Load(s.moduleDir(), s.Scenario.Core)
	if err != nil {
		return "", s.Safe(err)
	}
	return t.CoreConstraint(), nil
}

// Inspect reads the module, with the given core to fetch its remote modules, and checks that its variables have values.
func (s *Snapshot) Inspect(ctx context.Context, core release.Version) (_ Inventory, err error) {
	defer func() { err = s.Safe(err) }()
	sc := s.Scenario
	s.own = Bounds{}
	inv := Inventory{Providers: map[release.Provider]module.Need{}, Hazards: slices.Clone(s.notes)}
	for _, warning := range s.layout().Warnings {
		inv.Hazards = append(inv.Hazards, s.Redact(warning))
	}
	declared := map[string]bool{}
	for i, step := range sc.Steps {
		// Which overlays lie over a step depends on the release, so look at none and at each.
		choices := [][]scenario.Layer{nil}
		for _, o := range sc.Overlays {
			choices = append(choices, []scenario.Layer{o.Layer})
		}
		for _, overlay := range choices {
			v, err := s.Variant(ctx, append(overlay, scenario.Scenario{Steps: sc.Steps[:i+1]}.Layers()...), release.Set{Core: core})
			if err != nil {
				return inv, err
			}
			if err := s.addTo(&inv, v); err != nil {
				return inv, err
			}
			for name := range v.Tree.Root().Variables {
				declared[name] = true
			}
			if len(sc.Overlays) == 0 && step.NeedsInputs() {
				if _, err := s.CheckedInputs(v, step.Variables, nil); err != nil {
					return inv, err
				}
			}
		}
	}
	for _, step := range append([]scenario.Step{{Variables: sc.Variables}}, sc.Steps...) {
		for _, name := range slices.Sorted(maps.Keys(step.Variables)) {
			if !declared[name] {
				return inv, fmt.Errorf("the module declares no variable %q: declare it, or take it out of --var, TF_CLI_ARGS or %s.%s",
					name, scenario.FileName, textfile.DidYouMean(name, slices.Sorted(maps.Keys(declared))))
			}
		}
	}
	return inv, nil
}

// OnlyPlan makes these steps, none of which applies, the ones that trials will run. No trial may have begun.
func (s *Snapshot) OnlyPlan(steps []scenario.Step) { s.Scenario.Steps = steps }

func (s *Snapshot) addTo(inv *Inventory, v *Variant) error {
	needs, err := v.Tree.Providers()
	if err != nil {
		return err
	}
	for p, need := range needs {
		// Variants may disagree, as overlays for two major versions do. The first that says anything counts.
		old := inv.Providers[p]
		inv.Providers[p] = module.Need{Constraint: cmp.Or(old.Constraint, need.Constraint), LocalName: cmp.Or(old.LocalName, need.LocalName)}
	}
	if inv.Places == nil {
		inv.Places, inv.DataSources = s.places(v.Tree), v.Tree.DataSources()
	}
	for _, c := range v.Tree.Calls() {
		if _, known := inv.Call(c.Address); !known {
			inv.Calls = append(inv.Calls, c)
		}
	}
	reach, err := s.reachOf(v)
	if err != nil {
		return err
	}
	inv.add(v, reach)
	s.own.admit(reach)
	return nil
}

// add adds what a trial of a variant may do, which is what the user approves.
func (inv *Inventory) add(v *Variant, reach reach) {
	index := map[string]int{}
	for i, r := range inv.Resources {
		index[r.Address] = i
	}
	for _, m := range reach.resources {
		if i, ok := index[m.Address]; ok {
			inv.Resources[i].StateOnly = inv.Resources[i].StateOnly && m.StateOnly
			inv.Resources[i].Repeated = inv.Resources[i].Repeated || m.Repeated
			inv.Resources[i].Foreign = cmp.Or(inv.Resources[i].Foreign, m.Foreign)
		} else {
			inv.Resources = append(inv.Resources, m)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(v.Tree.Root().Variables)) {
		if v.Tree.Root().Variables[name].Sensitive && !slices.Contains(inv.Sensitive, name) {
			inv.Sensitive = append(inv.Sensitive, name)
		}
	}
	for _, h := range reach.hazards {
		inv.Hazards = append(inv.Hazards, h.Text)
		inv.PlanWrites, inv.PlanRuns = inv.PlanWrites || h.PlanWrites, inv.PlanRuns || h.PlanRuns
	}
	slices.Sort(inv.Hazards)
	inv.Hazards = slices.Compact(inv.Hazards)
}

// LearnSecrets tells Secrets of those in the files, which otherwise happens with the first variant.
func (s *Snapshot) LearnSecrets() { _, _ = s.read() }

// read reads the module without running anything, and learns its secrets.
func (s *Snapshot) read() (*Variant, error) {
	t, err := module.Load(s.moduleDir(), s.Scenario.Core)
	if err != nil {
		return nil, err
	}
	v := &Variant{Tree: t}
	return v, s.learn(v)
}

// Excerpt returns the source of the resource blocks behind some addresses, with secrets masked.
// It knows the module's own files and those of modules that it calls by path.
func (s *Snapshot) Excerpt(addresses []string, at *finding.Source) string {
	v, err := s.read()
	if err != nil {
		return ""
	}
	return s.Redact(v.Tree.Excerpt(addresses, at))
}

// Arguments lists the values of the module's arguments, as far as they are known without a plan. None is masked.
func (s *Snapshot) Arguments() (all []finding.Quote) {
	if v, err := s.read(); err == nil {
		all = v.Quotable
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, v := range s.variants {
		all = append(all, v.Quotable...)
	}
	return all
}
