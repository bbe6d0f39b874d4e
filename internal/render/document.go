// Package render words results, and prints them. Text from modules and providers stays text in every format.
//
// What is said about a result is worked out once, as a document. Text, Markdown and HTML each have a printer, which
// knows the kinds of block in this file and nothing of results.
package render

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/finding"
)

// audience decides how much a document says.
type audience int

const (
	// terminal gets what is worth reading at once.
	terminal audience = iota
	// public reads a bug report or a pull request, and is not told of this machine's folders.
	public
	// archive gets everything.
	archive
)

type document struct {
	audience audience
	// Title, Command, Place and Alerts head a file. A terminal gets only Blocks.
	Title, Command, Place string
	Alerts, Blocks        []block
	// pinned has the changes that are advised already, each with its modules and places.
	pinned []string
}

// block is one of the types below. An Indent or a Marker is for a terminal: other formats have a layout of their own.
type block any

type (
	heading   string
	paragraph struct{ Text span }
	// passage is prose of several lines.
	passage struct{ Indent, Text string }
	code    struct{ Indent, Language, Text string }
	// command is for a shell, so nothing may be put between its lines.
	command string
	// blank is an empty line in a terminal. So is gap, unless there is one already.
	blank struct{}
	gap   struct{}
	list  struct {
		Ordered bool
		Items   []item
	}
	// table has rows that are made by say. Their arguments are the cells, and the rest is a terminal's layout.
	table struct {
		Class string
		Head  []string
		Rows  []span
	}
	// group is some blocks that a page sets off in the way that its style sheet has for Class.
	group struct {
		Class  string
		Blocks []block
	}
	// fold opens and closes on a click. A terminal shows the blocks of an open one, and nothing else.
	fold struct {
		Summary string
		Open    bool
		Blocks  []block
	}
	// section is one entry of a check. Its status may be empty.
	section struct {
		status
		Index  int
		Title  span
		Blocks []block
	}
	// overview sets the modules of a check against their providers.
	overview struct {
		Providers []string
		Modules   []module
	}
	// boundary has the releases on its two sides, and perhaps those between them and a link.
	boundary []field
	// strip is releases in a row.
	strip struct {
		Tiles  []tile
		Legend bool
	}
	// evidence is a finding. Rest are the attributes that say less about a change than its telling ones.
	evidence struct {
		Indent        string
		Summary       []string
		Place         span
		Telling, Rest []finding.Attribute
		Detail        string
	}
)

type item struct {
	Marker string
	Text   span
}

type field struct {
	Label string
	Value span
}

// span is a piece of a line: either some text, or several parts.
type span struct {
	Kind  kind
	Style style
	Text  string
	Parts []span
}

// kind says what a span's text is. Without one it is prose that may hold anything.
type kind string

const (
	// own is written in this package. Its white space is a terminal's layout.
	own     kind = "own"
	literal kind = "literal"
	// quote is from somebody's repository.
	quote kind = "quote"
	link  kind = "link"
	log   kind = "log"
)

// style is how a span looks. A verdict is a style too.
type style string

const (
	strong  style = "strong"
	faint   style = "faint"
	untried style = "untried"
)

func (k kind) of(text string) span  { return span{Kind: k, Text: text} }
func (s style) of(text string) span { return span{Style: s, Text: text} }

func toned(v bisect.Verdict, text string) span { return cmp.Or(style(v), untried).of(text) }

// say puts an argument in place of each %s of a constant format. Any argument that is no span becomes prose.
func say(format string, args ...any) (s span) {
	for i, words := range strings.Split(format, "%s") {
		s.Parts = append(s.Parts, own.of(words))
		if i < len(args) {
			arg, isSpan := args[i].(span)
			if !isSpan {
				arg.Text = fmt.Sprint(args[i])
			}
			s.Parts = append(s.Parts, arg)
		}
	}
	return s
}

// Cells are the arguments that say was given.
func (s span) Cells() (cells []span) {
	for i := 1; i < len(s.Parts); i += 2 {
		cells = append(cells, s.Parts[i])
	}
	return cells
}

// pad fills a column of a terminal.
func pad(text string, width int) string { return fmt.Sprintf("%-*s", width, text) }

func (d *document) add(blocks ...block) { d.Blocks = append(d.Blocks, blocks...) }

func (d *document) para(format string, args ...any) { d.add(paragraph{say(format, args...)}) }

// optional adds a paragraph, if there is anything to say.
func (d *document) optional(text string) {
	if text != "" {
		d.para("%s", text)
	}
}

// item adds to the list at the document's end, or starts one.
func (d *document) item(marker, format string, args ...any) {
	if n := len(d.Blocks); n > 0 {
		if last, ok := d.Blocks[n-1].(*list); ok {
			last.Items = append(last.Items, item{marker, say(format, args...)})
			return
		}
	}
	d.add(&list{Items: []item{{marker, say(format, args...)}}})
}

// collect returns the blocks that write adds, and keeps them out of the document.
func (d *document) collect(write func()) []block {
	outer := d.Blocks
	defer func() { d.Blocks = outer }()
	d.Blocks = nil
	write()
	return d.Blocks
}

func (d *document) group(class string, write func()) { d.add(group{class, d.collect(write)}) }

// fold adds nothing if write does not.
func (d *document) fold(summary string, open bool, write func()) {
	if blocks := d.collect(write); len(blocks) > 0 {
		d.add(fold{summary, open, blocks})
	}
}
