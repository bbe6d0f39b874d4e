package e2e_test

import (
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/internal/testing/testregistry"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
	"github.com/tfbisect/tfbisect/release"
)

var ends = []string{"bisect", "--good", "1.0.0", "--bad", "1.4.0", "--parallel", "1"}

// troubled makes 1.3.0 the first bad release, and lets trouble say what else goes wrong with the nth creation.
func (w *world) troubled(trouble func(n int32, c call) fault) {
	var creations atomic.Int32
	w.cloud.OnCall(func(c call) fault {
		if c.Op != testcloud.OpCreate {
			return fault{}
		}
		if f := trouble(creations.Add(1), c); f != (fault{}) || c.Version.Compare("1.3.0") < 0 {
			return f
		}
		return fault{Error: "Creating thing", Detail: "the bug shows"}
	})
}

func TestPassingTroubleIsRetried(t *testing.T) {
	for name, message := range map[string]string{
		"throttling": "api error ThrottlingException: Rate exceeded",
		"quota":      "googleapi: Error 403: Quota 'THINGS' exceeded. Limit: 8",
		"network":    `Post "http://127.0.0.1:9/": dial tcp 127.0.0.1:9: connect: connection refused`,
		"collision":  "",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 5, files{"main.tf": requires + named})
			var taken []string
			w.troubled(func(n int32, c call) fault {
				if n == 3 && message == "" {
					taken = append(taken, c.Name)
					w.cloud.Put(c.Name, "a colleague's")
				}
				return map[bool]fault{true: {Error: "Creating thing", Detail: message}}[n == 3 && message != ""]
			})
			// The trouble fits the failure that is looked for, and still may not count.
			r := w.json(0, append(ends, byTrial, "--fail-on", "error")...)
			if r.Boundaries[0].After != "1.3.0" || r.Trials[2].Verdict != bisect.Untestable || r.Trials[3].Purpose != "retry" {
				t.Errorf("%+v\n%+v", r.Boundaries, r.Trials)
			}
			w.holds(taken...)
		})
	}
}

func TestExpiredCredentialsStopTheSearchAndResumeGoesOn(t *testing.T) {
	w := newWorld(t, 5, files{"main.tf": requires + thing})
	w.troubled(func(n int32, _ call) fault {
		return map[bool]fault{true: {Error: "ExpiredToken: The security token included in the request is expired"}}[n > 3]
	})
	w.run(ends...).exits(3).says("No answer", "ExpiredToken", "the good end, 1.0.0, now fails too", "--resume").hides("broke it")
	w.troubled(func(int32, call) fault { return fault{} })
	before := w.count(testcloud.OpCreate)
	if r := w.finds("1.2.0", "1.3.0", append(ends, "--resume")...); w.count(testcloud.OpCreate)-before != len(r.Trials)-3 {
		t.Errorf("%d of %d trials were run", w.count(testcloud.OpCreate)-before, len(r.Trials))
	}
}

func TestResumeAfterAKillRepeatsNoFinishedTrial(t *testing.T) {
	w := newWorld(t, 5, files{"main.tf": requires + thing})
	interrupt := func() {
		var reached atomic.Bool
		w.troubled(func(n int32, _ call) fault {
			reached.Store(n == 3)
			return fault{Hang: n == 3}
		})
		p := w.start(ends...)
		w.until("the third trial", reached.Load)
		p.signal(os.Kill)
		p.wait()
		w.run("cleanup", "--forget").exits(0)
		w.troubled(func(int32, call) fault { return fault{} })
	}
	repeated := func() int {
		before := w.count(testcloud.OpCreate)
		r := w.finds("1.2.0", "1.3.0", append(ends, "--resume")...)
		return len(r.Trials) - (w.count(testcloud.OpCreate) - before)
	}
	if interrupt(); repeated() != 2 {
		t.Error("the two finished trials were not reused")
	}
	if repeated() != 0 {
		t.Error("a finished search was reused")
	}
	interrupt()
	if w.write(files{"other.tf": "# edited\n"}); repeated() != 0 {
		t.Error("trials of another module were reused")
	}
}

