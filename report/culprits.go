package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// gitSubject is the subject of the repository's own commits.
const gitSubject = "git"

var commitHash = regexp.MustCompile(`^[0-9a-f]{40}([0-9a-f]{24})?$`)

// point is a version as it is, or the start of a commit's hash.
func point(v release.Version) string {
	if commitHash.MatchString(string(v)) || trial.CommitOf(v) != "" {
		return trial.Axis{Kind: trial.Git}.Short(v)
	}
	return string(v)
}

func subjectName(r *bisect.Result, subject string) string {
	return (&bisect.Result{Subject: subject, Core: r.Core}).Name()
}

func commitText(b bisect.Boundary) string {
	switch {
	case len(b.Untested) > 0:
		return fmt.Sprintf("A change of yours from %s to %s broke it.", point(b.Untested[0]), point(b.After))
	case b.After == trial.WorkingTree:
		return "Your uncommitted change broke it."
	}
	return fmt.Sprintf("Your commit %s broke it.", point(b.After))
}

// compared reports whether a result is that of a bisect that searched among several things.
func compared(r *bisect.Result) bool {
	return r.Check == nil && (len(r.Moved) > 0 || slices.ContainsFunc(r.ExtraTrials, func(t bisect.Trial) bool { return len(t.Selection) > 0 }))
}

// culprit is a failure that has boundaries of its own, with a sentence about them.
type culprit struct {
	Title string
	bisect.Blame
}

// culprits lists those that a report names one by one. A check has a whole result for each, and a sweep shows them as windows.
func culprits(r *bisect.Result) (all []culprit) {
	if r.Check != nil || r.Command == "sweep" {
		return nil
	}
	for _, c := range r.Culprits {
		all = append(all, culprit{boundariesText(subjectName(r, c.Subject), c.Boundaries), c})
	}
	return all
}

// further lists the culprits after the gravest.
func further(r *bisect.Result) []culprit {
	all := culprits(r)
	return all[min(1, len(all)):]
}

// listsCulprits reports whether a report opens with a line for each culprit.
func listsCulprits(r *bisect.Result) bool {
	n := len(culprits(r))
	return n > 1 || n == 1 && len(r.Moved) > 0
}

// Line is the culprit with what it does.
func (c culprit) Line() string {
	what := c.Failure.Summary
	if len(c.Brings) > 0 {
		what = c.Brings[0].Summary
	}
	if len(c.Brings) > 1 {
		what += fmt.Sprintf(", and %d more", len(c.Brings)-1)
	}
	return strings.TrimSuffix(c.Title, ".") + ": " + what
}

// culpritLines has a line for each culprit, if the report opens with those.
func culpritLines(r *bisect.Result) (lines []string) {
	for _, c := range culprits(r) {
		if listsCulprits(r) {
			lines = append(lines, c.Line())
		}
	}
	return lines
}

// isCulprits reports whether a report shows a finding with a culprit already.
func isCulprits(r *bisect.Result, f finding.Finding) bool {
	return slices.ContainsFunc(further(r), func(c culprit) bool { return finding.Same(c.Failure.Evidence, f) }) ||
		slices.ContainsFunc(r.Culprits, func(c bisect.Blame) bool {
			return len(toDo(c)) > 0 && slices.ContainsFunc(c.Brings, func(e bisect.Effect) bool {
				return e.Evidence.Kind == f.Kind && e.Evidence.Action == f.Action && slices.Contains(e.Addresses, f.Address)
			})
		})
}

// list is some lines under a title.
type list struct {
	Title string
	Lines []string
}

