package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/release"
)

// Fault is the program that a failure itself shows to be at fault.
type Fault string

// The faults.
const (
	TheProvider Fault = "provider"
	TheCore     Fault = "core"
)

// AtFault is the program that crashed, or that the core says broke its rules. For any other failure it is empty, since
// the trials cannot tell a bug from a wrong configuration or a change in the remote system.
func AtFault(f finding.Finding) Fault {
	switch {
	case f.InCore:
		return TheCore
	case f.Kind == finding.Crash, strings.HasPrefix(f.Summary, "Provider produced"):
		return TheProvider
	}
	return ""
}

// Everywhere says what the trials of a search with no boundary show, and what they leave open.
func Everywhere(j *job.Job, s search.Search) []string {
	var out sentences
	outside := j.StateFrom != "" && s.Failure.Finding.ChangedOutside()
	if outside {
		out.say("The object has changed outside Terraform, and the plan would undo that.")
	}
	out.say("It shows in %s.", listVersions(s, judge.Bad))
	if good := listVersions(s, judge.Good); good != "" {
		out.say("It does not show in %s.", good)
	}
	if untestable := listVersions(s, judge.Untestable); untestable != "" {
		out.say("Nothing is known of %s, which could not be tested.", untestable)
	}
	if first := slices.IndexFunc(s.Verdicts, func(v judge.Verdict) bool { return v != judge.Unknown }); first > 0 {
		out.say("No release before %s was tried.", s.Axis.Short(s.Candidates[first]))
	} else if j.Versions != "" {
		out.say("Only releases that --versions allows were tried.")
	}
	switch f := s.Failure.Finding; {
	case AtFault(f) == TheCore:
		out.say("It is the core that crashes.")
	case AtFault(f) == TheProvider:
		out.say("It is a bug in a provider: no configuration should make one do this.")
	case f.Kind == finding.Change && f.Basis == finding.SameConfig && j.StateFrom != "" && !outside:
		out.say("An edit that is not applied yet, or drift, would look the same.")
	}
	return out
}

// maxListed is how many releases a sentence names.
const maxListed = 8

// listVersions names the candidates with a verdict. It is empty if there is none.
func listVersions(s search.Search, verdict judge.Verdict) string {
	var names []string
	for _, v := range withVerdict(s, verdict) {
		names = append(names, s.Axis.Short(v))
	}
	switch {
	case len(names) == 0:
		return ""
	case len(names) > maxListed:
		return fmt.Sprintf("%d releases from %s to %s", len(names), names[0], names[len(names)-1])
	}
	return enumerate(names)
}

func withVerdict(s search.Search, verdict judge.Verdict) (all []release.Version) {
	for i, v := range s.Candidates {
		if s.Verdicts[i] == verdict {
			all = append(all, v)
		}
	}
	return all
}
