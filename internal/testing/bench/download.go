package main

import (
	"archive/zip"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"

	"golang.org/x/time/rate"
)

const bytesPerSecond = 20e6

// download times the first check of a module through a slow network mirror: in a fresh clone, and after an init.
func (b bench) download() error {
	const locked, provider = "5.68.0", "registry.terraform.io/hashicorp/aws"
	offered, err := b.offer("download", "terraform=1.13.5", "aws="+locked+",5.69.0")
	if err != nil {
		return err
	}
	t, site := track{offered: offered, core: "1.13.5"}, filepath.Join(offered, "site")
	files := map[string]string{provider + "/index.json": `{"versions":{"5.68.0":{},"5.69.0":{}}}`}
	for _, v := range []string{locked, "5.69.0"} {
		platform := runtime.GOOS + "_" + runtime.GOARCH
		files[provider+"/"+v+".json"] = fmt.Sprintf(`{"archives":{%q:{"url":"%s.zip"}}}`, platform, v)
		err = errors.Join(err, writeFiles(site, files), pack(filepath.Join(offered, "mirror", provider, v, platform), filepath.Join(site, provider, v+".zip")))
	}
	config := "terraform {\n  required_providers {\n    aws = { source = \"hashicorp/aws\", version = \"%s\" }\n  }\n}\n" +
		strings.Replace(awsModule[:strings.Index(awsModule, `resource "aws_subnet"`)], "}", "skip_credentials_validation = true\nskip_requesting_account_id = true\n}", 1)
	initialise := exec.Command(t.terraform(), "init", "-plugin-dir", filepath.Join(offered, "mirror"))
	initialise.Dir, initialise.Env = t.module(), append(os.Environ(), "CHECKPOINT_DISABLE=1")
	err = errors.Join(err, writeFiles(t.module(), map[string]string{"main.tf": fmt.Sprintf(config, locked)}), initialise.Run())
	if err = errors.Join(err, writeFiles(t.module(), map[string]string{"main.tf": fmt.Sprintf(config, "~> 5.0")})); err != nil {
		return err
	}
	link := &slowLink{limiter: rate.NewLimiter(bytesPerSecond, 1<<20)}
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.FileServer(http.Dir(site)).ServeHTTP(throttled{w, r, link}, r)
	}))
	defer mirror.Close()
	for _, name := range []string{"after an init", "fresh clone"} {
		cmd := b.command(offered, "check", t.module(), "--plan-only", "--core-version", t.core)
		cmd.Args = append(cmd.Args, "--mirror", mirror.URL)
		c, err := measure(cmd)
		if err = errors.Join(err, os.RemoveAll(filepath.Join(t.module(), ".terraform"))); err != nil {
			return err
		}
		fmt.Printf("%-14s %.1f s, %d MB downloaded; %s\n", name, c.wall.Seconds(), link.sent.Swap(0)/1e6, c.overhead())
	}
	return nil
}

func pack(dir, archive string) error {
	file, err := os.Create(archive)
	if err != nil {
		return err
	}
	w := zip.NewWriter(file)
	return errors.Join(w.AddFS(os.DirFS(dir)), w.Close(), file.Close())
}

// slowLink is shared by all responses, as a line to the internet is.
type slowLink struct {
	limiter *rate.Limiter
	sent    atomic.Int64
}

type throttled struct {
	http.ResponseWriter
	request *http.Request
	link    *slowLink
}

func (t throttled) Write(p []byte) (int, error) {
	if err := t.link.limiter.WaitN(t.request.Context(), len(p)); err != nil {
		return 0, err
	}
	t.link.sent.Add(int64(len(p)))
	return t.ResponseWriter.Write(p)
}
