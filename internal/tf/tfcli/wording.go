package tfcli

import (
	_ "embed"
	"regexp"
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
// rest of the start.
func worded(section string) func(text string) bool {
	compiled := sync.OnceValue(func() *regexp.Regexp {
		_, rest, _ := strings.Cut(wording, "\n["+section+"]")
		lines, _, _ := strings.Cut(rest, "\n[")
		var patterns []string
		for line := range strings.Lines(lines) {
			if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
				patterns = append(patterns, line)
			}
		}
		return regexp.MustCompile(`(?i)` + strings.Join(patterns, "|"))
	})
	return func(text string) bool { return compiled().MatchString(text) }
}
