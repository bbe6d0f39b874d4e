package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tfbisect/tfbisect/internal/option"
)

// A flag's annotations have the heading of its group, and say whether the short help has it.
const (
	groupKey  = "group"
	commonKey = "common"
)

const (
	// fewFlags is how many flags fit one screen, and need no grouping.
	fewFlags    = 12
	fewExamples = 3
	helpWidth   = 100
)

func init() { cobra.AddTemplateFunc("flagsByPurpose", flagsByPurpose) }

// setHelp has the help of every command list flags by purpose, and -h give a short form of it.
func (a *app) setHelp(root *cobra.Command) {
	width := min(helpWidth, cmp.Or(a.screen(a.Stdout).Width, helpWidth))
	root.SetUsageTemplate(strings.NewReplacer(
		"Flags:\n{{.LocalFlags.FlagUsages | trimTrailingWhitespaces}}", fmt.Sprintf("{{flagsByPurpose .LocalFlags %d}}", width),
		".InheritedFlags.FlagUsages", fmt.Sprint(".InheritedFlags.FlagUsagesWrapped ", width),
	).Replace(root.UsageTemplate()))
	root.PersistentFlags().BoolP("help", "h", false, "-h shows the flags that most runs need, and --help all of them")
	help := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		isShort := slices.Contains(a.Args, "-h")
		if isShort {
			shorten(cmd)
		}
		help(cmd, args)
		if isShort && !cmd.HasSubCommands() {
			fmt.Fprintf(a.Stdout, "\n`%s --help` has all the flags, and more on what it does.\n", cmd.CommandPath())
		}
	})
}

// shorten leaves of a command's help what most runs need.
func shorten(cmd *cobra.Command) {
	examples := strings.Split(cmd.Example, "\n")
	cmd.Long, cmd.Example = "", strings.Join(examples[:min(len(examples), fewExamples)], "\n")
	cmd.Root().PersistentFlags().VisitAll(func(f *pflag.Flag) { f.Hidden = true })
	if own := shown(cmd.LocalFlags()); len(own) > fewFlags {
		for _, f := range own {
			f.Hidden = f.Annotations[commonKey] == nil
		}
	}
}

// shown lists the flags that the help has.
func shown(set *pflag.FlagSet) (all []*pflag.Flag) {
	set.VisitAll(func(f *pflag.Flag) {
		if !f.Hidden {
			all = append(all, f)
		}
	})
	return all
}

func flagsByPurpose(set *pflag.FlagSet, width int) string {
	flags := shown(set)
	byTitle := map[string][]*pflag.Flag{}
	for _, f := range flags {
		title := option.Groups[0].Title
		if len(flags) > fewFlags && f.Annotations[groupKey] != nil {
			title = f.Annotations[groupKey][0]
		}
		byTitle[title] = append(byTitle[title], f)
	}
	var sections []string
	for _, group := range option.Groups {
		if members := byTitle[group.Title]; members != nil {
			sections = append(sections, group.Title+":\n"+usages(members, width))
		}
	}
	return strings.Join(sections, "\n\n")
}

// usages is the lines of help of some flags.
func usages(flags []*pflag.Flag, width int) string {
	var set pflag.FlagSet
	for _, f := range flags {
		set.AddFlag(f)
	}
	return strings.TrimRight(set.FlagUsagesWrapped(width), " \n")
}

func showHelp(cmd *cobra.Command, _ []string) error { return cmd.Help() }

// reword gives one of a command's flags the help that it needs there.
func reword(cmd *cobra.Command, flag, usage string) { cmd.Flags().Lookup(flag).Usage = usage }

// exitCodes ends the help of a command that runs trials. It takes what 0 means there, and the lines for 2 and 3.
func exitCodes(success string, further ...string) string {
	return `Exit codes:
  0    ` + success + `
  1    a usage error, or trouble in tfbisect itself
  ` + strings.Join(further, "\n  ") + `
  4    resources are left over, or may be: run tfbisect cleanup
  130  interrupted`
}

const (
	answered   = "an answer was found"
	noBoundary = "none fails, all fail, or the trials cannot tell"
)

var (
	searchCodes   = exitCodes(answered, "3    no single release is named: "+noBoundary)
	oneTrialCodes = exitCodes("the trial ran, whether it was good or bad", "3    the release is untestable")
)
