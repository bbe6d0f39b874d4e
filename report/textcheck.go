package report

import (
	"fmt"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
)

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
	counts, fixed := map[string]int{}, 0
	for _, r := range results {
		counts[standing(r.Check)]++
		fixed += len(r.Check.Fixed)
	}
	var parts []string
	for _, name := range []string{"new regression", "known regression", "broken", "unknown", "error", "clean"} {
		if n := counts[name]; n > 0 && (strings.Contains(name, " ") || name == "error") {
			parts = append(parts, count(n, name))
		} else if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, name))
		}
	}
	if fixed > 0 {
		parts = append(parts, fmt.Sprintf("%d fixed", fixed))
	}
	return count(len(results), "module") + ": " + strings.Join(parts, ", ")
}

func fixedText(r *bisect.Result, old bisect.Remembered) string {
	return fmt.Sprintf("what %s %s broke, first seen on %s, works with %s", old.Provider.Short(r.Core), old.FirstBad, old.Since, r.Check.Working[old.Provider])
}

func (p *page) check(results []*bisect.Result) {
	for _, r := range results {
		c := r.Check
		colour := map[bisect.Status]style{bisect.Clean: green, bisect.Regressed: red}[c.Status]
		if colour == "" || c.Status == bisect.Regressed && !c.New() {
			colour = yellow
		}
		p.line("%s: %s", p.paint(bold, r.Module), p.paint(colour, standing(c)))
		inner := &page{Options: p.Options}
		inner.module(r)
		p.block("  ", inner.String())
		p.line("")
	}
	p.line("%s", p.paint(bold, tally(results)+"."))
}

func (p *page) module(r *bisect.Result) {
	c := r.Check
	if c.Status != bisect.Regressed {
		p.line("%s", Headline(r))
		if r.Failure != nil {
			p.failure(*r.Failure)
		}
		p.advice(r)
	}
	for _, regression := range c.Regressions {
		if regression.KnownSince != "" {
			p.line("Known since %s: %s %s", regression.KnownSince, Headline(regression.Result), sentenceEnd(regression.Failure.Summary))
			continue
		}
		p.result(regression.Result)
		p.line("Repeat: %s", Shell(regression.Repeat))
	}
	if c.Status == bisect.Regressed {
		p.line("The newest versions that work: %s.", strings.Join(releases(r.Core, c.Working), ", "))
	}
	for _, old := range c.Fixed {
		p.line("%s %s.", p.paint(green, "Fixed:"), fixedText(r, old))
	}
	for _, note := range r.Notes {
		p.line("Note: %s", sentenceEnd(note))
	}
}
