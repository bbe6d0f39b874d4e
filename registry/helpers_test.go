package registry

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/internal/sys/receipt"
	"github.com/tfbisect/tfbisect/internal/testing/testregistry"
	"github.com/tfbisect/tfbisect/release"
)

const (
	widgetSource                  = "acme/widget"
	widget       release.Provider = "registry.terraform.io/" + widgetSource
	secret                        = "t0k3n-secret"
)

// site starts a server with small releases of the widget provider.
func site(t *testing.T, versions ...string) *testregistry.Server {
	t.Helper()
	s := testregistry.New(t)
	for _, v := range versions {
		s.PublishProvider(testregistry.Provider{Source: widgetSource, Version: v})
	}
	return s
}

// open gives a client that sees nothing of this machine's settings, and does not wait between attempts.
func open(t *testing.T, opts Options) *Client {
	t.Helper()
	if opts.CacheDir == "" {
		opts.CacheDir = t.TempDir()
	}
	opts.Env = append([]string{"XDG_DATA_DIRS=" + opts.CacheDir}, opts.Env...)
	c, err := Open(opts)
	must(t, err)
	c.web.sleep = func(context.Context, time.Duration) error { return nil }
	t.Cleanup(func() { must(t, c.Close()) })
	return c
}

// withConfig is the server's environment with another CLI configuration.
func withConfig(t *testing.T, s *testregistry.Server, config string, more ...string) []string {
	t.Helper()
	return slices.Concat(s.Env(), []string{"TF_CLI_CONFIG_FILE=" + write(t, t.TempDir(), "cli.tfrc", config)}, more)
}

func write(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o755))
	return path
}

// writeScript holds off forks, since a child that inherits the open file makes running it fail with "text file busy".
func writeScript(t *testing.T, dir, name, content string) string {
	t.Helper()
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return write(t, dir, name, content)
}

// unpacked puts a release of the widget provider into a mirror, and gives its folder.
func unpacked(t *testing.T, mirror, version, content string) string {
	t.Helper()
	return filepath.Dir(write(t, mirror, filepath.Join(string(widget), version, platform, "terraform-provider-widget_v"+version), content))
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

// installed installs a provider and gives the content of its executable.
func installed(t *testing.T, c *Client, p release.Provider, v release.Version) string {
	t.Helper()
	dir, err := c.InstallProvider(t.Context(), p, v)
	must(t, err)
	return read(t, filepath.Join(dir, "terraform-provider-widget_v"+string(v)))
}

func listed(t *testing.T, c *Client, p release.Provider) []release.Version {
	t.Helper()
	l, err := c.ProviderReleases(t.Context(), p)
	must(t, err)
	var versions []release.Version
	for _, r := range l.Releases {
		versions = append(versions, r.Version)
	}
	return versions
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// wantError checks an error's kind (nil for one that may pass) and words, and that it holds no secret.
func wantError(t *testing.T, err, kind error, words string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", words)
	}
	for _, sentinel := range []error{ErrUnavailable, ErrUnknownProvider} {
		if is := errors.Is(err, sentinel); is != errors.Is(kind, sentinel) {
			t.Errorf("errors.Is(%q, %q) = %v", err, sentinel, is)
		}
	}
	if !strings.Contains(err.Error(), words) {
		t.Errorf("%q lacks %q", err, words)
	}
	if strings.Contains(err.Error(), secret) || strings.Contains(err.Error(), testregistry.URLSecret) {
		t.Errorf("%q holds a secret", err)
	}
}

// payload lists the files in a cache other than its locks and its mark.
func payload(t *testing.T, cacheDir string) []string {
	t.Helper()
	var files []string
	must(t, fs.WalkDir(os.DirFS(cacheDir), ".", func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && path != formatFile && !strings.HasPrefix(path, locksDir+"/") && !strings.HasSuffix(path, receipt.Suffix) {
			files = append(files, path)
		}
		return err
	}))
	return files
}

func needsShell(t *testing.T) {
	t.Helper()
	if onWindows {
		t.Skip("needs /bin/sh")
	}
}
