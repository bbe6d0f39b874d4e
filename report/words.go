package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// headline is a result's answer in one sentence.
func headline(r *bisect.Result) string {
	switch {
	case r.Outcome == "" && r.Check == nil && r.Command != "versions":
		return "No answer: the command stopped early."
	case r.Check != nil && r.Check.Status != bisect.Regressed:
		return checkHeadline(r)
	case r.Command == "upgrade-path":
		return pathHeadline(r)
	case r.Command == "versions":
		return fmt.Sprintf("%s has %s.", r.Name(), count(len(r.Releases), "candidate"))
	case len(r.NotApplied) > 0 && r.Outcome == bisect.NotReproduced:
		return "No failure shows in a plan, but nothing was applied, so this is no all-clear."
	case r.Command == "explain" && len(r.Changes) > 0:
		return fmt.Sprintf("The plan changes %s.", count(len(r.Changes), "resource"))
	case r.Command == "explain" && r.Outcome == bisect.NotReproduced:
		return "The plan changes no resource."
	case r.Command == "run" || r.Command == "explain":
		return fmt.Sprintf("%s %s is %s.", r.Name(), r.Trials[0].Version, r.Trials[0].Verdict)
	case r.Subject == "" && r.Outcome == bisect.AlwaysBad:
		return "Nothing that moved is to blame."
	case r.Subject == "" && r.Outcome == bisect.NotReproduced:
		return "Not reproduced: " + sentenceEnd(r.Reason)
	case r.Outcome == bisect.AlwaysBad:
		return fmt.Sprintf("No boundary in %s: the failure is present since at least %s.", r.Name(), r.Failure.Since)
	case r.Outcome == bisect.NotReproduced:
		return fmt.Sprintf("Not reproduced with %s: %s", r.Name(), sentenceEnd(r.Reason))
	case len(r.Boundaries) == 0:
		return "No answer: " + sentenceEnd(r.Reason)
	}
	text := boundariesText(r.Name(), r.Boundaries)
	switch n := len(further(r)); {
	case n == 1:
		text += " One more failure has a culprit of its own."
	case n > 1:
		text += fmt.Sprintf(" %d more failures have culprits of their own.", n)
	}
	return text
}

