package explain

import (
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// NoCulprit says how a comparison ended in which no axis could be searched, and what to try next.
func NoCulprit(j *job.Job, c search.Compared) (search.Outcome, string, []Advice) {
	if c.Unproven != "" {
		return search.Inconclusive, c.Unproven, nil
	}
	if c.Now.Outcome == search.NotReproduced && c.Unknown == "" {
		reason := "the module works as it is, and nothing that it uses has a newer release that it allows"
		if c.Upgraded {
			reason = "the module works as it is, and with the newest releases that it allows"
		}
		advice := []Advice{{Text: "If you have pinned back from a release that fails, name it, as in --provider NAME --bad VERSION."}}
		if j.StateFrom == "" {
			advice = append(advice, Advice{Text: "If it takes your real state to fail, pass --state FILE."})
		}
		return search.NotReproduced, reason, advice
	}
	advice := []Advice{{Text: "To search one thing through all its releases, name it with --provider, --module or --search-core."}}
	switch {
	case c.Unknown != "":
		return search.Inconclusive, c.Unknown, advice
	case c.Now.Outcome == search.Inconclusive:
		return search.Inconclusive, "the module cannot be tested as it is: " + c.Now.Trials[0].Reason, nil
	case c.Since == "" && len(j.Further) > 0:
		return search.Inconclusive, "the failure names no provider, and no commit, module or release of the core that could be tried is without it", advice
	case c.Since == "":
		return search.Inconclusive, "the failure names no provider that can be searched, and there is no earlier state to compare with", advice
	}
	advice = append(advice, Advice{Text: "If the module did work at some commit or date, pass it as --since."})
	return search.AlwaysBad, "the failure shows at commit " + trial.Axis{Kind: trial.Git}.Short(c.Since) + " too, with the versions of that time", advice
}

// NotOwn says why what a change brings cannot be put down to the user's own edits, although no release is to blame. It
// is empty if it can be. Own are the searches that blame those edits.
func NotOwn(j *job.Job, c search.Compared, own []search.Search) string {
	for _, s := range own {
		for _, m := range j.Comparison.Between(j.Thens()[0].Selection, s.Held) {
			if !m.Axis.Own() {
				return fmt.Sprintf("your own changes fail with %s, and were not seen to with %s", m.Axis.Label(j.Scenario.Core, m.To()), m.From())
			}
		}
	}
	mayFail := func(dependency string) bool {
		return slices.ContainsFunc(c.Now.Trials[0].Observation.Findings, func(f finding.Finding) bool { return judge.Unwanted(f) && j.MayFeed(dependency, f) })
	}
	if i := slices.IndexFunc(j.Gaps.Replaced, mayFail); i >= 0 {
		return fmt.Sprintf("what is new may come from %s, whose source has changed in a way that cannot be tried apart from your own changes", j.Gaps.Replaced[i])
	}
	if i := slices.IndexFunc(j.Gaps.Branches, mayFail); i >= 0 {
		return fmt.Sprintf("what is new may come from %s, which follows a branch that trials have only as it is now", j.Gaps.Branches[i])
	}
	return ""
}

// LeftOpen lists what a comparison's answer does not cover.
func LeftOpen(j *job.Job, c search.Compared, found bool) (notes []string) {
	if c.Unknown != "" {
		notes = append(notes, c.Unknown)
	}
	if !found {
		notes = append(notes, j.Gaps.Untried...)
	}
	if !found && j.Gaps.Unmet != "" {
		notes = append(notes, j.Gaps.Unmet)
	}
	// A past that was cut short matters only if the answer did not come from it.
	if fromPast := found && c.Since != ""; j.History.Cut != "" && !fromPast && c.Now.Outcome != search.NotReproduced {
		notes = append(notes, "more might be learnt from earlier commits, but "+redact.Printable(j.History.Cut))
	}
	return notes
}
