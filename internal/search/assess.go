package search

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/tfbisect/tfbisect/finding"
)

// assessment is one pass over all that is known: the trials that it calls for, and the answer so far.
type assessment struct {
	*Search
	free  int
	wants []*run
	// open lists the ranges of candidates, ends included, whose trials still matter.
	open [][2]int
	// stop is set, to the reason, when the search cannot go on.
	stop string
	// resumable is set when that reason lies outside the releases, and what was learnt so far still holds.
	resumable bool
	conclusion
}

// conclusion is an answer. It is final only when done is set.
type conclusion struct {
	done       bool
	outcome    Outcome
	why        string
	view       view
	badEnd     int
	boundaries []boundary
	// passedOver are the suspects that were not taken.
	passedOver []*criterion
	// untried counts the candidates that an always_bad does not cover.
	untried          int
	confidence, rate float64
}

// boundary has the indexes of a good and a bad release with no other verdict between them.
type boundary struct{ good, bad int }

func (s *Search) assess(free int) *assessment {
	a := &assessment{Search: s, free: free}
	if s.cfg.Sweep {
		a.conclusion = a.sweep()
	} else {
		a.conclusion = a.bisect()
	}
	if !a.done && a.stop == "" && len(s.runs) > 0 {
		a.stop = s.runs[len(s.runs)-1].obs.Halt
		a.resumable = a.stop != ""
	}
	if a.stop != "" {
		a.wants, a.open = nil, nil
		a.done, a.outcome, a.why, a.boundaries = true, Inconclusive, a.stop, nil
	}
	return a
}

func (a *assessment) matters(index int) bool {
	return slices.ContainsFunc(a.open, func(span [2]int) bool { return span[0] <= index && index <= span[1] })
}

func (a *assessment) keepOpen(i, j int) { a.open = append(a.open, [2]int{min(i, j), max(i, j)}) }

func (a *assessment) busy(index int) bool {
	is := func(r *run) bool { return r.index == index }
	return slices.ContainsFunc(a.flying, is) || slices.ContainsFunc(a.wants, is)
}

func (a *assessment) push(index, steps int, purpose Purpose, wait time.Duration) {
	if len(a.wants) < a.free {
		a.wants = append(a.wants, &run{index: index, Probe: Probe{Version: a.cfg.Candidates[index], Steps: steps, Purpose: purpose, Wait: wait}})
	}
}

// want asks for one more run of a release, unless one is under way. After a spoilt run that is a retry.
func (a *assessment) want(v view, index int, purpose Purpose) {
	if a.keepOpen(index, index); a.busy(index) {
		return
	}
	steps := a.cfg.Steps
	if purpose == Narrow {
		steps = v.steps()
	}
	switch t := v.tally(index); {
	case t.voids == 0:
		a.push(index, steps, purpose, 0)
	case t.voids < maxVoids:
		a.push(index, steps, Retry, 2*time.Second<<(2*(t.voids-1)))
	case a.worldHolds(v, t.last):
		a.push(index, steps, Retry, 0)
	}
}

// control is a release that should be good: the good end, one that was, or one that is thought to be.
func (a *assessment) control(v view, except int) int {
	if a.good != none && a.good != except {
		return a.good
	}
	for _, r := range a.runs {
		if r.index != except && v.verdict(r.index) == Good {
			return r.index
		}
	}
	for _, i := range a.indexes(a.cfg.GoodHints...) {
		if i != except && v.verdict(i) == unknown {
			return i
		}
	}
	return none
}

// since is the first run of a release that started after another had finished.
func (a *assessment) since(index int, earlier *run) *run {
	for _, r := range a.byIndex[index] {
		if r.after > earlier.seq {
			return r
		}
	}
	return nil
}

// worldHolds reports whether a control run after the spoilt one went well. It stops the search if that did not.
func (a *assessment) worldHolds(v view, spoilt *run) bool {
	cause := fmt.Sprintf("%s failed %d times in a row (%s)", spoilt.Version, maxVoids, v.reason(spoilt, false))
	const advice = ". Mend that, then go on with --resume"
	control := a.control(v, spoilt.index)
	if control == none {
		a.resumable = true
		a.stop = cause + advice + ". If this error is itself the regression, pass --good with a release that works"
		return false
	}
	r := a.since(control, spoilt)
	switch {
	case r == nil:
		if a.keepOpen(control, control); !a.busy(control) {
			a.push(control, a.cfg.Steps, Control, 0)
		}
		return false
	case v.judge(r) != Good:
		a.resumable = true
		a.stop = fmt.Sprintf("%s, and the good end, %s, now fails too%s", cause, r.Version, advice)
		return false
	}
	return true
}

// maxStreak is how many unexplained untestable runs in a row raise the suspicion that it is not the releases.
const maxStreak = 3

