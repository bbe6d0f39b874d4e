//go:build slow

package e2e_test

import (
	"archive/zip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testcloud"
	"github.com/tfbisect/tfbisect/registry"
)

// A journal is found by its module's path, so the samples are written in a folder that is the same everywhere.
const samples = "/tmp/tfbisect-samples"

func sampleWorld(t *testing.T, name string) *world {
	w := newWorld(t, 5, nil)
	w.base = filepath.Join(samples, name)
	w.dir, w.cache = w.base, filepath.Join(samples, name+"-cache")
	w.write(files{"main.tf": requires + thing + second, ".terraform.lock.hcl": lock("example/acme", "1.0.0")})
	w.breaks(testcloud.OpPlan, "1.2.0", fault{Error: "Refused"})
	return w
}

func (w *world) keep(name, content string) {
	path := filepath.Join(samples, "out", name)
	w.must(os.MkdirAll(filepath.Dir(path), 0o755))
	w.must(os.WriteFile(path, []byte(content), 0o644))
}

func (w *world) keepFiles(name, dir string) {
	w.must(filepath.WalkDir(dir, func(path string, d os.DirEntry, err error) error {
		if rel, _ := filepath.Rel(dir, path); err == nil && d.Type().IsRegular() && !strings.Contains(rel, "plugins") && filepath.Ext(rel) != ".lock" && filepath.Ext(rel) != ".info" {
			content, _ := os.ReadFile(path)
			w.keep(filepath.Join(name, rel), strings.TrimRight(string(content), "\x00"))
		}
		return err
	}))
}

func TestSlowSampleResultAndHistory(t *testing.T) {
	w := sampleWorld(t, "results")
	w.keep("bisect.json", w.run("bisect", "--bad", "1.4.0", "--format", "json").exits(0).stdout)
	w.keep("check.json", w.run("check", "--history", filepath.Join(samples, "out", "history.json"), "--format", "json").exits(2).stdout)
}

func TestSlowSampleLedger(t *testing.T) {
	w := sampleWorld(t, "ledger")
	w.hangsOnSecond(fault{IgnoreStop: true})
	p := w.start("run")
	(&pool{world: w}).holder(workerProcess{cache: w.cache})
	p.signal(os.Kill)
	p.wait()
	w.keepFiles("ledger/runs", filepath.Join(w.cache, "runs"))
	w.run("cleanup")
}

func TestSlowSampleJournal(t *testing.T) {
	w := sampleWorld(t, "journal")
	w.cloud.OnCall(func(c call) fault {
		return map[string]fault{"1.2.0": {Hang: true}, "1.3.0": {Error: "Refused"}, "1.4.0": {Error: "Refused"}}[map[bool]string{true: string(c.Version)}[c.Op == testcloud.OpPlan]]
	})
	p := w.start("bisect", "--plan-only", "--good", "1.0.0", "--bad", "1.4.0", "--parallel", "1")
	w.until("two trials have ended", func() bool { return strings.Contains(p.stderr.String(), "1.0.0      good") })
	p.signal(os.Interrupt)
	p.wait()
	w.keepFiles("journal/journals", filepath.Join(w.cache, "journals"))
}

func TestSlowSampleCache(t *testing.T) {
	w := sampleWorld(t, "cache")
	w.write(files{"registry.terraform.io/example/acme/x": ""})
	archive, err := os.Create(filepath.Join(w.dir, "registry.terraform.io/example/acme/terraform-provider-acme_1.0.0_linux_amd64.zip"))
	w.must(err)
	packed := zip.NewWriter(archive)
	header := &zip.FileHeader{Name: "terraform-provider-acme_v1.0.0"}
	header.SetMode(0o755)
	file, _ := packed.CreateHeader(header)
	_, _ = file.Write([]byte("#!/bin/sh\n"))
	w.must(packed.Close())
	client, err := registry.Open(registry.Options{CacheDir: w.cache, Mirror: w.dir})
	w.must(err)
	_, err = client.InstallProvider(t.Context(), "registry.terraform.io/example/acme", "1.0.0")
	w.must(err)
	w.must(os.RemoveAll(filepath.Join(w.cache, "locks")))
	w.must(exec.Command("sh", "-c", `mkdir -p "$1" && cp -R "$0" "$1/cache"`, w.cache, filepath.Join(samples, "out")).Run())
}

func TestSlowSampleFleet(t *testing.T) {
	p := newPool(sampleWorld(t, "fleet"))
	host, _ := os.Hostname()
	names, _ := filepath.Abs(filepath.Join(p.cache, "workers"))
	p.worker(p.cache).kill()
	p.must(exec.Command("sh", "-c", `for f in "$0"/*/1; do printf worker > "$f"; done`, names).Run())
	p.worker(p.cache)
	for _, command := range [][]string{{"bisect", "--bad", "1.4.0"}, {"sweep"}, {"check"}} {
		r := p.client.run(p.remote(append(command, "--format", "json")...)...)
		id := regexp.MustCompile(`The run's id is (\S+)\.`).FindStringSubmatch(r.stderr)[1]
		history, err := p.server.Command("workflow", "show", "--workflow-id", id+"/0", "--output", "json").Output()
		p.must(err)
		p.keep("fleet/"+command[0]+".history.json", strings.NewReplacer("@"+host, "@host", `"`+host+":", `"host:`).Replace(string(history)))
		p.keep("fleet/"+command[0]+".json", r.stdout)
	}
}
