package main

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/tfbisect/tfbisect/internal/testing/testreleases/store"
)

var random = store.Release{Name: "random", Version: "3.5.0"}

// packageOf is a source whose every package holds these files.
func packageOf(files ...string) source {
	return func(_ context.Context, r store.Release, scratch string) (string, error) {
		for _, name := range files {
			file := filepath.Join(scratch, name)
			if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, nil, 0o755)); err != nil {
				return "", err
			}
		}
		return findExecutable(scratch, r)
	}
}

func TestConcurrentFillsDownloadEachReleaseOnce(t *testing.T) {
	into, tofu := store.Store(t.TempDir()), store.Release{Name: "opentofu", Version: "1.9.1"}
	var downloads atomic.Int32
	counted := func(ctx context.Context, r store.Release, scratch string) (string, error) {
		downloads.Add(1)
		return packageOf("bin/"+store.Executable("tofu"), "conda-meta/terraform-provider-random-3.5.0.json",
			"share/terraform-provider-random_v3.5.0")(ctx, r, scratch)
	}
	var group errgroup.Group
	for range 4 {
		group.Go(func() error { return fill(t.Context(), into, counted, []store.Release{random, tofu}, io.Discard) })
	}
	if err := group.Wait(); err != nil || downloads.Load() != 2 {
		t.Fatalf("%d downloads, want 2; error %v", downloads.Load(), err)
	}
	for r, want := range map[store.Release]string{random: "terraform-provider-random_v3.5.0", tofu: store.Executable("tofu")} {
		if entries, err := os.ReadDir(into.Folder(r)); err != nil || len(entries) != 1 || entries[0].Name() != want {
			t.Errorf("%s holds %v (%v), want only %s", r, entries, err, want)
		}
	}
}

func TestFailedFillLeavesTheReleaseMissing(t *testing.T) {
	for want, from := range map[string]source{
		"random 3.5.0: its package holds no executable": packageOf("README"),
		"random 3.5.0: cut off": func(ctx context.Context, r store.Release, scratch string) (string, error) {
			dir, _ := packageOf("terraform-provider-random")(ctx, r, scratch)
			return dir, errors.New("cut off")
		},
	} {
		into := store.Store(t.TempDir())
		err := fill(t.Context(), into, from, []store.Release{random}, io.Discard)
		if err == nil || !strings.Contains(err.Error(), want) || len(into.Missing(random)) != 1 {
			t.Errorf("error %v, want %q; missing: %v", err, want, into.Missing(random))
		}
	}
}

func TestParseReleases(t *testing.T) {
	got, err := parseReleases([]string{"terraform=1.8.5", "random=v3.5,3.5.0"})
	if want := []store.Release{random, {Name: "terraform", Version: "1.8.5"}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	for _, args := range [][]string{nil, {"random"}, {"random="}, {"random=new"}, {"hashicorp/random=3.5.0"}} {
		if got, err := parseReleases(args); err == nil {
			t.Errorf("%q gave %v, want an error", args, got)
		}
	}
}
