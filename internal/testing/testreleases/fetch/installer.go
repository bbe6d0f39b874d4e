package main

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/tfbisect/tfbisect/internal/testing/testreleases/store"
	"github.com/tfbisect/tfbisect/registry"
	"github.com/tfbisect/tfbisect/release"
)

// installer takes releases from where tfbisect would: the public registries, unless env says otherwise.
type installer struct{ env []string }

func (i installer) download(ctx context.Context, r store.Release, scratch string) (string, error) {
	core, isCore := r.Core()
	if !isCore {
		core = release.Terraform
	}
	client, err := registry.Open(registry.Options{Core: core, CacheDir: filepath.Join(scratch, "cache"), Env: i.env})
	if err != nil {
		return "", err
	}
	defer client.Close()
	var binary string
	if isCore {
		binary, err = client.InstallCore(ctx, r.Version)
	} else {
		binary, err = installProvider(ctx, client, r)
	}
	if err != nil {
		return "", err
	}
	// The file may be the user's own, on PATH or in a mirror, so the store gets a copy.
	copied := filepath.Join(scratch, "copy")
	return copied, copyExecutable(binary, copied)
}

func installProvider(ctx context.Context, client *registry.Client, r store.Release) (string, error) {
	provider, err := release.ParseProvider(r.Name, release.Terraform)
	if err != nil {
		return "", err
	}
	dir, err := client.InstallProvider(ctx, provider, r.Version)
	if err != nil {
		return "", err
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return "", err
	}
	return findExecutable(dir, r)
}

func copyExecutable(file, dir string) error {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	from, err := os.Open(file)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenFile(filepath.Join(dir, filepath.Base(file)), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}
