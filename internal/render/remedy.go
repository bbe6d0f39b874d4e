package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/release"
)

// remedy says what works in the modules that have regressions.
func (d *document) remedy(run checkRun) {
	all := run.regressed
	d.once(all, d.moved)
	d.working(all)
	d.patches(all)
	d.remarks(all)
	for _, r := range all {
		if d.audience == archive && len(all) == 1 && len(r.ExtraTrials) > 0 {
			d.fold("Sets of releases that were tried", false, func() { d.trialTable(r, r.ExtraTrials) })
		}
	}
}

// working has one line for modules that agree on the version of each subject that they share.
func (d *document) working(all roots) {
	type set = map[string]release.Version
	var merged []set
	setOf := map[*bisect.Result]set{}
	for _, r := range all {
		own := set{}
		maps.Copy(own, r.Check.Modules.Working)
		for p, v := range r.Check.Working {
			own[subjectName(r.Core, string(p))] = v
		}
		if r.Check.Since != "" || len(own) == 0 {
			continue
		}
		i := slices.IndexFunc(merged, func(other set) bool { return agree(own, other) })
		if i < 0 {
			i, merged = len(merged), append(merged, set{})
		}
		maps.Copy(merged[i], own)
		setOf[r] = merged[i]
	}
	d.lines(all, span{}, func(r *bisect.Result) []string {
		end := "newest"
		if r.Check.Oldest != nil {
			end = "lowest"
		}
		if setOf[r] == nil {
			return nil
		}
		unedited := ""
		if len(r.Edits) > 0 {
			unedited = " without edits"
		}
		return []string{fmt.Sprintf("The %s versions that work%s: %s", end, unedited, strings.Join(releaseNames(setOf[r]), ", "))}
	})
}

func agree(a, b map[string]release.Version) bool {
	for name, v := range a {
		if cmp.Or(b[name], v) != v {
			return false
		}
	}
	return true
}

// releaseNames lists releases as "hashicorp/aws 5.0.0".
func releaseNames(byName map[string]release.Version) []string {
	return each(slices.Sorted(maps.Keys(byName)), func(name string) string { return name + " " + string(byName[name]) })
}

// patches says what the patches of some modules do as one.
func (d *document) patches(all roots) {
	d.forward(all)
	_, leftOut := combined(all)
	lacksFiles := func(r *bisect.Result) bool { return r.Patch == nil || len(r.Patch.Files) == 0 }
	patched := slices.DeleteFunc(slices.Clone(all), func(r *bisect.Result) bool { return lacksFiles(r) || slices.Contains(leftOut, r) })
	if len(patched) > 0 {
		d.patch(mergePatches(patched))
	}
	d.once(all, func(r *bisect.Result) {
		if lacksFiles(r) {
			d.patch(r)
		}
	})
	for _, r := range leftOut {
		d.para("%s", leftOutText(r))
	}
}

// mergePatches is the first result with the patches of all, in which what they have alike stands once.
func mergePatches(all roots) *bisect.Result {
	merged, patch := *all[0], bisect.Patch{}
	var edits []bisect.Edit
	for _, r := range all {
		for _, m := range r.Patch.Moved {
			patch.Moved = append(patch.Moved, bisect.Move{Subject: m.Subject, To: m.To})
		}
		patch.Files = append(patch.Files, r.Patch.Files...)
		for _, e := range r.Edits {
			edits = append(edits, bisect.Edit{Source: *rooted(r.Module, &e.Source), Reason: e.Reason})
		}
	}
	patch.Moved, patch.Files = unique(patch.Moved), unique(patch.Files)
	merged.Patch, merged.Edits = &patch, unique(edits)
	return &merged
}
