package snapshot

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/scenario"
)

// runs lists what is known beforehand of each step that takes values, as it is run in a variant.
func (s *Snapshot) runs(v *Variant, steps []scenario.Step) (all []module.Run, _ error) {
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
	imports := slices.ContainsFunc(s.Scenario.Steps, func(step scenario.Step) bool { return step.Kind == scenario.Import })
	for _, step := range steps {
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

func (s *Snapshot) reachOf(v *Variant) (r reach, err error) {
	if r.resources, err = s.managed(v); err != nil {
		return r, err
	}
	if r.hazards, err = s.hazards(v); err != nil {
		return r, err
	}
	r.accounts, err = s.accounts(v)
	return r, err
}

// managed lists what an apply of a variant creates, and says which of that may meet an existing object in any step.
func (s *Snapshot) managed(v *Variant) ([]module.Managed, error) {
	all := v.Tree.Managed()
	applying := slices.DeleteFunc(slices.Clone(s.Scenario.Steps), func(step scenario.Step) bool { return !scenario.Applies([]scenario.Step{step}) })
	runs, err := s.runs(v, applying)
	for _, run := range runs {
		foreign := v.Tree.Foreign(run)
		for i, m := range all {
			all[i].Foreign = cmp.Or(m.Foreign, foreign[m.Address])
		}
	}
	return all, err
}

// accounts lists where any step acts in a variant.
func (s *Snapshot) accounts(v *Variant) (all []module.Account, _ error) {
	runs, err := s.runs(v, s.Scenario.Steps)
	for _, run := range runs {
		all = append(all, v.Tree.Accounts(run)...)
	}
	for i := range all {
		all[i].Changed = all[i].Changed && scenario.Applies(s.Scenario.Steps)
	}
	return all, err
}
