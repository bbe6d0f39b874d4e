package module

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
)

// Splice puts Text in place of the bytes from Start to End of a file, as [textfile.Read] gives it. The file may not exist yet.
type Splice struct {
	Path       string
	Start, End int
	Text       string
	// Was is the constraint that it replaces, if it does.
	Was string
}

// Spliced makes splices in a text. One that starts inside another is left out.
func Spliced(text string, splices []Splice) string {
	var out strings.Builder
	done := 0
	for _, s := range slices.SortedStableFunc(slices.Values(splices), func(a, b Splice) int { return cmp.Or(a.Start-b.Start, a.End-b.End) }) {
		if s.Start >= done {
			out.WriteString(text[done:s.Start] + s.Text)
			done = s.End
		}
	}
	return out.String() + text[done:]
}

// SplicedLines is [Spliced] with the line ends that the text has.
func SplicedLines(text string, splices []Splice) string {
	if strings.Contains(text, "\r\n") {
		splices = slices.Clone(splices)
		for i, s := range splices {
			splices[i].Text = strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n").Replace(s.Text)
		}
	}
	return Spliced(text, splices)
}

func (f *File) splice(at hcl.Range, text string) Splice {
	return Splice{Path: f.Path, Start: at.Start.Byte, End: at.End.Byte, Text: text}
}

// keepingLines makes splices in the file, each with as many lines as the text whose place it takes.
func (f *File) keepingLines(splices []Splice) []byte {
	for i, s := range splices {
		lines := strings.Repeat("\n", bytes.Count(f.Text[s.Start:s.End], []byte("\n")))
		splices[i].Text += lines
		if s.Text != "" && lines != "" && !f.IsJSON() {
			// Outside brackets, a newline after a value would end an object's item before its comma.
			splices[i].Text = "(" + splices[i].Text + ")"
		}
	}
	return []byte(Spliced(string(f.Text), splices))
}

func indent(text, by string) string { return by + strings.ReplaceAll(text, "\n", "\n"+by) }

// endsLine matches the rest of a line that has no further item.
var endsLine = regexp.MustCompile(`^[\s,]*(#|//|$)`)

// around is the margin of the line that has an offset, and what follows the offset there.
func (f *File) around(offset int) (margin, rest string) {
	line := string(f.Text[bytes.LastIndexByte(f.Text[:offset], '\n')+1 : offset])
	rest, _, _ = strings.Cut(string(f.Text[offset:]), "\n")
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))], rest
}

// insert adds an item to the object or the block's body at the spot, in the syntax of its file.
func (s spot) insert(native, asJSON string) Splice {
	// JSON may have a list of objects in the place of one.
	src := s.file.Text
	after := s.at.Start.Byte + bytes.IndexByte(src[s.at.Start.Byte:], '{') + 1
	e := Splice{Path: s.file.Path, Start: after, End: after}
	margin, rest := s.file.around(after)
	empty := bytes.HasPrefix(bytes.TrimSpace(src[after:]), []byte("}"))
	switch {
	case s.file.IsJSON() && empty:
		e.Text = asJSON
	case s.file.IsJSON():
		e.Text = asJSON + ", "
	case endsLine.MatchString(rest):
		e.Start, e.End, e.Text = after+len(rest)+1, after+len(rest)+1, indent(native, margin+"  ")+"\n"
	case s.at.End.Line > s.at.Start.Line:
		e.Text = "\n" + indent(native, margin+"  ") + "\n" + margin + " "
	default:
		// A block on one line has room for one argument only, so what it has goes on a line of its own.
		closing := s.at.End.Byte - 1
		items := strings.TrimSpace(native + "\n" + strings.TrimSpace(string(src[after:closing])))
		e.End, e.Text = closing, "\n"+indent(items, margin+"  ")+"\n"+margin
	}
	return e
}
