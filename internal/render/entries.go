package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
)

// checkRun is the results of a check, sorted into what a report gives one entry each.
type checkRun struct {
	results roots
	// entries has the culprits, then the modules that fail or cannot tell for a like reason, and then the clean ones.
	entries []entry
	// culprits counts the entries that are culprits, and regressed has their modules.
	culprits  int
	regressed roots
}

// entry is a culprit with its modules, or some modules with no regression that stand alike.
type entry struct {
	status
	roots roots
	// cases has each module's answer, and lead the one that is shown. Without a culprit a case is its module's whole result.
	cases     []bisect.Case
	lead      bisect.Case
	isCulprit bool
}

func newCheckRun(results roots) (run checkRun) {
	for _, c := range bisect.GroupByCulprit(results) {
		e := entry{cases: c.Cases, lead: c.Lead(), roots: rootsOf(c.Cases), isCulprit: true}
		e.status = regressionStatus(len(c.NewIn) > 0, isFloor(e.lead.Root.Check, e.lead.Result))
		run.entries = append(run.entries, e)
	}
	run.results, run.culprits = results, len(run.entries)
	var rest []bisect.Case
	for _, r := range results {
		if r.Check.Status == bisect.Regressed {
			run.regressed = append(run.regressed, r)
		} else {
			rest = append(rest, bisect.Case{Root: r, Regressor: bisect.Regressor{Result: r}})
		}
	}
	slices.SortStableFunc(rest, func(a, b bisect.Case) int {
		return slices.Index(statusOrder, a.Check.Status) - slices.Index(statusOrder, b.Check.Status)
	})
	reason := func(c bisect.Case) [3]string { return [3]string{string(c.Check.Status), c.Reason, likeness(c.Failure)} }
	for _, same := range alike(rest, reason) {
		run.entries = append(run.entries, entry{status: statusOf(same[0].Check), roots: rootsOf(same), cases: same, lead: same[0]})
	}
	return run
}

func rootsOf(cases []bisect.Case) roots {
	return unique(each(cases, func(c bisect.Case) *bisect.Result { return c.Root }))
}

func (run checkRun) several() bool { return len(run.results) > 1 }

// shown is the lead's answer. Among several modules, its places say which one they are in.
func (run checkRun) shown(e entry) *bisect.Result {
	if run.several() {
		return withRootedPlaces(e.lead.Result)
	}
	return e.lead.Result
}

// isQuiet reports whether the modules need no look.
func (e entry) isQuiet() bool {
	status := e.lead.Root.Check.Status
	return (status == bisect.Clean || status == bisect.Excluded) && e.lead.Failure == nil
}

func (e entry) isKnown() bool { return e.lead.KnownSince != "" }

// verdict says, without a full stop, what a culprit does to whom.
func (e entry) verdict() string {
	whom := count(len(e.roots), "module")
	if len(e.roots) == 1 {
		whom = e.roots[0].Place()
	}
	name := e.lead.Name()
	// Each module may have its own name for the call.
	if slices.ContainsFunc(e.cases, func(c bisect.Case) bool { return c.Subject != e.lead.Subject }) {
		name = e.lead.Culprits[0].Source
	}
	if b := e.lead.Boundaries[0]; b.Kind == bisect.Fix {
		return fmt.Sprintf("%s %s %s %s or later", whom, map[bool]string{true: "needs", false: "need"}[len(e.roots) == 1], name, b.After)
	}
	return blameReleases(name, whom, e.lead.Boundaries[:1])
}

// status is how a module or an entry stands. It borrows the colour of a verdict, Tone.
type status struct {
	Sign, Standing string
	Tone           bisect.Verdict
}

// knownSign tells what fails in a known way from that about which nothing is known.
const knownSign = "!"

// statusOrder has the gravest first, after the regressions.
var statusOrder = []bisect.Status{bisect.Broken, bisect.Unknown, bisect.Failed, bisect.Clean, bisect.Excluded}

func statusOf(c *bisect.Checked) status {
	switch c.Status {
	case bisect.Regressed:
		return regressionStatus(c.New(), slices.ContainsFunc(c.Regressions, func(x bisect.Regressor) bool { return isFloor(c, x.Result) }))
	case bisect.Clean:
		return status{Mark(bisect.Good), string(c.Status), bisect.Good}
	case bisect.Broken:
		return status{knownSign, string(c.Status), bisect.Untestable}
	}
	return status{Mark(bisect.Untestable), string(c.Status), bisect.Untestable}
}

func regressionStatus(isNew, isFloor bool) status {
	switch {
	case isFloor:
		return status{Mark(bisect.Bad), "false lower bound", bisect.Bad}
	case isNew:
		return status{Mark(bisect.Bad), "new regression", bisect.Bad}
	}
	return status{knownSign, "known regression", bisect.Untestable}
}

// isFloor reports whether a check's regression is the lowest release that a module works with.
func isFloor(c *bisect.Checked, regression *bisect.Result) bool {
	return c.Oldest != nil && regression.Boundaries[0].Kind == bisect.Fix
}

// tally sums up a check, as in "9 modules: 1 new regression in 6 of them, 3 clean".
func (run checkRun) tally() string {
	var parts []string
	for _, same := range alike(run.entries, func(e entry) string { return e.Standing }) {
		modules := len(unique(slices.Concat(each(same, func(e entry) roots { return e.roots })...)))
		switch first := same[0]; {
		case first.isCulprit && run.several() && modules != len(same):
			parts = append(parts, fmt.Sprintf("%s in %d of them", count(len(same), first.Standing), modules))
		case first.isCulprit:
			parts = append(parts, count(len(same), first.Standing))
		case first.lead.Check.Status == bisect.Failed:
			parts = append(parts, count(modules, first.Standing))
		default:
			parts = append(parts, fmt.Sprint(modules, " ", first.Standing))
		}
	}
	if n := len(run.fixes()); n > 0 {
		parts = append(parts, fmt.Sprint(n, " fixed"))
	}
	return count(len(run.results), "module") + ": " + strings.Join(parts, ", ")
}

// fix is a regression that no longer shows in a module.
type fix struct {
	root *bisect.Result
	old  bisect.Remembered
}

// fixes has a group for each release that was to blame.
func (run checkRun) fixes() [][]fix {
	var all []fix
	for _, r := range run.results {
		for _, old := range r.Check.Fixed {
			all = append(all, fix{r, old})
		}
	}
	return alike(all, func(f fix) [2]string { return [2]string{string(f.old.Provider), string(f.old.FirstBad)} })
}

func (f fix) text() string {
	works := cmp.Or(f.root.Check.Working[f.old.Provider], f.root.Check.Modules.Working[string(f.old.Provider)])
	return fmt.Sprintf("what %s %s broke, first seen on %s, works with %s", f.old.Provider.Short(f.root.Core), f.old.FirstBad, f.old.Since, works)
}
