package main

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/time/rate"

	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases/store"
	"github.com/tfbisect/tfbisect/release"
)

const bytesPerSecond = 20e6

// download times the first check of a module through a slow network mirror: after an init, and in a fresh clone.
func download(t *testing.T) {
	versions := []release.Version{"5.68.0", "5.69.0"}
	b := newBench(t, releases{"terraform": {"1.13.5"}, "aws": versions})
	vpc, _, _ := strings.Cut(awsModule, `resource "aws_subnet"`)
	b.write("main.tf", strings.Replace(vpc, "}", "skip_credentials_validation = true\nskip_requesting_account_id = true\n}", 1))
	b.pin("aws", "5.68.0")
	b.terraform("init", "-plugin-dir", b.Mirror)
	b.pin("aws", "~> 5.0")

	site := t.TempDir()
	b.must(os.WriteFile(filepath.Join(site, "index.json"), []byte(`{"versions":{"5.68.0":{},"5.69.0":{}}}`), 0o600))
	for _, v := range versions {
		stem := filepath.Join(site, string(v))
		b.must(os.WriteFile(stem+".json", fmt.Appendf(nil, `{"archives":{%q:{"url":"%s.zip"}}}`, store.Platform, v), 0o600))
		file, err := os.Create(stem + ".zip")
		b.must(err)
		w := zip.NewWriter(file)
		b.must(errors.Join(w.AddFS(os.DirFS(testreleases.Provider(t, "aws", v))), w.Close(), file.Close()))
	}
	// All responses share the limit, as they would a line to the internet.
	limiter := rate.NewLimiter(bytesPerSecond, 1<<20)
	var sent atomic.Int64
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeFile(throttled{w, limiter, &sent}, r, filepath.Join(site, filepath.Base(r.URL.Path)))
	}))
	defer mirror.Close()
	b.Mirror = mirror.URL
	for _, name := range []string{"after an init", "fresh clone"} {
		c := b.measure(b.search("check", "--plan-only", "--core-version", string(b.core)))
		fmt.Printf("%-14s %.1f s, %d MB downloaded; %s\n", name, c.wall.Seconds(), sent.Swap(0)/1e6, c.overhead())
		b.remove(".terraform")
	}
}

type throttled struct {
	http.ResponseWriter
	limiter *rate.Limiter
	sent    *atomic.Int64
}

func (t throttled) Write(p []byte) (int, error) {
	if err := t.limiter.WaitN(context.Background(), len(p)); err != nil {
		return 0, err
	}
	t.sent.Add(int64(len(p)))
	return t.ResponseWriter.Write(p)
}
