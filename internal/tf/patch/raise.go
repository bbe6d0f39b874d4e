package patch

import (
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/tf/module"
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
		return m.owned.Raise(cure.Axis.Lead(), cure.To), nil
	}
	e, err := m.owned.RaiseCall(call, cure.To)
	return []module.Splice{e}, err
}
