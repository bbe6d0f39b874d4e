package upstream

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/release"
)

// Entry is one item of a release's notes.
type Entry struct {
	Release release.Version
	Text    string
	// IsFix is set when it, or its heading, speaks of a fix, and its release is out.
	IsFix bool
}

// maxChangelog is how many bytes of one file are read.
const maxChangelog = 16 << 20

// Changelog reads the notes of the default branch, since at its own tag a release may still be called unreleased.
func (r *Repository) Changelog(ctx context.Context) ([]Entry, error) {
	return r.changelogOn(ctx, "HEAD")
}

// OlderChangelog reads the notes on the branch of a release's major version, where some providers keep those of old ones.
func (r *Repository) OlderChangelog(ctx context.Context, v release.Version) []Entry {
	major, _, _ := strings.Cut(string(v), ".")
	for _, ref := range []string{"release/" + major + ".x", "origin/release/" + major + ".x"} {
		if entries, err := r.changelogOn(ctx, ref); err == nil || r.remote {
			return entries
		}
	}
	return nil
}

var changelogFile = regexp.MustCompile(`(?i)^changelog([_-]v?\d+)?\.md$`)

func (r *Repository) changelogOn(ctx context.Context, ref string) (all []Entry, _ error) {
	err := r.locked(ctx, func() error {
		if r.remote {
			kept := "refs/notes-of/" + ref
			if err := r.fetch(ctx, 1, ref+":"+kept); err != nil {
				return err
			}
			ref = kept
		}
		names, err := r.git(ctx, "ls-tree", "--full-tree", "--name-only", ref)
		for _, name := range slices.DeleteFunc(lines(names), func(name string) bool { return !changelogFile.MatchString(name) }) {
			size, err := r.git(ctx, "cat-file", "-s", ref+":"+name)
			if n, _ := strconv.Atoi(strings.TrimSpace(size)); err == nil && n > maxChangelog {
				err = fmt.Errorf("%s is larger than %d MiB", name, maxChangelog>>20)
			}
			if err != nil {
				return err
			}
			text, err := r.git(ctx, "cat-file", "blob", ref+":"+name)
			if all = append(all, parseChangelog(text)...); err != nil {
				return err
			}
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

func parseChangelog(text string) (all []Entry) {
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
			all, inEntry = append(all, Entry{version, item[1], published && (underFixes || fixWord.MatchString(item[1]))}), true
		case strings.TrimSpace(line) == "":
			inEntry = false
		case inEntry && !strings.HasPrefix(line, "#") && len(all[len(all)-1].Text) < 16*maxText:
			all[len(all)-1].Text += " " + line
		case !inEntry || strings.HasPrefix(line, "#"):
			underFixes, inEntry = fixWord.MatchString(line), false
		}
	}
	return all
}

// Shown is the entry as a line for a report, without the addresses of its links.
func (e Entry) Shown() string { return shown(markdownLink.ReplaceAllString(e.Text, "$1")) }

var identifier = regexp.MustCompile(`[a-z0-9_]+\*?`)

// Names reports whether the entry names a resource type, also by a wildcard, or else one of its attributes and no other type.
func (e Entry) Names(resourceType string, attributes []string) bool {
	provider, _, _ := strings.Cut(resourceType, "_")
	namesOther, words := false, identifier.FindAllString(strings.ReplaceAll(e.Text, "**", ""), -1)
	for _, word := range words {
		if fits, _ := path.Match(word, resourceType); fits && strings.HasPrefix(word, provider+"_") {
			return true
		}
		namesOther = namesOther || strings.HasPrefix(word, provider+"_")
	}
	// An attribute such as name is also a plain word, and so counts only when it is set as code.
	return !namesOther && slices.ContainsFunc(attributes, func(name string) bool {
		return strings.Contains(e.Text, "`"+name+"`") || strings.Contains(name, "_") && slices.Contains(words, name)
	})
}
