package redact

import (
	"fmt"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
)

// margin is how far beyond a cut a secret is looked for that reaches across it, or the name that gives it away.
const margin = 2000

// Shorten leaves about limit bytes of a long text: its start and its end, masked. Finding secrets by their shape takes
// seconds for each megabyte, so only the known ones and keys are looked for in the part that is left out.
func (r *Redactor) Shorten(text string, limit int) string {
	if len(text) <= limit+2*margin {
		return text
	}
	leftOut := len(text) - limit
	text = pemBlock.ReplaceAllString(Printable(text), finding.Masked)
	text = masked(text, r.spans(text))
	if len(text) <= limit+2*margin {
		return text
	}
	// The margin is masked too, and so goes in one piece with any secret that reaches into it.
	half := limit / 2
	start, end := text[:half+margin], text[len(text)-half-margin:]
	start = strings.TrimSuffix(masked(start, append(r.toHide(start), span{half, len(start)})), finding.Masked)
	end = strings.TrimPrefix(masked(end, append(r.toHide(end), span{0, margin})), finding.Masked)
	return strings.ToValidUTF8(fmt.Sprintf("%s … (%d bytes left out) … %s", start, leftOut, end), "")
}
