package sandbox_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/testing/testcloud"
	"github.com/tfbisect/tfbisect/internal/testing/testreleases"
	"github.com/tfbisect/tfbisect/registry"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/sandbox"
	"github.com/tfbisect/tfbisect/scenario"
)

const (
	acme  release.Provider = "registry.terraform.io/example/acme"
	other release.Provider = "registry.terraform.io/example/other"
)

const module = `terraform {
  required_providers {
    acme  = { source = "example/acme" }
    other = { source = "example/other" }
  }
}
resource "acme_thing" "first" { name = "first" }
resource "acme_thing" "after" { name = "after ${acme_thing.first.id}" }
resource "other_thing" "apart" { name = "apart" }
`

var (
	apply = scenario.Step{Kind: scenario.Apply}
	plan  = scenario.Step{Kind: scenario.Plan}
)

// open gives a sandbox of the module, with an overlay folder called extra. Closing it must leave the cloud empty.
func open(t *testing.T, sc scenario.Scenario) (*sandbox.Sandbox, *testcloud.Cloud) {
	t.Helper()
	t.Parallel()
	sources, cloud := testreleases.Offer(t, map[string][]release.Version{"terraform": {"1.8.5"}}), testcloud.New(t)
	cloud.Offer(t, sources, "acme", testcloud.Versions(2)...)
	cloud.Offer(t, sources, "other", testcloud.Versions(2)...)
	dir, dirErr := filepath.EvalSymlinks(t.TempDir())
	sc, err := sc.Normalize()
	if err := errors.Join(dirErr, err, os.CopyFS(dir, fstest.MapFS{
		"main.tf": {Data: []byte(module)}, "extra/extra.tf": {Data: []byte(`resource "acme_thing" "extra" { name = "extra" }`)},
	})); err != nil {
		t.Fatal(err)
	}
	options := registry.Options{CacheDir: t.TempDir(), Mirror: sources.Mirror, CoreDir: sources.CoreDir, Env: append(cloud.Env(), "HOME="+t.TempDir())}
	box, err := sandbox.Open(context.Background(), sandbox.Config{Dir: dir, Scenario: sc, Sources: options, Timeout: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if left, err := box.Close(); err != nil || len(left)+len(cloud.Things()) > 0 {
			t.Errorf("closing: %v, left %v, and the cloud holds %v", err, left, cloud.Things())
		}
	})
	return box, cloud
}

// try runs steps with acme as the subject.
func try(t *testing.T, box *sandbox.Sandbox, acmeAt, otherAt release.Version, steps ...scenario.Step) finding.Observation {
	t.Helper()
	releases := release.Set{Core: "1.8.5"}.With(acmeAt, acme).With(otherAt, other)
	obs, err := box.Try(t.Context(), sandbox.Request{Releases: releases, Subject: []release.Provider{acme}, Steps: steps})
	if err != nil {
		t.Fatal(err)
	}
	return obs
}

func TestAFailingStepIsAnObservationThatSaysWhatItReached(t *testing.T) {
	box, cloud := open(t, scenario.Scenario{Steps: []scenario.Step{apply, plan}})
	for _, op := range []testcloud.Op{testcloud.OpCreate, testcloud.OpPlan} {
		cloud.OnCall(func(c testcloud.Call) testcloud.Fault {
			return map[bool]testcloud.Fault{true: {Error: "Refused"}}[c.Op == op && c.Name == "first"]
		})
		obs := try(t, box, "1.0.0", "1.0.0", apply, plan)
		blocker, _ := obs.Blocker()
		if !obs.Stopped || obs.Completed != 0 || obs.Planned != (op == testcloud.OpCreate) || blocker.Address != "acme_thing.first" {
			t.Errorf("%s: %+v", op, obs)
		}
		if !slices.Equal(obs.Reached, []string{"other_thing.apart"}) {
			t.Errorf("%s: reached %q", op, obs.Reached)
		}
	}
}

func TestAChangeHasItsAttributesWhateverTheFailureIs(t *testing.T) {
	box, cloud := open(t, scenario.Scenario{Steps: []scenario.Step{apply, plan}, Failure: scenario.Failure{Kind: scenario.Error}})
	cloud.OnCall(func(c testcloud.Call) testcloud.Fault {
		return map[bool]testcloud.Fault{true: {Drift: "drifted"}}[c.Op == testcloud.OpRead && c.Name == "apart"]
	})
	obs := try(t, box, "1.0.0", "1.0.0", apply, plan)
	if len(obs.Findings) != 1 || obs.Findings[0].Line() != "other_thing.apart is updated (value)" || obs.Findings[0].Basis != finding.AfterApply {
		t.Errorf("%+v", obs.Findings)
	}
}

func TestAnOverlayFollowsItsOwnSubject(t *testing.T) {
	overlay := scenario.Overlay{Versions: ">= 1.1.0", Subject: scenario.Subject{Providers: []release.Provider{"other"}}, Layer: scenario.Layer{Dir: "extra"}}
	box, _ := open(t, scenario.Scenario{Steps: []scenario.Step{plan}, Overlays: []scenario.Overlay{overlay}})
	without, with := try(t, box, "1.1.0", "1.0.0", plan), try(t, box, "1.0.0", "1.1.0", plan)
	if len(without.Findings) != 3 || len(with.Findings) != 4 {
		t.Errorf("%d resources when only the searched provider fits, and %d when its own does", len(without.Findings), len(with.Findings))
	}
}

func TestAPinnedStepMovesOnlyItsOwnSubject(t *testing.T) {
	for want, subject := range map[string]scenario.Subject{"acme 1.0.0, other 1.1.0": {}, "acme 1.1.0, other 1.0.0": {Providers: []release.Provider{other}}} {
		t.Run(want, func(t *testing.T) {
			steps := []scenario.Step{{Kind: scenario.Apply, Version: "1.0.0", Subject: subject}, plan}
			box, cloud := open(t, scenario.Scenario{Steps: steps})
			try(t, box, "1.1.0", "1.1.0", steps...)
			var created []string
			for _, c := range cloud.Calls() {
				if c.Op == testcloud.OpCreate {
					created = append(created, c.Provider+" "+string(c.Version))
				}
			}
			slices.Sort(created)
			if got := strings.Join(slices.Compact(created), ", "); got != want {
				t.Errorf("created by %s", got)
			}
		})
	}
}
