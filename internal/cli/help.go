package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// purposes group the flags in a command's help. A flag that none names is the command's own, and comes first.
var purposes = []struct{ title, names string }{
	{"What to search", "provider module search-core since good bad versions prereleases find lockstep build"},
	{"How your module is run", "var var-file env backend-config workspace environment refresh target core core-version pin"},
	{"What a trial starts from", "state plan-only upgrade-from allow-live-apply"},
	{"What counts as the failure", "fail-on match address attribute output want exec flaky all"},
	{"What changed in the bad release", "source to-commit"},
	{"Approval and speed", "dry-run auto-approve parallel whole timeout resume"},
	{"Reports", "format report include-logs"},
	{"Where releases come from", "mirror core-dir"},
	{"On a fleet", "temporal task-queue detach"},
}

// fewFlags is how many flags need no grouping.
const fewFlags = 12

func init() { cobra.AddTemplateFunc("flagsByPurpose", flagsByPurpose) }

// groupFlags has the help of a command, and of those below it, list flags by purpose.
func groupFlags(cmd *cobra.Command) {
	const plain = "Flags:\n{{.LocalFlags.FlagUsages | trimTrailingWhitespaces}}"
	cmd.SetUsageTemplate(strings.Replace(cmd.UsageTemplate(), plain, "{{flagsByPurpose .LocalFlags}}", 1))
}

func flagsByPurpose(all *pflag.FlagSet) string {
	var rest []*pflag.Flag
	all.VisitAll(func(f *pflag.Flag) { rest = append(rest, f) })
	if len(rest) <= fewFlags {
		return flagSection("Flags", rest)
	}
	var sections []string
	for _, purpose := range purposes {
		var flags []*pflag.Flag
		for name := range strings.FieldsSeq(purpose.names) {
			if f := all.Lookup(name); f != nil {
				flags = append(flags, f)
			}
		}
		if rest = slices.DeleteFunc(rest, func(f *pflag.Flag) bool { return slices.Contains(flags, f) }); len(flags) > 0 {
			sections = append(sections, flagSection(purpose.title, flags))
		}
	}
	return strings.Join(append([]string{flagSection("Flags", rest)}, sections...), "\n\n")
}

func flagSection(title string, flags []*pflag.Flag) string {
	set := pflag.NewFlagSet(title, pflag.ContinueOnError)
	set.SortFlags = false
	for _, f := range flags {
		set.AddFlag(f)
	}
	return title + ":\n" + strings.TrimRight(set.FlagUsages(), " \n")
}
