// Package disk words a full disk, so that it is not taken for a fault of the file that was being written.
package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
)

// noSpace is how the systems say it. Other programs pass on only these words, and no error number.
var noSpace = regexp.MustCompile(`(?i)no space left on device|not enough space on the disk|dis[ck] quota exceeded`)

// IsFull reports whether a message tells of a full disk.
func IsFull(message string) bool { return noSpace.MatchString(message) }

// CacheIsFull says what to do when there is no room in the cache, which also holds the copies of the module.
func CacheIsFull(cacheDir string) string {
	return fmt.Sprintf("the disk of %s is full, or over its quota: make room there, as with `tfbisect cache prune`, or pass --cache-dir a folder on another disk", cacheDir)
}

type fullError struct {
	text  string
	cause error
}

func (e fullError) Error() string { return e.text }
func (e fullError) Unwrap() error { return e.cause }

// Suspect is [Blame] for an error that is about to be shown. It adds the advice to another program's word of a full
// disk too, but keeps that, since it may be about another machine.
func Suspect(err error, cacheDir string) error {
	err = Blame(err, cacheDir)
	if _, done := errors.AsType[fullError](err); done || err == nil || !IsFull(err.Error()) {
		return err
	}
	return fullError{fmt.Sprintf("it seems that %s. The error was: %s", CacheIsFull(cacheDir), err), err}
}

// Blame rewords the error of a write that found no room: it names the folder, and says what to do. Any other stays as it is.
func Blame(err error, cacheDir string) error {
	if errno, fromSystem := errors.AsType[syscall.Errno](err); !fromSystem || !IsFull(errno.Error()) {
		return err
	}
	switch path := written(err); {
	case path == os.Stdout.Name() || path == os.Stderr.Name():
		return fullError{"the disk that the output goes to is full, or over its quota: make room there, or send it elsewhere", err}
	case path != "" && !strings.HasPrefix(path+string(filepath.Separator), cacheDir+string(filepath.Separator)):
		const text = "the disk of %s is full, or over its quota, so %s was not written: make room there, or choose a folder on another disk"
		return fullError{fmt.Sprintf(text, filepath.Dir(path), filepath.Base(path)), err}
	}
	return fullError{CacheIsFull(cacheDir), err}
}

// written is the absolute path that an error is about, if that is known.
func written(err error) string {
	failed, hasPath := errors.AsType[*fs.PathError](err)
	// A call such as openat has its path from the top of a copy, and not from the current folder.
	if !hasPath || strings.HasSuffix(failed.Op, "at") {
		return ""
	}
	path, _ := filepath.Abs(failed.Path)
	return path
}
