package patch

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// Path is the file's, as the edits of a plain trial have it.
func (c Change) Path() string { return filepath.ToSlash(c.path) }

// After is the file's new content.
func (c Change) After() string { return c.after }

// Union is the changes of several patches as one, by their [Change.Path].
type Union map[string]Merged

// Merged is all the changes to one file.
type Merged struct {
	Change
	// edits are kept, since a diff of the result would join neighbours, and not know one of them when it comes again.
	edits []udiff.Edit
}

// Add takes in all of a patch's changes, or with an error none. Changes to different lines of one file merge.
func (u Union) Add(changes []Change) error {
	added := Union{}
	for _, c := range changes {
		edits, merges := lineEdits(c.before, c.after), true
		if other, shared := u[c.Path()]; shared {
			edits, merges = udiff.Merge(other.edits, edits)
			merges = merges && other.before == c.before
		}
		after, err := udiff.Apply(c.before, edits)
		if err != nil || !merges {
			return fmt.Errorf("another root module needs another change to the same lines of %s", c.Name)
		}
		c.after = after
		added[c.Path()] = Merged{c, edits}
	}
	maps.Copy(u, added)
	return nil
}

// lineEdits has an edit of its own for each line that is only rewritten.
func lineEdits(before, after string) (edits []udiff.Edit) {
	for _, e := range udiff.Lines(before, after) {
		old, rewritten := slices.Collect(strings.Lines(before[e.Start:e.End])), slices.Collect(strings.Lines(e.New))
		if len(old) != len(rewritten) {
			edits = append(edits, e)
			continue
		}
		for i, line := range old {
			edits = append(edits, udiff.Edit{Start: e.Start, End: e.Start + len(line), New: rewritten[i]})
			e.Start += len(line)
		}
	}
	return edits
}
