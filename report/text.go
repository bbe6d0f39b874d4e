package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mitchellh/go-wordwrap"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/redact"
)

// style is a terminal's code for a colour or weight.
type style string

const (
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
)

// styled is text that may hold our own escape codes.
type styled string

// page builds text for a terminal.
type page struct {
	strings.Builder
	Options
	// roomy is set for a page that goes into a file.
	roomy bool
}

func (p *page) paint(s style, text string) styled {
	if text = redact.Printable(text); !p.Color || s == "" {
		return styled(text)
	}
	return styled("\x1b[" + string(s) + "m" + text + "\x1b[0m")
}

// line writes one line. Control characters are taken out of every plain string.
func (p *page) line(format string, args ...any) {
	for i, arg := range args {
		if s, ok := arg.(string); ok {
			args[i] = redact.Printable(s)
		}
	}
	p.WriteString(strings.TrimRight(fmt.Sprintf(format, args...), " ") + "\n")
}

func (p *page) block(indent, text string) {
	for line := range strings.SplitSeq(strings.TrimRight(text, "\n"), "\n") {
		p.line("%s%s", indent, line)
	}
}

// wrap breaks a line between words to fit a terminal. In a pipe it stays whole, for grep.
func (p *page) wrap(line string, indent int) string {
	if p.Width <= indent+20 {
		return line
	}
	return wordwrap.WrapString(line, uint(p.Width-indent-1))
}

func (p *page) heading(text string) { p.line("\n%s", p.paint(bold, text)) }

func (p *page) flush(w io.Writer) error {
	_, err := io.WriteString(w, Inert(Text, p.String()))
	return err
}

func verdictStyle(v bisect.Verdict) style {
	return cmp.Or(map[bisect.Verdict]style{bisect.Good: green, bisect.Bad: red, bisect.Untestable: yellow}[v], faint)
}

func writeText(w io.Writer, options Options, results []*bisect.Result) error {
	p := &page{Options: options}
	if isCheck(results) {
		p.check(results)
	} else {
		p.answer(results[0])
	}
	return p.flush(w)
}

// answer is all that there is to say about one module.
func (p *page) answer(r *bisect.Result) {
	switch {
	case r.Check != nil:
		p.module(r)
	case r.Command == "versions":
		p.versions(r)
	default:
		if r.Command == "run" && len(r.Trials) > 0 {
			p.block("", r.Trials[0].Log+"\n ")
		}
		p.result(r)
		p.patch(r)
		p.footer(r)
		p.unaccounted(r)
	}
}

func (p *page) result(r *bisect.Result) {
	opening := culpritLines(r)
	if len(opening) == 0 {
		opening = []string{headline(r)}
	}
	for _, line := range opening {
		p.line("%s", p.paint(bold, line))
	}
	if reason := aside(r); reason != "" {
		p.line("%s", reason)
	}
	p.moved(r)
	if listsCulprits(r) {
		p.heading(culprits(r)[0].Title)
	}
	p.boundaries(r.Boundaries)
	if r.Flaky != nil {
		p.line("\n  %s", flakyText(r.Flaky))
	}
	if r.Command == "sweep" {
		p.strip(r)
	}
	for _, hop := range r.Hops {
		p.line("\n  %s → %s  %s", hop.From, hop.To, hopText(hop))
		for _, f := range hop.Updates {
			p.evidence("    ", f)
		}
	}
	for _, e := range exhibits(r) {
		if e.Title == "" || listsCulprits(r) {
			p.line("")
		} else {
			p.heading(e.Title)
		}
		p.failure(e.Failure)
	}
	p.lists(mainToDo(r))
	for _, c := range further(r) {
		p.heading(c.Title)
		p.boundaries(c.Boundaries)
		p.line("")
		p.failure(c.Failure)
		p.lists(toDo(c.Blame))
	}
	p.others(r)
	if x := r.Reduction; x != nil {
		p.heading("Reduced")
		p.line("  %s", reductionText(x))
	}
	p.advice(r)
}

func (p *page) boundaries(all []bisect.Boundary) {
	for _, b := range all {
		before, after := labels(b)
		first, second := green, red
		if b.Kind == bisect.Fix {
			first, second = red, green
		}
		p.line("\n  %-10s  %s", before, p.paint(first, point(b.Before)))
		if len(b.Untested) > 0 {
			p.line("  %-10s  %s", "untestable", p.paint(yellow, span(b.Untested)))
		}
		p.line("  %-10s  %s", after, p.paint(second, point(b.After)))
		if b.Compare != "" {
			p.line("  %-10s  %s", "compare", b.Compare)
		}
		p.inside(b)
	}
}

func (p *page) failure(f bisect.Failure) {
	p.evidence("  ", f.Evidence)
	if len(f.Evidence.Cause) > 0 {
		p.line("")
	}
	for i, link := range f.Evidence.Cause {
		p.line("  %s %s %s%s", map[bool]string{true: "why:", false: "   ←"}[i == 0], link.Address, link.Text, p.where(link.Source))
	}
	if len(f.Explanation) > 0 {
		p.line("")
		p.block("  ", strings.Join(f.Explanation, "\n"))
	}
}

func (p *page) where(s *finding.Source) styled {
	if s == nil {
		return ""
	}
	return p.paint(faint, " ("+s.String()+")")
}

