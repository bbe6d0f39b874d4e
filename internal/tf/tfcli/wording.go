package tfcli

import (
	_ "embed"
	"regexp"
	"slices"
	"strings"
	"sync"
)

//go:embed wording.txt
var wording string

// The sections of wording.txt.
var (
	constraints = worded("constraints")
	mismatch    = worded("mismatch")
	noSchema    = worded("no schema")
	stateTooNew = worded("state too new")
	unsupported = worded("unsupported")
	pluginGone  = worded("plugin gone")
	nameInUse   = worded("name in use")
	conflict    = worded("conflict")
	environment = worded("environment")
	validation  = worded("validation")
	ourWarning  = worded("our warning")
)

// worded is a test for the patterns of one section. They are compiled on first use, since that takes as long as the
// rest of the start. Each is kept apart and in lower case, so that package regexp can look for the words that it starts with.
func worded(section string) func(text string) bool {
	compiled := sync.OnceValue(func() (patterns []*regexp.Regexp) {
		_, rest, _ := strings.Cut(wording, "\n["+section+"]")
		lines, _, _ := strings.Cut(rest, "\n[")
		for line := range strings.Lines(strings.ToLower(lines)) {
			if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
				patterns = append(patterns, regexp.MustCompile(line))
			}
		}
		return patterns
	})
	return func(text string) bool {
		text = strings.ToLower(text)
		return slices.ContainsFunc(compiled(), func(p *regexp.Regexp) bool { return p.MatchString(text) })
	}
}

// endLength is how much of each end of a message says what kind it is. A longer one quotes a document or a log in
// between, in which any word may stand.
const endLength = 4000

func ends(message string) string {
	if len(message) <= 2*endLength {
		return message
	}
	return message[:endLength] + "\n" + message[len(message)-endLength:]
}
