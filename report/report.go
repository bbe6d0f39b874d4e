// Package report renders results for people and for machines. Text from modules and providers stays text in
// every format.
package report

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
)

// Format is a way to render results.
type Format string

// The formats.
const (
	Text     Format = "text"
	JSON     Format = "json"
	Markdown Format = "markdown"
	JUnit    Format = "junit"
	HTML     Format = "html"
	// Comment is short Markdown for a pull request.
	Comment Format = "comment"
	// Patch is what git apply takes. It is empty unless the results were made with bisect.Spec.Patch, and have one.
	Patch Format = "patch"
)

// ParseFormat reads a format's name.
func ParseFormat(name string) (Format, error) {
	switch f := Format(strings.ToLower(name)); f {
	case Text, JSON, Markdown, JUnit, HTML, Comment, Patch:
		return f, nil
	}
	return "", fmt.Errorf("unknown format %q: use text, json, markdown, comment, patch, junit or html", name)
}

// FormatOf chooses a format by a file's extension.
func FormatOf(path string) (Format, error) {
	formats := map[string]Format{".txt": Text, ".json": JSON, ".md": Markdown, ".markdown": Markdown, ".xml": JUnit, ".html": HTML, ".htm": HTML, ".patch": Patch, ".diff": Patch}
	if f, ok := formats[strings.ToLower(filepath.Ext(path))]; ok {
		return f, nil
	}
	return "", fmt.Errorf("the format of %s is not known: end its name in .txt, .json, .md, .patch, .xml or .html", path)
}

// Options adjust the rendering.
type Options struct {
	// Color adds a terminal's colours to text.
	Color bool
	// Width is the terminal's, if text is to fit one.
	Width int
}

// Write renders the result of one command, or those of a check.
func Write(w io.Writer, format Format, options Options, results ...*bisect.Result) error {
	if len(results) == 0 || len(results) > 1 && !isCheck(results) {
		return errors.New("a report is of one result, or of a check's")
	}
	if format == Text {
		return writeText(w, options, results)
	}
	if format == Patch {
		return writePatch(w, results)
	}
	write, ok := map[Format]func(io.Writer, []*bisect.Result) error{JSON: writeJSON, Markdown: writeMarkdown, JUnit: writeJUnit, HTML: writeHTML, Comment: writeComment}[format]
	if !ok {
		return fmt.Errorf("unknown format %q", format)
	}
	var out strings.Builder
	if err := write(&out, results); err != nil {
		return err
	}
	_, err := io.WriteString(w, Inert(format, out.String()))
	return err
}

func isCheck(results []*bisect.Result) bool { return results[0].Check != nil }

func writeJSON(w io.Writer, results []*bisect.Result) (err error) {
	var text string
	if isCheck(results) {
		text, err = textfile.JSON(struct {
			FormatVersion string           `json:"format_version"`
			Results       []*bisect.Result `json:"results"`
		}{bisect.FormatVersion, results})
	} else {
		text, err = textfile.JSON(results[0])
	}
	if err == nil {
		_, err = io.WriteString(w, text)
	}
	return err
}

var shellSafe = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Shell writes a command so that a POSIX shell passes each argument on as it is.
func Shell(args []string) string {
	quoted := make([]string, len(args))
	for i, arg := range args {
		if quoted[i] = redact.Printable(arg); !shellSafe.MatchString(arg) {
			quoted[i] = "'" + defuse(strings.ReplaceAll(quoted[i], "'", `'\''`), ":''", "''[") + "'"
		}
	}
	return strings.Join(quoted, " ")
}
