package corefile

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/release"
)

// Wish is what a version manager's file asks for.
type Wish struct {
	// File is its path, or the name of the environment variable that stands in for it.
	File string `json:"file"`
	// Text is as the file has it, such as 1.5.7, latest:^1.5 or min-required.
	Text string `json:"text"`
	// PassedOver are the files that would have come first, had they named the core.
	PassedOver []Unreadable `json:"passed_over,omitempty"`
}

// Unreadable is a version manager's file of which nothing is known but why it cannot be read.
type Unreadable struct {
	File string `json:"file"`
	Why  string `json:"why"`
}

var (
	wholeVersion = regexp.MustCompile(`^v?\d+\.\d+\.\d+`)
	versionStart = regexp.MustCompile(`^(?:prefix:)?v?(\d+(?:\.\d+)?)$`)
)

// Exact is the one release that the wish names. It is empty if the wish must be held against the releases.
func (w Wish) Exact() release.Version {
	if !wholeVersion.MatchString(w.Text) {
		return ""
	}
	v, _ := release.ParseVersion(w.Text)
	return v
}

// Pick chooses among releases, which come the oldest first, given the module's required_version. It is empty if none
// fits, or if the wish is of no known form.
func (w Wish) Pick(releases []release.Version, required release.Constraint) release.Version {
	fits := w.fits(required)
	fitting := slices.DeleteFunc(slices.Clone(releases), func(v release.Version) bool { return !fits(v) })
	switch {
	case len(fitting) == 0:
		return ""
	case w.Text == "min-required":
		return fitting[0]
	}
	return fitting[len(fitting)-1]
}

func (w Wish) fits(required release.Constraint) func(release.Version) bool {
	published := func(allowed release.Constraint) func(release.Version) bool {
		return func(v release.Version) bool { return !v.Prerelease() && allowed.Validate() == nil && allowed.Allows(v) }
	}
	text := w.Text
	pattern, isPattern := strings.CutPrefix(text, "latest:")
	// After "latest:", asdf and mise have the start of a version, and tfenv a regular expression.
	if isPattern && (filepath.Base(w.File) == toolVersions || filepath.Ext(w.File) == ".toml") {
		text, isPattern = pattern, false
	}
	switch start := versionStart.FindStringSubmatch(text); {
	case isPattern:
		matcher, err := regexp.Compile(pattern)
		return func(v release.Version) bool { return err == nil && matcher.MatchString(string(v)) }
	case start != nil:
		return published(release.Constraint("~> " + start[1] + ".0"))
	case text == "latest", text == "latest-stable":
		return published("")
	case text == "latest-pre":
		return func(release.Version) bool { return true }
	case text == "latest-allowed", text == "min-required" && required != "":
		return published(required)
	}
	return published(release.Constraint(text))
}

// Span is where the text of the wish's file has it. It is nil if that cannot be told.
func (w Wish) Span(src []byte, core release.Core) []int {
	name := ""
	if filepath.Base(w.File) != Own(core) {
		name = `[^#\r\n]*\b` + string(core) + `["']?[ \t=][^#\r\n]*?`
	}
	match := regexp.MustCompile(`(?:^|[\r\n])[ \t]*` + name + `(` + regexp.QuoteMeta(w.Text) + `)`).FindSubmatchIndex(src)
	if match == nil || w.Text == "" {
		return nil
	}
	return match[2:4]
}
