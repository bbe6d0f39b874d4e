package cli

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/fleet"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/report"
)

// ErrHangup is the cause of the context's end when the terminal has gone. A run on a fleet then goes on.
var ErrHangup = bisect.ErrDetached

// fleetFlags let a command run its trials on a fleet.
func (f *flags) fleetFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.fleet.Address, "temporal", "", "the fleet's Temporal server, as `HOST:PORT`; also set "+fleet.KeyVariable)
	if cmd.Name() != "attach" {
		cmd.Flags().StringVar(&f.fleet.TaskQueue, "task-queue", fleet.DefaultTaskQueue, "the `name` of the pool of workers")
	}
	if cmd.Name() != "attach" && cmd.Name() != "worker" {
		cmd.Flags().BoolVar(&f.detach, "detach", false, "with --temporal: print the run's id and leave")
	}
}

func (a *app) dial(ctx context.Context, onNote func(string)) (*fleet.Client, error) {
	if a.fleet.Address == "" {
		return nil, errors.New("say where the fleet's server is: --temporal HOST:PORT")
	}
	a.fleet.Env, a.fleet.OnNote = a.Env, onNote
	return fleet.Dial(ctx, a.fleet)
}

// remotely runs an action on the fleet, if the flags ask for one.
func (a *app) remotely(cmd *cobra.Command, run action) action {
	if a.fleet.Address == "" && !a.detach && !cmd.Flags().Changed("task-queue") {
		return run
	}
	return func(ctx context.Context, spec bisect.Spec) ([]*bisect.Result, error) {
		var once sync.Once
		client, err := a.dial(ctx, func(text string) { once.Do(func() { a.progress.event(bisect.Event{Kind: bisect.Note, Text: text}) }) })
		if err != nil {
			return nil, err
		}
		defer client.Close()
		spec.Fleet = client
		if a.detach {
			leave := make(chan struct{})
			spec.Abort, spec.OnEvent = leave, func(e bisect.Event) {
				if a.progress.event(e); e.Kind == bisect.RunStarted {
					fmt.Fprintln(a.Stdout, e.Text)
					close(leave)
				}
			}
		}
		return run(ctx, spec)
	}
}

func (a *app) attachCommand() *cobra.Command {
	var options bisect.AttachOptions
	cmd := &cobra.Command{
		Use: "attach ID --temporal HOST:PORT", Short: "Follow a run on a fleet, and report its result", Args: cobra.ExactArgs(1),
		Long: `Follow a run on a fleet from its start, and report its result.

Ctrl-C cancels the run. It exits as the command that began the run would have.`,
		Example: `  id=$(tfbisect check --recursive stacks --temporal temporal:7233 --auto-approve --detach)
  tfbisect attach "$id" --temporal temporal:7233 --report report.html`,
		RunE: a.perform(func(ctx context.Context, spec bisect.Spec) ([]*bisect.Result, error) {
			// The argument is the run's id, where other commands have a folder.
			return bisect.Attach(ctx, spec, spec.Dir, options)
		}),
	}
	a.fleetFlags(cmd)
	cmd.Flags().StringVar(&options.History, "history", "", "for a check: the `file` that carries results from night to night")
	a.reportFlags(cmd)
	return cmd
}

func (a *app) workerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "worker --temporal HOST:PORT", Short: "Serve trials for a fleet", Args: cobra.NoArgs,
		Long: `Serve trials for a fleet, with this machine's cache, sources and credentials.

Whoever holds ` + fleet.KeyVariable + ` can run code here. Namespace, TLS and API key are set as for
Temporal's own tools: TEMPORAL_NAMESPACE, TEMPORAL_TLS, TEMPORAL_API_KEY, or temporal.toml.
When it starts, it destroys what its ledger holds, so keep its cache folder.

Exit codes:
  0    it was told to stop, and has cleaned up
  1    a usage error, or trouble in tfbisect itself
  4    resources are left over, or may be: start it again, or run tfbisect cleanup`,
		Example: `  tfbisect worker --temporal temporal:7233 --task-queue aws-dev --parallel 8`,
		RunE:    a.work,
	}
	a.fleetFlags(cmd)
	cmd.Flags().IntVar(&a.spec.Parallel, "parallel", 0, "run `N` trials at once (default: by this machine's processors and memory)")
	a.sourceFlags(cmd)
	return cmd
}

func (a *app) work(cmd *cobra.Command, _ []string) error {
	spec, err := a.buildSpec(cmd)
	if err != nil {
		return err
	}
	var mu sync.Mutex
	client, err := a.dial(cmd.Context(), func(text string) {
		mu.Lock()
		defer mu.Unlock()
		fmt.Fprintln(a.Stderr, time.Now().Format(time.DateTime), report.Inert(report.Text, redact.Printable(text)))
	})
	if err != nil {
		return err
	}
	defer client.Close()
	a.mentionLeftovers()
	leftovers, err := client.Serve(cmd.Context(), fleet.WorkerOptions{
		CacheDir: spec.CacheDir, Mirror: spec.Mirror, CoreDir: spec.CoreDir, Parallel: spec.Parallel, Abort: a.Abort,
	})
	a.afterwards([]*bisect.Result{{Leftovers: leftovers}})
	return err
}
