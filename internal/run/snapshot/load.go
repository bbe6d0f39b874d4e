package snapshot

import (
	"slices"

	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// load reads the root module in dir, with all else that trials run. Source is as in a [Variant].
func (s *Snapshot) load(dir string, source release.Version) (*module.Tree, error) {
	return s.loadWith(module.Load, dir, source)
}

// loadInstalled is load with the remote modules that are installed in dir.
func (s *Snapshot) loadInstalled(dir string, source release.Version) (*module.Tree, error) {
	return s.loadWith(module.LoadInstalled, dir, source)
}

func (s *Snapshot) loadWith(read func(string, release.Core) (*module.Tree, error), dir string, source release.Version) (*module.Tree, error) {
	t, err := read(dir, s.Scenario.Core)
	if err != nil {
		return nil, err
	}
	if s.Unit != nil {
		t.FetchedBy(s.Unit.At(source, s.Scenario.Core))
	}
	if RunsTests(s.Scenario) {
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
