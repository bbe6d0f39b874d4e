package mend

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfbisect/tfbisect/internal/tf/module"
)

// text is the content of a file, or a piece of it.
type text string

// span is the bytes of a text from one offset up to another.
type span struct{ from, to int }

func spanOf(r hcl.Range) span { return span{r.Start.Byte, r.End.Byte} }

func (s span) becomes(other string) module.Splice {
	return module.Splice{Start: s.from, End: s.to, Text: other}
}

func (s span) has(inner span) bool { return s.from <= inner.from && inner.to <= s.to }

func (t text) of(s span) string { return string(t[s.from:s.to]) }

func (t text) spliced(splices []module.Splice) text {
	return text(module.SplicedLines(string(t), splices))
}

func (t text) lineStart(offset int) int { return strings.LastIndexByte(string(t[:offset]), '\n') + 1 }

// nextLine is the start of the line after that of an offset, or else the end of the text.
func (t text) nextLine(offset int) int {
	if i := strings.IndexByte(string(t[offset:]), '\n'); i >= 0 {
		return offset + i + 1
	}
	return len(t)
}

func (t text) isBlank(from, to int) bool { return strings.TrimSpace(string(t[from:to])) == "" }

func (t text) startsLine(offset int) bool { return t.isBlank(t.lineStart(offset), offset) }

// margin is the white space at the start of an offset's line.
func (t text) margin(offset int) string {
	line := string(t[t.lineStart(offset):])
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

var firstMargin = regexp.MustCompile(`\{\r?\n([ \t]+)\S`)

// unit is what the text indents each level by.
func (t text) unit() string {
	if match := firstMargin.FindStringSubmatch(string(t)); match != nil {
		return match[1]
	}
	return "  "
}

func (t text) tokens() hclsyntax.Tokens {
	tokens, _ := hclsyntax.LexConfig([]byte(t), "", hcl.InitialPos)
	return tokens
}

// indented gives all lines but the first a wider margin. Those of a heredoc stay as they are, since it is part of their value.
func indented(piece, by string) string {
	var margins []module.Splice
	t, heredocs := text(piece), 0
	for _, token := range t.tokens() {
		switch end := token.Range.End.Byte; {
		case token.Type == hclsyntax.TokenOHeredoc:
			heredocs++
		case token.Type == hclsyntax.TokenCHeredoc:
			heredocs--
		case heredocs == 0 && bytes.HasSuffix(token.Bytes, []byte("\n")) && !t.isBlank(end, t.nextLine(end)):
			margins = append(margins, span{end, end}.becomes(by))
		}
	}
	return module.Spliced(piece, margins)
}

// comments lists where the text has them, without the ends of their lines.
func (t text) comments() (all []span) {
	for _, token := range t.tokens() {
		if token.Type == hclsyntax.TokenComment {
			all = append(all, span{token.Range.Start.Byte, token.Range.Start.Byte + len(bytes.TrimRight(token.Bytes, "\r\n"))})
		}
	}
	return all
}

// commentLines puts the comments of a span on lines of their own, but for those in the parts that are kept as they are.
func (t text) commentLines(s span, margin string, kept ...span) (lines string) {
	for _, c := range t.comments() {
		if s.has(c) && !slices.ContainsFunc(kept, func(k span) bool { return k.has(c) }) {
			lines += margin + t.of(c) + "\n"
		}
	}
	return lines
}

// withComments widens an item by the comments on the lines right above it, and by those after it on its last line.
func (t text) withComments(s span) span {
	comments := t.comments()
	for _, c := range slices.Backward(comments) {
		if c.to < s.from && t.startsLine(c.from) && t.isBlank(c.to, s.from) && t.nextLine(c.to) == t.lineStart(s.from) {
			s.from = c.from
		}
	}
	for _, c := range comments {
		if c.from >= s.to && strings.Trim(string(t[s.to:c.from]), " \t") == "" {
			s.to = c.to
		}
	}
	return s
}

// without takes a span out, with its lines if it has them to itself, and with an empty line that only set it apart.
func (t text) without(s span) module.Splice {
	lines := span{t.lineStart(s.from), t.nextLine(s.to)}
	if !t.isBlank(lines.from, s.from) || !t.isBlank(s.to, lines.to) {
		s.to = len(t) - len(strings.TrimLeft(string(t[s.to:]), " \t"))
		return s.becomes("")
	}
	above, below := t.lineStart(max(lines.from-1, 0)), strings.TrimSpace(string(t[lines.to:t.nextLine(lines.to)]))
	if t.isBlank(above, lines.from) && (below == "" || below == "}") {
		lines.from = above
	}
	return lines.becomes("")
}
