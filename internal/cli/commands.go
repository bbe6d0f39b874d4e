package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/scenario"
)

// operands splits the arguments that are no flags. What follows -- is the program for a --fail-on exec that has none
// yet, and is otherwise folders, whose names may then start with a dash.
func (a *app) operands(cmd *cobra.Command) (dirs, program []string) {
	args, dash, failure := cmd.Flags().Args(), cmd.ArgsLenAtDash(), a.Spec.Scenario.Failure
	if dash < 0 || failure.Kind != scenario.Exec || len(failure.Command) > 0 {
		return args, nil
	}
	return args[:dash], args[dash:]
}

// oneFolder accepts at most one module.
func (a *app) oneFolder(cmd *cobra.Command, _ []string) error {
	switch dirs, program := a.operands(cmd); {
	case len(dirs) <= 1:
		return nil
	case cmd.ArgsLenAtDash() >= 0 && program == nil:
		return fmt.Errorf("%s takes one folder, and a program after -- only with --fail-on exec and no --exec", cmd.Name())
	default:
		return fmt.Errorf("%s takes one folder, and got %d arguments: see `%s --help`", cmd.Name(), len(dirs), cmd.CommandPath())
	}
}

func folders(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveFilterDirs
}

// moduleCommand is a command that takes a module's folder. Its help ends with its exit codes.
func (a *app) moduleCommand(use, short, long, codes, example string, run action, options ...any) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Long: long + "\n\n" + codes, Example: example, Args: a.oneFolder, ValidArgsFunction: folders, RunE: a.perform(run),
	}
	a.bind(cmd, options...)
	return cmd
}

func (a *app) bisectCommand() *cobra.Command {
	return a.moduleCommand("bisect [DIR]", "Find what broke the module, and in which release or commit",
		`Find what broke the module, and in which release or commit.

It compares the working tree with the git history, and searches whatever moved: providers, remote
modules, your own commits, and Terraform or OpenTofu itself. To search just one thing, name it with
--provider, --module or --search-core.

Each trial runs the module in a private copy. In a module with a backend or local state, it plans
against a copy of that state and creates nothing. In any other module it applies, plans and
destroys, after asking once. The failure to look for is the gravest that the bad release shows,
unless --fail-on or tfbisect.hcl names it.`, searchCodes,
		`  tfbisect bisect
  tfbisect bisect --since 2026-03-05
  tfbisect bisect --provider hashicorp/aws --good 5.30.0 --bad 5.42.0
  tfbisect bisect --module vpc --good 5.8.1
  tfbisect bisect --upgrade-from 4.0.4 --fail-on replace
  tfbisect bisect --fail-on exec -- ./smoke-test.sh --quick
  terraform state pull | tfbisect bisect --state -`, single(bisect.Bisect))
}

func (a *app) sweepCommand() *cobra.Command {
	cmd := a.moduleCommand("sweep [DIR]", "Try every release, and show which work and which fail",
		`Try every release, and show which work and which fail. Use it for a failure that comes and goes.

With --bad, only the failure of that release counts. Otherwise releases are grouped by how they
fail. Limit the releases with --versions.`, searchCodes,
		`  tfbisect sweep --versions '>= 3.0, < 4.0'
  tfbisect sweep --upgrade-from 3.0.0 --fail-on replace`, single(bisect.Sweep))
	reword(cmd, "good", "with --fail-on output: the `version` whose output is right (default: the oldest)")
	reword(cmd, "bad", "count only the failure that this `version` shows")
	return cmd
}

func (a *app) checkCommand() *cobra.Command {
	var options bisect.CheckOptions
	run := a.perform(func(ctx context.Context, spec bisect.Spec) ([]*bisect.Result, error) {
		return bisect.Check(ctx, spec, options)
	})
	cmd := &cobra.Command{
		Use: "check [DIR...]", Short: "In CI: do newer releases, or those of a pull request, break the module?",
		Long: `Try each module's locked releases against the newest that its constraints allow.

If those fail, it finds the release of the provider or remote module that is to blame, and the
newest versions that work. Trials plan or apply as those of bisect do.

With --since it tries what has moved since that ref instead. Your own changes are never a
regression. With --oldest it tries the oldest releases allowed, and with --build a provider's build.

Exit codes:
  0    all is clean, or every regression is already in the history
  1    a usage error, or no module could be checked
  2    a dependency breaks a module
  3    it cannot tell: a module is broken at its locked versions, or could not be tested
  4    resources are left over, or may be: run tfbisect cleanup
  130  interrupted`,
		Example: `  tfbisect check
  tfbisect check --since origin/main --format comment --report fix.patch --auto-approve
  tfbisect check --recursive stacks --history history.json --report junit.xml --auto-approve
  tfbisect check --recursive examples --provider example/acme --build ./terraform-provider-acme`,
		ValidArgsFunction: folders,
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Dirs, _ = a.operands(cmd)
			return run(cmd, args)
		},
	}
	a.bind(cmd, &options)
	reword(cmd, "since", "try what a pull request has moved since its branch left this git `ref`, in place of newer releases")
	reword(cmd, "provider", "the `provider` that --build, --versions, --upgrade-from, --lockstep and the versions in tfbisect.hcl refer to")
	reword(cmd, "build", "compare this `executable` of a provider, built locally, with its newest release: from empty state, and as an upgrade")
	return cmd
}

