package module

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfbisect/tfbisect/internal/tf/tfstate"
	"github.com/tfbisect/tfbisect/release"
)

// Tests is what a root module's test files do.
type Tests struct {
	// Runs counts the run blocks. Applies is set when any of them does more than plan.
	Runs    int
	Applies bool

	// sharesState is set when a run has a state_key, by which one module gets the state of another.
	sharesState bool
	// skipsCleanup is set when a file or a run may have skip_cleanup.
	skipsCleanup bool
	// mocked has the address of each provider configuration that is a mock in every run which applies.
	mocked []string
}

// CheckTests refuses tests whose own clean-up would destroy an object that they did not create, or keep one that they did.
// Leaving the import blocks out would be no way round: creating an object that exists can take it over as well.
func (t *Tree) CheckTests() error {
	switch {
	case !t.Tests.Applies:
		return nil
	case t.Imports():
		return errors.New("the tests apply a module with an import block, and a test destroys what it has imported: " +
			"give each run `command = plan`, or take out the import together with the real object's name")
	case t.Tests.sharesState && t.Forgets():
		return errors.New("the tests share state by state_key, and a removed block could drop what they created from it: take out one of the two")
	case t.Tests.skipsCleanup:
		return errors.New("the tests have skip_cleanup, so nothing would destroy what they create: take it out")
	}
	return nil
}

// KeptAfterTests gives, by the address of each block whose objects a test's clean-up only forgets, the setting that says so.
// A test shows no state, so only what is written out in the block is seen.
func (t *Tree) KeptAfterTests() map[string]string {
	kept := map[string]string{}
	for _, n := range t.Nodes {
		for _, r := range n.Resources {
			if r.Mode != "resource" || StateOnly(t.ProviderOf(n, r)) || slices.Contains(t.Tests.mocked, t.configOf(n, r).address) {
				continue
			}
			for _, a := range r.Arguments() {
				value, _ := literal(a.Expr)
				switch {
				case tfstate.KeepsObject(a.Path, value):
					kept[n.Qualify(r.Address())] = a.Path
				case a.Path == "lifecycle.destroy" && value == "false":
					kept[n.Qualify(r.Address())] = tfstate.NeverDestroyed
				}
			}
		}
	}
	return kept
}

// testFiles lists what the core's test command reads, by their paths from the root module.
func testFiles(dir, testDir string, core release.Core) (names []string) {
	for _, folder := range slices.Compact([]string{".", path.Clean(testDir)}) {
		entries, _ := fs.ReadDir(os.DirFS(dir), folder)
		for _, name := range readBy(core, entries, "test.hcl", "test.json") {
			names = append(names, path.Join(folder, name))
		}
	}
	return names
}

// AddTests adds to the tree the modules and the providers that its test files need. A module that a run names has the
// run's address, as in run.setup.
func (t *Tree) AddTests() error { return t.AddTestsIn(DefaultTestDir) }

// DefaultTestDir is where the core looks for test files besides the module's own folder.
const DefaultTestDir = "tests"

// AddTestsIn is [Tree.AddTests] for a test command with -test-directory.
func (t *Tree) AddTestsIn(testDir string) error {
	root := t.Root()
	for _, name := range testFiles(root.Dir, testDir, t.core) {
		f, err := parseFile(filepath.Join(root.Dir, name), name)
		if err != nil {
			return err
		}
		for _, block := range find(f.body, "provider", "mock_provider") {
			root.providers = append(root.providers, providerBlock{block.Labels[0], block.Body, block.DefRange})
		}
		for _, expr := range expressions(f.body, "skip_cleanup", "test", "run") {
			skips, _ := literal(expr)
			t.Tests.skipsCleanup = t.Tests.skipsCleanup || skips != "false"
		}
		shared := variablesIn(f.body)
		root.testVariables = append(root.testVariables, shared...)
		for _, run := range find(f.body, "run") {
			t.noteMocks(f, run.Block)
			if err := t.addRun(name, run.Block, shared); err != nil {
				return err
			}
		}
	}
	return nil
}

// noteMocks narrows the mocks of the runs so far to those that a further run of a file has too.
func (t *Tree) noteMocks(f *File, run *hcl.Block) {
	if !applies(run) {
		return
	}
	root := t.Root()
	addressOf := func(name, alias string) string { return root.configAddress(t.ProviderNamed(root.Module, name), alias) }
	var declared []string
	for _, mock := range find(f.body, "mock_provider") {
		declared = append(declared, addressOf(mock.Labels[0], literalOf(mock.Body, "alias")))
	}
	given := declared
	// A run that names its providers gets no others.
	if a := attribute(run.Body, "providers"); a != nil {
		given = nil
		passed, _ := hcl.ExprMap(a.Expr)
		for _, pair := range passed {
			if slices.Contains(declared, addressOf(providerReference(pair.Value))) {
				given = append(given, addressOf(providerReference(pair.Key)))
			}
		}
	}
	t.Tests.mocked = slices.DeleteFunc(given, func(config string) bool { return t.Tests.Applies && !slices.Contains(t.Tests.mocked, config) })
}

func applies(run *hcl.Block) bool {
	command := attribute(run.Body, "command")
	return command == nil || hcl.ExprAsKeyword(command.Expr) != "plan"
}

func variablesIn(body hcl.Body) (all []hcl.Body) {
	for _, block := range find(body, "variables") {
		all = append(all, block.Body)
	}
	return all
}

func (t *Tree) addRun(file string, run *hcl.Block, shared []hcl.Body) error {
	root, name := t.Root(), run.Labels[0]
	if len(find(run.Body, "backend")) > 0 {
		return fmt.Errorf("run %q in %s keeps its state in a backend, which trials must never write: move that file out of the module's tests", name, file)
	}
	t.Tests.Runs++
	t.Tests.Applies = t.Tests.Applies || applies(run)
	t.Tests.sharesState = t.Tests.sharesState || attribute(run.Body, "state_key") != nil
	if len(blocks(run.Body, "module", 0)) == 0 {
		root.testVariables = append(root.testVariables, variablesIn(run.Body)...)
	}
	for _, helper := range blocks(run.Body, "module", 0) {
		c := &call{name: name, source: literalOf(helper.Body, "source")}
		if _, absolute := absoluteSource(c.source); absolute {
			return fmt.Errorf("run %q in %s names its module by an absolute path, which leads out of a trial's copy: write it as ./FOLDER", name, file)
		}
		c.bodies = slices.Concat(shared, variablesIn(run.Body))
		key := "test." + strings.ReplaceAll(strings.TrimSuffix(file, ".tftest.hcl"), "/", ".") + "." + name
		if err := t.enter(&Node{Address: "run." + name, key: key, parent: root, via: c}, root.Dir, 0); err != nil {
			return err
		}
	}
	return nil
}
