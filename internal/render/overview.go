package render

import (
	"maps"
	"slices"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/release"
)

// module is how one module of a check stands. It borrows the colour of a verdict, Tone.
type module struct {
	Index                          int
	Place, Sign, Standing, Summary string
	Tone                           bisect.Verdict
	Cells                          []cell
}

// cell is how a module stands with one provider.
type cell struct {
	Tone                 bisect.Verdict
	Sign, Versions, Note string
}

// knownSign tells what fails in a known way from that about which nothing is known.
const knownSign = "!"

// overviewOf has a column for each provider only in an archive.
func (d *document) overviewOf(results []*bisect.Result) (all overview) {
	names := map[release.Provider]string{}
	for _, r := range results {
		for p := range r.Check.Locked {
			if d.audience == archive {
				names[p] = p.Short(r.Core)
			}
		}
	}
	providers := slices.Sorted(maps.Keys(names))
	for _, p := range providers {
		all.Providers = append(all.Providers, names[p])
	}
	for i, r := range results {
		c := r.Check
		m := module{Index: i, Place: r.Place(), Standing: standing(c), Summary: moduleText(r), Tone: bisect.Untestable, Sign: Mark(bisect.Untestable)}
		switch {
		case c.Status == bisect.Clean:
			m.Tone, m.Sign = bisect.Good, Mark(bisect.Good)
		case c.New():
			m.Tone, m.Sign = bisect.Bad, Mark(bisect.Bad)
		case c.Status == bisect.Broken || c.Status == bisect.Regressed:
			m.Sign = knownSign
		}
		for _, p := range providers {
			m.Cells = append(m.Cells, cellOf(c, p))
		}
		all.Modules = append(all.Modules, m)
	}
	return all
}

func cellOf(c *bisect.Checked, p release.Provider) cell {
	locked, newest := c.Locked[p], c.Newest[p]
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
