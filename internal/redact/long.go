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
	if len(text) > limit {
		text = withoutPEM(Printable(text))
	}
	if len(text) <= limit {
		return text
	}
	// What is left out is masked too, and so goes in one piece with any secret that reaches into it.
	cut := span{limit / 2, len(text) - limit/2}
	hidden := append(r.spans(text), cut)
	hidden = append(hidden, r.toHide(text[:min(len(text), cut.start+margin)])...)
	from := max(0, cut.end-margin)
	lead := leadIn(text[:from])
	for _, s := range r.toHide(lead + text[from:]) {
		hidden = append(hidden, span{from + max(0, s.start-len(lead)), from + max(0, s.end-len(lead))})
	}
	short := replaced(text, hidden, func(s span) string {
		if s.start <= cut.start && cut.end <= s.end {
			return fmt.Sprintf(" … (%d bytes left out) … ", s.len())
		}
		return finding.Masked
	})
	return strings.ToValidUTF8(short, "")
}

// leadIn has the places in a text that may name a long value which follows it: the start of its last line, and what
// comes before its last quotation mark.
func leadIn(text string) string {
	const nameLength = 100
	line := text[strings.LastIndexByte(text, '\n')+1:]
	quote := strings.LastIndexByte(text, '"')
	for quote > 0 && text[quote-1] == '\\' {
		quote = strings.LastIndexByte(text[:quote], '"')
	}
	beforeQuote := text[max(0, quote-nameLength) : quote+1]
	if quote >= len(text)-len(line) {
		return line[:min(len(line), nameLength)] + " " + beforeQuote
	}
	return beforeQuote + "\n" + line[:min(len(line), nameLength)]
}
