package render

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/redact"
)

var (
	commandData     = strings.NewReplacer("%", "%25", "\n", "%0A")
	commandProperty = strings.NewReplacer("%", "%25", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// Annotations prints results as GitHub's workflow commands. Files are named from root, the repository's folder.
func Annotations(root string, results ...*bisect.Result) string {
	var out strings.Builder
	annotate := func(level, title string, r *bisect.Result, text string, f *bisect.Failure) {
		properties := "title=" + commandProperty.Replace(redact.Printable(r.Place()+": "+title))
		if f != nil {
			text += "\n" + plain(func(d *document) { d.failure(*f) })
			if file, line := locate(root, r.Module, f); file != "" {
				properties = fmt.Sprintf("file=%s,line=%d,%s", commandProperty.Replace(redact.Printable(file)), line, properties)
			}
		}
		fmt.Fprintf(&out, "::%s %s::%s\n", level, properties, commandData.Replace(Inert(redact.Printable(text))))
	}
	// The runner shows only the first ten of each level, and leftovers may cost money.
	for _, r := range results {
		if len(r.Leftovers) > 0 {
			text, _ := leftoversAlert(r)
			annotate("error", "leftovers", r, text, nil)
		}
		if len(r.Unaccounted) > 0 {
			level := "warning"
			if len(r.Lost()) > 0 {
				level = "error"
			}
			text, details := unaccountedAlert(r)
			annotate(level, "unaccounted objects", r, text+"\n"+details, nil)
		}
	}
	for _, r := range results {
		c := r.Check
		if c == nil {
			if r.Command != "versions" {
				annotate("notice", "tfbisect "+r.Command, r, headline(r), r.Failure)
			}
			for _, other := range further(r) {
				annotate("notice", "tfbisect "+r.Command, r, culpritTitle(r, other), &other.Failure)
			}
			continue
		}
		for _, x := range c.Regressions {
			if x.KnownSince == "" {
				annotate("error", "new regression", r, headline(x.Result), x.Failure)
			} else {
				annotate("warning", "known regression", r, knownSince(x)+headline(x.Result), x.Failure)
			}
		}
		if c.Status != bisect.Clean && c.Status != bisect.Regressed && c.Status != bisect.Excluded {
			annotate("error", standing(c), r, headline(r), r.Failure)
		}
		for _, old := range c.Fixed {
			annotate("notice", "fixed", r, sentence(fixedText(r, old)), nil)
		}
	}
	return out.String()
}

// locate names the place of a failure, if it is one of the repository's own files.
func locate(root, module string, f *bisect.Failure) (file string, line int) {
	source := f.Evidence.Source
	for _, link := range f.Evidence.Cause {
		if source == nil {
			source = link.Source
		}
	}
	if source == nil || filepath.IsAbs(source.File) || strings.HasPrefix(source.File, ".terraform/") {
		return "", 0
	}
	root, rootErr := filepath.Abs(root)
	path, pathErr := filepath.Abs(filepath.Join(module, source.File))
	rel, err := filepath.Rel(root, path)
	if rootErr != nil || pathErr != nil || err != nil || !filepath.IsLocal(rel) {
		return "", 0
	}
	return filepath.ToSlash(rel), source.Line
}
