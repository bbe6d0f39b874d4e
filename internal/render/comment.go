package render

import (
	"fmt"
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
	d := &document{audience: public}
	if r := results[0]; r.Check == nil {
		d.add(heading("tfbisect"))
		d.add(alerts(r)...)
		d.commentOnSearch(r)
	} else {
		d.commentOnCheck(newCheckRun(results))
	}
	patch := printMarkdown(d.collect(func() { d.combinedPatch(results) })...)
	var text strings.Builder
	cut := 0
	// What may cost money comes first, so that it is never what a long comment loses.
	for _, b := range d.Blocks {
		if part := printMarkdown(b); text.Len()+len(part)+len(patch) <= maxComment {
			text.WriteString(part)
		} else {
			cut++
		}
	}
	if cut > 0 {
		text.WriteString(count(cut, "more part") + " did not fit here: the job's log has them all.\n\n")
	}
	return endMarkdown(text.String() + patch)
}

func (d *document) commentOnSearch(r *bisect.Result) {
	if len(r.Culprits) == 0 {
		d.para("%s", headline(r))
	}
	d.briefFailures(r)
	d.cleared(r)
	d.forward(roots{r})
	d.patch(r)
	d.fold("Advice and notes", false, func() {
		d.advice(r)
		d.notes(r)
	})
}

func (d *document) commentOnCheck(run checkRun) {
	if run.several() {
		d.add(heading("tfbisect: " + run.tally()))
	} else {
		d.add(heading("tfbisect: " + statusOf(run.results[0].Check).Standing))
	}
	d.add(run.alerts()...)
	d.contents(run)
	for i, e := range run.entries {
		if run.several() && e.isQuiet() {
			continue
		}
		d.group("", func() { d.briefEntry(run, e) })
		if i == run.culprits-1 {
			d.briefRemedy(run.regressed)
		}
	}
	d.patches(run.editedAhead())
	d.keptOut(run.results)
}

func (d *document) briefEntry(run checkRun, e entry) {
	if run.several() {
		d.para("#### %s: %s", d.title(e), e.Standing)
	}
	d.members(e)
	r := run.shown(e)
	if e.isCulprit {
		d.briefEvidence(*r.Failure, r.Boundaries[0])
	} else {
		d.para("%s", headline(r))
		d.briefFailures(r)
	}
	if r.Failure != nil {
		d.whoseEvidence(e)
	}
	d.together(e)
	for _, same := range adviceOf(e) {
		if isBotRule(same[0].Advice) {
			d.fold("Rules for update bots", false, func() { d.adviceFor(run, e, same) })
		} else {
			d.adviceFor(run, e, same)
		}
	}
	if !e.isCulprit {
		d.briefRemarks(e.roots)
	}
}

// briefRemedy also has the failures that the modules' own changes bring, which are no regressions.
func (d *document) briefRemedy(all roots) {
	d.once(all, func(r *bisect.Result) {
		for _, c := range r.Culprits {
			if c.Subject == gitSubject {
				d.briefCulprit(r, c)
			}
		}
	})
	d.patches(all)
	d.briefRemarks(all)
}

// briefRemarks is what is cleared in some modules, with their fixes and notes.
func (d *document) briefRemarks(all roots) {
	d.once(all, d.cleared)
	d.fold("Notes", false, func() { d.remarks(all) })
}

func (d *document) briefFailures(r *bisect.Result) {
	if len(r.Culprits) == 0 && r.Failure != nil {
		d.add(shortEvidence(*r.Failure))
	}
	for _, c := range r.Culprits {
		d.briefCulprit(r, c)
	}
}

func (d *document) briefCulprit(r *bisect.Result, c bisect.Blame) {
	d.para("%s", strong.of(culpritTitle(r, c)))
	d.briefEvidence(c.Failure, c.Boundaries[0])
}

func (d *document) briefEvidence(f bisect.Failure, b bisect.Boundary) {
	if b.Compare != "" {
		d.para("From %s to %s: %s", point(b.Before), point(b.After), link.of(b.Compare))
	}
	d.add(shortEvidence(f))
	d.fold("What changed in that release", false, func() { d.inside(b) })
}

func (d *document) cleared(r *bisect.Result) {
	var cleared []string
	for _, m := range r.Moved {
		if m.Cleared && m.Subject != gitSubject {
			cleared = append(cleared, fmt.Sprintf("%s %s → %s", subjectName(r.Core, m.Subject), m.From, m.To))
		}
	}
	d.optional(around("Cleared: ", strings.Join(cleared, ", "), "."))
}

// shortEvidence is as short as in a terminal.
func shortEvidence(f bisect.Failure) code {
	return code{Language: "text", Text: printText(Terminal{}, fewLines, evidenceOf("", f.Evidence))}
}

func (d *document) combinedPatch(results []*bisect.Result) {
	switch text, _ := combined(results); {
	case len(text) > maxCommentDiff:
		d.para("The patch is too long for a comment: %s writes it.", literal.of("--report fix.patch"))
	case text != "":
		d.fold("The patch, for <code>git apply</code>", false, func() { d.add(code{Language: "diff", Text: text}) })
	}
}
