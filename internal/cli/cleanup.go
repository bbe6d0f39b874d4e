package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/render"
	"github.com/tfbisect/tfbisect/sandbox"
)

func (a *app) cleanupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "cleanup", Short: "Destroy what interrupted or failed runs left behind", Args: cobra.NoArgs,
		Long: `Destroy what earlier runs left on record, end their processes, and delete their files.

It uses each run's own releases, variables and services, and the credentials in your environment
now. It never touches a run that is still going.

Some objects no command can destroy: one that was being created at a crash, a kill or an
interrupt, and one that a destroy only forgets. They stay on record until you have looked
for them by hand and pass --forget.

Exit codes:
  0    nothing is left
  1    a usage error, or trouble in tfbisect itself
  4    resources are still left over, or may be
  130  interrupted`,
		Example: `  tfbisect cleanup --dry-run
  tfbisect cleanup --auto-approve`,
		RunE: a.cleanup,
	}
	a.bind(cmd)
	return cmd
}

func (a *app) cleanup(cmd *cobra.Command, _ []string) error {
	spec, err := a.buildSpec(cmd)
	asJSON, formatErr := a.wantsJSON()
	if err = cmp.Or(err, formatErr); err != nil {
		return err
	}
	leftovers, err := bisect.Leftovers(spec)
	if err != nil {
		return err
	}
	toDestroy := slices.DeleteFunc(slices.Clone(leftovers), byHand)
	switch {
	case a.DryRun && asJSON:
		return render.WriteJSON(a.Stdout, sandbox.CleanupResult{Destroyed: []sandbox.Leftover{}, Remaining: append([]sandbox.Leftover{}, leftovers...)})
	case a.DryRun && len(leftovers) == 0:
		fmt.Fprintln(a.Stdout, "Nothing is left over.")
		return nil
	case a.DryRun:
		a.list(a.Stdout, "These would be destroyed:", toDestroy)
		a.list(a.Stdout, "These can only be deleted by hand:", slices.DeleteFunc(leftovers, needsDestroy))
		return nil
	case len(toDestroy) > 0 && !a.Spec.AutoApprove:
		a.list(a.Stderr, "These will be destroyed:", toDestroy)
		if err := a.confirm(cmd.Context()); err != nil {
			return err
		}
	}
	clean := bisect.Cleanup
	if a.Forget {
		clean = bisect.Forget
	}
	a.startProgress(cmd.Context())
	spec.OnEvent = a.progress.event
	result, err := clean(cmd.Context(), spec)
	a.progress.close()
	if len(result.Remaining) > 0 {
		a.code = exitLeftovers
	}
	if asJSON {
		return cmp.Or(err, render.WriteJSON(a.Stdout, result), cmd.Context().Err())
	}
	a.writeCleanup(result)
	if len(result.Remaining) == 0 && err == nil {
		fmt.Fprintln(a.Stdout, "Nothing is left on record.")
	}
	return cmp.Or(err, cmd.Context().Err())
}

func needsDestroy(left sandbox.Leftover) bool { return !byHand(left) }

func (a *app) writeCleanup(result sandbox.CleanupResult) {
	if result.Processes > 0 {
		fmt.Fprintf(a.Stdout, "Ended %d processes of runs that had died.\n", result.Processes)
	}
	var destroyed []sandbox.Leftover
	for _, left := range result.Destroyed {
		// What is uncertain has not been destroyed, and is in one of the other lists.
		left.Uncertain = nil
		if len(left.Addresses) > 0 {
			destroyed = append(destroyed, left)
		}
	}
	a.list(a.Stdout, "Destroyed:", destroyed)
	a.list(a.Stdout, "Dropped from the record:", result.Forgotten)
	a.list(a.Stdout, "Still left over:", result.Remaining)
	a.mentionForget(a.Stdout, result.Remaining)
}

func (a *app) list(w io.Writer, heading string, leftovers []sandbox.Leftover) {
	if len(leftovers) > 0 {
		fmt.Fprint(w, heading, "\n", a.screen(w).Leftovers(leftovers))
	}
}
