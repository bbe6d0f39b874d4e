package redact

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
)

var (
	hiddenText = regexp.MustCompile(`^\(hidden: \d+ lines?, \d+ bytes?(?:; [a-z\d ,]+)?\)$`)
	// jsonToken also takes what stands in for a value: a mask, or a template's interpolation.
	jsonToken = regexp.MustCompile(`^\s*(?:"(?:[^"\\\n]|\\.)*"|[{}\[\]:,]|-?\d[\d.eE+-]*|true|false|null|\$\{[^{}"]*\}|` +
		regexp.QuoteMeta(finding.Masked) + `|` + regexp.QuoteMeta(finding.Unknown) + `)`)
)

// Hide returns a text as it may be shown: whole if it is plain, a JSON document with its own strings treated likewise,
// and otherwise only its size.
func (p Place) Hide(text string) string {
	return p.rewrite(text, func(at Place, text string) string {
		if at.isPlain(text) {
			return text
		}
		return "(hidden: " + size(text) + ")"
	})
}

// HideFinding returns a copy of a finding with only the size of each value that is not plain. Of one that is a
// secret, not even the size is shown.
func (r *Redactor) HideFinding(f finding.Finding) finding.Finding {
	f.Value = Place{Path: f.Name}.rewrite(f.Value, r.hide)
	f.Attributes = slices.Clone(f.Attributes)
	for i, a := range f.Attributes {
		f.Attributes[i] = r.hideChange(a)
	}
	return f
}

func (r *Redactor) hide(at Place, text string) string {
	if !at.isPlain(text) && r.isSecret(text) {
		return finding.Masked
	}
	return at.Hide(text)
}

func (r *Redactor) isSecret(text string) bool { return r.Comparable(text) == finding.Masked }

// hideChange hides what is not plain on both sides of a change, and says on the new side how much of it differs.
func (r *Redactor) hideChange(a finding.Attribute) finding.Attribute {
	place, old := Place{a.Path, a.InCommand}, map[string]string{}
	a.Before = place.rewriteValue(a.Before, func(at Place, text string) string {
		old[at.Path] = text
		return r.hide(at, text)
	})
	a.After = place.rewriteValue(a.After, func(at Place, text string) string {
		before, existed := old[at.Path]
		if !existed || before == text || at.isPlain(text) || r.isSecret(text) {
			return r.hide(at, text)
		}
		return "(hidden: " + size(text) + "; " + difference(before, text) + ")"
	})
	return a
}

func size(text string) string {
	return count(len(slices.Collect(strings.Lines(text))), "line") + ", " + count(len(text), "byte")
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// difference counts whole lines. The length of a common start would tell where in a line a secret stands.
func difference(before, after string) string {
	surplus := map[string]int{}
	for line := range strings.Lines(after) {
		surplus[line]++
	}
	for line := range strings.Lines(before) {
		surplus[line]--
	}
	added, removed := 0, 0
	for _, n := range surplus {
		added, removed = added+max(n, 0), removed+max(-n, 0)
	}
	if added+removed == 0 {
		return "lines in another order"
	}
	return fmt.Sprintf("%s added, %d removed", count(added, "line"), removed)
}

// editor returns what is to stand in place of a text.
type editor func(at Place, text string) string

// rewrite edits each string of a JSON document, or else the text itself.
func (p Place) rewrite(text string, edit editor) string {
	trimmed := strings.TrimSpace(text)
	if strings.HasPrefix(trimmed, "{") || strings.HasPrefix(trimmed, "[") {
		if edited, ok := p.rewriteJSON(text, edit); ok {
			return edited
		}
	}
	return edit(p, text)
}

// rewriteValue edits each string of an attribute's value. One that was cut short is edited as one text.
func (p Place) rewriteValue(value string, edit editor) string {
	if edited, ok := p.rewriteJSON(value, edit); ok {
		return edited
	}
	return strconv.Quote(edit(p, value))
}

// container is an object or a list that the reading of a document has come into.
type container struct {
	at     Place
	isList bool
	index  int
	key    string
}

func (c container) item() Place {
	if c.isList {
		return Place{fmt.Sprintf("%s[%d]", c.at.Path, c.index), c.at.InCommand}
	}
	return Place{Path: c.at.Path + "." + c.key}
}

// rewriteJSON works on tokens, since a document's order and spacing may be all that differs in a change.
func (p Place) rewriteJSON(text string, edit editor) (string, bool) {
	var out strings.Builder
	var open []container
	for strings.TrimLeft(text, space) != "" {
		spaced := jsonToken.FindString(text)
		if spaced == "" {
			return "", false
		}
		text = text[len(spaced):]
		token := strings.TrimSpace(spaced)
		at, inner := p, &container{}
		if len(open) > 0 {
			inner = &open[len(open)-1]
			at = inner.item()
		}
		switch token[0] {
		case '{', '[':
			open = append(open, container{at: at, isList: token == "["})
		case '}', ']':
			open = open[:max(0, len(open)-1)]
		case ',':
			inner.index++
		case '"':
			var content string
			if json.Unmarshal([]byte(token), &content) != nil {
				return "", false
			}
			if strings.HasPrefix(strings.TrimLeft(text, space), ":") {
				inner.key, at = content, Place{Path: "name"}
			} else if inner.isList && IsFlag(content) {
				inner.at.InCommand, at.InCommand = true, true
			}
			if edited := at.rewrite(content, edit); edited != content {
				spaced = strings.TrimSuffix(spaced, token) + `"` + inJSON(edited) + `"`
			}
		}
		// Paths grow with the depth, and no document that people read is this deep.
		const maxDepth = 100
		if len(open) > maxDepth {
			return "", false
		}
		out.WriteString(spaced)
	}
	return out.String() + text, true
}
