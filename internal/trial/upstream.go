package trial

import (
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/release"
)

// Upstream tells a planner what the repository behind an axis says.
type Upstream interface {
	// Changes is about the releases after one and up to another, and about one finding. Trouble is part of the answer.
	Changes(axis Axis, before, after release.Version, about finding.Finding) Changes
	// Notes is only [Changes.Notes], as far as they have been read by now.
	Notes(axis Axis, before, after release.Version, about finding.Finding) []Note
}

// Changes is what a repository says about two releases. None of it is proof.
type Changes struct {
	// Problem says what could not be read.
	Problem string `json:"problem,omitempty"`
	// Compare is the link to the difference. With Tagless it is known that there is none.
	Compare string `json:"compare,omitempty"`
	Tagless bool   `json:"tagless,omitempty"`
	// Notes name the finding's resource type or attribute, and Fixes are those of later releases that speak of a fix.
	Notes    []Note     `json:"notes,omitempty"`
	Fixes    []NotedFix `json:"fixes,omitempty"`
	Suspects []Commit   `json:"suspects,omitempty"`
	// Dependencies are those of a provider that moved, the likeliest first.
	Dependencies []Dependency `json:"dependencies,omitempty"`
	// From is the earlier release's commit. Commits lead along first parents to the later one's, from the last that both have.
	From    string   `json:"-"`
	Commits []Commit `json:"-"`
}

// Note is an entry of a release's notes.
type Note struct {
	Release release.Version `json:"release"`
	Text    string          `json:"text"`
}

// NotedFix is an entry that speaks of a fix for a finding's resource type.
type NotedFix struct {
	Note
	// Unrelated is set when it seems to be about another failure.
	Unrelated bool `json:"unrelated,omitempty"`
}

// Dependency is a Go module that a provider's go.mod requires at another version.
type Dependency struct {
	Module string `json:"module"`
	From   string `json:"from"`
	To     string `json:"to"`
	// Imported is set when a source file of the finding's resource type imports it.
	Imported bool `json:"imported,omitempty"`
}

// Commit is one of a provider's or a module's.
type Commit struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	// PullRequest is the number of the one that it merges, if it says so. Link leads to that, or else to the commit.
	PullRequest string `json:"pull_request,omitempty"`
	Link        string `json:"link,omitempty"`
}

// builtMark stands between a release and a commit in the version of a build.
const builtMark = "-commit.g"

// Built is the version that stands for the build of a commit. It is a prerelease of the release that the commit leads
// to, so that constraints and overlays take it for that.
func Built(leadsTo release.Version, commit string) release.Version {
	number, _, _ := strings.Cut(string(leadsTo), "-")
	return release.Version(number + builtMark + commit)
}

// CommitOf is the commit that a version is the build of. It is empty for a release.
func CommitOf(v release.Version) string {
	_, commit, _ := strings.Cut(string(v), builtMark)
	return commit
}
