package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
)

// The limits on a comment. GitHub takes 65,536 characters.
const (
	maxComment     = 60_000
	maxCommentDiff = 20_000
)

// Comment has what a reviewer needs: what is to blame, the evidence, and the change to make.
func Comment(results []*bisect.Result) string {
	title := "tfbisect"
	if len(results) > 1 {
		title += ": " + tally(results)
	} else if c := results[0].Check; c != nil {
		title += ": " + standing(c)
	}
	d := &document{audience: public}
	text := printMarkdown(heading(title))
	patch := printMarkdown(d.collect(func() { d.combinedPatch(results) })...)
	// What may cost money comes first, so that it is never what a long comment loses.
	sorted := slices.Clone(results)
	slices.SortStableFunc(sorted, func(a, b *bisect.Result) int { return urgency(b) - urgency(a) })
	for i, r := range sorted {
		var part string
		if len(results) == 1 || urgency(r) > 0 {
			part = printMarkdown(d.collect(func() { d.comment(r, len(results) > 1) })...)
		}
		if len(text)+len(part)+len(patch) > maxComment {
			text += count(len(sorted)-i, "more module") + " did not fit here: the job's log has them all.\n\n"
			break
		}
		text += part
	}
	return endMarkdown(text + patch)
}

// urgency is zero for a module that needs no look.
func urgency(r *bisect.Result) int {
	switch {
	case len(r.Leftovers)+len(r.Unaccounted) > 0:
		return 3
	case r.Check == nil || r.Check.New():
		return 2
	case r.Check.Status != bisect.Clean && r.Check.Status != bisect.Excluded || len(r.Culprits) > 0:
		return 1
	}
	return 0
}

func (d *document) comment(r *bisect.Result, named bool) {
	if named {
		d.para("#### %s", literal.of(r.Place()))
	}
	d.add(alerts(r)...)
	if len(r.Culprits) == 0 || r.Check != nil && r.Check.Status != bisect.Regressed {
		d.para("%s", headline(r))
	}
	if len(r.Culprits) == 0 && r.Failure != nil {
		d.add(shortEvidence(*r.Failure))
	}
	for _, c := range r.Culprits {
		d.para("%s %s", strong.of(culpritTitle(r, c)), link.of(c.Boundaries[0].Compare))
		d.add(shortEvidence(c.Failure))
		if leads := d.collect(func() { d.inside(c.Boundaries[0]) }); len(leads) > 0 {
			d.add(fold{Summary: "What changed in that release", Blocks: leads})
		}
	}
	var cleared []string
	for _, m := range r.Moved {
		if m.Cleared && m.Subject != gitSubject {
			cleared = append(cleared, fmt.Sprintf("%s %s → %s", subjectName(r.Core, m.Subject), m.From, m.To))
		}
	}
	if len(cleared) > 0 {
		d.para("Cleared: %s.", strings.Join(cleared, ", "))
	}
	d.patch(r)
	if len(r.Advice)+len(r.Notes) > 0 {
		d.fold("Advice and notes", false, func() {
			d.advice(r)
			d.notes(r)
		})
	}
}

// shortEvidence is as short as in a terminal.
func shortEvidence(f bisect.Failure) code {
	return code{Language: "text", Text: printText(Terminal{}, fewLines, evidenceOf("", f.Evidence))}
}

func (d *document) combinedPatch(results []*bisect.Result) {
	text, leftOut := combined(results)
	if text != "" && len(text) <= maxCommentDiff {
		d.fold("The patch, for <code>git apply</code>", false, func() { d.add(code{Language: "diff", Text: text}) })
	}
	for _, r := range leftOut {
		d.para("%s", leftOutText(r))
	}
}
