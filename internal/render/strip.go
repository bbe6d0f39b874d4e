package render

import (
	"cmp"
	"slices"
	"unicode/utf8"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/release"
)

// Mark is the sign for a verdict. The signs differ in shape, so they need no colour.
func Mark(v bisect.Verdict) string {
	return cmp.Or(map[bisect.Verdict]string{bisect.Good: "✓", bisect.Bad: "✗", bisect.Untestable: "?"}[v], "·")
}

// tile is one release of a strip, or a run of like releases that is described by its first.
type tile struct {
	bisect.Release
	Range, Sign, What string
	Size              int
	// Order numbers the trials that ran it, and Edge is set just after a boundary.
	Order []int
	Edge  bool
}

// strip is for an archive, which has room to name each release.
func (d *document) strip(r *bisect.Result) {
	d.add(strip{Tiles: shortened(r), Legend: len(r.Trials) > 0})
}

// sweep shows every release as one sign, and under that each window of like releases.
func (d *document) sweep(r *bisect.Result) {
	releases := tiles(r)
	if d.audience == terminal {
		d.add(strip{Tiles: releases})
	}
	width := 2*widestVersion(releases) + 4
	all := table{Class: "windows", Head: []string{"", "releases", "verdict"}}
	for _, w := range windows(releases) {
		all.Rows = append(all.Rows, say("  %s %s %s", toned(w.Verdict, w.Sign), literal.of(pad(w.Range, width)), w.What))
	}
	d.add(all)
}

func widestVersion(tiles []tile) (width int) {
	for _, t := range tiles {
		width = max(width, utf8.RuneCountInString(string(t.Version)))
	}
	return width
}

func tiles(r *bisect.Result) (all []tile) {
	letters, failures := failureMarks(r)
	for _, rel := range r.Releases {
		t, reason := tile{Release: rel, Range: point(rel.Version), Size: 1, Sign: Mark(rel.Verdict), What: cmp.Or(string(rel.Verdict), "not tried")}, ""
		for i, trial := range r.Trials {
			if trial.Version == rel.Version {
				t.Order, reason = append(t.Order, i+1), cmp.Or(reason, firstLine(trial.Reason))
			}
		}
		if letter, ok := letters[rel.Version]; ok {
			t.Sign, reason = string(letter), distinct(failures, int(letter-'A'))
		}
		t.What += around(": ", reason, "")
		t.Edge = slices.ContainsFunc(r.Boundaries, func(b bisect.Boundary) bool { return b.After == rel.Version })
		all = append(all, t)
	}
	return all
}

// distinct is a failure's summary, with the start of its detail if another has the same.
func distinct(failures []bisect.Failure, i int) string {
	f := failures[i]
	if others := slices.Delete(slices.Clone(failures), i, i+1); slices.ContainsFunc(others, func(g bisect.Failure) bool { return g.Summary == f.Summary }) {
		return f.Summary + around(": ", firstLine(f.Evidence.Detail), "")
	}
	return f.Summary
}

// windows has a tile for each run of like releases.
func windows(tiles []tile) (all []tile) {
	for _, t := range tiles {
		if last := len(all) - 1; last >= 0 && all[last].Sign == t.Sign {
			all[last].Size++
			all[last].Range = point(all[last].Version) + " to " + t.Range
		} else {
			all = append(all, t)
		}
	}
	return all
}

// shortened has a tile for each release, but one for a long run of untried releases: a big provider has hundreds.
func shortened(r *bisect.Result) (all []tile) {
	rest := tiles(r)
	for _, w := range windows(rest) {
		if w.Verdict == "" && w.Size > 3 && len(r.Trials) > 0 && len(r.Hops) == 0 {
			all = append(all, w)
		} else {
			all = append(all, rest[:w.Size]...)
		}
		rest = rest[w.Size:]
	}
	return all
}

// failureMarks gives each bad release of a sweep the letter of its failure, and returns the failures in the order of
// their letters. With only one failure no letters are needed, and it returns none.
func failureMarks(r *bisect.Result) (marks map[release.Version]rune, failures []bisect.Failure) {
	if r.Failure == nil || r.Command != "sweep" {
		return nil, nil
	}
	all := append([]bisect.Failure{*r.Failure}, r.OtherFailures...)
	marks = map[release.Version]rune{}
	var order []int
	for _, rel := range r.Releases {
		i := slices.IndexFunc(all, func(f bisect.Failure) bool { return !f.SetAside && slices.Contains(f.Versions, rel.Version) })
		if rel.Verdict != bisect.Bad || i < 0 {
			continue
		}
		if !slices.Contains(order, i) && len(order) < 26 {
			order, failures = append(order, i), append(failures, all[i])
		}
		if at := slices.Index(order, i); at >= 0 {
			marks[rel.Version] = rune('A' + at)
		}
	}
	if len(failures) < 2 {
		return nil, nil
	}
	return marks, failures
}
