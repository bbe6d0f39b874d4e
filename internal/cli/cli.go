// Package cli is the command line: flags in, progress and reports out. It does nothing that a library user cannot.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/fleet"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/render"
	"github.com/tfbisect/tfbisect/internal/run/sandbox"
	"github.com/tfbisect/tfbisect/internal/sys/disk"
	"github.com/tfbisect/tfbisect/internal/sys/environ"
)

// Process is all that the command gets from outside.
type Process struct {
	Args, Env      []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Abort is closed by a second interrupt.
	Abort   <-chan struct{}
	Version string
}

// exitCode is the process's.
type exitCode int

const (
	exitOK          exitCode = 0
	exitError       exitCode = 1
	exitRegression  exitCode = 2
	exitNoAnswer    exitCode = 3
	exitLeftovers   exitCode = 4
	exitInterrupted exitCode = 130
)

// app is one run of the command.
type app struct {
	Process
	flags
	// code is the exit code, unless an error or an interrupt outranks it.
	code     exitCode
	progress *progress
	// answered is set once the report has gone to stdout, with answerErr if that failed.
	answered  bool
	answerErr error
}

// Main runs the command, and returns its exit code.
func Main(ctx context.Context, p Process) int {
	a := &app{Process: p}
	a.Spec.Timeout, a.Fleet.TaskQueue = sandbox.DefaultTimeout, fleet.DefaultTaskQueue
	root := a.root()
	root.SetOut(p.Stdout)
	root.SetErr(p.Stderr)
	root.SetArgs(respell(root, p.Args))
	err := root.ExecuteContext(ctx)
	switch {
	case err == nil || errors.Is(err, errDryRun):
	case errors.Is(err, bisect.ErrDetached):
		fmt.Fprintln(p.Stderr, "tfbisect:", err)
		if !a.Detach {
			a.code = exitInterrupted
		}
	case ctx.Err() != nil || errors.Is(err, context.Canceled):
		fmt.Fprintln(p.Stderr, "tfbisect: interrupted")
		if a.code != exitLeftovers {
			a.code = exitInterrupted
		}
	default:
		cacheDir, _ := environ.CacheDir(a.Spec.CacheDir, p.Env)
		err = disk.Suspect(err, cacheDir)
		var secrets redact.Redactor
		secrets.AddEnv(p.Env)
		fmt.Fprintln(p.Stderr, "tfbisect:", render.Inert(secrets.Text(withoutValues(err.Error(), p.Args))))
		if a.code != exitLeftovers {
			a.code = exitError
		}
	}
	return int(a.code)
}

// givenValue matches an argument that gives a variable its value, with or without a flag in front, however misspelt.
var givenValue = regexp.MustCompile(`(?s)^(?:-+[\w-]+[= ])?([A-Za-z_][\w-]*=)(.+)$`)

// withoutValues masks the values of variables in a message that quotes the command line. Nothing is known of them
// before the module is read, so any may be a secret.
func withoutValues(message string, args []string) string {
	for i, arg := range args {
		match := givenValue.FindStringSubmatch(arg)
		isFlagOnly := strings.HasPrefix(arg, "-") && strings.Count(arg, "=") == 1 && !strings.Contains(arg, " ")
		if match == nil || isFlagOnly || strings.HasPrefix(arg, "--pin") || i > 0 && args[i-1] == "--pin" {
			continue
		}
		name, value := match[1], match[2]
		for _, form := range []string{value, strings.Trim(strconv.Quote(value), `"`)} {
			message = strings.ReplaceAll(message, name+form, name+finding.Masked)
		}
	}
	return message
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "tfbisect",
		Short: "Find what broke a Terraform or OpenTofu module",
		Long: `tfbisect finds what broke a Terraform or OpenTofu module: a release of a provider, of a module
or of Terraform or OpenTofu itself (the core), or one of your own commits.

Each trial runs the module in a private copy, with one set of versions. The answer names the first
bad release, with the evidence and what to change. Your folder, backend and state are never written.

` + exitCodes(answered, "2    check: a release breaks a module", "3    no single release is named: "+noBoundary),
		Example: `  tfbisect bisect                       # in the module's folder
  tfbisect check --recursive ./stacks   # each night`,
		Version: a.version(), SilenceErrors: true, SilenceUsage: true,
		Args: noSuchCommand, RunE: showHelp,
	}
	root.SetVersionTemplate("tfbisect {{.Version}}\n")
	root.SetFlagErrorFunc(flagError)
	root.AddGroup(&cobra.Group{ID: "search", Title: "Searching:"}, &cobra.Group{ID: "after", Title: "Looking closer:"}, &cobra.Group{ID: "fleet", Title: "On other machines:"}, &cobra.Group{ID: "keep", Title: "Housekeeping:"})
	for group, commands := range map[string][]*cobra.Command{
		"search": {a.bisectCommand(), a.sweepCommand(), a.checkCommand(), a.upgradePathCommand()},
		"after":  {a.explainCommand(), a.reduceCommand(), a.runCommand(), a.versionsCommand()},
		"fleet":  {a.workerCommand(), a.attachCommand()},
		"keep":   {a.cleanupCommand(), a.cacheCommand(), a.versionCommand()},
	} {
		for _, cmd := range commands {
			cmd.GroupID = group
			root.AddCommand(cmd)
		}
	}
	a.bind(root)
	a.setHelp(root)
	return root
}

func (a *app) getenv(name string) string { return environ.Get(a.Env, name) }

// terminal returns the width of the terminal behind a stream, if there is one.
func terminal[T any](stream T) (width int, ok bool) {
	f, isFile := any(stream).(*os.File)
	if !isFile || !term.IsTerminal(int(f.Fd())) {
		return 0, false
	}
	width, _, _ = term.GetSize(int(f.Fd()))
	return width, true
}

// screen says how text is shown on a stream.
func (a *app) screen(w io.Writer) render.Terminal {
	width, isTerminal := terminal(w)
	return render.Terminal{Color: isTerminal && !a.NoColor && a.getenv("NO_COLOR") == "" && a.getenv("TERM") != "dumb", Width: width}
}

// mentionLeftovers reminds of what earlier runs could not destroy.
func (a *app) mentionLeftovers() {
	leftovers, _ := bisect.Leftovers(bisect.Spec{CacheDir: a.Spec.CacheDir, Env: a.Env})
	switch {
	case len(leftovers) == 0:
	case !slices.ContainsFunc(leftovers, needsDestroy):
		fmt.Fprintf(a.Stderr, "Warning: earlier runs may have resources left over that must be deleted by hand. List them with: %s\n", a.cleanupCommandLine())
	default:
		fmt.Fprintf(a.Stderr, "Warning: earlier runs have resources left over, from %d of their trials. Destroy them with: %s\n", len(leftovers), a.cleanupCommandLine())
	}
}

func (a *app) cleanupCommandLine() string {
	if a.Spec.CacheDir != "" {
		return render.Shell([]string{"tfbisect", "cleanup", "--cache-dir", a.Spec.CacheDir})
	}
	return "tfbisect cleanup"
}
