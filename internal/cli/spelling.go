package cli

import (
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
)

// holdsAnyway reports whether one of the core's flags asks for what tfbisect always does: to ask for no input, and to
// take no lock, or wait for one.
func holdsAnyway(name, value string) bool {
	on, err := strconv.ParseBool(value)
	return (name == "input" || name == "lock") && err == nil && !on || name == "lock-timeout"
}

// respell gives a second dash to each flag that is written as the core's are, such as -var-file=x, and drops those
// that hold anyway.
func respell(root *cobra.Command, args []string) []string {
	args = slices.Clone(args)
	cmd := root
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		if !strings.HasPrefix(args[i], "-") {
			if sub, _, err := cmd.Find(args[i : i+1]); err == nil {
				cmd = sub
			}
			continue
		}
		name, value, hasValue := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		flag := cmd.Flag(name)
		switch {
		case flag != nil:
			args[i] = "--" + strings.TrimLeft(args[i], "-")
			if takesNext := !hasValue && flag.NoOptDefVal == ""; takesNext {
				i++
			}
		case holdsAnyway(name, value):
			end := i + 1
			if !hasValue {
				end = min(i+2, len(args))
			}
			args = slices.Delete(args, i, end)
			i--
		// One dash would be read as a row of single letters.
		case len(name) > 1:
			args[i] = "--" + strings.TrimLeft(args[i], "-")
		}
	}
	return args
}
