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
}

var workloads = []workload{
	{name: "small", fixture: "random-long-password", provider: "random", good: "2.2.0", bad: "3.5.0", answer: "3.5.0"},
	{name: "big", fixture: "google-function-unknown-env", provider: "google", good: "5.33.0", bad: "5.41.0", answer: "5.38.0", standIn: "cloudfunctions"},
	{name: "slow-create", fixture: "random-long-password", provider: "random", good: "2.2.0", bad: "3.5.0", answer: "3.5.0", slow: true, flags: []string{"--parallel", "12"}},
	{name: "slow-upgrade", fixture: "tls-max-path-length-upgrade", provider: "tls", good: "4.0.4", bad: "4.2.0", answer: "4.2.0", slow: true, from: "4.0.4"},
}

const slowResource = "resource \"terraform_data\" \"slow\" {\n  provisioner \"local-exec\" {\n    command = \"sleep 8\"\n  }\n}\n"

// race runs the two in turn three times, and prints the run with the median ratio.
func (b bench) race(w workload) error {
	var c struct{ Releases map[string][]string }
	fixture := filepath.Join("fixtures", w.fixture)
	text, err := os.ReadFile(filepath.Join(fixture, "case.json"))
	if err = errors.Join(err, json.Unmarshal(text, &c)); err != nil {
		return err
	}
	core, all := c.Releases["terraform"][0], c.Releases[w.provider]
	offered, err := b.offer(w.name, "terraform="+core, w.provider+"="+strings.Join(all, ","))
	if err != nil {
		return err
	}
	module := filepath.Join(offered, "module")
	env, stop, err := b.prepare(w, fixture, module)
	if err != nil {
		return err
	}
	defer stop()
	script, err := filepath.Abs("internal/testing/bench/baseline.sh")
	if err != nil {
		return err
	}
	env = append(env, "TERRAFORM="+filepath.Join(offered, "cores/terraform", core, "terraform"), "MIRROR="+filepath.Join(offered, "mirror"),
		"MODULE="+module, "TYPE="+w.provider, "FROM="+w.from, "VERSIONS="+strings.Join(all[slices.Index(all, w.good):slices.Index(all, w.bad)+1], " "))
	args := append([]string{"bisect", module, "--core-version", core, "--good", w.good, "--bad", w.bad, "--upgrade-from", w.from}, w.flags...)

	type heat struct{ theirs, ours cost }
	ratio := func(h heat) float64 { return h.theirs.wall.Seconds() / h.ours.wall.Seconds() }
	heats := make([]heat, 3)
	for i := range heats {
		h, baseline := &heats[i], exec.Command("sh", script)
		baseline.Env = env
		if h.theirs, err = measure(baseline); err != nil {
			return err
		}
		if h.ours, err = measure(b.command(offered, args...)); err != nil {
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

// prepare copies the fixture. It returns the baseline's environment, with a stand-in of its own if one is needed.
func (b bench) prepare(w workload, fixture, module string) (env []string, stop func(), err error) {
	env, stop = os.Environ(), func() {}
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
