package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
)

// The limits on a comment. GitHub takes 65,536 characters.
const (
	maxComment     = 60_000
	maxCommentDiff = 20_000
)

// writeComment has what a reviewer needs: what is to blame, the evidence, and the change to make.
func writeComment(w io.Writer, results []*bisect.Result) error {
	d := &document{}
	if r := results[0]; len(results) > 1 {
		d.heading(3, "tfbisect: "+tally(results))
	} else if r.Check != nil {
		d.heading(3, "tfbisect: "+standing(r.Check))
	} else {
		d.heading(3, "tfbisect")
	}
	patch := &document{}
	patch.patch(results)
	// What may cost money comes first, so that it is never what a long comment loses.
	sections := slices.Clone(results)
	slices.SortStableFunc(sections, func(a, b *bisect.Result) int { return urgency(b) - urgency(a) })
	for i, r := range sections {
		section := &document{}
		if len(results) == 1 || urgency(r) > 0 {
			section.comment(r, len(results) > 1)
		}
		if d.Len()+section.Len()+patch.Len() > maxComment {
			d.para("%s did not fit here: the job's log has them all.", count(len(sections)-i, "more module"))
			break
		}
		d.WriteString(section.String())
	}
	_, err := io.WriteString(w, strings.TrimSuffix(d.String()+patch.String(), "\n"))
	return err
}

// urgency is zero for a module that needs no look.
func urgency(r *bisect.Result) int {
	switch {
	case len(r.Leftovers)+len(r.Unaccounted) > 0:
		return 3
	case r.Check == nil || r.Check.New():
		return 2
	case r.Check.Status != bisect.Clean || len(r.Culprits) > 0:
		return 1
	}
	return 0
}

func (d *document) comment(r *bisect.Result, named bool) {
	if named {
		d.para("#### %s", code(r.Place()))
	}
	d.leftovers(r)
	if len(r.Culprits) == 0 || r.Check != nil && r.Check.Status != bisect.Regressed {
		d.para("%s", headline(r))
	}
	if len(r.Culprits) == 0 && r.Failure != nil {
		d.evidence(*r.Failure)
	}
	for _, c := range r.Culprits {
		d.para("**%s** %s", boundariesText(subjectName(r, c.Subject), c.Boundaries), link(c.Boundaries[0].Compare))
		d.evidence(c.Failure)
		if len(inside(c.Boundaries[0])) > 0 {
			d.folded("What changed in that release", func() { d.inside(c.Boundaries[0]) })
		}
	}
	var cleared []string
	for _, m := range r.Moved {
		if m.Cleared && m.Subject != gitSubject {
			cleared = append(cleared, fmt.Sprintf("%s %s → %s", subjectName(r, m.Subject), m.From, m.To))
		}
	}
	if len(cleared) > 0 {
		d.para("Cleared: %s.", strings.Join(cleared, ", "))
	}
	d.para("%s", patchText(r))
	if len(r.Advice)+len(r.Notes) > 0 {
		d.folded("Advice and notes", func() {
			d.advice(r)
			d.notes(r)
		})
	}
}

// evidence is as short as in a terminal.
func (d *document) evidence(f bisect.Failure) {
	p := &page{}
	p.evidence("", f.Evidence)
	d.fenced("text", p.String())
}

func (d *document) patch(results []*bisect.Result) {
	text, leftOut := combined(results)
	if text != "" && len(text) <= maxCommentDiff {
		d.folded("The patch, for <code>git apply</code>", func() { d.fenced("diff", text) })
	}
	for _, r := range leftOut {
		d.para("%s", leftOutText(r))
	}
}
