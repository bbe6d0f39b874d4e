package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
)

// combined is the patches of several modules as one. A module whose patch would change a file in another way than an
// earlier one's does is left out whole, since half of its versions were never tried.
func combined(results []*bisect.Result) (text string, leftOut []*bisect.Result) {
	diffs := map[string]string{}
	for _, r := range results {
		if r.Patch == nil {
			continue
		}
		if slices.ContainsFunc(r.Patch.Files, func(f bisect.PatchedFile) bool { return cmp.Or(diffs[f.Path], f.Diff) != f.Diff }) {
			leftOut = append(leftOut, r)
			continue
		}
		for _, f := range r.Patch.Files {
			if diffs[f.Path] == "" {
				diffs[f.Path], text = f.Diff, text+f.Diff
			}
		}
	}
	return text, leftOut
}

func leftOutText(r *bisect.Result) string {
	return fmt.Sprintf("The patch leaves out %s, which needs another change to the same file: apply it, and check again.", r.Place())
}

// Patch is not made inert, since git takes the lines as they stand. Git passes over what comes before the first file.
func Patch(results []*bisect.Result) string {
	text, leftOut := combined(results)
	for _, r := range results {
		if r.Patch != nil && len(r.Patch.Notes) > 0 {
			text = "# " + oneLine("For the module in "+r.Place()+": "+strings.Join(r.Patch.Notes, "; ")) + "\n" + text
		}
	}
	for _, r := range leftOut {
		text = "# " + Inert(oneLine(leftOutText(r))) + "\n" + text
	}
	return text
}
