package module

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfbisect/tfbisect/release"
)

// Tests is what a root module's test files do.
type Tests struct {
	// Runs counts the run blocks. Applies is set when any of them does more than plan.
	Runs    int
	Applies bool
}

// testFiles lists what the core's test command reads, by their paths from the root module.
func testFiles(dir string, core release.Core) (names []string) {
	for _, pattern := range []string{"*.*test.*", "tests/*.*test.*"} {
		found, _ := fs.Glob(os.DirFS(dir), pattern)
		for _, name := range found {
			ending := path.Ext(name)
			kind := path.Ext(strings.TrimSuffix(name, ending))
			// OpenTofu reads x.tofutest.hcl in place of x.tftest.hcl.
			replaced := core == release.OpenTofu && slices.Contains(found, strings.TrimSuffix(name, kind+ending)+".tofutest"+ending)
			isTest := kind == ".tftest" && !replaced || kind == ".tofutest" && core == release.OpenTofu
			if isTest && (ending == ".hcl" || ending == ".json") && !strings.HasPrefix(path.Base(name), ".") {
				names = append(names, name)
			}
		}
	}
	return names
}

// AddTests adds to the tree the modules and the providers that its test files need. A module that a run names has the
// run's address, as in run.setup.
func (t *Tree) AddTests() error {
	root := t.Root()
	for _, name := range testFiles(root.Dir, t.core) {
		f, err := parseFile(filepath.Join(root.Dir, name), name)
		if err != nil {
			return err
		}
		for _, block := range append(blocks(f.body, "provider", 1), blocks(f.body, "mock_provider", 1)...) {
			root.providers = append(root.providers, providerBlock{block.Labels[0], block.Body, block.DefRange})
		}
		shared := variablesIn(f.body)
		root.testVariables = append(root.testVariables, shared...)
		for _, run := range blocks(f.body, "run", 1) {
			if err := t.addRun(name, run, shared); err != nil {
				return err
			}
		}
	}
	return nil
}

func variablesIn(body hcl.Body) (all []hcl.Body) {
	for _, block := range blocks(body, "variables", 0) {
		all = append(all, block.Body)
	}
	return all
}

func (t *Tree) addRun(file string, run *hcl.Block, shared []hcl.Body) error {
	root, name := t.Root(), run.Labels[0]
	if len(blocks(run.Body, "backend", 1)) > 0 {
		return fmt.Errorf("run %q in %s keeps its state in a backend, which trials must never write: move that file out of the module's tests", name, file)
	}
	command := attribute(run.Body, "command")
	t.Tests.Runs++
	t.Tests.Applies = t.Tests.Applies || command == nil || hcl.ExprAsKeyword(command.Expr) != "plan"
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
