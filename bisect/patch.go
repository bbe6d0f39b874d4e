package bisect

import (
	"context"
	"regexp"
	"slices"

	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/run/local"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/tf/patch"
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
	made, err := patch.Make(ctx, s.job, s.local.Box, *answer.Remedy, hasSecret)
	if err != nil {
		r.Patch.Reason = mask.Text(err.Error())
		return
	}
	for _, m := range made.Moves {
		r.Patch.Moved = append(r.Patch.Moved, Move{Subject: m.Axis.Subject(r.Core), From: m.From(), To: m.To()})
	}
	for _, f := range made.Files {
		r.Patch.Files = append(r.Patch.Files, PatchedFile(f))
	}
	r.Patch.Notes = slices.Compact(made.Notes)
	r.Notes = slices.Concat(r.Notes, r.Patch.Notes)
}
