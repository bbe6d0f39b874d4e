package root

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/internal/module"
)

// git returns what a command that only reads has printed. Without git or a repository that is nothing.
func git(dir string, env []string, args ...string) []byte {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Env = dir, append(slices.Clone(env), "GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1")
	out, _ := cmd.Output()
	return out
}

const maxEarlier = 8

// EarlierLocks reads the lock file's past from git, the latest first.
func EarlierLocks(dir string, env []string) (locks []module.Lock) {
	if _, err := os.Stat(filepath.Join(dir, module.LockFile)); err != nil {
		return nil
	}
	commits := git(dir, env, "log", "--no-show-signature", "--format=%H", fmt.Sprint("-", maxEarlier), "--", module.LockFile)
	for commit := range strings.FieldsSeq(string(commits)) {
		if lock, err := module.ParseLock(git(dir, env, "cat-file", "blob", commit+":./"+module.LockFile)); err == nil && len(lock) > 0 {
			locks = append(locks, lock)
		}
	}
	return locks
}

// GitDir is the absolute path of the .git folder of the checkout that dir is in. It is empty if there is none.
func GitDir(dir string, env []string) string {
	return strings.TrimSpace(string(git(dir, env, "rev-parse", "--absolute-git-dir")))
}
