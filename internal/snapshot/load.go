package snapshot

import (
	"slices"

	"github.com/tfbisect/tfbisect/internal/module"
	"github.com/tfbisect/tfbisect/scenario"
)

// load reads the root module in dir, with all else that the scenario has trials run.
func (s *Snapshot) load(dir string) (*module.Tree, error) {
	return s.complete(module.Load(dir, s.Scenario.Core))
}

// loadInstalled is load with the remote modules that are installed in dir.
func (s *Snapshot) loadInstalled(dir string) (*module.Tree, error) {
	return s.complete(module.LoadInstalled(dir, s.Scenario.Core))
}

func (s *Snapshot) complete(t *module.Tree, err error) (*module.Tree, error) {
	if err == nil && RunsTests(s.Scenario) {
		err = t.AddTests()
	}
	return t, err
}

// RunsTests reports whether trials run the module's test files: in a step, or by a command such as `terraform test`.
func RunsTests(sc scenario.Scenario) bool {
	command := sc.Failure.Command
	return slices.ContainsFunc(sc.Steps, func(step scenario.Step) bool { return step.Kind == scenario.Test }) || sc.Failure.Kind == scenario.FailedTest ||
		len(command) > 1 && string(command[0]) == sc.Core.Command() && command[1] == "test"
}
