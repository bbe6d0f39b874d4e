package bisect

import (
	"context"
	"regexp"
	"slices"

	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/run/local"
	"github.com/tfbisect/tfbisect/internal/search"
)

var pinningLine = regexp.MustCompile(`(?m)^[ +-]\s*(?:source|version|required_version|constraints)\s*=\s*"[^"]*"\s*$`)

// addPatch needs the user's files and the sources of releases, and so the sandbox that is open on this machine.
func (s *session) addPatch(ctx context.Context, r *Result, answer search.Answer) {
	if answer.Remedy == nil {
		return
	}
	mask := local.Mask(s.local, answer)
	r.Patch = &Patch{Reason: mask.Text(answer.Remedy.Why)}
	if s.local == nil {
		r.Patch.Reason = "only the command that began the run has the module's files"
	}
	if r.Patch.Reason != "" {
		return
	}
	hasSecret := func(text string) bool {
		// A file that the module reads, such as a README, may well repeat the lines that pin a version.
		rest := pinningLine.ReplaceAllString(text, "")
		return mask.Text(rest) != redact.Printable(rest) || mask.Secrets.Comparable(text) != redact.Printable(text) ||
			len(s.local.Box.Secrets(text)) > 0 || len(redact.Secrets(text)) > 0
	}
	made, err := s.publicPatch(ctx, *answer.Remedy, hasSecret)
	if err != nil {
		r.Patch.Reason = mask.Text(err.Error())
		return
	}
	r.Patch, r.Notes = made, slices.Concat(r.Notes, made.Notes)
}

func (s *session) publicPatch(ctx context.Context, remedy search.Remedy, hasSecret func(string) bool) (*Patch, error) {
	// Workers do not have the user's repository, so a fleet's search has made no patch.
	if s.spec.Fleet != nil {
		if _, err := (userFiles{ctx, s}).Patch(remedy); err != nil {
			return nil, err
		}
		s.patch.Notes = append(s.patch.Notes, "a fleet tries the patch's versions, but not its files: see that init and plan work after it")
	}
	public := &Patch{Notes: slices.Compact(s.patch.Notes)}
	for _, m := range s.patch.Moves {
		public.Moved = append(public.Moved, Move{Subject: m.Axis.Subject(s.job.Scenario.Core), From: m.From(), To: m.To()})
	}
	for _, c := range s.patch.Changes {
		diff, err := c.Diff(hasSecret)
		if err != nil {
			return nil, err
		}
		public.Files = append(public.Files, PatchedFile{Path: c.Name, Diff: diff})
	}
	return public, nil
}
