package main

import (
	"context"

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
	client, err := registry.Open(registry.Options{Core: core, CacheDir: scratch, Env: i.env})
	if err != nil {
		return "", err
	}
	defer client.Close()
	if isCore {
		return client.InstallCore(ctx, r.Version)
	}
	dir, err := client.InstallProvider(ctx, release.Provider(core.Host()+"/hashicorp/"+r.Name), r.Version)
	if err != nil {
		return "", err
	}
	return findExecutable(dir, r)
}
