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

// matches finds a pattern everywhere in a text. It gives one group of each match, or with 0 the whole.
func matches(pattern *regexp.Regexp, text string, group int) (found []span) {
	for _, m := range pattern.FindAllStringSubmatchIndex(text, -1) {
		found = append(found, span{m[2*group], m[2*group+1]})
	}
	return found
}

func textsOf(text string, spans []span) (texts []string) {
	for _, s := range spans {
		texts = append(texts, s.of(text))
	}
	return texts
}

func masked(text string, spans []span) string {
	var out strings.Builder
	done := 0
	for _, s := range joined(spans) {
		out.WriteString(text[done:s.start])
		out.WriteString(finding.Masked)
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
