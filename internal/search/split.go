package search

import (
	"cmp"

	"github.com/tfbisect/tfbisect/internal/job"
	"github.com/tfbisect/tfbisect/internal/judge"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// gap is a stretch of candidates between two that have a verdict or a trial under way, with the cuts that it is to get.
type gap struct{ from, to, cuts int }

// widest is the index of the gap whose parts are the longest, and of equals the one nearest to an end. It is none if
// no gap has room for a further cut.
func widest(gaps []gap, end int) int {
	best := none
	for k, g := range gaps {
		if g.cuts == g.to-g.from-1 {
			continue
		}
		if best == none {
			best = k
			continue
		}
		wider := (g.to-g.from)*(gaps[best].cuts+1) - (gaps[best].to-gaps[best].from)*(g.cuts+1)
		if wider > 0 || wider == 0 && end >= g.to {
			best = k
		}
	}
	return best
}

// split asks for trials that cut the candidates strictly between i and j into even parts, as many as slots are free.
// Of two equal cuts it takes the one nearer to j. Where that is the bad side, a cut that proves needless has still failed,
// and so saves a repeat. It returns how many of those candidates have no verdict yet.
func (a *assessment) split(v view, i, j int, purpose trial.Purpose) (left int) {
	var gaps []gap
	from, end := min(i, j), max(i, j)
	if end-from > 1 {
		a.keepOpen(from+1, end-1)
	}
	for k := from + 1; k <= end; k++ {
		open := k < end && v.verdict(k) == judge.Unknown
		if open {
			left++
		}
		if open && v.tally(k).spoilt > 0 {
			a.want(v, k, purpose)
		} else if open && !a.underWay(k) {
			continue
		}
		if k-from > 1 {
			gaps = append(gaps, gap{from: from, to: k})
		}
		from = k
	}
	for range min(a.room(), left) {
		best := widest(gaps, j)
		if best != none {
			gaps[best].cuts++
		}
	}
	for _, g := range gaps {
		for c := 1; c <= g.cuts; c++ {
			at := evenCut(g.from, g.to, c, g.cuts)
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
	half, best := 1<<(job.Halvings(to-from)-1), none
	distance := func(k int) int { return max(k-at, at-k) }
	for k := max(from+1, to-half); k <= min(to-1, from+half); k++ {
		if a.cached[k] && (best == none || distance(k) < distance(best)) {
			best = k
		}
	}
	return cmp.Or(max(best, 0), at)
}
