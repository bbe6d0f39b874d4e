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

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/root"
)

// diff makes the edits in memory, and compares each file with what it was. Paths are from top.
func diff(top string, edits []module.Splice, hasSecret func(string) bool) (files []File, _ error) {
	byFile := map[string][]module.Splice{}
	for _, e := range edits {
		// Git changes a link by its target's name.
		e.Path = root.Resolved(e.Path)
		if !slices.Contains(byFile[e.Path], e) {
			byFile[e.Path] = append(byFile[e.Path], e)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(byFile)) {
		name := module.Relative(top, path)
		if !filepath.IsLocal(name) {
			return nil, fmt.Errorf("%s would have to change, and is outside the repository", path)
		}
		text, err := diffFile(path, name, byFile[path], hasSecret)
		if err != nil {
			return nil, err
		}
		if text != "" {
			files = append(files, File{name, text})
		}
	}
	return files, nil
}

func diffFile(path, name string, edits []module.Splice, hasSecret func(string) bool) (string, error) {
	raw, err := os.ReadFile(path)
	isNew := errors.Is(err, fs.ErrNotExist)
	if err != nil && !isNew {
		return "", err
	}
	// Edits count from after a byte order mark.
	mark, isUTF8 := bytes.CutSuffix(raw, textfile.Decode(raw))
	if !isUTF8 {
		return "", fmt.Errorf("%s would have to change, and is not in UTF-8: save it as that", name)
	}
	before := string(raw)
	after := string(mark) + edited(before[len(mark):], edits)
	// A file that terraform fmt accepts must still be accepted.
	if ending := filepath.Ext(name); (ending == ".tf" || ending == ".tofu") && bytes.Equal(hclwrite.Format(raw), raw) {
		after = string(hclwrite.Format([]byte(after)))
	}
	if after == before {
		return "", nil
	}
	from, to := quoted("a/"+name), quoted("b/"+name)
	header := fmt.Sprintf("diff --git %s %s\n", from, to)
	if isNew {
		header, from = header+"new file mode 100644\n", "/dev/null"
	}
	// Git needs a line on each side of a change. Those further off can go if they hold a secret.
	for _, context := range []int{3, 1} {
		text, err := udiff.ToUnified(from, to, before, udiff.Lines(before, after), context)
		if err != nil || !hasSecret(text) {
			return header + text, err
		}
	}
	return "", fmt.Errorf("%s has a secret at the line that would change, which a patch would show", name)
}

// edited makes edits that do not overlap, with the line endings that the text has.
func edited(text string, edits []module.Splice) string {
	newline := "\n"
	if strings.Contains(text, "\r\n") {
		newline = "\r\n"
	}
	entries := ""
	var inPlace []module.Splice
	// Of two that are put in at one place, the later comes first.
	for _, e := range slices.Backward(edits) {
		if e.Start == module.NewBlock {
			entries = e.Text + entries
			continue
		}
		e.Text = strings.ReplaceAll(e.Text, "\n", newline)
		inPlace = append(inPlace, e)
	}
	text = module.Spliced(text, inPlace)
	if entries == "" {
		return text
	}
	block := "terraform {\n  required_providers {\n" + entries + "  }\n}\n"
	if text != "" {
		block = "\n" + block
	}
	return text + strings.ReplaceAll(block, "\n", newline)
}

// quoted writes a path as git does, if it has a space or another character that would end it early.
func quoted(name string) string {
	if !strings.ContainsAny(name, " \t\n\"\\") {
		return name
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\t", `\t`, "\n", `\n`).Replace(name) + `"`
}
