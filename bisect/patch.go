package bisect

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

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

var pinningLine = regexp.MustCompile(`(?m)^[ +-]\s*(?:source|version|required_version|constraints)\s*=\s*"[^"]*"\s*$`)

// addPatch needs the user's files and the sources of releases, and so the sandbox that is open on this machine.
func (s *session) addPatch(ctx context.Context, answer search.Answer) {
	if !s.job.Patch || answer.Remedy == nil {
		return
	}
	r := s.result
	r.Patch, s.remedy = &Patch{Reason: s.mask.Text(answer.Remedy.Why)}, *answer.Remedy
	if s.local == nil {
		r.Patch.Reason = "only the command that began the run has the module's files"
	}
	if r.Patch.Reason != "" {
		return
	}
	made, err := s.publicPatch(ctx)
	if err != nil {
		r.Patch.Reason = s.mask.Text(err.Error())
		return
	}
	r.Patch, r.Notes = made, slices.Concat(r.Notes, made.Notes)
}

// hasSecret reports whether a part of a diff may not be shown.
func (s *session) hasSecret(text string) bool {
	// A file that the module reads, such as a README, may well repeat the lines that pin a version.
	rest := pinningLine.ReplaceAllString(text, "")
	return s.mask.Text(rest) != redact.Printable(rest) || s.mask.Secrets.Comparable(text) != redact.Printable(text) ||
		len(s.local.Box.Secrets(text)) > 0 || len(redact.Secrets(text)) > 0
}

func (s *session) publicPatch(ctx context.Context) (*Patch, error) {
	// Workers do not have the user's repository, so a fleet's search has made no patch.
	if s.spec.Fleet != nil {
		if _, err := (userFiles{ctx, s}).Patch(s.remedy); err != nil {
			return nil, err
		}
	}
	public := &Patch{Notes: slices.Compact(s.patch.Notes)}
	for _, m := range s.patch.Moves {
		public.Moved = append(public.Moved, Move{Subject: m.Axis.Subject(s.job.Scenario.Core), From: m.From(), To: m.To()})
	}
	for _, c := range s.patch.Changes {
		diff, err := c.Diff(s.hasSecret)
		if err != nil {
			return nil, err
		}
		public.Files = append(public.Files, PatchedFile{Path: c.Name, Diff: diff})
	}
	return public, nil
}