// boundariesText says in a sentence which releases of a subject broke or fixed something.
func boundariesText(name string, boundaries []bisect.Boundary) string {
	if name == gitSubject {
		return commitText(boundaries[0])
	}
	var parts []string
	for i, b := range boundaries {
		verb := map[bisect.Side]string{bisect.Regression: "broke", bisect.Fix: "fixed"}[b.Kind]
		part := fmt.Sprintf("%s %s it", b.After, verb)
		if len(b.Untested) > 0 {
			part = fmt.Sprintf("a release from %s to %s %s it", b.Untested[0], b.After, verb)
		}
		if i == 0 && len(b.Untested) > 0 {
			part = strings.Replace(part, "a release", "A release of "+name, 1)
		} else if i == 0 {
			part = name + " " + part
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, "; ") + "."
}

func checkHeadline(r *bisect.Result) string {
	switch c := r.Check; {
	case c.Since != "":
	case c.Status == bisect.Clean && len(checkMoves(r)) == 0:
		return "It works, and no provider has a newer release to try."
	case c.Status == bisect.Clean:
		return "The newest releases work: " + strings.Join(checkMoves(r), ", ") + "."
	}
	return sentence(r.Reason)
}

// aside is the result's reason, where neither the headline nor the failure gives it.
func aside(r *bisect.Result) string {
	oneTrial := r.Command == "run" || r.Command == "explain"
	if r.Reason == "" || oneTrial && r.Failure != nil || !oneTrial && (r.Outcome != bisect.AlwaysBad || r.Command == "upgrade-path" || r.Check != nil) {
		return ""
	}
	return sentence(r.Reason)
}

// sentence gives a text a capital and a full stop. A path or an address at its start stays as it is.
func sentence(text string) string {
	if first, _, _ := strings.Cut(text, " "); first != "" && strings.Trim(first, "abcdefghijklmnopqrstuvwxyz-") == "" {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	return sentenceEnd(text)
}

func pathHeadline(r *bisect.Result) string {
	switch {
	case len(r.UpgradePath) > 0:
		return fmt.Sprintf("A safe upgrade of %s: %s.", r.Name(), join(r.UpgradePath, " → "))
	case r.NextHop != "":
		return fmt.Sprintf("The farthest safe next hop for %s is %s.", r.Name(), r.NextHop)
	case r.Outcome == bisect.Inconclusive:
		return "No answer: " + sentenceEnd(r.Reason)
	}
	return fmt.Sprintf("For %s, %s", r.Name(), sentenceEnd(r.Reason))
}

// checkMoves lists the providers and modules that a check moved, as "hashicorp/aws 5.0.0 → 5.1.0".
func checkMoves(r *bisect.Result) (all []string) {
	c := r.Check
	add := func(name string, from, to release.Version) {
		if from != to {
			all = append(all, fmt.Sprintf("%s %s → %s", name, from, to))
		}
	}
	for _, p := range slices.Sorted(maps.Keys(c.Newest)) {
		add(p.Short(r.Core), c.Locked[p], c.Newest[p])
	}
	for _, call := range slices.Sorted(maps.Keys(c.Modules.Newest)) {
		add(call, c.Modules.Locked[call], c.Modules.Newest[call])
	}
	return all
}

// releases lists a set as "hashicorp/aws 5.0.0".
func releases(core release.Core, set map[release.Provider]release.Version) (all []string) {
	for _, p := range slices.Sorted(maps.Keys(set)) {
		all = append(all, p.Short(core)+" "+string(set[p]))
	}
	return all
}

// held lists what all trials had in common, the core first.
func held(core release.Core, version release.Version, providers map[release.Provider]release.Version, modules map[string]release.Version) (all []string) {
	if version != "" {
		all = []string{core.Title() + " " + string(version)}
	}
	return slices.Concat(all, releases(core, providers), moduleVersions(modules))
}

func moduleVersions(modules map[string]release.Version) (all []string) {
	for _, call := range slices.Sorted(maps.Keys(modules)) {
		all = append(all, call+" "+string(modules[call]))
	}
	return all
}

// labels names the two sides of a boundary.
func labels(b bisect.Boundary) (before, after string) {
	if b.Kind == bisect.Fix {
		return "last bad", "first good"
	}
	return "last good", "first bad"
}

// scenarioText says what a trial did.
func scenarioText(steps []string, state, workspace string) string {
	text := strings.Join(steps, ", then ")
	switch {
	case state != "":
		return fmt.Sprintf("%s against a copy of the state from %s (workspace %s)", text, state, workspace)
	case workspace != "" && workspace != "default":
		return fmt.Sprintf("%s, from empty state (workspace %s)", text, workspace)
	}
	return text + ", from empty state"
}

// trialName says what a trial ran with.
func trialName(r *bisect.Result, t bisect.Trial) string {
	switch {
	case t.From != "":
		return fmt.Sprintf("%s → %s", t.From, t.Version)
	case len(t.Selection) > 0:
		var points []string
		for _, subject := range slices.Sorted(maps.Keys(t.Selection)) {
			points = append(points, subjectName(r, subject)+" "+point(t.Selection[subject]))
		}
		return strings.Join(points, ", ")
	case t.Version == "":
		return cmp.Or(strings.Join(releases(r.Core, t.Releases), ", "), "the module")
	}
	return point(t.Version)
}

// span names some releases briefly.
func span(versions []release.Version) string {
	if len(versions) > 4 {
		return fmt.Sprintf("%d releases from %s to %s", len(versions), point(versions[0]), point(versions[len(versions)-1]))
	}
	return join(versions, ", ")
}

func join(versions []release.Version, separator string) string {
	parts := make([]string, len(versions))
	for i, v := range versions {
		parts[i] = point(v)
	}
	return strings.Join(parts, separator)
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func sentenceEnd(text string) string {
	if strings.HasSuffix(text, ".") || strings.HasSuffix(text, "?") {
		return text
	}
	return text + "."
}

func duration(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second))
	if d < time.Minute {
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

// shown is an attribute's value for display.
func shown(value string) string { return cmp.Or(value, "(absent)") }

// gist is the headline with the failure's summary.
func gist(r *bisect.Result) string {
	if r.Failure == nil {
		return headline(r)
	}
	return headline(r) + " " + sentence(r.Failure.Summary)
}

// exhibit is a failure to show in full. One of the changes that explain lists has no title.
type exhibit struct {
	Title string
	bisect.Failure
}

// failureTitles are for the kinds of failure whose own names would read as an order, as in "Replace in 1.2.0".
var failureTitles = map[scenario.FailureKind]string{scenario.Replace: "Replacement", scenario.Exec: "Failed command", scenario.FailedTest: "Failed test"}

func exhibits(r *bisect.Result) (all []exhibit) {
	for _, change := range r.Changes {
		if r.Failure != nil && finding.Same(r.Failure.Evidence, change.Evidence) {
			change = *r.Failure
		}
		all = append(all, exhibit{Failure: change})
	}
	if f := r.Failure; f != nil && (len(r.Changes) == 0 || f.Evidence.Kind != finding.Change) {
		title := cmp.Or(failureTitles[f.Kind], strings.TrimSuffix(sentence(string(f.Kind)), "."))
		if r.Command == "upgrade-path" {
			title = "What blocks the direct upgrade"
		}
		all = append(all, exhibit{strings.TrimSuffix(title+" in "+point(f.Version), " in "), *f})
	}
	return all
}

// mention is a failure that is not the one searched for, in a line.
type mention struct{ text, note string }

// mentions are the other failures worth listing: explain has shown them as changes, and some read the same in a line.
func mentions(r *bisect.Result) (all []mention) {
	if len(r.Changes) > 0 {
		return nil
	}
	for _, f := range r.OtherFailures {
		if isCulprits(r, f.Evidence) {
			continue
		}
		a := mention{text: strings.TrimPrefix(span(f.Versions)+": "+f.Summary, ": ")}
		if f.SetAside {
			a.note = " (set aside)"
		}
		if f.Evidence.UsesPath || slices.ContainsFunc(f.Evidence.Attributes, func(a finding.Attribute) bool { return a.CopyPath }) {
			a.note = " (the path of the trial's copy differs from yours)"
		}
		if !slices.Contains(all, a) {
			all = append(all, a)
		}
	}
	return all
}

func others(r *bisect.Result) (all []string) {
	for _, a := range mentions(r) {
		all = append(all, a.text+a.note)
	}
	return all
}

func hopText(hop bisect.Hop) string {
	if len(hop.Updates) == 0 {
		return "no changes"
	}
	return count(len(hop.Updates), "update") + " in place"
}

func flakyText(f *bisect.Flaky) string {
	return fmt.Sprintf("The failure shows about %.0f%% of the time. Confidence in this answer: %.1f%%.", 100*f.Rate, 100*f.Confidence)
}

func reductionText(x *bisect.Reduction) string {
	text := fmt.Sprintf("%s holds %d of %s, after %s: %s", x.Dir, len(x.Resources), count(x.ResourcesBefore, "resource"), count(x.Trials, "trial"), strings.Join(x.Resources, ", "))
	if len(x.Resources) == 0 {
		text = fmt.Sprintf("%s holds what shows the failure, after %s. It needs no resource", x.Dir, count(x.Trials, "trial"))
	}
	if !x.Minimal {
		text += ". It may not be the smallest."
	}
	return text
}

func leftoversText(r *bisect.Result) string {
	return "Resources are left over from " + count(len(r.Leftovers), "trial") + ". Destroy them with `tfbisect cleanup`."
}

// effort says what was run, and with what.
func effort(r *bisect.Result) string {
	trials := cmp.Or(r.TrialsRun, len(r.Trials)+len(r.ExtraTrials))
	if r.Reduction != nil {
		trials += r.Reduction.Trials
	}
	text := count(trials, "trial")
	// A search within a check has no time of its own.
	if r.Seconds > 0 {
		text += " in " + duration(r.Seconds)
	}
	text += ": " + scenarioText(r.Steps, r.State, r.Workspace) + "."
	if focused := slices.DeleteFunc(slices.Concat(r.Trials, r.ExtraTrials), func(t bisect.Trial) bool { return len(t.Targets) == 0 }); len(focused) > 0 {
		covered := coverage(focused[0])
		if slices.ContainsFunc(focused, func(t bisect.Trial) bool { return coverage(t) != covered }) {
			covered = "the resources of one failure"
		}
		text += fmt.Sprintf(" %d of them covered only %s.", len(focused), covered)
	}
	// What moved differs from trial to trial.
	same := slices.DeleteFunc(held(r.Core, r.CoreVersion, r.Held, r.HeldModules), func(text string) bool {
		return slices.ContainsFunc(r.Moved, func(m bisect.Move) bool { return strings.HasPrefix(text, subjectName(r, m.Subject)+" ") })
	})
	if len(same) > 0 {
		text += " Held: " + strings.Join(same, ", ") + "."
	}
	return text
}

// rule is a piece of an update bot's configuration.
type rule struct{ Where, Language, Text string }

func rules(a bisect.Advice) []rule {
	all := []rule{{"Renovate, in packageRules:", "json", a.Renovate}, {"Dependabot, in ignore:", "yaml", a.Dependabot}}
	return slices.DeleteFunc(all, func(r rule) bool { return r.Text == "" })
}

// coverage says what a trial covered.
func coverage(t bisect.Trial) string {
	switch n := len(t.Targets); {
	case n == 0:
		return "the whole module"
	case n > 3:
		return fmt.Sprintf("%s and %d more", t.Targets[0], n-1)
	}
	return strings.Join(t.Targets, ", ")
}
