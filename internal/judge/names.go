package judge

import (
	"slices"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// An error may quote a name that is made anew in each trial, in a form that cannot be traced to its source. That shows
// when two trials of the same releases give errors which differ in one word.

// minSteadyWords is how many words two errors must share for the rest to be a name.
const minSteadyWords = 3

// DiffersInOneWord reports whether a trial that was studied lacks the failure only by what may be a name.
func (f *Failure) DiffersInOneWord(t *trial.Trial) bool {
	return f.In(t) == nil && f.wordsSharedWith(t) != nil
}

// wordsSharedWith lists the words of the sample that stay, if a trial has an error that differs from it in one word.
func (f *Failure) wordsSharedWith(t *trial.Trial) []string {
	if f.Sample == nil || f.Sample.Kind != finding.Error {
		return nil
	}
	for _, other := range t.About(*f.Sample) {
		shared, _ := splitWords(*f.Sample, finding.WordingOf(*other).Words)
		if f.readsAs(*f.Sample, shared) && f.readsAs(*other, shared) {
			return shared
		}
	}
	return nil
}

// readsAs reports whether a finding is an error on the sample's resource that has these words, and at most one other.
func (f *Failure) readsAs(found finding.Finding, steady []string) bool {
	if len(steady) < minSteadyWords || found.Kind != finding.Error || found.Test != f.Sample.Test || !finding.SameResource(*f.Sample, found) {
		return false
	}
	known, others := splitWords(found, steady)
	return slices.Equal(known, steady) && len(slices.Compact(others)) <= 1
}

// splitWords sorts the words of a message into those that are in a list, and the others.
func splitWords(f finding.Finding, list []string) (known, others []string) {
	sorted := slices.Sorted(slices.Values(list))
	for _, word := range finding.WordingOf(f).Words {
		if _, listed := slices.BinarySearch(sorted, word); listed {
			known = append(known, word)
		} else {
			others = append(others, word)
		}
	}
	return known, others
}

// learnName reports whether a trial that lacks the failure has just shown one word of it to be a name.
func (f *Failure) learnName(t *trial.Trial) bool {
	repeats := func(earlier *trial.Trial) bool {
		return f.In(earlier) != nil && earlier.Request.Releases.String() == t.Request.Releases.String()
	}
	if f.steadyWords != nil || !slices.ContainsFunc(f.studied, repeats) {
		return false
	}
	f.steadyWords = f.wordsSharedWith(t)
	return f.steadyWords != nil
}
