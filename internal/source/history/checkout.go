package history

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/internal/source/git"
)

// checkout is the user's repository, with its top for its folder.
type checkout struct {
	git.Repository
	shallow bool
}

func open(ctx context.Context, dir string, env []string) (c checkout, _ error) {
	c.Dir, c.Env = dir, env
	top, err := c.Run(ctx, "rev-parse", "--show-toplevel")
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return c, errors.New("git is not on PATH: install it")
	case err != nil && strings.Contains(err.Error(), "not a git repository"):
		return c, errors.New("the module is in no git repository: run tfbisect in a clone")
	case err != nil:
		return c, fmt.Errorf("the repository cannot be read (%w): check that `git log` works there", err)
	}
	if _, err := c.Run(ctx, "rev-parse", "--verify", "--quiet", "HEAD"); err != nil {
		return c, errors.New("the repository has no commit yet")
	}
	answer, _ := c.Run(ctx, "rev-parse", "--is-shallow-repository")
	c.shallow = answer == "true"
	c.Dir, err = filepath.EvalSymlinks(top)
	return c, err
}

const deepen = "the clone is shallow: run `git fetch --unshallow`, or in CI set fetch-depth: 0 (GitHub) or GIT_DEPTH: 0 (GitLab)"

// ErrSince begins an error that says why --since names no commit.
var ErrSince = errors.New("--since")

// since finds the commit that --since means: where HEAD and a ref part, or the last commit before a date.
func (c checkout) since(ctx context.Context, text string) (string, error) {
	aboutRef, aboutDate := "check its spelling, or fetch it", "choose a later date"
	if c.shallow {
		aboutRef, aboutDate = deepen, deepen
	}
	// A fresh clone of another branch has main only as origin/main.
	for _, ref := range []string{text, "origin/" + text} {
		commit, err := c.Run(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
		if err != nil {
			continue
		}
		base, err := c.Run(ctx, "merge-base", commit, "HEAD")
		if err != nil {
			return "", fmt.Errorf("%w %s has no commit in common with HEAD: %s", ErrSince, text, aboutRef)
		}
		return base, nil
	}
	for _, layout := range []string{time.DateOnly, time.DateTime, "2006-01-02T15:04:05", time.RFC3339} {
		date, err := time.ParseInLocation(layout, text, time.Local)
		if err != nil {
			continue
		}
		commit, err := c.Run(ctx, "rev-list", "-1", "--first-parent", "--before="+date.Format(time.RFC3339), "HEAD")
		if err == nil && commit == "" {
			err = fmt.Errorf("%w %s is before the first commit: %s", ErrSince, text, aboutDate)
		}
		return commit, err
	}
	return "", fmt.Errorf("%w %q is neither a ref of this repository nor a date such as 2026-03-05: %s", ErrSince, text, aboutRef)
}
