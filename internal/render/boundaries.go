package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/trial"
)

func (d *document) boundaries(all []bisect.Boundary) {
	d.group("boundaries", func() {
		for _, b := range all {
			d.add(sides(b))
			d.inside(b)
		}
	})
}

func sides(b bisect.Boundary) boundary {
	before, after := bisect.Good, bisect.Bad
	if b.Kind == bisect.Fix {
		before, after = after, before
	}
	fields := boundary{{"last " + string(before), toned(before, point(b.Before))}, {"first " + string(after), toned(after, point(b.After))}}
	if len(b.Untested) > 0 {
		fields = slices.Insert(fields, 1, field{"untestable", toned(bisect.Untestable, briefly(b.Untested))})
	}
	if b.Compare != "" {
		fields = append(fields, field{"compare", link.of(b.Compare)})
	}
	return fields
}

// inside says what changed between a boundary's two releases, under titles that say what each lead is worth.
func (d *document) inside(b bisect.Boundary) {
	lead := func(label, text, url string) {
		line := say("%s  %s", span{Kind: literal, Style: faint, Text: label}, quote.of(text))
		if url != "" {
			line = say("%s\n      %s", line, span{Kind: link, Style: faint, Text: url})
		}
		d.item("    ", "%s", line)
	}
	if c := b.Commit; c != nil {
		title := "The commit, found by trials of builds"
		if len(c.Untested) > 0 {
			title = fmt.Sprintf("This commit, or one of the %d before it that cannot be tested", len(c.Untested))
		}
		d.para("\n  %s", title)
		lead(trial.ShortHash(c.After), c.Title, c.Link)
	}
	for _, c := range leads(d, "API calls that differ", b.Calls) {
		lead(c.ResourceType, c.Operation+": "+callChange(b, c), "")
	}
	for _, note := range leads(d, "Release notes that name it (suspects, not proof)", b.Notes) {
		lead(string(note.Release), note.Text, "")
	}
	if b.Commit == nil {
		for _, s := range leads(d, "Suspect commits (not proof)", b.Suspects) {
			lead(trial.ShortHash(s.Commit), s.Title, s.Link)
		}
	}
	for _, moved := range leads(d, "Dependencies that moved in go.mod, the likeliest first (not proof)", b.Dependencies) {
		text := moved.From + " → " + moved.To
		if moved.Imported {
			text += ", which the resource's source imports"
		}
		d.item("    ", "%s  %s", quote.of(moved.Module), quote.of(text))
	}
}

// fewLeads is how many of each kind a terminal gets, so that they leave the advice on the screen.
const fewLeads = 2

// leads writes the title of some, if there are any, and returns those to show under it.
func leads[T any](d *document, title string, all []T) []T {
	if d.audience == terminal && len(all) > fewLeads {
		title, all = title+"; --report FILE.md has more", all[:fewLeads]
	}
	if len(all) > 0 {
		d.para("\n  %s", title)
	}
	return all
}

func callChange(b bisect.Boundary, c finding.CallDifference) string {
	before, after := point(b.Before), point(b.After)
	more, fewer, most, least := after, before, c.After, c.Before
	if c.Before > c.After {
		more, fewer, most, least = before, after, c.Before, c.After
	}
	switch c.Change {
	case finding.OnlyOne:
		return fmt.Sprintf("only %s calls it", more)
	case finding.MoreOften:
		return fmt.Sprintf("%s makes %d such calls, and %s makes %d", more, most, fewer, least)
	case finding.Repeated:
		return fmt.Sprintf("%s repeats it until it fails (%d times, against %d in %s)", more, most, least, fewer)
	}
	var parts []string
	if len(c.Added) > 0 {
		parts = append(parts, fmt.Sprintf("only %s sends %s", after, strings.Join(c.Added, ", ")))
	}
	if len(c.Dropped) > 0 {
		parts = append(parts, fmt.Sprintf("only %s sends %s", before, strings.Join(c.Dropped, ", ")))
	}
	return strings.Join(parts, "; ")
}
