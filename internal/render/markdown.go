package render

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/redact"
)

// Markdown prints results as a bug report, or those of a check as a step summary.
func Markdown(results []*bisect.Result) string {
	d := compose(public, results)
	body := printMarkdown(d.Blocks...)
	if results[0].Check == nil {
		body = fromModule(body, results[0].Module)
	}
	// The alerts keep their paths, which say where the state of leftovers is.
	return endMarkdown("## " + prose(d.Title) + "\n\n" + printMarkdown(d.Alerts...) + body)
}

func endMarkdown(text string) string { return Inert(strings.TrimSuffix(text, "\n")) }

type markdownPrinter struct{ strings.Builder }

func printMarkdown(blocks ...block) string {
	var p markdownPrinter
	p.blocks("###", blocks)
	return p.String()
}

// blocks gives each heading the number signs of its level.
func (p *markdownPrinter) blocks(level string, all []block) {
	for _, b := range all {
		switch b := b.(type) {
		case heading:
			p.para(level + " " + prose(string(b)))
		case paragraph:
			p.para(inline(b.Text))
		case passage:
			p.para(prose(b.Text))
		case code:
			p.fenced(b.Language, b.Text)
		case command:
			p.fenced("sh", string(b))
		case *list:
			p.list(b)
		case table:
			p.table(b.Head, b.Rows...)
		case group:
			p.blocks(level, b.Blocks)
		case fold:
			p.fold(level, b)
		case section:
			p.para(level + " " + inline(b.Title) + around(": ", prose(b.Standing), ""))
			p.blocks(level+"#", b.Blocks)
		case overview:
			var rows []span
			for _, m := range b.Modules {
				rows = append(rows, say("%s %s %s", literal.of(m.Place), m.Sign+" "+m.Standing, m.Summary))
			}
			p.table([]string{"module", "status", "result"}, rows...)
		case boundary:
			var head []string
			var values []any
			for _, f := range b {
				head, values = append(head, f.Label), append(values, f.Value)
			}
			p.table(head, say(strings.Repeat("%s", len(values)), values...))
		case evidence:
			b.Indent = ""
			p.fenced("text", printText(Terminal{}, manyLines, b))
		}
	}
}

func (p *markdownPrinter) para(markup string) {
	if markup = strings.TrimSpace(markup); markup != "" {
		p.WriteString(markup + "\n\n")
	}
}

func (p *markdownPrinter) fenced(language, text string) {
	text = strings.Trim(redact.Printable(text), "\n")
	fence := fenceFor(text, 3)
	p.para(fence + language + "\n" + text + "\n" + fence)
}

func (p *markdownPrinter) list(l *list) {
	for i, item := range l.Items {
		marker := "-"
		if l.Ordered {
			marker = fmt.Sprintf("%d.", i+1)
		}
		fmt.Fprintln(p, marker, strings.TrimSpace(inline(item.Text)))
	}
	p.WriteString("\n")
}

func (p *markdownPrinter) table(head []string, rows ...span) {
	fmt.Fprintf(p, "| %s |\n%s|\n", strings.Join(head, " | "), strings.Repeat("|---", len(head)))
	for _, row := range rows {
		for _, cell := range row.Cells() {
			p.WriteString("| " + strings.ReplaceAll(inline(cell), "|", `\|`) + " ")
		}
		p.WriteString("|\n")
	}
	p.WriteString("\n")
}

// fold needs the summary of a closed one to be our own words, since no code span can guard the text inside a tag.
func (p *markdownPrinter) fold(level string, f fold) {
	if f.Open {
		p.para(inline(strong.of(f.Summary)))
		p.blocks(level, f.Blocks)
		return
	}
	p.para("<details><summary>" + f.Summary + "</summary>")
	p.blocks(level, f.Blocks)
	p.para("</details>")
}

func inline(s span) string {
	switch {
	case s.Kind == own:
		return spaces.ReplaceAllString(s.Text, " ")
	case s.Kind == link && plainURL.MatchString(s.Text):
		return "<" + s.Text + ">"
	case s.Kind != "":
		return codeSpan(s.Text)
	case s.Style == strong:
		return around("**", prose(s.Text), "**")
	// The space keeps it apart from the span before it.
	case strings.HasPrefix(s.Text, " "):
		return " " + prose(s.Text)
	}
	return strings.Join(each(s.Parts, inline), "") + prose(s.Text)
}

var (
	spaces    = regexp.MustCompile(`\s+`)
	backticks = regexp.MustCompile("`+")
	token     = regexp.MustCompile("(?:`[^`]+`|\\S)+")
	plainWord = regexp.MustCompile(`^(?:[→✓✗?·!]|[("']?[\pL\pN][\pL\pN.,;/'%+-]*[)"'.,:;?]*)$`)
	// activeWord looks plain, and yet makes a link or a list.
	activeWord = regexp.MustCompile(`(?i)www\.|gh-\d`)
	listMarker = regexp.MustCompile(`^(\d+)([.)])( |$)`)
	plainURL   = regexp.MustCompile(`^https?://[\w.:/+~%-]+$`)
)

// fenceFor is a run of backticks longer than any in the text.
func fenceFor(text string, least int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

func oneLine(text string) string { return strings.Join(strings.Fields(redact.Printable(text)), " ") }

func codeSpan(text string) string {
	if text = oneLine(text); text == "" {
		return ""
	}
	fence := fenceFor(text, 1)
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + text + fence
}

// prose puts in code spans the words that could mean something. Backslashes would not do: GitHub makes mentions
// and links of escaped text too.
func prose(text string) string {
	text = token.ReplaceAllStringFunc(oneLine(text), func(word string) string {
		if plainWord.MatchString(word) && !activeWord.MatchString(word) {
			return word
		}
		body := strings.TrimRight(word, ".,:;")
		end := word[len(body):]
		if inner := strings.Trim(body, "`"); len(inner) == len(body)-2 && !strings.Contains(inner, "`") && strings.TrimSpace(inner) != "" {
			body = inner
		}
		if body == "" {
			body, end = word, ""
		}
		return codeSpan(body) + end
	})
	return listMarker.ReplaceAllString(text, `$1\$2$3`)
}
