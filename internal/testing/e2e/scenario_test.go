package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
	"github.com/tfbisect/tfbisect/release"
)

func TestEveryKindOfStep(t *testing.T) {
	w := newWorld(t, 2, files{
		"main.tf":       requires + strings.Replace(named, `"v"`, "var.value", 1) + "variable \"value\" {\n  default = \"v\"\n}\n",
		"old.tf":        "resource \"acme_thing\" \"old\" {\n  name = \"${var.name}-old\"\n}\n",
		"second/new.tf": "resource \"acme_thing\" \"new\" {\n  name = \"${var.name}-new\"\n}\n",
		"tfbisect.hcl": `
variables = { name = "n-${trial.id}" }
step "apply" {
  version = "1.0.0"
  target  = ["acme_thing.x"]
}
step "validate" {}
step "apply" {}
step "refresh" {}
step "forget" { address = "acme_thing.x" }
step "import" {
  address = "acme_thing.x"
  id      = "n-${trial.id}"
}
step "plan" {
  dir       = "second"
  remove    = ["old.tf"]
  variables = { value = "edited" }
  refresh   = false
}
`})
	var got []string
	for _, f := range w.json(0, "run", "--version", "1.1.0").Trials[0].Findings {
		got = append(got, fmt.Sprint(f.Step, " ", f.Line()))
	}
	if slices.Sort(got); !slices.Equal(got, []string{"6 acme_thing.new is created", "6 acme_thing.old is deleted", "6 acme_thing.x is updated (value)"}) {
		t.Errorf("findings: %q", got)
	}
	created := slices.DeleteFunc(w.cloud.Calls(), func(c call) bool { return c.Op != testcloud.OpCreate })
	if len(created) != 2 || created[0].Version != "1.0.0" || created[1].Version != "1.1.0" || created[1].Name != created[0].Name+"-old" {
		t.Errorf("created: %+v", created)
	}
	// What was forgotten, and then imported, is still the trial's own to destroy.
	w.holds()
}

func TestWhatARemovedBlockForgetsIsDestroyed(t *testing.T) {
	w := newWorld(t, 1, files{
		"main.tf": requires + thing, "gone/main.tf": requires + "removed {\n  from = acme_thing.x\n  lifecycle {\n    destroy = false\n  }\n}\n",
		"tfbisect.hcl": "step \"apply\" {}\nstep \"apply\" {\n  dir = \"gone\"\n}\n",
	})
	w.run("run").exits(0).says("is good")
	w.holds()
}

func TestOverlayAtTheBoundaryIsSaid(t *testing.T) {
	w := newWorld(t, 3, files{
		"main.tf": requires + thing, "v2/main.tf": requires + strings.Replace(thing, `"v"`, `"refused"`, 1),
		"tfbisect.hcl": "overlay {\n  versions = \">= 1.2\"\n  dir      = \"v2\"\n}\nstep \"plan\" {}\n",
	})
	w.cloud.OnCall(func(c call) fault { return fault{Error: map[bool]string{true: "Refused"}[c.Value == "refused"]} })
	r := w.finds("1.1.0", "1.2.0", "bisect")
	if contains(t, strings.Join(r.Failure.Explanation, " "), "configuration changed"); !r.Boundaries[0].ConfigurationChanged {
		t.Error("the boundary does not say so")
	}
}

func TestLockstepLeavesOutWhatOneLacks(t *testing.T) {
	w := newWorld(t, 5, files{
		"main.tf": requires + thing + "module \"m\" {\n  source = \"./m\"\n}\n",
		"m/main.tf": "terraform {\n  required_providers {\n    acme-beta = { source = \"example/acme-beta\", version = \"1.0.0\" }\n  }\n}\n" +
			"resource \"acme_thing\" \"b\" {\n  provider = acme-beta\n  name     = \"b\"\n}\n",
	})
	w.cloud.Offer(t, w.sources, "acme-beta", "1.0.0", "1.1.0", "1.3.0", "1.4.0", "1.5.0")
	w.cloud.OnCall(func(c call) fault {
		return fault{Error: map[bool]string{true: "Refused"}[c.Provider == "acme-beta" && from(c, testcloud.OpPlan, "1.3.0")]}
	})
	r := w.finds("1.1.0", "1.3.0", "bisect", "--provider", "example/acme", "--lockstep", "example/acme-beta", "--plan-only", "--bad", "1.4.0")
	contains(t, fmt.Sprint(r.LeftOut), "1.2.0 example/acme-beta, which moves with it, has no such release", "1.5.0 only example/acme-beta")
	contains(t, r.Advice[0].HCL, "acme = {", "acme-beta = {")
}

