package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/render"
	"github.com/tfbisect/tfbisect/report"
)

// formats are in the order in which the shell offers them.
var formats = []string{"text", "json", "markdown", "comment", "patch", "junit", "html"}

var extensions = map[string]report.Format{
	".txt": report.Text, ".json": report.JSON, ".md": report.Markdown, ".markdown": report.Markdown, ".xml": report.JUnit,
	".html": report.HTML, ".htm": report.HTML, ".patch": report.Patch, ".diff": report.Patch,
}

// formatOf is empty for a file whose extension is not known.
func formatOf(path string) report.Format { return extensions[strings.ToLower(filepath.Ext(path))] }

// checkReports finds what would go wrong with the reports before the search, and not after it.
func (a *app) checkReports(cmd *cobra.Command) (report.Format, error) {
	for _, path := range a.Reports {
		if formatOf(path) == "" {
			return "", misused(cmd, "report", fmt.Sprintf("takes a file whose name ends in .txt, .json, .md, .patch, .xml or .html, and got %q", path))
		}
		if err := checkWritable(path); err != nil {
			return "", err
		}
	}
	name := cmp.Or(a.Format, a.ListFormat, "text")
	if !slices.Contains(formats, strings.ToLower(name)) {
		return "", misused(cmd, "format", fmt.Sprintf("takes one of %s, and got %q", strings.Join(formats, ", "), name))
	}
	return report.Format(strings.ToLower(name)), nil
}

// checkWritable leaves a report that is there as it is, and creates none.
func checkWritable(path string) error {
	if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
		return fmt.Errorf("the report %s has no folder to go in: create %s first", path, filepath.Dir(path))
	}
	info, missing := os.Stat(path)
	flags := os.O_WRONLY
	switch {
	case missing != nil:
		flags |= os.O_CREATE
	// Whoever reads a pipe would take the end of this check for the end of the report.
	case !info.Mode().IsRegular() && !info.IsDir():
		return nil
	}
	file, err := os.OpenFile(path, flags, 0o644)
	if err != nil {
		return fmt.Errorf("the report cannot be written (%w): pass --report another file", err)
	}
	if err = file.Close(); missing == nil {
		return err
	}
	// The path may be a link to a file that did not exist.
	created, err := filepath.EvalSymlinks(path)
	return cmp.Or(err, os.Remove(created))
}

// writes reports whether any output is in one of some formats, given that of stdout.
func (a *app) writes(stdout report.Format, wanted ...report.Format) bool {
	return slices.Contains(wanted, stdout) || slices.ContainsFunc(a.Reports, func(path string) bool { return slices.Contains(wanted, formatOf(path)) })
}

// writeAnswer writes the report that goes to stdout.
func (a *app) writeAnswer(format report.Format, results []*bisect.Result) error {
	a.answered = true
	if format == report.Text && a.progress.printed {
		fmt.Fprintln(a.Stderr)
	}
	return report.Write(a.Stdout, format, report.Options(a.screen(a.Stdout)), results...)
}

func (a *app) writeReports(format report.Format, results []*bisect.Result) error {
	if !a.answered {
		a.answerErr = a.writeAnswer(format, results)
	}
	// An empty patch would otherwise come without a word.
	for _, r := range results {
		if a.writes(format, report.Patch) && format != report.Text && r.Patch != nil && r.Patch.Reason != "" {
			fmt.Fprintln(a.Stderr, render.Inert(redact.Printable(r.Place()+" has no patch: "+r.Patch.Reason)))
		}
	}
	errs := []error{a.answerErr, a.writeGitHub(results)}
	for _, path := range a.Reports {
		var content bytes.Buffer
		errs = append(errs, report.Write(&content, formatOf(path), report.Options{}, results...), os.WriteFile(path, content.Bytes(), 0o644))
	}
	err := errors.Join(errs...)
	if err == nil && format == report.Text {
		a.mentionPatch(results)
	}
	return err
}

// mentionPatch says where the patch is, or how to get one whose edits were only shown.
func (a *app) mentionPatch(results []*bisect.Result) {
	i := slices.IndexFunc(a.Reports, func(path string) bool { return formatOf(path) == report.Patch })
	switch {
	case render.Patch(results) == "":
	case i >= 0:
		// In a folder below the top, git apply passes over the files outside it without a word.
		fmt.Fprintf(a.Stderr, "The patch is in %s. Run git apply on it at the top of the repository.\n", a.Reports[i])
	case slices.ContainsFunc(results, func(r *bisect.Result) bool { return len(r.Edits) > 0 }):
		fmt.Fprintln(a.Stderr, "To get the patch in a file for git apply, add --report FILE.patch.")
	}
}
