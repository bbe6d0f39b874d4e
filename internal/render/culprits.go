package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// gitSubject is the subject of the repository's own commits.
const gitSubject = "git"

// blame says, without a full stop, which releases of a subject broke or fixed something.
func blame(r *bisect.Result, subject string, boundaries []bisect.Boundary) string {
	if subject == gitSubject {
		return blameCommit(boundaries[0])
	}
	name := subjectName(r.Core, subject)
	// A check meets a fix only below the releases that work.
	if b := boundaries[0]; r.Command == "check" && b.Kind == bisect.Fix {
		return fmt.Sprintf("It needs %s %s or later", name, b.After) + around("; ", blameReleases(name, "it", boundaries[1:]), "")
	}
	return blameReleases(name, "it", boundaries)
}

func blameReleases(name, whom string, boundaries []bisect.Boundary) string {
	one, several := name+" ", "A release of "+name
	var parts []string
	for _, b := range boundaries {
		which := one + string(b.After)
		if len(b.Untested) > 0 {
			which = fmt.Sprintf("%s from %s to %s", several, b.Untested[0], b.After)
		}
		parts = append(parts, which+map[bisect.Side]string{bisect.Regression: " broke ", bisect.Fix: " fixed "}[b.Kind]+whom)
		one, several = "", "a release"
	}
	return strings.Join(parts, "; ")
}

func blameCommit(b bisect.Boundary) string {
	switch {
	case len(b.Untested) > 0:
		return fmt.Sprintf("A change of yours from %s to %s broke it", point(b.Untested[0]), point(b.After))
	case b.After == trial.WorkingTree:
		return "Your uncommitted change broke it"
	}
	return fmt.Sprintf("Your commit %s broke it", point(b.After))
}

func culpritTitle(r *bisect.Result, c bisect.Blame) string {
	return blame(r, c.Subject, c.Boundaries) + "."
}

// culprits lists those that a report names one by one. A check has a whole result for each, and a sweep shows them as windows.
func culprits(r *bisect.Result) []bisect.Blame {
	if r.Check != nil || r.Command == "sweep" {
		return nil
	}
	return r.Culprits
}

// further lists the culprits after the gravest.
func further(r *bisect.Result) []bisect.Blame {
	all := culprits(r)
	return all[min(1, len(all)):]
}

// listsCulprits reports whether a report opens with a line for each culprit, and then has a heading for each.
func listsCulprits(r *bisect.Result) bool { return len(culprits(r)) > 1 }

// opening is the answer in short. A file has the headline as a title already.
func (d *document) opening(r *bisect.Result) {
	if listsCulprits(r) {
		for _, c := range r.Culprits {
			d.item("", "%s", strong.of(blame(r, c.Subject, c.Boundaries)+": "+gravestEffect(c)))
		}
		d.add(culpritHeading(r, r.Culprits[0]))
	} else if d.audience == terminal {
		d.para("%s", strong.of(headline(r)))
	}
	d.optional(aside(r))
}

func culpritHeading(r *bisect.Result, c bisect.Blame) heading {
	b := c.Boundaries[0]
	if c.Subject == gitSubject {
		return heading(fmt.Sprintf("Your changes from %s to %s", point(b.Before), point(b.After)))
	}
	return heading(fmt.Sprintf("%s from %s to %s", subjectName(r.Core, c.Subject), point(b.Before), point(b.After)))
}

func gravestEffect(c bisect.Blame) string {
	switch len(c.Brings) {
	case 0:
		return c.Failure.Summary
	case 1:
		return c.Brings[0].Summary
	}
	return fmt.Sprintf("%s, and %d more", c.Brings[0].Summary, len(c.Brings)-1)
}

