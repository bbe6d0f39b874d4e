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
	"github.com/tfbisect/tfbisect/internal/render"
)

// ErrHangup is the cause of the context's end when the terminal has gone. A run on a fleet then goes on.
var ErrHangup = bisect.ErrDetached

func (a *app) dial(ctx context.Context, onNote func(string)) (*fleet.Client, error) {
	if a.Fleet.Address == "" {
		return nil, errors.New("say where the fleet's server is: --temporal HOST:PORT")
	}
	a.Fleet.Env, a.Fleet.OnNote = a.Env, onNote
	return fleet.Dial(ctx, a.Fleet)
}

// remotely runs an action on the fleet, if the flags ask for one.
func (a *app) remotely(cmd *cobra.Command, run action) action {
	if a.Fleet.Address == "" && !a.Detach && !cmd.Flags().Changed("task-queue") {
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
		if a.Detach {
			leave := make(chan struct{})
			spec.Abort, spec.OnEvent = leave, func(e bisect.Event) {
				a.progress.event(e)
				if e.Kind == bisect.RunStarted {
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
		Use: "attach ID --temporal HOST:PORT", Short: "Follow a run that workers carry out, and report its result", Args: cobra.ExactArgs(1),
		Long: `Follow a run that was begun with --temporal from its start, and report its result.

Ctrl-C cancels the run. It exits as the command that began the run would have.`,
		Example: `  id=$(tfbisect check --recursive stacks --temporal temporal:7233 --auto-approve --detach)
  tfbisect attach "$id" --temporal temporal:7233 --report report.html`,
		RunE: a.perform(func(ctx context.Context, spec bisect.Spec) ([]*bisect.Result, error) {
			// The argument is the run's id, where other commands have a folder.
			return bisect.Attach(ctx, spec, spec.Dir, options)
		}),
	}
	a.bind(cmd, &options)
	return cmd
}

func (a *app) workerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "worker --temporal HOST:PORT", Short: "Run trials for the commands that are given --temporal", Args: cobra.NoArgs,
		Long: `Run trials for the commands that are given --temporal, with this machine's cache and credentials.

Whoever holds ` + fleet.KeyVariable + ` can run code here. Namespace, TLS and API key are set as for
Temporal's own tools: TEMPORAL_NAMESPACE, TEMPORAL_TLS, TEMPORAL_API_KEY, or temporal.toml.
When it starts, it destroys what its earlier trials left behind, so keep its cache folder.

Exit codes:
  0    it was told to stop, and has cleaned up
  1    a usage error, or trouble in tfbisect itself
  4    resources are left over, or may be: start it again, or run tfbisect cleanup`,
		Example: `  tfbisect worker --temporal temporal:7233 --task-queue aws-dev --parallel 8`,
		RunE:    a.work,
	}
	a.bind(cmd)
	reword(cmd, "parallel", "run `N` trials at once (default: by this machine's processors and memory)")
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
		fmt.Fprintln(a.Stderr, time.Now().Format(time.DateTime), render.Inert(redact.Printable(text)))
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
