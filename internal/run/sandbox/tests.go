package sandbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/run/ledger"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/tfcli"
	"github.com/tfbisect/tfbisect/scenario"
)

const whyTestKilled = "a test may have created it, and did not get to destroy all that it held in memory"

// test runs the module's test files. Their state is in the core's memory alone, so all that they may create is on
// record as unaccounted for until the core has said that it is gone.
func (t *workdir) test(ctx context.Context, w ledger.Writer, step scenario.Step) (tfcli.Result, error) {
	core, tests := t.session.Core, t.variant.Tree.Tests
	switch {
	case !core.RunsTests():
		return tfcli.Result{}, obstacle{reason: fmt.Sprintf("%s %s cannot run test files, which takes 1.6 or later", core.Name.Title(), core.Version)}
	case tests.Runs == 0:
		return tfcli.Result{}, obstacle{reason: "these files have no test with a run block"}
	case tests.Applies && step.OnlyPlans:
		return tfcli.Result{}, obstacle{reason: "it was not run, since a test in these files applies, and only tests that plan were approved"}
	}
	if err := t.checkTests(t.variant.Tree); err != nil {
		return tfcli.Result{}, obstacle{reason: "it was not run, since " + err.Error()}
	}
	atRisk := createdByTests(t.variant.Tree)
	earlier := t.entry.Unaccounted
	if len(atRisk) > 0 {
		t.onRecord, t.entry.Unaccounted = true, slices.Concat(earlier, atRisk)
		if err := t.record(w); err != nil {
			return tfcli.Result{}, err
		}
	}
	result, err := t.session.Test(ctx, t.varFile, tests.Applies)
	if len(atRisk) == 0 {
		return result, err
	}
	t.entry.Unaccounted = earlier
	if !result.Tests.TornDown {
		for _, o := range atRisk {
			// A test that ends before its clean-up for no known cause counts as killed.
			t.loseTrack(o, !result.CutShort() || t.isLost(o.Address, result), finding.Finding{})
		}
	}
	for _, left := range result.Tests.Left {
		if !t.isStateOnly(left) {
			t.entry.Abandoned = merged(t.entry.Abandoned, ledger.Object{Address: left, Why: "a test whose own clean-up failed"})
		}
	}
	if result.Tests.Begun() {
		t.entry.Abandoned = merged(t.entry.Abandoned, keptAfterTests(t.variant.Tree)...)
	}
	return result, errors.Join(err, t.entry.Save(t.dir))
}

// checkTests says why the tests of a configuration must not run in this trial, if that is so.
func (t *workdir) checkTests(config *module.Tree) error {
	switch {
	case config.Tests.Applies && len(t.entry.Imported) > 0:
		return errors.New("the tests apply, and could take over and destroy what an earlier step imported: give each run `command = plan`")
	case config.Tests.Applies && t.s.cfg.State.exists():
		return errors.New("the tests apply, and could take over and destroy what the module's state holds: give each run `command = plan`")
	}
	return config.CheckTests()
}

// createdByTests lists the blocks whose objects a test holds in memory alone.
func createdByTests(config *module.Tree) (objects []ledger.Object) {
	for _, m := range config.Managed() {
		if config.Tests.Applies && !m.StateOnly {
			objects = append(objects, ledger.Object{Address: m.Address, Why: whyTestKilled})
		}
	}
	return objects
}

func keptAfterTests(config *module.Tree) (objects []ledger.Object) {
	kept := config.KeptAfterTests()
	for _, address := range slices.Sorted(maps.Keys(kept)) {
		objects = append(objects, ledger.Object{Address: address, Why: kept[address]})
	}
	return objects
}

const (
	// refusedTestsFlag is a flag that no core has. In TF_CLI_ARGS_test it stops a test command that a script starts.
	refusedTestsFlag = "-tfbisect-refuses-these-tests"
	// testGrace is how long an interrupted test command may take to destroy what it has created.
	testGrace = 2 * time.Minute
	// signalledStatus and above is how a shell says that a signal ended its command.
	signalledStatus = 128
)

