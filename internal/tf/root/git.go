package root

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/tfbisect/tfbisect/internal/sys/environ"
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/release"
)

// git returns what a command that only reads has printed. Without git or a repository that is nothing.
func git(dir string, env []string, args ...string) []byte {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Env = dir, append(environ.ForGit(env), "GIT_NO_LAZY_FETCH=1")
	out, _ := cmd.Output()
	return out
}

const maxEarlier = 8

// EarlierLocks reads the lock file's past from git, the latest first.
func EarlierLocks(dir string, env []string) (locks []module.Lock) {
	for _, text := range earlierLockFiles(dir, env) {
		if lock, err := module.ParseLock(text); err == nil && len(lock) > 0 {
			locks = append(locks, lock)
		}
	}
	return locks
}

func earlierLockFiles(dir string, env []string) (texts [][]byte) {
	if _, err := os.Stat(filepath.Join(dir, module.LockFile)); err != nil {
		return nil
	}
	commits := git(dir, env, "log", "--no-show-signature", "--format=%H", fmt.Sprint("-", maxEarlier), "--", module.LockFile)
	for commit := range strings.FieldsSeq(string(commits)) {
		texts = append(texts, git(dir, env, "cat-file", "blob", commit+":./"+module.LockFile))
	}
	return texts
}

// LockedHashes returns a function that gives a release's hashes in the lock file, or else in the latest earlier one
// that has the release. Nothing is read until it is called.
func LockedHashes(dir string, env []string) func(release.Provider, release.Version) []string {
	texts := sync.OnceValue(func() [][]byte {
		now, _ := textfile.Read(filepath.Join(dir, module.LockFile), textfile.MaxConfig)
		return append([][]byte{now}, earlierLockFiles(dir, env)...)
	})
	return func(p release.Provider, v release.Version) []string {
		for _, text := range texts() {
			if hashes := module.LockedHashes(text, p, v); len(hashes) > 0 {
				return hashes
			}
		}
		return nil
	}
}