// steady checks that repeated runs agree, and that the world is as it was. If not, or not yet known, it returns false.
func (a *assessment) steady(v view) bool {
	for _, r := range a.runs {
		t := v.tally(r.index)
		switch {
		case r != t.last:
		case t.good+t.bad > 0 && (t.lapses >= 2 || t.voids > maxVoids):
			a.resumable = true
			a.stop = fmt.Sprintf("%s could be tested earlier and no longer can (%s): something has changed. Mend that, then go on with --resume", r.Version, v.reason(r, false))
			return false
		case t.good > 0 && t.bad > 0 && !a.cfg.Flaky:
			a.disagree(v, r)
			return false
		}
	}
	recent := a.runs[max(0, len(a.runs)-maxStreak):]
	if len(recent) < maxStreak || slices.ContainsFunc(recent, func(r *run) bool { return v.judge(r) != Untestable || explained(r.obs) }) {
		return true
	}
	if control := a.control(v, none); control != none && v.verdict(control) == Good {
		a.want(v, control, Control)
		return false
	}
	return true
}

// explained reports whether a trial stopped for a reason that is plainly the release's own.
func explained(obs finding.Observation) bool {
	f, ok := obs.Blocker()
	return !ok || f.Class == finding.CannotLoad || f.Class == finding.StateTooNew || f.Class == finding.Unsupported
}

// disagree withdraws the answer, after asking the good end whether it is the world that changed.
func (a *assessment) disagree(v view, r *run) {
	t := v.tally(r.index)
	what := fmt.Sprintf("repeated trials disagree: %s was good %d and bad %d times", r.Version, t.good, t.bad)
	const flaky = "If the failure is flaky, search with --flaky"
	control := a.control(v, r.index)
	if control == none || v.tally(control).good == 0 || v.judge(r) == Good {
		a.stop = what + ". " + flaky + ". Otherwise something changed during the search"
		return
	}
	switch check := a.since(control, r); {
	case check == nil:
		a.want(v, control, Control)
	case v.judge(check) == Good:
		a.stop = fmt.Sprintf("%s, while %s stays good. %s", what, check.Version, flaky)
	default:
		a.stop = fmt.Sprintf("%s, and %s, which was good, now fails too (%s): the world has changed, by drift or someone's apply. "+
			"Search again once it is settled", what, check.Version, v.reason(check, false))
	}
}

// confirmed reports whether both releases at a boundary have shown their verdict twice. The second runs go through
// every step, in case the failure has only moved to a later one.
func (a *assessment) confirmed(v view, b boundary) bool {
	done := true
	for _, index := range []int{b.bad, b.good} {
		if t := v.tally(index); t.good+t.bad < 2 {
			a.want(v, index, Confirm)
			done = false
		}
	}
	return done
}

// bitsFor is ceil(log2 n).
func bitsFor(n int) int { return bits.Len(uint(n - 1)) }

// split asks for trials that cut the candidates strictly between i and j into even parts, as many as slots are free.
// It returns how many of those candidates have no verdict yet.
func (a *assessment) split(v view, i, j int, purpose Purpose) (left int) {
	type gap struct{ from, to, cuts int }
	var gaps []gap
	from, end := min(i, j), max(i, j)
	if end-from > 1 {
		a.keepOpen(from+1, end-1)
	}
	for k := from + 1; k <= end; k++ {
		open := k < end && v.verdict(k) == unknown
		if open {
			left++
		}
		if open && v.tally(k).voids > 0 {
			a.want(v, k, purpose)
		} else if open && !a.busy(k) {
			continue
		}
		if k-from > 1 {
			gaps = append(gaps, gap{from: from, to: k})
		}
		from = k
	}
	for range min(a.free-len(a.wants), left) {
		best := none
		for k, g := range gaps {
			if g.cuts < g.to-g.from-1 && (best == none || (g.to-g.from)*(gaps[best].cuts+1) > (gaps[best].to-gaps[best].from)*(g.cuts+1)) {
				best = k
			}
		}
		if best != none {
			gaps[best].cuts++
		}
	}
	for _, g := range gaps {
		for c := 1; c <= g.cuts; c++ {
			at := g.from + (2*c*(g.to-g.from)+g.cuts+1)/(2*(g.cuts+1))
			if g.cuts == 1 {
				at = a.preferCached(g.from, g.to, at)
			}
			a.want(v, at, purpose)
		}
	}
	return left
}

// preferCached moves a cut to a release that needs no download, as far as that cannot cost a further trial.
func (a *assessment) preferCached(from, to, at int) int {
	half, best := 1<<(bitsFor(to-from)-1), none
	distance := func(k int) int { return max(k-at, at-k) }
	for k := max(from+1, to-half); k <= min(to-1, from+half); k++ {
		if a.cached[k] && (best == none || distance(k) < distance(best)) {
			best = k
		}
	}
	return cmp.Or(max(best, 0), at)
}