var (
	testCommand   = regexp.MustCompile(`\b(?:terraform|tofu)(?:\.exe)?['"]?\s+(?:-chdir=['"]?([^\s'"]+)['"]?\s+)?test\b`)
	testDirectory = regexp.MustCompile(`-test-directory[=\s]+['"]?([^\s'";]+)`)
	// noCleanup matches what a test command prints when objects may have outlived it.
	noCleanup = regexp.MustCompile(`(?m)left the\s+following\s+resources|"failed_resources"|^panic: |Plugin did not respond|Two interrupts received|interrupted while executing`)
)

// runGuardingTests runs the failure's command, whose line may have the core's test command or a script that runs it.
// Tests are then held to the same rules as in a step.
func (t *workdir) runGuardingTests(ctx context.Context, cmd *exec.Cmd, line string, printed *tfcli.Capped) error {
	named := testCommand.MatchString(line)
	config, refusal := t.testsOf(line)
	switch {
	case refusal != nil && named:
		return obstacle{reason: "the command was not run, since " + refusal.Error()}
	case refusal != nil:
		cmd.Env = append(cmd.Env, "TF_CLI_ARGS_test="+refusedTestsFlag)
		err := t.runCommand(ctx, cmd, 0)
		if err == nil && strings.Contains(printed.String(), refusedTestsFlag) {
			return obstacle{reason: "the command was kept from running the tests, since " + refusal.Error()}
		}
		return err
	case named && len(createdByTests(config)) > 0:
		return t.runTestCommand(ctx, cmd, config, printed)
	}
	return t.runCommand(ctx, cmd, 0)
}

// testsOf reads the tests that a command line runs, or would run if it were a script that does. An error says why they
// must not run.
func (t *workdir) testsOf(line string) (*module.Tree, error) {
	dir, testDir := t.workDir(), module.DefaultTestDir
	if match := testCommand.FindStringSubmatch(line); match != nil {
		dir = filepath.Join(dir, match[1])
	}
	if match := testDirectory.FindStringSubmatch(line); match != nil {
		testDir = match[1]
	}
	config, err := module.LoadInstalled(dir, t.s.cfg.Scenario.Core)
	if err != nil {
		return nil, err
	}
	if err := config.AddTestsIn(testDir); err != nil {
		return nil, err
	}
	if config.Tests.Runs == 0 {
		// The command may know of tests in a folder that is not known here.
		config.Tests.Applies = true
	}
	return config, t.checkTests(config)
}

// runTestCommand runs a command whose tests create objects, which are on record until it has shown that they are gone.
// They get an entry apart from the trial's, whose state may be borrowed and must then never be destroyed.
func (t *workdir) runTestCommand(ctx context.Context, cmd *exec.Cmd, config *module.Tree, printed *tfcli.Capped) error {
	record := &workdir{s: t.s, dir: t.s.run.TrialDir(ledger.NewID())}
	record.entry = ledger.Entry{TrialID: t.entry.TrialID, Destroyed: true, Unaccounted: createdByTests(config)}
	if err := errors.Join(os.MkdirAll(record.dir, 0o700), record.entry.Save(record.dir)); err != nil {
		return err
	}
	err := t.runCommand(ctx, cmd, testGrace)
	if cmd.ProcessState != nil {
		record.entry.Abandoned = keptAfterTests(config)
	}
	if cmd.ProcessState == nil || cleanedUp(cmd.ProcessState.ExitCode(), printed.String()) {
		record.entry.Unaccounted = nil
	}
	for _, o := range record.entry.Unaccounted {
		record.loseTrack(o, true, finding.Finding{})
	}
	if len(record.entry.Abandoned) > 0 {
		t.s.addLeftover(record.describe())
	}
	if len(record.entry.Unaccounted)+len(record.entry.Abandoned) > 0 {
		return errors.Join(err, record.entry.Save(record.dir))
	}
	return errors.Join(err, tree.Delete(record.dir))
}

func cleanedUp(status int, printed string) bool {
	return status >= 0 && status < signalledStatus && !noCleanup.MatchString(printed)
}
