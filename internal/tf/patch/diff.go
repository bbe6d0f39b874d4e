package patch

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/root"
)

// Change is what becomes of one file.
type Change struct {
	// Name is its path from where git apply is to be run.
	Name string
	// Readers are the other root modules that may read it.
	Readers []string

	path, before, after string
	isNew               bool
}

// apply makes the edits in memory. Names are from top.
func apply(top string, edits []module.Splice) (changes []Change, _ error) {
	byFile := map[string][]module.Splice{}
	for _, e := range edits {
		// Git changes a link by its target's name.
		e.Path = root.Resolved(e.Path)
		if !slices.Contains(byFile[e.Path], e) {
			byFile[e.Path] = append(byFile[e.Path], e)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(byFile)) {
		c, err := change(path, module.Relative(top, path), byFile[path])
		if err != nil {
			return nil, err
		}
		if c.after != c.before {
			changes = append(changes, c)
		}
	}
	return changes, nil
}

func change(path, name string, edits []module.Splice) (Change, error) {
	raw, err := os.ReadFile(path)
	isNew := errors.Is(err, fs.ErrNotExist)
	if err != nil && !isNew {
		return Change{}, err
	}
	// Edits count from after a byte order mark.
	mark, isUTF8 := bytes.CutSuffix(raw, textfile.Decode(raw))
	if !isUTF8 {
		return Change{}, fmt.Errorf("%s would have to change, and is not in UTF-8: save it as that", name)
	}
	before := string(raw)
	after := string(mark) + edited(before[len(mark):], edits)
	// A file that terraform fmt accepts must still be accepted.
	if ending := filepath.Ext(name); (ending == ".tf" || ending == ".tofu") && bytes.Equal(hclwrite.Format(raw), raw) {
		after = string(hclwrite.Format([]byte(after)))
	}
	return Change{Name: name, path: path, before: before, after: after, isNew: isNew}, nil
}

// Diff is the change as git apply takes it. HasSecret reports whether a text may not be shown.
func (c Change) Diff(hasSecret func(string) bool) (string, error) {
	from, to := quoted("a/"+c.Name), quoted("b/"+c.Name)
	header := fmt.Sprintf("diff --git %s %s\n", from, to)
	if c.isNew {
		header, from = header+"new file mode 100644\n", "/dev/null"
	}
	secret := secretLines(c.before)
	showsSecret := func(line string) bool { return line != "" && secret[line[1:]] }
	// Git needs a line on each side of a change. Those further off can go if they hold a secret.
	for _, context := range []int{3, 1} {
		text, err := udiff.ToUnified(from, to, c.before, udiff.Lines(c.before, c.after), context)
		if err != nil || !hasSecret(text) && !slices.ContainsFunc(printedLines(text), showsSecret) {
			return header + text, err
		}
	}
	return "", fmt.Errorf("%s has a secret at the line that would change, which a patch would show", c.Name)
}

// secretLines has the lines of a file that hold a secret by their place in it, as the value of a pair that is named
// password does. A diff may leave out the name, or part it from the value by its marks.
func secretLines(text string) map[string]bool {
	lines := map[string]bool{}
	for _, line := range printedLines(text) {
		lines[line] = true
	}
	for _, line := range printedLines(new(redact.Redactor).Comparable(text)) {
		delete(lines, line)
	}
	return lines
}

func printedLines(text string) []string { return strings.Split(redact.Printable(text), "\n") }

// edited makes edits that do not overlap, with the line endings that the text has.
func edited(text string, edits []module.Splice) string {
	entries := ""
	var inPlace []module.Splice
	// Of two that are put in at one place, the later comes first.
	for _, e := range slices.Backward(edits) {
		if e.Start == module.NewBlock {
			entries = e.Text + entries
		} else {
			inPlace = append(inPlace, e)
		}
	}
	text = module.SplicedLines(text, inPlace)
	if entries == "" {
		return text
	}
	block := "terraform {\n  required_providers {\n" + entries + "  }\n}\n"
	if text != "" {
		block = "\n" + block
	}
	return module.SplicedLines(text, []module.Splice{{Start: len(text), End: len(text), Text: block}})
}

// quoted writes a path as git does, if it has a space or another character that would end it early.
func quoted(name string) string {
	if !strings.ContainsAny(name, " \t\n\"\\") {
		return name
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\t", `\t`, "\n", `\n`).Replace(name) + `"`
}
