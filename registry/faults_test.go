package registry

import (
	"archive/zip"
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tfbisect/tfbisect/internal/testing/testregistry"
	"github.com/tfbisect/tfbisect/release"
)

// route is one way of getting a release, so that each fault is tried on all of them.
type route struct {
	name       string
	core       release.Core // empty for a provider
	mirror     bool
	archive    string // the end of its archive's path
	executable string
}

var routes = []route{
	{name: "registry", archive: ".zip", executable: "terraform-provider-widget_v1.0.0"},
	{name: "network mirror", mirror: true, archive: ".zip", executable: "terraform-provider-widget_v1.0.0"},
	{name: "terraform", core: release.Terraform, archive: ".zip", executable: executableName(release.Terraform)},
	{name: "opentofu", core: release.OpenTofu, archive: ".tar.gz", executable: executableName(release.OpenTofu)},
}

// content is long enough that the middle of an archive lies within it.
var content = strings.Repeat("executable ", 1000)

func (r route) pack(t *testing.T, files ...testregistry.File) string {
	if r.core == release.OpenTofu {
		return testregistry.Tarball(t, files...)
	}
	return testregistry.Zip(t, files...)
}

// serve publishes the archive, or a sound one if it is "", as release 1.0.0.
func (r route) serve(t *testing.T, archive string) *testregistry.Server {
	if archive == "" {
		archive = r.pack(t, testregistry.Text(r.executable, content))
	}
	s := site(t)
	if r.core == "" {
		s.PublishProvider(testregistry.Provider{Source: widgetSource, Version: "1.0.0", Archive: archive})
	} else {
		s.PublishCore(testregistry.Core{Core: r.core, Version: "1.0.0", Archive: archive})
	}
	return s
}

func (r route) open(t *testing.T, s *testregistry.Server, cacheDir string) *Client {
	opts := Options{Core: r.core, Env: s.Env(), CacheDir: cacheDir}
	if r.mirror {
		opts.Mirror = s.MirrorURL()
	}
	return open(t, opts)
}

func (r route) install(t *testing.T, c *Client) (executable string, err error) {
	if r.core != "" {
		return c.InstallCore(t.Context(), "1.0.0")
	}
	dir, err := c.InstallProvider(t.Context(), widget, "1.0.0")
	return filepath.Join(dir, r.executable), err
}

func (r route) mustInstall(t *testing.T, c *Client) {
	t.Helper()
	executable, err := r.install(t, c)
	must(t, err)
	if read(t, executable) != content || !isExecutable(executable) {
		t.Errorf("%s is not what was published", executable)
	}
}

func eachRoute(t *testing.T, name string, test func(*testing.T, route)) {
	for _, r := range routes {
		t.Run(name+"/"+r.name, func(t *testing.T) {
			t.Parallel()
			test(t, r)
		})
	}
}

func TestPassingFaults(t *testing.T) {
	t.Parallel()
	for words, fault := range map[string]testregistry.Fault{
		"unexpected EOF":            testregistry.Truncate(),
		"500 Internal Server Error": testregistry.Status(http.StatusInternalServerError),
		"429 Too Many Requests":     testregistry.Status(http.StatusTooManyRequests),
		"redirects":                 testregistry.Status(http.StatusFound, "Location", "?signature="+testregistry.URLSecret),
		"Location header":           testregistry.Status(http.StatusFound, "Location", "/%zz?signature="+testregistry.URLSecret),
	} {
		eachRoute(t, words, func(t *testing.T, r route) {
			s := r.serve(t, "")
			c := r.open(t, s, "")
			s.Inject(r.archive, testregistry.Always, fault)
			_, err := r.install(t, c)
			wantError(t, err, nil, words)
			equal(t, payload(t, c.CacheDir()), nil)

			// The same client tries anew, and gets past a fault that ends.
			s.Heal()
			s.Inject(r.archive, 2, fault)
			r.mustInstall(t, c)
		})
	}
}

