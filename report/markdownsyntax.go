package report

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/tfbisect/tfbisect/internal/redact"
)

// markup is Markdown whose text has been escaped.
type markup string

// document builds Markdown.
type document struct{ strings.Builder }

var (
	backticks = regexp.MustCompile("`+")
	token     = regexp.MustCompile("(?:`[^`]+`|\\S)+")
	plainWord = regexp.MustCompile(`^(?:→|[("']?[\pL\pN][\pL\pN.,;/'%+-]*[)"'.,:;?]*)$`)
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

func code(text string) markup {
	if text = oneLine(text); text == "" {
		return ""
	}
	fence := fenceFor(text, 1)
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return markup(fence + text + fence)
}

// prose puts in code spans the words that could mean something. Backslashes would not do: GitHub makes mentions
// and links of escaped text too.
func prose(text string) markup {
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
		return string(code(body)) + end
	})
	return markup(listMarker.ReplaceAllString(text, `$1\$2$3`))
}

func link(url string) markup {
	if plainURL.MatchString(url) {
		return markup("<" + url + ">")
	}
	return code(url)
}

// para writes a paragraph. Every argument that is not markup is escaped.
func (d *document) para(format string, args ...any) {
	for i, arg := range args {
		if _, ok := arg.(markup); !ok {
			args[i] = prose(fmt.Sprint(arg))
		}
	}
	if text := fmt.Sprintf(format, args...); text != "" {
		d.WriteString(text + "\n\n")
	}
}

func (d *document) heading(level int, text string) {
	d.para("%s %s", markup(strings.Repeat("#", level)), text)
}

func (d *document) fenced(language, text string) {
	text = strings.Trim(redact.Printable(text), "\n")
	fence := fenceFor(text, 3)
	fmt.Fprintf(d, "%s%s\n%s\n%[1]s\n\n", fence, language, text)
}

func (d *document) list(items []string) {
	for _, item := range items {
		fmt.Fprintf(d, "- %s\n", prose(item))
	}
	if len(items) > 0 {
		d.WriteString("\n")
	}
}

// table writes rows, of which the first is the head.
func (d *document) table(rows [][]markup) {
	for i, row := range rows {
		for _, cell := range row {
			d.WriteString("| " + strings.ReplaceAll(string(cell), "|", `\|`) + " ")
		}
		if d.WriteString("|\n"); i == 0 {
			d.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	d.WriteString("\n")
}

// folded writes a part that opens on a click. The summary must be our own words.
func (d *document) folded(summary markup, write func()) {
	d.para("<details><summary>%s</summary>", summary)
	write()
	d.para("</details>")
}
