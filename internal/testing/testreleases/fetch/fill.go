package main

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"github.com/tfbisect/tfbisect/internal/sys/tree"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases/store"
)

const parallelDownloads = 4

// A source returns the path of a release's executable. It may use the empty folder scratch.
type source func(ctx context.Context, r store.Release, scratch string) (string, error)

// fill fetches those of the releases that the store lacks. Several processes may fill one store at once.
func fill(ctx context.Context, into store.Store, from source, releases []store.Release, progress io.Writer) error {
	logger := log.New(progress, "", 0)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelDownloads)
	for _, r := range into.Missing(releases...) {
		group.Go(func() error {
			if err := install(ctx, into, from, r, logger); err != nil {
				return fmt.Errorf("%s %s: %w", r.Name, r.Version, err)
			}
			return nil
		})
	}
	return group.Wait()
}

func install(ctx context.Context, into store.Store, from source, r store.Release, logger *log.Logger) error {
	scratch := into.Path("fetching", r.Name+"-"+string(r.Version))
	if err := os.MkdirAll(filepath.Dir(scratch), 0o755); err != nil {
		return err
	}
	lock := flock.New(scratch + ".lock")
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	if len(into.Missing(r)) == 0 {
		return nil
	}
	logger.Printf("fetching %s %s", r.Name, r.Version)

	// A fetch that was killed leaves its scratch folder behind.
	if err := os.RemoveAll(scratch); err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	download, staged := filepath.Join(scratch, "download"), filepath.Join(scratch, "staged")
	for _, dir := range []string{download, staged, filepath.Dir(into.Folder(r))} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
	}
	binary, err := from(ctx, r, download)
	if err != nil {
		return err
	}
	// The file may be the user's own, on PATH or in a mirror, so the store gets a copy.
	if err := tree.CopyFile(binary, staged, filepath.Base(binary)); err != nil {
		return err
	}
	return os.Rename(staged, into.Folder(r))
}

// findExecutable searches the whole folder, since conda-forge has packaged providers in several layouts.
func findExecutable(dir string, r store.Release) (string, error) {
	fits := func(name string) bool { return strings.HasPrefix(name, "terraform-provider-"+r.Name) }
	if core, ok := r.Core(); ok {
		fits = func(name string) bool { return name == store.Executable(core.Command()) }
	}
	var found string
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "conda-meta":
			return filepath.SkipDir
		case entry.Type().IsRegular() && fits(entry.Name()):
			found = filepath.Join(dir, path)
			return filepath.SkipAll
		}
		return nil
	})
	if err == nil && found == "" {
		return "", fmt.Errorf("its package holds no executable for %s", store.Platform)
	}
	return found, err
}
