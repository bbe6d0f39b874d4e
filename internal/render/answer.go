package render

import (
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/bisect"
)

// compose is the document for the result of one command, or for those of a check.
func compose(to audience, results []*bisect.Result) *document {
	r := results[0]
	d := &document{audience: to, Command: r.Command}
	if r.Check != nil {
		run := newCheckRun(results)
		d.Title, d.Alerts = run.tally(), run.alerts()
		d.check(run)
	} else {
		d.Title, d.Place, d.Alerts = headline(r), r.Place(), alerts(r)
		d.answer(r)
	}
	return d
}

// answer is all that there is to say about one module.
func (d *document) answer(r *bisect.Result) {
	switch {
	case r.Check != nil:
		d.sections(newCheckRun(roots{r}))
	case r.Command == "versions":
		d.versions(r)
	default:
		if d.audience == terminal && r.Command == "run" && len(r.Trials) > 0 {
			d.add(code{Text: r.Trials[0].Log + "\n"})
		}
		d.result(r, d.audience == public && fitsBugForm(r))
		d.forward(roots{r})
		d.patch(r)
		d.diff(roots{r})
		d.footer(r)
		d.unaccounted(r)
	}
}

func (d *document) versions(r *bisect.Result) {
	if d.audience == archive {
		d.strip(r)
	} else {
		for _, rel := range r.Releases {
			d.item("", "%s", rel.Version)
		}
	}
	if len(r.LeftOut) > 0 {
		d.add(heading("Left out"))
	}
	d.leftOut(r)
	d.notes(r)
}

func (d *document) leftOut(r *bisect.Result) {
	for _, left := range r.LeftOut {
		d.item("  ", "%s %s", literal.of(pad(left.Version, 14)), left.Reason)
	}
}

// result is what a search found, and what to do about it. With asForm, the failure is laid out as a bug report.
func (d *document) result(r *bisect.Result, asForm bool) {
	d.opening(r)
	d.findings(r, asForm)
	d.besides(r)
	d.moved(r)
	d.whatToDo(func() { d.advice(r) })
	if d.audience == archive {
		d.fold(count(len(r.LeftOut), "release")+" left out", false, func() { d.leftOut(r) })
	}
}

// findings are a search's boundaries and failures.
func (d *document) findings(r *bisect.Result, asForm bool) {
	if d.audience == archive && len(r.Releases) > 1 {
		d.strip(r)
	}
	d.boundaries(r.Boundaries)
	if f := r.Flaky; f != nil {
		d.para("\n  %s", fmt.Sprintf("The failure shows about %.0f%% of the time. Confidence in this answer: %.1f%%.", 100*f.Rate, 100*f.Confidence))
	}
	if r.Command == "sweep" {
		d.sweep(r)
	}
	for _, hop := range r.Hops {
		d.hop(hop)
	}
	if asForm {
		d.bugForm(r)
	} else {
		d.failures(r)
	}
}

// besides is what a search has to show after its gravest failure.
func (d *document) besides(r *bisect.Result) {
	if len(r.Culprits) > 0 && r.Command != "sweep" {
		d.effects(r.Culprits[0])
	}
	for _, c := range further(r) {
		d.culprit(r, c)
	}
	if d.audience == archive && r.Configuration != "" {
		d.fold("Configuration", false, func() { d.add(code{Language: "hcl", Text: r.Configuration}) })
	}
	d.otherFailures(r)
	if r.Reduction != nil {
		d.add(heading("Reduced"))
		d.para("  %s", reductionText(r.Reduction))
		if r.Reduction.Tried {
			d.para("  There, %s runs it with only %s.", literal.of("sh "+r.Reduction.Script+" VERSION"), r.Core.Title())
		}
	}
}

func (d *document) hop(hop bisect.Hop) {
	changes := "no changes"
	if len(hop.Updates) > 0 {
		changes = count(len(hop.Updates), "update") + " in place"
	}
	if d.audience == terminal {
		d.para("\n  %s → %s  %s", hop.From, hop.To, changes)
	} else {
		d.add(heading(fmt.Sprintf("%s → %s: %s", hop.From, hop.To, changes)))
	}
	for _, f := range hop.Updates {
		d.add(evidenceOf("    ", f))
	}
}

func (d *document) command(r *bisect.Result, args []string) {
	if d.audience == public {
		args = portable(args, r.Module)
	}
	if args != nil {
		d.add(command(Shell(args)))
	}
}

func (d *document) notes(r *bisect.Result) {
	for _, note := range r.Notes {
		d.para("Note: %s", sentenceEnd(note))
	}
}

// footer says what the answer does not cover, and how it was found.
func (d *document) footer(r *bisect.Result) {
	if len(r.Trials)+len(r.Notes) > 0 {
		d.add(gap{})
	}
	d.notes(r)
	d.trials(r, d.audience != public)
	if d.audience != public && len(r.Trials) > 0 && r.Repeat != nil {
		d.repeat(r)
	}
}

func (d *document) repeat(r *bisect.Result) { d.para("Repeat: %s", literal.of(Shell(r.Repeat))) }

func (d *document) trials(r *bisect.Result, open bool) {
	if len(r.Trials) == 0 {
		return
	}
	d.fold("Trials", open, func() {
		d.para("%s", faint.of(effort(r)))
		if d.audience != terminal {
			d.trialTable(r, slices.Concat(r.Trials, r.ExtraTrials))
		}
		for _, t := range r.Trials {
			if d.audience == terminal && t.Dir != "" {
				d.para("The trial's folder is kept until `tfbisect cleanup`: %s", t.Dir)
			}
		}
		if d.audience == public && r.Command == "run" && r.Trials[0].Log != "" {
			d.add(code{Language: "text", Text: r.Trials[0].Log})
		}
	})
}

func (d *document) trialTable(r *bisect.Result, trials []bisect.Trial) {
	all := table{Class: "trials", Head: []string{"trial", "release", "verdict", "purpose", "covered", "time", "reason"}}
	purposes := Purposes{}
	for i, t := range trials {
		reason := say("%s", firstLine(t.Reason))
		if d.audience == archive {
			reason = say("%s %s%s", t.Reason, around("Kept in ", t.Dir, ""), log.of(t.Log))
		}
		verdict := toned(t.Verdict, Mark(t.Verdict)+" "+string(t.Verdict))
		name := trialName(r, t)
		all.Rows = append(all.Rows, say("%s %s %s %s %s %s %s", i+1, literal.of(name), verdict, purposes.Next(name, t.Purpose), coverage(t), duration(t.Seconds), reason))
	}
	d.add(all)
}
