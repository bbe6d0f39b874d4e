package snapshot

import (
	"path/filepath"
	"slices"

	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// loadInside reads a module in a copy, once those that it calls by an absolute path are called inside the copy too.
func loadInside(copyDir string, load func() (*module.Tree, error)) (*module.Tree, error) {
	// Each round brings in the modules that the last one called by an absolute path.
	for round := 0; ; round++ {
		t, err := load()
		if err != nil || !t.HasAbsoluteSources() || round == 16 {
			return t, err
		}
		if err := t.Rewrite(copyDir, 0); err != nil {
			return nil, err
		}
	}
}

// load reads the root module in dir, with all else that trials run. Source is as in a [Variant].
func (s *Snapshot) load(read func(string, release.Core) (*module.Tree, error), dir string, source release.Version) (*module.Tree, error) {
	t, err := read(dir, s.Scenario.Core)
	if err != nil {
		return nil, err
	}
	t.FetchedBy(s.layout().At(source, s.Scenario.Core))
	if RunsTests(s.Scenario) {
		err = t.AddTests()
	}
	return t, err
}

// loadFetched reads a copy of a variant, with the remote modules that are installed there.
func (s *Snapshot) loadFetched(v *Variant, copyDir string) (*module.Tree, error) {
	return s.load(module.LoadInstalled, filepath.Join(copyDir, s.Root()), v.source)
}

// installs reads [Variant.Installs]. What is wrong with a test is for init to say.
func (s *Snapshot) installs(v *Variant) *module.Tree {
	if v.plain == nil || RunsTests(s.Scenario) {
		return v.Tree
	}
	t, err := s.loadFetched(v, v.Dir)
	if err != nil || t.AddTests() != nil {
		return v.Tree
	}
	return t
}

// RunsTests reports whether trials run the module's test files: in a step, or by a command such as `terraform test`.
func RunsTests(sc scenario.Scenario) bool {
	command := sc.Failure.Command
	return slices.ContainsFunc(sc.Steps, scenario.Step.RunsTests) || sc.Failure.Kind == scenario.FailedTest ||
		len(command) > 1 && string(command[0]) == sc.Core.Command() && command[1] == "test"
}
