package mend

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfbisect/tfbisect/finding"
)

// writer makes up a file, in one of the many ways in which people lay theirs out.
type writer struct {
	*rand.Rand
	unit     string
	comments int
}

func (w *writer) pick(all ...string) string { return all[w.IntN(len(all))] }

func (w *writer) comment() string {
	w.comments++
	return fmt.Sprintf(w.pick("# note%d {", "// note%d é", "/* note%d */"), w.comments)
}

func (w *writer) value() string {
	return w.pick(`"a}"`, "var.x", "true", "var.on ? 1 : 2", "f(\n1,\n)", `"${acme_thing.x.rule[0].match[0].path}"`, "<<EOT\n  {text\n\nEOT", "<<-EOT\n  ${var.x}\n  EOT")
}

// braces puts some items on lines of their own, or one that allows it on the line of the braces.
func (w *writer) braces(margin string, items ...string) string {
	if len(items) == 1 && !strings.ContainsAny(items[0], "\n{") && w.IntN(2) == 0 {
		return "{ " + items[0] + " }"
	}
	text := "{\n"
	for _, it := range items {
		if w.IntN(4) == 0 {
			text += w.pick("\n", margin+w.unit+w.comment()+"\n")
		}
		if w.IntN(4) == 0 && !strings.HasSuffix(it, "EOT") {
			it += " " + w.comment()
		}
		text += margin + w.unit + it + "\n"
	}
	return text + margin + "}"
}

func (w *writer) some(items ...string) []string {
	w.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items[:w.IntN(len(items)+1)]
}

func (w *writer) rule(margin, assign string) string {
	match := "match" + assign + w.braces(margin+w.unit, "path = "+w.value())
	return w.braces(margin, w.some("port = "+w.value(), "note = "+w.value(), match)...)
}

func (w *writer) resource(blocks bool) string {
	items := []string{"enable_logs = " + w.value(), "disable_routes = " + w.value(), "zone_id = " + w.value(), "legacy = " + w.value(), "cpu_cores = " + w.value()}
	items = append(items, "lifecycle "+w.braces(w.unit, "ignore_changes = "+w.pick("[]", "[legacy]", "[tags, legacy, enable_logs]", "[\nlegacy,\ntags,\n]")))
	if blocks {
		dynamic := `dynamic "rule" ` + w.braces(w.unit, "for_each = "+w.pick("var.x", "var.on ? [1] : []"), "content "+w.rule(w.unit+w.unit, " "))
		items = append(items, "rule "+w.rule(w.unit, " "), "rule "+w.rule(w.unit, " "), dynamic)
	} else {
		items = append(items, "rule = "+w.pick("var.rules", "[]", "null", "["+w.rule(w.unit, " = ")+", "+w.rule(w.unit, " = ")+"]"))
	}
	return `resource "acme_thing" "x" ` + w.braces("", w.some(items...)...)
}

var note = regexp.MustCompile(`note\d+ `)

func TestAnyEditLeavesAFileThatParsesAndTheRestAsItWas(t *testing.T) {
	t.Parallel()
	const (
		old    = `"enable_logs":BOOL,"disable_routes":BOOL,"zone_id":STRING,"cpu_cores":NUMBER,"legacy":STRING,"mode":STRING`
		recent = `"logs_enabled":BOOL,"routes_enabled":BOOL,"zone_ids":STRINGS,"mode":STRING`
		cpu    = `"cpu_options":{"nesting_mode":"list","block":{"attributes":{"cores":NUMBER}}}`
	)
	for seed := range uint64(150) {
		g := &writer{Rand: rand.New(rand.NewPCG(seed, 1))}
		g.unit = g.pick("  ", "\t", "    ")
		w := world{was: `"attributes":{` + old + `},` + asBlocks, now: strings.Replace(asAttributes, "{", "{"+recent+",", 1) + `,"block_types":{` + cpu + `}`}
		blocks := g.IntN(2) == 0
		if !blocks {
			w.was, w.now = strings.Replace(asAttributes, "{", "{"+old+",", 1), `"attributes":{`+recent+`},`+strings.Replace(asBlocks, "{", "{"+cpu+",", 1)
		}
		lineEnds := strings.NewReplacer("\n", g.pick("\n", "\r\n"))
		before, behind := lineEnds.Replace("locals   {\n a=1 # é\n}\n\n"), lineEnds.Replace(g.pick("", "\n", "\n\nvariable \"x\"{ }\n"))
		w.main = before + lineEnds.Replace(g.resource(blocks)) + behind

		m := w.mender(t)
		m.Revise([]Difference{{Finding: changed("acme_thing.x", finding.Replace, attribute{Path: "mode", Before: `"a"`, After: `"b"`, Forces: true})[0]}})
		for _, c := range m.choices {
			c.current = g.IntN(len(c.options) + 1)
			// A block inside another must become an attribute with that.
			if strings.HasPrefix(c.key, "reshape") {
				c.current = 0
			}
		}
		edits := m.Edits()
		after := w.after(t, edits)
		if fault := faultOf(w.main, after, edits); fault != "" || !strings.HasPrefix(after, before) || !strings.HasSuffix(after, behind) {
			t.Fatalf("with seed %d, %s:\n%s\nbecomes\n%s", seed, fault, w.main, after)
		}
	}
}

// faultOf says what some edits have done to a file that they should not have.
func faultOf(before, after string, edits []Edit) string {
	if _, err := text(after).blocks(); err != nil {
		return err.Error()
	}
	if strings.Contains(before, "\r") && strings.Count(after, "\r\n") != strings.Count(after, "\n") {
		return "the line ends are mixed"
	}
	lines, rest := slices.Collect(strings.Lines(before)), after
	for i, line := range lines {
		covers := func(r hcl.Range) bool { return r.Start.Line <= i+1 && i+1 <= r.End.Line }
		isEdited := slices.ContainsFunc(edits, func(e Edit) bool { return slices.ContainsFunc(e.ranges, covers) })
		isDropped := slices.ContainsFunc(edits, func(e Edit) bool { return e.Drops && slices.ContainsFunc(e.ranges, covers) })
		if !isDropped && !strings.Contains(after, note.FindString(line)) {
			return fmt.Sprintf("the comment on line %d is lost", i+1)
		}
		// A comment goes with the block below it, and a list of what is ignored may gain an entry.
		if isEdited || strings.TrimSpace(line) == "" || note.MatchString(line) || strings.Contains(line, "ignore_changes") || strings.Contains(line, "lifecycle") {
			continue
		}
		var found bool
		if _, rest, found = strings.Cut(rest, line); !found {
			return fmt.Sprintf("line %d is changed", i+1)
		}
	}
	if heredoc := "\n  {text"; strings.Contains(after, "{text") && strings.Count(after, heredoc) != strings.Count(after, "{text") {
		return "a heredoc is changed"
	}
	return ""
}
