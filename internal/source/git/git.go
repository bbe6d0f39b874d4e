// Package git is the one place that starts git. It never asks for a password, takes no lock to read, and runs no hook.
package git

import (
	"cmp"
	"context"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/sys/environ"
	"github.com/tfbisect/tfbisect/internal/sys/procs"
)

// Repository says where and how git is run.
type Repository struct {
	Dir string
	// Env is the user's environment. Own are variables such as GIT_DIR, which count only if they are given here.
	Env, Own []string
	// Fetches lets a partial clone fetch the files that it lacks. Only the caller's context then limits a command's time.
	Fetches bool
}

const timeout = 2 * time.Minute

// ErrSlow is the cause to give a context that limits how long git may take.
var ErrSlow = errors.New("it took too long")

// Feed runs a command with some input, and gives what it prints. An error has git's first complaint, or why ctx ended.
func (r Repository) Feed(ctx context.Context, input string, args ...string) (string, error) {
	env := slices.Concat(environ.ForGit(r.Env), []string{"LC_ALL=C"}, r.Own)
	if !r.Fetches {
		limited, cancel := context.WithTimeoutCause(ctx, timeout, ErrSlow)
		defer cancel()
		ctx, env = limited, append(env, "GIT_NO_LAZY_FETCH=1")
	}
	program := []string{"git", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=" + os.DevNull, "--literal-pathspecs"}
	cmd := procs.Command(ctx, append(program, args...), r.Dir, env)
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	// On a busy machine the usual delay may be too short to read the end of the output.
	cmd.WaitDelay = 2 * time.Second
	out, err := cmd.Output()
	if said := Complaint(stderr.String()); err != nil && said != "" {
		err = errors.New("git says: " + strings.TrimPrefix(said, "fatal: "))
	}
	return string(out), cmp.Or(context.Cause(ctx), err)
}

// Run is [Repository.Feed] without input, and without the end of the last line.
func (r Repository) Run(ctx context.Context, args ...string) (string, error) {
	out, err := r.Feed(ctx, "", args...)
	return strings.TrimRight(out, "\r\n"), err
}

var (
	chatter     = regexp.MustCompile(`^(#|go: downloading|warning:|hint:)`)
	credentials = regexp.MustCompile(`(https?://)[^/\s]*@`)
)

// Complaint is the line of its standard error, fit to be shown, in which git or go says why it failed. It may be empty.
func Complaint(stderr string) string {
	for line := range strings.Lines(stderr) {
		if line := strings.TrimSpace(line); line != "" && !chatter.MatchString(line) {
			return Shown(WithoutCredentials(line))
		}
	}
	return ""
}

// WithoutCredentials cuts the user and the password out of each URL in a text.
func WithoutCredentials(text string) string { return credentials.ReplaceAllString(text, "$1") }

// Shown is a repository's untrusted text as one short line of printable characters.
func Shown(text string) string {
	const most = 400
	runes := []rune(redact.Printable(strings.Join(strings.Fields(text), " ")))
	if len(runes) > most {
		return string(runes[:most]) + "…"
	}
	return string(runes)
}
