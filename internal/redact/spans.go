package redact

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
)

// span is a part of a text.
type span struct{ start, end int }

func (s span) of(text string) string { return text[s.start:s.end] }
func (s span) len() int              { return s.end - s.start }

// matches finds a pattern everywhere in a text. It gives one group of each match, or with 0 the whole.
func matches(pattern *regexp.Regexp, text string, group int) (found []span) {
	for _, m := range pattern.FindAllStringSubmatchIndex(text, -1) {
		found = append(found, span{m[2*group], m[2*group+1]})
	}
	return found
}

// alphabet is a set of bytes.
type alphabet [256]bool

// alphanumericAnd has the letters and digits of ASCII, and some more characters.
func alphanumericAnd(more string) *alphabet {
	var a alphabet
	for _, c := range []byte("0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" + more) {
		a[c] = true
	}
	return &a
}

// runs finds where a text has at least so many of the alphabet's bytes in a row. A pattern takes fifty times as long.
func (a *alphabet) runs(text string, least int) (found []span) {
	for end := 0; end < len(text); end++ {
		start := end
		for end < len(text) && a[text[end]] {
			end++
		}
		if end-start >= least {
			found = append(found, span{start, end})
		}
	}
	return found
}

// scan looks ahead in a text. Thousands of values on one line may all end in the same place, so it remembers how far
// it has looked for each pattern. No pattern may depend on what comes before its match.
type scan struct {
	text string
	// clear leads from where a pattern was last looked for to where it matched.
	clear map[*regexp.Regexp]span
}

// next is where a pattern first matches from i on, or else the end of the text.
func (s scan) next(pattern *regexp.Regexp, i int) int {
	if known, ok := s.clear[pattern]; ok && known.start <= i && i <= known.end {
		return known.end
	}
	end := len(s.text)
	if m := pattern.FindStringIndex(s.text[i:]); m != nil {
		end = i + m[0]
	}
	s.clear[pattern] = span{i, end}
	return end
}

// has reports whether a match of a pattern starts in a part of the text.
func (s scan) has(part span, pattern *regexp.Regexp) bool {
	return s.next(pattern, part.start) < part.end
}

func textsOf(text string, spans []span) (texts []string) {
	for _, s := range spans {
		texts = append(texts, s.of(text))
	}
	return texts
}

func masked(text string, spans []span) string {
	return replaced(text, spans, func(span) string { return finding.Masked })
}

// replaced puts something else in the place of each span, and of those that overlap.
func replaced(text string, spans []span, with func(span) string) string {
	var out strings.Builder
	done := 0
	for _, s := range joined(spans) {
		out.WriteString(text[done:s.start])
		out.WriteString(with(s))
		done = s.end
	}
	return out.String() + text[done:]
}

// joined sorts spans, and makes one of those that overlap.
func joined(spans []span) (all []span) {
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	for _, s := range spans {
		if last := len(all) - 1; last >= 0 && s.start < all[last].end {
			all[last].end = max(all[last].end, s.end)
		} else if s.end > s.start {
			all = append(all, s)
		}
	}
	return all
}
