package bisect

import (
	"context"
	"errors"
	"fmt"

	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/patch"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// userFiles are a session's [search.Files].
type userFiles struct {
	ctx context.Context
	*session
}

func (f userFiles) patchable() patch.Module {
	return patch.Module{Job: f.job, Box: f.local.Box, Survey: f.survey}
}

func (f userFiles) Objections(r search.Remedy) search.Objections {
	return f.patchable().Objections(f.ctx, r)
}

// Patch refuses to change a file for a root module that the user has not approved trials of, unless that keeps its releases.
func (f userFiles) Patch(r search.Remedy) (_ trial.Plain, err error) {
	if f.patch, err = f.patchable().Make(f.ctx, r); err != nil {
		return trial.Plain{}, err
	}
	for _, c := range f.patch.Changes {
		for _, dir := range c.Readers {
			if _, isOpen := f.roots.Load(dir); !isOpen && !f.patchable().Spares(dir, r) {
				return trial.Plain{}, errors.New(f.untriedIn(dir, c) + ": check them together, as with `tfbisect check --recursive`")
			}
		}
	}
	return f.patch.Plain, nil
}

func (s *session) untriedIn(dir string, c patch.Change) string {
	return redact.Printable(fmt.Sprintf("%s would have to change, and the root module in %s reads it too and was not tried with that change", c.Name, module.Relative(s.job.Dir, dir)))
}
