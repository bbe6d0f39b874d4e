package render

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
)

// check has a section for each module. A file has an overview before them, and a terminal the tally after them.
func (d *document) check(results []*bisect.Result) {
	all := d.overviewOf(results)
	d.add(all)
	for i, r := range results {
		// The overview says all that a step summary needs of a module that has nothing to show.
		if d.audience != public || r.Failure != nil || len(r.Check.Fixed)+len(r.Notes)+len(r.Leftovers)+len(r.Unaccounted) > 0 {
			d.add(section{all.Modules[i], d.collect(func() { d.module(r) })})
		}
	}
	if d.audience == terminal {
		d.para("%s", strong.of(d.Title+"."))
	}
}

func (d *document) module(r *bisect.Result) {
	c := r.Check
	if d.audience != terminal {
		d.add(alerts(r)...)
	}
	if c.Status != bisect.Regressed {
		d.withoutRegression(r)
	}
	for _, x := range c.Regressions {
		d.regression(x)
	}
	if c.Status == bisect.Regressed {
		d.moved(r)
		if c.Since == "" {
			d.para("%s", "The newest versions that work: "+strings.Join(held(r.Core, "", c.Working, c.Modules.Working), ", ")+".")
		}
		d.patch(r)
	}
	for _, old := range c.Fixed {
		d.para("%s %s.", toned(bisect.Good, "Fixed:"), fixedText(r, old))
	}
	d.notes(r)
	d.unaccounted(r)
	switch {
	case d.audience != archive:
	case len(c.Regressions) == 0:
		d.trials(r, false)
	case len(r.ExtraTrials) > 0:
		d.fold("Sets of releases that were tried", false, func() { d.trialTable(r, r.ExtraTrials) })
	}
}

func (d *document) withoutRegression(r *bisect.Result) {
	d.para("%s", headline(r))
	if d.audience == archive {
		d.result(r, false)
		return
	}
	d.moved(r)
	if r.Failure != nil {
		d.failure(*r.Failure)
	}
	d.whatToDo(r)
}

func (d *document) regression(x bisect.Regressor) {
	isNew := x.KnownSince == ""
	if !isNew && d.audience != archive {
		d.para("%s", knownSince(x)+gist(x.Result))
		return
	}
	d.fold(knownSince(x)+headline(x.Result), isNew, func() {
		d.result(x.Result, false)
		var together []string
		for _, p := range x.Together {
			together = append(together, strings.TrimSpace(p.Short(x.Core)+" "+string(x.Held[p])))
		}
		d.optional(around("It shows only together with ", strings.Join(together, " and "), "."))
		if d.audience == archive {
			d.trials(x.Result, true)
		}
		if d.audience == public {
			d.fold("For a bug report", false, func() { d.bugForm(x.Result) })
		} else {
			d.repeat(x.Result)
		}
	})
}

func knownSince(x bisect.Regressor) string { return around("Known since ", x.KnownSince, ": ") }

// standing is a module's status, with regressions told apart by the history.
func standing(c *bisect.Checked) string {
	switch {
	case c.Status != bisect.Regressed:
		return string(c.Status)
	case c.New():
		return "new regression"
	}
	return "known regression"
}

// tally sums up a check, as in "3 modules: 1 new regression, 2 clean".
func tally(results []*bisect.Result) string {
	counts := map[string]int{}
	for _, r := range results {
		counts[standing(r.Check)]++
		counts["fixed"] += len(r.Check.Fixed)
	}
	plurals := map[string]string{"new regression": "new regressions", "known regression": "known regressions", "error": "errors"}
	var parts []string
	for _, name := range []string{"new regression", "known regression", "broken", "unknown", "error", "clean", "excluded", "fixed"} {
		if n := counts[name]; n == 1 {
			parts = append(parts, "1 "+name)
		} else if n > 1 {
			parts = append(parts, fmt.Sprintf("%d %s", n, cmp.Or(plurals[name], name)))
		}
	}
	return count(len(results), "module") + ": " + strings.Join(parts, ", ")
}

func fixedText(r *bisect.Result, old bisect.Remembered) string {
	return fmt.Sprintf("what %s %s broke, first seen on %s, works with %s", old.Provider.Short(r.Core), old.FirstBad, old.Since, cmp.Or(r.Check.Working[old.Provider], r.Check.Modules.Working[string(old.Provider)]))
}

// moduleText is a checked module's answer in one line.
func moduleText(r *bisect.Result) string {
	if len(r.Check.Regressions) == 0 {
		return gist(r)
	}
	var all []string
	for _, x := range r.Check.Regressions {
		all = append(all, headline(x.Result))
	}
	return strings.Join(all, " ")
}
