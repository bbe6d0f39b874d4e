package render

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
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
	case r.Outcome == bisect.AlwaysBad && r.State != "" && r.Failure != nil && r.Failure.Evidence.ChangedOutside():
		return r.Failure.Evidence.Address + " has changed outside Terraform, and no release that was tried is to blame."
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
	text := blame(r, r.Subject, r.Boundaries) + "."
	switch n := len(further(r)); {
	case n == 1:
		text += " One more failure has a culprit of its own."
	case n > 1:
		text += fmt.Sprintf(" %d more failures have culprits of their own.", n)
	}
	return text
}

func checkHeadline(r *bisect.Result) string {
	c, moves := r.Check, checkMoves(r)
	switch {
	case c.Status != bisect.Clean || c.Since != "" || c.Build != nil:
		return sentence(r.Reason)
	case c.Oldest != nil:
		return "The lowest releases that it allows work" + around(": ", points(r.Core, c.Oldest), "") + "."
	case len(moves) > 0:
		return "The newest releases work: " + strings.Join(moves, ", ") + "."
	case len(c.KeptOut) > 0:
		return "It works, and its constraints allow no newer release."
	}
	return "It works, and no provider has a newer release to try."
}

// points lists where some subjects are, as "hashicorp/aws 5.0.0, git 0123456789".
func points(core release.Core, bySubject map[string]release.Version) string {
	named := func(subject string) string { return subjectName(core, subject) + " " + point(bySubject[subject]) }
	return strings.Join(each(slices.Sorted(maps.Keys(bySubject)), named), ", ")
}

// aside is the result's reason, where neither the headline nor the failure gives it.
func aside(r *bisect.Result) string {
	oneTrial := r.Command == "run" || r.Command == "explain"
	if r.Reason == "" || oneTrial && r.Failure != nil || !oneTrial && (r.Outcome != bisect.AlwaysBad || r.Command == "upgrade-path" || r.Check != nil) {
		return ""
	}
	return sentence(r.Reason)
}

// sentence gives a text a capital and a full stop.
func sentence(text string) string { return sentenceEnd(capital(text)) }

// capital leaves a path or an address at a text's start as it is.
func capital(text string) string {
	if first, _, _ := strings.Cut(text, " "); first != "" && strings.Trim(first, "abcdefghijklmnopqrstuvwxyz-") == "" {
		return strings.ToUpper(text[:1]) + text[1:]
	}
	return text
}

// around puts two texts around a third, unless that is empty.
func around(before, text, after string) string {
	if text == "" {
		return ""
	}
	return before + text + after
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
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

// held lists releases as "hashicorp/aws 5.0.0", the core first, but for those that moved.
func held(core release.Core, version release.Version, providers map[release.Provider]release.Version, modules map[string]release.Version, moved ...bisect.Move) (all []string) {
	add := func(name string, v release.Version) {
		if !slices.ContainsFunc(moved, func(m bisect.Move) bool { return subjectName(core, m.Subject) == name }) {
			all = append(all, name+" "+string(v))
		}
	}
	if version != "" {
		add(core.Title(), version)
	}
	for _, p := range slices.Sorted(maps.Keys(providers)) {
		add(p.Short(core), providers[p])
	}
	for _, call := range slices.Sorted(maps.Keys(modules)) {
		add(call, modules[call])
	}
	return all
}

var commitHash = regexp.MustCompile(`^[0-9a-f]{40}([0-9a-f]{24})?$`)

// point is a version as it is, or the start of a commit's hash.
func point(v release.Version) string {
	if commitHash.MatchString(string(v)) || trial.CommitOf(v) != "" {
		return trial.Axis{Kind: trial.Git}.Short(v)
	}
	return string(v)
}

func subjectName(core release.Core, subject string) string {
	return (&bisect.Result{Subject: subject, Core: core}).Name()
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
		return points(r.Core, t.Selection)
	case t.Version == "":
		return cmp.Or(strings.Join(held(r.Core, "", t.Releases, nil), ", "), "the module")
	}
	return point(t.Version)
}

// Purposes tells apart the trials that have the same name and purpose.
type Purposes map[[2]string]int

// Next is the purpose of one more trial, with its number from the second on, as in "confirm 2".
func (seen Purposes) Next(name, purpose string) string {
	key := [2]string{name, purpose}
	seen[key]++
	if seen[key] == 1 {
		return purpose
	}
	return fmt.Sprint(purpose, " ", seen[key])
}

// briefly names some releases.
func briefly(versions []release.Version) string {
	if len(versions) > 4 {
		return fmt.Sprintf("%d releases from %s to %s", len(versions), point(versions[0]), point(versions[len(versions)-1]))
	}
	return join(versions, ", ")
}

func join(versions []release.Version, separator string) string {
	return strings.Join(each(versions, point), separator)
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

// gist is the headline with the failure's summary.
func gist(r *bisect.Result) string {
	if r.Failure == nil {
		return headline(r)
	}
	return headline(r) + " " + sentence(r.Failure.Summary)
}

func reductionText(x *bisect.Reduction) string {
	text := fmt.Sprintf("%s holds %d of %s, after %s: %s.", x.Dir, len(x.Resources), count(x.ResourcesBefore, "resource"), count(x.Trials, "trial"), strings.Join(x.Resources, ", "))
	if len(x.Resources) == 0 {
		text = fmt.Sprintf("%s holds a module that shows the failure, after %s.", x.Dir, count(x.Trials, "trial"))
	}
	if !x.Minimal {
		text += " It may not be the smallest."
	}
	return text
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
	return text + around(" Held: ", strings.Join(held(r.Core, r.CoreVersion, r.Held, r.HeldModules, r.Moved...), ", "), ".")
}

// coverage says what a trial covered.
func coverage(t bisect.Trial) string {
	switch n := len(t.Targets); {
	case n == 0 && t.Plain:
		return "the whole module, after a real init"
	case n == 0:
		return "the whole module"
	case n > 3:
		return fmt.Sprintf("%s and %d more", t.Targets[0], n-1)
	}
	return strings.Join(t.Targets, ", ")
}
