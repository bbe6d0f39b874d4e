package bisect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/resolve"
	"github.com/tfbisect/tfbisect/internal/source/git"
	"github.com/tfbisect/tfbisect/internal/sys/disk"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/terragrunt"
	"github.com/tfbisect/tfbisect/internal/tf/unit"
	"github.com/tfbisect/tfbisect/release"
)

// units renders the Terragrunt units among a call's modules.
type units struct {
	renderer terragrunt.Renderer
	// approved asks, the first time, whether rendering may run the units' commands and read their dependencies' state.
	// That comes before the usual approval, since what trials would do is not known until then.
	approved func() error
	// refusal is the answer, once that is no.
	refusal atomic.Pointer[error]
}

// surveyUnits must see all of a call's folders before any is opened.
func (c *call) surveyUnits(command job.Command, dirs ...string) error {
	c.units.renderer.Env, c.units.renderer.CacheDir = c.spec.Env, c.survey.CacheDir
	var secrets redact.Redactor
	secrets.AddEnv(c.spec.Env)
	var previews []Preview
	for _, given := range dirs {
		dir, err := resolve.Folder(cmp.Or(given, "."))
		if err != nil || !unit.Is(dir) {
			continue
		}
		s := c.units.renderer.Survey(dir)
		if isRecursive := len(c.survey.Tops) > 0; isRecursive {
			c.units.renderer.Queue(dir)
		}
		p := Preview{Command: string(command), Module: cmp.Or(given, "."), Renders: true, RunsPrograms: len(s.Commands) > 0, PullsState: s.HasDependencies}
		for _, warning := range slices.Concat(s.Commands, s.Hooks) {
			secrets.Add(redact.Secrets(warning)...)
			p.Warnings = append(p.Warnings, secrets.Text(warning))
		}
		if p.NeedsApproval() {
			previews = append(previews, p)
		}
	}
	c.units.approved = sync.OnceValue(func() error {
		err := c.approve(previews)
		if err != nil {
			c.units.refusal.Store(&err)
		}
		return err
	})
	if slices.ContainsFunc(previews, func(p Preview) bool { return p.RunsPrograms }) {
		return c.units.approved()
	}
	return nil
}

// render gives nil for a folder that is no unit.
func (c *call) render(ctx context.Context, j *job.Job) (*terragrunt.Rendered, error) {
	if !unit.Is(j.Dir) {
		return nil, refuseStack(j.Dir)
	}
	if j.Since != "" && unit.IsGenerated(j.Dir) && !c.isInGit(ctx, j.Dir) {
		return nil, fmt.Errorf("a stack generates %s, so no commit says what it was before: check it without --since, or commit the generated units", j.Dir)
	}
	rendered, err := c.host.Render(ctx, j, &c.units.renderer, c.units.approved)
	if refusal := c.units.refusal.Load(); refusal != nil {
		return nil, *refusal
	}
	if err != nil && ctx.Err() == nil && !isExclusion(err) {
		// Terragrunt's messages quote its files.
		var secrets redact.Redactor
		secrets.AddEnv(c.spec.Env)
		secrets.Add(redact.Secrets(err.Error())...)
		err = errors.New(secrets.Text(disk.Blame(err, c.survey.CacheDir).Error()))
	}
	return rendered, err
}

// isInGit reports whether git tracks the unit in a folder.
func (c *call) isInGit(ctx context.Context, dir string) bool {
	tracked, err := git.Repository{Dir: dir, Env: c.spec.Env}.Run(ctx, "ls-files", unit.FileName)
	return err == nil && tracked != ""
}

// isExclusion reports whether a module was not opened only because Terragrunt excludes it, or it has no use for a build.
func isExclusion(err error) bool {
	return errors.Is(err, terragrunt.ErrExcluded) || errors.Is(err, resolve.ErrNotUsed)
}

// refuseStack says what to run in place of a folder that is only a stack.
func refuseStack(dir string) error {
	file := filepath.Join(dir, unit.StackFileName)
	switch {
	case !unit.IsStack(dir) || module.HasConfig(dir, release.OpenTofu):
		return nil
	case unit.LacksUnits(dir):
		return fmt.Errorf("%s has units that are not generated, and tfbisect writes nothing there: run `terragrunt stack generate` first", file)
	}
	return fmt.Errorf("%s is a stack: pass one of its units, in %s, or take them all with `tfbisect check --recursive`", file, unit.GeneratedName)
}
