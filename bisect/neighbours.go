package bisect

import (
	"cmp"
	"slices"
)

// withdrawUntried takes back each patch that changes a file which another module reads, unless that module's own patch
// has the same change, and so has tried it. A module that could not be opened has no session.
func withdrawUntried(sessions []*session, results []*Result) {
	diffOf := func(r *Result, name string) string {
		for _, f := range cmp.Or(r.Patch, &Patch{}).Files {
			if f.Path == name {
				return f.Diff
			}
		}
		return ""
	}
	for i, s := range sessions {
		r := results[i]
		if s == nil || r.Patch == nil || len(r.Patch.Files) == 0 {
			continue
		}
		for _, c := range s.patch.Changes {
			for k, other := range sessions {
				if other == nil || !slices.Contains(c.Readers, other.job.Dir) || diffOf(results[k], c.Name) == diffOf(r, c.Name) {
					continue
				}
				r.Notes = slices.DeleteFunc(r.Notes, func(note string) bool { return slices.Contains(r.Patch.Notes, note) })
				r.Patch = &Patch{Reason: s.untriedIn(other.job.Dir, c)}
				// An earlier patch may have rested on this one.
				withdrawUntried(sessions, results)
				return
			}
		}
	}
}
