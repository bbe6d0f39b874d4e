package local

import (
	"context"
	"errors"
	"sync"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/run/sandbox"
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/scenario"
)

// presentBox runs the trials that plan against the module's present state while the others start from something else.
// It is a sandbox of its own, so that this state never lies in one that applies and destroys.
type presentBox struct {
	module *Module
	// lifetime is that of the command's trials.
	lifetime context.Context

	once sync.Once
	box  *sandbox.Sandbox
	err  error
}

func (b *presentBox) try(ctx context.Context, r trial.Request) (finding.Observation, error) {
	b.once.Do(func() { b.err = b.open(r) })
	if b.err != nil {
		return finding.Observation{}, b.err
	}
	return b.box.Try(ctx, r)
}

func (b *presentBox) open(r trial.Request) error {
	m, j := b.module, b.module.session.Job
	state, err := textfile.Read(j.Present.File, textfile.MaxState)
	if err != nil {
		return err
	}
	config := m.config(m.Box.Registry(), state)
	config.Workspace, config.Scenario.Steps, config.Scenario.Failure = j.Present.Workspace, r.Steps, scenario.Failure{Kind: scenario.Auto}
	config.Unit = m.Box.Files().Unit
	if b.box, err = sandbox.Open(b.lifetime, config); err != nil {
		return err
	}
	b.box.Files().Bound(j.Bounds)
	// The scenario's steps may have laid other files over these, or had another workspace.
	own, err := b.box.Files().Inspect(b.lifetime, r.Releases.Core)
	if own.PlanWrites && !j.Inventory.PlanWrites || own.PlanRuns && !j.Inventory.PlanRuns {
		return errors.New("a plan of the module as it is would write a file or run a program, which was not approved")
	}
	return err
}

func (b *presentBox) close() {
	if b.box != nil {
		// It has created nothing, and the next command clears away a copy that cannot be deleted now.
		_, _ = b.box.Close()
	}
}
