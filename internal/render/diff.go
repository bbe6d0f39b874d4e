package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
)

// combined joins the modules' parts of a patch, which agree on each file that they share. Only modules of different
// repositories can differ on a path, and the later is then left out whole.
func combined(results []*bisect.Result) (text string, leftOut []*bisect.Result) {
	diffs := map[string]string{}
	var all strings.Builder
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
				diffs[f.Path] = f.Diff
				all.WriteString(f.Diff)
			}
		}
	}
	return all.String(), leftOut
}

func leftOutText(r *bisect.Result) string {
	return fmt.Sprintf("The patch leaves out %s, which has a file of the same path in another repository: check it by itself.", r.Place())
}

// Patch is not made inert, since git takes the lines as they stand. Git passes over what comes before the first file.
func Patch(results []*bisect.Result) string {
	text, leftOut := combined(results)
	var comments strings.Builder
	comment := func(line string) { comments.WriteString("# " + Inert(oneLine(line)) + "\n") }
	for _, r := range leftOut {
		comment(leftOutText(r))
	}
	for _, r := range results {
		switch {
		case r.Patch == nil:
		case r.Patch.Reason != "" && text != "":
			comment("The patch leaves out " + r.Place() + ": " + r.Patch.Reason)
		case len(r.Patch.Notes) > 0:
			comment("For the module in " + r.Place() + ": " + strings.Join(r.Patch.Notes, "; "))
		}
	}
	return comments.String() + text
}
