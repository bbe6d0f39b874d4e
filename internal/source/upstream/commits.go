package upstream

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// Span is the history between two tags.
type Span struct {
	// From is the earlier tag's commit. Base is the last first-parent commit that both tags have, which is another
	// one if the earlier tag lies off the main line.
	From, Base string
	// Commits lead from the base to the later tag, along first parents.
	Commits []Commit
	// Files are all that the later tag has.
	Files []string
}

// Commit has the files in which it differs from its first parent.
type Commit struct {
	trial.Commit
	Files []string
}

// depths are fetched in turn. The first is enough for one release of the busiest providers.
var depths = []int{128, 1024, math.MaxInt32}

var errUnrelated = errors.New("its two tags have no history in common")

// Between reads the history from one tag to a later one.
func (r *Repository) Between(ctx context.Context, from, to string) (s Span, err error) {
	from, to = "refs/tags/"+from, "refs/tags/"+to
	err = r.locked(ctx, func() error {
		s, err = r.span(ctx, from, to)
		for _, depth := range depths {
			if err == nil || !r.remote {
				break
			}
			if err := r.fetch(ctx, depth, from+":"+from, to+":"+to); err != nil {
				return err
			}
			s, err = r.span(ctx, from, to)
		}
		return err
	})
	return s, err
}

func (r *Repository) span(ctx context.Context, from, to string) (s Span, _ error) {
	id, err := r.git(ctx, "rev-parse", "--verify", from+"^{commit}")
	if err != nil {
		return s, err
	}
	log, err := r.git(ctx, "-c", "core.quotePath=false", "log", "--first-parent", "--diff-merges=first-parent", "--reverse", "--no-renames", "--no-show-signature",
		"--name-only", "--format=%x00%H %P%x00%B%x00", to, "^"+from, "--")
	if err != nil {
		return s, err
	}
	s.From = strings.TrimSpace(id)
	for fields := range slices.Chunk(strings.Split(log, "\x00")[1:], 3) {
		ids := strings.Fields(fields[0])
		// A commit has no parent where the fetched history ends.
		if len(ids) < 2 || len(fields) < 3 {
			return s, errUnrelated
		}
		if s.Base == "" {
			s.Base = ids[1]
		}
		s.Commits = append(s.Commits, Commit{r.describe(ids[0], fields[1]), lines(fields[2])})
	}
	files, err := r.git(ctx, "-c", "core.quotePath=false", "ls-tree", "-r", "--full-tree", "--name-only", to)
	s.Files = lines(files)
	return s, err
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
}

// pullRequest matches the two ways in which a merge names its pull request in the first line of its message.
var pullRequest = regexp.MustCompile(`^Merge pull request #(\d+) |\(#(\d+)\)$`)

func (r *Repository) describe(id, message string) trial.Commit {
	text := append(lines(message), "", "")
	c := trial.Commit{ID: id, Title: strings.TrimSpace(text[0])}
	if match := pullRequest.FindStringSubmatch(c.Title); match != nil {
		// The first line of a merge names only a branch, and the next has the pull request's title.
		if c.PullRequest = match[1] + match[2]; match[1] != "" && text[1] != "" {
			c.Title = fmt.Sprintf("%s (#%s)", strings.TrimSpace(text[1]), match[1])
		}
	}
	if c.Title = shown(c.Title); r.Web != "" {
		c.Link = r.Web + "/commit/" + id
		if c.PullRequest != "" {
			c.Link = r.Web + "/pull/" + c.PullRequest
		}
	}
	return c
}

// maxText is how many characters of a title or an entry are shown.
const maxText = 400

// shown is untrusted text as one line of printable characters.
func shown(text string) string {
	runes := []rune(redact.Printable(strings.Join(strings.Fields(text), " ")))
	if len(runes) > maxText {
		return string(runes[:maxText]) + "…"
	}
	return string(runes)
}

// Suspects lists the commits that touch one of the files, or whose pull request one of the entries cites.
func (s Span) Suspects(files []string, entries []Entry) (all []trial.Commit) {
	for _, c := range s.Commits {
		cited := regexp.MustCompile(`(#|GH-|/pull/|/issues/)` + c.PullRequest + `\b`)
		cites := func(e Entry) bool { return c.PullRequest != "" && cited.MatchString(e.Text) }
		if slices.ContainsFunc(c.Files, func(name string) bool { return slices.Contains(files, name) }) || slices.ContainsFunc(entries, cites) {
			all = append(all, c.Commit)
		}
	}
	return all
}

// FilesOf lists the Go files that are named after a resource type. Providers name them in several ways, which are
// tried from the most telling to the least.
func (s Span) FilesOf(resourceType string, isData bool) (best []string) {
	provider, name, _ := strings.Cut(resourceType, "_")
	wanted, bestRank := strings.Split(name, "_"), 0
	for _, file := range s.Files {
		stem, isGo := strings.CutSuffix(path.Base(file), ".go")
		if !isGo || name == "" || strings.HasSuffix(stem, "_test") || strings.HasPrefix(file, "vendor/") || dataFile.MatchString(stem) != isData {
			continue
		}
		words := strings.Split(strings.TrimPrefix(kindOfFile.ReplaceAllString(stem, ""), provider+"_"), "_")
		switch rank := likeness(wanted, path.Base(path.Dir(file)), words); {
		case rank > bestRank:
			best, bestRank = []string{file}, rank
		case rank == bestRank && rank > 0:
			best = append(best, file)
		}
	}
	// Many services have an instance.go.
	if bestRank == 1 && len(best) > 1 {
		return nil
	}
	return best
}

var (
	dataFile   = regexp.MustCompile(`^data_?source_|_data_?source$`)
	kindOfFile = regexp.MustCompile(`^(resource|data_?source)_|_(resource|data_?source)$`)
)

// likeness ranks how well a folder and the words of a file's name spell a type's. It is 0 if they do not.
func likeness(wanted []string, folder string, words []string) int {
	joined := func(words []string) string { return strings.Join(words, "") }
	switch joined(wanted) {
	case folder + joined(words):
		return 4
	case joined(words):
		return 3
	case joined(words[1:]):
		return 2
	}
	if len(wanted) > 1 && joined(wanted[1:]) == joined(words) {
		return 1
	}
	return 0
}
