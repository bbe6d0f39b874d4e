// Package report renders results for people and for machines. Text from modules and providers stays text in
// every format.
package report

import (
	"errors"
	"fmt"
	"io"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/render"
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

// Options adjust the rendering.
type Options struct {
	// Color adds a terminal's colours to text.
	Color bool
	// Width is the terminal's, if text is to fit one.
	Width int
}

// Write renders the result of one command, or those of a check.
func Write(w io.Writer, format Format, options Options, results ...*bisect.Result) error {
	if len(results) == 0 || len(results) > 1 && results[0].Check == nil {
		return errors.New("a report is of one result, or of a check's")
	}
	var text string
	var err error
	switch format {
	case JSON:
		return writeJSON(w, results)
	case Text:
		text = render.Terminal(options).Text(results)
	case Markdown:
		text = render.Markdown(results)
	case Comment:
		text = render.Comment(results)
	case Patch:
		text = render.Patch(results)
	case JUnit:
		text, err = render.JUnit(results)
	case HTML:
		text, err = render.HTML(results)
	default:
		err = fmt.Errorf("unknown format %q", format)
	}
	if err == nil {
		_, err = io.WriteString(w, text)
	}
	return err
}

func writeJSON(w io.Writer, results []*bisect.Result) error {
	if results[0].Check == nil {
		return render.WriteJSON(w, results[0])
	}
	return render.WriteJSON(w, struct {
		FormatVersion string                 `json:"format_version"`
		Culprits      []bisect.SharedCulprit `json:"culprits"`
		Results       []*bisect.Result       `json:"results"`
	}{bisect.FormatVersion, bisect.GroupByCulprit(results), results})
}
