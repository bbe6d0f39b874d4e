package render

import (
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/bisect"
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
	if len(b.Notes) > 0 {
		d.para("\n  Release notes that name it (suspects, not proof)")
	}
	for _, note := range b.Notes {
		lead(string(note.Release), note.Text, "")
	}
	if len(b.Suspects) > 0 && b.Commit == nil {
		d.para("\n  Suspect commits (not proof)")
		for _, s := range b.Suspects {
			lead(trial.ShortHash(s.Commit), s.Title, s.Link)
		}
	}
}
