package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
	"github.com/tfbisect/tfbisect/release"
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
	// slots is how many trials tfbisect runs at once, if that is not one for each processor.
	slots int
	// failsInApply is set if a bad release gets no further than that step, and waits if trials mostly wait for the cloud.
	failsInApply, waits bool
	// live, if set, takes the place of the fixture. It lays out a module with real state, which trials only plan against.
	live func(*testing.T, workload) track
}

// track is what both sides run on.
type track struct {
	*bench
	versions []release.Version
	// held are the releases of the module's other providers.
	held map[release.Provider]release.Version
	// baseline is for the environment of git bisect alone.
	baseline []string
}

var awsWorkload = workload{name: "aws", provider: "aws", good: "5.65.0", bad: "5.69.0", answer: "5.69.0", live: liveAWS, slots: 2}

// workloads lists those that are raced.
func workloads() []workload {
	small := workload{name: "small", fixture: "random-long-password", provider: "random", good: "2.2.0", bad: "3.5.0", answer: "3.5.0", failsInApply: true}
	slow := func(name string, slots int, flags ...string) workload {
		w := small
		w.name, w.slow, w.waits, w.slots, w.flags = name, true, true, slots, flags
		return w
	}
	return []workload{
		small, slow("slow-create", 12, "--parallel", "12"), slow("one-at-a-time", 1), awsWorkload,
		{name: "big", fixture: "google-function-unknown-env", provider: "google", good: "5.33.0", bad: "5.41.0", answer: "5.38.0", standIn: "cloudfunctions", failsInApply: true},
		{name: "slow-upgrade", fixture: "tls-max-path-length-upgrade", provider: "tls", good: "4.0.4", bad: "4.2.0", answer: "4.2.0", from: "4.0.4", slow: true, waits: true},
		{name: "estate", provider: "random", good: "3.1.0", bad: "3.64.0", answer: "3.41.0", live: estate, slots: 2, waits: true},
	}
}

// heat is one run of tfbisect, and one of what it is held against.
type heat struct{ theirs, ours cost }

func (h heat) ratio() float64 { return h.theirs.wall.Seconds() / h.ours.wall.Seconds() }

func byRatio(x, y heat) int { return cmp.Compare(x.ratio(), y.ratio()) }

const slowResource = "resource \"terraform_data\" \"slow\" {\n  provisioner \"local-exec\" {\n    command = \"sleep 8\"\n  }\n}\n"

// race runs the two and the floor in turn three times. It prints the run with the median ratio, and the median ratio to the floor.
func (w workload) race(t *testing.T) {
	lay := w.live
	if lay == nil {
		lay = fromFixture
	}
	on := lay(t, w)
	versions := on.versions[slices.Index(on.versions, release.Version(w.good)) : slices.Index(on.versions, release.Version(w.bad))+1]
	env := slices.Concat(on.env, on.baseline, []string{
		"TERRAFORM=" + testreleases.Core(t, release.Terraform, on.core), "MIRROR=" + on.Mirror, "MODULE=" + on.dir,
		"TYPE=" + w.provider, "FROM=" + w.from, "VERSIONS=" + strings.Trim(fmt.Sprint(versions), "[]"),
	})
	args := append([]string{"bisect", "--provider", w.provider, "--core-version", string(on.core), "--good", w.good, "--bad", w.bad, "--upgrade-from", w.from}, w.flags...)

	firstBad := slices.Index(versions, release.Version(w.answer))
	whole := needed(versions, firstBad)
	if w.waits {
		whole = decisive(versions, firstBad)
	}
	var heats []heat
	var overFloor []float64
	for range 3 {
		baseline := on.command("sh", filepath.Join(testreleases.Root(t), "internal/testing/bench/baseline.sh"))
		baseline.Env = env
		h := heat{on.measure(baseline), on.measure(on.search(args...))}
		var result bisect.Result
		on.must(json.Unmarshal(h.ours.stdout, &result))
		if found, _ := result.Regression(); string(found.After) != w.answer || strings.TrimSpace(string(h.theirs.stdout)) != w.answer {
			t.Fatalf("tfbisect answers %q and git bisect %q, not %s", found.After, h.theirs.stdout, w.answer)
		}
		floor := on.floor(w, result, whole)
		heats, overFloor = append(heats, h), append(overFloor, h.ours.wall.Seconds()/floor.Seconds())
	}
	slices.SortFunc(heats, byRatio)
	slices.Sort(overFloor)
	h := heats[1]
	fmt.Printf("%-14s git bisect %.1f s, tfbisect %.1f s: %.2fx; %.2f times the floor of %d trials; %s\n",
		w.name, h.theirs.wall.Seconds(), h.ours.wall.Seconds(), h.ratio(), overFloor[1], len(whole), h.ours.overhead())
}

func fromFixture(t *testing.T, w workload) track {
	var c struct{ Releases releases }
	fixture := filepath.Join(testreleases.Root(t), "fixtures", w.fixture)
	text, err := os.ReadFile(filepath.Join(fixture, "case.json"))
	if err := errors.Join(err, json.Unmarshal(text, &c)); err != nil {
		t.Fatal(err)
	}
	on := track{versions: c.Releases[w.provider]}
	on.bench = newBench(t, releases{"terraform": c.Releases["terraform"][:1], w.provider: on.versions})
	on.must(os.CopyFS(on.dir, os.DirFS(fixture)))
	if w.slow {
		on.write("slow.tf", slowResource)
	}
	if w.standIn == "" {
		on.remove(scenario.FileName)
	} else {
		on.baseline = on.useStandIn(w.standIn)
	}
	return on
}

// useStandIn makes a built stand-in the scenario's service. It starts one for the baseline, and returns the variables that lead to it.
func (b *bench) useStandIn(api string) []string {
	server := b.command(testreleases.Build(b, "fixtures/standin"), api)
	sc, err := scenario.Load(b.dir)
	b.must(err)
	sc.Services[0].Command = server.Args
	b.write(scenario.FileName, string(sc.HCL()))
	stdout, err := server.StdoutPipe()
	b.must(err)
	b.start(server)
	url, err := bufio.NewReader(stdout).ReadString('\n')
	b.must(err)
	url = strings.TrimSpace(url)
	return []string{
		"APPLY_ONLY=1", "TF_VAR_endpoint=" + url, "TF_VAR_name=baseline", "HTTPS_PROXY=" + url, "HTTP_PROXY=" + url,
		"GCE_METADATA_HOST=" + strings.TrimPrefix(url, "http://"),
	}
}
