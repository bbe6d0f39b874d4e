package render

import (
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/finding"
)

// forward says what it takes for some modules to keep the new releases. What lies in a file that they share stands once.
func (d *document) forward(all roots) {
	var made, pending []bisect.Edit
	var unmended []bisect.Unmended
	var updates []string
	updated := map[string]roots{}
	for _, r := range all {
		place := func(at *finding.Source) *finding.Source { return at }
		if len(all) > 1 {
			place = func(at *finding.Source) *finding.Source { return rooted(r.Module, at) }
		}
		named := func(e bisect.Edit) bisect.Edit {
			e.Source, e.Subject = *place(&e.Source), subjectName(r.Core, e.Subject)
			return e
		}
		pending = append(pending, each(r.PendingEdits, named)...)
		for _, u := range r.Unmended {
			u.Source, u.Subject = place(u.Source), subjectName(r.Core, u.Subject)
			unmended = append(unmended, u)
		}
		// A patch that another module has kept from being given leaves its edits to be done.
		if r.Patch == nil || len(r.Patch.Files) == 0 {
			pending = append(pending, each(r.Edits, named)...)
			continue
		}
		made = append(made, each(r.Edits, named)...)
		for _, f := range r.Updates {
			updates, updated[f.Line()] = append(updates, f.Line()), append(updated[f.Line()], r)
		}
	}
	d.edits("Edits in the patch", made)
	if len(updates) > 0 {
		d.add(heading("Updates in place that the new releases make by themselves"))
	}
	for _, line := range unique(updates) {
		if len(all) > 1 {
			d.item("  ", "%s, in %s", line, d.places(updated[line], fewNames))
		} else {
			d.item("  ", "%s", line)
		}
	}
	d.unmended(unmended)
	d.edits("Edits that the new release may need, which are not in the patch", pending)
	d.tryForward(all)
}

// diff shows a patch that has edits, which unlike a pin cannot be made from a sentence. A comment has it anyway.
func (d *document) diff(all roots) {
	text, _ := combined(all)
	if text != "" && slices.ContainsFunc(all, func(r *bisect.Result) bool { return len(r.Edits) > 0 }) {
		d.fold("The patch", d.audience == terminal, func() { d.add(blank{}, code{"  ", "diff", strings.TrimRight(text, "\n")}, blank{}) })
	}
}

// editedAhead lists the modules that have no regression, and yet edits: those for deprecations.
func (run checkRun) editedAhead() roots {
	return slices.DeleteFunc(slices.Clone(run.results), func(r *bisect.Result) bool { return r.Check.Status == bisect.Regressed || len(r.Edits) == 0 })
}

// edits lists edits by the release that needs them.
func (d *document) edits(title string, all []bisect.Edit) {
	if len(all) == 0 {
		return
	}
	d.add(heading(title))
	type identity struct {
		at     finding.Source
		reason string
	}
	once := each(alike(all, func(e bisect.Edit) identity { return identity{e.Source, e.Reason} }), func(same []bisect.Edit) bisect.Edit { return same[0] })
	for _, same := range alike(once, func(e bisect.Edit) string { return e.Subject + " " + string(e.Release) }) {
		d.para("  For %s %s:", same[0].Subject, point(same[0].Release))
		for _, e := range same {
			d.item("    ", "%s  %s%s", literal.of(e.String()), sentenceEnd(e.Reason), mark(e))
		}
	}
	if slices.ContainsFunc(all, func(e bisect.Edit) bool { return e.DropsSetting || e.IgnoresChanges }) {
		d.para("  Look at those that are marked: a plan does not show all that a setting did.")
	}
}

func mark(e bisect.Edit) span {
	switch {
	case e.DropsSetting:
		return say(" %s", strong.of("(drops a setting)"))
	case e.IgnoresChanges:
		return say(" %s", strong.of("(ignores changes)"))
	}
	return span{}
}

func (d *document) unmended(all []bisect.Unmended) {
	if len(all) == 0 {
		return
	}
	d.add(heading("What no edit mends"))
	type identity struct {
		at   finding.Source
		what string
	}
	// One line of a file fails alike for all its instances, and in all the modules that call it.
	byPlace := alike(all, func(u bisect.Unmended) identity {
		if u.Source == nil {
			return identity{what: u.Summary}
		}
		paths := each(u.Evidence.Telling(), func(a finding.Attribute) string { return a.Path })
		return identity{*u.Source, u.Evidence.Text() + string(u.Evidence.Action) + strings.Join(paths, " ")}
	})
	for _, same := range byPlace {
		u := same[0]
		d.para("  With %s %s: %s%s", u.Subject, point(u.Release), u.Summary, where(u.Source))
		if detail := firstLine(u.Evidence.Detail); detail != "" {
			d.para("    %s", quote.of(detail))
		}
		if u.Reason != "" {
			d.para("    %s", sentence(u.Reason))
		}
		for _, note := range u.Notes[:min(len(u.Notes), fewNames)] {
			d.item("    ", "%s  %s", span{Kind: literal, Style: faint, Text: string(note.Release)}, quote.of(note.Text))
		}
	}
}

// tryForward gives one command for all the modules whose failures look mendable.
func (d *document) tryForward(all roots) {
	hopeful := slices.DeleteFunc(slices.Clone(all), func(r *bisect.Result) bool { return r.TryForward == nil })
	if len(hopeful) == 0 {
		return
	}
	d.add(gap{})
	if len(all) > 1 {
		d.para("Edits may let %s keep the new releases. To look for them, run this check again with %s.", d.places(hopeful, fewNames), literal.of("--forward"))
		return
	}
	d.para("Edits may let the module keep the new release. To look for them:")
	d.command(hopeful[0], append(slices.Clip(hopeful[0].TryForward), "--report", "forward.patch"))
}