func TestStalledReplies(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]testregistry.Fault{
		"body":   testregistry.Stall(),
		"header": func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := routes[0]
			s := r.serve(t, "")
			s.Inject(r.archive, testregistry.Always, fault)
			c := r.open(t, s, "")
			c.web.stall = 100 * time.Millisecond
			_, err := r.install(t, c)
			wantError(t, err, nil, "the server stopped sending for 100ms (tried 4 times)")
			equal(t, payload(t, c.CacheDir()), nil)
		})
	}
}

func TestWaitsBetweenAttempts(t *testing.T) {
	t.Parallel()
	s := site(t, "1.0.0")
	s.Inject("/versions", 2, testregistry.Status(http.StatusBadGateway))
	s.Inject("/versions", 1, testregistry.Status(http.StatusTooManyRequests, "Retry-After", "42"))
	s.Inject(".zip", 1, testregistry.Status(http.StatusTooManyRequests, "Retry-After", "3600"))
	c := open(t, Options{Env: s.Env()})
	var waits []time.Duration
	c.web.sleep = func(_ context.Context, d time.Duration) error {
		waits = append(waits, d)
		return nil
	}
	equal(t, listed(t, c, widget), []release.Version{"1.0.0"})
	_, err := c.InstallProvider(t.Context(), widget, "1.0.0")
	wantError(t, err, nil, "try again in 1h0m0s")
	equal(t, waits, []time.Duration{500 * time.Millisecond, time.Second, 42 * time.Second})
}

func TestLastingFaults(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		suffix func(route) string // "" where the route has no such file
		fault  testregistry.Fault
		words  string
	}{
		"missing archive":   {archivePath, testregistry.Status(http.StatusNotFound), "404 Not Found"},
		"altered archive":   {archivePath, testregistry.Alter(), "checksum"},
		"short archive":     {archivePath, testregistry.Body("PK"), "its archive"},
		"altered checksums": {signed("SHA256SUMS"), testregistry.Alter(), "signature"},
		"altered signature": {signed("sig"), testregistry.Alter(), "signature"},
		"missing signature": {signed("sig"), testregistry.Status(http.StatusNotFound), "404 Not Found"},
	} {
		for _, r := range routes {
			if tc.suffix(r) == "" {
				continue
			}
			t.Run(name+"/"+r.name, func(t *testing.T) {
				t.Parallel()
				s := r.serve(t, "")
				s.Inject(tc.suffix(r), 1, tc.fault)
				c := r.open(t, s, "")
				_, err := r.install(t, c)
				wantError(t, err, ErrUnavailable, tc.words)
				equal(t, payload(t, c.CacheDir()), nil)
				r.mustInstall(t, r.open(t, s, c.CacheDir()))
			})
		}
	}
}

func archivePath(r route) string { return r.archive }

func signed(suffix string) func(route) string {
	return func(r route) string {
		if r.mirror {
			return ""
		}
		return suffix
	}
}

func TestUnsafeArchives(t *testing.T) {
	t.Parallel()
	for name, words := range map[string]string{
		"../../../escaped": "leaves its folder",
		"a/../../escaped":  "leaves its folder",
		`..\escaped`:       "leaves its folder",
		"/dev/null/abs":    "leaves its folder",
		"LICENSE":          "twice",
		"LICENSE/below":    "twice",
	} {
		eachRoute(t, name, func(t *testing.T, r route) {
			s := r.serve(t, r.pack(t, testregistry.Text(r.executable, content), testregistry.Text("LICENSE", ""), testregistry.Text(name, "x")))
			c := r.open(t, s, "")
			_, err := r.install(t, c)
			wantError(t, err, ErrUnavailable, words)
			equal(t, payload(t, c.CacheDir()), nil)
		})
	}
	eachRoute(t, "no executable", func(t *testing.T, r route) {
		_, err := r.install(t, r.open(t, r.serve(t, r.pack(t, testregistry.Text("README", "x"))), ""))
		wantError(t, err, ErrUnavailable, "no executable")
	})
	eachRoute(t, "download past the limit", func(t *testing.T, r route) {
		c := r.open(t, r.serve(t, ""), "")
		c.cache.maxSize = int64(len(content))
		_, err := r.install(t, c)
		wantError(t, err, ErrUnavailable, "larger than the limit")
	})
}

