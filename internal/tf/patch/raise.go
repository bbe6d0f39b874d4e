package patch

import (
	"slices"

	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/tf/corefile"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/unit"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// raise edits the constraints so that they allow nothing below the cures.
func (m *maker) raise() error {
	lowest := m.Job.Upgraded()
	for _, cure := range m.remedy.Cures {
		m.note(cure.Axis, cure.Axis.Point(lowest), cure.To)
		edits, err := m.raising(cure)
		if err != nil {
			return err
		}
		if err := m.take(edits...); err != nil {
			return err
		}
	}
	return nil
}

func (m *maker) raising(cure search.Cure) ([]module.Splice, error) {
	call, isModule := m.Job.Inventory.Call(cure.Axis.Call)
	if !isModule {
		return m.owned.Raise(cure.Axis.Lead(), cure.To, cure.NeededBy), nil
	}
	e, err := m.owned.RaiseCall(call, cure.To)
	return []module.Splice{e}, err
}

// Spares reports whether the patch for a remedy leaves the root module in dir with the releases that it has. That can be
// known without a trial only of raised bounds: they take nothing from a root that is not held below them.
func (mod Module) Spares(dir string, remedy search.Remedy) bool {
	if !remedy.Raises || unit.Is(dir) {
		return false
	}
	core := mod.Job.Scenario.Core
	tree, errTree := module.LoadInstalled(dir, core)
	lock, errLock := module.ReadLock(dir)
	if errTree != nil || errLock != nil {
		return false
	}
	needs, err := tree.Providers()
	isHeldBelow := func(cure search.Cure) bool {
		allows := func(c release.Constraint) bool { return module.Satisfiable(c.And(module.Raised("", cure.To))) }
		switch p := cure.Axis.Lead(); cure.Axis.Kind {
		case trial.Core:
			wish := corefile.Find(dir, core)
			return !allows(tree.CoreConstraint()) || wish.File != "" && (wish.Exact() == "" || wish.Exact().Compare(cure.To) < 0)
		case trial.Provider:
			return !allows(needs[p].Constraint) || lock.Of(p) != "" && lock.Of(p).Compare(cure.To) < 0
		}
		// Only its own call constrains a module.
		return false
	}
	return err == nil && !slices.ContainsFunc(remedy.Cures, isHeldBelow)
}