// toDo is what a culprit's release brings, where that is more than its evidence shows, and the deprecations before it.
func toDo(c bisect.Blame) (lists []list) {
	summaries := func(effects []bisect.Effect) (lines []string) {
		for _, e := range effects {
			line := e.Summary
			if len(e.Addresses) > 1 {
				line += ", such as " + e.Addresses[0]
			}
			// The summary of a deprecation seldom says what to do about it.
			if e.Evidence.Kind == finding.Warning && e.Evidence.Detail != "" {
				line += ": " + firstLine(e.Evidence.Detail)
			}
			lines = append(lines, line)
		}
		return lines
	}
	if len(c.Brings) > 1 || len(c.Brings) == 1 && len(c.Brings[0].Addresses) > 1 {
		lists = append(lists, list{"All that " + point(c.Boundaries[0].After) + " brings", summaries(c.Brings)})
	}
	if len(c.Deprecations) > 0 {
		lists = append(lists, list{"Deprecated in " + point(c.Boundaries[0].Before) + " already", summaries(c.Deprecations)})
	}
	return lists
}

// mainToDo is toDo for the gravest culprit.
func mainToDo(r *bisect.Result) []list {
	if len(r.Culprits) == 0 || r.Command == "sweep" {
		return nil
	}
	return toDo(r.Culprits[0])
}

// movedRow is one thing that moved, with what the trials say of it.
type movedRow struct {
	Name, Span, Standing string
	Tone                 bisect.Verdict
}

func movedTitle(since release.Version) string {
	if since == "" {
		return "What init -upgrade would move"
	}
	return "What moved since commit " + point(since)
}

func movedRows(r *bisect.Result) (rows []movedRow) {
	for _, m := range r.Moved {
		row := movedRow{Name: subjectName(r, m.Subject), Span: point(m.From) + " → " + point(m.To), Standing: "not cleared"}
		switch {
		case slices.ContainsFunc(r.Culprits, func(c bisect.Blame) bool { return c.Subject == m.Subject }):
			row.Standing, row.Tone = "culprit", bisect.Bad
		case slices.ContainsFunc(r.Culprits, func(c bisect.Blame) bool { return slices.Contains(c.Together, m.Subject) }):
			row.Standing, row.Tone = "needed for it too", bisect.Bad
		case m.Cleared:
			row.Standing, row.Tone = "cleared", bisect.Good
		}
		rows = append(rows, row)
	}
	return rows
}

// axisOf is a culprit as a result of its own, for drawing its strip.
func axisOf(r *bisect.Result, c culprit) *bisect.Result {
	own := &bisect.Result{Releases: c.Releases, Boundaries: c.Boundaries}
	for _, t := range slices.Concat(r.Trials, r.ExtraTrials) {
		if t.Version != "" && (t.Selection[c.Subject] != "" || t.Selection == nil && c.Subject == r.Subject) {
			own.Trials = append(own.Trials, bisect.Trial{Version: t.Version})
		}
	}
	return own
}

func (p *page) moved(r *bisect.Result) {
	rows := movedRows(r)
	if len(rows) == 0 {
		return
	}
	p.heading(movedTitle(r.Since))
	name, span := 0, 0
	for _, row := range rows {
		name, span = max(name, utf8.RuneCountInString(row.Name)), max(span, utf8.RuneCountInString(row.Span))
	}
	for _, row := range rows {
		p.line("  %s %-*s  %-*s  %s", p.paint(verdictStyle(row.Tone), Mark(row.Tone)), name, row.Name, span, row.Span, row.Standing)
	}
}

func (p *page) lists(lists []list) {
	for _, l := range lists {
		p.line("\n  %s", p.paint(bold, l.Title))
		for _, line := range l.Lines {
			p.line("  - %s", line)
		}
	}
}

func (d *document) moved(r *bisect.Result) {
	d.list(culpritLines(r))
	if len(r.Moved) == 0 {
		return
	}
	d.heading(3, movedTitle(r.Since))
	rows := [][]markup{{"subject", "moved", "verdict"}}
	for _, row := range movedRows(r) {
		rows = append(rows, []markup{prose(row.Name), prose(row.Span), markup(Mark(row.Tone)+" ") + prose(row.Standing)})
	}
	d.table(rows)
}

func (d *document) lists(lists []list) {
	for _, l := range lists {
		d.para("**%s**", l.Title)
		d.list(l.Lines)
	}
}
