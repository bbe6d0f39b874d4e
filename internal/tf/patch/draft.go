package patch

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/tf/root"
)

// Draft makes the patch that gives a remedy, as far as a trial needs it. It may change nothing.
func (mod Module) Draft(ctx context.Context, remedy search.Remedy) (search.Draft, error) {
	m, err := mod.edit(ctx, remedy)
	if err != nil {
		return search.Draft{}, err
	}
	plain, changes, err := m.plain()
	return search.Draft{Plain: plain, Before: func(at finding.Source) finding.Source {
		path := root.Resolved(m.files.Unmirror(filepath.Join(m.owned.Root().Dir, at.File)))
		if i := slices.IndexFunc(changes, func(c Change) bool { return c.path == path }); i >= 0 {
			at.Line = changes[i].lineBefore(at.Line)
		}
		return at
	}}, err
}

// lineBefore is the line that one of the changed file comes from. A new line has that of what it replaces, or of the one before it.
func (c Change) lineBefore(line int) int {
	unspaced := strings.NewReplacer(" ", "", "\t", "")
	before, shift := unspaced.Replace(c.before), 0
	for _, e := range udiff.Lines(before, unspaced.Replace(c.after)) {
		first := 1 + strings.Count(before[:e.Start], "\n")
		removed, added := strings.Count(before[e.Start:e.End], "\n"), strings.Count(e.New, "\n")
		switch {
		case line-shift < first:
			return line - shift
		case line-shift < first+added:
			return max(1, min(line-shift, first+removed-1))
		}
		shift += added - removed
	}
	return line - shift
}
