package report

import (
	"github.com/tfbisect/tfbisect/bisect"
)

func (p *page) check(results []*bisect.Result) {
	for _, r := range results {
		c := r.Check
		p.line("%s: %s", p.paint(bold, r.Place()), p.paint(verdictStyle(tone(c)), standing(c)))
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
		p.line("%s", headline(r))
		p.moved(r)
		if r.Failure != nil {
			p.failure(*r.Failure)
		}
		p.advice(r)
	}
	for _, regression := range c.Regressions {
		if regression.KnownSince != "" {
			p.line("%s", regressionText(regression))
			continue
		}
		p.result(regression.Result)
		if text := togetherText(regression); text != "" {
			p.line("%s", text)
		}
		p.line("Repeat: %s", Shell(regression.Repeat))
	}
	if c.Status == bisect.Regressed {
		p.moved(r)
		if text := workingText(r); text != "" {
			p.line("%s", text)
		}
		p.patch(r)
	}
	for _, old := range c.Fixed {
		p.line("%s %s.", p.paint(green, "Fixed:"), fixedText(r, old))
	}
	for _, note := range r.Notes {
		p.line("Note: %s", sentenceEnd(note))
	}
	p.unaccounted(r)
}
