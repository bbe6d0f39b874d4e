package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// inPlaceOf says what to do about those of the core's flags that tfbisect does not have.
var inPlaceOf = map[string]string{
	"chdir":        "pass the module's folder, as in `tfbisect bisect ./infra`",
	"json":         "pass --format json",
	"out":          "pass --report FILE",
	"no-color":     "set NO_COLOR=1",
	"input":        "leave it out, since trials never ask",
	"lock":         "leave it out, since your state is never locked",
	"lock-timeout": "leave it out, since your state is never locked",
	"parallelism":  "--parallel N says how many trials run at once",
	"upgrade":      "`tfbisect check` tries what init -upgrade would give",
}

// respell gives a second dash to each flag that is written as the core's are, such as -var-file=x.
func respell(root *cobra.Command, args []string) ([]string, error) {
	args = slices.Clone(args)
	cmd := root
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		if !strings.HasPrefix(args[i], "-") {
			if sub, _, err := cmd.Find(args[i : i+1]); err == nil {
				cmd = sub
			}
			continue
		}
		name, _, hasValue := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		cmd.InitDefaultHelpFlag()
		flag := cmd.Flag(name)
		switch {
		case flag != nil:
			args[i] = "--" + strings.TrimLeft(args[i], "-")
			if takesNext := !hasValue && flag.NoOptDefVal == ""; takesNext {
				i++
			}
		case inPlaceOf[name] != "":
			return nil, fmt.Errorf("there is no -%s here: %s", name, inPlaceOf[name])
		// One dash would be read as a row of single letters.
		case len(name) > 1:
			args[i] = "--" + strings.TrimLeft(args[i], "-")
		}
	}
	return args, nil
}
