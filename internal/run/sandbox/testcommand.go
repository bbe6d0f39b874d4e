package sandbox

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/internal/run/ledger"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/internal/tf/tfcli"
)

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

// commandTests are the tests that the failure's command runs, or would run if it were a script that does.
type commandTests struct {
	// named is set when the command line itself has the core's test command.
	named bool
	// config has the tests, unless there is a refusal, which says why they must not run.
	config  *module.Tree
	refusal error
}

func (t *workdir) testsOf(argv []string) (tests commandTests) {
	line, dir, testDir := strings.Join(argv, " "), t.workDir(), module.DefaultTestDir
	if match := testCommand.FindStringSubmatch(line); match != nil {
		tests.named, dir = true, filepath.Join(dir, match[1])
	}
	if match := testDirectory.FindStringSubmatch(line); match != nil {
		testDir = match[1]
	}
	config, err := module.LoadInstalled(dir, t.s.cfg.Scenario.Core)
	if err == nil {
		err = config.AddTestsIn(testDir)
	}
	if err == nil && config.Tests.Runs == 0 {
		// The command may know of tests in a folder that is not known here.
		config.Tests.Applies = true
	}
	if err == nil {
		err = t.checkTests(config)
	}
	tests.config, tests.refusal = config, err
	return tests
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
		t.s.orphans.add(orphan{Unaccounted: Unaccounted{Address: o.Address, Trial: t.entry.TrialID, Why: o.Why, Lost: true}})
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