func (p *page) evidence(indent string, f finding.Finding) {
	// Only JSON has all of a message's lines and a change's attributes.
	maxLines := 20
	if p.roomy {
		maxLines = 200
	}
	switch f.Kind {
	case finding.Change:
		p.line("%s%s", indent, p.paint(red, f.Headline()))
		telling := evident(f)
		for _, a := range telling[:min(len(telling), maxLines)] {
			p.attribute(indent+"  ", a, maxLines)
		}
		if rest := len(f.Attributes) - min(len(telling), maxLines); rest > 0 {
			p.line("%s  %s", indent, p.paint(faint, "and "+count(rest, "more attribute")))
		}
		return
	case finding.Output, finding.Exec:
		p.line("%s%s", indent, p.paint(red, f.Line()))
	default:
		for line := range strings.SplitSeq(f.Summary, "\n") {
			p.line("%s%s", indent, p.paint(red, line))
		}
		if f.Address != "" {
			p.line("%swith %s%s", indent, strings.Join(f.Addresses(), ", "), p.where(f.Source))
		} else if f.Source != nil {
			p.line("%sat %s", indent, f.Source.String())
		}
	}
	if lines := strings.Split(strings.TrimSpace(f.Detail), "\n"); f.Detail != "" {
		for _, line := range lines[:min(len(lines), maxLines)] {
			p.block(indent+"│ ", p.wrap(line, len(indent)+2))
		}
		if rest := len(lines) - maxLines; rest > 0 {
			p.line("%s%s", indent, p.paint(faint, "and "+count(rest, "more line")))
		}
	}
}

func (p *page) attribute(indent string, a finding.Attribute, maxLines int) {
	comment := strings.TrimSuffix("  # "+remark(a), "  # ")
	inside := structure(a)
	if inside == nil {
		p.line("%s%s: %s → %s%s", indent, a.Path, shown(a.Before), shown(a.After), comment)
		return
	}
	p.line("%s%s:%s", indent, a.Path, comment)
	for _, leaf := range inside[:min(len(inside), maxLines)] {
		p.line("%s  %s: %s → %s", indent, leaf.Path, shown(leaf.Before), shown(leaf.After))
	}
	if rest := len(inside) - maxLines; rest > 0 {
		p.line("%s  %s", indent, p.paint(faint, "and "+count(rest, "more value")))
	}
}

func (p *page) others(r *bisect.Result) {
	all := mentions(r)
	if len(all) == 0 {
		return
	}
	const most = 6
	p.heading("Also seen")
	for _, a := range all[:min(len(all), most)] {
		p.line("  %s%s", a.text, p.paint(faint, a.note))
	}
	if rest := len(all) - most; rest > 0 {
		p.line("  and %d more, which --format json lists", rest)
	}
}

func (p *page) advice(r *bisect.Result) {
	if len(r.Advice) > 0 {
		p.heading("What to do")
	}
	for _, a := range r.Advice {
		p.line("  %s", a.Text)
		if a.HCL != "" {
			p.block("    ", "\n"+a.HCL+" ")
		}
		if a.Command != nil {
			p.line("    %s", Shell(a.Command))
		}
		for _, r := range rules(a) {
			p.line("    %s", p.paint(faint, r.Where))
			p.block("      ", r.Text)
		}
	}
}

func (p *page) footer(r *bisect.Result) {
	if !strings.HasSuffix(p.String(), "\n\n") && (len(r.Trials) > 0 || len(r.Notes) > 0) {
		p.line("")
	}
	for _, note := range r.Notes {
		p.line("Note: %s", sentenceEnd(note))
	}
	if len(r.Trials) == 0 {
		return
	}
	p.line("%s", p.paint(faint, effort(r)))
	for _, t := range r.Trials {
		if t.Dir != "" {
			p.line("The trial's folder is kept until `tfbisect cleanup`: %s", t.Dir)
		}
	}
	if r.Repeat != nil {
		p.line("Repeat: %s", Shell(r.Repeat))
	}
}

// strip shows every release as one sign, and under it each window of like releases.
func (p *page) strip(r *bisect.Result) {
	cells := tiles(r)
	p.line("")
	width := 0
	for _, rel := range r.Releases {
		width = max(width, utf8.RuneCountInString(string(rel.Version)))
	}
	for row := range slices.Chunk(cells, max(10, cmp.Or(p.Width, 100)-2*width-5)) {
		var signs styled
		for _, rel := range row {
			signs += p.paint(verdictStyle(rel.Verdict), rel.Sign)
		}
		p.line("  %*s %s %s", width, row[0].Version, signs, row[len(row)-1].Version)
	}
	p.line("")
	for _, w := range windows(cells) {
		p.line("  %s %-*s %s", p.paint(verdictStyle(w.Verdict), w.Sign), 2*width+4, w.Span, w.What)
	}
}

func (p *page) versions(r *bisect.Result) {
	for _, rel := range r.Releases {
		p.line("%s", rel.Version)
	}
	if len(r.LeftOut) > 0 {
		p.heading("Left out")
	}
	for _, left := range r.LeftOut {
		p.line("  %-14s %s", left.Version, left.Reason)
	}
	for _, note := range r.Notes {
		p.line("Note: %s", sentenceEnd(note))
	}
}

// plain is a part of the text report, for a format that quotes it.
func plain(write func(*page)) string {
	p := page{roomy: true}
	write(&p)
	return strings.Trim(p.String(), "\n")
}
