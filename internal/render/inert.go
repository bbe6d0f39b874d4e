package render

import (
	"io"
	"regexp"
	"strings"

	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
)

// GitHub's runner takes for a command a line that starts with "::name::" after any space, and "##[" anywhere.
var workflowCommand = regexp.MustCompile(`(?m)^([\s\v\x{85}\p{Z}]*):(:[A-Za-z-]+(?: .*)?::)`)

// defuse spells a command's first colon or bracket another way.
func defuse(text, colon, bracket string) string {
	if strings.Contains(text, "::") {
		text = workflowCommand.ReplaceAllString(text, "${1}"+colon+"${2}")
	}
	return strings.ReplaceAll(text, "##[", "##"+bracket)
}

// Inert makes sure, with backslashes, that GitHub's runner finds no workflow command in a text. All that this package
// prints, but for annotations and patches, is inert already.
func Inert(text string) string { return defuse(text, `\:`, `\[`) }

// inertMarkup does that for XML and HTML, which keep their meaning.
func inertMarkup(text string) string { return defuse(text, "&#58;", "&#91;") }

// WriteJSON writes a value as JSON that is inert, and keeps its meaning.
func WriteJSON(w io.Writer, value any) error {
	text, err := textfile.JSON(value)
	if err == nil {
		_, err = io.WriteString(w, defuse(text, `\u003a`, `\u005b`))
	}
	return err
}

var shellSafe = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Shell writes a command so that a POSIX shell passes each argument on as it is.
func Shell(args []string) string {
	quoted := make([]string, len(args))
	for i, arg := range args {
		quoted[i] = redact.Printable(arg)
		if !shellSafe.MatchString(arg) {
			quoted[i] = "'" + defuse(strings.ReplaceAll(quoted[i], "'", `'\''`), ":''", "''[") + "'"
		}
	}
	return strings.Join(quoted, " ")
}
