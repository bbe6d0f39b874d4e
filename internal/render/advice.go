package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/release"
)

func (d *document) whatToDo(write func()) {
	if advice := d.collect(write); len(advice) > 0 {
		d.add(heading("What to do"), group{"advice", advice})
	}
}

func (d *document) advice(r *bisect.Result) {
	for _, a := range withBotRulesJoined(r.Advice) {
		d.group("", func() { d.oneAdvice(r, span{}, a) })
	}
}

func isBotRule(a bisect.Advice) bool { return a.Renovate != "" }

// withBotRulesJoined puts the rules for several culprits last, as one piece to paste.
func withBotRulesJoined(all []bisect.Advice) []bisect.Advice {
	rules := slices.DeleteFunc(slices.Clone(all), func(a bisect.Advice) bool { return !isBotRule(a) })
	if len(rules) < 2 {
		return all
	}
	return append(slices.DeleteFunc(slices.Clone(all), isBotRule), bisect.Advice{
		Text:       "To have an update bot skip the bad releases, and offer what comes after:",
		Renovate:   strings.Join(unique(each(rules, func(a bisect.Advice) string { return strings.TrimSpace(a.Renovate) })), ",\n"),
		Dependabot: strings.Join(unique(each(rules, func(a bisect.Advice) string { return a.Dependabot })), ""),
	})
}

// oneAdvice starts with its scope, which is empty if there is no doubt whom it is for.
func (d *document) oneAdvice(r *bisect.Result, scope span, a bisect.Advice) {
	botRule := func(where, language, text string) {
		if text != "" {
			d.para("    %s", faint.of(where))
			d.add(code{"      ", language, strings.TrimRight(text, "\n")})
		}
	}
	d.para("  %s%s", scope, a.Text)
	if a.HCL != "" {
		d.add(blank{}, code{"    ", "hcl", a.HCL})
	}
	d.command(r, a.Command)
	botRule("Renovate, in packageRules:", "json", a.Renovate)
	botRule("Dependabot, in ignore:", "yaml", a.Dependabot)
}

func (d *document) sharedAdvice(run checkRun, e entry) {
	d.whatToDo(func() {
		for _, same := range adviceOf(e) {
			d.adviceFor(run, e, same)
		}
	})
}

// advised is one piece of advice for one module.
type advised struct {
	root    *bisect.Result
	subject string
	bisect.Advice
}

// naming is the advice's text with another name for its place, which the text ends by naming.
func (a advised) naming(place string) string {
	if a.At == nil {
		return a.Text
	}
	i := strings.LastIndex(a.Text, a.At.String())
	if i < 0 {
		return a.Text
	}
	return a.Text[:i] + place + a.Text[i+len(a.At.String()):]
}

// adviceOf groups the advice that differs only in its place. The lead's comes first. A bot has one configuration for a
// whole repository, so all its rules are one group.
func adviceOf(e entry) [][]advised {
	var all []advised
	others := slices.DeleteFunc(slices.Clone(e.cases), func(c bisect.Case) bool { return c.Result == e.lead.Result })
	for _, c := range slices.Insert(others, 0, e.lead) {
		for _, a := range c.Advice {
			all = append(all, advised{c.Root, c.Subject, a})
		}
	}
	return alike(all, func(a advised) string {
		if isBotRule(a.Advice) {
			return ""
		}
		return a.naming("")
	})
}

// adviceFor writes some like advice as one, and says which modules and places it is for.
func (d *document) adviceFor(run checkRun, e entry, same []advised) {
	first, a := same[0], same[0].Advice
	given := roots(unique(each(same, func(a advised) *bisect.Result { return a.root })))
	var places []string
	for _, one := range same {
		if one.At != nil && (run.several() || len(same) > 1) {
			places = append(places, rooted(one.root.Module, one.At).String())
		}
	}
	places = slices.Compact(slices.Sorted(slices.Values(places)))
	if len(places) == 1 {
		a.Text = first.naming(places[0])
	} else if len(places) > 1 {
		a.Text = first.naming("each place below")
	}
	// Two culprits among the releases of one provider lead to the same pin.
	key := fmt.Sprint(each(given, (*bisect.Result).Place), places, a.HCL)
	if a.HCL != "" && d.audience != archive && slices.Contains(d.pinned, key) {
		if len(d.Blocks) == 0 {
			d.para("  The change above covers this too.")
		}
		return
	}
	d.pinned = append(d.pinned, key)
	var scope span
	switch {
	case isBotRule(a):
		a.Dependabot = dependabotRules(same)
	case len(given) < len(e.roots):
		scope = say("In %s: ", d.places(given, fewNames))
	case len(given) > 1 && len(places) == 0:
		scope = say("In each of these modules: ")
	}
	d.group("", func() {
		d.oneAdvice(first.root, scope, a)
		differs := func(other advised) bool { return other.HCL != a.HCL || !slices.Equal(other.Command, a.Command) }
		if slices.ContainsFunc(same, differs) {
			d.para("    That is written for %s. The JSON report has it for each module.", literal.of(first.root.Place()))
		}
		if len(places) > 1 {
			d.para("    At %s", d.names(places, manyNames))
			d.add(gap{})
		}
	})
}

// dependabotRules has one rule for each subject, since Dependabot knows a git module by the name of its call.
func dependabotRules(all []advised) string {
	bySubject := alike(all, func(a advised) string { return a.subject })
	return strings.Join(unique(each(bySubject, func(same []advised) string { return same[0].Dependabot })), "")
}

// keptOut is one line for the newest releases that any module's constraints keep out, with the command that tries them.
func (d *document) keptOut(results roots) {
	newest := map[string]release.Version{}
	var holding roots
	for _, r := range results {
		for subject, v := range r.Check.KeptOut {
			if name := subjectName(r.Core, subject); newest[name] == "" || newest[name].Compare(v) < 0 {
				newest[name] = v
			}
		}
		if len(r.Check.KeptOut) > 0 {
			holding = append(holding, r)
		}
	}
	if len(holding) == 0 {
		return
	}
	releases := releaseNames(newest)
	line := say("Constraints keep out %s.", d.names(releases, fewNames))
	if len(results) > 1 {
		line = say("The constraints of %s keep out %s.", count(len(holding), "module"), d.names(releases, fewNames))
	}
	if command := d.tryKeptOut(holding); command != nil {
		d.para("%s Try that with: %s", line, literal.of(Shell(command)))
	} else {
		d.para("%s To try that, run this check with %s.", line, literal.of("--ignore-constraints"))
	}
}

// tryKeptOut joins the modules' commands into one. It is nil if they differ in more than their folders, or are too many to read.
func (d *document) tryKeptOut(all roots) []string {
	const nameLength = 2
	var dirs, flags []string
	for i, r := range all {
		command := r.Check.TryKeptOut
		if len(command) <= nameLength {
			return nil
		}
		dir, rest := ".", command[nameLength:]
		if !strings.HasPrefix(rest[0], "-") {
			dir, rest = rest[0], rest[1:]
		}
		if i > 0 && !slices.Equal(rest, flags) {
			return nil
		}
		dirs, flags = append(dirs, dir), rest
	}
	command := all[0].Check.TryKeptOut
	switch {
	case len(all) > fewNames:
		return nil
	case len(all) == 1 && d.audience == public:
		return portable(command, all[0].Module)
	case len(all) == 1:
		return command
	case d.audience == public:
		flags = portable(flags, "")
	}
	return slices.Concat(command[:nameLength], dirs, flags)
}
