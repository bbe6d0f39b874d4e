package upstream

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/source/git"
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// entry is one item of a release's notes.
type entry struct {
	Release release.Version
	Text    string
	// IsFix is set when it, or its heading, speaks of a fix, and its release is out.
	IsFix bool
}

// The limits on the bytes that are read of one file and of one entry.
const maxChangelog, maxEntry = 16 << 20, 6400

// ReadChangelog reads the notes of the default branch, since at its own tag a release may still be called unreleased.
func (r *Repository) ReadChangelog(ctx context.Context) (err error) {
	r.entries, err = r.changelogOn(ctx, "HEAD")
	return err
}

// Notes lists the entries after one release and up to another that name a finding.
func (r *Repository) Notes(ctx context.Context, before, after release.Version, about finding.Finding) []trial.Note {
	c, _ := r.notes(ctx, before, after, about)
	return c.Notes
}

// notes has the notes and the later fixes that name a finding. Cited are the entries that those notes are made from.
func (r *Repository) notes(ctx context.Context, before, after release.Version, about finding.Finding) (c trial.Changes, cited []entry) {
	entries := r.entries
	ofAfter := func(e entry) bool { return e.Release == after }
	if !slices.ContainsFunc(entries, ofAfter) {
		entries = slices.Concat(entries, r.olderChangelog(ctx, after))
	}
	if !slices.ContainsFunc(entries, ofAfter) {
		c.Problem = fmt.Sprintf("no notes of %s were found in its repository's changelog", after)
	}
	resourceType, attributes := about.Type(), attributeNames(about)
	for _, e := range entries {
		switch {
		case resourceType == "" || !e.names(resourceType, attributes) || e.Release.Compare(before) <= 0:
		case e.Release.Compare(after) <= 0:
			c.Notes, cited = append(c.Notes, e.note()), append(cited, e)
		case e.IsFix && e.names(resourceType, nil):
			c.Fixes = append(c.Fixes, trial.NotedFix{Note: e.note(), Unrelated: !e.concerns(about, after)})
		}
	}
	slices.SortStableFunc(c.Fixes, func(a, b trial.NotedFix) int { return a.Release.Compare(b.Release) })
	c.Notes = c.Notes[:min(len(c.Notes), mostShown)]
	return c, cited
}

var attributeName = regexp.MustCompile(`[a-z][a-z0-9_]*`)

// attributeNames are those of a change's top-level attributes and blocks that have a known new value, or force it.
func attributeNames(f finding.Finding) (names []string) {
	for _, a := range f.Attributes {
		if a.Forces || a.After != finding.Unknown {
			names = append(names, attributeName.FindString(a.Path))
		}
	}
	return names
}

// olderChangelog reads the notes on the branch of a release's major version, where some providers keep those of old ones.
func (r *Repository) olderChangelog(ctx context.Context, v release.Version) []entry {
	major, _, _ := strings.Cut(string(v), ".")
	entries, err := r.changelogOn(ctx, "release/"+major+".x")
	if err != nil && r.remote == "" {
		entries, _ = r.changelogOn(ctx, "origin/release/"+major+".x")
	}
	return entries
}

var changelogFile = regexp.MustCompile(`(?i)^changelog([_-]v?\d+)?\.md$`)

func (r *Repository) changelogOn(ctx context.Context, ref string) (all []entry, _ error) {
	err := r.locked(ctx, func() error {
		if r.remote != "" {
			kept := "refs/notes-of/" + ref
			if err := r.fetch(ctx, 1, ref+":"+kept); err != nil {
				return err
			}
			ref = kept
		}
		names, err := r.git.Records(ctx, nil, "ls-tree", "-z", "--full-tree", "--name-only", ref)
		for _, name := range slices.DeleteFunc(names, func(name string) bool { return !changelogFile.MatchString(name) }) {
			text, err := r.blob(ctx, ref, name, maxChangelog)
			if err != nil {
				return err
			}
			all = append(all, parseChangelog(text)...)
		}
		return err
	})
	return all, err
}

