package main

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/run/sandbox"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/registry"
	"github.com/tfbisect/tfbisect/release"
	"github.com/tfbisect/tfbisect/scenario"
)

// decisive lists the trials that no focused one can stand for: the bad end, and both sides of the boundary.
func decisive(versions []release.Version, firstBad int) []release.Version {
	return slices.Compact([]release.Version{versions[len(versions)-1], versions[firstBad], versions[firstBad-1]})
}

// needed lists all the trials that an answer takes: both ends, one for each halving, the last good release again, and
// the first bad one until it has failed four times or the range has failed six.
func needed(versions []release.Version, firstBad int) []release.Version {
	good, bad := 0, len(versions)-1
	trials, failures := []release.Version{versions[bad], versions[good]}, 1
	for bad-good > 1 {
		cut := (good + bad + 1) / 2
		trials = append(trials, versions[cut])
		if cut < firstBad {
			good = cut
		} else {
			bad, failures = cut, failures+1
		}
	}
	repeats := max(1, min(4-1, 6-failures))
	return slices.Concat(trials, []release.Version{versions[good]}, slices.Repeat([]release.Version{versions[bad]}, repeats))
}

// floor is how long some whole trials take with no search around them. None waits for another's verdict, only the first
// reads attributes, none logs, and no schema is asked for.
func (on track) floor(w workload, found bisect.Result, trials []release.Version) time.Duration {
	began := time.Now()
	box, sc := on.openSandbox(w)
	boundary, _ := found.Regression()
	subject := release.Provider(found.Subject)
	held := release.Set{Core: on.core, Providers: on.held}
	var group errgroup.Group
	group.SetLimit(cmp.Or(w.slots, max(2, runtime.NumCPU())))
	for i, v := range trials {
		r := trial.Request{Releases: held.With(v, subject), Subject: []release.Provider{subject}, Steps: sc.Steps, Brief: i > 0}
		group.Go(func() error {
			obs, err := box.Try(on.Context(), r)
			if isBad := v.Compare(boundary.After) >= 0; obs.Obstacle != "" || obs.Stopped != (isBad && w.failsInApply) {
				on.Errorf("a trial of %s saw %+v", v, obs)
			}
			return err
		})
	}
	on.must(group.Wait())
	_, err := box.Close()
	on.must(err)
	return time.Since(began)
}

// openSandbox readies the module for trials of the workload's steps.
func (on track) openSandbox(w workload) (*sandbox.Sandbox, scenario.Scenario) {
	sc, err := scenario.Load(on.dir)
	on.must(err)
	sc.Steps = []scenario.Step{{Kind: scenario.Apply, Version: release.Version(w.from)}, {Kind: scenario.Plan}}
	var state []byte
	if w.live != nil {
		sc.Steps = sc.Steps[1:]
		state, err = os.ReadFile(filepath.Join(on.dir, "terraform.tfstate"))
		on.must(err)
	}
	sc, err = sc.Normalize()
	on.must(err)
	sources := registry.Options{Mirror: on.Mirror, CoreDir: on.CoreDir, CacheDir: on.TempDir(), Env: on.env}
	box, err := sandbox.Open(on.Context(), sandbox.Config{Dir: on.dir, Scenario: sc, State: sandbox.State{Data: state}, Sources: sources})
	on.must(err)
	return box, sc
}
