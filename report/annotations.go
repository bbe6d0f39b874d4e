package report

import (
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/redact"
)

// GitHub's runner takes for a command a line that starts with "::name::" after any space, and "##[" anywhere.
var workflowCommand = regexp.MustCompile(`(?m)^([\s\v\x{85}\p{Z}]*):(:[A-Za-z-]+(?: .*)?::)`)

// defuse spells a command's first colon or bracket another way.
func defuse(text, colon, bracket string) string {
	if strings.Contains(text, "::") {
		text = workflowCommand.ReplaceAllString(text, "${1}"+colon+"${2}")
	}
	return strings.ReplaceAll(text, "##[", "##"+bracket)
}

// Inert makes sure that GitHub's runner finds no workflow command in a text. JSON, XML and HTML keep their meaning.
// Text and Markdown gain a backslash. All that this package writes, but for annotations, is inert already.
func Inert(format Format, text string) string {
	switch format {
	case JSON:
		return defuse(text, `\u003a`, `\u005b`)
	case JUnit, HTML:
		return defuse(text, "&#58;", "&#91;")
	}
	return defuse(text, `\:`, `\[`)
}

var (
	commandData     = strings.NewReplacer("%", "%25", "\n", "%0A")
	commandProperty = strings.NewReplacer("%", "%25", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// WriteAnnotations writes results as GitHub's workflow commands. Files are named from root, the repository's folder.
func WriteAnnotations(w io.Writer, root string, results ...*bisect.Result) error {
	var out strings.Builder
	annotate := func(level, title string, r *bisect.Result, text string, f *bisect.Failure) {
		properties := "title=" + commandProperty.Replace(redact.Printable(r.Place()+": "+title))
		if f != nil {
			text += "\n" + plain(func(p *page) { p.failure(*f) })
			if file, line := locate(root, r.Module, f); file != "" {
				properties = fmt.Sprintf("file=%s,line=%d,%s", commandProperty.Replace(redact.Printable(file)), line, properties)
			}
		}
		fmt.Fprintf(&out, "::%s %s::%s\n", level, properties, commandData.Replace(Inert(Text, redact.Printable(text))))
	}
	// The runner shows only the first ten of each level, and leftovers may cost money.
	for _, r := range results {
		if len(r.Leftovers) > 0 {
			annotate("error", "leftovers", r, leftoversText(r), nil)
		}
		if len(r.Unaccounted) > 0 {
			level := "warning"
			if len(r.Lost()) > 0 {
				level = "error"
			}
			annotate(level, "unaccounted objects", r, unaccountedText(r)+"\n"+unaccountedList(r), nil)
		}
	}
	for _, r := range results {
		c := r.Check
		if c == nil {
			if r.Command != "versions" {
				annotate("notice", "tfbisect "+r.Command, r, headline(r), r.Failure)
			}
			for _, other := range further(r) {
				annotate("notice", "tfbisect "+r.Command, r, other.Title, &other.Failure)
			}
			continue
		}
		for _, x := range c.Regressions {
			if x.KnownSince == "" {
				annotate("error", "new regression", r, headline(x.Result), x.Failure)
			} else {
				annotate("warning", "known regression", r, "Known since "+x.KnownSince+": "+headline(x.Result), x.Failure)
			}
		}
		if c.Status != bisect.Clean && c.Status != bisect.Regressed {
			annotate("error", standing(c), r, headline(r), r.Failure)
		}
		for _, old := range c.Fixed {
			annotate("notice", "fixed", r, sentence(fixedText(r, old)), nil)
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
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
