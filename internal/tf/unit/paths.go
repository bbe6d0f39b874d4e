package unit

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sys/tree"
)

// Paths are absolute paths among the user's files that functions such as get_terragrunt_dir have put into a unit's
// inputs, variables and generated files. A plan may write there, so a trial gets them as paths in its own copy.
type Paths []string

// pathEnds are the characters at which a path is taken to end, since it may stand in a command, a list or a document.
const pathEnds = " \t\r\n\"'`\\,;:=|&<>(){}?*$%"

// PathAt returns the path that a text starts with.
func PathAt(text string) string {
	if end := strings.IndexAny(text, pathEnds); end >= 0 {
		return text[:end]
	}
	return text
}

// Lead puts the folder of a copy before each of the paths in a text.
func (p Paths) Lead(text, copyDir string) string {
	return p.lead(text, copyDir, func(string) bool { return false })
}

// LeadState is [Paths.Lead] for a state, so that a plan finds in it the paths that the trial's inputs have. A state also
// has what the module has made of a folder: the paths of files in it.
func (p Paths) LeadState(state []byte, copyDir string) []byte {
	if len(p) == 0 || len(state) == 0 {
		return state
	}
	// With a repository in /app, a parameter called /app/password must stay as it is.
	isFile := func(path string) bool {
		_, err := os.Lstat(path)
		return err == nil
	}
	return []byte(p.lead(string(state), copyDir, isFile))
}

// lead also takes the paths below those in p that isMeant accepts.
func (p Paths) lead(text, copyDir string, isMeant func(path string) bool) string {
	if len(p) == 0 {
		return text
	}
	var led strings.Builder
	done := 0
	for _, at := range p.pattern().FindAllStringIndex(text, -1) {
		start, end := at[0], at[1]
		rest := PathAt(text[end:])
		isBelow := strings.HasPrefix(rest, "/") || text[end-1] == '/'
		if startsPath(text[:start]) && (rest == "" || isBelow && isMeant(text[start:end]+rest)) {
			led.WriteString(text[done:start] + filepath.ToSlash(copyDir))
			done = start
		}
	}
	return led.String() + text[done:]
}

// pattern matches the paths, also as JSON writes them.
func (p Paths) pattern() *regexp.Regexp {
	var forms []string
	for _, path := range p {
		escaped, _ := json.Marshal(path)
		forms = append(forms, regexp.QuoteMeta(path), regexp.QuoteMeta(string(bytes.Trim(escaped, `"`))))
	}
	pattern := regexp.MustCompile(strings.Join(forms, "|"))
	pattern.Longest()
	return pattern
}

// startsPath reports whether a path that follows a text stands by itself, and is not the end of a longer name.
func startsPath(before string) bool {
	// A module is installed under its source, such as git::file:///repo, which must therefore stay.
	if strings.HasSuffix(before, "::file://") {
		return false
	}
	openings := []string{"://", `\n`, `\t`, "@", "["}
	return before == "" || strings.ContainsAny(before[len(before)-1:], pathEnds) ||
		slices.ContainsFunc(openings, func(opening string) bool { return strings.HasSuffix(before, opening) })
}

// Folders lists the paths that are folders.
func (p Paths) Folders() []string {
	return slices.DeleteFunc(slices.Clone(p), func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || !info.IsDir()
	})
}

// Reached lists what a copy needs for the unit's paths to find there what they find among the user's files.
func (u *Unit) Reached() []string {
	reached, folders := slices.Clone(u.Paths), u.Paths.Folders()
	for _, path := range u.Paths {
		if slices.Contains(folders, path) {
			continue
		}
		// A script or a template reads the files beside it, and a name with a space or a wildcard has been cut short.
		folder := filepath.Dir(path)
		if tree.Holds(u.Top, folder) {
			reached = append(reached, folder)
		}
	}
	for i, path := range reached {
		reached[i] = filepath.Clean(path)
	}
	return reached
}
