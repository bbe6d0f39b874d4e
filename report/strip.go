package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/release"
)

// Mark is the sign for a verdict. The signs differ in shape, so they need no colour.
func Mark(v bisect.Verdict) string {
	return cmp.Or(map[bisect.Verdict]string{bisect.Good: "✓", bisect.Bad: "✗", bisect.Untestable: "?"}[v], "·")
}

// tile is one release of a strip.
type tile struct {
	bisect.Release
	Sign, What string
	// Order numbers the trials that ran it, and Edge is set just after a boundary.
	Order []int
	Edge  bool
}

func tiles(r *bisect.Result) (all []tile) {
	letters, failures := failureMarks(r)
	for _, rel := range r.Releases {
		t, reason := tile{Release: rel, Sign: Mark(rel.Verdict), What: cmp.Or(string(rel.Verdict), "not tried")}, ""
		for i, trial := range r.Trials {
			if trial.Version == rel.Version {
				t.Order, reason = append(t.Order, i+1), cmp.Or(reason, firstLine(trial.Reason))
			}
		}
		if letter, ok := letters[rel.Version]; ok {
			t.Sign, reason = string(letter), distinct(failures, int(letter-'A'))
		}
		if reason != "" {
			t.What += ": " + reason
		}
		t.Edge = slices.ContainsFunc(r.Boundaries, func(b bisect.Boundary) bool { return b.After == rel.Version })
		all = append(all, t)
	}
	return all
}

// distinct is a failure's summary, with the start of its detail if another has the same.
func distinct(failures []bisect.Failure, i int) string {
	f := failures[i]
	if others := slices.Delete(slices.Clone(failures), i, i+1); slices.ContainsFunc(others, func(g bisect.Failure) bool { return g.Summary == f.Summary }) {
		return strings.TrimSuffix(f.Summary+": "+firstLine(f.Evidence.Detail), ": ")
	}
	return f.Summary
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// window is a run of like releases, described by its first.
type window struct {
	tile
	Span string
	Size int
}

func windows(rest []tile) (all []window) {
	for len(rest) > 0 {
		w := window{rest[0], point(rest[0].Version), 1}
		for w.Size < len(rest) && rest[w.Size].Sign == w.Sign {
			w.Size++
		}
		if w.Size > 1 {
			w.Span += " to " + point(rest[w.Size-1].Version)
		}
		all, rest = append(all, w), rest[w.Size:]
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
