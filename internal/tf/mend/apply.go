package mend

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/tf/module"
)

// step is a change to one body. It finds that by names and not by offsets, so that it fits whichever other edits are made.
type step struct {
	// block is the index of a top-level block, from which the hops lead to the body.
	block  int
	hops   []hop
	change change
}

type change func(text, body) []module.Splice

// Splices makes some edits, and returns the lines that change in each file. Their texts end their lines with a line feed alone.
func Splices(edits []Edit) (all []module.Splice, _ error) {
	for len(edits) > 0 {
		file := edits[0].file
		inFile := func(e Edit) bool { return e.file.Path == file.Path }
		after, err := edited(text(file.Text), slices.DeleteFunc(slices.Clone(edits), func(e Edit) bool { return !inFile(e) }))
		if err != nil {
			return nil, fmt.Errorf("the edits of %s cannot be made: %w", edits[0].Source.File, err)
		}
		for _, lines := range udiff.Lines(string(file.Text), string(after)) {
			all = append(all, module.Splice{Path: file.Path, Start: lines.Start, End: lines.End, Text: strings.ReplaceAll(lines.New, "\r\n", "\n")})
		}
		edits = slices.DeleteFunc(slices.Clone(edits), inFile)
	}
	return all, nil
}

func edited(t text, edits []Edit) (text, error) {
	var splices []module.Splice
	var steps []step
	appendix := ""
	for _, e := range edits {
		splices, steps, appendix = append(splices, e.splices...), append(steps, e.steps...), appendix+e.appendix
	}
	t = t.spliced(splices)
	// The deepest go first, while the names that lead to them are still the old ones.
	slices.SortStableFunc(steps, func(a, b step) int { return len(b.hops) - len(a.hops) })
	for _, s := range steps {
		b, err := s.find(t)
		if err != nil {
			return "", err
		}
		t = t.spliced(s.change(t, b))
	}
	if appendix != "" && !strings.HasSuffix(string(t), "\n") {
		appendix = "\n" + appendix
	}
	t = t.spliced([]module.Splice{span{len(t), len(t)}.becomes(appendix)})
	_, err := t.blocks()
	return t, err
}

func (t text) blocks() (hclsyntax.Blocks, error) {
	file := textfile.ParseNative([]byte(t), "edited.tf")
	if file == nil {
		return nil, errors.New("the file would no longer parse")
	}
	return file.Blocks, nil
}

func (s step) find(t text) (body, error) {
	blocks, err := t.blocks()
	if err != nil {
		return body{}, err
	}
	b := blockBody(blocks[s.block])
	for _, h := range s.hops {
		inner := b.inside(h)
		if h.index >= len(inner) {
			return body{}, fmt.Errorf("one takes away the %s that another is in", h.name)
		}
		b = inner[h.index]
	}
	return b, nil
}

// removing takes out an attribute, or all the blocks of one type.
func removing(name string) change {
	return func(t text, b body) (splices []module.Splice) {
		for _, it := range b.named(name) {
			splices = append(splices, t.without(spanOf(it.whole)))
		}
		return splices
	}
}

// adding puts an attribute into the body, or into its block of some type, which is added if there is none.
func adding(blockType, attribute string) change {
	return func(t text, b body) []module.Splice {
		if blockType == "" {
			return []module.Splice{t.insert(b, attribute, false)}
		}
		if inner := b.inside(hop{name: blockType}); len(inner) > 0 {
			return []module.Splice{t.insert(inner[0], attribute, false)}
		}
		return []module.Splice{t.insert(b, t.block(blockType, attribute), true)}
	}
}

func (t text) block(header, content string) string {
	return header + " {\n" + t.unit() + indented(content, t.unit()) + "\n}"
}

// insert puts an attribute after a body's last one, or a block at its end.
func (t text) insert(b body, added string, isBlock bool) module.Splice {
	outer := t.margin(b.braces.from)
	margin, closing := outer+t.unit(), b.braces.to-1
	lines := margin + indented(added, margin) + "\n"
	if isBlock && len(b.items) > 0 {
		lines = "\n" + lines
	}
	// A block on one line has room for one argument only.
	if inner := (span{b.braces.from + 1, closing}); !t.startsLine(closing) {
		if had := strings.TrimSpace(t.of(inner)); had != "" {
			lines = margin + had + "\n" + lines
		}
		return inner.becomes("\n" + lines + outer)
	}
	at := t.lineStart(closing)
	for _, it := range b.items {
		if !isBlock && it.block == nil {
			at = t.nextLine(t.withComments(spanOf(it.whole)).to)
		}
	}
	return span{at, at}.becomes(lines)
}

// ignoring adds one path to a resource's ignore_changes.
func ignoring(path string) change {
	return func(t text, b body) []module.Splice {
		var list *hclsyntax.TupleConsExpr
		if lifecycles := b.inside(hop{name: "lifecycle"}); len(lifecycles) > 0 {
			list = ignoreList(lifecycles[0])
		}
		if list == nil {
			return adding("lifecycle", "ignore_changes = ["+path+"]")(t, b)
		}
		start, entry := list.OpenRange.End.Byte, path
		switch {
		case len(list.Exprs) == 0:
		case t.startsLine(list.Exprs[0].Range().Start.Byte):
			start = list.Exprs[0].Range().Start.Byte
			entry += ",\n" + t.margin(start)
		default:
			entry += ", "
		}
		return []module.Splice{span{start, start}.becomes(entry)}
	}
}

var comma = regexp.MustCompile(`^\s*,`)

// heeding takes an entry out of a lifecycle block's ignore_changes.
func heeding(entry string) change {
	return func(t text, lifecycle body) []module.Splice {
		entries := ignoredIn(lifecycle)
		i := slices.IndexFunc(entries, func(e hclsyntax.Expression) bool { return t.of(spanOf(e.Range())) == entry })
		if i < 0 {
			return nil
		}
		at := spanOf(entries[i].Range())
		separator := comma.FindString(string(t[at.to:]))
		at.to += len(separator)
		if before := entries[max(i-1, 0)].Range().End.Byte; i > 0 && separator == "" && strings.TrimSpace(string(t[before:at.from])) == "," {
			at.from = before
		}
		return []module.Splice{t.without(at)}
	}
}
