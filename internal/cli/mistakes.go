package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// inPlaceOf says what to do about the flags of other programs for which no flag of ours is the whole answer.
var inPlaceOf = map[string]string{
	"chdir":   "pass the module's folder, as in `tfbisect bisect ./infra`",
	"dir":     "pass the module's folder, as in `tfbisect bisect ./infra`",
	"json":    "pass --format json",
	"input":   "leave it out, since trials never ask",
	"lock":    "leave it out, since your state is never locked",
	"upgrade": "`tfbisect check` tries what init -upgrade would give",
}

// takenFor has, for a flag or a command, the other names that people try when they mean it.
var takenFor = map[string]string{
	"all": "every full", "auto-approve": "y yes force approve", "bad": "to new broken version versions", "core": "terraform tofu opentofu binary",
	"core-version": "terraform-version tf-version tofu-version", "debug-logs": "v verbose log logs", "dry-run": "n dry preview", "env": "e environment",
	"environment": "env", "format": "o out output report html markdown junit", "from": "good since", "good": "from old version versions",
	"include-logs": "v verbose debug log logs", "out": "o output", "parallel": "j jobs", "plan-only": "no-apply", "recursive": "r all", "refresh": "no-refresh",
	"report": "o out output format file patch html markdown junit", "since": "base ref commit", "to": "bad", "var-file": "var vars tfvars",
	"version": "versions good bad release", "versions": "version constraint range", "whole": "all full no-target",

	"bisect": "find search start blame", "check": "ci test validate scan upgrade", "cleanup": "destroy reset", "explain": "why diff show plan",
	"list": "ls", "prune": "clean clear rm", "reduce": "minimize minimise shrink repro reproduce", "run": "plan apply try trial",
}

// mayMean reports whether someone who typed one name may have meant another.
func mayMean(typed, name string) bool {
	const shortestStem = 4
	isNear := levenshtein.Distance(typed, name, nil) < min(3, len(typed)/2+1)
	sharesStem := min(len(typed), len(name)) >= shortestStem && (strings.HasPrefix(name, typed) || strings.HasPrefix(typed, name))
	return isNear || sharesStem || isTakenFor(typed, name)
}

func isTakenFor(typed, name string) bool {
	return slices.Contains(strings.Fields(takenFor[name]), typed)
}

// commands lists a command, and all below it.
func commands(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			all = append(all, commands(sub)...)
		}
	}
	return all
}

// noSuchCommand refuses the arguments of a command that only has others below it.
func noSuchCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var meant []string
	for _, other := range commands(cmd)[1:] {
		if mayMean(args[0], other.Name()) {
			meant = append(meant, fmt.Sprintf("  %-22s %s", other.CommandPath(), other.Short))
		}
	}
	if info, err := os.Stat(args[0]); err == nil && info.IsDir() && (len(meant) == 0 || strings.ContainsAny(args[0], `./\`)) {
		return fmt.Errorf("a folder comes after a command, as in `tfbisect bisect %s`", args[0])
	}
	return mistake(cmd, fmt.Sprintf("there is no command %q", args[0]), strings.Join(meant, "\n"))
}

// flagError words what the parser of flags refuses.
func flagError(cmd *cobra.Command, err error) error {
	unknown, isUnknown := errors.AsType[*pflag.NotExistError](err)
	switch {
	case cmd.HasSubCommands() && cmd.Flags().NArg() > 0:
		return noSuchCommand(cmd, cmd.Flags().Args())
	case !isUnknown:
		return mistake(cmd, err.Error(), "")
	}
	name := unknown.GetSpecifiedName()
	if advice := inPlaceOf[name]; advice != "" {
		return fmt.Errorf("there is no -%s here: %s", name, advice)
	}
	if cmd.Name() == "version" {
		return errOwnVersion
	}
	var owners []string
	for _, other := range commands(cmd.Root())[1:] {
		if flag := other.Flags().Lookup(name); flag != nil && !flag.Hidden {
			owners = append(owners, other.Name())
		}
	}
	problem := fmt.Sprintf("%s has no flag %s%s", cmd.Name(), "--"[:min(2, len(name))], name)
	if len(owners) > 0 && cmd.HasSubCommands() {
		problem = fmt.Sprintf("--%s comes after its command, which is one of %s", name, strings.Join(owners, ", "))
	} else if len(owners) > 0 {
		problem += ", which is for " + strings.Join(owners, ", ")
	}
	return mistake(cmd, problem, helpOfMeant(cmd, name, mayMean))
}

// misusedFlag refuses a value that the flag cannot take, or that shows another flag to be meant.
func (a *app) misusedFlag(cmd *cobra.Command, spec bisect.Spec) error {
	isOne := func(text string) bool {
		_, err := release.ParseVersion(text)
		return err == nil
	}
	// The command that repeats a check's search has the check's --versions, beside its ends.
	lacksEnds := cmd.Name() == "bisect" && spec.Scenario.Bad == "" && spec.Since == ""
	switch {
	case a.malformed != "":
		form, _ := pflag.UnquoteUsage(cmd.Flag(a.malformed))
		return misused(cmd, a.malformed, "takes "+form)
	case strings.Contains(spec.Environment, "="):
		return misused(cmd, "environment", "takes the name of an environment block in tfbisect.hcl")
	case spec.Scenario.Failure.Name != "" && failureKind(spec) != scenario.Output:
		return misused(cmd, "output", "names one of the module's outputs, and goes with --fail-on output")
	case strings.ContainsAny(string(a.Release), "<>~,"):
		return misused(cmd, "version", "takes one release; for a range of them, run `tfbisect sweep --versions`")
	case isOne(string(spec.Versions)) && (lacksEnds || cmd.Flag("version") != nil):
		return misused(cmd, "versions", "takes a range of releases, such as '>= 5.0, < 6.0'")
	}
	return nil
}

// failureKind is the kind that the flags name, or else the module's tfbisect.hcl.
func failureKind(spec bisect.Spec) scenario.FailureKind {
	file, _ := scenario.Load(spec.Dir)
	return cmp.Or(spec.Scenario.Failure.Kind, file.Failure.Kind)
}

// misused says what is wrong with a flag's value, and offers the flags that it is taken for.
func misused(cmd *cobra.Command, flag, problem string) error {
	return mistake(cmd, "--"+flag+" "+problem, helpOfMeant(cmd, flag, isTakenFor))
}

// helpOfMeant is the help of those of a command's flags that may be meant by a name.
func helpOfMeant(cmd *cobra.Command, typed string, fits func(typed, name string) bool) string {
	return usages(slices.DeleteFunc(shown(cmd.Flags()), func(f *pflag.Flag) bool { return !fits(typed, f.Name) }), helpWidth)
}

// mistake is the error for a wrong command line. Meant has the lines of help for what may be right, if anything.
func mistake(cmd *cobra.Command, problem, meant string) error {
	if meant == "" {
		return fmt.Errorf("%s: see `%s --help`", problem, cmd.CommandPath())
	}
	return fmt.Errorf("%s. Did you mean:\n%s", problem, meant)
}
