package terragrunt

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/source/git"
	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/tf/module"
)

// notForCopy are the parts of a git folder that the copy borrows or does without: they are large, run programs, or lead
// to other working trees.
var notForCopy = []string{"objects", "lfs", "annex", "modules", "worktrees", "hooks", "commondir", "gitdir", "index.lock"}

// copyGit gives the copy of a checkout a git folder of its own. Functions such as get_repo_root and commands such as
// `git describe --dirty` then get the answers that the user gets, and whatever git writes stays in the copy.
func (r *Renderer) copyGit(ctx context.Context, checkout string) error {
	in := func(dir string) git.Repository { return git.Repository{Dir: dir, Env: r.Env} }
	said, err := in(checkout).Run(ctx, "rev-parse", "--absolute-git-dir", "--git-common-dir")
	if err != nil {
		return ctx.Err() // Where git does not work for the user, it need not in the copy.
	}
	own, common, _ := strings.Cut(said, "\n")
	common = module.Under(checkout, common)
	copied := r.inCopy(checkout)
	gitDir := filepath.Join(copied, ".git")
	// A linked working tree has its HEAD and its index in a folder of its own, which goes over the common one.
	for _, from := range slices.Compact([]string{common, own}) {
		if err := copyGitFolder(from, gitDir); err != nil {
			return err
		}
	}
	err = tree.WriteFile(gitDir, filepath.Join("objects", "info", "alternates"), []byte(filepath.Join(common, "objects")+"\n"))
	if err != nil {
		return err
	}
	// The user's settings may name their working tree, or a daemon that watches it.
	for _, name := range []string{"config", "config.worktree"} {
		for _, setting := range [][2]string{{"core.worktree", copied}, {"core.bare", "false"}, {"core.fsmonitor", "false"}} {
			if _, err := in(r.temp.Dir).Run(ctx, "config", "--file", filepath.Join(gitDir, name), "--replace-all", setting[0], setting[1]); err != nil {
				return err
			}
		}
	}
	return hideOwnEdits(ctx, in(checkout), in(copied))
}

// copyGitFolder follows links, so that none leads back to the user's files.
func copyGitFolder(from, dest string) error {
	entries, err := os.ReadDir(from)
	for _, e := range entries {
		path := filepath.Join(from, e.Name())
		info, statErr := os.Stat(path)
		switch {
		case statErr != nil || slices.Contains(notForCopy, e.Name()):
		case info.IsDir():
			err = errors.Join(err, tree.Copy(path, dest, e.Name()))
		case info.Mode().IsRegular():
			err = errors.Join(err, tree.Delete(filepath.Join(dest, e.Name())), tree.CopyFile(path, dest, e.Name()))
		}
	}
	return err
}

// hideOwnEdits has git take a file as unchanged if the user's is, though the copy has it disarmed or lacks it.
func hideOwnEdits(ctx context.Context, users, copied git.Repository) error {
	tracked, err := users.Records(ctx, nil, "ls-files", "-z")
	if err != nil {
		return err
	}
	modified, err := users.Records(ctx, nil, "ls-files", "-z", "--modified")
	if err != nil {
		return err
	}
	isModified := map[string]bool{}
	for _, name := range modified {
		isModified[name] = true
	}
	unchanged := slices.DeleteFunc(tracked, func(name string) bool { return isModified[name] })
	// This fails for a file in conflict, and git then calls the tree dirty, as it does the user's.
	_, _ = copied.Records(ctx, unchanged, "update-index", "--assume-unchanged", "-z", "--stdin")
	return ctx.Err()
}
