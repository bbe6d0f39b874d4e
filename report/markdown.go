package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/tf/address"
)

func writeMarkdown(w io.Writer, results []*bisect.Result) error {
	d := &document{}
	if r := results[0]; isCheck(results) {
		d.check(results)
	} else {
		d.heading(2, headline(r))
		d.leftovers(r)
		body := &document{}
		body.result(r)
		d.WriteString(fromModule(body.String(), r.Module))
	}
	_, err := io.WriteString(w, strings.TrimSuffix(d.String(), "\n"))
	return err
}

func (d *document) result(r *bisect.Result) {
	d.para("%s", aside(r))
	d.moved(r)
	if listsCulprits(r) {
		d.heading(3, culprits(r)[0].Title)
	}
	d.boundaries(r.Boundaries)
	if r.Flaky != nil {
		d.para("%s", flakyText(r.Flaky))
	}
	switch r.Command {
	case "sweep":
		rows := [][]markup{{"releases", "verdict"}}
		for _, w := range windows(tiles(r)) {
			rows = append(rows, []markup{prose(w.Span), markup(w.Sign+" ") + prose(w.What)})
		}
		d.table(rows)
	case "versions":
		d.fenced("text", plain(func(p *page) { p.versions(r) }))
		return
	}
	for _, hop := range r.Hops {
		d.para("**%s → %s**: %s", hop.From, hop.To, hopText(hop))
		for _, f := range hop.Updates {
			d.failure(bisect.Failure{Evidence: f})
		}
	}
	if r.Failure != nil && len(r.Changes) == 0 && r.Command != "upgrade-path" && r.Subject != gitSubject && r.Subject != "" {
		d.bugForm(r)
	} else {
		for _, e := range exhibits(r) {
			d.heading(3, cmp.Or(e.Title, e.Evidence.Headline()))
			d.failure(e.Failure)
		}
	}
	d.lists(mainToDo(r))
	for _, c := range further(r) {
		d.heading(3, c.Title)
		d.boundaries(c.Boundaries)
		d.failure(c.Failure)
		d.lists(toDo(c.Blame))
	}
	if r.Reduction != nil {
		d.heading(3, "Reduced")
		d.para("%s", reductionText(r.Reduction))
	}
	if all := others(r); len(all) > 0 {
		d.heading(3, "Also seen")
		d.list(all)
	}
	if len(r.Advice) > 0 {
		d.heading(3, "What to do")
	}
	d.advice(r)
	d.notes(r)
	d.trials(r)
}

func (d *document) boundaries(all []bisect.Boundary) {
	for _, b := range all {
		before, after := labels(b)
		head, row := []markup{prose(before), prose(after)}, []markup{prose(point(b.Before)), prose(point(b.After))}
		if len(b.Untested) > 0 {
			head, row = slices.Insert(head, 1, "untestable"), slices.Insert(row, 1, prose(span(b.Untested)))
		}
		if b.Compare != "" {
			head, row = append(head, "compare"), append(row, link(b.Compare))
		}
		d.table([][]markup{head, row})
		d.inside(b)
	}
}

// bugForm answers, in order, what the big providers' bug forms ask.
func (d *document) bugForm(r *bisect.Result) {
	f := r.Failure
	d.heading(3, "Versions")
	d.list(append([]string{strings.TrimSpace(r.Name() + " " + string(f.Version))}, held(r.Core, r.CoreVersion, r.Held, r.HeldModules)...))
	if r.Newest == nil {
		d.para("The newest release was not tried.")
	} else {
		d.para("The newest candidate, %s, was tried and is %s.", r.Newest.Version, r.Newest.Verdict)
	}
	if f.Evidence.Address != "" && f.Evidence.Test == "" {
		d.heading(3, "Affected resources")
		for _, at := range f.Evidence.Addresses() {
			kind := finding.Finding{Address: at}.Type()
			d.para("- %s%s, as %s", code(cmp.Or(kind, "module")), markup(map[bool]string{true: " (data source)"}[address.IsData(at)]), code(at))
		}
	}
	if r.Configuration != "" {
		d.heading(3, "Configuration")
		d.fenced("hcl", r.Configuration)
	}
	d.heading(3, "Expected behavior")
	d.para("%s", expected(r))
	d.heading(3, "Actual behavior")
	d.failure(*f)
	d.heading(3, "Steps to reproduce")
	d.para("With %s %s: %s.", r.Name(), f.Version, scenarioText(r.Steps, withoutFolders(r.State), r.Workspace))
	if r.Repeat != nil {
		d.fenced("sh", Shell(portable(r.Repeat, r.Module)))
	}
}

