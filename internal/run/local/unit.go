package local

import (
	"context"
	"errors"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/resolve"
	"github.com/tfbisect/tfbisect/internal/tf/root"
	"github.com/tfbisect/tfbisect/internal/tf/terragrunt"
	"github.com/tfbisect/tfbisect/release"
)

// Render renders the Terragrunt unit of a job. It calls mayPull before it reads a dependency's state from a backend.
func (h *Host) Render(ctx context.Context, j *job.Job, renderer *terragrunt.Renderer, mayPull func() error) (*terragrunt.Rendered, error) {
	name, err := release.ParseCore(string(j.Scenario.Core))
	if err != nil {
		return nil, err
	}
	client, err := h.registry(name, j.Dir, "")
	if err != nil {
		return nil, err
	}
	version, err := resolve.CoreForRendering(ctx, j, client, h.Sources.Env)
	if err != nil {
		return nil, err
	}
	path, err := client.InstallCore(ctx, version)
	if err != nil {
		return nil, err
	}
	return renderer.Render(ctx, j.Dir, terragrunt.Core{Name: name, Path: path}, func(ctx context.Context, dependency *terragrunt.Rendered) ([]byte, error) {
		reading, state, err := resolve.Dependency(dependency, name, h.Sources.Env)
		if err != nil || !reading.Pull {
			return state, err
		}
		if err := mayPull(); err != nil {
			return nil, err
		}
		return h.pull(ctx, reading, dependency, version)
	})
}

func (h *Host) pull(ctx context.Context, j *job.Job, rendered *terragrunt.Rendered, core release.Version) ([]byte, error) {
	m, err := h.Open(ctx, j, rendered.Unit, nil, Listener{})
	if err != nil {
		return nil, err
	}
	state, err := m.Box.PullState(ctx, core)
	if errors.Is(err, root.ErrNoState) {
		err = nil
	}
	_, closeErr := m.Close()
	return state, errors.Join(err, closeErr)
}
