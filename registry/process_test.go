package registry

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/tfbisect/tfbisect/internal/testing/testregistry"
	"github.com/tfbisect/tfbisect/release"
)

const childVariable = "REGISTRY_TEST_INSTALL"

// TestMain lets the test binary stand in for another process that uses the cache.
func TestMain(m *testing.M) {
	if versions := os.Getenv(childVariable); versions != "" {
		if err := childMain(strings.Fields(versions)); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	m.Run()
}

// childMain waits for a line of input, installs, and holds its leases until the input ends.
func childMain(versions []string) error {
	c, err := Open(Options{Progress: func(Download) { fmt.Println("downloading") }})
	if err != nil {
		return err
	}
	defer c.Close()
	fmt.Println("ready")
	if _, err := fmt.Scanln(); err != nil {
		return err
	}
	for _, v := range versions {
		if _, err := c.InstallProvider(context.Background(), widget, release.Version(v)); err != nil {
			return err
		}
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	fmt.Println("installed", stats.TotalAlloc)
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

type child struct {
	t   *testing.T
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Scanner
}

func startChild(t *testing.T, s *testregistry.Server, cacheDir, versions string) *child {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	// The limit ends a child that hangs, and with it every wait for the child.
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, self)
	cmd.Env = append(s.Env(), childVariable+"="+versions, "TFBISECT_CACHE_DIR="+cacheDir, "XDG_DATA_DIRS="+cacheDir, "GORACE=atexit_sleep_ms=0", "GOCOVERDIR="+t.TempDir())
	cmd.Stderr = os.Stderr
	in, err := cmd.StdinPipe()
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	c := &child{t, cmd, in, bufio.NewScanner(out)}
	c.await("ready")
	return c
}

func (c *child) begin() {
	_, err := io.WriteString(c.in, "\n")
	must(c.t, err)
}

// await gives the rest of the next line that starts with word.
func (c *child) await(word string) string {
	c.t.Helper()
	for c.out.Scan() {
		if rest, ok := strings.CutPrefix(c.out.Text(), word); ok {
			return rest
		}
	}
	c.t.Fatalf("the process ended before it said %q: %v", word, c.cmd.Wait())
	return ""
}

func (c *child) end() {
	c.t.Helper()
	must(c.t, c.in.Close())
	must(c.t, c.cmd.Wait())
}

func (c *child) kill() {
	c.t.Helper()
	must(c.t, c.cmd.Process.Kill())
	if err := c.cmd.Wait(); err == nil {
		c.t.Fatal("the process ended of its own accord")
	}
}

func TestEightProcessesDownloadEachReleaseOnce(t *testing.T) {
	t.Parallel()
	s, dir := site(t, "1.0.0", "1.1.0", "1.2.0"), filepath.Join(t.TempDir(), "cache")
	var children []*child
	for i := range 8 {
		children = append(children, startChild(t, s, dir, []string{"1.0.0 1.1.0 1.2.0", "1.2.0 1.1.0 1.0.0"}[i%2]))
	}
	for _, c := range children {
		c.begin()
	}
	for _, c := range children {
		c.await("installed")
	}
	equal(t, len(s.Requests(".zip")), 3)

	for _, c := range children[1:] {
		c.end()
	}
	removed, err := PruneCache(dir, nil)
	must(t, err)
	equal(t, removed, nil)

	children[0].kill()
	removed, err = PruneCache(dir, nil)
	must(t, err)
	equal(t, len(removed), 3)
}

func TestKillInMidDownload(t *testing.T) {
	t.Parallel()
	for name, next := range map[string]func(*testing.T, *testregistry.Server, string){
		"prune sweeps up": func(t *testing.T, _ *testregistry.Server, dir string) {
			_, err := PruneCache(dir, func(Entry) bool { return true })
			must(t, err)
			equal(t, payload(t, dir), nil)
		},
		"the next run installs": func(t *testing.T, s *testregistry.Server, dir string) {
			equal(t, installed(t, open(t, Options{Env: s.Env(), CacheDir: dir}), widget, "1.0.0"), "1.0.0")
			equal(t, len(payload(t, dir)), 1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, dir := site(t, "1.0.0"), t.TempDir()
			s.Inject(".zip", 1, testregistry.Stall())
			c := startChild(t, s, dir, "1.0.0")
			c.begin()
			c.await("downloading")
			_, err := PruneCache(dir, nil)
			must(t, err)
			equal(t, len(payload(t, dir)), 1) // a live download is no debris

			c.kill()
			entries, err := ListCache(dir)
			must(t, err)
			equal(t, entries, nil)
			next(t, s, dir)
		})
	}
}

func TestLargeProviderIsStreamed(t *testing.T) {
	t.Parallel()
	checkStreamed(t, 96<<20)
}

// checkStreamed bounds all that a process ever allocates for an archive of that size, which also bounds its heap.
func checkStreamed(t *testing.T, size int64) {
	zeros := io.LimitReader(readerFunc(func(p []byte) (int, error) { return len(p), nil }), size)
	s, dir := site(t), t.TempDir()
	s.PublishProvider(testregistry.Provider{Source: widgetSource, Version: "1.0.0", Archive: testregistry.Zip(t, testregistry.File{Name: "terraform-provider-widget", Content: zeros})})
	c := startChild(t, s, dir, "1.0.0")
	c.begin()
	var allocated int64
	_, err := fmt.Sscan(c.await("installed"), &allocated)
	must(t, err)
	c.end()
	t.Logf("installing %d MiB allocated %.1f MiB in all", size>>20, float64(allocated)/(1<<20))
	if allocated > 32<<20 {
		t.Error("that is more than 32 MiB")
	}
	entries, err := ListCache(dir)
	must(t, err)
	equal(t, entries[0].Size, size)
}
