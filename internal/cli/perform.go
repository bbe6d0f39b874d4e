package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/render"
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
	return func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		spec, err := a.buildSpec(cmd)
		if err != nil {
			return err
		}
		format, err := a.checkReports(cmd)
		if err != nil {
			return err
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
	a.list(a.Stderr, "\nThese resources are left over:", leftovers)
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
	case r.Check != nil && !has(func(c *bisect.Checked) bool { return c.Status != bisect.Failed && c.Status != bisect.Excluded }):
		return exitError
	case r.Check != nil && has(func(c *bisect.Checked) bool {
		return c.Status != bisect.Clean && c.Status != bisect.Regressed && c.Status != bisect.Excluded || c.Unfinished != ""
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
		return cmp.Or(render.WriteJSON(a.Stdout, struct {
			FormatVersion string           `json:"format_version"`
			DryRun        []bisect.Preview `json:"dry_run"`
		}{bisect.FormatVersion, previews}), errDryRun)
	}
	if a.DryRun {
		_, err := io.WriteString(a.Stdout, a.screen(a.Stdout).Previews(previews))
		return cmp.Or(err, errDryRun)
	}
	fmt.Fprint(a.Stderr, a.screen(a.Stderr).Previews(previews))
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
