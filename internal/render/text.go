package render

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mitchellh/go-wordwrap"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/redact"
)

// Terminal says how text is shown. Its zero value is a pipe.
type Terminal struct {
	Color bool
	Width int
}

// How many lines of a message, or attributes of a change, text shows. JSON and HTML have them all.
const (
	fewLines  = 10
	manyLines = 200
)

// Text prints results for a terminal.
func (t Terminal) Text(results []*bisect.Result) string {
	text := t.print(compose(terminal, results).Blocks)
	// A section of a check ends with an empty line, also if nothing follows it.
	return around("", strings.TrimRight(text, "\n"), "\n")
}

func (t Terminal) print(blocks []block) string { return Inert(printText(t, fewLines, blocks...)) }

// plain prints a part of the text report, for a format that quotes it.
func plain(write func(*document)) string {
	var d document
	write(&d)
	return strings.Trim(printText(Terminal{}, manyLines, d.Blocks...), "\n")
}

var colorCodes = map[style]string{strong: "1", faint: "2", untried: "2", style(bisect.Bad): "31", style(bisect.Good): "32", style(bisect.Untestable): "33"}

// Paint gives a text the colour of a verdict, if there is one.
func (t Terminal) Paint(v bisect.Verdict, text string) string { return t.span(style(v).of(text)) }

func (t Terminal) span(s span) string {
	text := redact.Printable(s.Text) + strings.Join(each(s.Parts, t.span), "")
	if !t.Color || s.Style == "" {
		return text
	}
	return "\x1b[" + colorCodes[s.Style] + "m" + text + "\x1b[0m"
}

type textPrinter struct {
	strings.Builder
	Terminal
	maxLines int
}

func printText(t Terminal, maxLines int, blocks ...block) string {
	p := textPrinter{Terminal: t, maxLines: maxLines}
	p.blocks(blocks)
	return p.String()
}

func (p *textPrinter) blocks(all []block) {
	for _, b := range all {
		switch b := b.(type) {
		case heading:
			p.line("\n%s", strong.of(string(b)))
		case paragraph:
			p.line("%s", b.Text)
		case passage:
			p.lines(b.Indent, strings.TrimRight(b.Text, "\n"))
		case code:
			p.lines(b.Indent, b.Text)
		case command:
			p.line("    %s", b)
		case blank:
			p.line("")
		case gap:
			if !strings.HasSuffix(p.String(), "\n\n") {
				p.line("")
			}
		case *list:
			for _, item := range b.Items {
				p.line("%s%s", item.Marker, item.Text)
			}
		case table:
			for _, row := range b.Rows {
				p.line("%s", row)
			}
		case group:
			p.blocks(b.Blocks)
		case fold:
			if b.Open {
				p.blocks(b.Blocks)
			}
		case section:
			p.section(b)
		case boundary:
			p.line("")
			for _, f := range b {
				p.line("  %s  %s", pad(f.Label, 10), f.Value)
			}
		case strip:
			p.strip(b.Tiles)
		case evidence:
			p.evidence(b)
		}
	}
}

func (p *textPrinter) section(s section) {
	title := span{Style: strong, Parts: []span{s.Title}}
	if s.Standing != "" {
		title = say("%s: %s", title, toned(s.Tone, s.Standing))
	}
	p.line("%s", title)
	const indent = "  "
	inner := Terminal{Color: p.Color, Width: max(0, p.Width-len(indent))}
	// The lines are printable already, and a second pass would take their colours out.
	if body := strings.Trim(printText(inner, p.maxLines, s.Blocks...), "\n"); body != "" {
		for line := range strings.SplitSeq(body, "\n") {
			p.WriteString(around(indent, line, "") + "\n")
		}
	}
	p.line("")
}

func (p *textPrinter) line(format string, args ...any) {
	p.WriteString(strings.TrimRight(p.span(say(format, args...)), " ") + "\n")
}

func (p *textPrinter) lines(indent, text string) {
	for line := range strings.SplitSeq(text, "\n") {
		p.line("%s%s", indent, line)
	}
}

func (p *textPrinter) strip(tiles []tile) {
	p.line("")
	width := widestVersion(tiles)
	for row := range slices.Chunk(tiles, max(10, cmp.Or(p.Width, 100)-2*width-5)) {
		var signs span
		for _, t := range row {
			signs.Parts = append(signs.Parts, toned(t.Verdict, t.Sign))
		}
		first, last := string(row[0].Version), row[len(row)-1].Version
		p.line("  %s%s %s %s", pad("", width-utf8.RuneCountInString(first)), first, signs, last)
	}
	p.line("")
}

func (p *textPrinter) evidence(e evidence) {
	for _, line := range e.Summary {
		p.line("%s%s", e.Indent, toned(bisect.Bad, line))
	}
	if e.Place.Parts != nil {
		p.line("%s%s", e.Indent, e.Place)
	}
	fitting := e.Telling[:min(len(e.Telling), p.maxLines)]
	for _, a := range fitting {
		p.attribute(e.Indent+"  ", a)
	}
	p.more(e.Indent+"  ", len(e.Telling)+len(e.Rest)-len(fitting), "more attribute")
	if e.Detail == "" {
		return
	}
	lines := strings.Split(strings.TrimSpace(e.Detail), "\n")
	for _, line := range lines[:min(len(lines), p.maxLines)] {
		// In a pipe a line stays whole, for grep.
		if room := p.Width - len(e.Indent) - 3; room >= 20 {
			line = strings.TrimRight(wordwrap.WrapString(line, uint(room)), "\n")
		}
		p.lines(e.Indent+"│ ", line)
	}
	p.more(e.Indent, len(lines)-p.maxLines, "more line")
}

func (p *textPrinter) attribute(indent string, a finding.Attribute) {
	comment := around("  # ", remark(a), "")
	inside := structure(a)
	if inside == nil {
		p.line("%s%s: %s → %s%s", indent, a.Path, shown(a.Before), shown(a.After), comment)
		return
	}
	p.line("%s%s:%s", indent, a.Path, comment)
	for _, leaf := range inside[:min(len(inside), p.maxLines)] {
		p.line("%s  %s: %s → %s", indent, leaf.Path, shown(leaf.Before), shown(leaf.After))
	}
	p.more(indent+"  ", len(inside)-p.maxLines, "more value")
}

func (p *textPrinter) more(indent string, n int, noun string) {
	if n > 0 {
		p.line("%s%s", indent, faint.of("and "+count(n, noun)))
	}
}
