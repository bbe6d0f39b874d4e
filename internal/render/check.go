package render

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/release"
)

// check has a section for each entry. A file also has an overview of the modules, and a terminal the tally.
func (d *document) check(run checkRun) {
	switch {
	case d.audience == terminal:
	case run.several():
		d.contents(run)
	default:
		d.add(d.overviewOf(run))
	}
	d.sections(run)
	d.patches(run.editedAhead())
	d.diff(run.results)
	switch {
	// The tally would only repeat the one title.
	case !run.several() && len(run.entries) == 1:
	case d.audience == terminal:
		d.add(gap{})
		d.para("%s", strong.of(run.tally()+"."))
	case run.several():
		d.fold("All modules", d.audience == archive, func() { d.add(d.overviewOf(run)) })
	}
	d.keptOut(run.results)
}

// contents puts every culprit on a file's first screen.
func (d *document) contents(run checkRun) {
	if run.culprits < 2 {
		return
	}
	for _, e := range run.entries[:min(run.culprits, manyNames)] {
		d.item("", "%s %s: %s", toned(e.Tone, e.Sign+" "+e.Standing), strong.of(e.verdict()), e.lead.Failure.Summary)
	}
}

func (d *document) sections(run checkRun) {
	for i, e := range run.entries {
		body := d.collect(func() { d.entry(run, e) })
		var remedy []block
		if i == run.culprits-1 {
			remedy = d.collect(func() { d.remedy(run) })
		}
		// One remedy serves all the culprits, so it is the last one's only if they have the same modules.
		if len(e.roots) == len(run.regressed) {
			body, remedy = append(body, remedy...), nil
		}
		d.add(section{e.status, i, d.title(e), body})
		if len(remedy) > 0 {
			d.add(section{Index: len(run.entries), Title: say("What works in spite of these"), Blocks: remedy})
		}
	}
	for _, r := range run.results {
		if d.audience == terminal && len(r.Unaccounted) > 0 && run.several() {
			d.para("In %s:", literal.of(r.Place()))
		}
		d.unaccounted(r)
	}
}

// mostInTitle is how many modules a title names.
const mostInTitle = 3

func (d *document) title(e entry) span {
	switch {
	case e.isCulprit && len(e.roots) > 1:
		return say("%s", e.verdict())
	case len(e.roots) > mostInTitle:
		return say("%s modules", len(e.roots))
	}
	return d.places(e.roots, mostInTitle)
}

func (d *document) entry(run checkRun, e entry) {
	d.members(e)
	switch {
	case !e.isCulprit:
		d.withoutRegression(run, e)
		d.remarks(e.roots)
	case !e.isKnown():
		d.regression(run, e)
	case d.audience == archive:
		d.fold("Evidence and advice", false, func() { d.regression(run, e) })
	}
	if d.audience == archive && len(e.cases) > 1 {
		d.fold("The trials of each module", false, func() {
			for _, c := range e.cases {
				d.fold(c.Root.Place(), false, func() { d.trialTable(c.Result, slices.Concat(c.Trials, c.ExtraTrials)) })
			}
		})
	}
}

// members says what the title leaves out: what is to blame, or in which modules.
func (d *document) members(e entry) {
	switch {
	case !e.isCulprit && len(e.roots) <= mostInTitle:
	case e.isQuiet():
		d.para("%s", d.places(e.roots, fewNames))
	case !e.isCulprit:
		d.para("%s", d.places(e.roots, manyNames))
	case len(e.roots) == 1 && e.isKnown():
		d.para("%s", knownSince(e.lead.Regressor)+gist(e.lead.Result))
	case len(e.roots) == 1:
		d.para("%s", strong.of(headline(e.lead.Result)))
	case isFloor(e.lead.Root.Check, e.lead.Result):
		d.para("In %s", d.places(e.roots, manyNames))
	default:
		byDate := alike(e.cases, func(c bisect.Case) string { return c.KnownSince })
		slices.SortFunc(byDate, func(a, b []bisect.Case) int { return strings.Compare(a[0].KnownSince, b[0].KnownSince) })
		for _, same := range byDate {
			d.para("%s %s", cmp.Or(around("Known since ", same[0].KnownSince, " in"), "New in"), d.places(rootsOf(same), manyNames))
		}
		if e.isKnown() {
			d.para("%s", sentence(e.lead.Failure.Summary))
		}
	}
}

func (d *document) withoutRegression(run checkRun, e entry) {
	r := run.shown(e)
	// Which releases work differs from module to module, and is in the overview.
	if !run.several() || r.Reason != "" {
		d.para("%s", headline(r))
	}
	if d.audience == archive && len(e.roots) == 1 {
		d.moved(r)
		d.findings(r, false)
		d.besides(r)
		d.sharedAdvice(run, e)
		d.trials(r, false)
		return
	}
	if !run.several() || !e.isQuiet() {
		d.once(e.roots, d.moved)
	}
	if r.Failure != nil {
		d.failure(*r.Failure)
		d.whoseEvidence(e)
	}
	d.sharedAdvice(run, e)
}

func (d *document) regression(run checkRun, e entry) {
	x := e.lead.Result
	d.findings(run.shown(e), false)
	d.whoseEvidence(e)
	d.besides(x)
	d.sharedAdvice(run, e)
	d.together(e)
	if d.audience == archive {
		d.trials(x, !run.several())
	}
	if d.audience == public {
		d.fold("For a bug report", false, func() { d.bugForm(x) })
	} else if x.Repeat != nil {
		d.repeat(x)
	}
}

// whoseEvidence says which module the evidence is from, and gives a line to each other kind of failure.
func (d *document) whoseEvidence(e entry) {
	if len(e.cases) == 1 {
		return
	}
	d.add(gap{})
	d.para("  That is how it fails in %s.", literal.of(e.lead.Root.Place()))
	for _, same := range alike(e.cases, func(c bisect.Case) string { return likeness(c.Failure) }) {
		if f := same[0].Failure; likeness(f) != likeness(e.lead.Failure) {
			d.item("  ", "In %s: %s%s", d.places(rootsOf(same), fewNames), f.Summary, where(rooted(same[0].Root.Module, f.Evidence.Source)))
		}
	}
}

func (d *document) together(e entry) {
	sentences := map[*bisect.Result][]string{}
	for _, c := range e.cases {
		names := each(c.Together, func(p release.Provider) string { return strings.TrimSpace(p.Short(c.Core) + " " + string(c.Held[p])) })
		if len(names) > 0 {
			sentences[c.Root] = append(sentences[c.Root], "It shows only together with "+strings.Join(names, " and "))
		}
	}
	d.lines(e.roots, span{}, func(r *bisect.Result) []string { return sentences[r] })
}

// remarks are the fixes and the notes of some modules.
func (d *document) remarks(all roots) {
	d.lines(all, say("%s ", toned(bisect.Good, "Fixed:")), func(r *bisect.Result) []string {
		return each(r.Check.Fixed, func(old bisect.Remembered) string { return fix{r, old}.text() })
	})
	d.lines(all, say("Note: "), func(r *bisect.Result) []string { return r.Notes })
}

func knownSince(x bisect.Regressor) string { return around("Known since ", x.KnownSince, ": ") }

// moduleText is a checked module's answer in one line.
func moduleText(r *bisect.Result) string {
	if len(r.Check.Regressions) == 0 {
		return gist(r)
	}
	return strings.Join(each(r.Check.Regressions, func(x bisect.Regressor) string { return headline(x.Result) }), " ")
}