func expected(r *bisect.Result) string {
	f := r.Failure.Evidence
	text := "There is no " + f.Headline()
	switch {
	case f.Kind == finding.Change && f.Action == finding.Replace:
		text = "The plan does not replace " + f.Address
	case f.Kind == finding.Change:
		text = "The plan does not change " + f.Address
	case f.Kind == finding.Output:
		text = "The output " + f.Name + " has its right value"
	case f.Kind == finding.Exec:
		text = "The command exits 0"
	case f.Test != "":
		text = "The test passes"
	}
	if b, ok := r.Regression(); ok {
		return fmt.Sprintf("%s, as with %s.", text, b.Before)
	} else if len(r.Boundaries) > 0 {
		return fmt.Sprintf("%s, as with %s.", text, r.Boundaries[0].After)
	}
	return text + "."
}

func (d *document) failure(f bisect.Failure) {
	d.fenced("text", plain(func(p *page) { p.evidence("", f.Evidence) }))
	for i, l := range f.Evidence.Cause {
		fmt.Fprintf(d, "%d. %s %s", i+1, code(l.Address), prose(l.Text))
		if l.Source != nil {
			fmt.Fprintf(d, " (%s)", code(l.Source.String()))
		}
		d.WriteString("\n")
	}
	if len(f.Evidence.Cause) > 0 {
		d.WriteString("\n")
	}
	d.para("%s", strings.Join(f.Explanation, " "))
}

func (d *document) advice(r *bisect.Result) {
	for _, a := range r.Advice {
		if d.para("%s", a.Text); a.HCL != "" {
			d.fenced("hcl", a.HCL)
		}
		if a.Command != nil {
			d.fenced("sh", Shell(portable(a.Command, r.Module)))
		}
		for _, r := range rules(a) {
			d.para("%s", r.Where)
			d.fenced(r.Language, r.Text)
		}
	}
}

func (d *document) notes(r *bisect.Result) {
	for _, note := range r.Notes {
		d.para("Note: %s", sentenceEnd(note))
	}
}

func (d *document) leftovers(r *bisect.Result) {
	if len(r.Leftovers) > 0 {
		d.para("**%s**", leftoversText(r))
		d.fenced("text", plain(func(p *page) { p.leftovers(r.Leftovers) }))
	}
	if len(r.Unaccounted) > 0 {
		d.para("**%s**", unaccountedText(r))
		d.fenced("text", unaccountedList(r))
	}
}

func (d *document) trials(r *bisect.Result) {
	if len(r.Trials) == 0 {
		return
	}
	rows := [][]markup{{"trial", "release", "verdict", "purpose", "covered", "reason"}}
	for i, t := range slices.Concat(r.Trials, r.ExtraTrials) {
		rows = append(rows, []markup{prose(fmt.Sprint(i + 1)), prose(trialName(r, t)), prose(string(t.Verdict)), prose(t.Purpose), prose(coverage(t)), prose(firstLine(t.Reason))})
	}
	d.folded("Trials", func() {
		d.para("%s", effort(r))
		d.table(rows)
		if log := r.Trials[0].Log; r.Command == "run" && log != "" {
			d.fenced("text", log)
		}
	})
}

// check is a step summary: a line for each module, then those that need a look.
func (d *document) check(results []*bisect.Result) {
	d.heading(2, tally(results))
	rows := [][]markup{{"module", "status", "result"}}
	for _, r := range results {
		rows = append(rows, []markup{code(r.Place()), markup(standingMark(r.Check)+" ") + prose(standing(r.Check)), prose(moduleText(r))})
	}
	d.table(rows)
	for _, r := range results {
		c := r.Check
		if r.Failure == nil && len(c.Fixed)+len(r.Notes)+len(r.Leftovers)+len(r.Unaccounted) == 0 {
			continue
		}
		d.para("### %s: %s", code(r.Place()), standing(c))
		d.leftovers(r)
		if c.Status != bisect.Regressed && r.Failure != nil {
			d.failure(*r.Failure)
			d.advice(r)
		}
		for _, x := range c.Regressions {
			d.regression(x)
		}
		if c.Status == bisect.Regressed {
			d.para("%s", workingText(r))
		}
		for _, old := range c.Fixed {
			d.para("**Fixed:** %s.", fixedText(r, old))
		}
		d.notes(r)
	}
}

func (d *document) regression(x bisect.Regressor) {
	if x.KnownSince != "" {
		d.para("%s", regressionText(x))
		return
	}
	d.para("**%s**", headline(x.Result))
	d.para("%s", togetherText(x))
	d.boundaries(x.Boundaries)
	d.failure(*x.Failure)
	d.lists(mainToDo(x.Result))
	d.advice(x.Result)
	d.folded("For a bug report", func() { d.bugForm(x.Result) })
}
