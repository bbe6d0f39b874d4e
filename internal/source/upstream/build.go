package upstream

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/tfbisect/tfbisect/internal/sys/receipt"
)

// CheckToolchain says what to do if there is no Go to build with.
func CheckToolchain(ctx context.Context, env []string) error {
	if _, err := run(ctx, []string{"go", "version"}, os.TempDir(), env); err != nil {
		return fmt.Errorf("--to-commit builds the provider, and `go version` fails (%w): put a Go toolchain on PATH", err)
	}
	return nil
}

// Build gives the path of a commit's provider, which it builds unless the cache has it. It calls starting before it does.
func (r *Repository) Build(ctx context.Context, commit string, starting func()) (string, error) {
	builds := filepath.Join(r.cacheDir, "builds")
	built := filepath.Join(builds, commit+"_"+runtime.GOOS+"_"+runtime.GOARCH)
	if os.Chtimes(built, time.Now(), time.Now()) == nil {
		return built, nil
	}
	starting()
	if err := os.MkdirAll(builds, 0o755); err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp(builds, "building-")
	if err != nil {
		return "", err
	}
	if err := receipt.Write(scratch); err != nil {
		return "", errors.Join(err, os.Remove(scratch))
	}
	defer func() { _ = receipt.Delete(scratch) }()
	files, out := filepath.Join(scratch, "files"), filepath.Join(scratch, "provider")
	// With an index of its own, the checkout changes nothing in the repository.
	apart := []string{"GIT_INDEX_FILE=" + filepath.Join(scratch, "index"), "GIT_WORK_TREE=" + files}
	err = errors.Join(os.Mkdir(files, 0o700), r.locked(ctx, func() error {
		_, err := r.gitWith(ctx, apart, "-c", "core.sparseCheckout=false", "read-tree", "--reset", "-u", "--no-recurse-submodules", commit)
		return err
	}))
	if err != nil {
		return "", fmt.Errorf("its files cannot be had: %w", err)
	}
	// Without paths in it, Go's own cache serves every commit.
	build := []string{"go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", out, "."}
	if _, err := run(ctx, build, files, append(r.userEnv, "CGO_ENABLED=0", "GOWORK=off", "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH)); err != nil {
		return "", fmt.Errorf("it does not build: %w", err)
	}
	if err := receipt.Write(built); err != nil {
		return "", err
	}
	return built, os.Rename(out, built)
}