func (a *app) upgradePathCommand() *cobra.Command {
	return a.moduleCommand("upgrade-path [DIR] --from VERSION --to VERSION", "Find the shortest safe chain of upgrades",
		`Find the shortest chain of upgrades with no error and no replacement.

Each upgrade, or hop, is really applied in a copy. With existing state nothing is: the answer is
then the farthest release that is safe as the next hop.`, exitCodes(answered, "3    there is no safe chain, or a hop could not be tested"),
		`  tfbisect upgrade-path --from 2.8.0 --to 3.1.2`,
		single(func(ctx context.Context, spec bisect.Spec) (*bisect.Result, error) {
			return bisect.UpgradePath(ctx, spec, a.From, a.To)
		}))
}

// forOneTrial fits the help of a command that runs one trial.
func forOneTrial(cmd *cobra.Command) *cobra.Command {
	reword(cmd, "build", "try this `executable` of a provider, built locally")
	reword(cmd, "provider", "the `provider` that --version or --build is of (default: the module's only one)")
	for _, name := range []string{"versions", "prereleases", "parallel", "whole"} {
		_ = cmd.Flags().MarkHidden(name)
	}
	return cmd
}

func (a *app) runCommand() *cobra.Command {
	cmd := a.moduleCommand("run [DIR]", "Run the module once, in a copy, and show its log",
		`Run the module once with one release, as a trial of bisect does, and show its log and
whether it fails.`, oneTrialCodes,
		`  tfbisect run --version 5.38.0
  tfbisect run --version 5.38.0 --plan-only --keep`,
		single(func(ctx context.Context, spec bisect.Spec) (*bisect.Result, error) {
			return bisect.Run(ctx, spec, a.Release)
		}))
	return forOneTrial(cmd)
}

func (a *app) explainCommand() *cobra.Command {
	cmd := a.moduleCommand("explain [DIR]", "Say why one plan changes or replaces something",
		`Say why one plan changes or replaces something, with no search.

For a replacement it names the attribute that forces it, and follows an unknown value back
to its cause. With --plan it reads a plan that you made, and runs nothing.`, oneTrialCodes,
		`  tfbisect explain
  terraform show -json tfplan > plan.json && tfbisect explain --plan plan.json`,
		single(func(ctx context.Context, spec bisect.Spec) (*bisect.Result, error) {
			if a.Plan != "" {
				return bisect.ExplainPlan(spec.Dir, a.Plan)
			}
			return bisect.Explain(ctx, spec, a.Release)
		}))
	return forOneTrial(cmd)
}

func (a *app) versionsCommand() *cobra.Command {
	return a.moduleCommand("versions [DIR]", "List the releases that a search would choose from",
		`List the releases that a search would choose from, and say why others are left out.`, "It exits 0, or 1 on an error.",
		`  tfbisect versions
  tfbisect versions --provider hashicorp/aws --versions '>= 6.0'`,
		single(func(ctx context.Context, spec bisect.Spec) (*bisect.Result, error) {
			result, err := bisect.Versions(ctx, spec)
			if err != nil && len(a.Args) == 1 {
				err = fmt.Errorf("%w\nThis command lists releases to search. For tfbisect's own, run `tfbisect version`", err)
			}
			return result, err
		}))
}

// version is the release's, or for any other build the module's version that Go recorded.
func (a *app) version() string {
	if info, ok := debug.ReadBuildInfo(); a.Version == "" && ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return strings.TrimPrefix(info.Main.Version, "v")
	}
	return strings.TrimPrefix(cmp.Or(a.Version, "dev"), "v")
}

var errOwnVersion = errors.New("`tfbisect version` prints only tfbisect's own. To list the releases of a provider, run `tfbisect versions`")

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print tfbisect's own version",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return errOwnVersion
			}
			return nil
		},
		Run: func(*cobra.Command, []string) {
			a.mentionLeftovers()
			fmt.Fprintf(a.Stdout, "tfbisect %s (%s, %s/%s)\n", a.version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	}
}
