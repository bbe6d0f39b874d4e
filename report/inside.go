package report

import (
	"fmt"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// lead is a note or a commit from a provider's or a module's repository. Its text is untrusted.
type lead struct{ Label, Text, Link string }

// leads are those of one kind, under a title that says what they are worth.
type leads struct {
	Title string
	Items []lead
}

// inside says what changed between a boundary's two releases.
func inside(b bisect.Boundary) (all []leads) {
	if c := b.Commit; c != nil {
		found := leads{Title: "The commit, found by trials of builds", Items: []lead{{trial.ShortHash(c.After), c.Title, c.Link}}}
		if len(c.Untested) > 0 {
			found.Title = fmt.Sprintf("This commit, or one of the %d before it that cannot be tested", len(c.Untested))
		}
		all = append(all, found)
	}
	notes, suspects := leads{Title: "Release notes that name it (suspects, not proof)"}, leads{Title: "Suspect commits (not proof)"}
	for _, note := range b.Notes {
		notes.Items = append(notes.Items, lead{Label: string(note.Release), Text: note.Text})
	}
	for _, s := range b.Suspects {
		suspects.Items = append(suspects.Items, lead{trial.ShortHash(s.Commit), s.Title, s.Link})
	}
	if len(notes.Items) > 0 {
		all = append(all, notes)
	}
	if len(suspects.Items) > 0 && b.Commit == nil {
		all = append(all, suspects)
	}
	return all
}

func (p *page) inside(b bisect.Boundary) {
	for _, group := range inside(b) {
		p.line("\n  %s", group.Title)
		for _, item := range group.Items {
			p.line("    %s  %s", p.paint(faint, item.Label), item.Text)
			if item.Link != "" {
				p.line("      %s", p.paint(faint, item.Link))
			}
		}
	}
}

func (d *document) inside(b bisect.Boundary) {
	for _, group := range inside(b) {
		d.para("%s:", group.Title)
		for _, item := range group.Items {
			d.para("- %s %s %s", code(item.Label), code(item.Text), link(item.Link))
		}
	}
}
