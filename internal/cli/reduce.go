package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/tfbisect/tfbisect/bisect"
)

func (a *app) reduceCommand() *cobra.Command {
	options := bisect.ReduceOptions{MaxTrials: bisect.DefaultMaxTrials}
	cmd := a.moduleCommand("reduce [DIR] --out DIR", "Write the smallest module that still shows the failure",
		`Write the smallest module that still shows the failure, for a bug report.

It finds the bad release as bisect does. Then it removes modules, resources, blocks, arguments and
files while the good release stays good and the bad one fails in the same way. The result stands
alone, without secrets or state. Its reproduce.sh needs only Terraform, and its reproduce_test.go
is for the provider's own suite. Read it before you publish it.`,
		exitCodes("the reduced module was written", "3    no release is named, so nothing was written: "+noBoundary),
		`  tfbisect reduce --out ../repro
  tfbisect reduce --provider hashicorp/aws --good 5.37.0 --bad 5.38.0 --out ../repro --max-trials 30`,
		single(func(ctx context.Context, spec bisect.Spec) (*bisect.Result, error) {
			if options.MaxTrials == 0 {
				return nil, errors.New("--max-trials must be more than 0")
			}
			if formatOf(options.Out) != "" {
				return nil, errors.New("--out takes a folder for the reduced module: to write a report, pass --report FILE too")
			}
			return bisect.Reduce(ctx, spec, options)
		}), &options)
	_ = cmd.MarkFlagDirname("out")
	_ = cmd.Flags().MarkHidden("build")
	return cmd
}
