package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/report"
	"github.com/tfbisect/tfbisect/sandbox"
)

var errDryRun = errors.New("dry run")

// action is a command's call into the library.
type action func(context.Context, bisect.Spec) ([]*bisect.Result, error)

// single adapts a function that gives one result.
func single(run func(context.Context, bisect.Spec) (*bisect.Result, error)) action {
	return func(ctx context.Context, spec bisect.Spec) ([]*bisect.Result, error) {
		result, err := run(ctx, spec)
		if result == nil {
			return nil, err
		}
		return []*bisect.Result{result}, err
	}
}

// perform wraps an action in what all searching commands share: approval, progress, reports and the exit code.
func (a *app) perform(run action) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		spec, err := a.buildSpec(cmd)
		if err != nil {
			return err
		}
		format, err := a.checkReports()
		if err != nil {
			return err
		}
		if len(args) > 0 {
			spec.Dir = args[0]
		}
		spec.Excerpt = a.writes(format, report.Markdown, report.HTML) || a.getenv("GITHUB_ACTIONS") == "true"
		spec.Patch = a.writes(format, report.Patch, report.Comment)
		a.mentionLeftovers()
		a.startProgress(ctx)
		spec.OnEvent = func(e bisect.Event) {
			// The other formats hold the leftovers too, and so wait for the clean-up.
			if e.Kind == bisect.Answered && format == report.Text {
				a.progress.update(func() { a.answerErr = a.writeAnswer(format, e.Results) })
			}
			a.progress.event(e)
		}
		spec.Approve = func(previews []bisect.Preview) error { return a.approve(ctx, format, previews) }
		results, err := a.remotely(cmd, run)(ctx, spec)
		a.progress.close()
		hasAnswer := err == nil || errors.Is(err, bisect.ErrHistoryNotSaved)
		if hasAnswer {
			a.code = codeFor(results)
		}
		// Even without an answer, whoever reads only the reports must hear of objects that may exist.
		if hasAnswer || slices.ContainsFunc(results, func(r *bisect.Result) bool { return len(r.Unaccounted) > 0 }) {
			err = errors.Join(err, a.writeReports(format, results))
		}
		a.afterwards(results)
		return err
	}
}

