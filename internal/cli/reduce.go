package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/tfbisect/tfbisect/bisect"
)

func (a *app) reduceCommand() *cobra.Command {
	options := bisect.ReduceOptions{MaxTrials: bisect.DefaultMaxTrials}
	cmd := a.moduleCommand("reduce [DIR] --out DIR", "Write the smallest module that shows the same boundary",
		`Write the smallest module that shows the same boundary, for a bug report.

It finds the boundary as bisect does. Then it removes modules, resources, blocks, arguments and
files while the good release stays good and the bad one fails in the same way. The result stands
alone, without secrets or state. Its reproduce.sh needs only the core, and its reproduce_test.go
is for the provider's own suite. Read it before you publish it.`,
		exitCodes("the reduced module was written", "3    no boundary, so nothing was written: "+noBoundary),
		`  tfbisect reduce --out ../repro
  tfbisect reduce --provider hashicorp/aws --good 5.37.0 --bad 5.38.0 --out ../repro --max-trials 30`,
		single(func(ctx context.Context, spec bisect.Spec) (*bisect.Result, error) {
			if options.MaxTrials == 0 {
				return nil, errors.New("--max-trials must be more than 0")
			}
			return bisect.Reduce(ctx, spec, options)
		}), &options)
	_ = cmd.MarkFlagDirname("out")
	_ = cmd.Flags().MarkHidden("build")
	return cmd
}
