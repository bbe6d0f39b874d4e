package search_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/source/history"
	"github.com/tfbisect/tfbisect/internal/testing/fakerunner"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// changesFrom shows one change in each selection for which bad says so.
func changesFrom(bad func(trial.Selection) bool) *fakerunner.Runner {
	return &fakerunner.Runner{Observe: func(r trial.Request) finding.Observation {
		obs := finding.Observation{Completed: len(r.Steps)}
		if found := change("a_thing.x", finding.Update, "size"); bad(r.Releases) {
			found.Basis = finding.SameConfig
			obs.Findings = append(obs.Findings, found)
		}
		return obs
	}}
}

func TestOnlyTheModulesThatFeedAFailureAreSearchedAndThenTheCore(t *testing.T) {
	core, feeding, apart := trial.Axis{Kind: trial.Core}, trial.ModuleAxis("module.feeding"), trial.ModuleAxis("module.apart")
	for _, guilty := range []trial.Axis{feeding, core} {
		j, _ := estate(1)
		j.Comparison.Thens, j.Feeds = nil, map[string][]string{feeding.Call: {"a_thing.x"}, apart.Call: nil}
		for _, a := range []trial.Axis{apart, feeding, core} {
			j.Base, j.Further = a.Move(j.Base, version(7)), append(j.Further, job.Line{Axis: a, Range: job.Range{Candidates: versions(8)}})
		}
		a := carryOut(t, j, changesFrom(func(s trial.Selection) bool {
			if apart.Point(s) != version(7) {
				t.Errorf("%s was tried", s)
			}
			return index(guilty.Point(s)) >= 3
		}))
		if len(a.Searches) != 1 || !a.Searches[0].Axis.Equal(guilty) || answer(a.Searches[0]) != "found regression 2-3" {
			t.Errorf("%v: %+v", guilty, a.Searches)
		}
	}
}

// edited is a job whose commits all change one file. Those named in capitals fail.
func edited(commits ...release.Version) (*job.Job, *fakerunner.Runner) {
	j, _ := estate(1)
	for _, id := range commits {
		j.History.Points = append(j.History.Points, history.Commit{ID: id, Changed: []string{"main.tf"}})
	}
	own := trial.Axis{Kind: trial.Git}
	j.Base.Commit = commits[len(commits)-1]
	j.Comparison.Lines = append(j.Comparison.Lines, job.Line{Axis: own, Range: job.Range{Candidates: commits}})
	j.Comparison.Thens[0].Selection = own.Move(j.Base, commits[0])
	return j, changesFrom(func(s trial.Selection) bool { return s.Commit < "a" })
}

func TestTheBreakThatStillStandsIsBlamed(t *testing.T) {
	for mended := 2; mended < 7; mended++ {
		commits := []release.Version{"a", "B", "C", "D", "E", "F", "G", "H"}
		commits = slices.Replace(commits, mended, mended+1, "mended")
		j, runner := edited(commits...)
		if a := carryOut(t, j, runner); len(a.Searches) != 1 || a.Searches[0].Boundaries[0].After != commits[mended+1] {
			t.Errorf("%v: %+v", commits, a.Searches)
		}
	}
}

func TestNoCommitIsBlamedForWhatABranchMayHaveDone(t *testing.T) {
	j, runner := edited("a", "B")
	j.Gaps.Branches = []string{"module.m"}
	if a := carryOut(t, j, runner); len(a.Searches) > 0 || !strings.Contains(a.Compared.Unknown, "module.m follows a branch") {
		t.Errorf("%q, %+v", a.Compared.Unknown, a.Searches)
	}
}
