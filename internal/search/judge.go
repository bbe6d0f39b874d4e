package search

import (
	"fmt"
	"strings"

	"github.com/tfbisect/tfbisect/finding"
)

// Verdict is what a trial, or all of a release's trials, say about the failure.
type Verdict string

// The verdicts. A release that has not been tried has the empty one.
const (
	Good       Verdict = "good"
	Bad        Verdict = "bad"
	Untestable Verdict = "untestable"

	unknown Verdict = ""
	// void is a run spoilt by trouble that may pass. It says nothing about the release.
	void Verdict = "void"
)

// view is all runs as one criterion judges them.
type view struct {
	*Search
	*criterion
	// point is the latest place in the scenario where the failure has first shown in any run.
	point *finding.Finding
	// tallies holds those worked out so far.
	tallies map[int]tally
}

func (s *Search) under(c *criterion) view {
	v := view{Search: s, criterion: c, point: c.sample, tallies: map[int]tally{}}
	for _, f := range c.found {
		if f != nil && (v.point == nil || f.Step > v.point.Step || f.Step == v.point.Step && f.Applying && !v.point.Applying) {
			v.point = f
		}
	}
	return v
}

// steps is how many steps a trial needs to decide.
func (v view) steps() int {
	if v.point == nil {
		return v.cfg.Steps
	}
	return min(v.point.Step+1, v.cfg.Steps)
}

// Troubled reports whether a trial was spoilt by trouble that may pass, and so is worth repeating.
func Troubled(obs finding.Observation) bool {
	_, found := obs.WithClass(finding.Environment)
	return found || obs.Passing
}

func (v view) judge(r *run) Verdict {
	switch {
	case v.in(r) != nil:
		return Bad
	case !r.obs.Stopped && r.Steps == v.cfg.Steps, v.point != nil && v.point.Step < v.cfg.Steps && r.obs.Passed(*v.point):
		return Good
	case Troubled(r.obs):
		return void
	case !r.obs.Stopped:
		// It was cut short for a failure that was thought to show earlier.
		return unknown
	case v.crashMended(r):
		return Good
	}
	return Untestable
}

// crashMended reports whether the resource that crashes elsewhere gets an ordinary diagnostic here.
func (v view) crashMended(r *run) bool {
	blocker, ok := r.obs.Blocker()
	return ok && v.point != nil && v.point.Kind == finding.Crash && r.obs.Obstacle == "" && !blocker.Setup &&
		blocker.Kind == finding.Error && blocker.Class == "" && blocker.Address != "" && v.crashedOn(blocker)
}

func (v view) crashedOn(diagnostic finding.Finding) bool {
	for _, crash := range v.found {
		if crash != nil && finding.SameResource(*crash, diagnostic) {
			return true
		}
	}
	return false
}

// tally sums up one release's runs.
type tally struct {
	good, bad, untestable int
	// voids and lapses count the void and the untestable runs since the last one that was good or bad.
	voids, lapses int
	last          *run
}

func (v view) tally(index int) (t tally) {
	if len(v.byIndex[index]) == 0 {
		return t
	}
	if known, ok := v.tallies[index]; ok {
		return known
	}
	for _, r := range v.byIndex[index] {
		switch v.judge(r) {
		case Good:
			t.good, t.voids, t.lapses = t.good+1, 0, 0
		case Bad:
			t.bad, t.voids, t.lapses = t.bad+1, 0, 0
		case Untestable:
			t.untestable, t.lapses = t.untestable+1, t.lapses+1
		case void:
			t.voids++
		case unknown:
			continue
		}
		t.last = r
	}
	v.tallies[index] = t
	return t
}

// maxVoids is how often a spoilt trial is run before the good end is asked whether the world has changed.
const maxVoids = 3

func (v view) verdict(index int) Verdict {
	switch t := v.tally(index); {
	case t.bad > 0:
		return Bad
	case t.good > 0:
		return Good
	case t.untestable > 0 || t.voids > maxVoids:
		return Untestable
	}
	return unknown
}

// Gist is an obstacle without what it goes on to quote.
func Gist(obstacle string) string {
	gist, _, _ := strings.Cut(obstacle, ": ")
	return gist
}

// reason says why a run has its verdict. With brief it quotes no message or value.
func (v view) reason(r *run, brief bool) string {
	describe := finding.Finding.Line
	if brief {
		describe = finding.Finding.Headline
	}
	if f := v.in(r); f != nil {
		return describe(*f)
	}
	blocker, blocked := r.obs.Blocker()
	if f, ok := r.obs.WithClass(finding.Environment); ok {
		blocker = f
	}
	switch verdict := v.judge(r); {
	case verdict == Good && blocked && v.crashMended(r):
		return "no crash, but an " + describe(blocker)
	case verdict == Good:
		return ""
	case r.obs.Obstacle != "" && brief:
		return Gist(r.obs.Obstacle)
	case r.obs.Obstacle != "":
		return r.obs.Obstacle
	case !blocked:
		return ""
	case blocker.Setup:
		return fmt.Sprintf("set-up step %d failed: %s", blocker.Step+1, describe(blocker))
	}
	prefix := map[finding.Class]string{
		finding.CannotLoad:  "the plugin does not load",
		finding.StateTooNew: "the state is too new for it",
		finding.Unsupported: "it does not support the configuration",
		finding.Configuring: "the provider cannot be configured",
		finding.Environment: "trouble in the environment",
		"":                  "stopped by another failure",
	}[blocker.Class]
	return prefix + ": " + describe(blocker)
}
