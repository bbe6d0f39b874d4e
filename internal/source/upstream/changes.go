package upstream

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/source/git"
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// mostShown limits the notes, the suspects and the dependencies of one boundary.
const mostShown = 20

// Changes is what the repository says about a finding in the releases after one and up to another. With an error, it
// has what could be read before that.
func (r *Repository) Changes(ctx context.Context, axis trial.Axis, before, after release.Version, about finding.Finding) (c trial.Changes, _ error) {
	var cited []entry
	if axis.Kind == trial.Provider {
		c, cited = r.notes(ctx, before, after, about)
	}
	for _, v := range []release.Version{after, before} {
		if r.tag(v) == "" {
			c.Tagless = true
			return c, fmt.Errorf("it has no tag for %s", v)
		}
	}
	if r.web != "" {
		c.Compare = fmt.Sprintf("%s/compare/%s...%s", r.web, r.tag(before), r.tag(after))
	}
	from, to := "refs/tags/"+r.tag(before), "refs/tags/"+r.tag(after)
	commits, err := r.between(ctx, from, to)
	if err != nil || len(commits) == 0 {
		return c, err
	}
	c.From, err = r.git.Run(ctx, "rev-parse", "--verify", from+"^{commit}")
	if err != nil {
		return c, err
	}
	files, err := r.git.Files(ctx, to)
	if err != nil {
		return c, err
	}
	own := filesOf(slices.Collect(maps.Keys(files)), about.Type(), address.IsData(about.Address))
	// The first one's parent is not the earlier tag's commit if that tag lies off the main line.
	c.Commits = []trial.Commit{{ID: commits[0].Parent}}
	for _, commit := range commits {
		described := r.describe(commit)
		c.Commits = append(c.Commits, described)
		touches := slices.ContainsFunc(commit.Files, func(name string) bool { return slices.Contains(own, name) })
		if axis.Kind != trial.Provider || touches || cites(cited, described) {
			c.Suspects = append(c.Suspects, described)
		}
	}
	if len(c.Suspects) > mostShown {
		c.Problem = fmt.Sprintf("only the first %d of %d suspect commits in %s are listed", mostShown, len(c.Suspects), after)
		c.Suspects = c.Suspects[:mostShown]
	}
	if _, isGo := files["go.mod"]; isGo && axis.Kind == trial.Provider {
		moved := r.dependencies(ctx, from, to, own)
		c.Dependencies = moved[:min(len(moved), mostShown)]
	}
	return c, nil
}

// cites reports whether an entry links to a commit, or names its pull request.
func cites(entries []entry, c trial.Commit) bool {
	citation := regexp.MustCompile(`(#|GH-|/pull/|/issues/)` + c.PullRequest + `\b`)
	return slices.ContainsFunc(entries, func(e entry) bool {
		return strings.Contains(e.Text, "/commit/"+c.ID) || c.PullRequest != "" && citation.MatchString(e.Text)
	})
}

// depths are fetched in turn. The first is enough for one release of the busiest providers.
var depths = []int{128, 1024, math.MaxInt32}

// between lists the commits that lead along first parents to a tag, from the last one that an earlier tag has too.
// Each has the files in which it differs from its first parent.
func (r *Repository) between(ctx context.Context, from, to string) (commits []git.Commit, _ error) {
	err := r.locked(ctx, func() (err error) {
		for i := 0; ; i++ {
			commits, err = r.git.Log(ctx, "--first-parent", "--diff-merges=first-parent", "--reverse", "--no-renames", "--name-only", to, "^"+from, "--")
			if err == nil && len(commits) > 0 && commits[0].Parent == "" {
				err = errors.New("its two tags have no history in common")
			}
			if err == nil || r.remote == "" || i == len(depths) {
				return err
			}
			if err := r.fetch(ctx, depths[i], from+":"+from, to+":"+to); err != nil {
				return err
			}
		}
	})
	return commits, err
}

// pullRequest matches the two ways in which a merge names its pull request in the first line of its message.
var pullRequest = regexp.MustCompile(`^Merge pull request #(\d+) |\(#(\d+)\)$`)

func (r *Repository) describe(commit git.Commit) trial.Commit {
	text := append(textfile.Lines(commit.Message), "", "")
	title := strings.TrimSpace(text[0])
	c, page := trial.Commit{ID: commit.ID}, "/commit/"+commit.ID
	if match := pullRequest.FindStringSubmatch(title); match != nil {
		c.PullRequest = match[1] + match[2]
		page = "/pull/" + c.PullRequest
		// The first line of a merge names only a branch, and the next has the pull request's title.
		if match[1] != "" && text[1] != "" {
			title = fmt.Sprintf("%s (#%s)", text[1], match[1])
		}
	}
	c.Title = git.Shown(title)
	if r.web != "" {
		c.Link = r.web + page
	}
	return c
}
