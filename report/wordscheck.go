package report

import (
	"cmp"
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
	return fmt.Sprintf("what %s %s broke, first seen on %s, works with %s", old.Provider.Short(r.Core), old.FirstBad, old.Since, cmp.Or(r.Check.Working[old.Provider], r.Check.Modules.Working[string(old.Provider)]))
}

// tone is the verdict whose colour and sign a module's standing borrows.
func tone(c *bisect.Checked) bisect.Verdict {
	switch {
	case c.Status == bisect.Clean:
		return bisect.Good
	case c.New():
		return bisect.Bad
	}
	return bisect.Untestable
}

func workingText(r *bisect.Result) string {
	if r.Check.Since != "" {
		return ""
	}
	return "The newest versions that work: " + strings.Join(held(r.Core, "", r.Check.Working, r.Check.Modules.Working), ", ") + "."
}

// regressionText is a regression in one line.
func regressionText(x bisect.Regressor) string {
	if x.KnownSince == "" {
		return gist(x.Result)
	}
	return "Known since " + x.KnownSince + ": " + gist(x.Result)
}

func togetherText(x bisect.Regressor) string {
	var others []string
	for _, p := range x.Together {
		others = append(others, strings.TrimSpace(p.Short(x.Core)+" "+string(x.Held[p])))
	}
	if len(others) == 0 {
		return ""
	}
	return "It shows only together with " + strings.Join(others, " and ") + "."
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

// standingMark tells a module that fails in a known way from one about which nothing is known.
func standingMark(c *bisect.Checked) string {
	if c.Status == bisect.Broken || c.Status == bisect.Regressed && !c.New() {
		return "!"
	}
	return Mark(tone(c))
}
