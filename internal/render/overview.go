package render

import (
	"maps"
	"slices"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/release"
)

// module is how one module of a check stands. Index is that of its first section.
type module struct {
	status
	Index          int
	Place, Summary string
	Cells          []cell
}

// cell is how a module stands with one provider.
type cell struct {
	Tone                 bisect.Verdict
	Sign, Versions, Note string
}

// overviewOf has a column for each provider only in an archive.
func (d *document) overviewOf(run checkRun) (all overview) {
	names := map[release.Provider]string{}
	for _, r := range run.results {
		for p := range r.Check.Locked {
			if d.audience == archive {
				names[p] = p.Short(r.Core)
			}
		}
	}
	providers := slices.Sorted(maps.Keys(names))
	all.Providers = each(providers, func(p release.Provider) string { return names[p] })
	sections := map[*bisect.Result]int{}
	for i, e := range slices.Backward(run.entries) {
		for _, r := range e.roots {
			sections[r] = i
		}
	}
	for _, r := range run.results {
		m := module{status: statusOf(r.Check), Index: sections[r], Place: r.Place(), Summary: moduleText(r)}
		m.Cells = each(providers, func(p release.Provider) cell { return cellOf(r.Check, p) })
		all.Modules = append(all.Modules, m)
	}
	return all
}

func cellOf(c *bisect.Checked, p release.Provider) cell {
	locked, newest := c.Locked[p], c.Newest[p]
	if c.Oldest != nil {
		return lowerBoundCell(c, p)
	}
	if locked == "" {
		return cell{}
	}
	out := cell{Sign: Mark(""), Versions: join(slices.Compact([]release.Version{locked, newest}), " → "), Note: "not seen to work"}
	// A provider's oldest regression, which comes last here, says how far it works.
	newestFirst := func(x, y bisect.Regressor) int { return y.Boundaries[0].After.Compare(x.Boundaries[0].After) }
	for _, x := range slices.SortedStableFunc(slices.Values(c.Regressions), newestFirst) {
		if x.Subject != string(p) && !slices.Contains(x.Lockstep, p) {
			continue
		}
		b := x.Boundaries[0]
		out.Tone, out.Sign, out.Note = bisect.Bad, Mark(bisect.Bad), "bad from "+string(b.After)
		if len(b.Untested) > 0 {
			out.Note = "bad by " + string(b.After)
		}
		if x.KnownSince != "" {
			out.Tone, out.Sign, out.Note = bisect.Untestable, knownSign, out.Note+", known"
		}
	}
	if out.Tone == "" && c.Working[p] == newest {
		out.Tone, out.Sign, out.Note = bisect.Good, Mark(bisect.Good), "works"
		if slices.ContainsFunc(c.Fixed, func(old bisect.Remembered) bool { return old.Provider == p }) {
			out.Note = "fixed"
		}
	}
	return out
}

func lowerBoundCell(c *bisect.Checked, p release.Provider) cell {
	allowed, works := c.Oldest[string(p)], c.Working[p]
	switch {
	case allowed == "":
		return cell{}
	case works == "":
		return cell{Sign: Mark(""), Versions: string(allowed), Note: "not seen to work"}
	case works == allowed:
		return cell{Tone: bisect.Good, Sign: Mark(bisect.Good), Versions: string(allowed), Note: "works"}
	}
	return cell{Tone: bisect.Bad, Sign: Mark(bisect.Bad), Versions: "allows " + string(allowed), Note: "needs " + string(works)}
}

// Checked is one line for a module of a check that has just ended. Only the history can tell whether a regression is new.
func (t Terminal) Checked(r *bisect.Result) string {
	s := statusOf(r.Check)
	text := string(r.Check.Status)
	if r.Check.Status == bisect.Regressed {
		text = moduleText(r)
	}
	return t.span(say("%s %s: %s", toned(s.Tone, s.Sign), oneLine(r.Place()), oneLine(text)))
}
