package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/run/sandbox"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/release"
)

// mostForCalls is the share of a search's CPU time that logging may take.
const mostForCalls = 0.05

// calls measures what it costs a search of real aws that its confirming trials log their calls. It runs each kind of
// those trials with and without a log, and goes by CPU time, which other work on the machine changes least.
func calls(t *testing.T) {
	w := awsWorkload
	on := liveAWS(t, w)
	search := on.measure(on.search("bisect", "--provider", w.provider, "--core-version", string(on.core), "--good", w.good, "--bad", w.bad))
	var result bisect.Result
	on.must(json.Unmarshal(search.stdout, &result))

	box, sc := on.openSandbox(w)
	defer box.Close()

	var total time.Duration
	confirming, extra := 0, map[bool]time.Duration{}
	for _, tried := range result.Trials {
		if tried.Purpose != string(trial.Confirm) {
			continue
		}
		if _, known := extra[tried.Whole]; !known {
			releases := release.Set{Core: on.core}.With(tried.Version, release.Provider(result.Subject))
			extra[tried.Whole] = on.costOfLog(box, trial.Request{Releases: releases, Steps: sc.Steps}.Targeting(tried.Targets))
		}
		confirming, total = confirming+1, total+extra[tried.Whole]
	}
	share := total.Seconds() / (search.allCPU - total).Seconds()
	fmt.Printf("%-14s at most %d of %d trials log, for %.2f s of %.1f s of CPU: %.1f%%\n", "calls", confirming, result.TrialsRun, total.Seconds(), search.allCPU.Seconds(), 100*share)
	if share > mostForCalls {
		t.Errorf("logging may cost %.0f%%", 100*mostForCalls)
	}
}

// costOfLog is how much more CPU time a trial takes when it logs, by the least of three runs each way.
func (b *bench) costOfLog(box *sandbox.Sandbox, r trial.Request) time.Duration {
	took := map[bool][]time.Duration{}
	for run := range 6 {
		r.Calls = run%2 == 0
		before := cpuSoFar()
		obs, err := box.Try(b.Context(), r)
		b.must(err)
		if obs.Stopped || r.Calls != (len(obs.Calls) > 0) {
			b.Fatalf("a trial saw %+v", obs)
		}
		took[r.Calls] = append(took[r.Calls], cpuSoFar()-before)
	}
	return slices.Min(took[true]) - slices.Min(took[false])
}

// cpuSoFar is that of this process, and of its children that have ended.
func cpuSoFar() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage)
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}