func TestGoogleAndGoogleBetaMoveTogetherUnasked(t *testing.T) {
	w := newWorld(t, 0, files{"main.tf": "provider \"google\" {}\nprovider \"google-beta\" {}\n"})
	for name, versions := range map[string][]string{"google": {"5.0.0", "5.1.0"}, "google-beta": {"5.0.0"}} {
		for _, v := range versions {
			// Listing releases runs none, so any provider's files will do.
			target, _ := filepath.Glob(filepath.Join(testreleases.Provider(t, "null", "3.2.1"), "terraform-provider-*"))
			dir := filepath.Join(w.sources.Mirror, "registry.terraform.io/hashicorp", name, v, filepath.Base(filepath.Dir(target[0])))
			w.must(os.MkdirAll(dir, 0o755))
			w.must(os.Symlink(target[0], filepath.Join(dir, "terraform-provider-"+name)))
		}
	}
	w.run("versions").exits(0).says("5.0.0\n", "hashicorp/google-beta, which moves with it, has no such release")
}

func TestServiceThatFailsIsNeverAVerdict(t *testing.T) {
	for name, c := range map[string]struct{ script, want string }{
		"ends at once": {"echo no database >&2; exit 7", "no database"},
		"no URL":       {"echo listening; echo why not >&2; sleep 600", `printed "listening"`},
		"silent":       {"echo still compiling >&2; sleep 600", "still compiling"},
		"dies later":   {`echo http://127.0.0.1:1; while [ ! -e "$STOP" ]; do sleep 0.05; done; echo out of memory >&2; touch "$STOP.seen"`, "out of memory"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 2, files{"main.tf": requires + thing, "api": "#!/bin/sh\n" + c.script + "\n", "tfbisect.hcl": "service \"api\" {\n  command = [\"./api\"]\n}\n"})
			stop := filepath.Join(t.TempDir(), "stop")
			w.env = append(w.env, "STOP="+stop)
			w.cloud.OnCall(func(c call) fault {
				if c.Op == testcloud.OpPlan {
					_ = os.WriteFile(stop, nil, 0o600)
					w.until("the service ends", func() bool { return exists(stop + ".seen") })
					return fault{Error: "The service has gone"}
				}
				return fault{}
			})
			timeout := map[bool]string{true: "1s", false: "5m"}[name == "silent"]
			if r := w.run("bisect", "--timeout", timeout).exits(1).says(`service "api"`, c.want); r.stdout != "" {
				t.Errorf("a verdict was given: %s", r.stdout)
			}
			w.holds()
		})
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestOutputAndExec(t *testing.T) {
	w := newWorld(t, 4, files{
		"main.tf": requires + "data \"acme_thing\" \"x\" {\n  name = \"x\"\n}\noutput \"o\" {\n  value = data.acme_thing.x.value\n}\n",
		"check":   "#!/bin/sh\ngrep -q skip \"$TFBISECT_OUTPUTS\" && exit 125\ngrep -q '\"value\":\"v\"' \"$TFBISECT_OUTPUTS\"\n",
	})
	w.cloud.Put("x", "v")
	w.cloud.OnCall(func(c call) fault {
		return fault{Drift: map[release.Version]string{"1.2.0": "skip", "1.3.0": "wrong"}[c.Version]}
	})
	r := w.finds("1.1.0", "1.2.0", "bisect", "--fail-on", "output", "--output", "o", "--want", "v")
	contains(t, strings.Join(r.Failure.Explanation, " "), "it is v")
	w.finds("1.1.0", "1.2.0", "bisect", "--fail-on", "output", "--output", "o", "--good", "1.0.0", "--plan-only")
	if r := w.json(3, "bisect", "--fail-on", "exec", "--exec", "./check"); r.Outcome != bisect.Ambiguous || !slices.Equal(r.Boundaries[0].Untested, []release.Version{"1.2.0"}) {
		t.Errorf("%s %v", r.Outcome, r.Boundaries)
	}
	w.run("bisect", "--fail-on", "output", "--output", "typo").exits(1).says(`no output "typo"`)
}

