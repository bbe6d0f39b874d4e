package root

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/tfbisect/tfbisect/internal/source/git"
	"github.com/tfbisect/tfbisect/internal/sys/textfile"
	"github.com/tfbisect/tfbisect/internal/tf/module"
	"github.com/tfbisect/tfbisect/release"
)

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
	if !hasOwnLock(dir) {
		return nil
	}
	// Without git or a repository there is no past.
	ctx, repo := context.Background(), git.Repository{Dir: dir, Env: env}
	commits, _ := repo.Log(ctx, fmt.Sprint("-", maxEarlier), "--", module.LockFile)
	for _, commit := range commits {
		text, _ := repo.Feed(ctx, "", "cat-file", "blob", commit.ID+":./"+module.LockFile)
		texts = append(texts, []byte(text))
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
