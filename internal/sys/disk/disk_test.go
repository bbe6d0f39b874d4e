//go:build unix

package disk_test

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"
	"testing"

	"github.com/tfbisect/tfbisect/internal/sys/disk"
)

func TestBlameNamesTheFolderAndNotTheUsersFile(t *testing.T) {
	copying := func(op, path string, errno syscall.Errno) error {
		return fmt.Errorf("copying main.tf: %w", &fs.PathError{Op: op, Path: path, Err: errno})
	}
	for _, c := range []struct {
		err  error
		want string
	}{
		{copying("write", "/cache/runs/a/main.tf", syscall.ENOSPC), disk.CacheIsFull("/cache")},
		{copying("mkdirat", "modules", syscall.EDQUOT), disk.CacheIsFull("/cache")},
		{copying("write", "/cached/bug.md", syscall.ENOSPC), "the disk of /cached is full, or over its quota, so bug.md was not written"},
		{copying("write", "/dev/stdout", syscall.ENOSPC), "the disk that the output goes to is full"},
		{errors.New("git: No space left on device"), "it seems that " + disk.CacheIsFull("/cache") + ". The error was: git: No space"},
		{copying("write", "/cache/a", syscall.EACCES), "copying main.tf"},
	} {
		got := disk.Suspect(disk.Suspect(c.err, "/cache"), "/cache")
		if !strings.HasPrefix(got.Error(), c.want) || !errors.Is(got, c.err) {
			t.Errorf("%v became %v", c.err, got)
		}
	}
}
