package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/scenario"
)

// workload is one search that both sides run.
type workload struct {
	name, fixture, provider string
	good, bad, answer       string
	// from is the release that applies, if the candidates only plan.
	from string
	// slow adds a resource that takes eight seconds to create.
	slow bool
	// standIn is the API that the fixture needs, if any.
	standIn string
	flags   []string
	// live, if set, takes the place of the fixture. It lays out a module with real state, which trials only plan against.
	live func(bench, workload) (track, error)
}

// track is what both sides run on.
type track struct {
	offered, core string
	versions      []string
	// shared is for both sides' environment, and baseline for that of git bisect alone.
	shared, baseline []string
	stop             func()
}

func (t track) module() string { return filepath.Join(t.offered, "module") }

func (t track) terraform() string {
	return filepath.Join(t.offered, "cores/terraform", t.core, "terraform")
}

var workloads = []workload{
	{name: "small", fixture: "random-long-password", provider: "random", good: "2.2.0", bad: "3.5.0", answer: "3.5.0"},
	{name: "big", fixture: "google-function-unknown-env", provider: "google", good: "5.33.0", bad: "5.41.0", answer: "5.38.0", standIn: "cloudfunctions"},
	{name: "slow-create", fixture: "random-long-password", provider: "random", good: "2.2.0", bad: "3.5.0", answer: "3.5.0", slow: true, flags: []string{"--parallel", "12"}},
	{name: "slow-upgrade", fixture: "tls-max-path-length-upgrade", provider: "tls", good: "4.0.4", bad: "4.2.0", answer: "4.2.0", slow: true, from: "4.0.4"},
	{name: "one-at-a-time", fixture: "random-long-password", provider: "random", good: "2.2.0", bad: "3.5.0", answer: "3.5.0", slow: true},
	{name: "estate", provider: "random", good: "3.1.0", bad: "3.64.0", answer: "3.41.0", live: bench.estate},
	{name: "aws", provider: "aws", good: "5.65.0", bad: "5.70.0", answer: "5.69.0", live: bench.liveAWS},
}

const slowResource = "resource \"terraform_data\" \"slow\" {\n  provisioner \"local-exec\" {\n    command = \"sleep 8\"\n  }\n}\n"

// race runs the two in turn three times, and prints the run with the median ratio.
func (b bench) race(w workload) error {
	lay := w.live
	if lay == nil {
		lay = bench.fromFixture
	}
	t, err := lay(b, w)
	if t.stop != nil {
		defer t.stop()
	}
	if err != nil {
		return err
	}
	script, err := filepath.Abs("internal/testing/bench/baseline.sh")
	if err != nil {
		return err
	}
	versions := t.versions[slices.Index(t.versions, w.good) : slices.Index(t.versions, w.bad)+1]
	env := slices.Concat(os.Environ(), t.shared, t.baseline, []string{
		"TERRAFORM=" + t.terraform(), "MIRROR=" + filepath.Join(t.offered, "mirror"), "MODULE=" + t.module(),
		"TYPE=" + w.provider, "FROM=" + w.from, "VERSIONS=" + strings.Join(versions, " "),
	})
	args := append([]string{"bisect", t.module(), "--provider", w.provider, "--core-version", t.core, "--good", w.good, "--bad", w.bad, "--upgrade-from", w.from}, w.flags...)

	type heat struct{ theirs, ours cost }
	ratio := func(h heat) float64 { return h.theirs.wall.Seconds() / h.ours.wall.Seconds() }
	heats := make([]heat, 3)
	for i := range heats {
		h, baseline := &heats[i], exec.Command("sh", script)
		baseline.Env = env
		if h.theirs, err = measure(baseline); err != nil {
			return err
		}
		ours := b.command(t.offered, args...)
		ours.Env = append(os.Environ(), t.shared...)
		if h.ours, err = measure(ours); err != nil {
			return err
		}
		var result bisect.Result
		_ = json.Unmarshal(h.ours.stdout, &result)
		if found, _ := result.Regression(); string(found.After) != w.answer || strings.TrimSpace(string(h.theirs.stdout)) != w.answer {
			return fmt.Errorf("tfbisect answers %q and git bisect %q, not %s", found.After, h.theirs.stdout, w.answer)
		}
	}
	slices.SortFunc(heats, func(x, y heat) int { return cmp.Compare(ratio(x), ratio(y)) })
	h := heats[1]
	fmt.Printf("%-14s git bisect %.1f s, tfbisect %.1f s: %.2fx; %s\n", w.name, h.theirs.wall.Seconds(), h.ours.wall.Seconds(), ratio(h), h.ours.overhead())
	return nil
}

func (b bench) fromFixture(w workload) (t track, err error) {
	var c struct{ Releases map[string][]string }
	fixture := filepath.Join("fixtures", w.fixture)
	text, err := os.ReadFile(filepath.Join(fixture, "case.json"))
	if err = errors.Join(err, json.Unmarshal(text, &c)); err != nil {
		return t, err
	}
	t.core, t.versions = c.Releases["terraform"][0], c.Releases[w.provider]
	if t.offered, err = b.offer(w.name, "terraform="+t.core, w.provider+"="+strings.Join(t.versions, ",")); err != nil {
		return t, err
	}
	t.baseline, t.stop, err = b.prepare(w, fixture, t.module())
	return t, err
}

// prepare copies the fixture. If that needs a stand-in, it starts one for the baseline and returns the variables that lead to it.
func (b bench) prepare(w workload, fixture, module string) (env []string, stop func(), err error) {
	if err = os.CopyFS(module, os.DirFS(fixture)); err == nil && w.slow {
		err = os.WriteFile(filepath.Join(module, "slow.tf"), []byte(slowResource), 0o600)
	}
	file := filepath.Join(module, scenario.FileName)
	if err != nil || w.standIn == "" {
		return env, stop, errors.Join(err, os.Remove(file))
	}
	sc, err := scenario.Load(module)
	if err != nil {
		return env, stop, err
	}
	server := exec.Command(filepath.Join(b.dir, "standin"), w.standIn)
	sc.Services[0].Command = server.Args
	stdout, err := server.StdoutPipe()
	if err = errors.Join(err, os.WriteFile(file, sc.HCL(), 0o600), server.Start()); err != nil {
		return env, stop, err
	}
	url, err := bufio.NewReader(stdout).ReadString('\n')
	url = strings.TrimSpace(url)
	env = append(env, "APPLY_ONLY=1", "TF_VAR_endpoint="+url, "TF_VAR_name=baseline", "HTTPS_PROXY="+url, "HTTP_PROXY="+url,
		"GCE_METADATA_HOST="+strings.TrimPrefix(url, "http://"))
	return env, func() { _, _ = server.Process.Kill(), server.Wait() }, err
}