func TestOutputThatAPlanCannotTellIsNotItsOldValue(t *testing.T) {
	w := newWorld(t, 3, files{"main.tf": requires + thing + "output \"id\" {\n  value = acme_thing.x.id\n}\n"})
	w.breaks(testcloud.OpPlan, "1.2.0", fault{Replace: true})
	w.run("bisect", "--upgrade-from", "1.0.0", "--bad", "1.2.0", "--fail-on", "output", "--output", "id", "--want", "x").
		exits(3).says("output id is not known until apply")
	w.write(files{"other.tf": things("other")})
	w.run("run", "--plan-only", "--target", "acme_thing.other", "--fail-on", "output", "--output", "id", "--want", "x").exits(3).says("not known until apply")
}

func TestSweepGroupsFailuresInAStrip(t *testing.T) {
	w := newWorld(t, 6, files{"main.tf": requires + named})
	w.cloud.OnCall(func(c call) fault {
		switch {
		case c.Op == testcloud.OpRead && (c.Version == "1.1.0" || c.Version == "1.2.0"):
			return fault{Drift: "V"}
		case c.Op == testcloud.OpCreate && c.Version == "1.3.0":
			return fault{Error: "Inconsistent plan"}
		}
		return fault{}
	})
	w.run("bisect", byTrial, "--good", "1.0.0").exits(3).says("tfbisect sweep")
	w.run("sweep", byTrial).exits(0).says("1.1.0 broke it; 1.4.0 fixed it", "1.0.0 ✓AAB✓✓ 1.5.0", "A 1.1.0 to 1.2.0", "bad: error on acme_thing.x: Inconsistent plan")
	w.holds()
}

func TestOpenTofuReadsItsOwnFiles(t *testing.T) {
	w := newWorld(t, 2, files{"main.tf": "this file is for Terraform alone", "main.tofu": strings.Replace(requires, `acme" }`, `acme", version = "1.0.0" }`, 1) + thing},
		releases{"opentofu": {"1.11.5"}})
	w.breaks(testcloud.OpRead, "1.1.0", fault{Drift: "V"})
	if r := w.finds("1.0.0", "1.1.0", "bisect", "--core", "opentofu", "--bad", "1.1.0", "--allow-live-apply"); r.Subject != "registry.opentofu.org/example/acme" {
		t.Errorf("subject: %s", r.Subject)
	}
}

func TestEveryCoreSeesAReplacement(t *testing.T) {
	cores := []release.Version{"0.11.14", "0.12.31", "0.13.7", "1.3.9", "1.15.5"}
	w := newWorld(t, 0, files{
		"main.tf": "provider \"random\" {\n  version = \"1.0\"\n}\nvariable \"n\" {\n  default = 4\n}\nresource \"random_id\" \"x\" {\n  byte_length = \"${var.n}\"\n}\n" +
			"resource \"null_resource\" \"acts\" {\n  provisioner \"local-exec\" {\n    command = \"true\"\n  }\n}\n",
		"tfbisect.hcl": "pins = { random = \"2.3.0\", null = \"2.1.2\" }\nstep \"validate\" {}\nstep \"apply\" {}\nstep \"plan\" {\n  variables = { n = 5 }\n}\nfailure \"replace\" {}\n",
	}, releases{"terraform": cores, "random": {"2.3.0"}, "null": {"2.1.2"}})
	r := w.json(3, "sweep", "--search-core", "--parallel", "2")
	for _, trial := range r.Trials {
		if trial.Verdict != bisect.Bad || !strings.Contains(trial.Reason, "random_id.x is replaced (byte_length") {
			t.Errorf("%s: %s, %s", trial.Version, trial.Verdict, trial.Reason)
		}
	}
	if contains(t, strings.Join(r.Notes, "\n"), "0.11.14 prints no JSON", "0.13.7 prints diagnostics only as text"); len(r.Trials) != len(cores) {
		t.Errorf("%d trials", len(r.Trials))
	}
	w.holds()
}
