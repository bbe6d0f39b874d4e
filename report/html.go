package report

import (
	_ "embed"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/release"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
)

func writeHTML(w io.Writer, results []*bisect.Result) error {
	t, err := template.New("page").Funcs(template.FuncMap{
		"css": func() template.CSS { return template.CSS(pageCSS) }, "inc": func(i int) int { return i + 1 },
		"headline": headline, "aside": aside, "effort": effort, "exhibits": exhibits, "others": others, "further": further, "culpritLines": culpritLines, "movedRows": movedRows, "movedTitle": movedTitle,
		"toDo": toDo, "mainToDo": mainToDo, "axisOf": axisOf, "point": point, "culprits": culprits, "shell": Shell,
		"mark": Mark, "span": span, "shown": shown, "count": count, "duration": duration, "sentence": sentence, "sentenceEnd": sentenceEnd,
		"tiles": tiles, "windows": windows, "strip": strip, "trialName": trialName, "rest": otherAttributes,
		"evident": evident, "remark": remark, "structure": structure,
		"hopText": hopText, "flakyText": flakyText, "reductionText": reductionText, "leftoversText": leftoversText,
		"unaccountedText": unaccountedText, "unaccountedList": unaccountedList,
		"isCheck": isCheck, "tally": tally, "standing": standing, "standingMark": standingMark, "tone": tone, "grid": newGrid,
		"rules": rules, "inside": inside, "coverage": coverage, "workingText": workingText, "togetherText": togetherText, "fixedText": fixedText,
		"labels": func(b bisect.Boundary) []string {
			before, after := labels(b)
			return []string{before, after}
		},
		"trials":    func(r *bisect.Result) []bisect.Trial { return slices.Concat(r.Trials, r.ExtraTrials) },
		"leftovers": func(r *bisect.Result) string { return plain(func(p *page) { p.leftovers(r.Leftovers) }) },
	}).Parse(pageHTML)
	if err != nil {
		return err
	}
	var out strings.Builder
	if err := t.Execute(&out, results); err != nil {
		return err
	}
	_, err = io.WriteString(w, redact.Printable(out.String()))
	return err
}

// strip has a tile for each release, but one for a long run of untried releases: a big provider has hundreds.
func strip(r *bisect.Result) (all []window) {
	rest := tiles(r)
	for _, w := range windows(rest) {
		if w.Verdict == "" && w.Size > 3 && len(r.Trials) > 0 && len(r.Hops) == 0 {
			all = append(all, w)
		} else {
			for _, t := range rest[:w.Size] {
				all = append(all, window{t, point(t.Version), 1})
			}
		}
		rest = rest[w.Size:]
	}
	return all
}

// otherAttributes are those that say less about a change than its telling ones.
func otherAttributes(f finding.Finding) []finding.Attribute {
	telling := evident(f)
	return slices.DeleteFunc(slices.Clone(f.Attributes), func(a finding.Attribute) bool { return slices.Contains(telling, a) })
}

// grid is a check's modules against their providers.
type grid struct {
	Providers []string
	Rows      []gridRow
}

type gridRow struct {
	*bisect.Result
	Cells []gridCell
}

type gridCell struct {
	Tone                 bisect.Verdict
	Sign, Versions, Note string
}

func newGrid(results []*bisect.Result) (g grid) {
	names := map[release.Provider]string{}
	for _, r := range results {
		for p := range r.Check.Locked {
			names[p] = p.Short(r.Core)
		}
	}
	providers := slices.Sorted(maps.Keys(names))
	for _, p := range providers {
		g.Providers = append(g.Providers, names[p])
	}
	for _, r := range results {
		row := gridRow{Result: r}
		for _, p := range providers {
			row.Cells = append(row.Cells, newGridCell(r.Check, p))
		}
		g.Rows = append(g.Rows, row)
	}
	return g
}

func newGridCell(c *bisect.Checked, p release.Provider) gridCell {
	locked, newest := c.Locked[p], c.Newest[p]
	if locked == "" {
		return gridCell{}
	}
	cell := gridCell{Sign: Mark(""), Versions: join(slices.Compact([]release.Version{locked, newest}), " → "), Note: "not seen to work"}
	// A provider's oldest regression, which comes last here, says how far it works.
	newestFirst := func(x, y bisect.Regressor) int { return y.Boundaries[0].After.Compare(x.Boundaries[0].After) }
	for _, x := range slices.SortedStableFunc(slices.Values(c.Regressions), newestFirst) {
		if x.Subject != string(p) && !slices.Contains(x.Lockstep, p) {
			continue
		}
		b := x.Boundaries[0]
		cell.Tone, cell.Sign, cell.Note = bisect.Bad, Mark(bisect.Bad), "bad from "+string(b.After)
		if len(b.Untested) > 0 {
			cell.Note = "bad by " + string(b.After)
		}
		if x.KnownSince != "" {
			cell.Tone, cell.Sign, cell.Note = bisect.Untestable, "!", cell.Note+", known"
		}
	}
	if cell.Tone == "" && c.Working[p] == newest {
		cell.Tone, cell.Sign, cell.Note = bisect.Good, Mark(bisect.Good), "works"
		if slices.ContainsFunc(c.Fixed, func(old bisect.Remembered) bool { return old.Provider == p }) {
			cell.Note = "fixed"
		}
	}
	return cell
}
