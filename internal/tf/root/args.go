package root

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mattn/go-shellwords"

	"github.com/tfbisect/tfbisect/internal/sys/environ"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/scenario"
)

// Arguments are those that the user's own plan gets without their being typed, as far as trials take them over.
type Arguments struct {
	// Paths are relative to the module's folder, unless they are absolute.
	VarFiles, BackendConfig []string
	Variables               map[string]scenario.Value
	NoRefresh               bool
	// Dropped has a sentence for each source with further arguments. It names no value.
	Dropped []string
}

const argsVariable = "TF_CLI_ARGS"

// ReadArguments reads the TF_CLI_ARGS variables for the module in dir. With tests, those for the test command count too.
func ReadArguments(dir string, env []string, tests bool) (a Arguments, err error) {
	taken := []string{argsVariable, argsVariable + "_init", argsVariable + "_apply", argsVariable + "_plan"}
	if tests {
		taken = append(taken, argsVariable+"_test")
	}
	for _, name := range taken {
		words, err := shellwords.Parse(environ.Get(env, name))
		if err != nil {
			return a, fmt.Errorf("%s cannot be split into arguments: check its quotes", name)
		}
		a.Add(dir, name, words)
	}
	for _, pair := range slices.Sorted(slices.Values(env)) {
		if name, value, _ := strings.Cut(pair, "="); strings.HasPrefix(name, argsVariable+"_") && value != "" && !slices.Contains(taken, name) {
			a.Dropped = append(a.Dropped, "trials do not get "+name)
		}
	}
	return a, nil
}

// Add takes in further arguments, which win over the earlier ones. From names their source for the user.
func (a *Arguments) Add(dir, from string, words []string) {
	var dropped []string
	for i := 0; i < len(words); i++ {
		name, value, hasValue := strings.Cut(strings.TrimLeft(words[i], "-"), "=")
		if !strings.HasPrefix(words[i], "-") {
			continue
		}
		if takesNext := name == "var" || name == "var-file" || name == "backend-config"; takesNext && !hasValue && i+1 < len(words) {
			i++
			value = words[i]
		}
		switch name {
		case "var":
			a.addVariable(value)
		case "var-file":
			a.VarFiles = append(a.VarFiles, value)
			a.YieldTo(dir, value)
		case "backend-config":
			a.BackendConfig = append(a.BackendConfig, value)
		case "refresh":
			refresh, err := strconv.ParseBool(value)
			a.NoRefresh = err == nil && !refresh
		default:
			dropped = append(dropped, "-"+name)
		}
	}
	if len(dropped) > 0 {
		a.Dropped = append(a.Dropped, fmt.Sprintf("trials do not get %s from %s", strings.Join(slices.Compact(dropped), ", "), from))
	}
}

func (a *Arguments) addVariable(assignment string) {
	if a.Variables == nil {
		a.Variables = map[string]scenario.Value{}
	}
	name, value, _ := strings.Cut(assignment, "=")
	a.Variables[name] = scenario.Text(scenario.Template(value))
}

// YieldTo drops the variables that some files set. For the core the later argument wins, whereas in a scenario a
// variable wins over every file.
func (a *Arguments) YieldTo(dir string, varFiles ...string) {
	later := module.Inputs{}
	for _, name := range varFiles {
		// A file that cannot be read is reported when the module is copied.
		_ = later.AddFile(module.Under(dir, name))
	}
	for name := range later {
		delete(a.Variables, name)
	}
}