var (
	releaseHeading = regexp.MustCompile(`(?i)^#{1,3}\s+(?:version\s+|release\s+)?\[?v?(\d+\.\d+\.\d+(?:-[\w.]+)?)`)
	underlined     = regexp.MustCompile(`(?m)^([^\s*+#-].*)\n(?:---+|===+)[ \t\r]*$`)
	fenced         = regexp.MustCompile("(?ms)^[ \t]*```.*?^[ \t]*```")
	otherRelease   = regexp.MustCompile(`(?i)^#{1,3}\s+\[?(unreleased|previous)`)
	listItem       = regexp.MustCompile(`^ ?[*+-]\s+(.*)`)
	fixWord        = regexp.MustCompile(`(?i)\b(bug|fix)`)
	markdownLink   = regexp.MustCompile(`\[([^\]]*)\]\([^)\s]*\)`)
)

func parseChangelog(text string) (all []entry) {
	var version release.Version
	underFixes, inEntry, published := false, false, false
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ").Replace(string(textfile.Decode([]byte(text))))
	text = fenced.ReplaceAllString(text, "")
	for line := range strings.Lines(underlined.ReplaceAllString(text, "## $1")) {
		heading, item := releaseHeading.FindStringSubmatch(line), listItem.FindStringSubmatch(line)
		switch {
		case heading != nil:
			version, underFixes, inEntry = release.Version(heading[1]), false, false
			published = !strings.Contains(strings.ToLower(line), "unreleased")
		case otherRelease.MatchString(line):
			version, inEntry = "", false
		case item != nil && version != "":
			all, inEntry = append(all, entry{version, item[1], published && (underFixes || fixWord.MatchString(item[1]))}), true
		case strings.TrimSpace(line) == "":
			inEntry = false
		case inEntry && !strings.HasPrefix(line, "#") && len(all[len(all)-1].Text) < maxEntry:
			all[len(all)-1].Text += " " + line
		case !inEntry || strings.HasPrefix(line, "#"):
			underFixes, inEntry = fixWord.MatchString(line), false
		}
	}
	return all
}

// note is the entry as a line for a report, without the addresses of its links.
func (e entry) note() trial.Note {
	return trial.Note{Release: e.Release, Text: git.Shown(markdownLink.ReplaceAllString(e.Text, "$1"))}
}

var (
	identifier = regexp.MustCompile(`[a-z0-9_]+\*?`)
	// scope is how Cloudflare, like all who follow Conventional Commits, says what an entry is about: **dns_record:** or fix(dns_record):.
	scope = regexp.MustCompile(`^(?:\*\*|[a-z]+\()([a-z0-9_, ]+)(?::\*\*|\*\*:|\)!?:)`)
)

// names reports whether the entry names a resource type, also by a wildcard or without its provider's name, or else one
// of its attributes and no other type.
func (e entry) names(resourceType string, attributes []string) bool {
	provider, bare, _ := strings.Cut(resourceType, "_")
	namesOther, words := false, identifier.FindAllString(strings.ReplaceAll(e.Text, "**", ""), -1)
	for _, word := range words {
		if fits, _ := path.Match(word, resourceType); fits && strings.HasPrefix(word, provider+"_") {
			return true
		}
		namesOther = namesOther || strings.HasPrefix(word, provider+"_")
	}
	for _, word := range identifier.FindAllString(scope.FindString(e.Text), -1) {
		if word == bare || word == bare+"s" {
			return true
		}
		namesOther = namesOther || strings.Contains(word, "_")
	}
	if !namesOther && strings.Contains(bare, "_") && slices.Contains(words, bare) {
		return true
	}
	// An attribute such as name is also a plain word, and so counts only when it is set as code.
	return !namesOther && slices.ContainsFunc(attributes, func(name string) bool {
		return strings.Contains(e.Text, "`"+name+"`") || strings.Contains(name, "_") && slices.Contains(words, name)
	})
}