func TestAReplyOfUnknownLengthIsLimited(t *testing.T) {
	t.Parallel()
	r := routes[0]
	s := r.serve(t, "")
	s.Inject(r.archive, testregistry.Always, testregistry.Body(content))
	c := r.open(t, s, "")
	c.cache.maxSize = int64(len(content)) - 1
	_, err := r.install(t, c)
	wantError(t, err, ErrUnavailable, "larger than the limit")
	equal(t, len(s.Requests(r.archive)), 1)
}

// rawZip writes a zip whose headers say what the test likes about content that is always the same.
func rawZip(t *testing.T, headers ...*zip.FileHeader) string {
	f, err := os.Create(filepath.Join(t.TempDir(), "raw.zip"))
	must(t, err)
	w := zip.NewWriter(f)
	for _, h := range headers {
		h.CompressedSize64 = 4
		entry, err := w.CreateRaw(h)
		must(t, err)
		_, err = entry.Write([]byte("/etc"))
		must(t, err)
	}
	must(t, w.Close())
	must(t, f.Close())
	return f.Name()
}

func TestZipLimits(t *testing.T) {
	t.Parallel()
	r := routes[0]
	many := make([]*zip.FileHeader, maxEntries+1)
	for i := range many {
		many[i] = &zip.FileHeader{Name: fmt.Sprint(i), UncompressedSize64: 4}
	}
	for name, tc := range map[string]struct {
		headers []*zip.FileHeader
		words   string
	}{
		"past 4 GiB in sum": {[]*zip.FileHeader{{Name: r.executable, UncompressedSize64: 2 << 30}, {Name: "b", UncompressedSize64: 2<<30 + 1}}, "limit of 4096 MiB"},
		"size overflows":    {[]*zip.FileHeader{{Name: r.executable, UncompressedSize64: 1 << 63}}, "limit of 4096 MiB"},
		"size understated":  {[]*zip.FileHeader{{Name: r.executable, UncompressedSize64: 1}}, "damaged"},
		"too many entries":  {many, "more than 10000 entries"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := r.open(t, r.serve(t, rawZip(t, tc.headers...)), "")
			_, err := r.install(t, c)
			wantError(t, err, ErrUnavailable, tc.words)
			equal(t, payload(t, c.CacheDir()), nil)
		})
	}
}

func TestLinkInZipBecomesAFile(t *testing.T) {
	t.Parallel()
	r := routes[0]
	link := &zip.FileHeader{Name: r.executable, UncompressedSize64: 4}
	link.SetMode(fs.ModeSymlink | 0o777)
	executable, err := r.install(t, r.open(t, r.serve(t, rawZip(t, link)), ""))
	must(t, err)
	equal(t, read(t, executable), "/etc")
}

func TestDiskTroubleIsNotTheReleasesFault(t *testing.T) {
	t.Parallel()
	eachRoute(t, "", func(t *testing.T, r route) {
		s := r.serve(t, "")
		c := r.open(t, s, "")
		// Taking the destination away makes every write fail, as a full disk would.
		s.Inject(r.archive, 1, func(w http.ResponseWriter, req *http.Request, next http.Handler) {
			dests, _ := filepath.Glob(filepath.Join(c.CacheDir(), stagingDir, "*", "package"))
			if len(dests) != 1 || os.Remove(dests[0]) != nil {
				t.Errorf("cannot remove %v", dests)
			}
			next.ServeHTTP(w, req)
		})
		_, err := r.install(t, c)
		wantError(t, err, nil, c.CacheDir())
		r.mustInstall(t, c)
	})
}