// checkReports finds what would go wrong with the reports before the search, and not after it.
func (a *app) checkReports() (report.Format, error) {
	for _, path := range a.Reports {
		if _, err := report.FormatOf(path); err != nil {
			return "", err
		}
		if err := checkWritable(path); err != nil {
			return "", err
		}
	}
	return report.ParseFormat(cmp.Or(a.Format, a.ListFormat, "text"))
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
func (a *app) writes(stdout report.Format, formats ...report.Format) bool {
	return slices.Contains(formats, stdout) || slices.ContainsFunc(a.Reports, func(path string) bool {
		format, _ := report.FormatOf(path)
		return slices.Contains(formats, format)
	})
}

// writeAnswer writes the report that goes to stdout.
func (a *app) writeAnswer(format report.Format, results []*bisect.Result) error {
	a.answered = true
	if format == report.Text && a.progress.printed {
		fmt.Fprintln(a.Stderr)
	}
	return report.Write(a.Stdout, format, a.optionsFor(a.Stdout), results...)
}

func (a *app) writeReports(format report.Format, results []*bisect.Result) error {
	if !a.answered {
		a.answerErr = a.writeAnswer(format, results)
	}
	// An empty patch would otherwise come without a word.
	for _, r := range results {
		if a.writes(format, report.Patch) && format != report.Text && r.Patch != nil && r.Patch.Reason != "" {
			fmt.Fprintln(a.Stderr, report.Inert(report.Text, redact.Printable(r.Place()+" has no patch: "+r.Patch.Reason)))
		}
	}
	errs := []error{a.answerErr, a.writeGitHub(results)}
	for _, path := range a.Reports {
		var content bytes.Buffer
		format, _ := report.FormatOf(path)
		errs = append(errs, report.Write(&content, format, report.Options{}, results...), os.WriteFile(path, content.Bytes(), 0o644))
	}
	return errors.Join(errs...)
}

// afterwards says what is left to do, whatever else happened.
func (a *app) afterwards(results []*bisect.Result) {
	var leftovers []sandbox.Leftover
	for _, r := range results {
		leftovers = append(leftovers, r.Leftovers...)
		if r.Resumable {
			fmt.Fprintln(a.Stderr, "To go on from the finished trials, run the same command with --resume.")
		}
	}
	if slices.ContainsFunc(results, func(r *bisect.Result) bool { return len(r.Lost()) > 0 }) {
		a.code = exitLeftovers
		fmt.Fprintln(a.Stderr, "\nObjects may exist that no state knows of. Once you have dealt with them by hand, run this where the trials ran:", a.cleanupCommandLine(), "--forget")
	}
	if len(leftovers) == 0 {
		return
	}
	a.code = exitLeftovers
	fmt.Fprintln(a.Stderr, "\nThese resources are left over:")
	_ = report.WriteLeftovers(a.Stderr, a.optionsFor(a.Stderr), leftovers)
	if slices.ContainsFunc(leftovers, func(l sandbox.Leftover) bool { return l.Worker == "" && l.State != "" }) {
		fmt.Fprintln(a.Stderr, "Destroy them with:", a.cleanupCommandLine())
	}
	a.mentionForget(a.Stderr, leftovers)
}

// byHand reports whether no command can destroy what is left of a trial.
func byHand(left sandbox.Leftover) bool { return left.Worker == "" && left.State == "" }

func (a *app) mentionForget(w io.Writer, leftovers []sandbox.Leftover) {
	if slices.ContainsFunc(leftovers, byHand) {
		fmt.Fprintf(w, "Once you have dealt with those by hand, run: %s --forget\n", a.cleanupCommandLine())
	}
}

func codeFor(results []*bisect.Result) exitCode {
	has := func(test func(*bisect.Checked) bool) bool {
		return slices.ContainsFunc(results, func(r *bisect.Result) bool { return test(r.Check) })
	}
	switch r := results[0]; {
	case r.Check != nil && has((*bisect.Checked).New):
		return exitRegression
	case r.Check != nil && !has(func(c *bisect.Checked) bool { return c.Status != bisect.Failed }):
		return exitError
	case r.Check != nil && has(func(c *bisect.Checked) bool {
		return c.Status != bisect.Clean && c.Status != bisect.Regressed || c.Unfinished != ""
	}):
		return exitNoAnswer
	case r.Check != nil, r.Outcome == bisect.Found, r.Command == "versions":
		return exitOK
	// One trial answers its question unless it could not be judged.
	case (r.Command == "run" || r.Command == "explain") && r.Outcome != bisect.Inconclusive:
		return exitOK
	}
	return exitNoAnswer
}

func (a *app) approve(ctx context.Context, format report.Format, previews []bisect.Preview) error {
	a.progress.pause()
	defer a.progress.begin(previews)
	if a.DryRun && format == report.JSON {
		return cmp.Or(writeJSON(a.Stdout, struct {
			FormatVersion string           `json:"format_version"`
			DryRun        []bisect.Preview `json:"dry_run"`
		}{bisect.FormatVersion, previews}), errDryRun)
	}
	if a.DryRun {
		return cmp.Or(report.WritePreviews(a.Stdout, a.optionsFor(a.Stdout), previews), errDryRun)
	}
	_ = report.WritePreviews(a.Stderr, a.optionsFor(a.Stderr), previews)
	if !slices.ContainsFunc(previews, bisect.Preview.NeedsApproval) {
		return nil
	}
	return a.confirm(ctx)
}

// confirm asks once, and takes nothing but a clear yes.
func (a *app) confirm(ctx context.Context) error {
	if a.Spec.AutoApprove {
		return nil
	}
	if _, ok := terminal(a.Stdin); !ok || a.Spec.StateFile == "-" {
		return errors.New("this needs your approval, and there is no terminal to ask on: pass --auto-approve, or --dry-run to only look")
	}
	fmt.Fprint(a.Stderr, "\nGo ahead? [y/N] ")
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.Stdin).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer != "y" && answer != "yes" {
			return errors.New("not approved, so nothing was done")
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func writeJSON[T any](w io.Writer, value T) error {
	text, err := textfile.JSON(value)
	if err == nil {
		_, err = io.WriteString(w, report.Inert(report.JSON, text))
	}
	return err
}
