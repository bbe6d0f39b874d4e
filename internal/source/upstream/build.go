package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/tfbisect/tfbisect/internal/source/git"
	"github.com/tfbisect/tfbisect/internal/sys/environ"
	"github.com/tfbisect/tfbisect/internal/sys/procs"
	"github.com/tfbisect/tfbisect/internal/sys/receipt"
)

// CheckToolchain says what to do if there is no Go to build with.
func CheckToolchain(ctx context.Context, env []string) error {
	if err := runGo(ctx, os.TempDir(), env, "version"); err != nil {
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
	apart := r.git
	apart.Own = append(slices.Clip(apart.Own), "GIT_INDEX_FILE="+filepath.Join(scratch, "index"), "GIT_WORK_TREE="+files)
	err = errors.Join(os.Mkdir(files, 0o700), r.locked(ctx, func() error {
		_, err := apart.Run(ctx, "-c", "core.sparseCheckout=false", "read-tree", "--reset", "-u", "--no-recurse-submodules", commit)
		return err
	}))
	if err != nil {
		return "", fmt.Errorf("its files cannot be had: %w", err)
	}
	env := append(environ.ForGit(r.git.Env), "CGO_ENABLED=0", "GOWORK=off", "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH)
	// Without paths in it, Go's own cache serves every commit.
	if err := runGo(ctx, files, env, "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", out, "."); err != nil {
		return "", fmt.Errorf("it does not build: %w", err)
	}
	if err := receipt.Write(built); err != nil {
		return "", err
	}
	return built, os.Rename(out, built)
}

func runGo(ctx context.Context, dir string, env []string, args ...string) error {
	said, err := procs.Command(ctx, append([]string{"go"}, args...), dir, env).CombinedOutput()
	if complaint := git.Complaint(string(said)); err != nil && complaint != "" {
		err = errors.New(complaint)
	}
	return cmp.Or(ctx.Err(), err)
}
