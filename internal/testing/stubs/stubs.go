// Package stubs lets a test resolve a small module with no core, provider or download. Its releases are programs that do nothing.
package stubs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"testing/fstest"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/resolve"
	"github.com/tfbisect/tfbisect/internal/run/local"
	"github.com/tfbisect/tfbisect/internal/testing/testhistory"
	"github.com/tfbisect/tfbisect/internal/tf/root"
	"github.com/tfbisect/tfbisect/registry"
)

// Sources has Terraform 1.5.7, 1.8.5 and 1.9.8, and 1.0.0 to 1.7.0 of example/acme, example/other, google and google-beta.
func Sources(t testing.TB) registry.Options {
	files, stub := fstest.MapFS{}, &fstest.MapFile{Data: []byte("#!/bin/sh\n"), Mode: 0o755}
	for _, v := range []string{"1.5.7", "1.8.5", "1.9.8"} {
		files["terraform/"+v+"/terraform"] = stub
	}
	for _, p := range []string{"example/acme", "example/other", "hashicorp/google", "hashicorp/google-beta"} {
		for minor := range 8 {
			files[fmt.Sprintf("registry.terraform.io/%s/1.%d.0/%s_%s/terraform-provider-%s", p, minor, runtime.GOOS, runtime.GOARCH, filepath.Base(p))] = stub
		}
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	return registry.Options{Mirror: dir, CoreDir: dir, CacheDir: t.TempDir(), Env: []string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH")}}
}

// Module is the folder of a new repository with some commits.
func Module(t testing.TB, commits ...testhistory.Commit) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err = errors.Join(err, testhistory.Repository{Dir: dir}.Replay(commits...)); err != nil {
		t.Fatal(err)
	}
	return dir
}

// Resolve completes the job of a request.
func Resolve(t testing.TB, r job.Request) (*job.Job, error) {
	j, host := &job.Job{Request: r}, &local.Host{Sources: Sources(t)}
	defer host.Close()
	state, err := resolve.ReadFolder(j, nil, nil, host.Sources.Env, &root.Survey{Env: host.Sources.Env})
	if err != nil {
		return nil, err
	}
	m, err := host.Open(t.Context(), j, nil, state, local.Listener{})
	if err != nil {
		return nil, err
	}
	defer m.Close()
	if err := resolve.ReadHistory(t.Context(), j, m.Box); err != nil {
		return nil, err
	}
	return j, resolve.Releases(t.Context(), j, m.Box)
}
