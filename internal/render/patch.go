package render

import (
	"fmt"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
)

// patchText says in a sentence what a result's patch does, or why there is none.
func patchText(r *bisect.Result) string {
	if len(r.Patch.Files) == 0 {
		return "There is no patch: " + sentenceEnd(r.Patch.Reason)
	}
	versions := each(r.Patch.Moved, func(m bisect.Move) string { return subjectName(r.Core, m.Subject) + " " + string(m.To) })
	paths := each(r.Patch.Files, func(f bisect.PatchedFile) string { return f.Path })
	if len(paths) > fewNames {
		paths = []string{count(len(paths), "file")}
	}
	if edits := len(r.Edits); edits > 0 {
		return fmt.Sprintf("The patch %smakes %s. After it, a plain init and plan do what they did with the old releases. It changes %s.",
			around("gives ", strings.Join(versions, ", "), ", and "), count(edits, "edit"), strings.Join(paths, ", "))
	}
	return fmt.Sprintf("The patch gives %s. A trial of that, with all else as it is now, worked. It changes %s.", strings.Join(versions, ", "), strings.Join(paths, ", "))
}

func (d *document) patch(r *bisect.Result) {
	if r.Patch != nil {
		d.add(gap{})
		d.para("%s", patchText(r))
	}
}