func TestDriftInMidSearchStopsIt(t *testing.T) {
	w := newWorld(t, 5, files{"main.tf": requires + thing, "terraform.tfstate": state("x", "v")})
	w.cloud.Put("x", "v")
	var reads atomic.Int32
	w.cloud.OnCall(func(c call) fault {
		if c.Op == testcloud.OpRead && reads.Add(1) == 4 {
			w.cloud.Put("x", "a colleague's")
		}
		return fault{Drift: map[bool]string{true: "V"}[from(c, testcloud.OpRead, "1.4.0")]}
	})
	w.run(ends...).exits(3).says("the world has changed").hides("broke it")
}

func TestFlakyFailure(t *testing.T) {
	w := newWorld(t, 3, files{"main.tf": requires + thing})
	var plans atomic.Int32
	w.cloud.OnCall(func(c call) fault {
		return fault{Error: map[bool]string{true: "Lost a race"}[from(c, testcloud.OpPlan, "1.1.0") && plans.Add(1)%3 != 0]}
	})
	args := []string{"bisect", "--plan-only", "--good", "1.0.0", "--parallel", "1"}
	w.run(args...).exits(3).says("disagree", "--flaky").hides("broke it")
	if r := w.finds("1.0.0", "1.1.0", append(args, "--flaky")...); r.Flaky.Confidence < 0.99 || r.Flaky.Rate > 0.9 {
		t.Errorf("%+v", r.Flaky)
	}
}

func TestFullDiskIsNoVerdict(t *testing.T) {
	// Not every system has a device that is always full.
	write := map[bool]string{true: "cat main.tf >/dev/full", false: "echo No space left on device; false"}[exists("/dev/full")]
	w := newWorld(t, 2, files{"main.tf": requires + thing + "resource \"terraform_data\" \"f\" {\n  provisioner \"local-exec\" {\n    command = \"" + write + "\"\n  }\n}\n"})
	w.run("run", "--fail-on", "error").exits(3).says("untestable", "No space left", "the disk of "+w.cache+" is full")
	w.holds()
}

func TestDownloadsThatFailAreNeverBad(t *testing.T) {
	w := newWorld(t, 0, files{"main.tf": "resource \"random_password\" \"token\" {\n  length = 96\n}\n"})
	site := testregistry.New(t)
	for _, v := range []release.Version{"3.4.2", "3.4.3", "3.5.0"} {
		site.AddProvider("hashicorp/random", string(v), testreleases.Provider(t, "random", v))
	}
	site.RequireToken("registry-token-1234")
	site.Inject("3.4.3_SHA256SUMS", testregistry.Always, testregistry.Status(404))
	w.env, w.sources.Mirror = append(append(w.env, site.Env()...), "TF_TOKEN_registry_terraform_io=registry-token-1234"), ""
	r := w.json(3, "bisect")
	if r.Outcome != bisect.Ambiguous || !slices.Equal(r.Boundaries[0].Untested, []release.Version{"3.4.3"}) {
		t.Errorf("%s %+v", r.Outcome, r.Boundaries)
	}
}

func TestPruneKeepsWhatTheLedgerNeeds(t *testing.T) {
	w := newWorld(t, 0, files{"main.tf": requires + thing})
	site := testregistry.New(t)
	for _, v := range testcloud.Versions(2) {
		dir := t.TempDir()
		w.must(os.Link(testcloud.ProviderBinary(t), filepath.Join(dir, "terraform-provider-acme_v"+string(v))))
		site.AddProvider("example/acme", string(v), dir)
	}
	w.env, w.sources.Mirror = append(w.env, site.Env()...), ""
	w.breaks(testcloud.OpDelete, "1.0.0", fault{Error: "Not now"})
	w.run("run", "--version", "1.1.0").exits(4)
	w.run("cache", "prune").exits(0).says("1.0.0", "1 releases removed")
	w.cloud.OnCall(func(call) fault { return fault{} })
	site.Inject(".zip", testregistry.Always, testregistry.Status(404))
	w.run("cleanup").exits(0)
	w.holds()
}