// moved lists what moved, with what the trials say of each.
func (d *document) moved(r *bisect.Result) {
	if len(r.Moved) == 0 {
		return
	}
	d.add(heading(cmp.Or(around("What moved since commit ", point(r.Since), ""), "What init -upgrade would move")))
	nameWidth, wayWidth := 0, 0
	for _, m := range r.Moved {
		nameWidth = max(nameWidth, utf8.RuneCountInString(subjectName(r.Core, m.Subject)))
		wayWidth = max(wayWidth, utf8.RuneCountInString(way(m)))
	}
	all := table{Class: "windows", Head: []string{"", "subject", "moved", "verdict"}}
	for _, m := range r.Moved {
		standing, tone := "not cleared", bisect.Verdict("")
		switch {
		case slices.ContainsFunc(r.Culprits, func(c bisect.Blame) bool { return c.Subject == m.Subject }):
			standing, tone = "culprit", bisect.Bad
		case slices.ContainsFunc(r.Culprits, func(c bisect.Blame) bool { return slices.Contains(c.Together, m.Subject) }):
			standing, tone = "needed for it too", bisect.Bad
		case m.Cleared:
			standing, tone = "cleared", bisect.Good
		}
		name := pad(subjectName(r.Core, m.Subject), nameWidth)
		all.Rows = append(all.Rows, say("  %s %s  %s  %s", toned(tone, Mark(tone)), name, literal.of(pad(way(m), wayWidth)), standing))
	}
	d.add(all)
}

func way(m bisect.Move) string { return point(m.From) + " → " + point(m.To) }

// culprit is one after the gravest.
func (d *document) culprit(r *bisect.Result, c bisect.Blame) {
	d.add(culpritHeading(r, c))
	if d.audience == archive {
		alone := &bisect.Result{Releases: c.Releases, Boundaries: c.Boundaries}
		for _, t := range slices.Concat(r.Trials, r.ExtraTrials) {
			if t.Version != "" && (t.Selection[c.Subject] != "" || t.Selection == nil && c.Subject == r.Subject) {
				alone.Trials = append(alone.Trials, bisect.Trial{Version: t.Version})
			}
		}
		d.add(strip{Tiles: shortened(alone)})
	}
	d.boundaries(c.Boundaries)
	d.add(blank{})
	d.failure(c.Failure)
	d.effects(c)
}

// bringsMore reports whether a culprit's release brings more than its evidence shows.
func bringsMore(c bisect.Blame) bool {
	return len(c.Brings) > 1 || len(c.Brings) == 1 && len(c.Brings[0].Addresses) > 1
}

// effects lists all that a culprit's release brings, and the deprecations before it.
func (d *document) effects(c bisect.Blame) {
	write := func(title string, effects []bisect.Effect) {
		d.para("\n  %s", strong.of(title))
		for _, e := range effects {
			line := e.Summary
			if len(e.Addresses) > 1 {
				line += ", such as " + e.Addresses[0]
			}
			// The summary of a deprecation seldom says what to do about it.
			if e.Evidence.Kind == finding.Warning && e.Evidence.Detail != "" {
				line += ": " + firstLine(e.Evidence.Detail)
			}
			d.item("  - ", "%s", line)
		}
	}
	if bringsMore(c) {
		write("All that "+point(c.Boundaries[0].After)+" brings", c.Brings)
	}
	if len(c.Deprecations) > 0 {
		write("Deprecated in "+point(c.Boundaries[0].Before)+" already", c.Deprecations)
	}
}

// shownWithCulprit reports whether a report shows a finding with a culprit already.
func shownWithCulprit(r *bisect.Result, f finding.Finding) bool {
	return slices.ContainsFunc(further(r), func(c bisect.Blame) bool { return finding.Same(c.Failure.Evidence, f) }) ||
		slices.ContainsFunc(r.Culprits, func(c bisect.Blame) bool {
			return (bringsMore(c) || len(c.Deprecations) > 0) && slices.ContainsFunc(c.Brings, func(e bisect.Effect) bool {
				return e.Evidence.Kind == f.Kind && e.Evidence.Action == f.Action && slices.Contains(e.Addresses, f.Address)
			})
		})
}
