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
	// A failure is that of the first module.
	annotate := func(level, title string, about roots, text string, f *bisect.Failure) {
		r, whom := about[0], about[0].Place()
		if len(about) > 1 {
			whom = count(len(about), "module")
			text += "\n" + plain(func(d *document) { d.para("In %s", d.places(about, manyNames)) })
		}
		if len(about) > 1 && f != nil {
			text += "\nThis is how it fails in " + r.Place() + ":"
		}
		properties := "title=" + commandProperty.Replace(redact.Printable(whom+": "+title))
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
			annotate("error", "leftovers", roots{r}, text, nil)
		}
		if len(r.Unaccounted) > 0 {
			level := "warning"
			if len(r.Lost()) > 0 {
				level = "error"
			}
			text, details := unaccountedAlert(r)
			annotate(level, "unaccounted objects", roots{r}, text+"\n"+details, nil)
		}
	}
	var checked roots
	for _, r := range results {
		if r.Check != nil {
			checked = append(checked, r)
			continue
		}
		if r.Command != "versions" {
			annotate("notice", "tfbisect "+r.Command, roots{r}, headline(r), r.Failure)
		}
		for _, other := range further(r) {
			annotate("notice", "tfbisect "+r.Command, roots{r}, culpritTitle(r, other), &other.Failure)
		}
	}
	run := newCheckRun(checked)
	for _, e := range run.entries {
		level, text := "error", knownSince(e.lead.Regressor)+headline(e.lead.Result)
		if e.isKnown() {
			level = "warning"
		}
		if e.isCulprit && len(e.roots) > 1 {
			text = knownSince(e.lead.Regressor) + e.verdict() + "."
		}
		if status := e.lead.Root.Check.Status; status != bisect.Clean && status != bisect.Excluded {
			annotate(level, e.Standing, unique(append(roots{e.lead.Root}, e.roots...)), text, e.lead.Failure)
		}
	}
	for _, same := range run.fixes() {
		annotate("notice", "fixed", unique(each(same, func(f fix) *bisect.Result { return f.root })), sentence(same[0].text()), nil)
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
