package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tfbisect/tfbisect/internal/option"
)

// groupKey is the annotation that has the heading of a flag's group.
const groupKey = "group"

// fewFlags is how many flags need no grouping.
const fewFlags = 12

func init() { cobra.AddTemplateFunc("flagsByPurpose", flagsByPurpose) }

// groupFlags has the help of a command, and of those below it, list flags by purpose.
func groupFlags(cmd *cobra.Command) {
	const plain = "Flags:\n{{.LocalFlags.FlagUsages | trimTrailingWhitespaces}}"
	cmd.SetUsageTemplate(strings.Replace(cmd.UsageTemplate(), plain, "{{flagsByPurpose .LocalFlags}}", 1))
}

func flagsByPurpose(all *pflag.FlagSet) string {
	var flags []*pflag.Flag
	all.VisitAll(func(f *pflag.Flag) { flags = append(flags, f) })
	var sections []string
	for _, group := range option.Groups {
		set := pflag.NewFlagSet(group.Title, pflag.ContinueOnError)
		set.SortFlags = false
		for _, f := range flags {
			title := option.Groups[0].Title
			if len(flags) > fewFlags && f.Annotations[groupKey] != nil {
				title = f.Annotations[groupKey][0]
			}
			if title == group.Title {
				set.AddFlag(f)
			}
		}
		if set.HasAvailableFlags() {
			sections = append(sections, group.Title+":\n"+strings.TrimRight(set.FlagUsages(), " \n"))
		}
	}
	return strings.Join(sections, "\n\n")
}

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
	noBoundary = "ambiguous, always bad, not reproduced or inconclusive"
)

var (
	searchCodes   = exitCodes(answered, "3    no single release is named: "+noBoundary)
	oneTrialCodes = exitCodes("the trial ran, whether it was good or bad", "3    the release is untestable")
)
